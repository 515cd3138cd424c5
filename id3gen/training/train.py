"""Training from start to end: read the data, fit a model, and score it on held-out rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec import structs

from id3gen.analysis.shift import histograms
from id3gen.analysis.training_rows import remember
from id3gen.common.errors import InputError
from id3gen.common.options import flag
from id3gen.data.dataset import Dataset
from id3gen.data.inherited_options import parse_with_like
from id3gen.data.loading import load_dataset
from id3gen.data.options import ReadOptions, WindowOptions
from id3gen.data.splits import Split
from id3gen.data.windows.loading import load_windows
from id3gen.device.boards import Board
from id3gen.device.target import board_for
from id3gen.learn.options import LearnOptions, given
from id3gen.model.model import Model
from id3gen.training.anomalies.options import NoveltyOptions, check_novelty
from id3gen.training.budget.options import BudgetOptions
from id3gen.training.class_metrics import ClassMetric, metric_for, note_metric
from id3gen.training.metrics import metric_value
from id3gen.training.options import ScoreOptions
from id3gen.training.preparation import Preparation
from id3gen.training.target import note_target
from id3gen.training.thresholds import fit_to_metric
from id3gen.training.validation import choose_splits, held_out_records
from id3gen.training.windows.limits import default_flash, ram_limit, window_limits

ANY_MODEL_OPTIONS = {"algorithm", "class_weight", "seed"}


def train(data: Any, y: Any = None, **options: Any) -> Model:
    """Implements `id3gen.train`."""
    return read_and_train(data, y, options)[0]


def read_and_train(data: Any, y: Any, options: dict[str, Any]) -> tuple[Model, Dataset]:
    groups = ReadOptions, WindowOptions, LearnOptions, ScoreOptions, BudgetOptions, NoveltyOptions
    reading, windows, learning, scoring, budget, novelty = parse_with_like(data, options, *groups)
    check_novelty(novelty, reading, learning, scoring, budget)
    board = board_for(budget)  # A misspelt board is an error with or without a budget.
    if windows.window and budget.flash is None and _suits_a_budget(learning):
        budget = structs.replace(budget, flash=default_flash(board))
    learn = partial(_learn, windows=windows, learning=learning, novelty=novelty)
    if windows.events:
        from id3gen.training.events.rows import event_recordings
        from id3gen.training.events.train import EventTraining, check_event_options, train_events

        def unscored(budget: BudgetOptions, rows: Dataset) -> Model:
            return learn(rows, ScoreOptions(holdout=0), budget=budget)[0]

        check_event_options(options)
        limited = structs.replace(windows, ram=ram_limit(windows, board))
        recordings = event_recordings(data, y, reading, limited)
        training = EventTraining.of(recordings, limited, scoring, learning.seed)
        model, dataset = train_events(training, budget, unscored)
    else:
        rows = read_for_training(data, y, reading, windows, scoring, board)
        model, dataset = learn(rows, scoring, budget=budget)
    note_target(model, budget, windows.ram)
    return model, dataset


def _learn(
    dataset: Dataset,
    scoring: ScoreOptions,
    windows: WindowOptions,
    learning: LearnOptions,
    budget: BudgetOptions,
    novelty: NoveltyOptions,
) -> tuple[Model, Dataset]:
    preparation = preparation_for(dataset, windows, budget, learning.seed)

    def fitted(rows: Dataset, budget: BudgetOptions, scoring: ScoreOptions) -> Model:
        if budget.is_set:
            from id3gen.training.budget.fit import fit_budget

            return fit_budget(rows, budget, learning, scoring, preparation.for_budget)
        folds = choose_splits(rows, scoring, learning.seed)
        return fit_and_score(rows, learning, folds, preparation, metric_for(scoring.metric, rows))

    if dataset.schema.novelty or novelty.unknown:
        from id3gen.training.anomalies.fit import fit_novelty

        model = fit_novelty(dataset, novelty, budget, scoring, preparation, learning.seed, fitted)
    else:
        model = fitted(dataset, budget, scoring)
    return finished(model, dataset, preparation)


def read_for_training(
    data: Any,
    y: Any,
    reading: ReadOptions,
    windows: WindowOptions,
    scoring: ScoreOptions,
    board: Board,
) -> Dataset:
    defaults = structs.asdict(WindowOptions())
    unused = [name for name, default in defaults.items() if getattr(windows, name) is not default]
    if windows.window:
        windows = structs.replace(windows, ram=ram_limit(windows, board))
        dataset = load_windows(data, y, reading, windows)
    elif unused:
        raise InputError(f"{flag(unused[0])} is for windows over raw samples. Give --window too.")
    else:
        dataset = load_dataset(data, y, reading)
    return replace(dataset, split_by_time=scoring.split == "time")


def preparation_for(
    dataset: Dataset, windows: WindowOptions, budget: BudgetOptions, seed: int
) -> Preparation:
    if window := dataset.schema.window:
        from id3gen.training.windows.preparation import WindowPreparation

        return WindowPreparation(window_limits(windows, budget, window.rate), seed)
    return Preparation()


def fit_and_score(
    dataset: Dataset,
    options: LearnOptions,
    folds: Sequence[Split],
    preparation: Preparation,
    metric: ClassMetric | None = None,
) -> Model:
    """Fit to every row, and estimate the score by fitting again to each fold."""

    def learner(rows: Dataset) -> Model:
        return fit_to_metric(preparation.for_trees(rows), options, metric)

    model = learner(dataset)
    if folds:
        model.about.update(held_out_records(dataset, learner, folds))
    note_metric(model, metric, dataset)
    return model


def _suits_a_budget(options: LearnOptions) -> bool:
    """Whether no option asks for a particular tree or forest."""
    return options.algorithm == "auto" and set(given(options)) <= ANY_MODEL_OPTIONS


def finished(model: Model, dataset: Dataset, preparation: Preparation) -> tuple[Model, Dataset]:
    """The model as it is saved, and the dataset with the same columns."""
    model = preparation.finish(model)
    dataset = dataset.select_features(model.schema)
    if dataset.notes:
        model.about["data"] = dataset.notes
    if "holdout" in model.about:
        model.about["holdout"]["training"] = metric_value(model, dataset)
    model.about["training_rows"] = remember(dataset)
    model.about["histograms"] = histograms(model, dataset)
    return model, dataset
