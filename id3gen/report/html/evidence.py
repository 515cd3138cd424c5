"""What is known about a model when its report is written. Every part of the page reads this."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from id3gen.analysis.held_out_answers import kept_answers
from id3gen.analysis.training_rows import is_training_table
from id3gen.data.dataset import Dataset
from id3gen.device.verify.verdict import Verdict
from id3gen.model.model import Model
from id3gen.model.table.table import Table
from id3gen.report.metrics import GIVEN, HELD_OUT
from id3gen.training.assessment import Assessment, assess
from id3gen.training.metrics import Scores, answer, stored_scores


class Tested(NamedTuple):
    """Labelled rows, and the answer that each got."""

    rows: Dataset
    predicted: np.ndarray  # comparable with `rows.y`
    losses: np.ndarray  # of each row: 1 for a wrong class, or the squared error
    note: str  # which rows these are, as a sentence

    @classmethod
    def of(cls, rows: Dataset, predicted: np.ndarray, note: str) -> "Tested":
        if not (classes := rows.schema.classes):
            return cls(rows, predicted, (predicted - rows.y) ** 2, note)
        right = np.where(rows.y < 0, len(classes), rows.y)  # For a new class, unknown is right.
        return cls(rows, predicted, (predicted != right).astype(float), note)

    @property
    def weights(self) -> np.ndarray:
        return self.rows.row_weights

    def bias(self, rows: np.ndarray) -> float:
        """By how much a regression's answers for these rows are too high, on average."""
        errors = self.predicted[rows] - self.rows.y[rows]
        return float(np.average(errors, weights=self.weights[rows]))


@dataclass(frozen=True)
class Evidence:
    model: Model
    rows: Dataset | np.ndarray | None  # those given; a bare matrix has no labels
    verdict: Verdict | None
    verdict_note: str = ""  # why there is none, or what it leaves out
    table: Table | None = None  # the rows as they were written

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

    def scored(self, scores: Scores) -> str:
        """As `scored_rows`, but a window model's rows are called windows."""
        words = scored_rows(scores)
        return words.replace("rows", "windows") if self.model.schema.window else words

    @cached_property
    def tested(self) -> Tested | None:
        """Answers for the rows given. For the training table, those of its held-out rows."""
        if self.labelled is None or self.labelled.events is not None:  # Events have their own part.
            return None
        record = self.model.about.get("held_out_answers")
        if self.training and self.held_out and record:
            rows, predicted = kept_answers(record, self.training)
            sample = f"a sample of {len(rows):,} of " * (len(rows) < self.held_out.rows)
            note = f"On {sample}{self.scored(self.held_out)}, answered by a model trained "
            return Tested.of(self.training.take(rows), predicted, note + "without them.")
        given, note = self.given(self.labelled)
        return Tested.of(given, answer(self.model, given.X).predicted, note)

    def given(self, rows: Dataset) -> tuple[Dataset, str]:
        """Those of the labelled rows that the saved model is scored on, and a note on them."""
        given, scores = (self.assessment or assess(self.model, rows))[:2]
        note = f"On {self.scored(scores)}."
        if "training" in scores.method:
            note += " The model has seen them, so expect more mistakes on new ones."
        return given, note


def scored_rows(scores: Scores) -> str:
    """Such as "103 held-out rows"."""
    return f"{scores.rows:,} " + (HELD_OUT | GIVEN).get(scores.method, f"{scores.method} rows")
