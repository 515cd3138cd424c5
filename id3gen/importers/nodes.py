"""The source's trees as flat arrays, validated so that every traversal ends at a leaf."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from id3gen.common import limits
from id3gen.model.model import LEAF

MAX_DEPTH = 2**13
MAX_CELLS = 100_000_000  # of leaf values
MAX_CODE = 2**31 - 1


@dataclass
class SourceTree:
    """One tree, as arrays of shape [nodes]. Node 0 is the root, and a leaf has `left < 0`."""

    column: np.ndarray
    threshold: np.ndarray  # A row goes left if `value <= threshold`; a NaN threshold sends none.
    left: np.ndarray
    right: np.ndarray
    missing_left: np.ndarray
    values: np.ndarray  # [nodes, outputs], or [nodes] if the tree adds to `output` alone
    rows: np.ndarray | float = 0
    gain: np.ndarray | float = 0
    output: int = 0
    # For each categorical split, the category codes that go left.
    codes_left: dict[int, np.ndarray] = field(default_factory=dict)
    uses_missing_ranges: np.ndarray | bool = False  # see SourceModel.missing_ranges

    def reading(self, columns: np.ndarray) -> "SourceTree":
        """The tree for wider rows, in which its column `i` is at `columns[i]`."""
        return replace(self, column=columns[np.where(self.left < 0, 0, self.column)])


class Nodes:
    """All the trees of a source in flat arrays."""

    def __init__(self, trees: Sequence[SourceTree], columns: int, outputs: int) -> None:
        if not trees or not all(len(tree.left) for tree in trees):
            raise ValueError("it has no tree, or a tree without a node")
        sizes = [len(tree.left) for tree in trees]
        advice = "Use fewer or smaller trees."
        limits.check_limit(sum(sizes), limits.MAX_NODES, "nodes", advice)
        limits.check_limit(sum(sizes) // 2 * outputs, MAX_CELLS, "leaf values", advice)

        def concatenated(name: str, dtype: type) -> np.ndarray:
            parts = [getattr(tree, name) for tree in trees]
            parts = [p if np.ndim(p) else np.full(n, p) for p, n in zip(parts, sizes, strict=True)]
            if list(map(len, parts)) != sizes:
                raise ValueError("the arrays of a tree differ in length")
            return np.concatenate(parts).astype(dtype)

        self.roots = np.cumsum([0, *sizes[:-1]])
        self.tree = np.repeat(np.arange(len(trees)), sizes)
        left, right = concatenated("left", np.int64), concatenated("right", np.int64)
        self.is_split = left >= 0
        self.column = np.where(self.is_split, concatenated("column", np.int64), LEAF)
        self.left, self.right = left + self.roots[self.tree], right + self.roots[self.tree]
        self.threshold = concatenated("threshold", np.float64)
        self.missing_left = concatenated("missing_left", bool)
        self.uses_missing_ranges = concatenated("uses_missing_ranges", bool)
        self.rows, self.gain = concatenated("rows", np.float64), concatenated("gain", np.float64)
        self.leaf = np.cumsum(~self.is_split) - 1  # a row of `values`
        self.values = _leaf_values(trees, outputs)
        self._index_category_splits(trees)
        self._validate(columns)

    def _index_category_splits(self, trees: Sequence[SourceTree]) -> None:
        splits = {
            root + node: np.asarray(codes, np.int64)
            for root, tree in zip(self.roots.tolist(), trees, strict=True)
            for node, codes in tree.codes_left.items()
        }
        self.is_categorical = np.zeros(len(self.left), bool)
        self.is_categorical[list(splits)] = True
        self.is_categorical &= self.is_split
        # Sorted keys of `node << 32 | code`, one for each code that goes left at a node.
        pairs = [node << 32 | codes for node, codes in splits.items()]
        self.code_pairs = np.sort(np.concatenate([np.empty(0, np.int64), *pairs]))

    def tested_codes(self, column: int) -> np.ndarray:
        """The category codes that splits on a column name, in rising order."""
        pairs = self.code_pairs
        return np.unique(pairs[self.column[pairs >> 32] == column] & 0xFFFFFFFF)

    def _validate(self, columns: int) -> None:
        parents = np.tile(np.flatnonzero(self.is_split), 2)
        children = np.concatenate([self.left[self.is_split], self.right[self.is_split]])
        inside = (children >= 0) & (children < len(self.tree))
        if not inside.all() or (self.tree[children] != self.tree[parents]).any():
            raise ValueError("a test leads outside its tree")
        if np.bincount(np.concatenate([self.roots, children])).max() > 1:
            raise ValueError("two tests lead to one node")
        # Pointer doubling: after k steps, `ancestor` is 2**k levels up, or the root.
        ancestor = np.arange(len(self.tree))
        ancestor[children] = parents
        for _ in range(MAX_DEPTH.bit_length() - 1):
            ancestor = ancestor[ancestor]
        if np.isin(ancestor, children).any():
            raise ValueError(f"a tree is deeper than {MAX_DEPTH:,} tests, or has a loop")
        if ((self.column[parents] < 0) | (self.column[parents] >= columns)).any():
            raise ValueError("a test reads a feature that the model does not have")
        if not (np.abs(self.values) < 1e30).all():
            raise ValueError("a leaf value is not a number or is beyond 1e30")
        if not ((self.rows >= 0) & (self.rows < 1e38)).all():
            raise ValueError("a row count is out of range")


def _leaf_values(trees: Sequence[SourceTree], outputs: int) -> np.ndarray:
    parts = []
    for tree in trees:
        values = tree.values[tree.left < 0]
        if values.ndim == 1 and 0 <= tree.output < outputs:
            values = np.outer(values, np.arange(outputs) == tree.output)
        if values.shape[1:] != (outputs,):
            raise ValueError("a tree adds to a class that the model does not have")
        parts.append(values)
    return np.concatenate(parts).astype(np.float64)


def codes_of_bits(words: np.ndarray) -> np.ndarray:
    """The positions of the set bits in 32-bit words."""
    return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))
