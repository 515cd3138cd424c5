"""The speed back end: a graph as C functions of nested `if` statements."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from heapq import nlargest
from itertools import cycle
from typing import Any, NamedTuple

from id3gen.codegen.c.literals import c_integer, integer_type
from id3gen.codegen.c.names import CNames
from id3gen.codegen.form import Target
from id3gen.codegen.inline.hot_paths import Division
from id3gen.codegen.ir.graph import LEFT, NEVER, RIGHT, Graph, Split, key_value, set_members
from id3gen.codegen.ir.leaves import Leaves, VoteLeaves
from id3gen.model import describe
from id3gen.model.float_keys import INFINITY_KEY
from id3gen.model.schema import Schema

# Compilers take more than linear time over a function, so a large model is divided into several.
SPLITS_PER_FUNCTION, SPLITS_PER_STAGE, MAX_SPLITS_UNSTAGED = 600, 100, 2000
# A subtree with several parents is written out at each, unless it is larger than this.
MAX_COPIED_SPLITS = 24
MAX_SPLITS_IN_A_SHORT_BRANCH = 6
# The most visited float splits are hot: on AVR they compare the top bytes first.
MAX_HOT_SPLITS, MIN_HOT_VISITS = 1000, 0.005
MAX_HOT_KEY = 0x7EFFFFFF  # From the next float up, the top byte is also a NaN's.
SPLITS_IN_A_SHORT_JUMP = 20
# How often to emit SLACK(), which offsets avr-gcc's miscounted branch lengths.
SPLITS_PER_SLACK = 10
# A Thumb-1 load has an offset of up to this many elements; a signed 8- or 16-bit load has none.
MAX_LOAD_OFFSET, MAX_EXTRA_POINTERS, MIN_POINTER_VISITS = 32, 2, 2
TYPES_WITHOUT_OFFSET = (None, "int8_t", "int16_t")
MIN_SPLITS_PER_CACHED_READING = 3
MAX_UNROLLED_CLASSES = 32
NAN_SUFFIXES = {LEFT: "BELOW", RIGHT: "ABOVE", NEVER: "NEVER"}

Statement = tuple[str, str, Any]  # (kind, indent, operand for the template)


class Condition(NamedTuple):
    input: int
    pointer: int  # the index of the input at which its base pointer starts, or 0
    threshold: Any  # a literal, a code, or the (first code, mask) of each 16 codes of a set
    right: bool  # Whether it holds for the split's right child, or for its left.
    hot: bool
    missing: str  # the suffix of the C constant that says where NaN goes
    comment: str
    reloads: bool  # Whether the input is an integer that an AVR should load again at each test.
    leaf: int | None = None  # where it leads if it holds, if that is a leaf


class Function(NamedTuple):
    number: int
    noinline: bool
    statements: list[Statement]
    pointers: list[int]  # the first input of each extra pointer that it reads through
    reads_x: bool  # Whether any split reads through the first pointer.
    adds_votes: bool = False  # Whether its leaves add to the votes themselves.

    @property
    def leaves(self) -> list[int]:
        ends = (getattr(o, "leaf", o) for kind, _, o in self.statements if kind != "call")
        return [leaf for leaf in ends if leaf is not None]


@dataclass(frozen=True)
class InlineCode:
    functions: list[Function]  # each before its callers
    trees: list[Function]
    stages: list[list[int]]
    first_entry: int  # From here up a leaf enters the table, as in a Division.
    looped: list[int]
    early_exit: Function | None
    max_steps: int
    kinds: set[str]  # of all the statements
    caches_readings: bool  # Whether it pays to hold them in registers from tree to tree.
    unrolls_classes: bool
    vote_words: int  # how many 32-bit stores clear the votes, or 0
    first_voter: Function | None  # the first tree, if it can store its vote instead of adding it


def branches(
    leaves: Leaves, division: Division, schema: Schema, names: CNames, target: Target
) -> InlineCode:
    graph, first = division.top, division.early_exit
    noinline = _noinline_roots(graph)
    numbers = {node: number for number, node in enumerate(sorted(noinline.union(graph.roots)))}
    builder_of = partial(_FunctionBuilder, schema, names, target, division.by_halves)
    builder = builder_of(graph, {node: numbers[node] for node in noinline})
    functions = {node: builder.function(node, number) for node, number in numbers.items()}
    for node in _vote_adding_functions(leaves, graph.roots, functions):
        functions[node] = functions[node]._replace(adds_votes=True)
    written, early_exit, max_steps = list(functions.values()), None, leaves.graph.max_steps
    if first:
        early_exit = builder_of(first, {}).function(first.roots[0], 0)
        written.append(early_exit)
        max_steps += first.max_steps
    inputs = {split.feature for split in graph.splits}
    unrolls_classes = 1 < schema.outputs <= MAX_UNROLLED_CLASSES
    return InlineCode(
        functions=list(functions.values()),
        trees=[functions[root] for root in graph.roots],
        stages=_stages(graph),
        first_entry=division.first_entry,
        looped=division.looped,
        early_exit=early_exit,
        max_steps=max_steps,
        kinds={kind for function in written for kind, _, _ in function.statements},
        caches_readings=sum(graph.mean_steps) > MIN_SPLITS_PER_CACHED_READING * len(inputs),
        unrolls_classes=unrolls_classes,
        vote_words=_vote_words(leaves) if unrolls_classes else 0,
        first_voter=functions[graph.roots[0]] if _first_tree_sets_vote(leaves, graph) else None,
    )


def _vote_adding_functions(
    leaves: Leaves, roots: list[int], functions: dict[int, Function]
) -> list[int]:
    """The functions whose leaves add to the votes.

    A hard vote is quickest counted at its leaf, unless the early-stopping check needs its class
    next.
    """
    if not isinstance(leaves, VoteLeaves):
        return []
    if not leaves.is_hard_vote:
        return list(functions)
    return [
        root
        for root, max_votes in zip(roots, leaves.max_after_tree, strict=False)
        if max_votes <= leaves.majority
        and not functions[root].noinline
        and all(kind != "call" for kind, _, _ in functions[root].statements)
    ]


def _first_tree_sets_vote(leaves: Leaves, graph: Graph) -> bool:
    first, *others = graph.roots
    is_hard_vote = isinstance(leaves, VoteLeaves) and leaves.is_hard_vote and not any(leaves.start)
    return is_hard_vote and first not in others


def _vote_words(leaves: Leaves) -> int:
    """The 32-bit words that the votes fill, if they are bytes that start at 0; else 0.

    C's aliasing rules let only bytes be read where a word was written.
    """
    if not isinstance(leaves, VoteLeaves) or any(leaves.start):
        return 0
    are_bytes = integer_type(leaves.low, leaves.high).endswith("int8_t")
    return -(-len(leaves.start) // 4) * are_bytes


def _base_pointers(graph: Graph, names: CNames) -> set[int]:
    """The offsets into the input array at which an extra base pointer saves time."""
    if names.array_type in TYPES_WITHOUT_OFFSET:
        return set()
    visits: dict[int, float] = defaultdict(float)
    for split, count in zip(graph.splits, graph.visits, strict=True):
        visits[split.feature - split.feature % MAX_LOAD_OFFSET] += count
    worthwhile = [first for first in visits if first and visits[first] > MIN_POINTER_VISITS]
    return set(nlargest(MAX_EXTRA_POINTERS, worthwhile, key=visits.__getitem__))


def _noinline_roots(graph: Graph) -> set[int]:
    """The splits that start a function of their own: large or much-shared subtrees."""
    parents = Counter(child for pair in graph.children for child in pair)
    noinline: set[int] = set()
    inline: list[int] = []  # Per split, how many splits are written out where it is.
    for node, pair in enumerate(graph.children):
        children = sorted((inline[child], child) for child in pair if child >= 0)
        size = 1 + sum(count for count, _ in children)
        if size > SPLITS_PER_FUNCTION:
            count, larger = children[-1]
            noinline.add(larger)
            inline[larger], size = 0, size - count
        if parents[node] > 1 and size > MAX_COPIED_SPLITS:
            noinline.add(node)
            size = 0
        inline.append(size)
    return noinline


def _stages(graph: Graph) -> list[list[int]]:
    """Runs of trees that each get a function; none if all the trees fit in one."""
    if min(graph.size, len(graph.roots) * SPLITS_PER_FUNCTION) <= MAX_SPLITS_UNSTAGED:
        return []
    stages: list[list[int]] = []
    room = 0
    for tree, root in enumerate(graph.roots):
        size = 1 + (root >= 0 and graph.subtree_sizes[root])
        if size > room:
            stages.append([])
            room = SPLITS_PER_STAGE
        stages[-1].append(tree)
        room -= size
    return stages


class _FunctionBuilder:
    def __init__(
        self,
        schema: Schema,
        names: CNames,
        target: Target,
        by_halves: frozenset[Split] | None,
        graph: Graph,
        calls: dict[int, int],
    ) -> None:
        self._graph, self._features, self._names, self._calls = graph, schema.features, names, calls
        busiest = nlargest(MAX_HOT_SPLITS, range(len(graph.splits)), key=graph.visits.__getitem__)
        self._hot = {node for node in busiest if graph.visits[node] >= MIN_HOT_VISITS}
        if by_halves is not None:
            self._hot = {node for node, split in enumerate(graph.splits) if split in by_halves}
        self._hot = self._hot if target.may_be_avr else set()
        self._base_pointers = _base_pointers(graph, names) if target.may_be_thumb_1 else set()
        self._may_be_avr = target.may_be_avr
        self._is_staged = bool(_stages(graph))  # Each stage would save the registers anew.
        self._slack = cycle(
            [False] * (SPLITS_PER_SLACK - 1)
            + [graph.size > SPLITS_IN_A_SHORT_JUMP and target.may_be_avr]
        )

    def function(self, root: int, number: int) -> Function:
        statements = self._body(root)
        pointers = {
            operand.pointer for _, _, operand in statements if isinstance(operand, Condition)
        }
        return Function(
            number, root in self._calls, statements, sorted(pointers - {0}), 0 in pointers
        )

    def _body(self, root: int) -> list[Statement]:
        """One child is nested and the other follows, so even a long chain stays flat."""
        statements: list[Statement] = []
        pending: list[tuple[int | None, str]] = [(root, "    ")]
        while pending:
            node, indent = pending.pop()
            if node is None:
                statements.append(("end", indent, None))
            elif node < 0:
                statements.append(("leaf", indent, ~node))
            elif node in self._calls and node != root:
                statements.append(("call", indent, self._calls[node]))
            else:
                kind, condition = self._condition(node)
                if next(self._slack):
                    statements.append(("slack", indent, None))
                after, nested = self._graph.children[node][:: 1 if condition.right else -1]
                pending.append((after, indent))
                if nested < 0:
                    condition = condition._replace(leaf=~nested)
                else:
                    pending += (None, indent), (nested, indent + "    ")
                statements.append((kind, indent, condition))
        return statements

    def _nests_right(self, node: int) -> bool:
        """Nests the smaller child if that keeps the branch over it short; else the likelier."""
        left, right = (
            child >= 0 and self._graph.subtree_sizes[child] for child in self._graph.children[node]
        )
        smaller, larger = sorted((left, right))
        if larger <= MAX_SPLITS_IN_A_SHORT_BRANCH or smaller > SPLITS_IN_A_SHORT_JUMP:
            return self._graph.right_fraction[node] > 0.5
        return right < left

    def _condition(self, node: int) -> tuple[str, Condition]:
        split, right, hot = self._graph.splits[node], self._nests_right(node), node in self._hot
        feature, name = self._features[split.feature], self._names.fields[split.feature]
        comment = name if self._names.array_type else ""
        threshold: Any
        if split.is_set:
            kind, threshold = _set_split(split.threshold)
            if kind == "set" and split.threshold.bit_count() <= describe.MAX_NAMED_CATEGORIES:
                named = ", ".join(
                    describe.reading(feature, code) for code in set_members(split.threshold)
                )
                comment = f"{name} is {'' if right else 'not '}one of {named}"
        elif feature.is_float:
            kind, threshold = (
                "float",
                f"0x{abs(split.threshold) | (split.threshold < 0) << 31:08X}u",
            )
            number = describe.number(feature, key_value(feature, split.threshold))
            hot = hot and abs(split.threshold) < MAX_HOT_KEY
            comment = f"{name} {'>' if right else '<='} {number}"
            if split.threshold == INFINITY_KEY and split.missing == RIGHT:
                comment = f"{name} is {'' if right else 'not '}NaN"
        else:
            kind, threshold = "integer", c_integer(split.threshold, feature.type)
            if split.missing == (LEFT if feature.type.startswith("u") else RIGHT):
                kind = "or missing" if right == (split.missing == RIGHT) else "and present"
        is_costly_to_hold = feature.type == "int32" or (self._is_staged and kind == "integer")
        reloads = is_costly_to_hold and self._may_be_avr
        first = split.feature - split.feature % MAX_LOAD_OFFSET
        pointer, missing = first * (first in self._base_pointers), NAN_SUFFIXES[split.missing]
        return kind, Condition(
            split.feature, pointer, threshold, right, hot, missing, comment, reloads
        )


def _set_split(mask: int) -> tuple[str, Any]:
    if mask.bit_count() == 1:
        return "equal", mask.bit_length() - 1
    firsts = sorted({code // 16 * 16 for code in set_members(mask)})
    return "set", [(first, mask >> first & 0xFFFF) for first in firsts]
