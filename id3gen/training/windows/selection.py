"""Cost-aware selection of window features, by grouped backward elimination.

Costs are shared: a series takes RAM, and a kind of measure code, however many features use it. So
the first stage drops features singly or in such groups, always where a ridge fit loses least for
what is saved, until the rest fit. The second stage offers the learner the best of all the features
that need no other series or code.
"""

from bisect import bisect_left
from collections import Counter, defaultdict

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.learn.fit import fit
from id3gen.learn.linear.blas import single_threaded
from id3gen.learn.linear.elimination import rank_inputs
from id3gen.learn.linear.ridge import Moments, fit_ridge, moments_of
from id3gen.learn.linear.scaling import Scaling
from id3gen.learn.options import LearnOptions
from id3gen.model.schema import Schema
from id3gen.model.windows.spec import Window
from id3gen.training.windows.limits import WindowLimits, most_features
from id3gen.training.windows.loads import FLASH, RAM, Loads

L2 = 0.2
MAX_ROWS, FOREST_TREES = 6_000, 30
MAX_OFFERED = 300
MAX_GROUPED = 200  # Among more features, pricing every group would take too long.
BATCHES = 8  # A step that drops single features drops one in so many.


@single_threaded
def choose_features(dataset: Dataset, limits: WindowLimits, seed: int) -> Schema:
    """The schema with features that fit the limits together, or else with the cheapest ones."""
    loads = Loads(dataset.schema, limits)
    everything = np.arange(len(dataset.schema.features))
    most = most_features(limits.board, len(dataset.schema.channels))
    if len(everything) <= most and not _excess(loads.of(everything)):
        return loads.schema_of(everything)
    rows = dataset.take(np.arange(0, len(dataset), len(dataset) // MAX_ROWS + 1))
    moments = _moments(rows)
    kept = _affordable(moments, loads)
    paid = frozenset().union(*(loads.needs[index] for index in kept))
    free = np.array([index for index in everything if loads.needs[index] <= paid])
    rows = rows.select_features(dataset.schema.keeping(free.tolist()))
    ranked = free[_ranking(rows, moments.keeping(free), seed)]
    return loads.schema_of(np.array(_longest_prefix(ranked[:most], loads) or kept))


def _affordable(moments: Moments, loads: Loads) -> np.ndarray:
    """A greedy search cannot weigh whole windows against frames, so each gets a run of its own."""
    window = loads.window
    is_framed = np.array([bool(window.frame_measure(each.series[0])) for each in window.measures])
    runs = (_eliminate(moments, loads, np.flatnonzero(part)) for part in (~is_framed, is_framed))
    subsets = [subset for subset in runs if len(subset)] or list(loads.fitting_alone()[:, None])
    return max(subsets, key=lambda subset: _explained(moments.keeping(subset)))


def _excess(loads: np.ndarray) -> float:
    """0 if every limit is met."""
    return float(np.log(np.maximum(loads, 1)).sum())


def _moments(rows: Dataset) -> Moments:
    weights = rows.row_weights
    has_classes = rows.schema.task.has_classes
    targets = np.eye(rows.schema.outputs)[rows.y] if has_classes else rows.y[:, None]
    return moments_of(Scaling.of(rows.X, weights).z_scores(rows.X), targets, weights)


def _eliminate(moments: Moments, loads: Loads, kept: np.ndarray) -> np.ndarray:
    """A subset that fits. It is empty if none is found."""
    while len(kept) and _excess(now := loads.of(kept)):
        kept = np.delete(kept, _weakest(moments.keeping(kept), loads, kept, now))
    return kept


def _weakest(moments: Moments, loads: Loads, kept: np.ndarray, now: np.ndarray) -> np.ndarray:
    """The places in `kept` of the features that lose least for what dropping them saves."""
    inverse = np.linalg.inv(moments.covariance + L2 * np.eye(len(kept)))
    coefficients = inverse @ moments.cross_covariance

    def rise_per_saving(group: np.ndarray) -> float:
        """The rise in the penalised error, if the others were refitted, is exact."""
        own = coefficients[group]
        rise = (own * np.linalg.solve(inverse[np.ix_(group, group)], own)).sum()
        return float(rise) / max(_excess(now) - _excess(loads.of(np.delete(kept, group))), 1e-9)

    rises = (coefficients**2).sum(axis=1) / inverse.diagonal()
    sizes = _state_shares(loads.window, kept) if now[RAM] > 1 else 1
    singles = np.argsort(rises / sizes, kind="stable")[: max(len(kept) // BATCHES, 1)]
    if not 1 < len(kept) <= MAX_GROUPED:
        return singles
    groups = [group for group in _groups(loads, kept) if len(group) < len(kept)]
    return min([singles, *groups], key=rise_per_saving)


def _explained(moments: Moments) -> float:
    """By how much a ridge fit lowers the penalised error."""
    return float((fit_ridge(moments, L2).coefficients * moments.cross_covariance).sum())


def _groups(loads: Loads, kept: np.ndarray) -> list[np.ndarray]:
    """For each shared need, the places in `kept` of the features that have it."""
    users = defaultdict(list)
    for place, index in enumerate(kept):
        for need in loads.needs[index]:
            users[need].append(place)
    return [np.array(group) for group in sorted(set(map(tuple, users.values())))]


def _state_shares(window: Window, kept: np.ndarray) -> np.ndarray:
    """The words of state that each feature takes, with its share of a frame series."""
    series = [window.measures[index].series[0] for index in kept]
    readers = Counter(series)
    return np.array(
        [1 + window.frame_count / readers[s] * bool(window.frame_measure(s)) for s in series]
    )


def _ranking(rows: Dataset, moments: Moments, seed: int) -> np.ndarray:
    """The features, best first, as the linear term and trees would pick them in turn."""
    forest = fit(rows, LearnOptions(algorithm="extra-trees", trees=FOREST_TREES, seed=seed))
    for_trees = np.argsort(np.negative(forest.about["importance"]), kind="stable")
    for_linear = rank_inputs(moments, L2, np.ones(len(for_trees)).take)
    return np.argsort(np.minimum(np.argsort(for_linear), 2 * np.argsort(for_trees)), kind="stable")


def _longest_prefix(ranked: np.ndarray, loads: Loads) -> list[int]:
    """That fits RAM and time. Flash is paid only for the features that the learner uses."""

    def is_over(count: int) -> bool:
        return bool(_excess(np.delete(loads.of(ranked[:count]), FLASH)))

    counts = range(1, min(len(ranked), MAX_OFFERED) + 1)
    return ranked[: bisect_left(counts, True, key=is_over)].tolist()
