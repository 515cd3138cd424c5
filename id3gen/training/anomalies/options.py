"""How readily a model flags strange input."""

from typing import Annotated

from msgspec import Meta

from id3gen.common.errors import InputError
from id3gen.common.options import Options, flag
from id3gen.data.options import ReadOptions
from id3gen.learn.options import LearnOptions, given
from id3gen.training.budget.options import BudgetOptions
from id3gen.training.options import ScoreOptions

DEFAULT_FALSE_ALARMS = 0.01

_FALSE_ALARMS = Meta(
    gt=0,
    le=0.5,
    title="SHARE",
    description="With --task anomaly, the share of new normal rows to flag: by default "
    f"{DEFAULT_FALSE_ALARMS}.",
)
_UNKNOWN = Meta(
    gt=0,
    le=0.5,
    title="SHARE",
    description="Answer unknown for input unlike the training data, and for about this share of "
    "familiar input.",
)


class NoveltyOptions(Options, frozen=True, kw_only=True):
    false_alarms: Annotated[float, _FALSE_ALARMS] | None = None
    unknown: Annotated[float, _UNKNOWN] | None = None


def check_novelty(
    novelty: NoveltyOptions,
    reading: ReadOptions,
    learning: LearnOptions,
    scoring: ScoreOptions,
    budget: BudgetOptions,
) -> None:
    """Refuse, before any data is read, an option that would have no effect."""
    if scoring.metric and (novelty.unknown or reading.task == "anomaly"):
        rate = "--unknown" if novelty.unknown else "--false-alarms"
        raise InputError(f"{rate} sets this model's threshold, so leave out --metric.")
    if reading.task != "anomaly":
        if novelty.false_alarms:
            raise InputError("--false-alarms is for --task anomaly. A classifier takes --unknown.")
        return
    if novelty.unknown:
        raise InputError("--unknown is for classifiers. With --task anomaly, use --false-alarms.")
    unused = [
        n for n, value in given(learning).items() if n not in ("seed", "jobs") and value != "auto"
    ]
    if unused := unused + ["min_score"] * (budget.min_score is not None):
        raise InputError(
            f"{flag(unused[0])} does not apply to --task anomaly, which has one learner. "
            "Leave it out. --flash and --cycles set the model's size."
        )
