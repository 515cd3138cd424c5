"""Growing and shrinking a compact ensemble to a given size, along its regularisation path.

Each TAO pass minimises loss + penalty * bytes, starting from the last ensemble. The penalty falls
until the ensemble fills its size limit, and rises when it must shrink.
"""

from collections.abc import Callable

import numpy as np

from id3gen.learn.compact import constants
from id3gen.learn.compact.dataset import BinnedDataset, TrainingSet
from id3gen.learn.compact.ensemble import CompactEnsemble
from id3gen.learn.compact.preset import UNLIMITED, Preset
from id3gen.learn.compact.records import BINS, NODE, STATE, Batch, BinnedFeatures, TaoWorkspace
from id3gen.learn.compact.row_sums import padded
from id3gen.learn.compact.tao import tao_pass


class EnsembleGrower:
    """Trains one preset on one training set, within a limit on counted work.

    `on_pass` is called after each pass, with the fraction of the work limit that the pass used.
    """

    def __init__(
        self,
        data: BinnedDataset,
        preset: Preset,
        training_set: TrainingSet,
        seed: int,
        work_limit: float,
        on_pass: Callable[[float], None] = lambda spent: None,
    ) -> None:
        self.ensemble = CompactEnsemble(data, preset, np.zeros(0, NODE))
        self.is_saturated = False  # Whether a larger size limit would add nothing.
        self.work = 0.0
        self._data, self._preset, self._on_pass = data, preset, on_pass
        self._rng = np.random.default_rng(seed)
        n_rows = len(training_set.y)
        n_batches = min(n_rows // constants.BATCH_ROWS, constants.MAX_BATCHES) or 1
        parts = np.array_split(self._rng.permutation(n_rows), n_batches)
        subsets = [training_set.take(np.sort(part)) for part in parts]
        self._batches = [(self._batch(subset), subset.start) for subset in subsets]
        self._first_subset = subsets[0]
        # The last pass's result and its scores, which spare the next pass from computing them.
        self._scored: tuple[CompactEnsemble, np.ndarray] | None = None
        # A table that is both long and wide tries fewer features at a node, and is given more work.
        batch_rows, n_features = len(parts[0]), len(data.binning.bins)
        affordable = max(constants.TYPICAL_CELLS / batch_rows, constants.MIN_FEATURES_OF_WIDE_TABLE)
        tried = min(n_features, affordable)
        per_node = max(preset.max_features * tried, constants.MIN_FEATURES_PER_NODE)
        self._max_features = per_node / n_features
        self._work_limit = work_limit * max(batch_rows * tried / constants.TYPICAL_CELLS, 1)
        self._penalty = batch_rows / constants.INITIAL_ROWS_PER_PENALTY
        self._min_split_bytes = float(data.binning.features.min_split_bytes.min())
        self._state = self._initial_state()
        tables = data.objective.kernel_tables(self._state["max_value"][0], self._state["unit"][0])
        self._leaf_effects, self._exp_table = (table.astype(np.float32) for table in tables)

    @property
    def spent(self) -> float:
        """The fraction of the work limit that is used. Past 1, passes only add trees."""
        return self.work / self._work_limit

    @property
    def is_out_of_work(self) -> bool:
        """Whether it can neither refit its trees nor add more."""
        if not self._refits and len(self.ensemble.roots) >= self._preset.max_trees:
            return True
        return self.spent > constants.MAX_SPENT

    def resize(self, size_limit: float) -> CompactEnsemble:
        """Grow or shrink to `size_limit` bytes, in steps small enough for the trees to adapt."""
        size_limit, before = max(size_limit, 0), self.ensemble.size
        while self.ensemble.size > size_limit:
            self._shrink(max(size_limit, self.ensemble.size * constants.SHRINK_FACTOR))
        if before > size_limit and self.ensemble.size > constants.SHRUNK_FILL * size_limit:
            return self.ensemble
        size, growth = max(self.ensemble.size, constants.INITIAL_SIZE), constants.GROWTH_FACTOR
        while not self.is_saturated:
            is_far = size < size_limit * constants.FAST_GROWTH_FRACTION
            size = min(size_limit, size * growth * (growth if is_far else 1))
            self._grow(size, constants.FINAL_FILL if size == size_limit else constants.STEP_FILL)
            if size == size_limit:
                break
        return self.ensemble

    def refine(self, size_limit: float, cycles: int) -> CompactEnsemble:
        """Resize, then grow past the limit and shrink back, which replaces weak splits.

        Not every cycle helps, so the ensemble of least training error is kept.
        """
        results = [self.resize(size_limit)]
        for _ in range(cycles):
            if self.spent > constants.MAX_SPENT_TO_REFINE or self.is_saturated:
                break
            self.resize(size_limit * constants.REFINE_OVERSHOOT)
            results.append(self.resize(size_limit))
        if len(results) > 1:
            self.ensemble = min(results, key=self._training_error)
        return self.ensemble

    def _training_error(self, ensemble: CompactEnsemble) -> float:
        """The mean squared error, or for classes the Brier score."""
        bins, y, weights, start = self._first_subset
        objective = self._data.objective
        predictions = objective.predict(ensemble.outputs(bins) + (0 if start is None else start))
        return float(np.average(objective.row_losses(predictions, y), weights=weights))

    @property
    def _refits(self) -> bool:
        return self.spent < 1 or self._preset.is_single_tree

    def _shrink(self, size_limit: float) -> None:
        """Prune, and refit what is left at the penalty that its weakest split just pays."""
        self.ensemble = self.ensemble.pruned_to(size_limit)
        if self.ensemble.size and self._refits:
            weakest = float(self.ensemble.prunable.gains_per_byte[0])
            highest = constants.MAX_PENALTY_RISE * self._penalty
            self._penalty = max(min(weakest, highest), constants.MIN_PENALTY)
            self.is_saturated = False
            self._run_pass(size_limit, self._data.binning.features)

    def _grow(self, size_limit: float, fill: float) -> None:
        """Run passes at a falling penalty until the ensemble takes `fill` of the limit."""
        features = self._data.binning.features
        while True:
            hit_limit = self._run_pass(size_limit, features)
            is_near = self.ensemble.size > constants.NEAR_FRACTION * size_limit
            falling = constants.PENALTY_STEP_NEAR if is_near else constants.PENALTY_STEP_FAR
            self._penalty *= constants.PENALTY_STEP_FULL if hit_limit else falling
            self.is_saturated = self._penalty < constants.MIN_PENALTY or self.is_out_of_work
            if hit_limit or self.ensemble.size > fill * size_limit or self.is_saturated:
                break
        if hit_limit and not is_near:
            self._grow_without_bulky_splits(size_limit)

    def _grow_without_bulky_splits(self, size_limit: float) -> None:
        """A bulky split that does not fit may be keeping out small ones that do."""
        features, is_unused = self._data.binning.features, self.ensemble.feature_uses == 0
        sizes = features.min_split_bytes + features.first_use_bytes * is_unused
        is_bulky = sizes > max((size_limit - self.ensemble.size) / 2, constants.BULKY_SPLIT_BYTES)
        if is_bulky.any():
            minimum = features.min_split_bytes + UNLIMITED * is_bulky
            barred = np.maximum(features.split_bytes, minimum[:, None])
            self._run_pass(
                size_limit, features._replace(split_bytes=barred, min_split_bytes=minimum)
            )

    def _run_pass(self, size_limit: float, features: BinnedFeatures) -> bool:
        """One TAO pass on the next batch. Returns whether the size limit kept a split out."""
        old, (batch, start) = self.ensemble, self._batches[0]
        self._batches = [*self._batches[1:], (batch, start)]
        room = size_limit * (constants.SINGLE_TREE_OVERSHOOT if self._preset.is_single_tree else 1)
        max_splits = int(room / self._min_split_bytes)
        nodes = np.empty(len(old.nodes) + 2 * max_splits + 2, NODE)
        self._reset_state(room)
        space = self._workspace(self._scores(batch, start), len(nodes))
        n_nodes = tao_pass(space, batch, features, old.nodes, old.roots, nodes)
        grown = old.with_nodes(nodes[:n_nodes].copy())
        self.ensemble = grown.pruned_to(size_limit)
        self._scored = (grown, space.scores) if len(self._batches) == 1 else None
        before = min(self.spent, 1)
        scoring = constants.WORK_PER_TRAVERSAL * len(batch.weights) * len(old.roots)
        self.work += space.state["work"][0] + scoring + constants.WORK_PER_PASS
        self._on_pass(min(self.spent, 1) - before)
        return bool(space.state["hit_limit"][0]) or grown.size > size_limit

    def _batch(self, subset: TrainingSet) -> Batch:
        classes, targets = self._data.objective.kernel_targets(subset.y, subset.start, self._preset)
        return Batch(
            np.ascontiguousarray(subset.bins),
            classes.astype(np.int32),
            targets.astype(np.float32),
            subset.weights.astype(np.float32),
        )

    def _initial_state(self) -> np.ndarray:
        """With the fields that no pass changes."""
        objective, preset = self._data.objective, self._preset
        max_value, exponent = objective.leaf_scale(preset)
        state = np.zeros(1, STATE)
        for name, value in {
            "random_thresholds": preset.random_thresholds,
            "loss": objective.kernel_loss,
            "min_value": objective.min_leaf_value,
            "max_value": max_value,
            "max_trees": preset.max_trees,
            "unit": 2.0**exponent / objective.target_scale,
            "l2": preset.l2,
            "max_features": self._max_features,
            "tree_bytes": constants.TREE_BYTES,
        }.items():
            state[name] = value
        return state

    def _reset_state(self, size_limit: float) -> None:
        state, max_depth = self._state[0], self._preset.max_depth
        state["refits"], state["hit_limit"], state["work"] = self._refits, False, 0
        state["max_depth"] = max_depth if self._refits else min(max_depth, constants.BOOSTING_DEPTH)
        state["penalty"], state["free_bytes"] = self._penalty, size_limit - self.ensemble.size
        state["random"] = self._rng.bit_generator.random_raw() >> 1

    def _scores(self, batch: Batch, start: np.ndarray | None) -> np.ndarray:
        if self._scored and self._scored[0] is self.ensemble:
            return self._scored[1]
        initial = self._data.objective.initial_scores(start, self._preset)
        return self.ensemble.leaf_sums(batch.bins) + initial

    def _workspace(self, scores: np.ndarray, max_nodes: int) -> TaoWorkspace:
        n_rows, outputs = scores.shape
        tree = np.empty(max_nodes * 4 + 1024, NODE)  # A tree is larger before it is pruned.
        return TaoWorkspace(
            state=self._state,
            leaf_effects=self._leaf_effects,
            exp_table=self._exp_table,
            feature_uses=self.ensemble.feature_uses.copy(),
            scores=scores,
            residuals=np.empty(n_rows, np.float32),
            probabilities=np.empty((n_rows, outputs), np.float32),
            true_probabilities=np.empty(n_rows, np.float32),
            gradients=np.zeros((n_rows, padded(2 * outputs)), np.float32),
            weights=np.empty(n_rows, np.float32),
            tree=tree,
            queue=np.empty(len(tree), np.int32),
            sample=np.empty(n_rows, np.uint32),
            scratch_rows=np.empty(n_rows, np.uint32),
            loss_deltas=np.empty(n_rows, np.float32),
            histogram=np.zeros((BINS + 2, padded(2 * outputs)), np.float32),
            bin_values=np.empty(BINS, np.float32),
            bin_order=np.empty(BINS + 1, np.uint32),
            bin_seen=np.zeros(BINS, bool),
        )
