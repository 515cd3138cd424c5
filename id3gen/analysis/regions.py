"""Reachability: which inputs reach a node of a model, as axis-aligned boxes of integer keys.

This reads the Model alone and shares no code with the compiler, whose output it helps to check.
"""

from functools import cached_property

import numpy as np

from id3gen.model.float_keys import INFINITY_KEY, total_order_keys
from id3gen.model.model import LEAF, Model
from id3gen.model.schema import Feature

# A set of one feature's values: (low, high, codes). It holds the readings whose total-order keys
# are in [low, high], and the codes in the bit mask `codes`. A category's codes run up to
# `last_code`, which stands for all higher ones. A number's codes mean missing: one for an integer,
# and one for each sign of NaN.
Span = tuple[int, int, int]
Box = dict[int, Span]  # by feature; one that is left out may have any value

NO_READINGS = (1, 0)
SEARCH_STEPS = 2_000


class UndecidedError(Exception):
    """A search through shared nodes ran out of steps."""


def last_code(feature: Feature) -> int:
    """The first code that no bit mask of the categories, padded to 16 bits, would hold."""
    return min((feature.unknown_code | 15) + 1, np.iinfo(feature.type).max)


def whole_span(feature: Feature) -> Span:
    if feature.is_categorical:
        return (*NO_READINGS, (2 << last_code(feature)) - 1)
    if feature.is_float:
        return ~INFINITY_KEY, INFINITY_KEY, 0b11
    least, greatest = feature.bounds
    return int(least), int(greatest), int(feature.nullable)


def intersect_span(box: Box, feature: int, span: Span) -> Box | None:
    """The part of `box` where the feature lies in `span`, or None if there is none."""
    if feature not in box:
        return box | {feature: span}
    (low, high, codes), (other_low, other_high, other_codes) = box[feature], span
    # Conditionals, because min and max would double the time of every search.
    low = low if low > other_low else other_low
    high = high if high < other_high else other_high
    codes &= other_codes
    return box | {feature: (low, high, codes)} if low <= high or codes else None


def intersect(box: Box | None, other: Box) -> Box | None:
    for feature, span in other.items():
        if box is not None and box.get(feature) != span:
            box = intersect_span(box, feature, span)
    return box


def _enclosing_span(spans: list[Span]) -> Span:
    ranges = [span for span in spans if span[0] <= span[1]] or spans[:1]
    codes = 0
    for span in spans:
        codes |= span[2]
    return min(span[0] for span in ranges), max(span[1] for span in ranges), codes


class Regions:
    """A model's splits as spans, computed for each node on first use."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.feature: list[int] = model.feature.tolist()
        self.full_spans = [whole_span(feature) for feature in model.schema.features]
        is_float = np.array([feature.is_float for feature in model.schema.features])
        thresholds = np.nan_to_num(model.upper, posinf=0, neginf=0).clip(-(2**33), 2**33)
        self.threshold_keys = np.where(
            is_float[model.feature[model.slot_owner]],
            total_order_keys(model.upper),
            thresholds.astype(int),
        )
        self._child_spans: dict[int, dict[int, list[Span]]] = {}
        self._hulls: dict[int, Box | None] = {root: {} for root in model.roots.tolist()}
        self._exact = set(self._hulls)

    @cached_property
    def branches(self) -> tuple[np.ndarray, np.ndarray]:
        """The parent and the child of each branch, in the order of the children."""
        nodes = len(self.feature)
        pairs = np.unique(self.model.target.astype(np.int64) * nodes + self.model.slot_owner)
        return pairs % nodes, pairs // nodes

    @cached_property
    def _parents(self) -> tuple[list[int], list[int]]:
        parents, children = self.branches
        starts = np.searchsorted(children, np.arange(len(self.feature) + 1))
        return parents.tolist(), starts.tolist()

    def parents(self, node: int) -> list[int]:
        parents, starts = self._parents
        return parents[starts[node] : starts[node + 1]]

    def splits(self) -> list[int]:
        return np.flatnonzero(self.model.feature != LEAF).tolist()

    def child_spans(self, node: int) -> dict[int, list[Span]]:
        """For each child of a split, the values that lead to it."""
        if node not in self._child_spans:
            slots = slice(*self.model.first_slot[node : node + 2].tolist())
            targets, full_span = (
                self.model.target[slots].tolist(),
                self.full_spans[self.feature[node]],
            )
            if full_span[:2] == NO_READINGS:
                self._child_spans[node] = _category_spans(targets, full_span)
            else:
                self._child_spans[node] = _numeric_spans(
                    targets, self.threshold_keys[slots].tolist(), full_span
                )
        return self._child_spans[node]

    def hull(self, node: int) -> Box | None:
        """The bounding box of the inputs that reach the node; exact if only one path does."""
        pending = [node]
        while node not in self._hulls:
            child = pending.pop()
            if unknown := [parent for parent in self.parents(child) if parent not in self._hulls]:
                pending += [child, *unknown]
            elif child not in self._hulls:
                self._enclose(child)
        return self._hulls[node]

    def _enclose(self, node: int) -> None:
        entries = [
            (parent, box)
            for parent, span in self._entries(node)
            if (hull := self._hulls[parent]) is not None
            and (box := intersect_span(hull, self.feature[parent], span))
        ]
        if len(entries) > 1:
            boxes = [box for _, box in entries]
            shared = [feature for feature in boxes[0] if all(feature in box for box in boxes)]
            self._hulls[node] = {
                key: _enclosing_span([box[key] for box in boxes]) for key in shared
            }
            return
        self._hulls[node] = entries[0][1] if entries else None
        if entries and entries[0][0] in self._exact:
            self._exact.add(node)

    def _entries(self, node: int) -> list[tuple[int, Span]]:
        return [
            (parent, span)
            for parent in self.parents(node)
            for span in self.child_spans(parent).get(node, ())
        ]

    def reaching(self, node: int, box: Box) -> Box | None:
        """A part of `box` whose every input reaches the node. `box` lies within its hull."""
        # On a single path the features are independent, so no choice of span is ever undone.
        choices: dict[int, list[Box]] = {}
        child = node
        while child not in self._exact and len(parents := self.parents(child)) == 1:
            feature, spans = self.feature[parents[0]], self.child_spans(parents[0]).get(child, ())
            so_far = choices.get(feature, [{feature: box.get(feature, self.full_spans[feature])}])
            parts = (intersect_span(part, feature, span) for part in so_far for span in spans)
            choices[feature], child = [part for part in parts if part], parents[0]
            if not choices[feature]:
                return None
        if child in self._exact:
            return box | {feature: left[0][feature] for feature, left in choices.items()}
        return self._search_paths(node, box)

    def _search_paths(self, node: int, box: Box) -> Box | None:
        pending = [(node, box)]
        for _ in range(SEARCH_STEPS):
            if not pending:
                return None
            node, box = pending.pop()
            if node in self._exact:
                return box
            for parent, span in reversed(self._entries(node)):
                hull = self._hulls[parent]
                if hull is not None and (
                    part := intersect(intersect_span(box, self.feature[parent], span), hull)
                ):
                    pending.append((parent, part))
        raise UndecidedError

    def may_take(self, node: int, child: int) -> bool:
        """False only if it is proven that no input takes this branch."""
        hull = self.hull(node)
        if hull is None:
            return False
        boxes = (
            intersect_span(hull, self.feature[node], span)
            for span in self.child_spans(node).get(child, ())
        )
        try:
            return any(box and self.reaching(node, box) for box in boxes)
        except UndecidedError:
            return True


def _category_spans(targets: list[int], full_span: Span) -> dict[int, list[Span]]:
    masks = dict.fromkeys(targets, 0)
    for code, child in enumerate(targets):
        masks[child] |= 1 << code
    masks[targets[-1]] |= full_span[2] >> len(targets) << len(targets)
    return {child: [(*NO_READINGS, mask)] for child, mask in masks.items()}


def _numeric_spans(
    targets: list[int], thresholds: list[int], full_span: Span
) -> dict[int, list[Span]]:
    low, greatest, missing = full_span
    child_spans: dict[int, list[Span]] = {}
    for child, high in zip(targets, [*thresholds[:-2], greatest], strict=False):
        if low <= high:
            spans = child_spans.setdefault(child, [])
            joins_last = spans and spans[-1][1] == low - 1
            spans.append((spans.pop()[0] if joins_last else low, high, 0))
            low = high + 1
    if missing:
        spans = child_spans.setdefault(targets[-1], [(*NO_READINGS, 0)])
        spans[0] = (*spans[0][:2], missing)
    return child_spans
