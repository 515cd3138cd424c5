"""From a table to a scored model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from id3gen.data.dataset import Dataset
from id3gen.data.loading import load_dataset
from id3gen.data.options import ReadOptions
from id3gen.data.splits import Split
from id3gen.learn.fit import fit
from id3gen.learn.options import LearnOptions
from id3gen.model.errors import InputError
from id3gen.model.model import Model
from id3gen.model.options import parse_options
from id3gen.search.budget_options import BudgetOptions
from id3gen.search.options import DEFAULT_HOLDOUT, ScoreOptions
from id3gen.search.validation import choose_splits, held_out_scores


def train(data: Any, y: Any = None, **options: Any) -> Model:
    """Train on a path, a data frame, or X and y. Keywords are the options of `id3gen train`.

    The model learns from every row. Its held-out score is in `model.about["holdout"]`.
    """
    return read_and_train(data, y, options)[0]


def read_and_train(data: Any, y: Any, options: dict[str, Any]) -> tuple[Model, Dataset]:
    groups = ReadOptions, LearnOptions, ScoreOptions, BudgetOptions
    reading, learning, scoring, budget = parse_options(options, *groups)
    dataset = read_for_training(data, y, reading, scoring)
    if not budget.is_set:
        held = choose_splits(dataset, scoring, learning.seed)
        return fit_and_score(dataset, learning, held), dataset
    if scoring.folds:
        raise InputError("--folds does not apply to a budget search. Use --holdout.")
    from id3gen.search.budget import fit_budget

    share = DEFAULT_HOLDOUT if scoring.holdout is None else scoring.holdout
    return _noted(fit_budget(dataset, budget, learning, share), dataset), dataset


def read_for_training(data: Any, y: Any, reading: ReadOptions, scoring: ScoreOptions) -> Dataset:
    return replace(load_dataset(data, y, reading), split_by_time=scoring.split == "time")


def fit_and_score(dataset: Dataset, options: LearnOptions, held: Sequence[Split]) -> Model:
    """Learn from every row, and estimate the score by learning again without the held rows."""
    model = fit(dataset, options)
    if held:
        scores = held_out_scores(dataset, lambda part: fit(part, options), held)
        model.about["holdout"] = scores.to_dict()
    return _noted(model, dataset)


def _noted(model: Model, dataset: Dataset) -> Model:
    if dataset.notes:
        model.about["data"] = dataset.notes
    return model
