"""A graph's splits, grouped by the code that the walker needs to read and compare their input."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from id3gen.codegen.c.literals import bytes_for
from id3gen.codegen.ir.graph import LEFT, NARROW_SET_BITS, NEVER, RIGHT, Graph, Split
from id3gen.codegen.packed.thresholds import ThresholdEncoder
from id3gen.model.schema import Schema

Kind = Literal["number", "set", "wide set"]
KINDS: tuple[Kind, ...] = ("number", "set", "wide set")
OPPOSITE = {LEFT: RIGHT, RIGHT: LEFT, NEVER: NEVER}
NARROWER_TYPES = {"int32": ("uint8", "uint16", "int16"), "int16": ("uint8",), "uint16": ("uint8",)}


@dataclass(frozen=True, eq=False)
class SplitGroup:
    """Splits of one kind on inputs of one type. A wide set's threshold is its mask's length."""

    kind: Kind
    type: str
    splits: np.ndarray  # indices into the graph's splits
    features: np.ndarray  # per split, as are the next three
    thresholds: np.ndarray
    missing: np.ndarray
    negated: np.ndarray  # Whether the walker negates the reading: see `mirrored`.

    @property
    def is_float(self) -> bool:
        return self.type == "float32"

    @property
    def is_signed(self) -> bool:
        return not self.type.startswith("u")

    @property
    def size(self) -> int:
        return np.dtype(self.type).itemsize

    @cached_property
    def negates(self) -> bool:
        return bool(self.negated.any())

    @cached_property
    def threshold_type(self) -> str:
        """A field often holds readings, and so thresholds, that are narrower than its type."""
        low, high = self.thresholds.min(), self.thresholds.max()
        narrower = NARROWER_TYPES.get(self.type, ())
        fitting = (t for t in narrower if np.iinfo(t).min <= low and high <= np.iinfo(t).max)
        return next(fitting, self.type)

    @cached_property
    def threshold_size(self) -> int:
        if self.kind == "number":
            return np.dtype(self.threshold_type).itemsize
        return bytes_for(int(self.thresholds.max()))

    @cached_property
    def threshold_encoder(self) -> ThresholdEncoder:
        return ThresholdEncoder(self.thresholds, self.threshold_size)

    @cached_property
    def inputs(self) -> np.ndarray:
        return np.unique(self.features)

    @property
    def default_direction(self) -> int:
        """Where a plain comparison sends a missing integer, the type's minimum or maximum."""
        return LEFT if self.is_signed else RIGHT

    @property
    def missing_code(self) -> int:
        return np.iinfo(self.type).min or np.iinfo(self.type).max

    @cached_property
    def missing_direction(self) -> Literal["implicit", "left", "right", "by bit"]:
        directions = set(self.missing.tolist()) - {NEVER}
        if not self.is_float:
            return "implicit" if directions <= {self.default_direction} else "by bit"
        return "by bit" if len(directions) == 2 else "right" if RIGHT in directions else "left"


def mirrored(graph: Graph, schema: Schema) -> tuple[Graph, list[bool]]:
    """The graph with no negative float threshold, and whether each split negates its reading.

    A float's raw bits compare correctly, as an integer, with a threshold that is not negative. In
    keys, `x > t` is `not -x > ~t`, so a split on the negated reading has its children exchanged.
    """
    is_float = [feature.is_float for feature in schema.features]
    negated = [is_float[split.feature] and split.threshold < 0 for split in graph.splits]
    if not any(negated):
        return graph, negated
    splits, fractions = list(graph.splits), list(graph.right_fraction)
    for node in np.flatnonzero(negated).tolist():
        feature, _, threshold, missing, left, right = splits[node]
        splits[node] = Split(feature, False, ~threshold, OPPOSITE[missing], right, left)
        fractions[node] = 1 - fractions[node]
    return Graph(splits, graph.roots, fractions), negated


def group_splits(graph: Graph, negated: list[bool], schema: Schema) -> list[SplitGroup]:
    """The largest group comes first, since the walker checks for them in this order."""
    if not graph.splits:
        return []
    features, is_set, thresholds, missing, _, _ = zip(*graph.splits, strict=True)
    kinds, stored = np.array(is_set, np.int64), list(thresholds)
    for split in np.flatnonzero(kinds).tolist():
        if thresholds[split] >> NARROW_SET_BITS:
            kinds[split], stored[split] = 2, bytes_for(thresholds[split])
    types, type_of = np.unique([f.type for f in schema.features], return_inverse=True)
    columns = np.array([features, stored, missing, negated], np.int64)
    keys = type_of[columns[0]] * len(KINDS) + kinds
    groups = []
    for key in np.unique(keys).tolist():
        splits, (type_, kind) = np.flatnonzero(keys == key), divmod(key, len(KINDS))
        groups.append(SplitGroup(KINDS[kind], str(types[type_]), splits, *columns[:, splits]))
    return sorted(groups, key=lambda group: -len(group.splits))
