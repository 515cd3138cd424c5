"""One tree that answers with the weighted median of several, since a device only adds leaves."""

from collections.abc import Iterator, Sequence

import numpy as np

from id3gen.importers.nodes import SourceTree

MAX_MERGED_NODES = 100_000
ANY_VALUE = (-np.inf, np.inf)

Region = dict[int, tuple[float, float]]  # by column, `low < value <= high`; else any value


def median_tree(trees: Sequence[SourceTree], weights: np.ndarray) -> SourceTree | None:
    """Split the inputs by the trees' own tests until the median is known. None if too large."""
    leaves = [(index, *leaf) for index, tree in enumerate(trees) for leaf in _leaves(tree)]
    owner, value, regions = zip(*leaves, strict=True)
    owners, values = np.array(owner), np.array(value)
    tested = {column for region in regions for column in region}
    spans = {c: np.array([region.get(c, ANY_VALUE) for region in regions]).T for c in tested}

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
        tree = trees[int(np.where(least < greatest, doubt, -np.inf).argmax())]
        test = 0
        while len(ways := list(_ways(tree, test, region))) == 1:
            test = ways[0][0]
        column = tree.column[test]
        nodes[node] = (column, tree.threshold[test], size, size + 1, tree.missing_left[test], 0)
        lows, highs = spans[column][:, possible]
        for _, part in ways:
            meets = np.maximum(lows, part[column][0]) < np.minimum(highs, part[column][1])
            waiting.append((size, part, possible[meets]))
            size += 1
    columns = zip(*(nodes[node] for node in range(size)), strict=True)
    return SourceTree(*map(np.array, columns))  # type: ignore[arg-type]


def _ways(tree: SourceTree, test: int, region: Region) -> Iterator[tuple[int, Region]]:
    """Each child of a test that part of the region reaches, with that part."""
    column, threshold = tree.column[test], float(tree.threshold[test])
    low, high = region.get(column, ANY_VALUE)
    if low < threshold:
        yield tree.left[test], region | {column: (low, min(high, threshold))}
    if threshold < high:
        yield tree.right[test], region | {column: (max(low, threshold), high)}


def _leaves(tree: SourceTree) -> Iterator[tuple[float, Region]]:
    waiting = [(0, Region())]
    while waiting:
        node, region = waiting.pop()
        if tree.left[node] < 0:
            yield tree.values[node], region
        else:
            waiting += _ways(tree, node, region)
