"""Choosing the form of a model's code from a command's options."""

from id3gen.codegen.form import ANY_CHIP, PORTABLE, CodeForm, Target
from id3gen.common.options import Options
from id3gen.device.boards import Board, get_board
from id3gen.device.form_options import FormOptions
from id3gen.model.model import Model

_AVR = {"__AVR__", "__AVR_HAVE_LPMX__", "__AVR_HAVE_MUL__"}
_THUMB_1 = {"__thumb__"}
CORE_MACROS = {
    "avr5": _AVR,
    "avr6": _AVR | {"__AVR_HAVE_ELPM__"},
    "cortex-m0": _THUMB_1,
    "cortex-m0plus": _THUMB_1,
}


def choose_form(model: Model, options: Options, must_fit: bool = True) -> CodeForm:
    """`options` is any group with some of the fields of FormOptions."""
    chosen = FormOptions.of(options)
    target = chip_of(get_board(chosen.board)) if chosen.board else ANY_CHIP
    return CodeForm(chosen.optimize, PORTABLE if chosen.portable else target)


def chip_of(board: Board) -> Target:
    """No other core has a branch of its own."""
    return Target.of_chip(board.name, CORE_MACROS.get(board.core, set()))
