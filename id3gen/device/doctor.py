"""The text of `id3gen doctor` and `id3gen boards`: boards, ports and installed tools."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from id3gen.common.errors import DeviceError
from id3gen.device.boards import BOARDS, Board, boards_where
from id3gen.device.emulators import simavr
from id3gen.device.emulators.registry import emulator_tools
from id3gen.device.link.ports import detected_ports
from id3gen.device.toolchain.sketches import BUILDER, CLI
from id3gen.device.toolchain.toolchains import compiler_of, compilers, open_toolchain
from id3gen.device.toolchain.tools import PORTS, Tool
from id3gen.device.toolchain.uploaders import UDEV_ADVICE, uploader

USB_DEVICES = Path("/sys/bus/usb/devices")


@dataclass(frozen=True)
class Job:
    """A step such as building or flashing, and the tools that can do it, the easiest first."""

    name: str
    tools: tuple[Tool, ...]

    @property
    def ready(self) -> list[str]:
        return [tool.name for tool in self.tools if _works(tool)]


def jobs(board: Board) -> list[Job]:
    """Building and emulating come first: `verify` needs both."""
    builders = [compiler_of(board)] if board.cc else compilers(board).values()
    found = [
        Job("build", tuple(reversed(list(builders)))),
        Job("emulate", tuple(emulator_tools(board).values())),
    ]
    if flasher := uploader(board):
        found.append(Job("flash", (flasher,)))
    elif board.fqbn and not board.upload:
        found.append(Job("flash", (CLI,)))
    if board.fqbn and board.machine:
        found.append(Job("build a sketch", (BUILDER, CLI)))
    return found


def can_verify(board: Board) -> bool:
    return all(job.ready for job in jobs(board)[:2])


def diagnosis(boards: Sequence[Board]) -> str:
    """What can be done on each board, then each missing tool with the command that installs it."""
    board_jobs = [(board.name, job) for board in boards for job in jobs(board)]
    if len(boards) > 1:
        board_jobs.append(("--fqbn", Job("flash", (CLI,))))
    rows = [(name, job.name, ", ".join(job.ready) or "MISSING") for name, job in board_jobs]
    absent = {tool: None for _, job in board_jobs for tool in job.tools if not _works(tool)}
    needed = {job.tools[0] for _, job in board_jobs if not job.ready}
    text = _table([("board", "to", "with"), *rows])
    for title, wanted in (("Missing", True), ("Not installed, and optional", False)):
        lines = [
            f"  {tool.name}, to {tool.purpose}:\n    {tool.install_command}"
            for tool in absent
            if (tool in needed) == wanted
        ]
        text += "\n".join([f"\n\n{title}:", *lines]) if lines else ""
    for port in (locked := _locked_ports()):
        text += f"\n\nYou may not open {port}. Run this, and log in again:\n"
        text += f"    sudo usermod -aG {port.group()} $USER"
    if sys.platform == "linux" and any(board.pyocd for board in boards) and _lacks_udev_rule():
        return f"{text}\n\n{UDEV_ADVICE}"
    return text if needed or locked else f"{text}\n\nNothing is missing."


def board_list() -> str:
    rows = [("board", "chip", "core", "flash", "RAM", "emulators", "flashed by")]
    for board in BOARDS.values():
        flasher = next((job.tools[0] for job in jobs(board) if job.name == "flash"), None)
        sizes = (f"{board.flash:,}", f"{board.ram:,}")
        emulators = ", ".join(emulator_tools(board)) + ("" if board.machine else " *")
        chip = (board.chip or "-", board.core)
        rows.append((board.name, *chip, *sizes, emulators, flasher.name if flasher else "-"))
    ports = [(found.port, found.board or "-", found.description) for found in detected_ports()]
    return "\n\n".join(
        [
            _table(rows),
            "* They emulate a stand-in with the same core, not the chip.\n"
            "Describe any other board in a file, and give it as --board FILE.toml.",
            _table([("port", "board", "description"), *ports]) if ports else "No port detected.",
        ]
    )


@cache
def _works(tool: Tool) -> bool:
    """simavr and avr-gcc can be installed without their libraries, so these are tried out."""
    try:
        if tool.name == "simavr" and tool.installed:
            simavr.runner()
        elif tool.name == "avr-gcc":
            board = boards_where(lambda board: board.family == "avr")[0]
            with open_toolchain(board, libc=False, compiler="gcc") as toolchain:
                toolchain.compile(PORTS / toolchain.board.port, "size")
    except DeviceError:
        return False
    return tool.installed


def _locked_ports() -> list[Path]:
    ports = [Path(found.port) for found in detected_ports() if found.is_usb]
    return [port for port in ports if port.parent.name == "dev" and not os.access(port, os.W_OK)]


def _lacks_udev_rule() -> bool:
    """Whether a board that pyOCD flashes is plugged in, and its USB device may not be opened."""
    probes = {ids for board in boards_where(lambda board: board.pyocd) for ids in board.usb_ids}
    for device in USB_DEVICES.glob("*/idVendor"):
        with suppress(OSError, ValueError):  # It was unplugged meanwhile.
            vendor, product, bus, number = (
                device.with_name(name).read_text().strip()
                for name in ("idVendor", "idProduct", "busnum", "devnum")
            )
            node = f"/dev/bus/usb/{int(bus):03}/{int(number):03}"
            if (int(vendor, 16), int(product, 16)) in probes and not os.access(node, os.W_OK):
                return True
    return False


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
