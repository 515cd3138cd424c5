"""From a table to a scored model."""

from dataclasses import replace
from typing import Any

from id3gen.data.dataset import Dataset
from id3gen.data.loading import load_dataset
from id3gen.data.options import ReadOptions
from id3gen.learn.fit import fit
from id3gen.learn.options import LearnOptions
from id3gen.model.model import Model
from id3gen.model.options import parse_options
from id3gen.search.budget_options import BudgetOptions
from id3gen.search.options import DEFAULT_HOLDOUT, ScoreOptions, SplitOptions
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
    if budget.flash is not None or budget.cycles is not None or budget.min_score is not None:
        from id3gen.search.budget import fit_budget

        share = DEFAULT_HOLDOUT if scoring.holdout is None else scoring.holdout
        model = fit_budget(dataset, budget, learning, share)
    else:
        chosen = choose_splits(dataset, scoring, learning.seed)
        model = fit(dataset, learning)
        if chosen:
            scores = held_out_scores(dataset, lambda part: fit(part, learning), chosen)
            model.about["holdout"] = scores.to_dict()
    if dataset.notes:
        model.about["data"] = dataset.notes
    return model, dataset


def read_for_training(data: Any, y: Any, reading: ReadOptions, split: SplitOptions) -> Dataset:
    return replace(load_dataset(data, y, reading), split_by_time=split.split == "time")
