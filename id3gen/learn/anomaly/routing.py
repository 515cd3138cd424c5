"""Trees that name a near centre, so that a device need not measure the distance to them all.

Each is a cost-sensitive classification tree, grown best first: a leaf names the centre that costs
its rows least. A row's cost is its distance, but never more than that to the centre of an earlier
tree, so each tree mends what the others get wrong.
"""

import heapq
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from id3gen.model.assemble import Tree, binary_tree
from id3gen.model.centres import SKIPPED, Centres
from id3gen.model.model import LEAF
from id3gen.model.schema import Schema

MIN_LEAF_ROWS = 3
CENTRES_TRIED, INPUTS_TRIED, ROWS_TRIED = 12, 24, 1_024  # in the search for one split


class Split(NamedTuple):
    gain: float
    input: int  # its place among the centres' inputs
    level: int  # the highest that goes left


@dataclass
class _Node:
    rows: np.ndarray
    depth: int
    split: Split | None = None
    left: int = 0  # The right child is the next node.


def routing_trees(
    schema: Schema,
    centres: Centres,
    levels: np.ndarray,
    costs: np.ndarray,
    leaf_counts: list[int],
    max_depth: int,
) -> list[Tree]:
    """A tree for each of `leaf_counts`, unless it would gain nothing.

    `levels` is [rows, inputs], with 0 for those skipped, and `costs` is [rows, centres].
    Both hold whole numbers.
    """
    trees: list[Tree] = []
    # Narrow integers sort by radix, and the costs of the rows tried add up within 31 bits.
    levels, costs = levels.astype(np.int16), costs.astype(np.int32)
    reached = np.full(len(levels), np.iinfo(np.int32).max, np.int32)
    for leaf_count in leaf_counts:
        capped = np.minimum(costs, reached[:, None])
        nodes = _grow(levels, capped, centres.coordinates, leaf_count, max_depth)
        leaves = [node for node in nodes if not node.split]
        named = [int(capped[leaf.rows].sum(axis=0).argmin()) for leaf in leaves]
        before = reached.copy()
        for leaf, centre in zip(leaves, named, strict=True):
            reached[leaf.rows] = capped[leaf.rows, centre]
        if np.array_equal(before, reached):
            break
        trees.append(_as_tree(schema, centres, nodes, named))
    return trees


def _grow(
    levels: np.ndarray, costs: np.ndarray, coordinates: np.ndarray, leaf_count: int, max_depth: int
) -> list[_Node]:
    nodes: list[_Node] = []
    waiting: list[tuple[float, int, Split]] = []

    def add(rows: np.ndarray, depth: int) -> None:
        nodes.append(_Node(rows, depth))
        if depth < max_depth and (split := _best_split(levels, costs, coordinates, rows)):
            heapq.heappush(waiting, (-split.gain, len(nodes) - 1, split))

    add(np.arange(len(levels)), 0)
    while waiting and len(nodes) < 2 * leaf_count - 1:
        _, number, split = heapq.heappop(waiting)
        node = nodes[number]
        node.split, node.left = split, len(nodes)
        goes_left = levels[node.rows, split.input] <= split.level
        add(node.rows[goes_left], node.depth + 1)
        add(node.rows[~goes_left], node.depth + 1)
    return nodes


def _best_split(
    levels: np.ndarray, costs: np.ndarray, coordinates: np.ndarray, rows: np.ndarray
) -> Split | None:
    """Among the centres that most rows are nearest to, and the inputs in which those differ."""
    if len(rows) < 2 * MIN_LEAF_ROWS:
        return None
    stride = -(-len(rows) // ROWS_TRIED)
    rows = rows[::stride]
    own = costs[rows]
    savings = np.bincount(own.argmin(axis=1), np.ptp(own, axis=1), own.shape[1])
    savings[own.sum(axis=0).argmin()] = np.inf
    tried = np.argsort(-savings, kind="stable")[: min(CENTRES_TRIED, np.count_nonzero(savings))]
    inputs = np.argsort(-coordinates[tried].std(axis=0), kind="stable")[:INPUTS_TRIED]
    values = levels[rows].T[inputs]
    order = values.argsort(axis=1, kind="stable")
    values = np.take_along_axis(values, order, axis=1)
    left = (
        own.T[tried].take(order, axis=1).cumsum(axis=2, dtype=np.int32)
    )  # [centres, inputs, rows]
    totals = left[:, :1, -1:]
    gains = (totals.min() - left.min(axis=0) - (totals - left).min(axis=0))[:, :-1]
    gains[values[:, :-1] == values[:, 1:]] = 0
    gains[:, : MIN_LEAF_ROWS - 1] = gains[:, len(rows) - MIN_LEAF_ROWS :] = 0
    at, last = np.unravel_index(gains.argmax(), gains.shape)
    if gains[at, last] <= 0:
        return None
    between = (values[at, last] + values[at, last + 1] - 1) // 2
    return Split(float(gains[at, last]) * stride, int(inputs[at]), int(between))


def _as_tree(schema: Schema, centres: Centres, nodes: list[_Node], named: list[int]) -> Tree:
    """With each split on a level restated as one on the reading."""
    feature, threshold = np.full(len(nodes), LEAF), np.zeros(len(nodes))
    missing_left, codes_left = np.zeros(len(nodes), bool), {}
    for number, node in enumerate(nodes):
        if not node.split:
            continue
        _, at, level = node.split
        feature[number], missing_left[number] = centres.inputs[at], level >= 0
        read = schema.features[feature[number]]
        if read.is_categorical:
            table = np.array(centres.category_levels[at - centres.numeric_count])
            codes_left[number] = np.where(table == SKIPPED, 0, table) <= level
            continue
        first_right = centres.unfactored(np.array(level + 1))[at]
        edge = np.ldexp(
            first_right + centres.zeros[at] - 0.5 * read.is_float, -centres.exponents[at]
        )
        threshold[number] = read.floor(edge if read.is_float else np.ceil(edge) - 1)
    left = np.array([node.left for node in nodes])
    values, rows = np.array(named)[:, None], np.zeros(len(nodes))
    return binary_tree(
        schema, feature, threshold, left, left + 1, missing_left, values, rows, codes_left
    )
