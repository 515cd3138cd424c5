"""`id3gen tune`."""

from typing import Annotated, Any

import typer

from id3gen.cli.flags import DataPath, ForceFlag, with_options
from id3gen.cli.training import DEFAULT_MODEL, ModelOutput, save_and_summarize
from id3gen.common import outputs
from id3gen.data.options import LikeOptions, ReadOptions, WindowOptions
from id3gen.device.options import TargetOptions
from id3gen.learn.options import LearnOptions
from id3gen.training.options import TuneOptions

Grid = Annotated[
    list[str] | None,
    typer.Option(
        metavar="OPTION=VALUES",
        help="Values to try, as max-depth=2,4,default or max-depth=2..12. May be repeated. "
        "Without it, a small grid that suits the algorithm.",
    ),
]


@with_options(TuneOptions, ReadOptions, LikeOptions, WindowOptions, LearnOptions, TargetOptions)
def command(
    data: DataPath,
    output: ModelOutput = DEFAULT_MODEL,
    grid: Grid = None,
    force: ForceFlag = False,
    **options: Any,
) -> None:
    """Try training options by cross-validation, and save the model of the best."""
    from id3gen.training.grids import parse_grid
    from id3gen.training.tuning import read_and_tune

    outputs.check_output(output, outputs.MODEL, data, force=force)
    save_and_summarize(*read_and_tune(data, None, parse_grid(grid or ()), options), output, force)
