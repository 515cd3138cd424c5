"""`id3gen report`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from id3gen.cli.flags import ForceFlag, ModelPath, with_options
from id3gen.cli.terminal import say
from id3gen.data.options import ReadOptions
from id3gen.report.options import ReportOptions

OptionalData = Annotated[
    str | None, typer.Argument(metavar="DATA", help="The training table, or new rows.")
]
Page = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The page to write.")]


@with_options(ReportOptions, ReadOptions)
def command(
    model: ModelPath,
    data: OptionalData = None,
    output: Page = Path("report.html"),
    force: ForceFlag = False,
    **options: Any,
) -> None:
    """Write one HTML page: where the model is wrong, its trees, its costs and its verdict."""
    from id3gen.report.html.page import write_report

    verdict = write_report(model, output, data, force=force, **options)
    if verdict is not None and not verdict.ok:
        say(str(verdict))
        raise typer.Exit(1)
