"""Options of the commands that show or explain a model."""

from typing import Annotated, Literal

from msgspec import Meta

from id3gen.codegen.options import CodeOptions
from id3gen.common.options import Options
from id3gen.device.cores import EmulatorName
from id3gen.device.options import Cc, Cflags, board_field

Format = Literal["text", "rules", "svg", "dot"]


class ShowOptions(Options, frozen=True, kw_only=True):
    format: Annotated[
        Format | None, Meta(description="The view. [default: by the file's suffix, or text]")
    ] = None
    tree: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        Meta(description="One tree of an ensemble, from 0. [default: all as text, 0 as a picture]"),
    ] = None
    max_depth: Annotated[
        Annotated[int, Meta(ge=1)] | None, Meta(description="Show this many levels of tests.")
    ] = None
    output: Annotated[str | None, Meta(description="Write to this file.", title="FILE")] = None


class ReportOptions(CodeOptions, frozen=True, kw_only=True):
    verify: Annotated[
        bool, Meta(description="Build and check the model on an emulator, as by default.")
    ] = True
    board: Annotated[str | None, board_field("The board to check it on: see id3gen boards.")] = None
    cc: Cc = None
    cflags: Cflags = None
    emulator: Annotated[
        EmulatorName | None,
        Meta(description="By default the board's first that is installed."),
    ] = None


class ExplainOptions(Options, frozen=True, kw_only=True):
    node: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        Meta(description="Compare the candidate tests at this node. [default: the root, 0]"),
    ] = None
    splits: Annotated[bool, Meta(description="List each split, with its node number.")] = False
    row: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        Meta(description="Follow this row of DATA, from 1, to its answer."),
    ] = None
    drop_each: Annotated[
        bool, Meta(description="Train and score again without each feature in turn.")
    ] = False
