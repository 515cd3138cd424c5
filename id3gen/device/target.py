"""The board, compiler, flags and calls that a model is built with: as given, or as it remembers.

Model files are passed around, so nothing in one may choose a program to run. A remembered compiler
must be a well-known name, which the PATH resolves, and a remembered flag must be on a list of those
that only steer code generation. Other flags, which may hold paths or secrets, are never saved.
"""

import math
import re
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, Protocol

import msgspec

from id3gen.common.errors import InputError
from id3gen.device.boards import BOARDS, Board, board_from, get_board, located, split_flags
from id3gen.device.options import split_calls

if TYPE_CHECKING:
    from id3gen.model.model import Model

WITHHELD = "..."  # stands for a flag that was not saved
_KNOWN_COMPILER = re.compile(
    r"""zig | (gcc | clang | avr-gcc | arm-(none|zephyr)-eabi-gcc
    | riscv(32|64)?-(unknown|none|esp|zephyr)-elf-gcc) (-\d+(\.\d+)*)?""",
    re.VERBOSE | re.ASCII,
)
_PLAIN_FLAG = re.compile(
    r"""-O([0-3gsz]|fast)? | -g(gdb|dwarf-)?\d? | -std=(c|gnu)\d[\dx] | -pedantic | -pipe | -w
    | -W[a-z][a-z-]+(=[a-z\d-]+)? | -D[A-Z_][A-Z\d_]*(=\d{1,10}[UL]*)? | -U[A-Z_][A-Z\d_]*
    | -m(cpu|arch|tune|abi|fpu|float-abi|fp16-format|cmodel)=[a-z\d][a-z\d_.+-]*
    | -m(no-)?(thumb|thumb-interwork|unaligned-access|long-calls|slow-flash-data|pure-code|cmse
        |relax|call-prologues|strict-X|strict-align|save-restore|div)
    | -f(no-)?(function-sections|data-sections|omit-frame-pointer|lto|fat-lto-objects|common
        |builtin(-[a-z]+)?|freestanding|short-enums|(un)?signed-(char|bitfields)|strict-aliasing
        |strict-overflow|strict-volatile-bitfields|wrapv|inline|inline-functions
        |inline-small-functions|inline-functions-called-once|unroll-loops|peel-loops|jump-tables
        |tree-[a-z-]+|ipa-[a-z-]+|split-wide-types|move-loop-invariants|shrink-wrap
        |reorder-functions|optimize-sibling-calls|merge-(all-)?constants|defer-pop
        |fast-math|finite-math-only|math-errno|single-precision-constant|exceptions
        |(asynchronous-)?unwind-tables|pic|pie|PIC|PIE|stack-usage|delete-null-pointer-checks)
    | -fno-stack-protector | -ffp-contract=(on|off|fast)""",
    re.VERBOSE | re.ASCII,
)
_SAVED_KEYS = ("name", "core", "flash", "ram", "clock_hz", "chip", "cc", "cflags", "machine")


class BuildOptions(Protocol):
    """Any group of options that has these fields of `device.options`."""

    @property
    def board(self) -> str | None: ...
    @property
    def cc(self) -> str | None: ...
    @property
    def cflags(self) -> str | None: ...


class Remembered(msgspec.Struct, frozen=True, omit_defaults=True):
    """`about["target"]`: the options of training that concern the device."""

    board: str | dict[str, Any] | None = None  # a built-in one's name, or _SAVED_KEYS of a file
    cc: str | None = None
    cflags: str | None = None
    calls: tuple[str, ...] = ()
    ram: int | None = None  # for a window's state

    @property
    def board_name(self) -> str | None:
        return str(self.board.get("name")) if isinstance(self.board, dict) else self.board


def remembered(model: "Model") -> Remembered:
    about: Any = model.about
    try:
        record = msgspec.convert(about.get("target", {}), Remembered)
    except msgspec.ValidationError as error:
        raise InputError(f"the model's record of its board is damaged: {error}.") from None
    if record.board is None and model.origin == "budget":
        return msgspec.structs.replace(record, board=about["frontier"]["board"])
    return record


def to_remember(
    options: BuildOptions, calls: tuple[str, ...], ram: int | None = None
) -> dict[str, Any]:
    """The record for `about["target"]`. It holds no path."""
    board = get_board(options.board)
    saved = replace(board, cc=_saved_compiler(board.cc), cflags=_saved_flags(board.cflags))
    record = Remembered(
        board.name
        if board.is_built_in
        else {k: v for k in _SAVED_KEYS if (v := getattr(saved, k))},
        _saved_compiler(options.cc),
        None if options.cflags is None else _saved_flags(options.cflags),
        calls,
        ram,
    )
    return msgspec.json.decode(msgspec.json.encode(record))


def board_for(options: BuildOptions, model: "Model | None" = None) -> Board:
    """The board with its compiler and flags. Options come first, then the model, then the board.

    A model's compiler and flags hold on its own board, which is the default one.
    """
    record = remembered(model) if model else Remembered()
    board = get_board(options.board) if options.board or not record.board else _own_board(record)
    cc, cflags = (None, None) if options.board else (board.cc, board.cflags)  # from the model
    if is_own_board(board, record):
        cc, cflags = record.cc or cc, cflags if record.cflags is None else record.cflags
    if options.cc is not None:
        cc = located(options.cc, Path())
    elif cc is not None:
        _check_compiler(cc)
    if options.cflags is not None:
        split_flags(cflags := options.cflags)
    elif cflags is not None:
        _check_flags(cflags)
    return replace(board, cc=cc or board.cc, cflags=board.cflags if cflags is None else cflags)


def calls_for(given: tuple[str, ...] | None, model: "Model | None" = None) -> tuple[str, ...]:
    """The functions of `--calls`, or else those that the model remembers."""
    if given is None:
        return remembered(model).calls if model else ()
    return split_calls(given)


def is_own_board(board: Board, record: Remembered) -> bool:
    if isinstance(record.board, dict):
        return (board.name, board.core) == (record.board_name, record.board.get("core"))
    return board.name == record.board


def own_clock_hz(model: "Model") -> int | None:
    record = remembered(model)
    is_known = isinstance(record.board, dict) or record.board in BOARDS
    return _own_board(record).clock_hz if is_known else None


def microseconds(cycles: float, clock_hz: int) -> float:
    """Rounded up to a tenth, so that a bound stays one."""
    return math.ceil(cycles * 10**7 / clock_hz) / 10


def _own_board(record: Remembered) -> Board:
    if isinstance(record.board, dict):
        keys = {key: value for key, value in record.board.items() if key in _SAVED_KEYS}
        return board_from(keys, "the model's board")
    if record.board not in BOARDS:  # Never get_board: it would open a file of the model's choosing.
        raise InputError(f"the model is for {record.board!r}, which is not built in. Give --board.")
    return BOARDS[record.board]


def _saved_compiler(program: str | None) -> str | None:
    return program and PureWindowsPath(program).name.removesuffix(".exe")  # It knows both slashes.


def _saved_flags(flags: str) -> str:
    return " ".join(f if _PLAIN_FLAG.fullmatch(f) else WITHHELD for f in split_flags(flags))


def is_plain_build(cc: str | None, cflags: str | None) -> bool:
    """Whether a file may choose this compiler and these flags, as a model file may."""
    is_known = cc is None or _KNOWN_COMPILER.fullmatch(cc)
    return bool(is_known) and all(map(_PLAIN_FLAG.fullmatch, split_flags(cflags or "")))


def _check_compiler(name: str) -> None:
    if not is_plain_build(name, None):
        raise InputError(
            f"the model was trained for the compiler {name!r}, and a model file may name only a "
            "well-known one. Give the compiler with --cc."
        )


def _check_flags(flags: str) -> None:
    if not is_plain_build(None, flags):
        raise InputError(
            f"the model was trained for the flags {flags!r}, and a model file may hold only plain "
            "code-generation flags. Give all of the flags with --cflags."
        )
