"""The split that each feature could make at a node, with its textbook measures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.report.explain.node_sums import Criterion, criterion_of


@dataclass(frozen=True, eq=False)
class CandidateSplit:
    feature: int
    thresholds: tuple[float, ...]  # empty for one branch per category
    sums: np.ndarray  # [branches, sums]
    missing: float  # the weight of the rows without a value
    measures: list[float]  # in the order of the criterion's `split_names`

    @property
    def gain(self) -> float:
        return self.measures[1]


def candidate_splits(
    rows: Dataset, fixed: Mapping[int, Sequence[float]] | None = None
) -> list[CandidateSplit]:
    """For each feature that divides the rows, its split: at `fixed[feature]`, or else its best."""
    criterion, weights, found = criterion_of(rows.schema), rows.row_weights, []
    for index, feature in enumerate(rows.schema.features):
        column = rows.X[:, index].astype(np.float64)
        known = column < len(feature.categories) if feature.categories else ~np.isnan(column)
        known &= weights > 0
        thresholds: tuple[float, ...] = ()
        if feature.categories:
            count, branch = len(feature.categories), np.where(known, column, 0).astype(np.intp)
        else:
            thresholds = tuple((fixed or {}).get(index, ())) or _best_threshold(
                criterion, column[known], rows.y[known], weights[known]
            )
            count, branch = len(thresholds) + 1, np.searchsorted(thresholds, column)
        sums = criterion.sums(rows, np.where(known, branch, count), count + 1)
        branches, missing = sums[:-1], float(criterion.weight(sums[-1]))
        if np.count_nonzero(criterion.weight(branches)) > 1:
            measures = criterion.split_measures(branches, missing)
            found.append(CandidateSplit(index, thresholds, branches, missing, measures))
    return found


def _best_threshold(
    criterion: Criterion, values: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[float, ...]:
    order = np.argsort(values, kind="stable")
    left = criterion.best_split(values[order], targets[order], weights[order])
    if left is None:
        return ()
    low, high = values[order[left - 1 : left + 1]].tolist()
    return ((low + high) / 2 if (low + high) / 2 < high else low,)
