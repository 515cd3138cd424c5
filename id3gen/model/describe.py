"""Words for a model's splits, readings and leaves, shared by every view and the C comments."""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from id3gen.model.model import LEAF, Model
from id3gen.model.schema import Feature

MAX_NAMED_CATEGORIES = 12
MAX_INDENT = 40


class Branch(NamedTuple):
    child: int
    condition: str  # such as "humidity <= 70 or missing"
    slots: list[int]
    only_fallback: bool  # no known reading takes it


def number(feature: Feature, value: float) -> str:
    """The shortest text that reads back as this value of the feature's type."""
    return numbers(feature, [value])[0]


def numbers(feature: Feature, values: list[float]) -> list[str]:
    """Each as `number` gives it."""
    # NumPy is slow to print a float, and prints a whole one of up to six digits as an integer.
    if not feature.is_float or all(
        abs(v) < 1e6 and v % 1 == 0 and str(v) != "-0.0" for v in values
    ):
        return [str(int(value)) for value in values]
    return [text.removesuffix(".0") for text in map(str, np.array(values, np.float32))]


def reading(feature: Feature, value: float) -> str:
    """One cell of the matrix in words."""
    if feature.is_categorical:
        return (*feature.categories, "missing", "unknown")[int(value)]
    return "missing" if np.isnan(value) else number(feature, value)


def branches(model: Model, node: int) -> list[Branch]:
    """The children of a split, each with the condition that leads to it."""
    feature, first = model.schema.features[model.feature[node]], model.first_slot[node]
    slots_of: dict[int, list[int]] = {}
    for slot in model.slots(node):
        slots_of.setdefault(int(model.target[slot]), []).append(slot)
    found = []
    for child, slots in slots_of.items():
        known = [slot for slot in slots if not model.fallback[slot]]
        if feature.is_categorical:
            condition = category_condition(feature, [slot - first for slot in known or slots])
        else:
            condition = _numeric_condition(model, node, known)
        found.append(Branch(child, condition, slots, not known))
    return sorted(found, key=lambda branch: branch.only_fallback)


def category_condition(feature: Feature, codes: list[int], most: int = MAX_NAMED_CATEGORIES) -> str:
    names = [reading(feature, code) for code in codes]
    if min(codes) >= len(feature.categories):
        return f"{feature.name} is {' or '.join(names)}"
    if len(names) == 1:
        return f"{feature.name} = {names[0]}"
    if len(names) > most:
        names[most:] = [f"{len(names) - most} more"]
    return f"{feature.name} in {{{', '.join(names)}}}"


def interval(feature: Feature, low: float | None, high: float | None) -> str:
    """Readings above `low` and up to `high`. None is an open end."""
    if high is None:
        return feature.name + (" is present" if low is None else f" > {number(feature, low)}")
    above = "" if low is None else f"{number(feature, low)} < "
    return f"{above}{feature.name} <= {number(feature, high)}"


def _numeric_condition(model: Model, node: int, slots: list[int]) -> str:
    feature, own = model.schema.features[model.feature[node]], model.slots(node)
    ranges = []
    for _, run in groupby(enumerate(slots), key=lambda pair: pair[1] - pair[0]):
        adjacent = [slot for _, slot in run]
        low = model.upper[adjacent[0] - 1] if adjacent[0] > own[0] else None
        high = model.upper[adjacent[-1]] if adjacent[-1] < own[-2] else None
        ranges.append(interval(feature, low, high))
    return " or ".join(ranges) or f"{feature.name} is missing"


def answer(model: Model, node: int) -> str:
    """What a leaf says: a class, a value, or what it does to a sum or product of trees."""
    added = model.values[model.leaf[node]]
    if model.link == "nearest":
        return f"centre {added[0]}"
    if model.link == "sum":
        return f"{added[0]:+}"
    if model.is_single_tree or model.link == "median":
        score = added + model.bias
        if not model.schema.task.has_classes:
            return f"{model.decode(score)[0]:.6g}"
        return str(model.schema.classes[score.argmax()])
    if model.link == "share":
        return str(model.schema.classes[added.argmax()])
    if model.link == "exp2":
        return f"times {model.decode(added)[0]:.5g}"
    if model.link == "sigmoid":
        return f"odds times {2 ** np.ldexp(float(added[0]), model.exponent):.5g}"
    amounts = np.ldexp(added.astype(float), model.exponent)
    if not model.schema.task.has_classes:
        return f"{amounts[0]:+.4g}"
    strongest = np.abs(amounts).argmax()
    return f"{model.schema.classes[strongest]} {amounts[strongest]:+.4g}" if added.any() else "+0"


def support(model: Model, node: int) -> str:
    """A leaf's training rows and how many of them it gets wrong, such as "48 rows, 1 wrong"."""
    rows = float(model.rows[node])
    if not rows:
        return ""
    text = f"{amount(rows)} row{'' if rows == 1 else 's'}"
    if model.counts.size:
        wrong = float(model.counts[node].sum() - model.counts[node].max())
        text += f", {amount(wrong)} wrong" if wrong >= 0.05 else ""
    return text


def amount(weight: float) -> str:
    """A number of rows, which weights may make fractional."""
    return f"{weight:,.1f}".removesuffix(".0")


def outline(
    model: Model, tree: int = 0, max_depth: int | None = None, max_lines: int | None = None
) -> list[str]:
    """One tree as indented lines. A last line says so if `max_lines` cut it short."""
    lines = _outline(model, int(model.roots[tree]), max_depth)
    shown = [line.replace("\n", "\\n") for line in islice(lines, max_lines)]
    return [*shown, "..."] if next(lines, None) is not None else shown


def _outline(model: Model, root: int, max_depth: int | None) -> Iterator[str]:
    def leaf_text(node: int) -> str:
        rows = support(model, node)
        return answer(model, node) + (f" ({rows})" if rows else "")

    if model.feature[root] == LEAF:
        yield f"always: {leaf_text(root)}"
        return
    first_reached: dict[int, str] = {}
    pending = [(branch, 0) for branch in reversed(branches(model, root))]
    while pending:
        (child, condition, _, _), depth = pending.pop()
        indent = "|   " * min(depth, MAX_INDENT) + (f"[{depth}] " if depth > MAX_INDENT else "")
        if child in first_reached:
            yield f"{indent}{condition}: as for {first_reached[child]}"
            continue
        first_reached[child] = condition
        if model.feature[child] == LEAF:
            yield f"{indent}{condition}: {leaf_text(child)}"
        elif max_depth is not None and depth + 1 >= max_depth:
            yield f"{indent}{condition}: ..."
        else:
            yield indent + condition
            pending += [(branch, depth + 1) for branch in reversed(branches(model, child))]


def summary(model: Model) -> str:
    """Such as "c45 tree with 7 tests and 9 leaves"."""
    if not (centres := model.centres):
        return _trees_summary(model)
    count, inputs = len(centres), len(centres.inputs)
    words = f"{count:,} centre{'s' * (count != 1)} in {inputs:,} input{'s' * (inputs != 1)}"
    if model.link == "nearest":
        trees = len(model.roots)
        found = f", found by {trees} tree{'s' * (trees != 1)} with {(model.leaf < 0).sum():,} tests"
        return words + found * bool(len(model.target))
    return f"{_trees_summary(model)}; unknown by {words}"


def _trees_summary(model: Model) -> str:
    algorithm = model.about.get("algorithm")
    count = len(model.linear.inputs) if model.linear else 0
    term = f"linear term of {count:,} input{'s' * (count != 1)}"
    if not model.has_trees:
        return f"{algorithm} {term}" if algorithm else term
    leaves = int(np.count_nonzero(model.feature == LEAF))
    splits, trees = len(model.feature) - leaves, len(model.roots)
    kind = "tree" if trees == 1 else f"ensemble of {trees:,} trees"
    return (
        f"{algorithm or 'decision'} {kind} with "
        f"{splits:,} test{'s' * (splits != 1)} and {leaves:,} {'leaf' if leaves == 1 else 'leaves'}"
    ) + f", and a {term}" * bool(count)
