"""Boards, each described by a TOML file: the user's own, or one of those in firmware/boards."""

import difflib
import os
import shlex
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, fields, replace
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from id3gen.common.errors import InputError
from id3gen.device.cores import CORES, KB, MACHINES, EmulatorName, Family, Machine

DEFAULT_BOARD = "microbit"
MAX_FILE_BYTES = 64 * KB

Positive = Annotated[int, Meta(gt=0, lt=2**32)]
# Names go into messages, commands and comments in C.
Name = Annotated[str, Meta(pattern=r"^\w[\w .,+()-]{0,59}\Z")]


class TooLarge(InputError):
    """The firmware needs more flash or RAM than the board has."""


class Avrdude(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    programmer: Name
    bauds: Annotated[tuple[Positive, ...], Meta(min_length=1)]  # one for each of its bootloaders


class Pyocd(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A board with a DAPLink debug probe on the same USB device as its serial port."""

    target: Name


@dataclass(frozen=True)
class Board:
    """The fields are the keys of a board file, which docs/reference/board-files.md explains."""

    name: Name
    core: str  # a key of CORES
    flash: Positive  # bytes left by the bootloader
    ram: Positive
    clock_hz: Positive
    chip: Name | None = None
    cc: Annotated[str, Meta(min_length=1)] | None = None
    cflags: str = ""
    machine: str | None = None  # a key of MACHINES, if the board itself is emulated
    baud: Positive = 115_200
    fqbn: Annotated[str, Meta(min_length=1)] | None = None
    upload: tuple[str, ...] = ()
    avrdude: Avrdude | None = None
    pyocd: Pyocd | None = None
    usb_ids: tuple[tuple[int, int], ...] = ()  # (vendor, product) of the genuine board
    usb_serials: tuple[str, ...] = ()  # how its serial number starts, if others share those IDs

    @property
    def family(self) -> Family:
        return CORES[self.core].family

    @property
    def gcc_flags(self) -> tuple[str, ...]:
        return CORES[self.core].gcc_flags

    @property
    def zig_flags(self) -> tuple[str, ...]:
        return CORES[self.core].zig_flags

    @property
    def emulated(self) -> Machine:
        """What its firmware is built for: the board itself, or a stand-in with the same core."""
        return MACHINES[self.machine][1] if self.machine else CORES[self.core].stand_in

    @property
    def flash_start(self) -> int:
        return self.emulated.flash_start

    @property
    def port(self) -> str:
        return self.emulated.port

    @property
    def emulators(self) -> tuple[EmulatorName, ...]:
        return self.emulated.emulators

    @property
    def is_flashable(self) -> bool:
        return bool(self.avrdude or self.pyocd or self.fqbn or self.upload)

    @property
    def is_built_in(self) -> bool:
        """Whether it is one of BOARDS, perhaps with another compiler or other flags."""
        return replace(self, cc=None, cflags="") == BOARDS.get(self.name)

    def check_fit(self, flash: int, ram: int) -> None:
        for memory, needed, size in (("flash", flash, self.flash), ("RAM", ram, self.ram)):
            if needed <= size:
                continue
            large_enough = boards_where(lambda b: b.machine and b.flash >= flash and b.ram >= ram)
            large_enough.sort(key=lambda board: (board.family != self.family, board.flash))
            smaller = "with --flash BYTES" if memory == "flash" else "on fewer or narrower columns"
            raise TooLarge(
                f"the firmware needs {needed:,} bytes of {memory}, but {self.name} has {size:,}. "
                f"Train a smaller model {smaller}"
                + (f", or use --board {large_enough[0].name}." if large_enough else ".")
            )


def split_flags(flags: str) -> list[str]:
    """As a shell would, except that a backslash is kept, since Windows' paths are full of them."""
    try:
        return shlex.split(flags.replace("\\", "\\\\") if os.name == "nt" else flags)
    except ValueError as error:
        raise InputError(f"cannot split the flags {flags!r}: {str(error).lower()}.") from None


def located(program: str, folder: Path) -> str:
    """A program's name as it is, and its path made absolute, since builds run elsewhere."""
    return program if Path(program).name == program else str((folder / program).absolute())


def board_from(keys: Mapping[str, Any], source: str) -> Board:
    """The board that these keys describe. `source` says where they are from, in an error."""
    try:
        for key in keys:
            _check_choice("key", key, [field.name for field in fields(Board)])
        board = msgspec.convert(keys, Board)
        _check_choice("core", board.core, CORES)
        split_flags(board.cflags)
        _check_machine(board)
    except (msgspec.ValidationError, InputError) as error:
        reason = str(error).replace("`$.", "`").replace("Object missing", "It lacks the")
        raise InputError(f"{source}: {reason.rstrip('.')}{'.' * (reason[-1] != '?')}") from None
    return board


def _check_choice(what: str, given: str, known: Collection[str]) -> None:
    if given not in known:
        close = difflib.get_close_matches(given, known, n=1)
        raise InputError(
            f"there is no {what} {given!r}. "
            + (f"Did you mean {close[0]}? " if close else "")
            + f"The {what}s are {', '.join(known)}."
        )


def _check_machine(board: Board) -> None:
    """The firmware that id3gen builds drives one machine's UART, so no other chip may get it."""
    if board.machine is None:
        if board.avrdude or board.pyocd:
            raise InputError(
                "avrdude and pyocd flash firmware that is built for a `machine`. Name one, or "
                "flash with `fqbn` or `upload`."
            )
        return
    _check_choice("machine", board.machine, MACHINES)
    core, machine = MACHINES[board.machine]
    is_larger = board.flash > machine.flash or board.ram > machine.ram
    if is_larger or (board.core, board.clock_hz) != (core, machine.clock_hz):
        raise InputError(
            f"machine {board.machine} has core {core}, {machine.flash:,} bytes of flash and "
            f"{machine.ram:,} of RAM, at {machine.clock_hz:,} Hz. For another chip, leave it out."
        )


def read_board(path: Path) -> Board:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES:,} bytes, so it is no board file.")
        keys = {"name": path.stem} | tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from None
    if isinstance(compiler := keys.get("cc"), str):
        keys["cc"] = located(compiler, path.parent)
    board, folder = board_from(keys, str(path)), str(path.parent.absolute())
    return replace(board, upload=tuple(word.replace("{folder}", folder) for word in board.upload))


_BUILT_IN = Path(str(files("id3gen.firmware"))) / "boards"
BOARDS = {
    path.stem: read_board(path)
    for path in sorted(_BUILT_IN.glob("*.toml"), key=lambda path: path.stem)
}


def boards_where(condition: Callable[[Board], object]) -> list[Board]:
    return [board for board in BOARDS.values() if condition(board)]


def board_names(condition: Callable[[Board], object], last_separator: str = " and ") -> str:
    """The boards that meet a condition, for a message: "mega, nano and uno"."""
    *others, last = (board.name for board in boards_where(condition))
    return ", ".join(others) + last_separator + last if others else last


def board_on_usb(vendor: int | None, product: int | None, serial_number: str | None) -> str | None:
    """The name of the built-in board that a USB device is, if it can be told."""
    for board in BOARDS.values():
        is_its_serial = (serial_number or "").startswith(board.usb_serials or "")
        if (vendor, product) in board.usb_ids and is_its_serial:
            return board.name
    return None


def get_board(board: str | Board | None = None) -> Board:
    """The board of this name, in any letter case, or of this file; the default board for None."""
    if isinstance(board, Board):
        return board
    name = DEFAULT_BOARD if board is None else board.strip().lower()
    if board and name.endswith(".toml"):
        return read_board(Path(board))
    try:
        _check_choice("board", name, BOARDS)
    except InputError as error:
        raise InputError(f"{error} Describe any other in a file: --board FILE.toml.") from None
    return BOARDS[name]
