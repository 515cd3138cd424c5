"""Pruning on held-out rows: reduced-error, and cost-complexity along the path of alphas."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from id3gen.learn.exact.tasks import TREE_TASKS
from id3gen.learn.exact.tree import SingleTree
from id3gen.learn.pruning import kernels
from id3gen.model.model import Model

ROUNDED_BITS = 20


def node_losses(tree: SingleTree, held: np.ndarray) -> np.ndarray:
    """For each node, its weighted loss on the `held` sample counts if it were a leaf."""
    problem, flat = tree.problem, tree.flattened()
    schema, rows = problem.schema, np.flatnonzero(held > 0)
    # This model is only walked. Validating it would take longer than growing a small tree.
    model = Model(
        schema,
        **vars(replace(flat.tree, values=np.zeros_like(flat.tree.values))),
        bias=np.zeros(schema.outputs),
        counts=np.empty((0, 0)),
        link=schema.task.tree_link,
    )
    leaves = flat.source[model.leaves(problem.dataset.X[rows])[:, 0]].astype(np.int64)
    targets, weights = problem.dataset.y[rows], held[rows] * problem.sample_weights[rows]
    return TREE_TASKS[schema.task.name].node_losses(tree.grown, leaves, targets, weights)


def prune_reduced_error(tree: SingleTree, held: np.ndarray) -> None:
    """Make a leaf of every subtree that does no better than one on the held-out rows."""
    losses = node_losses(tree, held)
    kernels.collapse(tree.grown.nodes, losses, 1e-9 * losses[0])


def rounded(alphas: np.ndarray | float) -> np.ndarray:
    """Without the last bits, in which equal alphas differ by the order of a sum."""
    bits = np.asarray(alphas, np.float64).view(np.int64)
    return ((bits + (1 << ROUNDED_BITS - 1)) >> ROUNDED_BITS << ROUNDED_BITS).view(np.float64)


@dataclass(frozen=True, eq=False)
class AlphaPath:
    """The subtrees of a binary tree that minimise impurity + alpha * leaves, as alpha rises."""

    tree: SingleTree

    @cached_property
    def _spans(self) -> np.ndarray:
        """[2, nodes]: each node is a leaf from the first alpha until the second."""
        nodes = self.tree.grown.nodes
        spans = np.zeros((2, len(nodes)))
        kernels.weakest_links(nodes, spans, np.zeros((len(nodes), 4), np.int64))
        spans[spans < 1e-12 * nodes[0]["impurity"] / len(nodes)] = 0
        return rounded(spans / nodes[0]["weight"])

    @cached_property
    def alphas(self) -> np.ndarray:
        """Where each subtree begins."""
        return np.unique(self._spans[0])

    @property
    def typical_alphas(self) -> np.ndarray:
        """The geometric mean of each subtree's range, at which the folds' trees are pruned."""
        roots = np.sqrt(self.alphas)
        return np.append(roots[:-1] * roots[1:], np.finfo(float).max)

    def sum_over_leaves(self, per_node: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        """For the subtree at each of the rising `alphas`, the sum of its leaves' values."""
        starts, stops = np.searchsorted(alphas, self._spans)
        size = len(alphas) + 1
        changes = np.bincount(starts, per_node, size) - np.bincount(stops, per_node, size)
        return np.cumsum(changes)[:-1]

    def prune(self, alpha: float) -> None:
        nodes = self.tree.grown.nodes
        nodes["branches"][(self._spans[0] <= rounded(alpha)) & (nodes["weight"] > 0)] = 0
