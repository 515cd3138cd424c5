"""The linear term of a compact model: the inputs that add most for their bytes, fitted."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from id3gen.learn.compact import constants
from id3gen.learn.compact.dataset import BinnedDataset
from id3gen.learn.compact.objectives import LinearProblem
from id3gen.learn.linear.elimination import rank_inputs
from id3gen.learn.linear.ridge import LinearFit, moments_of
from id3gen.learn.linear.scaling import Scaling
from id3gen.model.add_linear import REACH, add_linear, input_exponents
from id3gen.model.linear import MAX_LEVEL, weighted_outputs
from id3gen.model.model import Model
from id3gen.model.schema import Schema


def input_bytes(data: BinnedDataset) -> np.ndarray:
    """[features]: what each would cost as an input of the linear term, with its first use."""
    own = weighted_outputs(data.dataset.schema.outputs) + constants.LINEAR_INPUT_BYTES
    return own + data.binning.features.first_use_bytes


class LinearLearner:
    """Ranks the numeric features on some rows, and then fits any number of the best."""

    def __init__(self, data: BinnedDataset, X: np.ndarray, y: np.ndarray, weights: np.ndarray):
        self.data, targets, costs = data, data.objective.targets(y), input_bytes(data)
        scaling, features = Scaling.of(X, weights), data.dataset.schema.features
        kept = np.flatnonzero((scaling.deviation > 0) & ~data.binning.features.is_categorical)
        # Clip where the device saturates. An input that is finer than the device can resolve, such
        # as a rare flag, is given a wider scale, or its weight would leave no digits to the others.
        reach = np.zeros(len(features))
        exponents = input_exponents([features[i] for i in kept], *scaling.keeping(kept))
        reach[kept] = MAX_LEVEL * 2.0**-exponents
        scaling = Scaling(scaling.mean, np.maximum(scaling.deviation, reach / (2 * REACH)))
        z = scaling.z_scores(X.clip(scaling.mean - reach, scaling.mean + reach), np.inf)

        if len(kept) > constants.LINEAR_CANDIDATES:
            centred = (targets - np.average(targets, 0, weights)) / data.objective.target_scale
            covariance = z.T @ (centred * weights[:, None]).astype(np.float32)
            strength = (covariance[kept] ** 2).sum(axis=1) / costs[kept]
            kept = kept[np.argsort(-strength, kind="stable")[: constants.LINEAR_CANDIDATES]]
        moments = moments_of(z[:, kept], targets, weights)
        order = rank_inputs(moments, constants.ELIMINATION_L2, costs[kept].take)
        self.ranked = kept[order]  # features, best first
        self.scaling = scaling.keeping(self.ranked)
        self.sizes = np.cumsum(costs[self.ranked])  # of a term with each number of them
        self._problem = LinearProblem(z[:, self.ranked], y, weights, moments.keeping(order))
        self._fits: dict[tuple[int, float], LinearFit] = {}
        self._quantized: dict[tuple[int, float], Model] = {}

    def term(self, count: int, l2: float) -> "LinearTerm | None":
        """With that many inputs, or as many as there are."""
        count = min(count, len(self.ranked))
        return LinearTerm(self, count, l2) if count > 0 else None

    def fit(self, count: int, l2: float, on_step: Callable[[], None] = lambda: None) -> LinearFit:
        if (count, l2) not in self._fits:
            z, y, weights, moments = self._problem
            problem = LinearProblem(z[:, :count], y, weights, moments.keeping(np.arange(count)))
            self._fits[count, l2] = self.data.objective.fit_linear(problem, l2, on_step)
        return self._fits[count, l2]

    def quantized(self, term: "LinearTerm") -> Model:
        """The term as a model of its own."""
        if (key := (term.count, term.l2)) not in self._quantized:
            self._quantized[key] = term.added_to(self.data.dataset.schema)
        return self._quantized[key]

    def work(self, count: int) -> float:
        """Of one fit."""
        rows, outputs = len(self._problem.y), self.data.dataset.schema.outputs
        per_input = constants.LINEAR_WORK_PER_CELL + constants.LINEAR_WORK_PER_WEIGHT * outputs
        return rows * (count * per_input + outputs * constants.LINEAR_WORK_PER_OUTPUT)


@dataclass(frozen=True)
class LinearTerm:
    """A learner's best inputs. Their weights are fitted when they are first needed."""

    learner: LinearLearner
    count: int
    l2: float

    @property
    def inputs(self) -> np.ndarray:
        return self.learner.ranked[: self.count]

    @property
    def size(self) -> float:
        return float(self.learner.sizes[self.count - 1])

    @property
    def importance(self) -> np.ndarray:
        """[features]: each one's fraction of the sum of squared weights."""
        weights = self.learner.fit(self.count, self.l2).coefficients
        squares = np.zeros(len(self.learner.data.dataset.schema.features))
        squares[self.inputs] = (weights**2).sum(axis=1)
        return squares / (squares.sum() or 1)

    def within(self, size_limit: float) -> "LinearTerm | None":
        """Without its weakest inputs, until it is within the limit."""
        count = min(int(np.searchsorted(self.learner.sizes, size_limit, "right")), self.count)
        return replace(self, count=count) if count else None

    def added_to(self, trees: Model | Schema, scale: float = 1) -> Model:
        weights, intercept = self.learner.fit(self.count, self.l2)
        scaling = self.learner.scaling.keeping(np.arange(self.count))
        return add_linear(trees, self.inputs, scale * weights, scale * intercept, *scaling)

    def outputs(self, X: np.ndarray) -> np.ndarray:
        """[rows, columns], in the device's integer arithmetic."""
        model = self.learner.quantized(self)
        return np.ldexp(model.scores(X).astype(np.float64), model.exponent)
