"""One tree that answers with the weighted median of several, since a device only adds leaves."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from id3gen.importers.source import SourceTree

MAX_MERGED_NODES = 100_000


class _Span(NamedTuple):
    """The values of a column with `low < value <= high`, and perhaps the missing one."""

    low: float = -np.inf
    high: float = np.inf
    missing: bool = True

    def __bool__(self) -> bool:
        return self.low < self.high or self.missing


Region = dict[int, _Span]  # by column; one that is left out may have any value


def median_tree(trees: Sequence[SourceTree], weights: np.ndarray) -> SourceTree | None:
    """Split the inputs by the trees' own tests until the median is known. None if too large."""
    leaves = [(index, *leaf) for index, tree in enumerate(trees) for leaf in _leaves(tree)]
    owner, value, regions = zip(*leaves, strict=True)
    owners, values = np.array(owner), np.array(value)
    tested = {column for region in regions for column in region}
    spans = {c: np.array([region.get(c, _Span()) for region in regions]).T for c in tested}

    def median(answers: np.ndarray) -> float:
        order = answers.argsort()
        reached = weights[order].cumsum()
        return answers[order[(reached >= reached[-1] / 2).argmax()]]

    nodes: dict[int, tuple[int, float, int, int, bool, float]] = {}
    waiting, size = [(0, Region(), np.arange(len(leaves)))], 1
    while waiting:
        node, region, possible = waiting.pop()
        starts = owners[possible].searchsorted(np.arange(len(trees)))
        least = np.minimum.reduceat(values[possible], starts)
        greatest = np.maximum.reduceat(values[possible], starts)
        low, high = median(least), median(greatest)
        if low == high:
            nodes[node] = (0, 0, -1, -1, False, low)
            continue
        if size > MAX_MERGED_NODES:
            return None
        doubt = (np.minimum(greatest, high) - np.maximum(least, low)) * weights
        tree = trees[np.where(least < greatest, doubt, -np.inf).argmax()]
        test = 0
        while len(ways := list(_ways(tree, test, region))) == 1:
            test = ways[0][0]
        column = tree.column[test]
        nodes[node] = (column, tree.threshold[test], size, size + 1, tree.missing_left[test], 0)
        lows, highs, missing = spans[column][:, possible]
        for _, part in ways:
            span = part[column]
            meets = np.maximum(lows, span.low) < np.minimum(highs, span.high)
            waiting.append((size, part, possible[meets | (missing * span.missing > 0)]))
            size += 1
    columns = zip(*(nodes[node] for node in range(size)), strict=True)
    return SourceTree(*map(np.array, columns))  # type: ignore[arg-type]


def _ways(tree: SourceTree, test: int, region: Region) -> Iterator[tuple[int, Region]]:
    """Each child of a test that part of the region reaches, with that part."""
    column, threshold = tree.column[test], float(tree.threshold[test])
    (low, high, missing), missing_left = region.get(column, _Span()), bool(tree.missing_left[test])
    left = _Span(low, min(high, threshold), missing and missing_left)
    right = _Span(max(low, threshold), high, missing and not missing_left)
    for child, span in ((tree.left[test], left), (tree.right[test], right)):
        if span:
            yield child, region | {column: span}


def _leaves(tree: SourceTree) -> Iterator[tuple[float, Region]]:
    waiting = [(0, Region())]
    while waiting:
        node, region = waiting.pop()
        if tree.left[node] < 0:
            yield tree.values[node], region
        else:
            waiting += _ways(tree, node, region)
