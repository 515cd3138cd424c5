"""Writing built firmware to a board, with avrdude or pyOCD."""

import logging
import sys
import tempfile
from pathlib import Path

from id3gen.common.errors import DeviceError, InputError
from id3gen.common.progress import progress
from id3gen.device.boards import Avrdude, Board, Pyocd, get_board
from id3gen.device.link.ports import describe_ports, find_port, open_port
from id3gen.device.toolchain import tools
from id3gen.device.toolchain.elf import Firmware
from id3gen.device.toolchain.tools import TOOLS, Tool

IMAGE = "firmware.bin"
UPLOAD_SECONDS = 300
COMMAND_SECONDS = 1_800  # It may build a whole SDK first.
UF2_PORT = "UF2_Board"  # The RP2040 core's discovery lists a board in BOOTSEL mode so.
UDEV_ADVICE = (
    "On Linux, pyOCD may open the debug probe only with a udev rule. Put the line "
    '`SUBSYSTEM=="usb", ATTR{idVendor}=="0d28", ATTR{idProduct}=="0204", MODE:="666"` in '
    "/etc/udev/rules.d/50-daplink.rules, run `sudo udevadm control --reload`, and plug the board "
    "in again."
)

log = logging.getLogger(__name__)


def uploader(board: Board) -> Tool | None:
    """The tool that flashes id3gen's own firmware, for a board that takes it."""
    return TOOLS["avrdude"] if board.avrdude else TOOLS["pyocd"] if board.pyocd else None


def bootloader_port(fqbn: str | None) -> str | None:
    """What arduino-cli calls a board of this kind that waits in its bootloader with no port."""
    return UF2_PORT if fqbn and fqbn.startswith("rp2040:") else None


def check_port(board: Board, port: str) -> None:
    """Refuse a port whose USB IDs are another board's. A file may describe a variant of it."""
    found = find_port(port)
    if found is None or found.board in (None, board.name):
        return
    if board.is_built_in or get_board(found.board).core != board.core:
        raise InputError(
            f"the board on {port} is {found.board}, not {board.name}. Check --port and --board."
        )


def run_upload_command(board: Board, harness: Path, port: str | None) -> None:
    """Run a board file's `upload`, which builds the user's project with the harness in it."""
    if port is None and any("{port}" in word for word in board.upload):
        raise InputError(f"the `upload` of {board.name} needs --port. {describe_ports()}")
    words = [
        w.replace("{harness}", str(harness)).replace("{port}", port or "") for w in board.upload
    ]
    with progress(f"Running {words[0]}"):
        result = tools.run(words, timeout=COMMAND_SECONDS)
    if result.returncode:
        raise tools.failure(f"{words[0]} could not flash {board.name}:", result.stdout)


def upload(firmware: Firmware, port: str) -> None:
    board = firmware.board
    with tempfile.TemporaryDirectory(prefix="id3gen-") as name, progress(f"Uploading to {port}"):
        folder = Path(name)
        (folder / IMAGE).write_bytes(firmware.image())
        if board.avrdude:
            _through_bootloader(board, board.avrdude, port, folder)
        else:
            assert board.pyocd
            _through_probe(board, board.pyocd, port, folder)


def _through_bootloader(board: Board, avrdude: Avrdude, port: str, folder: Path) -> None:
    open_port(port, board.baud).close()  # for a plainer message than avrdude's if it is unusable
    mcu = board.emulated.chip.lower()
    command = [*TOOLS["avrdude"].command(), "-p", mcu, "-c", avrdude.programmer, "-P", port]
    command += ["-D", "-U", f"flash:w:{IMAGE}:r"]  # A bootloader erases page by page itself.
    if avrdude.programmer == "arduino":
        command += ["-x", "attempts=2"]  # The default ten take most of a minute to fail.
    for baud in avrdude.bauds:
        if baud != avrdude.bauds[0]:
            log.info("No answer from a new bootloader, so trying an old one at %d baud.", baud)
        result = tools.run([*command, "-b", str(baud)], folder, UPLOAD_SECONDS)
        if not result.returncode:
            return
        if "not in sync" not in result.stdout:
            break
    # A pty has no reset line, and avrdude's complaints about it are never the cause.
    said = "\n".join(line for line in result.stdout.splitlines() if "TIOCM" not in line)
    raise tools.failure(
        f"avrdude could not flash {port}. Check that --board {board.name} is right, and that "
        "nothing is wired to pins 0 and 1.",
        said,
    )


def _through_probe(board: Board, pyocd: Pyocd, port: str, folder: Path) -> None:
    command = [*TOOLS["pyocd"].command(), "load", "--no-wait", f"--target={pyocd.target}"]
    probe = _probe_serial_number(board, port)
    result = tools.run([*command, f"--uid={probe}", IMAGE], folder, UPLOAD_SECONDS)
    if result.returncode:
        advice = f" {UDEV_ADVICE}" * (sys.platform == "linux")
        raise tools.failure(f"pyOCD could not flash {port}.{advice} It said:", result.stdout)


def _probe_serial_number(board: Board, port: str) -> str:
    """The debug probe that is part of the same USB device as a port, so that none is guessed."""
    found = find_port(port)
    if (
        found is None
        or not found.serial_number
        or (board.is_built_in and found.board != board.name)
    ):
        raise DeviceError(f"there is no {board.name} on {port}. {describe_ports()}")
    return found.serial_number
