"""Options for scoring and tuning."""

from typing import Annotated, Literal

from msgspec import Meta

from id3gen.model.options import Options

DEFAULT_HOLDOUT = 0.3


class SplitOptions(Options, frozen=True, kw_only=True):
    folds: (
        Annotated[int, Meta(ge=2, title="K", description="Score by K-fold cross-validation.")]
        | None
    ) = None
    split: Annotated[
        Literal["random", "time"],
        Meta(description="Hold out random rows (whole groups with --group), or the latest ones."),
    ] = "random"


class ScoreOptions(SplitOptions, frozen=True, kw_only=True):
    holdout: (
        Annotated[
            float,
            Meta(
                ge=0,
                lt=1,
                title="SHARE",
                description="Share of rows held out to estimate the score, or 0 for no score. "
                f"The saved model is trained on every row. [default: {DEFAULT_HOLDOUT}]",
            ),
        ]
        | None
    ) = None
