"""Training an event model: cross-validate, tune the trigger on the result, then learn from all."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from msgspec import structs

from id3gen.analysis.training_rows import remember
from id3gen.common.errors import InputError
from id3gen.common.options import flag
from id3gen.data.dataset import Dataset
from id3gen.data.options import WindowOptions
from id3gen.data.splits import Split
from id3gen.data.windows.events import EventStream
from id3gen.data.windows.recordings import Recordings
from id3gen.device.target import board_for
from id3gen.model.model import Model
from id3gen.training.budget.options import BudgetOptions
from id3gen.training.events.held_out_firings import keep_firings
from id3gen.training.events.rows import log_stream, training_rows, with_trigger
from id3gen.training.events.validation import Validation, validate
from id3gen.training.options import ScoreOptions
from id3gen.training.validation import Learner, choose_splits
from id3gen.training.windows.limits import default_flash

log = logging.getLogger(__name__)

FOLDS = 3
# --min-score bisects flash, on a log scale, between the budget and this fraction of it.
LEAST_FLASH_SHARE, BISECTIONS = 1 / 16, 4
REFUSED_OPTIONS = {
    "metric": "an event model is tuned for the F1 of its events. Leave it out",
    "unknown": "what is no event fires nothing already. Record other inputs as background",
}


def check_event_options(options: dict[str, Any]) -> None:
    for name, reason in REFUSED_OPTIONS.items():
        if options.get(name) is not None:
            raise InputError(f"--events does not take {flag(name)}: {reason}.")
    if options.get("task") not in (None, "classify"):
        raise InputError(f"events are classes. Leave out --task {options['task']}.")


@dataclass(frozen=True, eq=False)
class EventTraining:
    """A stream, the windows to learn from, and their folds."""

    stream: EventStream
    rows: Dataset
    folds: list[Split]
    smooth: int | None  # if the user has fixed it

    @classmethod
    def of(
        cls, recordings: Recordings, options: WindowOptions, scoring: ScoreOptions, seed: int
    ) -> "EventTraining":
        stream, rows = training_rows(recordings, options, seed)
        log_stream(stream, rows)
        rows = replace(rows, split_by_time=scoring.split == "time")
        if scoring.holdout is None and scoring.folds is None:
            scoring = structs.replace(scoring, folds=FOLDS)
        return cls(stream, rows, choose_splits(rows, scoring, seed), options.smooth)

    def validate(self, learner: Learner) -> Validation:
        if not self.folds:
            raise InputError(
                "event models are compared on held-out events, and there are none. "
                "Leave out --holdout 0, or record more."
            )
        return validate(self.stream, self.rows, self.folds, learner, self.smooth)

    def fit(self, learner: Learner, validation: Validation | None) -> tuple[Model, Dataset]:
        """The model, and every window of its training streams.

        The trigger comes first, since its numbers are part of the code that must fit the budget.
        """
        rows = self.rows
        if validation:
            rows = replace(rows, schema=with_trigger(rows.schema, validation.trigger))
        model = learner(rows)
        dataset = self.stream.windows(model.schema)
        model.about.update({"rows": len(dataset), "training_rows": remember(dataset)})
        if validation:
            model.about["holdout"] = validation.scores.to_dict()
            model.about["held_out_answers"] = keep_firings(
                dataset, validation.windows, validation.fired
            )
        return model, dataset


def train_events(
    training: EventTraining, budget: BudgetOptions, learn: Callable[[BudgetOptions, Dataset], Model]
) -> tuple[Model, Dataset]:
    if budget.min_score is None:
        validation = training.validate(partial(learn, budget)) if training.folds else None
    else:
        budget, validation = _least_budget(training, budget, learn)
    return training.fit(partial(learn, budget), validation)


def _least_budget(
    training: EventTraining, budget: BudgetOptions, learn: Callable[[BudgetOptions, Dataset], Model]
) -> tuple[BudgetOptions, Validation]:
    """About the least flash in which the F1 of held-out events reaches --min-score.

    The search of each budget scores single windows, so it is not told of that score.
    """

    def within(flash: int) -> BudgetOptions:
        return structs.replace(budget, flash=flash, min_score=None)

    def validated(flash: int) -> Validation:
        validation = training.validate(partial(learn, within(flash)))
        log.info(f"  In {flash:,} bytes, F1 is {validation.f1:.3f} on held-out events.")
        return validation

    min_score = budget.min_score or 0
    enough = default_flash(board_for(budget)) if budget.flash is None else budget.flash
    too_little, best = enough * LEAST_FLASH_SHARE, validated(enough)
    if best.f1 < min_score:
        raise InputError(
            f"no model within {enough:,} bytes reaches --min-score {min_score:g}: its F1 is "
            f"{math.floor(best.f1 * 1000) / 1000:.3f} on held-out events. "
            "Ask for less, raise --flash, or record more."
        )
    for _ in range(BISECTIONS):
        flash = round(math.sqrt(too_little * enough))
        try:
            validation = validated(flash)
        except InputError:  # Only the flash has changed, so no model fits it.
            validation = None
        if validation and validation.f1 >= min_score:
            enough, best = flash, validation
        else:
            too_little = flash
    log.info("The size was chosen on the events that score it, so F1 may be a little high.")
    return within(enough), best
