"""Putting a model and the harness on a real board."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from id3gen.common.errors import InputError
from id3gen.common.files import StrPath
from id3gen.common.options import parse_options
from id3gen.device.boards import Board, board_names, get_board
from id3gen.device.code_form import choose_form
from id3gen.device.export import export_harness
from id3gen.device.link.ports import describe_ports
from id3gen.device.options import FlashOptions
from id3gen.device.target import board_for
from id3gen.device.toolchain import sketches
from id3gen.device.toolchain.claims import absent_names
from id3gen.device.toolchain.harness import (
    NO_INTERFACE,
    WHOLE_INTERFACE,
    Built,
    Header,
    build_harness,
)
from id3gen.device.toolchain.shipped_code import candidate_headers, read_code
from id3gen.device.toolchain.toolchains import build
from id3gen.device.toolchain.uploaders import (
    bootloader_port,
    check_port,
    run_upload_command,
    upload,
    uploader,
)
from id3gen.device.verify.counts import as_generated
from id3gen.model.load import as_model
from id3gen.model.model import Model


@dataclass(frozen=True)
class Flashed:
    port: str | None  # where to verify it; None if that is not known
    summary: str

    def __str__(self) -> str:
        return self.summary


def flash(model: Model | StrPath, *, force: bool = False, **options: Any) -> Flashed:
    """Overwrite the board on `port` with the model and the harness that `verify` talks to.

    The keywords are the fields of FlashOptions. Neither the board nor the port is ever guessed,
    but an RP2040 that was put in BOOTSEL mode has no port, and needs none.
    """
    (chosen,) = parse_options(options, FlashOptions)
    model, _ = as_generated(as_model(model), candidate_headers(chosen.code))
    header = _header(model, chosen)
    if chosen.export:
        return Flashed(None, export_harness(model, header, Path(chosen.export), chosen, force))
    if bool(chosen.board) == bool(chosen.fqbn):
        flashable = board_names(lambda board: board.is_flashable, ", ")
        raise InputError(
            f"name the board with either --board ({flashable} or FILE.toml) or --fqbn (any other "
            "Arduino). For another chip, write the harness with --export FOLDER --code PATH."
        )
    board = get_board(chosen.board) if chosen.board else None
    is_own_build = board and uploader(board) and not (board.upload or chosen.sketch)
    if not is_own_build and (chosen.cc or chosen.cflags):
        raise InputError("id3gen does not run this build's compiler. Leave out --cc and --cflags.")
    if board and not board.is_flashable:
        raise InputError(
            f"{board.name} is only emulated: use `id3gen verify --board {chosen.board}`. For the "
            "real one, use --fqbn, or write the harness with --export FOLDER --code PATH."
        )
    if board and chosen.port:
        check_port(board, chosen.port)
    if board and board.upload:
        return _flash_by_command(model, header, board, chosen)
    fqbn = board.fqbn if board else chosen.fqbn
    port = chosen.port or bootloader_port(fqbn)
    if port is None:
        raise InputError(f"flashing overwrites a board, so give its --port. {describe_ports()}")
    if board and uploader(board):
        board = board_for(chosen, model) if is_own_build else board
        return _flash_board(model, header, board, port, chosen)
    assert fqbn
    send = partial(sketches.compile_and_upload, fqbn=fqbn, port=port)
    port = _build(model, header, send, board.ram if board else None)
    if port == bootloader_port(fqbn):
        return Flashed(None, f"Flashed {fqbn}. `id3gen boards` now lists its port.")
    return Flashed(port, f"Flashed {fqbn} on {port}.")


def _header(model: Model, options: FlashOptions) -> Header:
    if not options.code:
        return Header.generated(model, choose_form(model, options))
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


def _flash_by_command(model: Model, header: Header, board: Board, options: FlashOptions) -> Flashed:
    if not header.paths:
        raise InputError(
            f"the `upload` of {board.name} builds your project. Name its model's code with --code."
        )
    with tempfile.TemporaryDirectory(prefix="id3gen-") as name:
        folder = Path(name) / "harness"
        export_harness(model, header, folder, FlashOptions(sketch=options.sketch), force=False)
        run_upload_command(board, folder, options.port)
    return Flashed(options.port, f"Flashed {board.name} with {board.upload[0]}.")


def _flash_board(
    model: Model, header: Header, board: Board, port: str, options: FlashOptions
) -> Flashed:
    make = sketches.build_sketch if options.sketch else partial(build, optimize=header.optimize)
    firmware = _build(model, header, partial(make, board=board), board.ram)
    upload(firmware, port)
    return Flashed(
        port,
        f"Flashed {board.name} on {port}. With the harness it takes {firmware.flash:,} of "
        f"{board.flash:,} bytes of flash and {firmware.ram:,} of {board.ram:,} bytes of RAM.",
    )
