"""Holdout and k-fold splits: stratified, grouped, or in time order (forward chaining).

The unit that is assigned to one side is a group where there are groups, and else a row. A copy
of a row is never tested, and is learned from only together with its original.
"""

from collections.abc import Callable

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.model.schema import Schema
from id3gen.model.table.recordings import changes

Split = tuple[np.ndarray, np.ndarray]  # training rows and test rows, each ascending

BLOCKS_PER_GROUP = 5  # A class's only group is divided into this many blocks.
FEW_GROUPS = 20
FEW_GROUPS_IN_CLASS = 4
SHUFFLES = 30  # tries at dealing the groups so that every class is on both sides


def is_by_row(dataset: Dataset) -> bool:
    """Whether any row may be held out, whatever its group and its time."""
    return dataset.groups is None and not dataset.split_by_time


def method(dataset: Dataset) -> str:
    if dataset.split_by_time:
        return "time"
    if dataset.groups is None:
        return "random"
    return "block" if divided_rows(dataset).any() else "group"


def own_split(dataset: Dataset) -> Split | None:
    """The training and test sets that the data came with, if it has rows in both."""
    if dataset.is_test is None or dataset.split_by_time:
        return None
    train, test = np.flatnonzero(~dataset.is_test), dataset.original_rows
    test = test[dataset.is_test[test]]
    if dataset.copies:
        train = train[~dataset.is_test[dataset.copies.original[train]]]
    return (train, test) if len(train) and len(test) else None


def holdout(dataset: Dataset, fraction: float, seed: int) -> Split:
    """Hold out about `fraction` of the rows. None are held out if there is only one unit."""
    units = _Units(dataset)
    count = len(units.strata)
    test_count = min(max(1, round(count * fraction)), count - 1)

    def deal(order: np.ndarray) -> list[np.ndarray]:
        is_held_out = np.zeros(count, bool)
        if dataset.split_by_time:
            is_held_out[order[count - test_count :]] = True
        elif test_count:
            # Systematic sampling of the units, sorted by class, stratifies the test set.
            places = (np.arange(test_count) + 0.5) * count / test_count
            is_held_out[order[places.astype(int)]] = True
            if dataset.groups is not None:  # Even a class of two groups has one tested.
                sizes, tested = np.bincount(units.strata), np.bincount(units.strata, is_held_out)
                last_unit = order[np.cumsum(sizes) - 1]
                is_held_out[last_unit[(sizes > 1) & (tested == 0)]] = True
            # Every class must keep a unit for training.
            classes, first_unit = np.unique(units.strata, return_index=True)
            kept = first_unit[np.bincount(units.strata, ~is_held_out)[classes] == 0]
            if len(kept) < is_held_out.sum():
                is_held_out[kept] = False
        return [is_held_out]

    (is_held_out,) = units.best_deal(deal, seed)
    return units.split(~is_held_out, is_held_out)


def folds(dataset: Dataset, k: int, seed: int) -> list[Split]:
    """Up to `k` splits that test each row once: fewer if a typical class has fewer groups.

    In time order each fold trains only on earlier rows, so the first block is never tested.
    """
    units = _Units(dataset)
    count = len(units.strata)
    if dataset.split_by_time:
        blocks = min(k + 1, count)
        block = np.argsort(units.time_order) * blocks // count
        sides = [(block < i, block == i) for i in range(1, blocks)]
    else:
        if dataset.groups is not None:
            k = min(k, max(2, int(np.median(units.per_class()))))

        def deal(order: np.ndarray) -> list[np.ndarray]:
            fold = np.empty(count, np.int32)
            fold[order] = np.arange(count) % k
            return [fold == i for i in range(min(k, count))]

        sides = [(~is_held_out, is_held_out) for is_held_out in units.best_deal(deal, seed)]
    return [split for side in sides if len((split := units.split(*side))[0])]


def has_few_groups(dataset: Dataset) -> bool:
    """Whether one holdout would rest on so few groups that it says more of them than the model."""
    if dataset.groups is None or dataset.split_by_time:
        return False
    units = _Units(dataset)
    return len(units.strata) < FEW_GROUPS or units.per_class().min() < FEW_GROUPS_IN_CLASS


def in_single_unit(schema: Schema, y: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Which rows have a class that lies wholly in one unit, and so cannot be held out."""
    classes = _classes(schema, y)
    class_of_pair = np.unique(classes << 32 | units) >> 32
    return np.bincount(class_of_pair)[classes] == 1


def divided_rows(dataset: Dataset) -> np.ndarray:
    """Which rows are held out in blocks, because their class has only one group."""
    is_divided = np.zeros(len(dataset), bool)
    if dataset.groups is not None:
        rows = dataset.original_rows
        is_divided[rows] = in_single_unit(dataset.schema, dataset.y[rows], dataset.groups[rows])
    return is_divided


def _classes(schema: Schema, y: np.ndarray) -> np.ndarray:
    """From 1, since a class that the model lacks is -1. Regression has one class."""
    return y.astype(np.int64) + 1 if schema.task.has_classes else np.zeros(len(y), np.int64)


class _Units:
    """The rows that are not copies, gathered into what is assigned to one side."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.rows = dataset, dataset.original_rows
        classes = _classes(dataset.schema, dataset.y[self.rows])
        if dataset.groups is None:
            self.unit_of_row = self.time_order = np.arange(len(self.rows))
            self.pair_unit, self.pair_class, self.strata = self.unit_of_row, classes, classes
            return
        groups = _in_blocks(dataset.groups[self.rows], classes, divided_rows(dataset)[self.rows])
        _, first_row, self.unit_of_row = np.unique(groups, return_index=True, return_inverse=True)
        self.time_order = np.argsort(first_row)
        # Each pair of a unit and a class that occurs in it.
        pairs, sizes = np.unique(self.unit_of_row << 32 | classes, return_counts=True)
        self.pair_unit, self.pair_class = np.divmod(pairs[np.argsort(sizes, kind="stable")], 2**32)
        self.strata = np.empty(len(first_row), np.int64)
        self.strata[self.pair_unit] = self.pair_class  # The last write, the majority's, wins.

    def per_class(self) -> np.ndarray:
        """In how many units each class occurs."""
        return np.unique(self.pair_class, return_counts=True)[1]

    def best_deal(
        self, deal: Callable[[np.ndarray], list[np.ndarray]], seed: int
    ) -> list[np.ndarray]:
        """The held-out units of each split, as `deal` picks them from an order of the units.

        A group may hold several classes, so several orders are tried.
        """
        if self.dataset.split_by_time:
            return deal(self.time_order)
        rng, deals = np.random.default_rng(seed), []
        for _ in range(SHUFFLES):
            order = rng.permutation(len(self.strata))
            dealt = deal(order[np.argsort(self.strata[order].astype(np.int16), kind="stable")])
            if len(self.pair_unit) == len(self.strata):  # Each unit has one class.
                return dealt
            deals.append((self._absences(dealt), dealt))
            if deals[-1][0] == (0, 0):
                break
        return min(deals, key=lambda each: each[0])[1]

    def _absences(self, dealt: list[np.ndarray]) -> tuple[int, int]:
        """How often a class has no unit to train on, and how often none to test."""
        units = np.bincount(self.pair_class)
        held = np.array([np.bincount(self.pair_class, each[self.pair_unit]) for each in dealt])
        return int((held == units)[:, units > 0].sum()), int((held == 0)[:, units > 0].sum())

    def split(self, is_trained: np.ndarray, is_tested: np.ndarray) -> Split:
        """The rows of the given units, without training rows that would give a test row away."""
        dataset = self.dataset
        train, test = (self.rows[side[self.unit_of_row]] for side in (is_trained, is_tested))
        if dataset.copies:
            is_learned = np.isin(dataset.copies.original, train, kind="table")
            if dataset.groups is not None:
                is_moved = dataset.groups != dataset.groups[dataset.copies.original]
                is_learned &= ~(is_moved & np.isin(dataset.groups, dataset.groups[test]))
            train = np.flatnonzero(is_learned)
        return _purge_overlap(dataset, train, test), test


def _in_blocks(groups: np.ndarray, classes: np.ndarray, is_divided: np.ndarray) -> np.ndarray:
    """The groups, with new ones for blocks of successive rows of each divided class."""
    rows = np.flatnonzero(is_divided)
    if not len(rows):
        return groups
    rows = rows[np.argsort(classes[rows], kind="stable")]
    run = np.cumsum(changes(classes[rows])) - 1
    lengths = np.bincount(run)
    position = np.arange(len(rows)) - (np.cumsum(lengths) - lengths)[run]
    blocks = groups.astype(np.int64)
    blocks[rows] = groups.max() + 1 + run * BLOCKS_PER_GROUP
    blocks[rows] += position * BLOCKS_PER_GROUP // lengths[run]
    return blocks


def _purge_overlap(dataset: Dataset, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """The training rows without each window that shares a sample with a test window."""
    if dataset.starts is None or dataset.schema.window is None:
        return train
    starts, test_starts = dataset.starts[train], np.sort(dataset.starts[test])
    size = dataset.schema.window.size
    overlaps = np.searchsorted(test_starts, starts + size) - np.searchsorted(
        test_starts, starts - size, "right"
    )
    train = train[overlaps == 0]
    if dataset.copies:
        train = train[np.isin(dataset.copies.original[train], train)]
    return train
