"""AVR boards in simavr, through a small runner that is compiled on first use."""

import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from id3gen.common.errors import DeviceError
from id3gen.device.boards import Board
from id3gen.device.emulators.base import Emulation, serving
from id3gen.device.emulators.build_cache import cached_build
from id3gen.device.toolchain import tools
from id3gen.device.toolchain.elf import Firmware
from id3gen.device.toolchain.tools import FIRMWARE, TOOLS

RUNNER_SOURCE = FIRMWARE / "simavr_runner.c"


@contextmanager
def start(firmware: Firmware) -> Iterator[Emulation]:
    processes: list[subprocess.Popen[bytes]] = []
    failures: list[str] = []

    def serve(host: socket.socket) -> None:
        line = host.fileno()
        with subprocess.Popen(arguments, stdin=line, stdout=line, stderr=subprocess.PIPE) as chip:
            processes.append(chip)
            notes = chip.communicate()[1].decode(errors="replace").strip()
        if chip.returncode:
            failures.append(notes.rpartition("\n")[2] or "simavr was stopped")

    def stop() -> None:
        for chip in processes:
            chip.kill()

    with tempfile.TemporaryDirectory(prefix="id3gen-") as folder:
        flash = Path(folder) / "flash.bin"
        flash.write_bytes(firmware.image())
        arguments = command(firmware.board, flash)
        with serving(serve, stop) as url:
            yield Emulation(url, "simavr", "cycles", lambda: next(iter(failures), None))


def command(board: Board, flash: Path, reset_address: int = 0, paced: bool = False) -> list[str]:
    """The command that runs the chip whose flash is in a file, with its UART on stdin and out."""
    mcu, clock_hz = board.emulated.chip.lower(), board.emulated.clock_hz
    settings = (mcu, clock_hz, flash, reset_address, "paced" if paced else "fast")
    return [str(runner()), *map(str, settings)]


def runner() -> Path:
    return cached_build(RUNNER_SOURCE, "simavr-runner", _compile_runner)


def _compile_runner(output: Path) -> None:
    # Homebrew's prefix is not among those that the compiler searches.
    prefix = Path(shutil.which("simavr") or "/usr/bin/simavr").parent.parent
    search = (f"-I{prefix / 'include'}", f"-L{prefix / 'lib'}")
    try:
        result = tools.run(["cc", "-O2", *search, RUNNER_SOURCE, "-lsimavr", "-o", output])
        if result.returncode:
            raise tools.failure("cc said:", result.stdout)
    except DeviceError as error:
        install = TOOLS["simavr"].install_command
        raise DeviceError(
            f"cannot build on libsimavr. To install what it needs: {install}\n{error}"
        ) from None
