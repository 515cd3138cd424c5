"""The speed back end: a graph as functions of nested comparisons."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from id3gen.codegen.literals import c_integer
from id3gen.codegen.lowering import LEFT, NEVER, RIGHT, Graph, Test, key_value, members
from id3gen.codegen.names import CNames
from id3gen.model import describe
from id3gen.model.schema import Feature, Schema

# Compilers take more than linear time over a function, so a large tree is cut into several.
TESTS_PER_FUNCTION = 600
# A subtree with several parents is written out at each, unless it is larger than this.
MOST_COPIED_TESTS = 24
NAN_WORDS = {LEFT: "BELOW", RIGHT: "ABOVE", NEVER: "NEVER"}

Statement = tuple[str, str, Any]  # what kind, its indent, and what the template needs for it


class Condition(NamedTuple):
    input: int
    cut: Any  # a literal, a code, or the (first code, mask) of each page of a set
    right: bool  # Whether it holds for the test's right child, or for its left.
    usual: bool
    missing: str
    words: str


class Function(NamedTuple):
    number: int
    apart: bool  # Whether compilers must not inline it.
    statements: list[Statement]


@dataclass(frozen=True)
class Branches:
    functions: list[Function]  # each before its callers
    trees: list[int]  # the number of each tree's function
    reads_floats: bool
    reads_sets: bool


def branches(graph: Graph, schema: Schema, names: CNames) -> Branches:
    apart = _set_apart(graph)
    numbers = {node: number for number, node in enumerate(sorted(apart.union(graph.roots)))}
    calls = {node: numbers[node] for node in apart}
    functions = [
        Function(number, node in apart, _statements(graph, node, calls, schema, names))
        for node, number in numbers.items()
    ]
    kinds = {kind for function in functions for kind, _, _ in function.statements}
    trees = [numbers[root] for root in graph.roots]
    return Branches(functions, trees, "float" in kinds, "set" in kinds)


def _set_apart(graph: Graph) -> set[int]:
    """The tests that start a function which is called, and not inlined."""
    parents = Counter(child for test in graph.tests for child in test[4:])
    apart, inline = set(), []  # Per test, how many tests are written out where it is.
    for node, test in enumerate(graph.tests):
        children = sorted((inline[child], child) for child in test[4:] if child >= 0)
        size = 1 + sum(count for count, _ in children)
        if size > TESTS_PER_FUNCTION:
            count, larger = children[-1]
            apart.add(larger)
            inline[larger], size = 0, size - count
        if parents[node] > 1 and size > MOST_COPIED_TESTS:
            apart.add(node)
            size = 0
        inline.append(size)
    if len(graph.tests) > 10 * TESTS_PER_FUNCTION:
        apart.update(root for root in graph.roots if root >= 0)
    return apart


def _statements(
    graph: Graph, root: int, calls: dict[int, int], schema: Schema, names: CNames
) -> list[Statement]:
    """The smaller child is nested and the other follows, so even a long chain stays flat."""
    statements: list[Statement] = []
    pending: list[tuple[int | None, str]] = [(root, "    ")]
    while pending:
        node, indent = pending.pop()
        if node is None:
            statements.append(("end", indent, None))
        elif node < 0:
            statements.append(("leaf", indent, ~node))
        elif node in calls and node != root:
            statements.append(("call", indent, calls[node]))
        else:
            test = graph.tests[node]
            left, right = (0 if child < 0 else graph.sizes[child] for child in test[4:])
            nested, after = test[4:] if left <= right else test[:3:-1]
            usual = (graph.right_share[node] > 0.5) == (right < left)
            feature, name = schema.features[test.feature], names.fields[test.feature]
            label = name if names.array_type or feature.is_float else ""
            kind, condition = _condition(test, feature, label, right < left, usual)
            statements.append((kind, indent, condition))
            pending += (after, indent), (None, indent), (nested, indent + "    ")
    return statements


def _condition(
    test: Test, feature: Feature, label: str, right: bool, usual: bool
) -> tuple[str, Condition]:
    cut: Any
    words = label
    if test.is_set:
        kind, cut = _set_test(test.cut)
    elif feature.is_float:
        kind, cut = "float", f"0x{abs(test.cut) | (test.cut < 0) << 31:08X}u"
        number = describe.number(feature, key_value(feature, test.cut))
        words = f"{label} {'>' if right else '<='} {number}"
    else:
        kind, cut = "integer", c_integer(test.cut, feature.type)
        if test.missing == (LEFT if feature.type.startswith("u") else RIGHT):
            kind = "or missing" if right == (test.missing == RIGHT) else "and present"
    return kind, Condition(test.feature, cut, right, usual, NAN_WORDS[test.missing], words)


def _set_test(mask: int) -> tuple[str, Any]:
    if mask.bit_count() == 1:
        return "equal", mask.bit_length() - 1
    firsts = sorted({code // 16 * 16 for code in members(mask)})
    return "set", [(first, mask >> first & 0xFFFF) for first in firsts]
