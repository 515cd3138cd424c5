"""A dataset prepared once for all the trees that a fit grows."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from id3gen.common.errors import InputError
from id3gen.common.threads import thread_count
from id3gen.data.dataset import Dataset
from id3gen.learn.impurity import x_log_x
from id3gen.learn.kernels.draws import list_samples
from id3gen.learn.kernels.records import (
    BEST_SIDE,
    ENTROPY,
    GINI,
    MULTIWAY,
    PARAMS,
    SAMPLE,
    SQUARED_ERROR,
    SUBSET,
    THRESHOLD,
    UNLIMITED,
    Columns,
    Record,
)
from id3gen.learn.ranks import code_columns
from id3gen.learn.sample_weights import counts_and_weights
from id3gen.model.schema import Schema

if TYPE_CHECKING:
    from id3gen.learn.algorithms import Algorithm
    from id3gen.learn.options import LearnOptions

MAX_ENTROPY_TABLE = 1 << 20


@dataclass(frozen=True, eq=False)
class Problem:
    dataset: Dataset  # without copies and rows of zero weight
    options: "LearnOptions"
    algorithm: "Algorithm"
    columns: Columns
    targets: np.ndarray  # [rows] float64
    sample_counts: np.ndarray  # [rows], how many samples each row stands for
    sample_weights: np.ndarray  # [rows], the weight of one such sample, scaled to average 1
    weight_scale: float  # the user's weight that this 1 stands for
    threads: int
    entropies: np.ndarray  # x * log2(x) for the integer weights that a node can have, if needed
    bins: dict[int, np.ndarray] | None = None  # for ID3, the thresholds of each numeric feature
    # Growth adds the least max_depth that would leave each tree as it is.
    depths_needed: set[int] = field(default_factory=set)

    @classmethod
    def of(cls, dataset: Dataset, options: "LearnOptions", algorithm: "Algorithm") -> "Problem":
        counts, weights = counts_and_weights(dataset, options.class_weight)
        scale = 1.0
        if dataset.weights is not None or options.class_weight is not None or dataset.copies:
            kept = np.flatnonzero(counts * weights > 0)
            if len(kept) < len(dataset):
                dataset, counts, weights = dataset.take(kept), counts[kept], weights[kept]
            scale = float(np.average(weights, weights=counts)) if len(kept) else scale
            weights = weights / scale
        if not len(dataset):
            raise InputError("there is no row with a weight above zero to learn from.")
        threads = thread_count(options.jobs)
        uses_entropy = algorithm.uses_entropy or options.criterion == "entropy"
        return cls(
            dataset,
            options,
            algorithm,
            columns=code_columns(dataset, threads),
            targets=np.require(dataset.y, np.float64, ["C", "W"]),
            sample_counts=counts,
            sample_weights=weights,
            weight_scale=scale,
            threads=threads,
            entropies=x_log_x(np.arange(min(counts.sum(), MAX_ENTROPY_TABLE) * uses_entropy + 1)),
        )

    @property
    def schema(self) -> Schema:
        return self.dataset.schema

    @cached_property
    def category_layout(self) -> tuple[int, np.ndarray, int]:
        """The most codes of any category, each feature's first side, and the sides of all."""
        _, levels, kinds = self.columns
        ends = np.cumsum((levels + 1) * (kinds == SUBSET))
        return int(levels.max(initial=2, where=kinds != THRESHOLD)) + 1, ends - levels - 1, ends[-1]

    def option(self, name: str) -> Any:
        """The user's value, else the algorithm's default, else None."""
        value = getattr(self.options, name)
        return self.algorithm.defaults.get(name) if value is None else value

    def without_codes(self) -> "Problem":
        """For the steps after growth, so that the largest array can be freed."""
        return replace(self, columns=self.columns._replace(codes=np.empty((0, 0), np.uint32)))

    @cached_property
    def with_branch_per_category(self) -> "Problem":
        kinds = np.where(self.columns.kinds == SUBSET, MULTIWAY, self.columns.kinds)
        return replace(self, columns=self.columns._replace(kinds=kinds))

    def samples(self, sample_counts: np.ndarray) -> np.ndarray:
        """A SAMPLE record for each row whose count is not zero."""
        samples = np.empty(np.count_nonzero(sample_counts) + 1, SAMPLE)
        list_samples(np.require(sample_counts, np.float32, ["C", "W"]), samples)
        samples = samples[:-1]
        if self.sample_weights.strides != (0,):  # not a broadcast 1
            samples["weight"] *= self.sample_weights[samples["row"]]
        return samples

    def params(
        self, sample_counts: np.ndarray | None = None, *, max_features: str = "all", **fields: float
    ) -> Record:
        """CART's growth parameters under the user's limits, with `fields` replaced.

        `max_features` applies if the user gave none.
        """
        options, schema = self.options, self.schema
        min_leaf = self.option("min_samples_leaf") or 1
        tried = max_features if options.max_features is None else options.max_features
        counts = self.sample_counts if sample_counts is None else sample_counts
        fraction = options.min_weight_fraction_leaf or 0
        class_criterion = ENTROPY if options.criterion == "entropy" else GINI
        values = {
            "criterion": class_criterion if schema.task.has_classes else SQUARED_ERROR,
            "classes": len(schema.classes),
            "missing": BEST_SIDE,
            "max_features": _feature_count(tried, len(schema.features)),
            "max_depth": options.max_depth or UNLIMITED,
            "max_leaves": options.max_leaves or UNLIMITED,
            "max_splits": UNLIMITED,
            "min_leaf": min_leaf if min_leaf > 1 else 0,
            "counts_matter": min_leaf > 1 and bool((self.sample_weights != 1).any()),
            "min_split": max(options.min_samples_split or 2, 2 * min_leaf),
            "min_weight": fraction * (counts * self.sample_weights).sum() if fraction else 0,
            "min_gain": -1,
        } | fields
        return np.array([tuple(values.get(name, 0) for name in PARAMS.names or ())], PARAMS)[0]


def _feature_count(max_features: int | float | str, features: int) -> int:
    """How many of `features` a node tries. As in scikit-learn, 1 is one and 1.0 is all."""
    named = {"sqrt": math.sqrt(features), "log2": math.log2(features), "all": features}
    if max_features in named:
        return max(1, int(named[str(max_features)]))
    try:
        number = msgspec.convert(max_features, int | float, strict=False)
    except msgspec.ValidationError:
        number = 0
    if not 0 < number <= (features if isinstance(number, int) else 1):
        raise InputError(
            f"--max-features cannot be {max_features!r}. Give a count from 1 to {features}, "
            "a share up to 1.0, sqrt, log2 or all."
        )
    return number if isinstance(number, int) else max(1, int(number * features))
