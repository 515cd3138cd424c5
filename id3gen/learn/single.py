"""Fitting one tree: growth, pruning, and the choice of algorithm by cross-validation."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from id3gen.learn import finishing, leaves, pruning, sampling
from id3gen.learn.options import PRUNINGS_OF
from id3gen.learn.problem import Problem
from id3gen.learn.pruning import AlphaPath
from id3gen.learn.threads import map_in_order
from id3gen.learn.trees import SingleTree, grow_single, prune_pessimistically
from id3gen.model.integers import PROBABILITY_ONE
from id3gen.model.model import Model
from id3gen.model.progress import Advance, progress

FOLDS = 10
ENOUGH_HELD_OUT = 20_000  # Once this many rows are scored, more folds tell little.
CURVE_POINTS = 64


@dataclass(frozen=True, eq=False)
class Fitted:
    tree: SingleTree
    pruning: dict[str, Any] | None
    loss: float  # over the folds, for each unit of weight held out


def fit_single(problem: Problem) -> Model:
    options, regression = problem.options, problem.schema.is_regression
    algorithms: list[str] = [options.algorithm]
    if options.algorithm == "auto":
        algorithms = ["cart"] if regression else ["cart", "c45"]
    seeks_alpha = _method(problem, algorithms[0]) == "cost-complexity" and options.alpha is None
    validated = len(algorithms) > 1 or seeks_alpha
    folds = sampling.folds(problem, problem.copies, FOLDS, ENOUGH_HELD_OUT) if validated else []
    with progress("Growing trees", len(algorithms) * (1 + len(folds))) as advance:
        fitted = [_fit(problem, algorithm, folds, advance) for algorithm in algorithms]
    layouts = [candidate.tree.layout() for candidate in fitted]
    best = min(range(len(fitted)), key=lambda i: (round(fitted[i].loss, 9), layouts[i].leaves))
    layout, tree = layouts[best], fitted[best].tree

    if regression:
        step = leaves.tree_step(layout.tree.values, problem.targets)
        model = finishing.summing_model(problem, [layout], 0, step)
    else:
        counts = tree.grown.counts[layout.source] * np.float32(problem.unit)
        model = finishing.voting_model(problem, [layout], PROBABILITY_ONE, counts)
    model.about["algorithm"] = tree.algorithm
    if len(fitted) > 1 and folds:
        model.about["auto"] = {f.tree.algorithm: round(1 - f.loss, 6) for f in fitted}
    if notes := fitted[best].pruning:
        model.about["pruning"] = notes | {"leaves_after": layout.leaves}
    return model


def _method(problem: Problem, algorithm: str) -> str:
    return problem.options.prune or PRUNINGS_OF[algorithm][0]


def _fit(problem: Problem, algorithm: str, folds: list[sampling.Fold], advance: Advance) -> Fitted:
    method = _method(problem, algorithm)
    tree, leaves_before = _grow_and_prune(
        problem, algorithm, problem.copies, problem.threads, advance
    )
    notes = None if method == "none" else {"method": method, "leaves_before": leaves_before}
    path = AlphaPath(tree) if method == "cost-complexity" else None
    held_weight = sum(float(held @ problem.each) for _, held in folds) or 1.0

    def losses(fold: sampling.Fold) -> np.ndarray:
        threads = -(-problem.threads // len(folds))
        trial = _grow_and_prune(problem, algorithm, fold[0], threads, advance)[0]
        if path is None:
            return np.array([pruning.held_out_loss(trial, fold[1])])
        # Each subtree is stood for by the geometric middle of its range of alphas.
        roots = np.sqrt(path.alphas)
        middles = np.append(roots[:-1] * roots[1:], np.finfo(float).max)
        return AlphaPath(trial).sum_over_leaves(pruning.held_out_losses(trial, fold[1]), middles)

    errors = np.sum(list(map_in_order(losses, folds, problem.threads)), axis=0) / held_weight
    if path is None or notes is None:
        return Fitted(tree, notes, float(errors.item()))
    alpha = problem.options.alpha
    if alpha is None:
        # Of equally good subtrees, the smallest.
        good = np.flatnonzero(errors <= errors.min() + 1e-9 * errors.max())
        alpha = float(path.alphas[good[-1]])
    notes |= {"alpha": alpha, "curve": _curve(path, alpha, errors if folds else None)}
    path.prune(alpha)
    return Fitted(tree, notes, float(errors.min()))


def _grow_and_prune(
    problem: Problem, algorithm: str, copies: np.ndarray, threads: int, advance: Advance
) -> tuple[SingleTree, int]:
    """A tree pruned by any method but cost-complexity, and how many leaves it had before."""
    method, held = _method(problem, algorithm), None
    if method == "reduced-error" and (thirds := sampling.folds(problem, copies, 3, enough=0.1)):
        copies, held = thirds[0]
    tree = grow_single(algorithm, problem, copies, threads, advance)
    leaves_before = 0 if method == "none" else tree.leaves
    if held is not None:
        pruning.prune_reduced_error(tree, held)
    elif method == "pessimistic":
        prune_pessimistically(tree)
    return tree, leaves_before


def _curve(path: AlphaPath, alpha: float, errors: np.ndarray | None) -> list[dict[str, float]]:
    """The path, thinned evenly by the logarithm of its leaves, with the chosen subtree kept."""
    nodes, problem = path.tree.grown.nodes, path.tree.problem
    sizes = path.sum_over_leaves(np.ones(len(nodes)), path.alphas)
    impurities = path.sum_over_leaves(nodes["impurity"] / nodes[0]["weight"], path.alphas)
    shown = set(range(len(sizes)))
    if len(sizes) > CURVE_POINTS:
        shown = set(np.searchsorted(-sizes, -np.geomspace(1, sizes[0], CURVE_POINTS - 1)).tolist())
    shown.add(int(np.searchsorted(path.alphas, pruning.rounded(alpha), "right")) - 1)
    points = []
    for i in sorted(shown):
        point = {"alpha": float(path.alphas[i]), "leaves": round(sizes[i])}
        point["impurity"] = float(f"{max(impurities[i], 0):.7g}")
        if errors is not None:
            error = max(errors[i], 0)
            point["error"] = float(
                f"{math.sqrt(error) if problem.schema.is_regression else error:.7g}"
            )
        points.append(point)
    return points
