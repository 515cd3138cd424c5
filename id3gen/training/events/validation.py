"""Cross-validating an event model: each fold's model runs over the streams that it did not see."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from msgspec import structs

from id3gen.data.dataset import Dataset
from id3gen.data.splits import Split
from id3gen.data.windows.events import EventStream
from id3gen.model.links import PROBABILITY_ONE
from id3gen.model.windows.features import window_features
from id3gen.model.windows.spec import Trigger
from id3gen.model.windows.trigger import Firings, window_probabilities
from id3gen.training.events.scoring import Targets, score_firings
from id3gen.training.events.tuning import TriggerSearch
from id3gen.training.metrics import Answers, Scores, score_answers
from id3gen.training.validation import Learner

NO_FOLD = -1


class Validation(NamedTuple):
    trigger: Trigger  # the best for the held-out streams
    scores: Scores
    windows: np.ndarray  # of the stream, those that were held out
    fired: Firings  # in those
    fold_f1s: list[float]
    nodes: float  # of a fold's model, on average

    @property
    def f1(self) -> float:
        assert self.scores.events
        return self.scores.events.f1 or 0


def validate(
    stream: EventStream, rows: Dataset, folds: Sequence[Split], learner: Learner, smooth: int | None
) -> Validation:
    schema, window, samples = rows.schema, rows.schema.window, stream.samples
    assert window and rows.groups is not None
    starts, fold_of_unit = samples.starts(window), np.full(stream.units.max() + 1, NO_FOLD)
    for number, (_, test) in enumerate(folds):
        fold_of_unit[rows.groups[test]] = number
    fold_of_sample = fold_of_unit[stream.units]
    fold_of_window = fold_of_sample[starts + window.size - 1]
    probabilities, nodes = np.zeros((len(starts), schema.outputs), np.uint8), []
    for number, (training, _) in enumerate(folds):
        with _without_notes():
            model = learner(rows.take(training))
        if "frontier" in model.about and model.about["frontier"]["interrupted"]:
            raise KeyboardInterrupt
        assert model.schema.window
        matrix = window_features(model.schema.window, samples, starts[fold_of_window == number])
        probabilities[fold_of_window == number] = window_probabilities(model, matrix)
        nodes.append(len(model.feature))
    targets = Targets.of(stream.events, samples, window.size)
    targets = targets.take(fold_of_sample[stream.events.starts] != NO_FOLD)
    search = TriggerSearch(stream, window, smooth, probabilities, targets)
    fired, tested = search.cross_fitted_firings(), np.flatnonzero(fold_of_window != NO_FOLD)
    held_out = probabilities[tested]
    scores = structs.replace(
        score_answers(
            Dataset(schema, held_out, stream.classes(starts[tested])),
            Answers(held_out.argmax(axis=1), held_out / PROBABILITY_ONE),
        ),
        events=score_firings(schema, targets, fired, int((fold_of_sample != NO_FOLD).sum())),
        method=_method(stream, rows),
        folds=len(folds) if len(folds) > 1 else None,
    )
    found, events, firings = targets.tallies(fired, fold_of_sample, len(folds)).T
    f1s = (2 * found / np.maximum(events + firings, 1)).tolist()
    return Validation(search.best(), scores, tested, fired, f1s, float(np.mean(nodes)))


@contextmanager
def _without_notes() -> Iterator[None]:
    """A fold's model is not kept, and what is to be said of it will be said of the one that is."""
    library = logging.getLogger("id3gen")
    level = library.level
    library.setLevel(logging.ERROR)
    try:
        yield
    finally:
        library.setLevel(level)


def _method(stream: EventStream, rows: Dataset) -> str:
    if rows.split_by_time:
        return "time"
    boundaries = np.flatnonzero(np.diff(stream.units)) + 1
    return "group" if np.isin(boundaries, stream.samples.firsts).all() else "block"
