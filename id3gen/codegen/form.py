"""The form of the generated C: every choice that changes its text but none of its answers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from id3gen.common.errors import InputError

if TYPE_CHECKING:
    from id3gen.codegen.inline.hot_paths import Division


class Target(NamedTuple):
    """What is known of the chip and the compiler, as macros that are or are not defined."""

    name: str = ""  # of the board, for the error that another chip gets
    defined: frozenset[str] = frozenset()
    undefined: frozenset[str] = frozenset()
    is_portable: bool = False  # No compiler's or chip's macro is defined.

    @classmethod
    def of_chip(cls, name: str, defined: set[str]) -> "Target":
        return cls(name, frozenset(defined), CHIP_MACROS - defined)

    @property
    def may_be_avr(self) -> bool:
        return not (self.is_portable or "__AVR__" in self.undefined)

    @property
    def may_be_thumb_1(self) -> bool:
        return not (self.is_portable or "__thumb__" in self.undefined)


AVR_VARIANTS = {
    *("__AVR_HAVE_LPMX__", "__AVR_HAVE_ELPM__", "__AVR_HAVE_MUL__", "__AVR_HAVE_RAMPD__"),
    *("__AVR_PM_BASE_ADDRESS__", "__AVR_TINY__"),
}
OTHER_CHIPS = {"__thumb__", "__thumb2__", "__SDCC", "ESP8266", "ARDUINO_ARCH_ESP8266"}
CHIP_MACROS = frozenset({"__AVR__", *AVR_VARIANTS, *OTHER_CHIPS})
ANY_CHIP, PORTABLE = Target(), Target(is_portable=True)


@dataclass(frozen=True)
class CodeForm:
    optimize: str = "size"
    target: Target = ANY_CHIP
    division: "Division | None" = None  # With `speed`, if not all of the trees are comparisons.

    def __post_init__(self) -> None:
        if self.optimize not in ("size", "speed"):
            raise InputError(f"optimize must be size or speed, not {self.optimize!r}.")

    @classmethod
    def of(cls, form: "CodeForm | str") -> "CodeForm":
        """A back end's name alone stands for its code for any chip."""
        return cls(form) if isinstance(form, str) else form
