"""Boards in QEMU, with the UART on a loopback port."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from id3gen.common.errors import InputError
from id3gen.device.boards import Board
from id3gen.device.cores import Qemu
from id3gen.device.emulators import watchdog
from id3gen.device.emulators.base import LOOPBACK, Emulation, url_of
from id3gen.device.toolchain import tools
from id3gen.device.toolchain.elf import Firmware
from id3gen.device.toolchain.tools import TOOLS, Tool

AVR_READABLE_FLASH = 65_536  # Its `elpm` instruction ignores RAMPZ.


def tool(board: Board) -> Tool:
    assert board.emulated.qemu is not None
    return TOOLS[board.emulated.qemu.program]


@contextmanager
def start(firmware: Firmware) -> Iterator[Emulation]:
    qemu = firmware.board.emulated.qemu
    assert qemu is not None
    if firmware.board.family == "avr" and firmware.flash > AVR_READABLE_FLASH:
        raise InputError(
            f"QEMU misreads an AVR's flash above {AVR_READABLE_FLASH:,} bytes, and this "
            f"firmware takes {firmware.flash:,}. Use --emulator simavr."
        )

    def failure() -> str | None:
        with suppress(subprocess.TimeoutExpired):
            code = process.wait(0.2)  # It closes the port a moment before it ends.
            return f"QEMU ended with code {code}" if code else "the firmware crashed"
        return None

    with tempfile.TemporaryDirectory(prefix="id3gen-") as folder:
        (Path(folder) / "firmware.elf").write_bytes(firmware.elf)
        with subprocess.Popen(
            [sys.executable, "-I", "-S", watchdog.__file__, *_command(qemu)],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process:
            try:
                assert process.stderr is not None
                url = url_of(_announced_port(process.stderr))
                counts = qemu.shift is not None
                yield Emulation(
                    url,
                    "QEMU",
                    "instructions" if counts else None,
                    failure,
                    qemu.ticks_per_instruction,
                )
            finally:
                process.communicate()  # closes the watchdog's input, and waits


def _command(qemu: Qemu) -> list[str]:
    return [
        *TOOLS[qemu.program].command(),
        *("-machine", qemu.machine, qemu.load_option, "firmware.elf", *qemu.options),
        *("-display", "none", "-monitor", "none", "-nic", "none"),
        "-no-reboot",  # A fault handler asks for a reset, which then ends QEMU.
        # With sleep on, time spent waiting for the host can leak into a later count.
        *(() if qemu.shift is None else ("-icount", f"shift={qemu.shift},sleep=off")),
        *("-serial", f"tcp:{LOOPBACK}:0,server=on,wait=on,nodelay=on"),
    ]


def _announced_port(messages: IO[str]) -> int:
    """The port that the system gave QEMU, which names it and then waits for us."""
    seen = ""
    for line in messages:
        if found := re.search(rf"waiting for connection on: .*{LOOPBACK}:(\d+)", line):
            return int(found[1])
        seen += line
    raise tools.failure("QEMU did not start:", seen)
