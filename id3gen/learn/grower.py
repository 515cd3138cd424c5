"""Running the growth kernel: its memory, and one large tree on many threads."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

import numpy as np

from id3gen.learn import growth
from id3gen.learn.grown import ROOT, Grown, join
from id3gen.learn.problem import Problem
from id3gen.learn.records import (
    ENTROPY,
    ITEM,
    NODE,
    SPLIT,
    STATE,
    SUBSET,
    THRESHOLD,
    UNLIMITED,
    WAITING,
    Record,
    Scratch,
)
from id3gen.learn.sorting import COUNTERS
from id3gen.learn.splitting import MOST_CELLS
from id3gen.learn.threads import thread_pool
from id3gen.model import limits
from id3gen.model.progress import Advance

# A node is split as a task of its own if it holds this share of the rows, and this many readings.
# Neither depends on the number of threads, so neither does the tree.
LARGE_SHARE = 1 / 24
LARGE_READINGS = 50_000
FIRST_ROOM = 1 << 15


def make_scratch(problem: Problem, rules: Record, room: int) -> Scratch:
    _, levels, kinds = problem.columns
    classes = max(int(rules["classes"]), 2)
    widest = int(levels.max(initial=2, where=kinds != THRESHOLD)) + 1
    side_ends = np.cumsum((levels + 1) * (kinds == SUBSET))
    spare, cells = np.empty(room, ITEM), max(min(MOST_CELLS, room), widest * classes)
    return Scratch(
        spare=spare,
        keys=spare.view(np.int64),
        readings=spare.view(np.uint32)[5 * room :],
        table=np.zeros((3, cells)),
        cells=np.empty(min(cells, room) + 1, ITEM),
        counters=np.empty(COUNTERS, np.int32),
        sums=np.zeros((3, classes)),
        splits=np.zeros(len(levels), SPLIT),
        order=np.arange(len(levels)),
        sides=np.empty(side_ends[-1], np.int8),
        first_side=side_ends - levels - 1,
        entropies=problem.entropies if rules["criterion"] == ENTROPY else np.empty(0),
    )


def enlarged(array: np.ndarray, wanted: int) -> np.ndarray:
    """`array` if it has room for `wanted` rows, else a copy with room to spare."""
    if wanted <= len(array):
        return array
    larger = np.zeros((max(wanted, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)].view(np.uint8)[...] = array.view(np.uint8)
    return larger


def grow_serially(
    problem: Problem, rules: Record, items: np.ndarray, seed: int, depth: int = 0
) -> tuple[Grown, np.ndarray]:
    """Grow a tree on this thread. Also gives the items, in which the nodes have their ranges."""
    room = min(2 * len(items), FIRST_ROOM, 2 * int(rules["max_splits"]) + 1)
    nodes, heap = np.zeros(room, NODE), np.empty(room, WAITING)
    counts = np.zeros((room, rules["classes"]), np.float32)
    scratch = make_scratch(problem, rules, len(items))
    side_room = (1 + int(rules["surrogates"])) * len(scratch.sides)
    sides = np.empty(16 * side_room, np.int8)
    state = np.zeros(1, STATE)[0]
    state["nodes"] = state["leaves"] = 1
    state["top"], state["random"] = len(items), seed
    nodes[0]["stop"], nodes[0]["depth"] = len(items), depth
    surrogates = True if rules["surrogates"] else None
    data = problem.targets, problem.columns
    while not growth.grow(
        nodes, counts, heap, sides, items, *data, scratch, rules, state, surrogates
    ):
        advice = "Set --max-depth, --max-leaves or --min-samples-leaf."
        limits.check_limit(state["wanted_nodes"], limits.MAX_NODES, "nodes", advice)
        nodes, counts, heap = (enlarged(a, state["wanted_nodes"]) for a in (nodes, counts, heap))
        sides = enlarged(sides, state["sides"] + side_room)
        if state["wanted_items"] > len(items):
            items = enlarged(items, state["wanted_items"])
            scratch = make_scratch(problem, rules, len(items))._replace(order=scratch.order)
    used = state["nodes"]
    return Grown(nodes[:used], counts[:used], sides[: state["sides"]], ROOT), items


def grow_tree(
    problem: Problem, rules: Record, copies: np.ndarray, threads: int, advance: Advance
) -> Grown:
    """Grow one tree, whose subtrees are tasks for `threads`. Progress comes to 1 in all."""
    items = problem.items(copies)
    seed = int(np.random.SeedSequence(problem.options.seed).generate_state(1, np.uint64)[0])
    large = max(LARGE_SHARE * len(items), LARGE_READINGS / rules["features_tried"])
    if len(items) <= large or rules["max_leaves"] < UNLIMITED:
        grown = grow_serially(problem, rules, items, seed)[0]
        advance(1)
        return grown
    one_split = rules.copy()
    one_split["max_splits"] = 1

    def task(items: np.ndarray, seed: int, depth: int) -> tuple[Grown, list[Any]]:
        if len(items) <= large:
            return grow_serially(problem, rules, items, seed, depth)[0], []
        grown, items = grow_serially(problem, one_split, items, seed, depth)
        children = []
        for index, child in enumerate(grown.nodes):
            if index and child["stop"] > child["start"]:
                own = items[child["start"] : child["stop"]]
                child_seed = (seed * 0x9E3779B97F4A7C15 + (index << 40 | index)) % 2**64
                children.append((index, start(own, child_seed, int(child["depth"]))))
        return grown, children

    with thread_pool(threads) as pool:

        def start(*arguments: Any) -> Callable[[], Any]:
            if threads == 1:
                return partial(task, *arguments)
            future: Future[Any] = pool.submit(task, *arguments)
            return future.result

        return _gather(start(items, seed, 0), problem, advance)


def _gather(root: Callable[[], Any], problem: Problem, advance: Advance) -> Grown:
    """Wait for the tasks in a fixed order, and put each subtree in the place of its stub."""
    parts, stubs, size = [], [], 0
    waiting = [(0, root)]
    while waiting:
        stub, result = waiting.pop()
        part, children = result()
        waiting += [(size + index, child) for index, child in children]
        parts.append(part)
        stubs.append(stub)
        size += len(part.nodes)
        if not children:
            advance(part.nodes[0]["weight"] / parts[0].nodes[0]["weight"])
    whole = join(parts, problem.columns.kinds)
    for table in (whole.nodes, whole.counts):
        table[stubs] = table[whole.roots]
    whole.nodes["branches"][whole.roots[1:]] = 0
    return Grown(whole.nodes, whole.counts, whole.sides, ROOT)
