"""A model's worst-case execution time on a board, proven from its linked machine code."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec

from id3gen.codegen.cost.window import parts_of
from id3gen.device.boards import Board
from id3gen.device.toolchain.elf import Program, footprint_of
from id3gen.device.toolchain.footprint import PROBE
from id3gen.device.verify.verdict import Bound
from id3gen.device.wcet.known_bits import Value, value
from id3gen.device.wcet.processors import Unprovable, processor_of
from id3gen.model.extractors import ExtractorName
from id3gen.model.model import Model

# Blocks to interpret before giving up: several times what generated code needs.
LEAST_EFFORT, EFFORT_PER_BYTE, EFFORT_PER_WORK = 100_000, 200, 200


def prove(model: Model, board: Board, alone: bytes, harness: bytes | None = None) -> Bound:
    """Bound one call of predict or push, both linked `alone` and in the `harness` firmware.

    A compiler optimises the same C differently in the two, so the greater time is the bound.
    """
    processor, entry = processor_of(board), _ENTRY_POINTS[model.extractor.name]
    if not find_spec("pypcode"):  # It has no wheel for the newest Python.
        return Bound(None, processor.unit, "pypcode is not installed")
    from id3gen.device.wcet.interpreter import worst_case_time

    max_steps = (
        LEAST_EFFORT + EFFORT_PER_BYTE * footprint_of(alone).flash + entry.extra_steps(model)
    )
    functions = {PROBE: alone, entry.harness_function: harness}
    programs = {name: Program(elf) for name, elf in functions.items() if elf}
    try:
        time = max(
            worst_case_time(program, processor, _address(program.functions, name), ram, max_steps)
            for name, program in programs.items()
            for ram in entry.initial_ram(model, program)
        )
    except Unprovable as obstacle:
        return Bound(None, processor.unit, str(obstacle))
    return Bound(time, processor.unit)


def _window_steps(model: Model) -> int:
    return EFFORT_PER_WORK * parts_of(model.schema).slowest_push.total()


def _window_ram(model: Model, program: Program) -> Iterator[dict[int, Value]]:
    """The window's sample counts are any that a push can leave. The rest of RAM is unknown."""
    window = model.schema.window
    assert window
    filled = _address(program.variables, "window") + 2 * (len(model.schema.features) + 1)
    counts = [value(0, 2 ** (window.size - 1).bit_length() - 1)]
    if window.hop > window.size:  # Between two windows it is negative.
        counts.append(value(0x8000, 0x7FFF))
    in_frame = value(0, 2 ** (window.frame - 1).bit_length() - 1)
    frames = {filled + 2: in_frame & 255, filled + 3: in_frame >> 8} if window.frame_series else {}
    for count in counts:
        yield {filled: count & 255, filled + 1: count >> 8} | frames


@dataclass(frozen=True)
class _EntryPoint:
    harness_function: str  # its caller in firmware/id3gen_requests.h
    extra_steps: Callable[[Model], int]
    initial_ram: Callable[[Model, Program], Iterable[dict[int, Value]]]  # each case is analysed


_ENTRY_POINTS: dict[ExtractorName, _EntryPoint] = {
    "table": _EntryPoint("predict", lambda model: 0, lambda model, program: [{}]),
    "window": _EntryPoint("push_sample", _window_steps, _window_ram),
}


def _address(symbols: dict[str, int], name: str) -> int:
    if name not in symbols:
        raise Unprovable(f"the linker kept no symbol {name!r}")
    return symbols[name]
