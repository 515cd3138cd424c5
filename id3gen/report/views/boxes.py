"""One tree as a list of boxes, from which every picture of it is made."""

import heapq
import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from id3gen.model import describe
from id3gen.model.model import LEAF, Model
from id3gen.model.schema import Label

PALETTE = (
    *("#2f7ed8", "#f28e2b", "#2ca58d", "#e15759", "#8e6bbf"),
    *("#c9a400", "#e377c2", "#59a14f", "#9c755f", "#17becf"),
)
NEUTRAL = "#8793a1"
MAX_SHARES = 6


@dataclass
class NodeBox:
    """A branch and the node that it leads to."""

    node: int
    depth: int
    condition: str  # empty for the root
    # A split is a "test", or "cut" if its branches are left out. A "link" points to a shared node.
    kind: Literal["leaf", "test", "cut", "link"]
    title: str  # the feature that a split reads, or a leaf's answer
    support: str
    colour: str
    leading: int | None  # the class that a leaf speaks for, or that most rows at a split have
    shares: list[tuple[int, float]]  # the largest classes among its rows, each with its share
    # Where the condition is one interval: its feature, and its ends. None is an open end.
    bounds: tuple[int, float | None, float | None] | None = None
    children: list["NodeBox"] = field(default_factory=list)


def boxes(
    model: Model, tree: int, max_depth: int | None = None, max_boxes: float = math.inf
) -> list[NodeBox]:
    """The boxes in preorder. If there is no room for all, the splits with most rows open first."""
    root = _box(model, int(model.roots[tree]), 0, "")
    placed = {root.node}
    waiting = [(0.0, 0, root.node, root)] if root.kind == "cut" else []
    room = max_boxes - 1
    while waiting and room > 0:
        box = heapq.heappop(waiting)[-1]
        branches = describe.branches(model, box.node)
        if box.depth == max_depth or (len(branches) > room and box is not root):
            continue
        room -= len(branches)
        box.kind = "test"
        for branch in branches:
            child = _box(model, branch.child, box.depth + 1, branch.condition)
            child.bounds = _bounds(model, box.node, branch.slots)
            if child.node in placed:
                child.kind, child.title, child.support = "link", f"to node {child.node}", ""
                child.colour, child.leading, child.shares = NEUTRAL, None, []
            elif child.kind == "cut":
                heapq.heappush(waiting, (-model.rows[child.node], child.depth, child.node, child))
            placed.add(child.node)
            box.children.append(child)
    return _preorder(root)


def leaf_classes(model: Model) -> tuple[Label, ...]:
    """The classes that leaves speak for. An anomaly model's leaves only make a score."""
    return () if model.schema.novelty == "anomaly" else model.schema.classes


def class_colour(number: int) -> str:
    return PALETTE[number % len(PALETTE)]


def _box(model: Model, node: int, depth: int, condition: str) -> NodeBox:
    shares = _shares(model.counts[node]) if model.counts.size else []
    support = describe.support(model, node)
    if model.feature[node] == LEAF:
        answer, leading = describe.answer(model, node), _favoured_class(model, node)
        colour = class_colour(leading) if leading is not None else NEUTRAL
        colour = colour if leaf_classes(model) else PALETTE[0]
        return NodeBox(node, depth, condition, "leaf", answer, support, colour, leading, shares)
    name = model.schema.features[model.feature[node]].name
    leading = max(shares, key=lambda pair: pair[1])[0] if shares else None
    rows = support.partition(", ")[0]
    return NodeBox(node, depth, condition, "cut", name, rows, NEUTRAL, leading, shares)


def _favoured_class(model: Model, leaf: int) -> int | None:
    """None if a leaf of an ensemble speaks most against a class."""
    added = model.values[model.leaf[leaf]]
    if not leaf_classes(model):
        return None
    if model.is_single_tree:
        return int((added + model.bias).argmax())
    return int(added.argmax()) if added.max() >= -added.min() and added.any() else None


def _shares(counts: np.ndarray) -> list[tuple[int, float]]:
    largest = sorted(np.argsort(-counts, kind="stable")[:MAX_SHARES].tolist())
    total = float(counts.sum())
    return [(k, round(float(counts[k]) / total, 3)) for k in largest if counts[k]]


def _bounds(
    model: Model, node: int, slots: list[int]
) -> tuple[int, float | None, float | None] | None:
    feature, intervals = int(model.feature[node]), model.slots(node)[:-1]
    taken = [slot for slot in slots if slot in intervals]
    if model.schema.features[feature].is_categorical or len(taken) != 1:
        return None
    low = float(model.upper[taken[0] - 1]) if taken[0] > intervals[0] else math.nan
    high = float(model.upper[taken[0]])
    return feature, low if math.isfinite(low) else None, high if math.isfinite(high) else None


def _preorder(root: NodeBox) -> list[NodeBox]:
    ordered, pending = [], [root]
    while pending:
        ordered.append(pending.pop())
        pending += reversed(ordered[-1].children)
    return ordered
