"""Training an anomaly model: learn the normal rows, and set the threshold on held-out ones."""

import functools
import logging
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from id3gen.codegen.cost.window import flash_bound
from id3gen.common.errors import InputError
from id3gen.common.progress import progress
from id3gen.data import splits
from id3gen.data.dataset import Dataset
from id3gen.learn.anomaly.detector import Size, detector_scales, fit_detector
from id3gen.learn.anomaly.drift import expected_drift
from id3gen.learn.anomaly.scales import as_numbers, scaled
from id3gen.learn.linear.scaling import Scaling
from id3gen.model.centres import Centres
from id3gen.model.model import Model
from id3gen.model.table.table import counted, listed
from id3gen.training.anomalies import sizing
from id3gen.training.anomalies.calibration import calibrated
from id3gen.training.anomalies.thresholds import PLACEHOLDER
from id3gen.training.budget.cost import BoardLimits
from id3gen.training.budget.fit import check_fits
from id3gen.training.metrics import Answers
from id3gen.training.options import ScoreOptions
from id3gen.training.validation import choose_splits

FOLDS, MIN_ROWS = 5, 10
# Rows are taken for a log over time if an input's successive levels correlate this well.
IN_TIME_ORDER = 0.5
NOTED_DRIFT = 2  # standard deviations

log = logging.getLogger(__name__)


def fit_anomalies(
    dataset: Dataset, share: float, limits: BoardLimits | None, scoring: ScoreOptions, seed: int
) -> Model:
    """A model that flags `share` of new normal rows."""
    counts = np.ones(len(dataset), bool) if dataset.weights is None else dataset.weights > 0
    normal_rows = np.flatnonzero(counts & (dataset.y == 0))
    normal = dataset.take(normal_rows)
    if len(normal) < MIN_ROWS:
        found = counted(len(normal), "normal window" if normal.schema.window else "normal row")
        raise InputError(f"{found} cannot show what is usual. Give {MIN_ROWS} or more.")
    normal = _in_blocks_if_ordered(normal)
    drift = _drift_if_one_log(normal)

    @functools.cache
    def scales_for(inputs: tuple[int, ...]) -> Centres:
        return detector_scales(normal, list(inputs), drift, seed)

    def fit(inputs: list[int], size: Size, rows: Dataset = normal) -> Model:
        model = fit_detector(rows, scales_for(tuple(inputs)), size, seed)
        return replace(model, threshold=PLACEHOLDER)

    def held_out_answers(training: Dataset, tested: Dataset) -> Answers:
        scores = fit(inputs, size, training).novelty(tested.X).scores
        return Answers(np.zeros(len(tested), int), None, scores)

    with threadpool_limits(1, "blas"):
        inputs, built = sizing.usable_inputs(normal), None
        if limits:
            extraction = flash_bound(normal.schema, limits.board.family)
            with progress(f"Fitting {limits.board.name}"):
                built, inputs, size = sizing.fit_within(fit, inputs, limits, extraction)
            check_fits(built)
        else:
            size = sizing.default_size(len(inputs))
        if not normal.schema.window:
            sizing.warn_of_unwatched(normal, inputs)
        scales = scales_for(tuple(inputs))
        model = calibrated(
            built.model if built else fit(inputs, size),
            held_out_answers,
            dataset,
            [(normal_rows[a], normal_rows[b]) for a, b in _folds(normal, scoring, seed)],
            share,
            splits.method(normal),
            # No held-out stretch lies as far from the others as later rows will.
            allowance=round(np.sum((drift[scales.inputs] * scales.levels_per_unit) ** 2)),
        )
    model.about.update({"algorithm": "centres", "rows": len(dataset)})
    return model


def _folds(normal: Dataset, scoring: ScoreOptions, seed: int) -> list[splits.Split]:
    """By default every row is held out once, since a small share needs many rows to show."""
    if not scoring.holdout and not scoring.folds:
        scoring = ScoreOptions(folds=FOLDS)
    return choose_splits(normal, scoring, seed)


def _in_blocks_if_ordered(normal: Dataset) -> Dataset:
    """A row of a log is much like the next, so rows held out at random would seem too usual."""
    if not splits.is_by_row(normal):
        return normal
    X = normal.X[:100_000]
    scales = scaled(normal.schema, X, sizing.usable_inputs(normal))
    levels = np.nan_to_num(as_numbers(scales.levels(normal.schema, X)))
    levels -= levels.mean(axis=0)
    correlations = (levels[1:] * levels[:-1]).sum(axis=0) / np.maximum((levels**2).sum(axis=0), 1)
    ordered = X[:, scales.inputs[correlations > IN_TIME_ORDER]].T
    # A table that is merely sorted by one column has that one alone in order, and exactly so.
    may_be_sorted = len(ordered) == 1 < len(correlations) and "time_column" not in normal.notes
    if not len(ordered) or (may_be_sorted and _is_monotonic(ordered[0])):
        return normal
    log.info("  The rows seem to be in time order, so stretches of them are held out whole.")
    return replace(normal, groups=np.zeros(len(normal), np.int32))


def _is_monotonic(column: np.ndarray) -> bool:
    steps = np.diff(column[np.isfinite(column)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _drift_if_one_log(normal: Dataset) -> np.ndarray:
    """Held-out recordings show how far inputs drift. Stretches of a single log cannot."""
    if splits.method(normal) not in ("block", "time"):
        return np.zeros(len(normal.schema.features))
    drift = expected_drift(normal)
    _, spreads = Scaling.of(normal.X, normal.row_weights)
    if names := [normal.schema.names[i] for i in np.flatnonzero(drift > NOTED_DRIFT * spreads)]:
        log.warning(
            f"the log never settles in {listed(names)}, so only a large change there is an "
            "anomaly. Record until it does, or several runs."
        )
    return drift
