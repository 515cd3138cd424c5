"""The thrifty learner: forests that grow and shrink to a given number of bytes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.learn.thrift_bins import Binning, bin_features
from id3gen.learn.thrift_records import BINS, NODE, STATE, Bench, Rows
from id3gen.learn.thrift_sweep import add_forest, sweep
from id3gen.model.errors import InputError
from id3gen.model.integers import EXPONENT_RANGES

TREE_BYTES = 2.0
LEAF_CODES, MOST_LEVELS, REGRESSION_LEVELS = 128, 16, 100
UNLIMITED = 10**9
LEAST_PRICE = 5e-4
GROWTH, SHRINKAGE = 1.4, 0.85  # the most that one sweep changes the size by
SWEEP_ROWS = 50_000  # Past this the rows take turns.
FEWEST_SWEEPS = 8
BOOSTED_DEPTH = 8  # for trees that are added after the work for refitting is spent


@dataclass(frozen=True)
class Recipe:
    name: str
    reach: float  # the most that a leaf adds to a logit; below 1 it also slows a regression
    l2: float
    share: float = 1.0  # of the features, tried at a node
    depth: int = 30
    hurried_depth: int = 3  # the depth to go by where time limits the number of trees
    trees: int = UNLIMITED
    refits: bool = True  # Whether old trees change, or else the forest is boosted.
    random_cuts: bool = False


@dataclass(frozen=True, eq=False)
class Task:
    """A dataset as the learner reads it."""

    dataset: Dataset
    binning: Binning
    weights: np.ndarray  # with a mean of 1

    @classmethod
    def of(cls, dataset: Dataset, weights: np.ndarray, extra: np.ndarray | None = None) -> "Task":
        return cls(dataset, bin_features(dataset, extra), weights / weights.mean())

    def reading_only(self, kept: np.ndarray) -> "Task":
        """The task with nothing to learn from the features that the mask leaves out."""
        return replace(
            self, binning=replace(self.binning, codes=self.binning.codes * kept[:, None])
        )

    @property
    def labels(self) -> int:
        return max(len(self.dataset.schema.classes), 2)

    @cached_property
    def spread(self) -> tuple[float, float, float]:
        """Of a regression's targets: the mean, the standard deviation and the greatest distance."""
        y = self.dataset.y
        mean = float(np.average(y, weights=self.weights))
        deviation = math.sqrt(np.average((y - mean) ** 2, weights=self.weights)) or 1.0
        return mean, deviation, float(np.abs(y - mean).max())

    def scale(self, recipe: Recipe) -> tuple[int, int]:
        """The greatest weight of a leaf, and the power of two that a unit of weight stands for."""
        if not self.dataset.schema.is_regression:
            levels = min(2 ** int(math.log2(max(LEAF_CODES / self.labels, 1))), MOST_LEVELS)
            levels = 1 if recipe.trees == 1 else levels
            return levels, round(math.log2(recipe.reach / levels))
        mean, _, distance = self.spread
        least, greatest = EXPONENT_RANGES["identity"]
        step = max(distance * min(recipe.reach, 1) / REGRESSION_LEVELS, abs(mean) / 2**28, 2**least)
        if step > 2**greatest:
            raise InputError(f"{self.dataset.schema.label!r} is too large for a float. Scale it.")
        return REGRESSION_LEVELS, math.ceil(math.log2(step))

    def bias(self, recipe: Recipe) -> np.ndarray:
        """The scores before any tree, in units of weight."""
        exponent = self.scale(recipe)[1]
        if self.dataset.schema.is_regression:
            return np.array([round(math.ldexp(self.spread[0], -exponent))])
        # Small steps need the classes' shares to start from. With two classes they take no bytes.
        if recipe.trees == 1 or (recipe.reach > 1 and self.labels > 2):
            return np.zeros(self.labels, np.int32)
        logits = np.log(np.bincount(self.dataset.y, self.weights, self.labels) + 1)
        return np.ldexp(logits - logits.min(), -exponent).astype(np.int32)


@dataclass(frozen=True, eq=False)
class Forest:
    task: Task
    recipe: Recipe
    nodes: np.ndarray

    @cached_property
    def roots(self) -> np.ndarray:
        return np.flatnonzero(self.nodes["depth"] == 0)

    @cached_property
    def tests(self) -> np.ndarray:
        return np.flatnonzero(self.nodes["jump"])

    @cached_property
    def uses(self) -> np.ndarray:
        features = len(self.task.dataset.schema.features)
        return np.bincount(self.nodes["feature"][self.tests], minlength=features)

    @cached_property
    def size(self) -> float:
        """Bytes of table, as the learner reckons them."""
        extra = self.task.binning.features.extra[self.uses > 0].sum()
        return float(self.nodes["own"][self.tests].sum() + TREE_BYTES * len(self.roots) + extra)

    @cached_property
    def depths(self) -> np.ndarray:
        return np.maximum.reduceat(self.nodes["depth"], self.roots)

    @property
    def steps(self) -> int:
        """The most nodes that one answer visits."""
        return int((self.depths + 1).sum())

    @cached_property
    def gains(self) -> np.ndarray:
        """[nodes]: the loss that each test saves, were its children leaves."""
        loss, gains = self.nodes["loss"], np.zeros(len(self.nodes))
        left = self.tests + self.nodes["jump"][self.tests]
        gains[self.tests] = loss[self.tests] - loss[left] - loss[left + 1]
        return gains

    def scores(self, bins: np.ndarray) -> np.ndarray:
        scores = np.zeros((bins.shape[1], self.task.labels), np.int32)
        if not self.task.dataset.schema.is_regression:
            scores += self.task.bias(self.recipe)
        add_forest(self.nodes, np.ascontiguousarray(bins), scores)
        return scores

    def trimmed(self, cap: float) -> "Forest":
        """At most `cap` bytes, by cutting the last tests that gain least for theirs."""
        forest = self
        while forest.size > max(cap, 0):
            twigs, sizes, worth = forest.twigs
            enough = np.searchsorted(np.cumsum(sizes), forest.size - cap) + 1
            # Only a few at once, since their parents may be worth less than the rest.
            forest = forest._without(twigs[: min(enough, len(worth) // 16 + 1)])
        return forest

    def shallower(self) -> "Forest":
        """One test less on the longest walk, by cutting the last level that gains least."""
        if not self.size:
            return self
        tree = np.cumsum(self.nodes["depth"] == 0)[self.tests] - 1
        is_last = self.nodes["depth"][self.tests] == self.depths[tree] - 1
        weakest = np.bincount(tree, self.gains[self.tests] * is_last).argmin()
        return self._without(self.tests[is_last & (tree == weakest)])

    @cached_property
    def twigs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The tests with two leaves, their bytes and their gain per byte, by rising gain."""
        jump = self.nodes["jump"]
        left = self.tests + jump[self.tests]
        twigs = self.tests[(jump[left] == 0) & (jump[left + 1] == 0)]
        found, extra = self.nodes[twigs], self.task.binning.features.extra
        sizes = found["own"] + TREE_BYTES * (found["depth"] == 0)
        sizes += (extra * (self.uses == 1))[found["feature"]]
        worth = self.gains[twigs] / sizes
        order = np.argsort(worth, kind="stable")
        return twigs[order], sizes[order], worth[order]

    def _without(self, twigs: np.ndarray) -> "Forest":
        nodes, kept = self.nodes.copy(), np.ones(len(self.nodes), bool)
        left = twigs + nodes["jump"][twigs]
        kept[left] = kept[left + 1] = kept[twigs[nodes["depth"][twigs] == 0]] = False
        nodes["jump"][twigs] = 0
        places = np.cumsum(kept)
        nodes["jump"] = places[np.arange(len(nodes)) + nodes["jump"]] - places
        return replace(self, nodes=nodes[kept])


class Grower:
    """Follows one recipe on some rows of a task, within an allowance of counted work."""

    def __init__(
        self,
        task: Task,
        recipe: Recipe,
        rows: np.ndarray,
        seed: int,
        allowance: float,
        on_sweep: Callable[[float], None] = lambda work: None,
    ) -> None:
        self.forest = Forest(task, recipe, np.zeros(0, NODE))
        self.is_saturated = False  # Whether more bytes would find nothing more to learn.
        self._task, self._recipe, self._on_sweep = task, recipe, on_sweep
        self._rng = np.random.default_rng(seed)
        turns = min(len(rows) // SWEEP_ROWS, FEWEST_SWEEPS) or 1
        parts = np.array_split(self._rng.permutation(rows), turns)
        self._turns = [self._rows(np.sort(part)) for part in parts]
        self._allowance = allowance * max(len(parts[0]) / SWEEP_ROWS, 1)
        self._price, self.work = len(parts[0]) / 100, 0.0

    @property
    def spent(self) -> float:
        """The share of the allowance that is gone."""
        return self.work / self._allowance

    def resize(self, cap: float) -> Forest:
        """Move to `cap` bytes, in steps small enough for the trees to adapt."""
        while self.forest.size > cap:
            step = max(cap, self.forest.size * SHRINKAGE)
            self.forest = self.forest.trimmed(step)
            if self.forest.size and self._refits:
                self._price = max(float(self.forest.twigs[2][0]), LEAST_PRICE)
                self._sweep(step)
            if step == cap:
                return self.forest
        step = max(self.forest.size, 8.0)
        while not self.is_saturated:
            step = min(cap, step * GROWTH * (GROWTH if step < cap / 8 else 1))
            self._fill(step, 0.97 if step == cap else 0.8)
            if step == cap:
                break
        return self.forest

    def polish(self, cap: float, waves: int) -> Forest:
        """Grow past `cap` and shrink back, which replaces weak splits, while work is left."""
        for _ in range(waves if self._recipe.refits else 0):
            if self.spent > 0.6 or self.is_saturated:
                break
            self.resize(cap * GROWTH)
            self.resize(cap)
        return self.resize(cap)

    @property
    def _refits(self) -> bool:
        return self._recipe.refits and (self.spent < 1 or self._recipe.trees == 1)

    def _fill(self, cap: float, share: float) -> None:
        """Sweep at an ever lower price until the forest takes that share of `cap`."""
        while True:
            is_full = self._sweep(cap)
            is_close = self.forest.size > 0.8 * cap
            self._price *= 1.05 if is_full else 0.75 if is_close else 0.5
            self.is_saturated = self._price < LEAST_PRICE or self.spent > 1.5
            if is_full or self.forest.size > share * cap or self.is_saturated:
                return

    def _sweep(self, cap: float) -> bool:
        """Returns whether the cap turned a split away."""
        forest, features = self.forest, self._task.binning.features
        rows = self._turns[0]
        self._turns = [*self._turns[1:], rows]
        # Many splits of a lone tree gain just the same, and only trimming can keep some of them.
        room = cap * 2 if self._recipe.trees == 1 else cap
        new = np.empty(len(forest.nodes) + 2 * int(room / features.least.min()) + 2, NODE)
        bench = self._bench(rows, room, len(new))
        roots = np.append(forest.roots, len(forest.nodes))
        count = sweep(bench, rows, features, forest.nodes, roots, new)
        grown = replace(forest, nodes=new[:count].copy())
        self.forest = grown.trimmed(cap)
        before = min(self.spent, 1)
        self.work += bench.state["work"][0] + 20 * len(rows.weights) * len(forest.roots)
        self._on_sweep(min(self.spent, 1) - before)
        return bool(bench.state["is_full"][0]) or grown.size > cap

    def _rows(self, rows: np.ndarray) -> Rows:
        task, y = self._task, self._task.dataset.y[rows]
        labels, targets = y, np.zeros(len(rows))
        if task.dataset.schema.is_regression:
            start = math.ldexp(task.bias(self._recipe)[0], task.scale(self._recipe)[1])
            labels, targets = targets, (y - start) / task.spread[1]
        return Rows(
            np.ascontiguousarray(task.binning.codes[:, rows]),
            labels.astype(np.int32),
            targets.astype(np.float32),
            task.weights[rows].astype(np.float32),
        )

    def _state(self, cap: float) -> np.ndarray:
        task, recipe = self._task, self._recipe
        regression = task.dataset.schema.is_regression
        levels, exponent = task.scale(recipe)
        state = np.zeros(1, STATE)
        for name, value in {
            "regression": regression,
            "refits": self._refits,
            "random_cuts": recipe.random_cuts,
            "levels": levels,
            "max_depth": recipe.depth if self._refits else min(recipe.depth, BOOSTED_DEPTH),
            "max_trees": recipe.trees,
            "step": 2.0**exponent / (task.spread[1] if regression else 1),
            "rate": min(recipe.reach, 1) if regression else 1,
            "l2": recipe.l2,
            "share": recipe.share,
            "tree_size": TREE_BYTES,
            "price": self._price,
            "spare": cap - self.forest.size,
            "random": self._rng.integers(2**63),
        }.items():
            state[name] = value
        return state

    def _bench(self, rows: Rows, cap: float, nodes: int) -> Bench:
        state, count, labels = self._state(cap), len(rows.weights), self._task.labels
        step, regression = float(state["step"][0]), state["regression"][0]
        lifts = np.arange(state["levels"][0] + 1) * step
        tree = np.empty(nodes * 4 + 1024, NODE)
        return Bench(
            state=state,
            lifts=(lifts if regression else np.exp(lifts)).astype(np.float32),
            decays=np.exp(-np.arange(0, 0 if regression else 20, step)).astype(np.float32),
            scores=self.forest.scores(rows.bins),
            shares=np.empty((count, labels), np.float32),
            rests=np.empty(count, np.float32),
            slopes=np.empty((count, 2 * labels), np.float32),
            weights=np.empty(count, np.float32),
            sample=np.empty(count, np.uint32),
            others=np.empty(count, np.uint32),
            stakes=np.empty(count, np.float32),
            tree=tree,
            queue=np.empty(len(tree), np.int32),
            sums=np.empty((BINS + 2, 2 * labels), np.float32),
            line=np.empty(BINS, np.float32),
            order=np.empty(BINS + 1, np.int32),
            seen=np.zeros(BINS, bool),
            uses=self.forest.uses.copy(),
        )
