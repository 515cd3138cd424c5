"""Putting a Model together from the trees that a learner or an importer has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from id3gen.model.about import About
from id3gen.model.centres import Centres
from id3gen.model.model import LEAF, Link, Model
from id3gen.model.schema import Schema
from id3gen.model.validate import validate


@dataclass
class Tree:
    """One tree in the Model's arrays, with nodes, slots and leaf rows numbered from 0."""

    feature: np.ndarray
    first_slot: np.ndarray
    target: np.ndarray
    upper: np.ndarray
    fallback: np.ndarray
    leaf: np.ndarray
    values: np.ndarray
    rows: np.ndarray
    roots: Sequence[int] | np.ndarray = (0,)  # more than one makes it a batch of trees


def binary_tree(
    schema: Schema,
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    missing_left: np.ndarray,
    leaf_values: np.ndarray,
    rows: np.ndarray,
    codes_left: Mapping[int, np.ndarray] | None = None,
) -> Tree:
    """A Tree from per-node arrays in which parents come before their children.

    A numeric split goes left if `reading <= threshold`, with that as Feature.floor gives it. A
    categorical split goes left where `codes_left[node]`, a mask over every code up to unknown.
    `leaf_values` has one integer row per leaf, in node order.
    """
    sizes = np.array([f.unknown_code + 1 if f.is_categorical else 3 for f in schema.features])
    is_leaf = feature == LEAF
    slot_counts = np.where(is_leaf, 0, sizes[feature])
    first_slot = np.concatenate([[0], np.cumsum(slot_counts)])
    target = np.repeat(right, slot_counts)
    upper = np.full(len(target), np.nan)
    fallback = np.zeros(len(target), bool)
    fallback[first_slot[1:][~is_leaf] - 1] = True

    numeric = ~is_leaf
    for node, goes_left in (codes_left or {}).items():
        numeric[node] = False
        target[first_slot[node] : first_slot[node + 1]][goes_left] = left[node]
        fallback[first_slot[node + 1] - 2] = True
    first = first_slot[:-1][numeric]
    target[first] = left[numeric]
    target[first + 2] = np.where(missing_left, left, right)[numeric]
    upper[first] = threshold[numeric]
    upper[first + 1] = np.inf

    leaf = np.where(is_leaf, np.cumsum(is_leaf) - 1, -1)
    return Tree(feature, first_slot, target, upper, fallback, leaf, leaf_values, rows)


def assemble(
    schema: Schema,
    trees: Sequence[Tree],
    link: Link,
    *,
    exponent: int = 0,
    bias: np.ndarray | None = None,
    counts: np.ndarray | None = None,
    centres: Centres | None = None,
    threshold: int = 0,
    about: About | None = None,
) -> Model:
    """Join trees into one validated Model."""

    def starts(array: str) -> np.ndarray:
        return np.cumsum([0, *(len(getattr(tree, array)) for tree in trees)])

    def joined(array: str) -> np.ndarray:
        return np.concatenate([getattr(tree, array) for tree in trees])

    nodes, slots, leaves = starts("feature"), starts("target"), starts("values")
    first_slot = np.concatenate([tree.first_slot[:-1] for tree in trees])
    leaf = joined("leaf")
    model = Model(
        schema,
        roots=np.concatenate([np.add(t.roots, at) for t, at in zip(trees, nodes, strict=False)]),
        feature=joined("feature"),
        first_slot=np.append(first_slot + np.repeat(slots[:-1], np.diff(nodes)), slots[-1]),
        target=joined("target") + np.repeat(nodes[:-1], np.diff(slots)),
        upper=joined("upper"),
        fallback=joined("fallback"),
        leaf=np.where(leaf < 0, -1, leaf + np.repeat(leaves[:-1], np.diff(nodes))),
        values=joined("values"),
        bias=np.zeros(schema.outputs) if bias is None else bias,
        rows=joined("rows"),
        counts=np.empty((0, 0)) if counts is None else counts,
        link=link,
        exponent=exponent,
        centres=centres,
        threshold=threshold,
        about=about or {},
    )
    return validate(model)
