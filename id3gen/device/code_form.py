"""Choosing the form of a model's code from a command's options."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from id3gen.codegen.form import ANY_CHIP, PORTABLE, CodeForm, Target
from id3gen.common.errors import InputError
from id3gen.common.options import Options, parse_options
from id3gen.device.boards import Board, TooLarge, get_board
from id3gen.device.fitting import Fitting
from id3gen.device.form_options import FormOptions
from id3gen.device.target import board_for, calls_for, is_own_board, is_plain_build, remembered
from id3gen.device.toolchain.toolchains import compiler_of
from id3gen.model.model import Model

log = logging.getLogger(__name__)

NO_ROOM = "Nothing faster than the table fits in %s bytes. Raise --flash for more speed."
NO_COMPILER = (
    "the model has a budget of %s bytes, and without %s only the table is known to fit it. "
    "This code is optimized for size."
)
_AVR = {"__AVR__", "__AVR_HAVE_LPMX__", "__AVR_HAVE_MUL__"}
_THUMB_1 = {"__thumb__"}
CORE_MACROS = {
    "avr5": _AVR,
    "avr6": _AVR | {"__AVR_HAVE_ELPM__"},
    "cortex-m0": _THUMB_1,
    "cortex-m0plus": _THUMB_1,
}


def choose_form(
    model: Model, options: Options, must_fit: bool = True, is_pair: bool = False
) -> CodeForm:
    """`options` is any group with some of the fields of FormOptions.

    If nothing fits the flash that they give, it is an error or, without `must_fit`, the table.
    """
    chosen = FormOptions.of(options)
    target = chip_of(get_board(chosen.board)) if chosen.board else ANY_CHIP
    form = CodeForm(chosen.optimize, PORTABLE if chosen.portable else target)
    if form.optimize == "size" and (chosen.flash is None or not must_fit):
        return form
    board = board_for(chosen, model)
    flash, cycles = (chosen.flash, None) if chosen.flash is not None else _own_limits(model, board)
    if flash is None:
        return form
    if must_fit and not (chosen.board or remembered(model).board):
        raise InputError("--flash is measured by linking for a board. Give --board too.")
    smallest = replace(form, optimize="size")
    if chosen.flash is None and not compiler_of(board).installed:
        log.warning(NO_COMPILER, flash, compiler_of(board).name)
        return smallest
    fitting = Fitting(model, board, calls_for(chosen.calls, model), flash, cycles, is_pair)
    if form.optimize == "speed" and (fastest := fitting.fastest(form)):
        return fastest
    if must_fit and (size := fitting.size(smallest)) > flash:
        raise TooLarge(
            f"the model takes at least {size:,} bytes of flash on {board.name}, and the budget is "
            f"{flash:,}. Raise --flash, or train a smaller model with `id3gen train --flash`."
        )
    if form.optimize == "speed":
        log.info(NO_ROOM, flash)
    return smallest


def check_stated(stated: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    """A header's comment may choose no program to run: `--check` links if it must fit a budget."""
    (options,) = parse_options(
        {k: v for k, v in {**stated, **given}.items() if k in FormOptions.__struct_fields__},
        FormOptions,
    )
    if options.optimize == "size" and options.flash is None:
        return
    board = None if "board" in given or not options.board else get_board(options.board)
    cc, cflags = (
        None if name in given else getattr(options, name) or getattr(board, name, None)
        for name in ("cc", "cflags")
    )
    if not is_plain_build(cc, cflags):
        raise InputError(
            "the header's command names a compiler or flags that --check does not run unasked. "
            "Give its --board, --cc and --cflags yourself."
        )


def _own_limits(model: Model, board: Board) -> tuple[int | None, int | None]:
    """The flash and time that the model was trained for, which hold on its own board."""
    if model.origin != "budget" or not is_own_board(board, remembered(model)):
        return None, None
    limits = model.about["frontier"]["limits"]
    return limits["flash"], limits["cycles"]


def chip_of(board: Board) -> Target:
    """No other core has a branch of its own."""
    return Target.of_chip(board.name, CORE_MACROS.get(board.core, set()))
