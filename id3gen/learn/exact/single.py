"""Fitting one tree: growth, pruning, and the choice of algorithm by cross-validation."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from id3gen.common.progress import Advance, progress
from id3gen.common.threads import THREADED_READINGS, map_in_order
from id3gen.data import splits
from id3gen.learn import sampling
from id3gen.learn.exact.c45 import prune_pessimistically
from id3gen.learn.exact.tasks import TREE_TASKS
from id3gen.learn.exact.tree import SingleTree
from id3gen.learn.problem import Problem
from id3gen.learn.pruning import held_out
from id3gen.learn.pruning.held_out import AlphaPath
from id3gen.learn.sampling import Fold
from id3gen.model.about import PruningPoint, PruningRecord
from id3gen.model.model import Model

if TYPE_CHECKING:
    from id3gen.learn.algorithms import Algorithm

Grow = Callable[[Problem, np.ndarray, int, Advance], SingleTree]  # given sample counts and threads

FOLDS = 10
ENOUGH_HELD_OUT = 20_000  # Once this many rows are scored, more folds tell little.
TINY_TABLE = 30
SMALL_TABLE, SMALL_TABLE_REPEATS = 2_000, 3
REQUIRED_LEAD = 0.5  # in standard errors
CURVE_POINTS = 64


@dataclass(frozen=True, eq=False)
class FittedTree:
    tree: SingleTree
    pruning: PruningRecord | None
    errors: np.ndarray  # [repeats, folds], each fold's part of the cross-validated error


def fit_tree(problem: Problem, growers: Mapping["Algorithm", Grow]) -> Model:
    """Fit a tree by each algorithm that supports the task, and keep the best.

    In a close race the later one wins.
    """
    task = problem.schema.task.name
    candidates = [replace(problem, algorithm=a) for a in growers if task in a.tasks]
    seeks_alpha = (
        candidates[0].option("prune") == "cost-complexity" and problem.options.alpha is None
    )
    repeats = _repeated_folds(problem) if len(candidates) > 1 or seeks_alpha else []
    trees = len(candidates) * (1 + sum(map(len, repeats)))
    with progress("Growing trees", trees) as advance:
        fitted = [_fit(c, growers[c.algorithm], repeats, advance) for c in candidates]
    best = reduce(_better, fitted)
    flat = best.tree.flattened()
    model = TREE_TASKS[task].tree_model(problem, best.tree.grown, flat)
    model.about["algorithm"] = best.tree.problem.algorithm.name
    if len(fitted) > 1 and repeats:
        model.about["auto"] = {
            f.tree.problem.algorithm.name: round(1 - float(f.errors.sum()), 6) for f in fitted
        }
    if best.pruning:
        model.about["pruning"] = best.pruning | {"leaves_after": flat.leaves}
    return model


def _repeated_folds(problem: Problem) -> list[list[Fold]]:
    """The folds of each run of cross-validation. None for a table so small that it is noise."""
    samples = problem.sample_counts.sum()
    if samples < TINY_TABLE:
        return []
    noisy = samples <= SMALL_TABLE and splits.is_by_row(problem.dataset)
    return [
        sampling.folds(problem, problem.sample_counts, FOLDS, ENOUGH_HELD_OUT, repeat)
        for repeat in range(SMALL_TABLE_REPEATS if noisy else 1)
    ]


def _better(challenger: FittedTree, favourite: FittedTree) -> FittedTree:
    """The challenger if it clearly leads, or if it has equal errors and fewer leaves."""
    leads = (favourite.errors - challenger.errors).round(12)
    if not leads.size:
        return favourite
    if not leads.any():
        return min(favourite, challenger, key=lambda fitted: fitted.tree.leaves)
    required = REQUIRED_LEAD * leads.std() / math.sqrt(leads.shape[1])
    return challenger if leads.mean() > required else favourite


def _fit(problem: Problem, grow: Grow, repeats: list[list[Fold]], advance: Advance) -> FittedTree:
    method, alpha = problem.option("prune"), problem.options.alpha
    tree, held = _grow(problem, grow, problem.sample_counts, problem.threads, advance)
    leaves = 0 if method == "none" else tree.leaves
    pruning: PruningRecord = {"method": method, "leaves_before": leaves}
    _prune(tree, held)
    path = AlphaPath(tree) if method == "cost-complexity" else None
    errors = _cross_validate(problem, grow, repeats, path, advance)
    if path is None:
        return FittedTree(tree, None if method == "none" else pruning, errors[..., 0])
    totals = errors.sum(axis=(0, 1))
    if alpha is None:
        alpha = float(path.alphas[_last_minimum(totals)]) if repeats else 0.0
    pruning["alpha"], pruning["curve"] = alpha, _curve(path, alpha, totals if repeats else None)
    path.prune(alpha)
    # The best of many alphas is optimistic, so each fold is scored at the other folds' choice.
    others = errors.sum(axis=1, keepdims=True) - errors * (errors.shape[1] > 1)
    chosen = _last_minimum(others)[..., None]
    return FittedTree(tree, pruning, np.take_along_axis(errors, chosen, 2)[..., 0])


def _last_minimum(errors: np.ndarray) -> np.ndarray:
    """Along the last axis, the last of the least errors: that of the smallest subtree."""
    least = errors <= errors.min(-1, keepdims=True) + 1e-9 * errors.max(-1, keepdims=True)
    return errors.shape[-1] - 1 - least[..., ::-1].argmax(-1)


def _cross_validate(
    problem: Problem,
    grow: Grow,
    repeats: list[list[Fold]],
    path: AlphaPath | None,
    advance: Advance,
) -> np.ndarray:
    """[repeats, folds, subtrees on `path` or 1]: parts that sum to the mean loss."""
    folds = [fold for repeat in repeats for fold in repeat]
    if not folds:
        return np.zeros((0, 0, 1))
    alphas = None if path is None else path.typical_alphas

    def losses(fold: Fold) -> np.ndarray:
        threads = -(-problem.threads // len(folds))
        tree, held = _grow(problem, grow, fold[0], threads, advance)
        _prune(tree, held)
        per_node = held_out.node_losses(tree, fold[1])
        if alphas is None:
            return per_node[tree.grown.nodes["branches"] == 0].sum(keepdims=True)
        return AlphaPath(tree).sum_over_leaves(per_node, alphas)

    threads = problem.threads if problem.columns.codes.size > THREADED_READINGS else 1
    table = np.array(list(map_in_order(losses, folds, threads)))
    held_weight = sum(float((held * problem.sample_weights).sum()) for _, held in folds)
    return table.reshape(len(repeats), -1, table.shape[1]) / held_weight


def _grow(
    problem: Problem, grow: Grow, sample_counts: np.ndarray, threads: int, advance: Advance
) -> tuple[SingleTree, np.ndarray | None]:
    """A tree, and the sample counts held out of it for reduced-error pruning."""
    method, held = problem.option("prune"), None
    if method == "reduced-error" and (thirds := sampling.folds(problem, sample_counts, 3, 0.1)):
        sample_counts, held = thirds[0]
    return grow(problem, sample_counts, threads, advance), held


def _prune(tree: SingleTree, held: np.ndarray | None) -> None:
    """By any method but cost-complexity."""
    if held is not None:
        held_out.prune_reduced_error(tree, held)
    elif tree.problem.option("prune") == "pessimistic":
        prune_pessimistically(tree)


def _curve(path: AlphaPath, alpha: float, losses: np.ndarray | None) -> list[PruningPoint]:
    """The path, thinned evenly by the logarithm of its leaves, with the chosen subtree kept."""
    nodes, task = path.tree.grown.nodes, TREE_TASKS[path.tree.problem.schema.task.name]
    sizes = path.sum_over_leaves(np.ones(len(nodes)), path.alphas)
    impurities = path.sum_over_leaves(nodes["impurity"] / nodes[0]["weight"], path.alphas)
    shown = set(range(len(sizes)))
    if len(sizes) > CURVE_POINTS:
        shown = set(np.searchsorted(-sizes, -np.geomspace(1, sizes[0], CURVE_POINTS - 1)).tolist())
    shown.add(int(np.searchsorted(path.alphas, held_out.rounded(alpha), "right")) - 1)
    points = []
    for i in sorted(shown):
        point: PruningPoint = {
            "alpha": float(path.alphas[i]),
            "leaves": round(sizes[i]),
            "impurity": float(f"{max(impurities[i], 0):.7g}"),
        }
        if losses is not None:
            point["error"] = float(f"{task.error_from_loss(max(losses[i], 0)):.7g}")
        points.append(point)
    return points
