"""Putting a model and the harness on a real board, or handing them over as source."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from id3gen.common import outputs
from id3gen.common.errors import InputError
from id3gen.common.files import StrPath, write_together
from id3gen.common.options import parse_options
from id3gen.device.boards import board_names, get_board
from id3gen.device.link.ports import describe_ports, find_port
from id3gen.device.options import FlashOptions
from id3gen.device.toolchain import harness, sketches
from id3gen.device.toolchain.toolchains import build
from id3gen.device.toolchain.tools import FIRMWARE, PORTS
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
    if chosen.export:
        return _export(model, Path(chosen.export), chosen, force)
    if bool(chosen.board) == bool(chosen.fqbn):
        flashable = board_names(lambda board: board.is_flashable, ", ")
        raise InputError(
            f"name the board with either --board ({flashable}) or --fqbn (any other "
            "Arduino). For another chip, write the harness with --export FOLDER."
        )
    if chosen.port is None:
        raise InputError(f"flashing overwrites a board, so give its --port. {describe_ports()}")
    if chosen.fqbn:
        send = partial(sketches.compile_and_upload, fqbn=chosen.fqbn, port=chosen.port)
        port = harness.build_harness(model, send, chosen.optimize, None)
        return Flashed(port, f"Flashed {chosen.fqbn} on {port}.")
    return _flash_board(model, chosen.port, chosen)


def _flash_board(model: Model, port: str, options: FlashOptions) -> Flashed:
    board = get_board(options.board)
    tool = uploader(board)
    if tool is None:
        raise InputError(
            f"{board.name} is only emulated: use `id3gen verify --board {board.name}`. "
            "For the real one, write the harness with --export FOLDER."
        )
    found = find_port(port)
    if found and found.board not in (None, board.name):
        raise InputError(
            f"the board on {port} is {found.board}, not {board.name}. Check --port and --board."
        )
    make = sketches.build_sketch if options.sketch else partial(build, optimize=options.optimize)
    firmware = harness.build_harness(model, partial(make, board=board), options.optimize, board.ram)
    upload(firmware, port)
    return Flashed(
        port,
        f"Flashed {board.name} on {port}. With the harness it takes {firmware.flash:,} of "
        f"{board.flash:,} bytes of flash and {firmware.ram:,} of {board.ram:,} bytes of RAM.",
    )


def _export(model: Model, folder: Path, options: FlashOptions, force: bool) -> Flashed:
    if options.port or options.fqbn:
        raise InputError("--export flashes nothing, so leave out --port and --fqbn.")
    ram = get_board(options.board).ram if options.board else None
    sources = harness.harness_sources(model, options.optimize, ram=ram)
    if options.sketch:
        sources = sketches.sketch_sources(sources, folder.resolve().name)
        advice = "Open it in the Arduino IDE and upload it."
    else:
        portable = {
            "id3gen_port.h": FIRMWARE / "id3gen_port.h",
            "id3gen_unmeasured.c": PORTS / "id3gen_unmeasured.h",
        }
        sources |= {name: path.read_text(encoding="utf-8") for name, path in portable.items()}
        advice = "Define id3gen_port_read and id3gen_port_write, and call id3gen_main."
    files = {}
    for name, text in sources.items():
        is_model = outputs.C_CODE.recognises(text)
        kind = outputs.C_CODE if is_model else outputs.HARNESS
        outputs.check_output(folder / name, kind, force=force)
        files[folder / name] = text if is_model else outputs.HARNESS_MARK + text
    write_together(files)
    return Flashed(None, f"Wrote the harness to {folder}. {advice}")
