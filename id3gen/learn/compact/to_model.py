"""From a compact ensemble to a Model."""

import math
from dataclasses import replace

import numpy as np

from id3gen.learn.compact import constants
from id3gen.learn.compact.dataset import BinnedDataset
from id3gen.learn.compact.ensemble import CompactEnsemble
from id3gen.learn.compact.records import NODE
from id3gen.learn.to_model.quantize import whole_shares
from id3gen.model.assemble import assemble, binary_tree
from id3gen.model.links import PROBABILITY_ONE
from id3gen.model.model import LEAF, Model


def to_model(ensemble: CompactEnsemble, scale: float = 1, stands_alone: bool = True) -> Model:
    """An ensemble with no tree predicts the commonest class, or the mean.

    `scale` multiplies the outputs. It must be a small whole number over a power of two. Unless
    it stands alone, even one tree keeps its logits, for a linear term to be added to them.
    """
    factor, divisor = scale.as_integer_ratio()
    data, schema = ensemble.data, ensemble.data.dataset.schema
    nodes = ensemble.nodes if len(ensemble.nodes) else np.zeros(1, NODE)
    is_leaf, left = nodes["left_offset"] == 0, np.arange(len(nodes)) + nodes["left_offset"]
    feature = np.where(is_leaf, LEAF, nodes["feature"])
    thresholds, missing_left, codes_left = _split_conditions(data, nodes)
    values, rows = factor * _leaf_values(schema.outputs, nodes[is_leaf]), np.zeros(len(nodes))
    trees = binary_tree(
        schema, feature, thresholds, left, left + 1, missing_left, values, rows, codes_left
    )
    model = assemble(
        schema,
        [replace(trees, roots=np.flatnonzero(nodes["depth"] == 0))],
        schema.task.additive_link,
        exponent=ensemble.exponent - int(math.log2(divisor)),
        bias=factor * ensemble.bias[: schema.outputs],
        about={"importance": ensemble.importance.round(9).tolist()},
    )
    return _with_row_counts(model, data, nodes, stands_alone)


def _split_conditions(
    data: BinnedDataset, nodes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, dict[int, np.ndarray]]:
    """By node: the threshold, whether missing values go left, and the categories that do."""
    words = nodes["left_bins"].astype("<u8").view(np.uint8)
    goes_left = np.unpackbits(words, axis=1, bitorder="little").astype(bool)
    thresholds, missing_left = np.zeros(len(nodes)), goes_left[:, 0].copy()
    codes_left: dict[int, np.ndarray] = {}
    is_split = nodes["left_offset"] > 0
    for index in np.unique(nodes["feature"][is_split]).tolist():
        splits = np.flatnonzero((nodes["feature"] == index) & is_split)
        feature, table = data.dataset.schema.features[index], data.binning.tables[index]
        if feature.is_categorical:
            codes_left.update(zip(splits.tolist(), goes_left[splits][:, table], strict=True))
            continue
        last_left_bin = goes_left[splits, 1:].sum(axis=1)
        thresholds[splits] = np.append(table, feature.floor(np.inf))[last_left_bin]
        if feature.type.startswith("u") and data.binning.bins[index].all():
            # An unsigned type's missing value is its greatest, which goes right with no code.
            missing_left[splits] = False
    return thresholds, missing_left, codes_left


def _leaf_values(outputs: int, leaves: np.ndarray) -> np.ndarray:
    """[leaves, outputs]"""
    if outputs <= 2:  # One signed number, so that the device keeps one sum.
        signed = leaves["value"] * (2 * leaves["output"] - 1)
        return np.outer(signed, np.eye(outputs, dtype=np.int32)[-1])
    return (leaves["output"][:, None] == np.arange(outputs)) * leaves["value"][:, None]


def _with_row_counts(
    model: Model, data: BinnedDataset, nodes: np.ndarray, stands_alone: bool
) -> Model:
    """With the weight of rows at each node. A single tree's leaves get their class frequencies."""
    dataset, n_trees = data.dataset, len(model.roots)
    by_class = stands_alone and n_trees == 1 and model.schema.task.tree_link == "share"
    stride = 1 if n_trees == 1 else len(dataset) * n_trees // constants.COUNTING_TRAVERSALS + 1
    width = model.schema.outputs if by_class else 1
    cells = model.leaves(dataset.X[::stride]) * width + (dataset.y[:, None] if by_class else 0)

    def counted(row_weights: np.ndarray) -> np.ndarray:
        weights = np.repeat(row_weights[::stride] * stride, n_trees)
        counts = np.bincount(cells.ravel(), weights, len(nodes) * width).reshape(-1, width)
        for depth in reversed(range(nodes["depth"].max())):
            splits = np.flatnonzero((nodes["depth"] == depth) & (nodes["left_offset"] > 0))
            left = splits + nodes["left_offset"][splits]
            counts[splits] = counts[left] + counts[left + 1]
        return counts

    # Shifted copies of windows have a say in the leaves, but they are not the user's rows.
    counts = counted(data.weights if dataset.is_shifted is None else 1.0 * ~dataset.is_shifted)
    model = replace(model, rows=counts.sum(axis=1))
    if not by_class:
        return model
    at_leaves = counted(data.weights)[model.leaf >= 0]
    # A leaf that no real row reaches keeps the class that it learned.
    learned = nodes["output"][model.leaf >= 0, None] == np.arange(width)
    at_leaves = np.where(at_leaves.any(axis=1, keepdims=True), at_leaves, learned)
    values = whole_shares(at_leaves / at_leaves.sum(axis=1, keepdims=True), PROBABILITY_ONE)
    return replace(
        model, values=values, bias=0 * model.bias, counts=counts, link="share", exponent=0
    )
