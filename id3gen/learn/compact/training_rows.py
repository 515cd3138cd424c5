"""Some rows of a dataset, with what every preset that is trained on them can share."""

import threading
from dataclasses import replace

import numpy as np

from id3gen.learn.compact import constants
from id3gen.learn.compact.dataset import BinnedDataset, TrainingSet
from id3gen.learn.compact.distillation import DistillationSize, Distilled, distil
from id3gen.learn.compact.linear_term import LinearLearner, LinearTerm


class TrainingRows:
    """A teacher and a ranking of inputs are each made once, by the first thread to ask.

    Where a method takes `distilled`, it asks for a teacher's rows in place of the real ones.
    The teacher takes its hyperparameters from that of `tuned_like`, if given.
    """

    def __init__(
        self,
        data: BinnedDataset,
        rows: np.ndarray,
        distillation: DistillationSize,
        seed: int,
        tuned_like: "TrainingRows | None" = None,
    ) -> None:
        self.data, self.seed, self._rows, self._distillation = data, seed, rows, distillation
        self._tuned_like = tuned_like
        self._distilled: Distilled | None = None
        self._learners: dict[bool, LinearLearner] = {}
        self._locks = {False: threading.RLock(), True: threading.RLock()}

    @property
    def work(self) -> float:
        return self._distilled.work if self._distilled else 0

    def training_set(self, distilled: bool) -> TrainingSet:
        return self._taught().training_set if distilled else self.data.training_set(self._rows)

    def _taught(self) -> Distilled:
        with self._locks[True]:
            if self._distilled is None:
                real = self.training_set(distilled=False)
                settings = self._tuned_like._taught().settings if self._tuned_like else ()
                self._distilled = distil(self.data, real, self._distillation, self.seed, settings)
            return self._distilled

    def linear_learner(self, distilled: bool) -> LinearLearner:
        with self._locks[distilled]:
            if distilled not in self._learners:
                if distilled:
                    bins, y, weights, _ = self.training_set(distilled)
                    X = self.data.typical_values(bins)
                else:
                    rows, weights = self.data.sample(self._rows, constants.LINEAR_ROWS)
                    X, y = self.data.dataset.X[rows], self.data.dataset.y[rows]
                self._learners[distilled] = LinearLearner(self.data, X, y, weights)
            return self._learners[distilled]

    def boosting_from(
        self, linear: LinearTerm, distilled: bool
    ) -> tuple[BinnedDataset, TrainingSet]:
        """The dataset and the training set, with the term's outputs as their start."""
        start, rows = linear.outputs(self.data.dataset.X), self.training_set(distilled)
        own = (
            linear.outputs(self.data.typical_values(rows.bins)) if distilled else start[self._rows]
        )
        return replace(self.data, start=start), rows._replace(start=own)
