"""Options for scoring, tuning and predicting."""

from typing import Annotated, Literal

from msgspec import Meta

from id3gen.common.options import Options
from id3gen.data.options import ColumnName, FileOptions

DEFAULT_HOLDOUT = 0.3

_HOLDOUT = Meta(
    ge=0,
    lt=1,
    title="SHARE",
    description=f"Rows held out to estimate the score: by default {DEFAULT_HOLDOUT}, and 0 for no "
    "score. The saved model learns from every row.",
)
_FOLDS = Meta(ge=2, le=100_000, title="K", description="Score by K-fold cross-validation.")
_SPLIT = Meta(description="Hold out random rows (whole groups with --group), or the latest ones.")
_METRIC = Meta(
    title="NAME",
    description="What to make the best: accuracy (the default), mean-recall, f1, or one class's "
    "recall at a false-alarm rate, such as recall:fault@0.01.",
)
_TRIALS = Meta(ge=1, description="Try this many settings at random, not the whole grid.")


class ScoreOptions(Options, frozen=True, kw_only=True):
    holdout: Annotated[float, _HOLDOUT] | None = None
    folds: Annotated[int, _FOLDS] | None = None
    split: Annotated[Literal["random", "time"], _SPLIT] = "random"
    metric: Annotated[str, _METRIC] | None = None


class TuneOptions(ScoreOptions, frozen=True, kw_only=True):
    trials: Annotated[int, _TRIALS] | None = None


class EvaluateOptions(FileOptions, frozen=True, kw_only=True):
    importance: Annotated[
        bool, Meta(description="Also measure what the score loses when each feature is shuffled.")
    ] = False
    label: Annotated[
        ColumnName | None, Meta(title="COL", description="The true answers, if named otherwise.")
    ] = None
    weight: Annotated[
        ColumnName | None, Meta(title="COL", description="The column of row weights.")
    ] = None
    normal: Annotated[
        tuple[str | bool | int | float, ...],
        Meta(title="LABEL,...", description="For anomalies, the normal labels; else training's."),
    ] = ()


class PredictOptions(Options, frozen=True, kw_only=True):
    probabilities: Annotated[
        bool, Meta(description="Give each class's probability after the prediction.")
    ] = False
    output: Annotated[
        str | None, Meta(description="Write a CSV file with a header instead.", title="FILE")
    ] = None
