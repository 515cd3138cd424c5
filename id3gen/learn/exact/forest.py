"""Random forests and extremely randomised trees: the average of unpruned, randomised CART trees."""

from functools import cache, partial

import numpy as np

from id3gen.common import limits
from id3gen.common.progress import progress
from id3gen.common.threads import map_in_order
from id3gen.data import splits
from id3gen.learn import thresholds
from id3gen.learn.exact.parallel import grow_serially
from id3gen.learn.exact.tasks import TREE_TASKS
from id3gen.learn.kernels.records import Record
from id3gen.learn.problem import Problem
from id3gen.learn.sampling import Bootstrap, Undersampler, content_order
from id3gen.learn.to_model.flatten import FlatTrees, flatten
from id3gen.learn.to_model.grown import join
from id3gen.model import predictor
from id3gen.model.model import Model

BATCH_ROWS = 16_000  # Small trees are flattened in batches, which saves NumPy calls.
OUT_OF_BAG_ROWS = 10_000


def fit_forest(problem: Problem, *, bootstrap: bool, random_thresholds: bool) -> Model:
    task, size = TREE_TASKS[problem.schema.task.name], len(problem.targets)
    rng = np.random.default_rng(problem.options.seed)
    scored = np.sort(rng.choice(size, min(size, OUT_OF_BAG_ROWS), replace=False))
    params = problem.params(
        max_features=task.forest_max_features, random_thresholds=random_thresholds
    )
    batches, out_of_bag = _grow(problem, params, bootstrap, scored)
    problem = problem.without_codes()
    model = task.forest_model(problem, batches)
    # A row out of the bag has its group and its neighbours in time in the bag, which flatters.
    if out_of_bag.any() and splits.is_by_row(problem.dataset):
        scores = predictor.scores(model, problem.dataset.X[scored], out_of_bag)
        voters = out_of_bag.sum(axis=1)
        weights = problem.sample_counts[scored] * problem.sample_weights[scored] * (voters > 0)
        targets = problem.targets[scored]
        model.about["out_of_bag"] = task.out_of_bag_score(model, scores, voters, targets, weights)
    return model


def _grow(
    problem: Problem, params: Record, with_replacement: bool, scored: np.ndarray
) -> tuple[list[FlatTrees], np.ndarray]:
    """The trees in batches, and [scored rows, trees]: whether the tree never saw the row."""
    count = problem.option("trees")
    out_of_bag = np.zeros((len(scored), count), bool)
    order = cache(partial(content_order, problem))
    bootstrap = Bootstrap(problem, order()) if with_replacement else None
    undersampler = None if problem.options.class_weight is None else Undersampler(problem, order())

    def draw(tree: int, rng: np.random.Generator) -> np.ndarray:
        sample_counts = bootstrap.draw(rng) if bootstrap else problem.sample_counts
        if undersampler:
            sample_counts = undersampler.thin(sample_counts, rng)
        if bootstrap:
            out_of_bag[:, tree] = sample_counts[scored] == 0
        return (undersampler.problem if undersampler else problem).samples(sample_counts)

    def grow_batch(trees: range) -> FlatTrees:
        rng = np.random.default_rng([problem.options.seed, trees.start])
        seeds = zip(trees, rng.integers(2**63, size=len(trees)).tolist(), strict=True)
        parts = [grow_serially(problem, params, draw(tree, rng), seed)[0] for tree, seed in seeds]
        rule = thresholds.at_random(rng) if params["random_thresholds"] else thresholds.near_middle
        return flatten(problem, join(parts, problem.columns.kinds), rule)

    step = max(1, min(int(BATCH_ROWS / problem.sample_counts.sum()), -(-count // 2)))
    ranges = [range(first, min(first + step, count)) for first in range(0, count, step)]
    batches, nodes = [], 0
    with progress("Growing trees", count) as advance:
        for batch in map_in_order(grow_batch, ranges, problem.threads):
            batches.append(batch)
            nodes += len(batch.source)
            advice = "Use fewer trees, or set --max-depth or --max-leaves."
            limits.check_limit(nodes, limits.MAX_NODES, "nodes", advice)
            advance(len(batch.tree.roots))
    return batches, out_of_bag
