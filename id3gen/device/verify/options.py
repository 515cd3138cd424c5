"""Options of verification."""

from typing import Annotated, Literal

from msgspec import Meta

from id3gen.common.options import Options
from id3gen.device.boards import DEFAULT_BOARD
from id3gen.device.cores import EmulatorName
from id3gen.device.form_options import Portable
from id3gen.device.options import CODE, Calls, Cc, Cflags, board_field

_BOARD = board_field(
    f"A name from `id3gen boards`, or FILE.toml. [default: the model's, or {DEFAULT_BOARD}]"
)
_PORT = Meta(
    title="PORT",
    min_length=1,
    description="Check the firmware that is already on this serial port or pyserial URL.",
)
_EMULATOR = Meta(description="Where to run it. [default: the board's first that is installed]")
_OPTIMIZE = Meta(description="The back end to check. [default: size, or what --port has]")
_SKETCH = Meta(description="Build it as an Arduino sketch, on the real core.")
_BAUD = Meta(gt=0, le=20_000_000, description="The speed of --port. [default: 115200]")
_VECTORS = Meta(ge=1, description="Derive at most this many vectors from the model.")
_WORST_CASE = Meta(description="Also prove the longest time, from the linked machine code.")
_FLASH = Meta(
    title="BYTES",
    ge=0,
    description="Fail above this flash. With --optimize speed, check the fastest code that fits. "
    "[default: as trained]",
)
_RAM = Meta(title="BYTES", ge=0, description="Fail above this static RAM and stack together.")
_CYCLES = Meta(ge=0, description="Fail if an answer takes longer. [default: as trained]")
_JUNIT = Meta(title="FILE", description="Also write the verdict as JUnit XML.")


class VerifyOptions(Options, frozen=True, kw_only=True):
    board: Annotated[str, _BOARD] | None = None
    cc: Cc = None
    cflags: Cflags = None
    calls: Calls = None
    port: Annotated[str, _PORT] | None = None
    emulator: Annotated[EmulatorName, _EMULATOR] | None = None
    optimize: Annotated[Literal["size", "speed"], _OPTIMIZE] | None = None
    portable: Portable = False
    sketch: Annotated[bool, _SKETCH] = False
    code: Annotated[str, CODE] | None = None
    baud: Annotated[int, _BAUD] | None = None
    vectors: Annotated[int, _VECTORS] | None = None
    worst_case: Annotated[bool, _WORST_CASE] = False
    flash: Annotated[int, _FLASH] | None = None
    ram: Annotated[int, _RAM] | None = None
    cycles: Annotated[int, _CYCLES] | None = None
    junit: Annotated[str, _JUNIT] | None = None
