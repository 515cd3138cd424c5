"""A candidate of the search, with its scores on validation rows and its calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from id3gen.learn.compact import constants
from id3gen.learn.compact.compact_model import CompactModel, Scales
from id3gen.learn.compact.dataset import BinnedDataset
from id3gen.learn.compact.preset import Preset
from id3gen.training.budget.plans import TrialPlan
from id3gen.training.class_metrics import ClassMetric


class FoldScores(NamedTuple):
    """Weighted sums over the validation rows of each block, under each of `scales_for`."""

    model: CompactModel
    rows: "ValidationRows"
    scores: np.ndarray  # [scales, blocks]: of accuracy or R2
    losses: np.ndarray  # [scales, blocks]: of the Brier score or the squared error
    weights: np.ndarray  # [blocks]


class _Outcome(NamedTuple):
    block_scores: np.ndarray  # [blocks]: each one's part of the score
    offsets: np.ndarray | None  # [classes], that suit the --metric


def scales_for(data: BinnedDataset, preset: Preset) -> list[Scales]:
    """Those that calibration chooses from. Only parts that were trained apart are reweighed."""
    if not data.objective.has_temperature:
        return [Scales()]
    ratios = constants.LINEAR_RATIOS if preset.sums_apart else [1]
    return [Scales(scale, scale * ratio) for ratio in ratios for scale in constants.SCALES]


class ValidationRows:
    """A fold's validation rows, in blocks whose errors are taken to be independent."""

    def __init__(self, data: BinnedDataset, rows: np.ndarray, metric: ClassMetric | None) -> None:
        self._data, self.metric, dataset = data, metric, data.dataset
        limit = constants.MAX_VALIDATION_CELLS // data.objective.n_outputs
        self._rows, self._weights = data.sample(rows, limit)
        if dataset.groups is not None:
            self._blocks = np.unique(dataset.groups, return_inverse=True)[1][self._rows]
        elif dataset.split_by_time:
            self._blocks = self._rows * constants.TIME_BLOCKS // len(dataset)
        else:
            self._blocks = self._rows
        self._blocks = self._blocks % constants.ROW_BLOCKS
        self._bins, self._X = data.binning.bins[:, self._rows], dataset.X[self._rows]

    def score(self, model: CompactModel) -> FoldScores:
        data, rows, objective = self._data, self._rows, self._data.objective
        trees, linear = model.part_outputs(self._bins, self._X)
        scales, scores, losses = np.array(scales_for(data, model.trees.preset)), [], []
        at_once = constants.SCORED_CELLS // trees.size + 1
        for first in range(0, len(scales), at_once):
            of_trees, of_linear = scales[first : first + at_once].T[..., None]
            # [columns, scales, rows], since NumPy is slow to reduce each of many short rows.
            outputs = of_trees * trees.T[:, None].copy() + of_linear * linear.T[:, None].copy()
            predictions = objective.predict(outputs.reshape(len(outputs), -1).T)
            y = np.tile(data.dataset.y[rows], len(of_trees))
            scores.append(self._by_block(objective.row_scores(predictions, y)))
            losses.append(self._by_block(objective.row_losses(predictions, y)))
        weights = self._by_block(np.ones(len(rows)))[0]
        return FoldScores(model, self, np.vstack(scores), np.vstack(losses), weights)

    def decisions(self, model: CompactModel) -> tuple[np.ndarray, ...]:
        """Each row's scores, class, block, and weight without that of its class."""
        data, rows = self._data, self._rows
        weights = self._weights / data.weights[rows] * data.dataset.row_weights[rows]
        scores = model.decision_scores(self._bins, self._X)
        return scores, data.dataset.y[rows], self._blocks, weights

    def _by_block(self, values: np.ndarray) -> np.ndarray:
        """[scales, blocks] of weighted sums, from the rows' values under each scale in turn."""
        weighted = values.reshape(-1, len(self._rows)) * self._weights
        cells = np.arange(len(weighted))[:, None] * constants.ROW_BLOCKS + self._blocks
        sums = np.bincount(cells.ravel(), weighted.ravel(), len(weighted) * constants.ROW_BLOCKS)
        return sums.reshape(len(weighted), -1)


@dataclass(frozen=True, eq=False)
class BudgetCandidate:
    """A preset at one size limit."""

    plan: TrialPlan
    size_limit: float
    folds: tuple[FoldScores, ...]
    optimism: float = 0  # by how much its folds are thought to overstate its score

    @property
    def model(self) -> CompactModel:
        """That of the first fold."""
        return self.folds[0].model

    @property
    def n_folds(self) -> int:
        return len(self.folds)

    @cached_property
    def _best_scales(self) -> int:
        """The index of those with the least loss on all folds together."""
        return int(np.sum([fold.losses for fold in self.folds], axis=(0, 2)).argmin())

    @property
    def scales(self) -> Scales:
        return scales_for(self.model.trees.data, self.plan.preset)[self._best_scales]

    def calibrate(self, model: CompactModel, min_scale: float) -> CompactModel:
        """A model of the same preset, made as confident as this one's folds bear out.

        A `min_scale` of 1 keeps it at least as confident as it was trained to be.
        """
        scales, least = self.scales, min_scale / (2 if self.plan.preset.sums_apart else 1)
        if scales.trees < least:
            scales = Scales(least, least * scales.linear / scales.trees)
        return replace(model, scales=scales, accuracy=self.score, offsets=self._outcome.offsets)

    @cached_property
    def _outcome(self) -> _Outcome:
        return self._outcome_on(self.folds)

    def _outcome_on(self, folds: Sequence[FoldScores]) -> _Outcome:
        metric = folds[0].rows.metric
        if metric is None:
            sums = np.sum([fold.scores[self._best_scales] for fold in folds], axis=0)
            return _Outcome(sums / sum(fold.weights.sum() for fold in folds), None)
        parts = (fold.rows.decisions(replace(fold.model, scales=self.scales)) for fold in folds)
        scores, y, blocks, weights = map(np.concatenate, zip(*parts, strict=True))
        offsets = metric.offsets(scores, y, weights)
        credits = metric.credits(metric.confusion(scores + offsets, y, weights))
        earned = credits[y] * weights * ((scores + offsets).argmax(axis=1) == y)
        return _Outcome(np.bincount(blocks, earned, constants.ROW_BLOCKS), offsets)

    @cached_property
    def score(self) -> float:
        return float(self._outcome.block_scores.sum())

    def score_on(self, n_folds: int) -> float:
        """The accuracy, R2 or --metric on the first folds."""
        return float(self._outcome_on(self.folds[:n_folds]).block_scores.sum())

    @cached_property
    def block_weights(self) -> np.ndarray:
        """[blocks], which sum to 1."""
        weights = np.sum([fold.weights for fold in self.folds], axis=0)
        return weights / weights.sum()

    @cached_property
    def block_losses(self) -> np.ndarray:
        """[blocks]: each one's part of `loss`."""
        losses = np.sum([fold.losses[self._best_scales] for fold in self.folds], axis=0)
        losses /= sum(fold.weights.sum() for fold in self.folds)
        return (self.block_weights - self._outcome.block_scores + losses) / 2

    @property
    def loss(self) -> float:
        """The mean of the error rate and the Brier score, or 1 - R2: a proper scoring rule."""
        return float(self.block_losses.sum())

    @property
    def size(self) -> float:
        return sum(fold.model.size for fold in self.folds) / self.n_folds

    @property
    def max_size(self) -> float:
        return max(fold.model.size for fold in self.folds)

    @property
    def is_full_size(self) -> bool:
        return self.size_limit == self.plan.full_size

    def reaches(self, score: float | None) -> bool:
        return score is not None and round(self.score, 9) >= score

    def with_folds_of(self, other: "BudgetCandidate") -> "BudgetCandidate":
        return replace(self, folds=self.folds + other.folds)
