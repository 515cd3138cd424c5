"""Cross-validation folds and bootstrap samples, as a sample count for each row.

Samples are dealt in an order that depends only on what rows contain. So shuffling a table, or
writing a row three times in place of a weight of 3, changes nothing.
"""

import math
from dataclasses import replace

import numpy as np

from id3gen.data import splits
from id3gen.learn.kernels.draws import count_draws, hash_rows
from id3gen.learn.problem import Problem
from id3gen.learn.sample_weights import class_weights

MIN_KEPT_SAMPLES = 100  # of a class that is undersampled

Fold = tuple[np.ndarray, np.ndarray]  # sample counts: for training, and held out


def content_order(problem: Problem, repeat: int = 0) -> np.ndarray:
    """The rows by class, and within a class by a seeded hash of their content."""
    codes, rng = problem.columns.codes, np.random.default_rng([repeat, problem.options.seed])
    factors = rng.integers(2**64, size=len(codes) + 1, dtype=np.uint64) | np.uint64(1)
    hashes = np.empty(codes.shape[1], np.uint64)
    bits = problem.targets.view(np.uint64)
    hash_rows(codes, bits, factors, hashes)
    if problem.schema.task.has_classes:
        hashes >>= np.uint64(12)
        hashes |= np.left_shift(problem.dataset.y, 52, dtype=np.int64).view(np.uint64)
    return np.argsort(hashes)


def folds(
    problem: Problem, sample_counts: np.ndarray, count: int, enough: float, repeat: int = 0
) -> list[Fold]:
    """Up to `count` folds of the samples: fewer, if they hold out `enough` between them.

    Groups stay whole, and in time order a fold holds out later rows than it trains on.
    """
    wanted = min(count, math.ceil(count * enough / sample_counts.sum()))
    if not splits.is_by_row(problem.dataset):
        rows = np.flatnonzero(sample_counts > 0)
        dataset = problem.dataset if sample_counts.all() else problem.dataset.take(rows)
        if chosen := splits.folds(dataset, count, problem.options.seed)[-wanted:]:
            return [
                (_only(sample_counts, rows[train]), _only(sample_counts, rows[held]))
                for train, held in chosen
            ]
    order = content_order(problem, repeat)
    ends = np.empty(len(sample_counts), np.int64)
    ends[order] = np.cumsum(sample_counts[order], dtype=np.int64)
    starts, total = ends - sample_counts.astype(np.int64), int(ends.max())
    dealt = []
    for fold in range(min(wanted, total) if total > 1 else 0):
        held = ((ends - fold - 1) // count - (starts - fold - 1) // count).astype(np.float32)
        dealt.append((sample_counts.astype(np.float32) - held, held))
    return dealt


def _only(sample_counts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.bincount(rows, sample_counts[rows], len(sample_counts))


class Bootstrap:
    """Draws as many samples as there are, with replacement."""

    def __init__(self, problem: Problem, order: np.ndarray) -> None:
        """`order` is the problem's `content_order`."""
        order = order.astype(np.uint32)
        self.size, self.total = len(order), int(problem.sample_counts.sum())
        # While samples are few, each is listed. Otherwise counts come from a multinomial.
        self.rows, self.probabilities = order, None
        if self.total > max(8 * self.size, 1 << 16):
            self.probabilities = problem.sample_counts[order] / self.total
        elif self.total > self.size:
            self.rows = np.repeat(order, problem.sample_counts[order].astype(int))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        sample_counts = np.zeros(self.size, np.float32)
        if self.probabilities is None:
            count_draws(
                rng.integers(self.total, size=self.total, dtype=np.uint32), self.rows, sample_counts
            )
        else:
            sample_counts[self.rows] = rng.multinomial(self.total, self.probabilities)
        return sample_counts


class Undersampler:
    """Turns class weights into chances of being drawn, as in a balanced random forest.

    A fully grown tree has pure leaves, whose votes no weight can change. With fewer rows of the
    common class around them, the rare class's leaves are wider.
    """

    def __init__(self, problem: Problem, order: np.ndarray) -> None:
        """`order` is the problem's `content_order`."""
        dataset = problem.dataset
        assert problem.options.class_weight is not None
        weights = class_weights(dataset, problem.options.class_weight)
        sizes = np.bincount(dataset.y, problem.sample_counts, len(weights))
        least = MIN_KEPT_SAMPLES / np.maximum(sizes, MIN_KEPT_SAMPLES)
        self._rates = np.maximum(weights / weights[sizes > 0].max(), least)[dataset.y]
        self._order = order
        # A sample that is kept also weighs for those that are not.
        self.problem = replace(problem, sample_weights=problem.sample_weights / self._rates)

    def thin(self, sample_counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        kept, order = np.empty(len(sample_counts), np.float32), self._order
        kept[order] = rng.binomial(sample_counts[order].astype(np.int64), self._rates[order])
        return kept if kept.any() else sample_counts
