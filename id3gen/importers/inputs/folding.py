"""Threshold folding: restating the source's splits on the device's raw readings.

Scalers, imputers and encoders then cost nothing on the device, and every reading takes the branch
that it takes in the source.
"""

from typing import NamedTuple

import numpy as np

from id3gen.importers.inputs.crossings import Crossings, paired, repeat_with_index
from id3gen.importers.inputs.transform import InputTransform
from id3gen.importers.reference_predictor import goes_left
from id3gen.importers.source import SourceModel
from id3gen.model.model import LEAF, Model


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


def _category_slots(source: SourceModel, inputs: InputTransform, splits: np.ndarray) -> _Slots:
    category_counts = np.array([len(feature.categories) for feature in inputs.schema.features])
    category_counts = category_counts[inputs.feature_of[source.nodes.column[splits]]]
    node, code = repeat_with_index(splits, category_counts + 2)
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
    crossings = Crossings(inputs)
    crossed, threshold = crossings.of_columns(nodes.column[node], limit)
    fixed, end = paired(inputs.feature_of[nodes.column[splits]], crossings.fixed_ends())
    node, end = np.concatenate([node[crossed], splits[fixed]]), np.concatenate([threshold, end])
    order = np.lexsort([end, node])
    return node[order], end[order] + 0.0  # no -0
