"""Options of flashing and recording."""

from typing import Annotated

from msgspec import Meta

from id3gen.codegen.options import CodeOptions
from id3gen.common.errors import InputError
from id3gen.common.options import Options
from id3gen.device.boards import DEFAULT_BOARD, board_names


def board_field(description: str) -> Meta:
    """The `board` option of any group. Each group says what it uses the board for."""
    return Meta(title="BOARD", description=description)


_CC = Meta(
    title="PROGRAM",
    min_length=1,
    description="The compiler: a gcc or clang, or zig. [default: the model's or the board's]",
)
_CFLAGS = Meta(
    title="FLAGS",
    description="Your build's flags, as \"-O3 -flto\". [default: the model's or the board's]",
)
_CALLS = Meta(
    title="NAMES",
    description="The functions that your program calls, as predict,probabilities. Flash and RAM "
    "cover them all. [default: the model's, or predict]",
)
# Fields of every group that builds for a board. `target.board_for` and `calls_for` read them.
Cc = Annotated[str, _CC] | None
Cflags = Annotated[str, _CFLAGS] | None
Calls = Annotated[tuple[str, ...], _CALLS] | None

FUNCTIONS = (
    *("predict", "predict_array", "predict_fixed", "predict_log2", "predict_log2_odds", "scores"),
    *("probabilities", "label", "uses_fallback", "anomaly_score", "furthest_input", "self_test"),
    *("push", "reset"),
)


def split_calls(given: tuple[str, ...]) -> tuple[str, ...]:
    names = (name.strip() for each in given for name in each.split(","))
    return tuple(dict.fromkeys(filter(None, names)))


_TARGET = board_field(f"A name from `id3gen boards`, or FILE.toml. [default: {DEFAULT_BOARD}]")


class TargetOptions(Options, frozen=True, kw_only=True):
    """What a model is trained for."""

    board: Annotated[str, _TARGET] | None = None
    cc: Cc = None
    cflags: Cflags = None
    calls: Calls = None

    def __post_init__(self) -> None:
        """Which functions a model has is known only after training, but not so a misspelling."""
        if unknown := [name for name in split_calls(self.calls or ()) if name not in FUNCTIONS]:
            raise InputError(
                f"--calls names {unknown[0]!r}, and no model has such a function. Without the "
                f"model's prefix, they are {', '.join(FUNCTIONS)}."
            )


_BOARD = board_field(board_names(lambda board: board.is_flashable, ", ") + " or FILE.toml.")
_PORT = Meta(title="PORT", min_length=1, description="The board's port: see `id3gen boards`.")
_FQBN = Meta(
    title="FQBN",
    min_length=1,
    description="In place of --board: any board that arduino-cli knows, as esp32:esp32:esp32.",
)
_SKETCH = Meta(description="Build it as an Arduino sketch, on the real core.")
_EXPORT = Meta(
    title="FOLDER",
    min_length=1,
    description="Flash nothing: write a harness for --code as C, or with --sketch as a sketch.",
)
CODE = Meta(
    title="PATH",
    min_length=1,
    description="The code that you ship, not a fresh copy: a header, its .c file or its folder.",
)


class FlashOptions(CodeOptions, frozen=True, kw_only=True):
    board: Annotated[str, _BOARD] | None = None
    cc: Cc = None
    cflags: Cflags = None
    port: Annotated[str, _PORT] | None = None
    fqbn: Annotated[str, _FQBN] | None = None
    sketch: Annotated[bool, _SKETCH] = False
    export: Annotated[str, _EXPORT] | None = None
    code: Annotated[str, CODE] | None = None


_BAUD = Meta(gt=0, le=20_000_000, description="The speed in the sketch's Serial.begin.")
_SECONDS = Meta(gt=0, description="Stop this long after the first sample. [default: on Ctrl-C]")
_SAMPLES = Meta(ge=1, description="Stop after this many samples.")
_CHANNELS = Meta(
    title="NAMES",
    description="Names for the values of a line, as ax,ay,az. [default: the sketch's, or ch1...]",
)


class RecordOptions(Options, frozen=True, kw_only=True):
    baud: Annotated[int, _BAUD] = 115_200
    seconds: Annotated[float, _SECONDS] | None = None
    samples: Annotated[int, _SAMPLES] | None = None
    channels: Annotated[tuple[str, ...], _CHANNELS] = ()
