"""Putting a model and the harness on a real board."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from id3gen.common.errors import InputError
from id3gen.common.files import StrPath
from id3gen.common.options import parse_options
from id3gen.device.boards import board_names, get_board
from id3gen.device.export import export_harness
from id3gen.device.link.ports import describe_ports, find_port
from id3gen.device.options import FlashOptions
from id3gen.device.toolchain import sketches
from id3gen.device.toolchain.claims import absent_names
from id3gen.device.toolchain.harness import (
    NO_INTERFACE,
    WHOLE_INTERFACE,
    Built,
    Header,
    build_harness,
)
from id3gen.device.toolchain.shipped_code import read_code
from id3gen.device.toolchain.toolchains import build
from id3gen.device.toolchain.uploaders import upload, uploader
from id3gen.model.load import as_model
from id3gen.model.model import Model


@dataclass(frozen=True)
class Flashed:
    port: str | None  # where to verify it; None after an export
    summary: str

    def __str__(self) -> str:
        return self.summary


def flash(model: Model | StrPath, *, force: bool = False, **options: Any) -> Flashed:
    """Overwrite the board on `port` with the model and the harness that `verify` talks to.

    The keywords are the fields of FlashOptions. Neither the board nor the port is ever guessed.
    """
    (chosen,) = parse_options(options, FlashOptions)
    model = as_model(model)
    header = _header(model, chosen)
    if chosen.export:
        return Flashed(None, export_harness(model, header, Path(chosen.export), chosen, force))
    if bool(chosen.board) == bool(chosen.fqbn):
        flashable = board_names(lambda board: board.is_flashable, ", ")
        raise InputError(
            f"name the board with either --board ({flashable}) or --fqbn (any other "
            "Arduino). For another chip, write the harness with --export FOLDER --code PATH."
        )
    if chosen.port is None:
        raise InputError(f"flashing overwrites a board, so give its --port. {describe_ports()}")
    if chosen.fqbn:
        send = partial(sketches.compile_and_upload, fqbn=chosen.fqbn, port=chosen.port)
        port = _build(model, header, send, None)
        return Flashed(port, f"Flashed {chosen.fqbn} on {port}.")
    return _flash_board(model, header, chosen.port, chosen)


def _header(model: Model, options: FlashOptions) -> Header:
    if not options.code:
        return Header.generated(model, options.optimize)
    if options.optimize != FlashOptions().optimize:
        raise InputError("the code of --code has its back end already. Leave out --optimize.")
    header = read_code(options.code, model)
    if faults := absent_names(model, header.prefix, header.text):
        raise InputError(f"{header.paths[0]} was edited: {faults[0]}. Generate it again.")
    return header


def _build(
    model: Model, header: Header, make: Callable[[dict[str, str]], Built], ram: int | None
) -> Built:
    interface = WHOLE_INTERFACE if header.paths else NO_INTERFACE
    return build_harness(model, make, ram=ram, header=header, interface=interface)


def _flash_board(model: Model, header: Header, port: str, options: FlashOptions) -> Flashed:
    board = get_board(options.board)
    tool = uploader(board)
    if tool is None:
        raise InputError(
            f"{board.name} is only emulated: use `id3gen verify --board {board.name}`. "
            "For the real one, write the harness with --export FOLDER --code PATH."
        )
    found = find_port(port)
    if found and found.board not in (None, board.name):
        raise InputError(
            f"the board on {port} is {found.board}, not {board.name}. Check --port and --board."
        )
    make = sketches.build_sketch if options.sketch else partial(build, optimize=header.optimize)
    firmware = _build(model, header, partial(make, board=board), board.ram)
    upload(firmware, port)
    return Flashed(
        port,
        f"Flashed {board.name} on {port}. With the harness it takes {firmware.flash:,} of "
        f"{board.flash:,} bytes of flash and {firmware.ram:,} of {board.ram:,} bytes of RAM.",
    )
