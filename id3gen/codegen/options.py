"""Options of code generation."""

from typing import Annotated, Literal

from msgspec import Meta

from id3gen.common.options import Options


class CodeOptions(Options, frozen=True, kw_only=True):
    """What decides the C itself, for every command that compiles a model."""

    optimize: Annotated[
        Literal["size", "speed"],
        Meta(description="A table and a loop (size), or straight-line comparisons (speed)."),
    ] = "size"


class OutputOptions(Options, frozen=True, kw_only=True):
    """How the C is handed to a project."""

    name: Annotated[
        str | None,
        Meta(title="NAME", description="The prefix of every C name. [default: the output's name]"),
    ] = None
    format: Annotated[
        Literal["header", "pair", "arduino", "cmake"],
        Meta(
            description="One header, a .c/.h pair, an Arduino and PlatformIO library, or a CMake "
            "component for ESP-IDF, Zephyr and the Pico SDK."
        ),
    ] = "header"
    counts: Annotated[
        tuple[str, ...] | dict[str, str],
        Meta(
            title="COL=TYPE:SCALE[:OFFSET]",
            description="Take an input as raw counts, whose reading is count * SCALE + OFFSET. "
            "End with :missing to reserve a count for that. May be repeated.",
        ),
    ] = ()
    check: Annotated[
        bool,
        Meta(
            description="Write nothing, and fail if the output is out of date. Options that are "
            "not given are those that its header states."
        ),
    ] = False
