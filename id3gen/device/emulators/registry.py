"""The emulators, one record each, and running firmware in the one that suits its board."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

from id3gen.common.errors import DeviceError, InputError
from id3gen.device.boards import Board
from id3gen.device.emulators import qemu, simavr
from id3gen.device.emulators.base import Emulation
from id3gen.device.emulators.unicorn_hooks import load_hooks
from id3gen.device.toolchain.elf import Firmware
from id3gen.device.toolchain.tools import TOOLS, Tool


@dataclass(frozen=True)
class Emulator:
    tool: Callable[[Board], Tool]  # what must be installed to emulate that board
    start: Callable[[Firmware], AbstractContextManager[Emulation]]
    runs_sketches: bool = False
    prepare: Callable[[], object] = lambda: None  # builds what `start` needs on first use


def _start_unicorn(firmware: Firmware) -> AbstractContextManager[Emulation]:
    from id3gen.device.emulators import unicorn  # It imports an optional package.

    return unicorn.start(firmware)


EMULATORS = {
    "unicorn": Emulator(lambda board: TOOLS["unicorn"], _start_unicorn, prepare=load_hooks),
    "qemu": Emulator(qemu.tool, qemu.start),  # The Arduino core hangs in it.
    "simavr": Emulator(lambda board: TOOLS["simavr"], simavr.start, True, prepare=simavr.runner),
}


def emulator_tools(board: Board) -> dict[str, Tool]:
    """The board's emulators that run on this system, the best first, each with its tool."""
    tools = {name: EMULATORS[name].tool(board) for name in board.emulators}
    return {name: t for name, t in tools.items() if t.runs_on_windows or sys.platform != "win32"}


def choose_emulator(board: Board, emulator: str | None = None, sketch: bool = False) -> str:
    """The emulator asked for, or else the best that is installed. Raises if it cannot run."""
    known = emulator_tools(board)
    if sketch:
        # A sketch drives the board's own peripherals, which a stand-in lacks.
        known = {
            n: tool for n, tool in known.items() if board.machine and EMULATORS[n].runs_sketches
        }
    if not known or (emulator is not None and emulator not in known):
        what = f"a sketch for {board.name}" if sketch else board.name
        advice = f"Use --emulator {' or '.join(known)}" if known else "Leave out --sketch"
        what += " on Windows" * (sys.platform == "win32" and board.family == "avr")
        raise InputError(f"{emulator or 'id3gen'} cannot emulate {what}. {advice}.")
    choices = [emulator] if emulator else list(known)
    for name in choices:
        if known[name].installed:
            return name
    raise known[choices[0]].missing()


@contextmanager
def emulate(firmware: Firmware, emulator: str | None = None) -> Iterator[Emulation]:
    """Run `firmware` for the length of the block. Nothing of the emulator outlives it."""
    name = choose_emulator(firmware.board, emulator, firmware.is_sketch)
    with EMULATORS[name].start(firmware) as emulation:
        kind = ", Arduino sketch" if firmware.is_sketch else ""
        if not firmware.board.machine:
            kind += f", with an emulated {firmware.board.emulated.chip} standing in"
        where = f"{firmware.board.name} ({emulation.where}{kind})"
        try:
            yield replace(emulation, where=where)
        except DeviceError as error:
            if reason := emulation.failure():
                raise DeviceError(f"on {where}, {reason}. {error}") from None
            raise
