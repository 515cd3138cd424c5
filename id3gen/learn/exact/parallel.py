"""Running the growth kernel: its memory, and one large tree on many threads."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from id3gen.common import limits
from id3gen.common.progress import Advance
from id3gen.common.threads import LONG_CALL_READINGS, interruptibly, result_of, thread_pool
from id3gen.learn.exact import builder
from id3gen.learn.exact.screening import can_screen, make_screen
from id3gen.learn.exact.sorting import COUNTERS
from id3gen.learn.exact.splitter import MAX_CELLS
from id3gen.learn.kernels.records import (
    HEAP_ENTRY,
    NODE,
    SAMPLE,
    SPLIT,
    STATE,
    UNLIMITED,
    Record,
    Scratch,
)
from id3gen.learn.problem import Problem
from id3gen.learn.to_model.grown import ROOT, GrownTrees, join

# A node is split as a task of its own if it holds this share of the rows, and this many values.
# Neither depends on the number of threads, so neither does the tree.
LARGE_SHARE = 1 / 24
LARGE_VALUES, LARGE_SCREENED_VALUES = 50_000, 600_000
CACHE_BYTES = 1 << 24
INITIAL_NODES = 1 << 13
SHORTCUT_ROWS = 1000  # On a smaller table, the shortcuts to sorting are not worth compiling.


def make_scratch(problem: Problem, params: Record, spare: np.ndarray) -> Scratch:
    features, classes = len(problem.columns.levels), max(int(params["classes"]), 2)
    widest, first_side, sides = problem.category_layout
    capacity = len(spare)
    cells = max(min(MAX_CELLS, capacity), widest * classes)
    return Scratch(
        spare=spare,
        keys=spare.view(np.int64),
        codes=spare.view(np.uint32)[5 * capacity :],
        table=np.zeros((3, cells)),
        cells=np.empty(min(max(cells, capacity // 8), capacity) + 1, SAMPLE),
        counters=np.empty(COUNTERS, np.int32),
        sums=np.zeros((3, classes)),
        splits=np.zeros(features, SPLIT),
        order=np.arange(features),
        sides=np.empty(sides, np.int8),
        first_side=first_side,
        entropies=problem.entropies,
    )


def enlarged(array: np.ndarray, wanted: int) -> np.ndarray:
    """`array` if it has `wanted` rows, else a copy of at least twice the length."""
    if wanted <= len(array):
        return array
    larger = np.zeros((max(wanted, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)].view(np.uint8)[...] = array.view(np.uint8)
    return larger


def grow_serially(
    problem: Problem,
    params: Record,
    samples: np.ndarray,
    seed: int,
    depth: int = 0,
    spare: np.ndarray | None = None,
) -> tuple[GrownTrees, np.ndarray]:
    """Grow a tree on this thread. Also returns the samples that the nodes' ranges refer to."""
    capacity = min(2 * len(samples), INITIAL_NODES, 2 * int(params["max_splits"]) + 1)
    nodes, heap = np.zeros(capacity, NODE), np.empty(capacity, HEAP_ENTRY)
    counts = np.zeros((capacity, params["classes"]), np.float32)
    scratch = make_scratch(problem, params, np.empty_like(samples) if spare is None else spare)
    sides_per_node = (1 + int(params["surrogates"])) * len(scratch.sides)
    sides = np.empty(16 * sides_per_node, np.int8)
    state = np.zeros(1, STATE)[0]
    state["nodes"] = state["leaves"] = 1
    state["top"], state["random"] = len(samples), seed
    nodes[0]["stop"], nodes[0]["depth"] = len(samples), depth
    surrogates = True if params["surrogates"] else None
    # A random threshold is a shortcut too: it leaves three codes to count, and none to sort.
    is_large = len(problem.dataset) >= SHORTCUT_ROWS
    has_shortcuts = is_large or params["random_thresholds"]
    screen = make_screen(problem.columns, params, samples) if has_shortcuts else None
    data = problem.targets, problem.columns
    is_long = len(samples) * params["max_features"] > LONG_CALL_READINGS
    grow: Callable[..., bool] = partial(interruptibly, builder.grow) if is_long else builder.grow
    while not grow(
        nodes, counts, heap, sides, samples, *data, scratch, params, state, surrogates, screen
    ):
        advice = "Set --max-depth, --max-leaves or --min-samples-leaf."
        limits.check_limit(state["wanted_nodes"], limits.MAX_NODES, "nodes", advice)
        nodes, counts, heap = (enlarged(a, state["wanted_nodes"]) for a in (nodes, counts, heap))
        sides = enlarged(sides, state["sides"] + sides_per_node)
        if state["wanted_samples"] > len(samples):
            samples = enlarged(samples, state["wanted_samples"])
            scratch = make_scratch(problem, params, np.empty_like(samples))._replace(
                order=scratch.order
            )
    problem.depths_needed.add(int(state["depth_needed"]))
    used = state["nodes"]
    return GrownTrees(nodes[:used], counts[:used], sides[: state["sides"]], ROOT), samples


def grow_tree(
    problem: Problem, params: Record, sample_counts: np.ndarray, threads: int, advance: Advance
) -> GrownTrees:
    """Grow one tree, whose subtrees are tasks for `threads`. Progress comes to 1 in all."""
    samples = problem.samples(sample_counts)
    values = LARGE_SCREENED_VALUES if can_screen(problem.columns, params, samples) else LARGE_VALUES
    large = max(LARGE_SHARE * len(samples), values / params["max_features"])
    if len(samples) <= large or params["max_leaves"] < UNLIMITED:
        grown = grow_serially(problem, params, samples, _mixed(problem.options.seed, 0))[0]
        advance(1)
        return grown
    parts, placeholders = _grow_parts(problem, params, samples, large, threads, advance)
    del samples
    joined = join(parts, problem.columns.kinds)
    for table in (joined.nodes, joined.counts):
        table[placeholders] = table[joined.roots]
    joined.nodes["branches"][joined.roots[1:]] = 0
    return GrownTrees(joined.nodes, joined.counts, joined.sides, ROOT)


def _grow_parts(
    problem: Problem,
    params: Record,
    samples: np.ndarray,
    large: float,
    threads: int,
    advance: Advance,
) -> tuple[list[GrownTrees], list[int]]:
    """The parts of a tree in a fixed order, and the node of earlier parts that each replaces."""
    one_split = params.copy()
    one_split["max_splits"] = 1

    with thread_pool(threads) as pool:
        seed = _mixed(problem.options.seed, 0)
        tasks = _Tasks(problem, params, one_split, large, pool if threads > 1 else None)
        waiting = [(0, tasks.start(samples, np.empty_like(samples), seed, 0))]
        parts, placeholders, size = list[GrownTrees](), [], 0
        while waiting:
            placeholder, result = waiting.pop()
            part, children = result()
            waiting += [(size + index, child) for index, child in children]
            parts.append(part)
            placeholders.append(placeholder)
            size += len(part.nodes)
            if not children:
                advance(part.nodes[0]["weight"] / parts[0].nodes[0]["weight"])
    return parts, placeholders


@dataclass(frozen=True)
class _Tasks:
    """A large node's task makes one split and starts its children's. Any other grows to the end."""

    problem: Problem
    params: Record
    one_split: Record
    large: float
    pool: Executor | None

    def start(self, *arguments: Any) -> Callable[[], Any]:
        task = partial(self._run, *arguments)
        return task if self.pool is None else partial(result_of, self.pool.submit(task))

    def _run(
        self, samples: np.ndarray, spare: np.ndarray, seed: int, depth: int
    ) -> tuple[GrownTrees, list]:
        if len(samples) <= self.large:
            return self._finish(samples, spare, seed, depth), []
        grown, moved = grow_serially(self.problem, self.one_split, samples, seed, depth, spare)
        spare = spare if moved is samples else np.empty_like(moved)
        children = []
        for index, child in enumerate(grown.nodes[1:], 1):
            own = slice(child["start"], child["stop"])
            if own.stop > own.start:
                arguments = moved[own], spare[own], _mixed(seed, index), int(child["depth"])
                children.append((index, self.start(*arguments)))
        return grown, children

    def _finish(self, samples: np.ndarray, spare: np.ndarray, seed: int, depth: int) -> GrownTrees:
        problem, codes = self.problem, self.problem.columns.codes
        scattered = depth and codes.nbytes > CACHE_BYTES and depth + 1 < self.params["max_depth"]
        if not scattered:
            return grow_serially(problem, self.params, samples, seed, depth, spare)[0]
        # Rows that lie far apart cost a cache miss at every level, so they are copied together.
        rows = samples["row"].astype(np.intp)
        samples["row"] = np.arange(len(rows))
        columns = problem.columns._replace(codes=codes.take(rows, axis=1))
        gathered = replace(problem, columns=columns, targets=problem.targets[rows])
        grown = grow_serially(gathered, self.params, samples, seed, depth, spare)[0]
        for field in ("low_row", "high_row"):
            grown.nodes[field] = rows[grown.nodes[field]]
        return grown


def _mixed(seed: int, index: int) -> int:
    return (seed ^ seed >> 29 ^ index + 1) * 0x9E3779B97F4A7C15 % 2**64
