"""Training to a budget: the best model that fits a board, or the smallest that reaches a score."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from id3gen.common.errors import InputError
from id3gen.common.options import flag
from id3gen.common.progress import Advance, progress
from id3gen.common.threads import thread_count, thread_pool
from id3gen.data.dataset import Dataset
from id3gen.device.target import board_for, calls_for
from id3gen.learn import options as learn_options
from id3gen.learn.compact import constants
from id3gen.learn.compact.dataset import BinnedDataset
from id3gen.learn.compact.preset import Preset
from id3gen.learn.fit import saved_options
from id3gen.learn.options import LearnOptions
from id3gen.learn.sample_weights import counts_and_weights
from id3gen.model.about import About
from id3gen.model.extractors import extractor_of
from id3gen.model.model import Model
from id3gen.model.tasks import Task
from id3gen.training.budget.candidates import BudgetCandidate
from id3gen.training.budget.cost import BoardLimits, Measured, SizedModel
from id3gen.training.budget.frontier import frontier_points
from id3gen.training.budget.options import BudgetOptions
from id3gen.training.budget.search import BudgetSearch
from id3gen.training.class_metrics import ClassMetric, metric_for, note_metric
from id3gen.training.metrics import Scores, stored_scores
from id3gen.training.options import ScoreOptions
from id3gen.training.validation import choose_splits, held_out_records

log = logging.getLogger(__name__)

APPLICABLE_OPTIONS = ("algorithm", "trees", "max_depth", "class_weight", "seed")
# From training rows to those to learn from, and the bytes that each feature adds if it is used.
Prepare = Callable[[Dataset], tuple[Dataset, np.ndarray | None]]


def fit_budget(
    dataset: Dataset,
    budget: BudgetOptions,
    options: LearnOptions,
    scoring: ScoreOptions,
    prepare: Prepare = lambda rows: (rows, None),
) -> Model:
    """Search on every row, and score separate searches on the rows held out from them.

    Ctrl-C ends the search with the best model so far, which still fits.
    """
    limits, presets = board_limits(budget), _presets(options, dataset)
    metric = metric_for(scoring.metric, dataset)
    options = metric.weighted(options) if metric else options
    holdout_splits = choose_splits(dataset, scoring, options.seed, constants.HELD_OUT_GROUP_FOLDS)
    stop, threads = threading.Event(), thread_count(options.jobs)
    # Calibrated on groups that differ much, it would be too unsure to reach a trigger's threshold.
    min_scale = 1 if dataset.schema.window and dataset.schema.window.trigger else 0

    def search_of(rows: Dataset, advance: Advance) -> BudgetSearch:
        data = _binned(*prepare(rows), options)
        return BudgetSearch(
            data,
            limits,
            presets,
            budget.min_score,
            metric,
            min_scale,
            options.seed,
            threads,
            stop,
            advance,
        )

    def holdout_scores(advance: Advance) -> About:
        def learner(rows: Dataset) -> Model:
            # The code is much the same for any rows, so its measurements are shared.
            search = replace(search_of(rows, advance), estimates=main.estimates)
            result = search.run(for_frontier=False)
            if result is None or stop.is_set():
                raise KeyboardInterrupt
            return result.sized.model

        return held_out_records(dataset, learner, holdout_splits) if holdout_splits else {}

    with (
        progress(f"Fitting {limits.board.name}", 1 + len(holdout_splits)) as advance,
        threadpool_limits(1, "blas"),  # Its own threads would ignore --jobs, and vary its sums.
        thread_pool(min(threads, 2)) as pool,
    ):
        main = search_of(dataset, advance)
        main.measure_pilots()
        if limits.flash < constants.TIGHT_FLASH or limits.cycles is not None:
            check_fits(main.smallest)
        jobs = pool.submit(_best_model, main, budget), pool.submit(holdout_scores, advance)
        _await(jobs, stop)
    model = jobs[0].result()
    model.about.update({"algorithm": "budget", "rows": len(dataset)})
    is_stopped = jobs[1].cancelled() or isinstance(jobs[1].exception(), KeyboardInterrupt)
    model.about.update({} if is_stopped else jobs[1].result())
    if scores := stored_scores(model):
        _warn_below_min_score(scores, dataset.schema.task, budget, metric)
    elif holdout_splits:
        log.warning("stopped before the model could be scored on held-out rows.")
    note_metric(model, metric, dataset)
    if options.class_weight:  # The findings ask whether classes were weighted.
        model.about["options"] = saved_options(LearnOptions(class_weight=options.class_weight))
    return model


def _await(jobs: tuple[Future[Any], ...], stop: threading.Event) -> None:
    """Wait for the jobs. Ctrl-C, or a failure of the first, tells them to finish at once."""
    try:
        for job in jobs:
            while not wait([job], timeout=0.2).done:  # On Windows a plain wait ignores Ctrl-C.
                pass
            if job.exception():
                stop.set()
    except KeyboardInterrupt:
        stop.set()


def board_limits(budget: BudgetOptions) -> BoardLimits:
    board = board_for(budget)
    if budget.flash is not None and budget.flash > board.flash:
        log.warning(
            "%s has only %s bytes of flash, so the search uses that figure.",
            board.name,
            f"{board.flash:,}",
        )
    flash = board.flash if budget.flash is None else min(budget.flash, board.flash)
    return BoardLimits(board, flash, budget.cycles, calls_for(budget.calls))


def _presets(options: LearnOptions, dataset: Dataset) -> list[Preset]:
    """The presets that the options leave, or a refusal of an option that cannot apply."""
    for name in learn_options.given(options):
        if name not in APPLICABLE_OPTIONS:
            raise InputError(f"a budget search chooses {flag(name)} itself. Leave it out.")
    if options.algorithm not in ("auto", "cart"):
        raise InputError(
            f"--algorithm {options.algorithm} does not take a budget. "
            "Leave it out, or use cart to get one tree."
        )
    learn_options.check_options(
        LearnOptions(algorithm="boost", class_weight=options.class_weight),
        dataset.schema.task,
    )
    trees, depth = 1 if options.algorithm == "cart" else options.trees, options.max_depth
    if trees == 1:
        presets = [constants.SINGLE_TREE]
    elif extractor_of(dataset.schema).is_streaming:
        presets = [*constants.WINDOW_PRESETS, *constants.GROUP_PRESETS]
    else:
        presets = [
            *constants.TABLE_PRESETS,
            *constants.GROUP_PRESETS * (dataset.groups is not None),
        ]
    return [
        replace(
            preset,
            max_trees=min(preset.max_trees, trees or preset.max_trees),
            max_depth=min(preset.max_depth, depth or preset.max_depth),
        )
        for preset in presets
    ]


def _binned(
    dataset: Dataset, feature_bytes: np.ndarray | None, options: LearnOptions
) -> BinnedDataset:
    weights = np.multiply(*counts_and_weights(dataset, options.class_weight))
    if not weights.any():
        raise InputError("every row has a weight of 0. Give some rows a weight.")
    if not weights.all():
        dataset, weights = dataset.take(np.flatnonzero(weights)), weights[weights > 0]
    return BinnedDataset.of(dataset, weights, feature_bytes)


def _best_model(search: BudgetSearch, budget: BudgetOptions) -> Model:
    """The search's model with its frontier, or a refusal that gives the figure to ask for."""
    result = search.run(for_frontier=True)
    if result is None:
        raise KeyboardInterrupt
    sized, chosen, limits = result.sized, result.chosen, search.limits
    is_stopped = search.stop.is_set()
    check_fits(sized)
    if is_stopped:
        log.warning("stopped early. This is the best model so far; it may not have seen every row.")
    elif budget.min_score is not None and not chosen.reaches(budget.min_score):
        raise InputError(_out_of_reach(chosen, sized, budget))
    if not limits.can_link:
        log.warning(
            "no compiler for %s is installed, so flash and time are upper bounds from tested "
            "builds, not proven. A larger model might have fitted. `id3gen doctor` says what to "
            "install.",
            limits.board.name,
        )
    elif sized.proof and sized.proof.obstacle:
        log.warning("the time is counted, not proven from the code: %s.", sized.proof.obstacle)
    sized.model.about["frontier"] = {
        "board": limits.board.name,
        "metric": search.metric.name if search.metric else sized.model.schema.task.unit_metric,
        "unit": limits.time_unit,
        "limits": {"flash": budget.flash, "cycles": budget.cycles, "min_score": budget.min_score},
        "linked": limits.can_link,
        "proven": bool(sized.proof and not sized.proof.obstacle),
        "interrupted": is_stopped,
        "points": frontier_points(search, result),
    }
    return sized.model


def check_fits(sized: Measured) -> None:
    """Refuse the budget if this model, the smallest, exceeds it."""
    flash, limits = sized.flash, sized.limits
    needs = {}
    if flash > limits.flash:
        needs[f"--flash {flash}"] = f"{flash:,} bytes of flash"
    if not sized.fits_time:
        needs[f"--cycles {sized.cycles}"] = f"{sized.cycles:,} {limits.time_unit}"
    if needs:
        raise InputError(
            f"no model fits this budget on {limits.board.name}: the smallest needs "
            f"{' and '.join(needs.values())}. Use at least {' '.join(needs)}."
        )


def _out_of_reach(best: BudgetCandidate, sized: SizedModel, budget: BudgetOptions) -> str:
    score = np.floor(best.score * 1000) / 1000
    is_limited = budget.flash is not None or budget.cycles is not None
    return (
        f"no model {'within the budget ' * is_limited}reaches --min-score {budget.min_score:g}: "
        f"the best scores {score:.3f} on validation rows, in {sized.flash:,} bytes. "
        f"Ask for less, {'raise the budget, ' * is_limited}or add rows or inputs."
    )


def _warn_below_min_score(
    scores: Scores, task: Task, budget: BudgetOptions, metric: ClassMetric | None
) -> None:
    score = (
        metric.value(np.array(scores.confusion)) if metric else getattr(scores, task.unit_metric)
    )
    if budget.min_score is not None and score is not None and score < budget.min_score:
        log.warning(
            "the model reached --min-score %g on validation rows, but scored %.3f on the %s "
            "held-out rows. Ask for more to leave a margin.",
            *(budget.min_score, score, f"{scores.rows:,}"),
        )
