"""A floating-point predictor with the source's own split rules, compiled with Numba.

It stands in for the library when a model comes from a file. It shares no code with the Model's
predictor, so that it is an independent check.
"""

from functools import partial
from typing import Any, NamedTuple, cast

import numba
import numpy as np

from id3gen.common.compiled import Compiled
from id3gen.importers.nodes import MAX_CODE
from id3gen.importers.source import SourceModel

BLOCK_ROWS = 256
# Without reference counting, passing arrays to `_goes_left` costs nothing.
_compiled: Any = partial(cast(Any, numba.njit), _nrt=False)


class _Splits(NamedTuple):
    threshold: np.ndarray
    missing_left: np.ndarray
    uses_missing_ranges: np.ndarray
    is_categorical: np.ndarray
    code_pairs: np.ndarray
    missing_ranges: np.ndarray


def goes_left(source: SourceModel, node: np.ndarray, value: np.ndarray) -> np.ndarray:
    """Whether `value[i]` goes to the left child at split `node[i]`."""
    left = np.empty(len(node), bool)
    _fill_directions(_splits(source), node, value, left)
    return left


def answers(source: SourceModel, values: np.ndarray) -> np.ndarray:
    """Class numbers or predicted values for `values`, of shape [rows, columns]."""
    nodes, scores = source.nodes, np.tile(source.bias, (len(values), 1))
    children = np.column_stack([nodes.right, nodes.left])
    trees = (nodes.roots, nodes.column, children, nodes.leaf, nodes.values)
    _add_leaves(_splits(source), *trees, values, scores, *np.empty((2, BLOCK_ROWS), np.uint32))
    if source.link == "exp2":
        return np.exp2(scores[:, 0])
    if source.link == "sigmoid":
        return np.exp2(-np.logaddexp2(0, -scores[:, 0]))
    if source.link == "share":  # A file's rounded votes must not decide a tie.
        noise = 4 * source.summation_error * len(nodes.roots)
        return (scores >= scores.max(axis=1, keepdims=True) - noise).argmax(axis=1)
    return scores.argmax(axis=1) if source.classes else scores[:, 0]


def _splits(source: SourceModel) -> _Splits:
    arrays = (getattr(source.nodes, name) for name in _Splits._fields[:-1])
    return _Splits._make([*arrays, np.array(source.missing_ranges, np.float64).reshape(-1, 2)])


@_compiled(forceinline=True)
def _goes_left(splits: _Splits, node: int, value: float) -> bool:
    missing = value != value
    for index in range(len(splits.missing_ranges)):
        inside = (splits.missing_ranges[index, 0] <= value) & (
            value <= splits.missing_ranges[index, 1]
        )
        missing |= inside & splits.uses_missing_ranges[node]
    if missing:
        return splits.missing_left[node]
    if not splits.is_categorical[node]:
        return value <= splits.threshold[node]
    if not -1 < value <= MAX_CODE:
        return False
    pair, low, high = int(node) << 32 | int(value), 0, len(splits.code_pairs)
    while low < high:  # np.searchsorted would take a second more to compile.
        middle = (low + high) // 2
        low, high = (middle + 1, high) if splits.code_pairs[middle] <= pair else (low, middle)
    return low > 0 and splits.code_pairs[low - 1] == pair


@partial(Compiled, _nrt=False)
def _fill_directions(
    splits: _Splits, node: np.ndarray, value: np.ndarray, left: np.ndarray
) -> None:
    for index in range(len(node)):
        left[index] = _goes_left(splits, node[index], value[index])


@partial(Compiled, _nrt=False)
def _add_leaves(
    splits: _Splits,
    roots: np.ndarray,
    column: np.ndarray,
    children: np.ndarray,
    leaf: np.ndarray,
    leaf_values: np.ndarray,
    values: np.ndarray,
    scores: np.ndarray,
    current_node: np.ndarray,
    active_rows: np.ndarray,
) -> None:
    """Add the leaf values to `scores`. Rows descend in blocks, to overlap their memory reads."""
    for start in range(0, len(values), BLOCK_ROWS):
        rows, sums = values[start : start + BLOCK_ROWS], scores[start : start + BLOCK_ROWS]
        for root in roots:
            for row in range(len(rows)):
                current_node[row], active_rows[row] = root, row
            count = len(rows) if column[root] >= 0 else 0
            while count:
                still_active = 0
                for position in range(count):
                    row = active_rows[position]
                    node = current_node[row]
                    left = _goes_left(splits, node, rows[row, np.uint32(column[node])])
                    node = current_node[row] = np.uint32(children[node, np.uint32(left)])
                    active_rows[np.uint32(still_active)] = row
                    still_active += column[node] >= 0
                count = still_active
            for row in range(len(rows)):
                for output in range(sums.shape[1]):
                    sums[row, output] += leaf_values[np.uint32(leaf[current_node[row]]), output]
