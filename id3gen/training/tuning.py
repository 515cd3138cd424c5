"""Hyperparameter tuning by grid search or random search, ranked by cross-validation.

The fits go through joblib, so any of its back ends can run them.
"""

import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import joblib
import numpy as np
from msgspec import structs
from numpy.typing import ArrayLike

from id3gen.common.errors import InputError
from id3gen.common.options import flag, parse_options
from id3gen.common.progress import progress
from id3gen.common.threads import THREADED_READINGS
from id3gen.data import splits
from id3gen.data.dataset import Dataset
from id3gen.data.inherited_options import parse_with_like
from id3gen.data.options import ReadOptions, WindowOptions
from id3gen.data.windows.alignment import resized, same_split
from id3gen.data.windows.loading import cut_windows, load_recordings
from id3gen.data.windows.summary import log_windows
from id3gen.data.windows.timing import in_samples
from id3gen.device.boards import Board
from id3gen.device.options import TargetOptions
from id3gen.device.target import board_for
from id3gen.learn.fit import fit_at_depths
from id3gen.learn.options import LearnOptions, check_options
from id3gen.model.model import Model
from id3gen.training import metrics
from id3gen.training.budget.options import BudgetOptions
from id3gen.training.class_metrics import ClassMetric, metric_for
from id3gen.training.events.rows import event_recordings
from id3gen.training.events.train import EventTraining, check_event_options
from id3gen.training.grids import DEFAULT_GRIDS, settings_to_try
from id3gen.training.options import DEFAULT_HOLDOUT, ScoreOptions, TuneOptions
from id3gen.training.preparation import Preparation
from id3gen.training.target import note_target
from id3gen.training.thresholds import best_value
from id3gen.training.train import finished, fit_and_score, preparation_for, read_for_training
from id3gen.training.validation import choose_splits
from id3gen.training.windows.limits import ram_limit

log = logging.getLogger(__name__)

DEFAULT_FOLDS = 5
FITS_PER_WORKER = 16  # between two updates of the progress bar


def tune(
    data: Any, y: Any = None, *, grid: Mapping[str, Any] | None = None, **options: Any
) -> Model:
    """Implements `id3gen.tune`."""
    return read_and_tune(data, y, grid, options)[0]


def read_and_tune(
    data: Any, y: Any, grid: Mapping[str, Any] | None, options: dict[str, Any]
) -> tuple[Model, Dataset]:
    groups = ReadOptions, WindowOptions, LearnOptions, TuneOptions, TargetOptions
    reading, windows, learning, tuning, target = parse_with_like(data, options, *groups)
    if reading.task == "anomaly":
        raise InputError(
            "an anomaly model has no settings to tune, and no anomalies to tune them on. "
            "Use `id3gen train --task anomaly`, where --flash sets its size."
        )
    given = {name: value for name, value in options.items() if value is not None}
    fixed = {name: value for name, value in given.items() if hasattr(learning, name)}
    if not grid:
        grid = {k: v for k, v in DEFAULT_GRIDS[learning.algorithm].items() if k not in fixed}
    for name in grid.keys() & given.keys():
        raise InputError(f"{flag(name)} is both given and in the grid. Keep one of the two.")
    settings = settings_to_try(grid, tuning.trials, learning.seed)
    lengths = [_window_length(setting) for setting in settings]
    candidates = [parse_options(fixed | setting, LearnOptions)[0] for setting in settings]

    search = _Search(reading, windows, learning, tuning, target, lengths, candidates)
    if windows.events:
        check_event_options(options)
    tuned = (_tune_events if windows.events else _tune_rows)(data, y, search)
    note_target(tuned.model, target, windows.ram)
    tuned.model.about["tuning"] = [
        {
            "options": {
                name: lengths[index] if name == "window" else getattr(candidates[index], name)
                for name in grid
            },
            "score": float(np.mean(tuned.scores[index])),
            "spread": float(np.std(tuned.scores[index])),
            "nodes": round(tuned.nodes[index]),
        }
        for index in tuned.ranking
    ]
    return tuned.model, tuned.dataset


class _Search(NamedTuple):
    reading: ReadOptions
    windows: WindowOptions
    learning: LearnOptions
    tuning: TuneOptions
    target: TargetOptions
    lengths: list[int | str]  # of each setting's window, and 0 if the grid has none
    candidates: list[LearnOptions]  # the rest of each setting


class _Tuned(NamedTuple):
    model: Model
    dataset: Dataset
    ranking: list[int]  # of the settings, best first
    scores: Sequence[Any] | np.ndarray  # [settings, folds]
    nodes: np.ndarray  # [settings]


def _ranking(loss: ArrayLike, window_sizes: ArrayLike, nodes: ArrayLike) -> list[int]:
    """Of equal scores, the shorter window wins, and then the smaller model."""
    return np.lexsort(np.array([nodes, window_sizes, loss])).tolist()


def _tune_rows(data: Any, y: Any, search: _Search) -> _Tuned:
    reading, windows, learning, tuning, target, lengths, candidates = search
    board = board_for(target)
    sizes = _WindowSizes(data, y, reading, windows, tuning, lengths, board) if lengths[0] else None
    dataset = sizes.common if sizes else read_for_training(data, y, reading, windows, tuning, board)
    for candidate in candidates:
        check_options(candidate, dataset.schema.task)
    metric = metric_for(tuning.metric, dataset)
    fraction = DEFAULT_HOLDOUT if tuning.holdout is None else tuning.holdout
    holdout = choose_splits(dataset, ScoreOptions(holdout=fraction), learning.seed)
    preparation = preparation_for(
        dataset, windows, BudgetOptions(board=target.board), learning.seed
    )
    # The search never sees the held-out rows, so they give an unbiased score of the winner.
    searched = dataset.take(holdout[0][0]) if holdout else dataset
    folds = splits.folds(searched, tuning.folds or DEFAULT_FOLDS, learning.seed)
    if not folds:
        raise InputError("there are too few rows or groups to compare settings. Add more.")
    results = np.empty((len(candidates), len(folds), 2))
    for length in dict.fromkeys(lengths):
        chosen = np.flatnonzero([each == length for each in lengths])
        rows = resized(searched, sizes.windows(length).schema) if sizes else searched
        tried = [candidates[index] for index in chosen]
        results[chosen] = _try(rows, tried, folds, preparation, metric, learning.jobs)
    scores, nodes = results[..., 0], results[..., 1].mean(axis=1)

    loss = scores.mean(axis=1) * dataset.schema.task.metric.loss_sign
    samples = np.array([sizes.in_samples(length) if sizes else 0 for length in lengths])
    ranking = _ranking(loss, samples, nodes)
    if sizes:
        dataset = sizes.windows(lengths[ranking[0]])
        log_windows(dataset, sizes.recordings)
        holdout = [same_split(split, sizes.common, dataset) for split in holdout]
        holdout = [split for split in holdout if all(map(len, split))]
    model = fit_and_score(dataset, candidates[ranking[0]], holdout, preparation, metric)
    return _Tuned(*finished(model, dataset, preparation), ranking, scores, nodes)


def _tune_events(data: Any, y: Any, search: _Search) -> _Tuned:
    """Each setting gets its own trigger, and is ranked by the F1 of its held-out events."""
    reading, windows, learning, tuning, target, lengths, candidates = search
    ram, budget = ram_limit(windows, board_for(target)), BudgetOptions(board=target.board)
    sized = {n: structs.replace(windows, window=n or windows.window, ram=ram) for n in lengths}
    recordings = event_recordings(data, y, reading, sized[lengths[0]])
    for candidate in candidates:
        check_options(candidate, recordings.inputs.schema.task)
    trainings = {n: EventTraining.of(recordings, sized[n], tuning, learning.seed) for n in sized}

    def learn(index: int, rows: Dataset) -> Model:
        preparation = preparation_for(rows, windows, budget, learning.seed)
        model = fit_and_score(rows, candidates[index], [], preparation)
        return finished(model, rows, preparation)[0]

    validations = []
    with progress("Trying settings", len(candidates)) as advance:
        for index, length in enumerate(lengths):
            validations.append(trainings[length].validate(partial(learn, index)))
            advance(1)
    scores = [each.fold_f1s for each in validations]
    nodes = np.array([each.nodes for each in validations])
    sizes = [trainings[length].stream.window_size for length in lengths]
    best, *_ = ranking = _ranking([-np.mean(each) for each in scores], sizes, nodes)
    model, dataset = trainings[lengths[best]].fit(partial(learn, best), validations[best])
    if len(candidates) > 1:
        log.info("The setting was chosen on the events that score it, so F1 may be a little high.")
    return _Tuned(model, dataset, ranking, scores, nodes)


def _window_length(setting: dict[str, Any]) -> int | str:
    """Take the window out of a setting, which leaves the learner's options. 0 if it has none."""
    if "window" not in setting:
        return 0
    length = parse_options({"window": setting.pop("window")}, WindowOptions)[0].window
    if length is None:
        raise InputError("--window has no default. Give the grid sizes, as window=32,64 or 1s,2s.")
    return int(length) if str(length).isdecimal() else length


class _WindowSizes:
    """The recordings, read once, to cut at each size that is tried."""

    def __init__(
        self,
        data: Any,
        y: Any,
        reading: ReadOptions,
        options: WindowOptions,
        scoring: ScoreOptions,
        lengths: list[int | str],
        board: Board,
    ) -> None:
        self._options = structs.replace(options, window=lengths[0], ram=ram_limit(options, board))
        self._by_time = scoring.split == "time"
        self.recordings = load_recordings(data, y, reading, self._options)
        shortest, longest = (pick(lengths, key=self.in_samples) for pick in (min, max))
        # The longest windows, as close together as the shortest: every size can answer there.
        self.common = resized(self.windows(shortest), self.windows(longest).schema)
        if not len(self.common):
            raise InputError(f"the recordings are too short to try --window {longest}.")

    def in_samples(self, length: int | str) -> int:
        return in_samples(length, self.recordings.rate, "--window", 2)

    def windows(self, length: int | str) -> Dataset:
        dataset = cut_windows(self.recordings, structs.replace(self._options, window=length))
        return replace(dataset, split_by_time=self._by_time)


def _try(
    rows: Dataset,
    candidates: list[LearnOptions],
    folds: list[splits.Split],
    preparation: Preparation,
    metric: ClassMetric | None,
    jobs: int | None,
) -> np.ndarray:
    """[candidates, folds, 2]: the score and the number of nodes."""
    weighted = map(metric.weighted, candidates) if metric else candidates
    # On a small table threads mostly wait for the interpreter, and few trees reach a depth limit.
    is_small = rows.X.size <= THREADED_READINGS
    families = _families(weighted, by_depth=is_small)
    tables = [rows] * len(folds)
    if rows.schema.window:
        # Each fold chooses its features anew. Else sizes with more to choose from look better.
        schemas = (preparation.for_trees(rows.take(train)).schema for train, _ in folds)
        tables = [rows.select_features(schema) for schema in schemas]
    places = list(itertools.product(families, range(len(folds))))
    calls = [
        (tables[fold], folds[fold], family.options, set(family.depths.values()), metric)
        for family, fold in places
    ]
    scored = _parallel_starmap(_score_fold, calls, jobs or (None if is_small else -1))
    results = np.empty((len(candidates), len(folds), 2))
    with progress("Trying settings", len(calls)) as advance:
        for (family, fold), by_depth in zip(places, scored, strict=True):
            for index, depth in family.depths.items():
                results[index, fold] = by_depth[depth]
            advance(1)
    return results


class _Family(NamedTuple):
    """Candidates that differ only in their greatest depth."""

    options: LearnOptions
    depths: dict[int, int | None]  # by the candidate's number


def _families(candidates: Iterable[LearnOptions], by_depth: bool) -> list[_Family]:
    """Without `by_depth`, each candidate is a family of its own."""
    families: dict[str | int, _Family] = {}
    for index, candidate in enumerate(candidates):
        shared = structs.replace(candidate, max_depth=None, jobs=1)
        family = families.setdefault(repr(shared) if by_depth else index, _Family(shared, {}))
        family.depths[index] = candidate.max_depth
    return list(families.values())


def _score_fold(
    rows: Dataset,
    fold: splits.Split,
    options: LearnOptions,
    depths: set[int | None],
    metric: ClassMetric | None,
) -> dict[int | None, tuple[float, int]]:
    """By depth: the score and the number of nodes."""
    training, test = map(rows.take, fold)
    return {
        depth: (
            best_value(model, test, metric) if metric else metrics.metric_value(model, test),
            len(model.feature),
        )
        for depth, model in fit_at_depths(training, options, depths)
    }


def _parallel_starmap(
    function: Callable[..., Any], calls: list[tuple[Any, ...]], jobs: int | None
) -> Iterator[Any]:
    """`jobs` of None is one thread, or the default of a back end that the caller has chosen."""
    # The kernels release the GIL, so threads serve unless the caller has chosen a back end.
    with joblib.Parallel(jobs, prefer="threads") as parallel:
        step = FITS_PER_WORKER * joblib.effective_n_jobs(jobs)
        for start in range(0, len(calls), step):
            batch = calls[start : start + step]
            yield from parallel([joblib.delayed(function)(*arguments) for arguments in batch])
