"""The rows that reach each node, as sums, and the impurity measures that follow from them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.learn.impurity import best_entropy_split, best_variance_split, entropy, gini
from id3gen.model.describe import amount
from id3gen.model.model import Model
from id3gen.model.schema import Schema
from id3gen.model.tasks import TaskName

MAX_CLASSES = 10


class Criterion(ABC):
    """How one task sums a group of rows, and measures the sums."""

    impurity_names: tuple[str, ...]
    split_names: tuple[str, ...]  # The second is the gain that ranks splits.
    summary_name: str
    format: str
    best_split: Callable[[np.ndarray, np.ndarray, np.ndarray], int | None]

    @abstractmethod
    def sums(self, dataset: Dataset, group: np.ndarray, groups: int) -> np.ndarray:
        """[groups, sums], given each row's group."""

    @abstractmethod
    def weight(self, sums: np.ndarray) -> Any: ...

    @abstractmethod
    def impurities(self, sums: np.ndarray) -> np.ndarray:
        """[..., impurity_names]."""

    @abstractmethod
    def split_measures(self, branches: np.ndarray, missing: float = 0) -> list[float]:
        """In the order of `split_names`. As in C4.5, `missing` weight scales a gain down."""

    @abstractmethod
    def summary(self, dataset: Dataset, sums: np.ndarray) -> str: ...

    def impurities_after(self, branches: np.ndarray) -> np.ndarray:
        return np.average(self.impurities(branches), axis=0, weights=self.weight(branches))

    def formatted(self, values: Iterable[float]) -> list[str]:
        return [f"{value:{self.format}}" for value in values]


class ClassImpurity(Criterion):
    """The sums are class weights."""

    impurity_names = ("entropy", "Gini")
    split_names = ("entropy after", "gain", "split info", "gain ratio", "Gini after", "Gini gain")
    summary_name = "classes"
    format = ".3f"
    best_split = staticmethod(best_entropy_split)

    def sums(self, dataset: Dataset, group: np.ndarray, groups: int) -> np.ndarray:
        classes = len(dataset.schema.classes)
        cells = group.astype(np.int64) * classes + dataset.y
        return np.bincount(cells, dataset.row_weights, groups * classes).reshape(groups, classes)

    def weight(self, sums: np.ndarray) -> Any:
        return sums.sum(axis=-1)

    def impurities(self, sums: np.ndarray) -> np.ndarray:
        return np.stack([entropy(sums), gini(sums)], axis=-1)

    def split_measures(self, branches: np.ndarray, missing: float = 0) -> list[float]:
        weights, after = self.weight(branches), self.impurities_after(branches)
        total, parent = weights.sum() + missing, branches.sum(axis=0)
        gain, gini_gain = (
            max(0.0, float((measure(parent) - measure(branches)) @ weights / total))
            for measure in (entropy, gini)
        )
        information = float(entropy([*weights, missing]))
        return [after[0], gain, information, gain / (information or 1), after[1], gini_gain]

    def summary(self, dataset: Dataset, sums: np.ndarray) -> str:
        present = np.flatnonzero(sums)
        largest = np.sort(present[np.argsort(-sums[present], kind="stable")[:MAX_CLASSES]])
        text = ", ".join(f"{dataset.schema.classes[k]}: {amount(sums[k])}" for k in largest)
        more = len(present) - len(largest)
        return f"{text} and {more:,} more" if more else text


class Variance(Criterion):
    """The sums are of w, w*y and w*y*y, with y centred on its mean to keep its precision."""

    impurity_names = ("variance",)
    split_names = ("variance after", "variance gain")
    summary_name = "mean"
    format = ".5g"
    best_split = staticmethod(best_variance_split)

    def sums(self, dataset: Dataset, group: np.ndarray, groups: int) -> np.ndarray:
        weights, y = dataset.row_weights, dataset.y - dataset.y.mean()
        return np.column_stack([np.bincount(group, weights * y**n, groups) for n in range(3)])

    def weight(self, sums: np.ndarray) -> Any:
        return sums[..., 0]

    def impurities(self, sums: np.ndarray) -> np.ndarray:
        means = sums / np.where(sums[..., :1] > 0, sums[..., :1], 1)
        return np.maximum(means[..., 2:] - means[..., 1:2] ** 2, 0)

    def split_measures(self, branches: np.ndarray, missing: float = 0) -> list[float]:
        weights, totals, _ = branches[self.weight(branches) > 0].T
        between = (weights * (totals / weights - totals.sum() / weights.sum()) ** 2).sum()
        return [self.impurities_after(branches)[0], between / (weights.sum() + missing)]

    def summary(self, dataset: Dataset, sums: np.ndarray) -> str:
        return f"{dataset.y.mean() + sums[1] / sums[0]:.6g}" if sums[0] else ""


CRITERIA: dict[TaskName, Criterion] = {"classify": ClassImpurity(), "regress": Variance()}


def criterion_of(schema: Schema) -> Criterion:
    return CRITERIA[schema.task.name]


def nodes_of(model: Model, tree: int) -> range:
    last = tree + 1 == len(model.roots)
    return range(model.roots[tree], len(model.feature) if last else model.roots[tree + 1])


def parents_of(model: Model) -> np.ndarray:
    """Each node's first parent, which is never a surrogate. A root has -1."""
    parents = np.full(len(model.feature), len(model.feature))
    np.minimum.at(parents, model.target, model.slot_owner)
    parents[model.roots] = -1
    return parents


def tree_sums(
    dataset: Dataset, leaves: np.ndarray, nodes: range, parents: np.ndarray
) -> np.ndarray:
    """The sums of one tree's nodes, from its root on, given each row's leaf."""
    sums = criterion_of(dataset.schema).sums(dataset, leaves - nodes.start, len(nodes))
    for node in reversed(nodes[1:]):
        sums[parents[node] - nodes.start] += sums[node - nodes.start]
    return sums
