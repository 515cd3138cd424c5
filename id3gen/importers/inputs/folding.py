"""Threshold folding: restating the source's splits on the device's raw readings.

Scalers, imputers and encoders then cost nothing on the device, and every reading takes the branch
that it takes in the source.
"""

from typing import NamedTuple

import numpy as np

from id3gen.common import limits
from id3gen.importers.inputs.transform import InputTransform
from id3gen.importers.reference_predictor import goes_left
from id3gen.importers.source import SourceModel
from id3gen.model.bisection import last_passing
from id3gen.model.float_keys import total_order_keys, total_order_values
from id3gen.model.model import LEAF, Model

MAX_SLOTS = 30_000_000
# Rounding a 32-bit integer to float32 moves it by at most this many steps.
MAX_ROUNDING_STEPS = 256


class _Slots(NamedTuple):
    """Branches of splits, each of shape [slots]: an interval, a category, or missing."""

    node: np.ndarray
    upper: np.ndarray
    left: np.ndarray
    fallback: np.ndarray


def fold(source: SourceModel, inputs: InputTransform) -> tuple[Model, np.ndarray]:
    """The trees as a Model whose leaf values are still zero, and those values as floats."""
    nodes, count = source.nodes, len(source.nodes.left)
    splits = np.flatnonzero(nodes.is_split)
    feature = np.full(count, LEAF)
    feature[splits] = inputs.feature_of[nodes.column[splits]]
    categorical = np.array([f.is_categorical for f in inputs.schema.features])[feature[splits]]
    parts = [
        *_numeric_slots(source, inputs, splits[~categorical]),
        _category_slots(source, inputs, splits[categorical]),
    ]
    slots = _Slots(*map(np.concatenate, zip(*parts, strict=True)))
    target = np.where(slots.left, nodes.left[slots.node], nodes.right[slots.node])

    # A split that sends every reading the same way is replaced by that child.
    sizes = np.bincount(slots.node, minlength=count)
    is_constant = (np.bincount(slots.node, slots.left, count) % np.maximum(sizes, 1) == 0)[
        slots.node
    ]
    replacement = np.arange(count)
    replacement[slots.node[is_constant]] = target[is_constant]
    while not np.array_equal(replacement[replacement], replacement):
        replacement = replacement[replacement]

    kept = _reachable(source, replacement)
    new_index = np.full(count, -1)
    new_index[kept] = np.arange(len(kept))
    order = np.argsort(new_index[slots.node], kind="stable")[np.sum(new_index[slots.node] < 0) :]
    is_leaf = ~nodes.is_split[kept]
    values = nodes.values[nodes.leaf[kept[is_leaf]]]
    model = Model(
        inputs.schema,
        roots=new_index[replacement[nodes.roots]],
        feature=feature[kept],
        first_slot=np.append(0, np.cumsum(sizes[kept])),
        target=new_index[replacement[target[order]]],
        upper=slots.upper[order],
        fallback=slots.fallback[order],
        leaf=np.where(is_leaf, np.cumsum(is_leaf) - 1, -1),
        values=np.zeros(values.shape, np.int32),
        bias=np.zeros(inputs.schema.outputs),
        rows=nodes.rows[kept],
        counts=np.empty((0, 0)) if source.counts is None else source.counts[kept],
        link=source.link,
    )
    return model, values


def _reachable(source: SourceModel, replacement: np.ndarray) -> np.ndarray:
    """The nodes reachable from the roots, tree by tree, in breadth-first order."""
    nodes, levels = source.nodes, []
    level = replacement[source.nodes.roots]
    while len(level):
        levels.append(level)
        splits = level[nodes.is_split[level]]
        level = replacement[np.column_stack([nodes.left[splits], nodes.right[splits]]).ravel()]
    reachable = np.concatenate(levels)
    return reachable[np.argsort(nodes.tree[reachable], kind="stable")]


def _goes_left(
    source: SourceModel, inputs: InputTransform, node: np.ndarray, reading: np.ndarray
) -> np.ndarray:
    return goes_left(source, node, inputs.values(source.nodes.column[node], reading))


def _repeat_with_index(splits: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each split repeated `sizes` times, and the index of each repetition."""
    limits.check_limit(int(sizes.sum()), MAX_SLOTS, "branches", "Use fewer categories or trees.")
    node = np.repeat(splits, sizes)
    return node, np.arange(len(node)) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def _category_slots(source: SourceModel, inputs: InputTransform, splits: np.ndarray) -> _Slots:
    category_counts = np.array([len(feature.categories) for feature in inputs.schema.features])
    category_counts = category_counts[inputs.feature_of[source.nodes.column[splits]]]
    node, code = _repeat_with_index(splits, category_counts + 2)
    left = _goes_left(source, inputs, node, code.astype(np.float64))
    return _Slots(
        node,
        np.full(len(node), np.nan),
        left,
        code >= np.repeat(category_counts, category_counts + 2),
    )


def _numeric_slots(source: SourceModel, inputs: InputTransform, splits: np.ndarray) -> list[_Slots]:
    """The intervals, a second interval for splits that have only one, and the missing slots."""
    node, upper = _interval_ends(source, inputs, splits)
    left = _goes_left(source, inputs, node, upper)
    last = np.diff(node, append=-1) != 0
    needed = last | (left != np.roll(left, -1))
    node, upper, left, last = node[needed], upper[needed], left[needed], last[needed]
    first = np.diff(node, prepend=-1) != 0

    missing_left = left[first]
    features = inputs.feature_of[source.nodes.column[splits]]
    can_be_missing = np.array([feature.can_be_missing for feature in inputs.schema.features])[
        features
    ]
    missing_left[can_be_missing] = _goes_left(
        source, inputs, splits[can_be_missing], np.full(can_be_missing.sum(), np.nan)
    )
    has_one_interval = last[first]
    return [
        _Slots(node, np.where(last & ~first, np.inf, upper), left, np.zeros(len(node), bool)),
        _Slots(
            splits[has_one_interval],
            np.full(has_one_interval.sum(), np.inf),
            missing_left[has_one_interval],
            ~has_one_interval[has_one_interval],
        ),
        _Slots(splits, np.full(len(splits), np.nan), missing_left, np.ones(len(splits), bool)),
    ]


def _interval_ends(
    source: SourceModel, inputs: InputTransform, splits: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Sorted (node, reading) pairs: each reading after which a split may change direction."""
    nodes = source.nodes
    with_ranges = splits[nodes.uses_missing_ranges[splits]]
    edges = [
        edge for low, high in source.missing_ranges for edge in (np.nextafter(low, -np.inf), high)
    ]
    node = np.concatenate([splits, np.tile(with_ranges, len(edges))])
    limit = np.concatenate([nodes.threshold[splits], np.repeat(edges, len(with_ranges))])
    threshold = _raw_thresholds(inputs, nodes.column[node], limit)

    ends = [inputs.interval_ends(index) for index in range(len(inputs.schema.features))]
    sizes = np.array([len(part) for part in ends])
    starts = np.cumsum(sizes) - sizes
    fixed, position = _repeat_with_index(splits, sizes[inputs.feature_of[nodes.column[splits]]])
    position += starts[inputs.feature_of[nodes.column[fixed]]]
    node, end = (
        np.concatenate([node, fixed]),
        np.concatenate([threshold, np.concatenate(ends)[position]]),
    )
    order = np.lexsort([end, node])
    return node[order], end[order] + 0.0  # no -0


def _raw_thresholds(inputs: InputTransform, column: np.ndarray, limit: np.ndarray) -> np.ndarray:
    """The greatest reading whose value in the column is at most the limit, or else the least.

    Bisection finds it in the source's own arithmetic, where inverting a scaler would round.
    """
    features = inputs.schema.features
    feature = inputs.feature_of[column]
    is_float = np.array([f.is_float for f in features])[feature]
    least, greatest = np.array([f.bounds for f in features], np.float64)[feature].T

    def keys(readings: np.ndarray) -> np.ndarray:
        return np.where(is_float, total_order_keys(readings), readings).astype(np.int64)

    def readings(searches: np.ndarray, keys: np.ndarray) -> np.ndarray:
        return np.where(is_float[searches], total_order_values(keys), keys)

    def passes(searches: np.ndarray, keys: np.ndarray) -> np.ndarray:
        values = inputs.values(column[searches], readings(searches, keys), monotonic=True)
        return values <= limit[searches]

    low, high = keys(least), keys(greatest)
    if inputs.is_identity:
        estimate = keys(np.clip(np.where(np.isnan(limit), least, limit), least, greatest))
        radius = np.where(is_float | (np.abs(estimate) < 2**24), 2, MAX_ROUNDING_STEPS)
        low, high = np.maximum(low, estimate - radius), np.minimum(high, estimate + radius)
    return readings(np.arange(len(limit)), last_passing(low, high, passes))
