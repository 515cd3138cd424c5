"""Another library's model in its own floating-point terms, before anything is rounded or folded."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from id3gen.model import limits
from id3gen.model.errors import InputError
from id3gen.model.model import LEAF, Link

MAX_DEPTH = 2**13
MAX_CELLS = 100_000_000  # of leaf values, and of the branches of category tests
MAX_CODE = 2**31 - 1


class Unsupported(InputError):
    """A sound model of a kind that has no exact form here."""


@contextmanager
def as_input_error(who: str) -> Iterator[None]:
    """Around a call that hands rows to the source's library."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library has its own kinds.
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"{who} cannot predict the sample rows: {reason}. Give rows like those that it was "
            "fitted to."
        ) from error


@dataclass
class SourceTree:
    """One tree, as an array per node. Node 0 is the root, and a leaf has `left < 0`."""

    column: np.ndarray
    threshold: np.ndarray  # Left if `value <= threshold`, so never if it is NaN.
    left: np.ndarray
    right: np.ndarray
    missing_left: np.ndarray
    values: np.ndarray  # [nodes, outputs], or [nodes] if the tree adds to `output` alone
    rows: np.ndarray | float = 0
    gain: np.ndarray | float = 0
    output: int = 0
    codes_left: dict[int, np.ndarray] = field(default_factory=dict)  # tests of a category code
    blank_is_missing: np.ndarray | bool = False  # see Source.blanks


class Nodes:
    """The trees of a source in flat arrays, checked so that every walk ends."""

    def __init__(self, trees: Sequence[SourceTree], columns: int, outputs: int) -> None:
        if not trees or not all(len(tree.left) for tree in trees):
            raise ValueError("it has no tree, or a tree without a node")
        sizes = [len(tree.left) for tree in trees]
        advice = "Use fewer or smaller trees."
        limits.check_limit(sum(sizes), limits.MAX_NODES, "nodes", advice)
        limits.check_limit(sum(sizes) // 2 * outputs, MAX_CELLS, "leaf values", advice)

        def joined(name: str, dtype: type) -> np.ndarray:
            parts = [getattr(tree, name) for tree in trees]
            parts = [p if np.ndim(p) else np.full(n, p) for p, n in zip(parts, sizes, strict=True)]
            if list(map(len, parts)) != sizes:
                raise ValueError("the arrays of a tree differ in length")
            return np.concatenate(parts).astype(dtype)

        self.roots = np.cumsum([0, *sizes[:-1]])
        self.tree = np.repeat(np.arange(len(trees)), sizes)
        left, right = joined("left", np.int64), joined("right", np.int64)
        self.is_test = left >= 0
        self.column = np.where(self.is_test, joined("column", np.int64), LEAF)
        self.left, self.right = left + self.roots[self.tree], right + self.roots[self.tree]
        self.threshold = joined("threshold", np.float64)
        self.missing_left = joined("missing_left", bool)
        self.blank_is_missing = joined("blank_is_missing", bool)
        self.rows, self.gain = joined("rows", np.float64), joined("gain", np.float64)
        self.leaf = np.cumsum(~self.is_test) - 1  # a row of `values`
        self.values = _leaf_values(trees, outputs)
        self._keep_codes(trees)
        self._check(columns)

    def _keep_codes(self, trees: Sequence[SourceTree]) -> None:
        tests = {
            root + node: np.asarray(codes, np.int64)
            for root, tree in zip(self.roots.tolist(), trees, strict=True)
            for node, codes in tree.codes_left.items()
        }
        self.tests_code = np.zeros(len(self.left), bool)
        self.tests_code[list(tests)] = True
        self.tests_code &= self.is_test
        # Each is a node above a code that goes left there.
        pairs = [node << 32 | codes for node, codes in tests.items()]
        self.code_pairs = np.sort(np.concatenate([np.empty(0, np.int64), *pairs]))

    def _check(self, columns: int) -> None:
        parents = np.tile(np.flatnonzero(self.is_test), 2)
        children = np.concatenate([self.left[self.is_test], self.right[self.is_test]])
        inside = (children >= 0) & (children < len(self.tree))
        if not inside.all() or (self.tree[children] != self.tree[parents]).any():
            raise ValueError("a test leads outside its tree")
        if np.bincount(np.concatenate([self.roots, children])).max() > 1:
            raise ValueError("two tests lead to one node")
        above = np.arange(len(self.tree))
        above[children] = parents
        for _ in range(MAX_DEPTH.bit_length() - 1):
            above = above[above]
        if np.isin(above, children).any():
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


@dataclass
class Source:
    """The score of a row is `bias` plus one leaf of each tree. Trees read numbered columns."""

    algorithm: str
    trees: Sequence[SourceTree]
    columns: int
    link: Link
    classes: tuple[Any, ...] = ()
    bias: np.ndarray | float = 0
    names: Sequence[str] = ()
    # What a value is rounded to before a test. "given" is float32 unless it comes as float64.
    precision: Literal["float32", "float64", "given"] = "float32"
    blanks: Sequence[tuple[float, float]] = ()  # Ranges of values that tests may take as missing.
    absent_is_missing: bool = False  # In a sparse matrix.
    takes_missing: bool = True
    last_wins_tie: bool = False
    adding_error: float = 2.0**-53  # Relative, of each addition of a leaf.
    code_columns: Sequence[int] = ()  # Columns that hold category codes.
    categories: dict[int, list[Any]] = field(default_factory=dict)  # The names of those codes.
    frame_categories: Sequence[list[Any]] = ()  # The same, where their columns are not stored.
    own_steps: Sequence[Any] = ()  # Transformers that it runs on its input.
    importance: np.ndarray | None = None  # Per column; else from the gains of the nodes.
    counts: np.ndarray | None = None  # [nodes, classes] of a single tree
    predict: Callable[[Any], np.ndarray] | None = None  # The library's class numbers or values.

    def __post_init__(self) -> None:
        outputs = len(self.classes) or 1
        self.bias = np.broadcast_to(np.asarray(self.bias, np.float64), outputs)
        if not (np.abs(self.bias) < 1e30).all():
            raise ValueError("the base score is out of range")
        self.nodes = Nodes(self.trees, self.columns, outputs)

    @cached_property
    def column_importance(self) -> np.ndarray:
        if self.importance is not None:
            return self.importance
        tests = self.nodes.is_test
        gain = np.nan_to_num(self.nodes.gain[tests]).clip(0, 1e200)
        return np.bincount(self.nodes.column[tests], gain, self.columns)

    def goes_left(self, node: np.ndarray, value: np.ndarray) -> np.ndarray:
        """The library's own rule, for each test and the value of its column."""
        nodes = self.nodes
        left = value <= nodes.threshold[node]
        if (coded := nodes.tests_code[node]).any():
            code = np.where(np.abs(value[coded]) <= MAX_CODE, value[coded], -1).astype(np.int64)
            left[coded] = np.isin(node[coded] << 32 | code, nodes.code_pairs)
        missing = np.isnan(value)
        for low, high in self.blanks:
            missing |= nodes.blank_is_missing[node] & (low <= value) & (value <= high)
        return np.where(missing, nodes.missing_left[node], left)

    def answers(self, values: np.ndarray) -> np.ndarray:
        """Class numbers or values for rows of column values, for when the library is not here."""
        nodes, trees = self.nodes, len(self.nodes.roots)
        scores = np.tile(self.bias, (len(values), 1))
        block = max(1, 2**18 // (trees * len(scores.T)))
        for start in range(0, len(values), block):
            rows = values[start : start + block]
            at = np.tile(nodes.roots, len(rows))
            walking = np.flatnonzero(nodes.is_test[at])
            while len(walking):
                node = at[walking]
                left = self.goes_left(node, rows[walking // trees, nodes.column[node]])
                at[walking] = np.where(left, nodes.left[node], nodes.right[node])
                walking = walking[nodes.is_test[at[walking]]]
            scores[start : start + block] += nodes.values[nodes.leaf[at.reshape(-1, trees)]].sum(1)
        return scores.argmax(axis=1) if self.classes else scores[:, 0]


def numbered_classes(count: int) -> tuple[int, ...]:
    limits.check_limit(count, limits.MAX_CLASSES, "classes", "Merge some.")
    return tuple(range(count))


def adopt(source: Source, estimator: Any, **keywords: Any) -> Source:
    """Take the classes and the predict method of the scikit-learn style object behind `source`."""
    classes = np.asarray(getattr(estimator, "classes_", ()))
    if len(classes) != len(source.classes):
        raise Unsupported(
            f"{type(estimator).__name__} has {len(classes)} classes, but its objective gives "
            f"{len(source.classes)}. Fit a classifier with a classification objective, or a "
            "regressor with a regression objective."
        )

    def predict(rows: Any) -> np.ndarray:
        answers = estimator.predict(rows, **keywords)
        return np.searchsorted(classes, answers) if len(classes) else answers

    source.classes, source.predict = tuple(classes.tolist()), predict
    return source


def codes_of_bits(words: np.ndarray) -> np.ndarray:
    """The positions of the set bits in 32-bit words."""
    return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))
