"""The options that choose the form of a model's code."""

from typing import Annotated

from msgspec import Meta

from id3gen.codegen.options import CodeOptions
from id3gen.common.options import Options
from id3gen.device.options import Calls, Cc, Cflags, board_field

_BOARD = board_field("Write only this board's branch of the code. [default: every chip's]")
_PORTABLE = Meta(description="Plain C99: no assembly, attributes or branches for particular chips.")
_FLASH = Meta(
    title="BYTES",
    ge=0,
    description="The most flash to take. With --optimize speed, write the fastest code that fits. "
    "[default: as trained]",
)
Portable = Annotated[bool, _PORTABLE]


class FormOptions(CodeOptions, frozen=True, kw_only=True):
    portable: Portable = False
    board: Annotated[str, _BOARD] | None = None
    flash: Annotated[int, _FLASH] | None = None
    cc: Cc = None
    cflags: Cflags = None
    calls: Calls = None

    @classmethod
    def of(cls, options: Options) -> "FormOptions":
        """Those that another command's options share with `generate`."""
        given = {name: getattr(options, name, None) for name in cls.__struct_fields__}
        return cls(**{name: value for name, value in given.items() if value is not None})
