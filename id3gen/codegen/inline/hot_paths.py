"""Dividing a model between comparisons and a table, for the most speed in a given flash.

The top of each tree is written as comparisons, and a branch that leaves it enters the table. Nodes
move out of the table in the order of the time that they save for each byte, a parent before its
children: the greedy solution of a knapsack problem whose items form a tree.
"""

import heapq
import math
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from id3gen.codegen.inline.early_exit import early_exit_of
from id3gen.codegen.ir.graph import Graph, Split
from id3gen.codegen.ir.leaves import AdditiveLeaves, Leaves, VoteLeaves, answer_leaves, may_stop
from id3gen.model.model import Model


class Trade(NamedTuple):
    """Rough Cortex-M0 instructions saved at each visit, and bytes added. Only the ratios matter."""

    time: float
    size: float

    @property
    def rate(self) -> float:
        return self.time / self.size


class SplitCost(NamedTuple):
    comparison_time: float
    table_time: float
    comparison_bytes: float
    table_bytes: float


INTEGER, FLOAT = SplitCost(4, 20, 8, 3), SplitCost(6, 28, 18, 5)
ENTRY_TIME, ENTRY_BYTES, LEAF_BYTES = 12, 5, 4
WEIGHT = Trade(22, 11)  # of one class's weight in a leaf
BY_HALVES = Trade(4, 18)  # On AVR, of comparing a float's high half first.
TREE_BYTES = 16  # to call a tree's function and check for an early stop
LATE_TREE_VISITS = 0.35  # of a tree that an early stop may skip
HALVES = 2  # in place of a side, for the step that makes a split compare by halves
MIN_LOOPED_TREES = 3  # With fewer, a call for each is smaller than a loop.


@dataclass(frozen=True)
class Division:
    """Leaf `first_entry + n` of `top` enters the table at the root `n` of `cold`."""

    top: Graph  # the first trees
    first_entry: int
    looped: list[int]  # the root in `cold` of each tree after those
    cold: Leaves | None
    early_exit: Graph | None
    # The float splits that compare their high half first on AVR; by default, the most visited.
    by_halves: frozenset[Split] | None = None

    @classmethod
    def whole(cls, leaves: Leaves, early_exit: Graph | None = None) -> "Division":
        """Everything as comparisons."""
        return cls(leaves.graph, max(leaves.graph.leaves) + 1, [], None, early_exit)


class _Step(NamedTuple):
    """A node that becomes code. A shared one is a step of its own on each path."""

    node: int
    parent: int  # the index of an earlier step, or ~tree; the early exit counts as the last tree
    side: int
    in_early_exit: bool
    size: float  # estimated bytes added so far
    saving: float  # estimated time saved so far


class _Priced(NamedTuple):
    graph: Graph
    trades: dict[int, Trade]  # for each node that can become code
    best_runs: dict[int, Trade]  # each such node, with the runs below it that raise its rate

    @classmethod
    def of(cls, graph: Graph, trades: dict[int, Trade]) -> "_Priced":
        best = dict(trades)
        for node in range(len(graph.splits)):
            runs = (
                Trade(best[child].time * share, best[child].size)
                for child, share in graph.branches(node)
                if child in best
            )
            for run in sorted(runs, key=lambda run: -run.rate):
                if run.rate > best[node].rate:
                    best[node] = Trade(best[node].time + run.time, best[node].size + run.size)
        return cls(graph, trades, best)


class HotPaths:
    """A model's nodes in the order in which they should become comparisons."""

    def __init__(self, model: Model, most_bytes: int, is_avr: bool = False) -> None:
        self._is_avr = is_avr
        self._leaves, self._features = answer_leaves(model), model.schema.features
        self._graph, self._undecided = self._leaves.graph, ~model.schema.outputs
        self._stops = may_stop(model, self._leaves, "speed")
        self._is_soft = isinstance(self._leaves, VoteLeaves) and not self._leaves.is_hard_vote
        self._entry_time = ENTRY_TIME * (1 + 2 * self._is_soft)  # More registers are saved.
        self.whole = Division.whole(self._leaves, early_exit_of(model, self._leaves))
        self._most_bytes, self.may_fit_whole = most_bytes, True
        self.steps: list[_Step] = []
        self._order_steps(math.inf)

    def end_early_exit(self, steps: int) -> bool:
        """Leaves the early exit out of all later steps. False if the next is not one of its own."""
        is_next = steps < len(self.steps) and self.steps[steps].in_early_exit
        if is_next:
            self._order_steps(steps)
        return is_next

    def _order_steps(self, early_exit_end: float) -> None:
        self.steps = []
        for step in self._in_order(early_exit_end):
            if step.size > self._most_bytes:
                # The whole model keeps one copy of a much-shared subtree, and the steps do not.
                splits = len(self._graph.splits)
                is_small = splits * INTEGER.comparison_bytes <= self._most_bytes
                self.may_fit_whole = is_small and self._graph.size > 2 * splits
                break
            self.steps.append(step)

    @property
    def fewest_steps(self) -> int:
        """Fewer would not repay the calls by which the trees enter the table."""
        overhead = self._entry_time * sum(self._tree_visits())
        repaid = (n for n, step in enumerate(self.steps, 1) if step.saving > overhead)
        return next(repaid, len(self.steps) + 1)

    def division(self, steps: int) -> Division:
        """With that many of the steps taken."""
        taken = {(step.parent, step.side): n for n, step in enumerate(self.steps[:steps])}
        graph, first_entry = self._graph, self.whole.first_entry
        entries: dict[int, int] = {}

        def entry(node: int) -> int:
            return entries.setdefault(node, len(entries))

        def outside(node: int) -> int:
            return node if self._is_free(node) else ~(first_entry + entry(node))

        trees = 1 + max((~p for p, _ in taken if -len(graph.roots) <= p < 0), default=0)
        if len(graph.roots) - trees < MIN_LOOPED_TREES:
            trees = len(graph.roots)
        by_halves: set[Split] = set()
        top = self._copy(graph, range(trees), taken, outside, by_halves)
        looped = [entry(root) for root in graph.roots[trees:]]
        cold = replace(self._leaves, graph=graph.below(list(entries))) if entries else None
        early_exit = self.whole.early_exit
        if early_exit:
            places = range(len(graph.roots), len(graph.roots) + 1)
            early_exit = self._copy(
                early_exit,
                places,
                taken,
                lambda node: node if node < 0 else self._undecided,
                by_halves,
            )
        is_used = early_exit and early_exit.roots != [self._undecided]
        early_exit = early_exit if is_used else None
        return Division(top, first_entry, looped, cold, early_exit, frozenset(by_halves))

    def _copy(
        self,
        graph: Graph,
        trees: range,
        taken: dict[tuple[int, int], int],
        outside: Callable[[int], int],
        by_halves: set[Split],
    ) -> Graph:
        """The steps taken in those trees. `outside` gives the leaf in place of any other node."""
        order = [taken[~tree, 0] for tree in trees if (~tree, 0) in taken]
        for index in order:
            order += (taken[index, side] for side in (0, 1) if (index, side) in taken)
        splits: list[Split] = []
        fractions: list[float] = []
        copies: dict[int, int] = {}

        def child(parent: int, side: int, node: int) -> int:
            return copies[taken[parent, side]] if (parent, side) in taken else outside(node)

        for index in reversed(order):
            copies[index] = node = self.steps[index].node
            if node >= 0:
                left, right = (child(index, *each) for each in enumerate(graph.children[node]))
                copies[index] = left if left == right else len(splits)
                if left != right:
                    splits.append(graph.splits[node]._replace(left=left, right=right))
                    fractions.append(graph.right_fraction[node])
                    by_halves.update(splits[-1:] * ((index, HALVES) in taken))
        roots = [child(~tree, 0, root) for tree, root in zip(trees, graph.roots, strict=False)]
        return Graph(splits, roots, fractions)

    def _in_order(self, early_exit_end: float) -> Iterator[_Step]:
        """Best first, where a node is worth the best rate of any run of steps that it begins."""
        graph, early_exit = self._graph, self.whole.early_exit
        of_trees = _Priced.of(graph, self._tree_trades())
        roots = [(of_trees, *each) for each in zip(graph.roots, self._tree_visits(), strict=True)]
        if early_exit:
            of_exit = _Priced.of(early_exit, self._early_exit_trades(early_exit))
            roots.append((of_exit, early_exit.roots[0], 1.0))
        waiting: list[tuple[float, int, int, _Priced, int, float]] = []

        def offer(parent: int, side: int, part: _Priced, node: int, visits: float) -> None:
            if node in part.trades:
                rate = visits * part.best_runs[node].rate
                heapq.heappush(waiting, (-rate, parent, side, part, node, visits))

        for tree, root in enumerate(roots):
            offer(~tree, 0, *root)
        size, saving, index = 0.0, 0.0, 0
        while waiting:
            _, parent, side, part, node, visits = heapq.heappop(waiting)
            if part is not of_trees and index >= early_exit_end:
                continue
            trade = BY_HALVES if side == HALVES else part.trades[node]
            size += trade.size + TREE_BYTES * (parent < 0)
            saving += trade.time * visits
            yield _Step(node, parent, side, part is not of_trees, size, saving)
            if node >= 0 and side != HALVES:
                for side, (child, share) in enumerate(part.graph.branches(node)):
                    offer(index, side, part, child, visits * share)
                if self._is_avr and self._cost(part.graph.splits[node]) is FLOAT:
                    rate = visits * BY_HALVES.rate
                    heapq.heappush(waiting, (-rate, index, HALVES, part, node, visits))
            index += 1

    def _tree_visits(self) -> list[float]:
        """How often each tree runs, given the early exit and the early stop."""
        early_exit, leaves = self.whole.early_exit, self._leaves
        visits = [early_exit.reach(self._undecided) if early_exit else 1.0] * len(self._graph.roots)
        if self._stops and isinstance(leaves, VoteLeaves | AdditiveLeaves):
            late = bisect_right(leaves.max_after_tree, leaves.max_after_tree[-1] / 2) + 1
            visits[late:] = [LATE_TREE_VISITS * each for each in visits[late:]]
        # Of equal trees the earlier goes first, since only the last ones can share a loop.
        return [each * (1 - tree * 1e-6) for tree, each in enumerate(visits)]

    def _is_free(self, node: int) -> bool:
        """Whether it is a leaf that takes no more code than an entry to the table would."""
        return node < 0 and not self._is_soft

    def _cost(self, split: Split) -> SplitCost:
        return FLOAT if self._features[split.feature].is_float else INTEGER

    def _tree_trades(self) -> dict[int, Trade]:
        graph, trades = self._graph, {}
        if isinstance(self._leaves, VoteLeaves) and self._is_soft:
            for leaf in graph.leaves:
                weights = len(self._leaves.leaf_weights[leaf])
                trades[~leaf] = Trade(
                    self._entry_time + WEIGHT.time * weights, WEIGHT.size * weights
                )
        for node, split in enumerate(graph.splits):
            cost = self._cost(split)
            time = cost.table_time - cost.comparison_time
            size = cost.comparison_bytes - cost.table_bytes - ENTRY_BYTES
            for child, share in graph.branches(node):
                time += ENTRY_TIME * share * self._is_free(child)
                size += LEAF_BYTES if self._is_free(child) else ENTRY_BYTES
            trades[node] = Trade(time, size)
        return trades

    def _early_exit_trades(self, early_exit: Graph) -> dict[int, Trade]:
        """Each class that it returns saves all the trees, which are partly comparisons."""
        costs = list(map(self._cost, self._graph.splits))
        times = ((cost.table_time + cost.comparison_time) / 2 for cost in costs)
        of_trees = sum(time * n for time, n in zip(times, self._graph.visits, strict=True))
        trades = {}
        for node, split in enumerate(early_exit.splits):
            cost = self._cost(split)
            decided = sum(
                s for child, s in early_exit.branches(node) if self._undecided < child < 0
            )
            trades[node] = Trade(
                of_trees * decided - cost.comparison_time, cost.comparison_bytes + LEAF_BYTES
            )
        return trades
