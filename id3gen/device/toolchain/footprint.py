"""The flash and RAM that a model adds to a program, measured by linking it alone."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from id3gen.common.errors import InputError
from id3gen.common.rendering import render
from id3gen.device.boards import Board, get_board
from id3gen.device.link.task_formats import task_format
from id3gen.device.toolchain.elf import Footprint, Program, footprint_of
from id3gen.device.toolchain.toolchains import Compiler, Sources, open_toolchain, stack_frames
from id3gen.model.model import Model

PROBE = "id3gen_probe"
CALLER = "id3gen_call_"  # and a function's name
LIBRARY_STACK = 32  # an allowance for the compiler's runtime library, which reports no frames


class Function(NamedTuple):
    """A public function of a header, as its prototype declares it."""

    result: str
    parameters: str

    @property
    def arguments(self) -> str:
        declared = [] if self.parameters == "void" else self.parameters.split(",")
        return ", ".join(re.findall(r"\w+", each.partition("[")[0])[-1] for each in declared)


class Linked(NamedTuple):
    elf: bytes
    # The most stack that the frames of the other calls can take. A run measures only the first's.
    stack: int


def public_functions(header: str, prefix: str) -> dict[str, Function]:
    """By their names without the prefix. Read from the header, so that no list can fall behind."""
    prototype = rf"^(?:\w+_API |static inline )?(\w[\w ]*[ *]){prefix}_(\w+)\(([^()]*)\);$"
    found = re.findall(prototype, header, re.MULTILINE)
    return {name: Function(result, parameters) for result, name, parameters in found}


def check_calls(calls: Sequence[str], header: str, prefix: str) -> None:
    functions = public_functions(header, prefix)
    for name in calls:
        if name not in functions:
            raise InputError(
                f"--calls names {name!r}, and this model has no such function. "
                f"It has {', '.join(functions)}."
            )


def measure(
    model: Model,
    board: str | Board,
    optimize: str = "size",
    *,
    header: str | None = None,
    prefix: str = "model",
    compiler: Compiler | None = None,
    calls: Sequence[str] = (),
) -> Footprint:
    """All that a call of predict, and of each of `calls`, links: tables, code and library code.

    For a window model it is the push function, and RAM is its state.
    `header` is the model's header, if it has been rendered already, and `prefix` its C name.
    """
    from id3gen.codegen.c.header import render_header

    text = header or render_header(model, prefix, optimize)
    check_calls(calls, text, prefix)
    return footprint_of(
        link_alone(model, get_board(board), text, optimize, prefix, compiler, calls)
    )


def link_alone(
    model: Model,
    board: Board,
    header: str,
    optimize: str,
    prefix: str,
    compiler: Compiler | None = None,
    calls: Sequence[str] = (),
) -> bytes:
    """A program that is only PROBE, which calls predict or push, and callers of `calls`."""
    board = replace(board, cc=compiler or board.cc)
    return link_calls(model, board, header, optimize, prefix, calls).elf


def link_calls(
    model: Model, board: Board, header: str, optimize: str, prefix: str, calls: Sequence[str]
) -> Linked:
    """As `link_alone`. A name in `calls` that the header lacks is skipped."""
    entry_point, functions = model.extractor.entry_point, public_functions(header, prefix)
    others = {name: functions[name] for name in calls if name in functions and name != entry_point}
    probe = render(
        f"device/{entry_point}_probe.c.j2",
        prefix=prefix,
        answer_type=task_format(model).c_type(prefix),
    ) + render("device/callers.c.j2", prefix=prefix, caller=CALLER, functions=others)
    entries = [PROBE, *(CALLER + name for name in others)]
    with open_toolchain(board, False, None) as toolchain:
        objects = toolchain.compile_all({"model.h": header, "probe.c": probe}, optimize, ())
        elf = toolchain.link(objects, entries)
        frames = stack_frames(toolchain.folder)
    if not others:
        return Linked(elf, 0)
    # No function is recursive, and only one caller runs at a time.
    kept = {name.partition(".")[0] for name in Program(elf).functions}  # A clone has a suffix.
    inner = [size for name, size in frames if name.partition(".")[0] in kept - {*entries}]
    outer = max(size for name, size in frames if name in entries)
    return Linked(elf, outer + sum(inner) + LIBRARY_STACK)


def linked_size(
    sources: Sources,
    board: str | Board,
    entry: str | Sequence[str],
    optimize: str = "size",
    *,
    flags: Sequence[str] = (),
    libc: bool = False,
    compiler: Compiler | None = None,
) -> Footprint:
    """All that the C function `entry`, or several, need once linked, with no port or start-up.

    It is measured whether or not it fits the board.
    """
    entries = [entry] if isinstance(entry, str) else entry
    with open_toolchain(get_board(board), libc, compiler) as toolchain:
        return footprint_of(
            toolchain.link(toolchain.compile_all(sources, optimize, flags), entries, flags)
        )
