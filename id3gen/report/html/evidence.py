"""What is known about a model when its report is written. Every part of the page reads this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from id3gen.analysis.training_rows import is_training_table
from id3gen.data.dataset import Dataset
from id3gen.device.verify.verdict import Verdict
from id3gen.model.model import Model
from id3gen.report.metrics import GIVEN, HELD_OUT
from id3gen.training.assessment import Assessment, assess
from id3gen.training.metrics import Scores, stored_scores


@dataclass(frozen=True)
class Evidence:
    model: Model
    rows: Dataset | np.ndarray | None  # those given; a bare matrix has no labels
    verdict: Verdict | None
    unverified: str  # why there is no verdict

    @property
    def labelled(self) -> Dataset | None:
        return self.rows if isinstance(self.rows, Dataset) else None

    @cached_property
    def training(self) -> Dataset | None:
        """The rows given, if they are the training table."""
        rows = self.labelled
        return rows if rows and is_training_table(self.model, rows) else None

    @cached_property
    def held_out(self) -> Scores | None:
        return stored_scores(self.model)

    @cached_property
    def assessment(self) -> Assessment | None:
        """Of the rows given, unless they are training rows and a held-out score says more."""
        if self.labelled is None or (self.training and self.held_out):
            return None
        return assess(self.model, self.labelled)

    @property
    def scores(self) -> Scores | None:
        """The scores that say most: on new rows, else on held-out rows, else on training rows."""
        given = self.assessment.scores if self.assessment else None
        return given if given and "training" not in given.method else self.held_out or given


def scored_rows(scores: Scores) -> str:
    """Such as "103 held-out rows"."""
    return f"{scores.rows:,} " + (HELD_OUT | GIVEN).get(scores.method, f"{scores.method} rows")
