"""Training a classifier that may answer unknown, within the budget of the whole."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from id3gen.codegen.cost.centres import CLASS_STEPS, CODE, TIME
from id3gen.common.errors import InputError
from id3gen.data import splits
from id3gen.data.dataset import Dataset
from id3gen.learn.anomaly.classes import (
    class_centres,
    class_scales,
    ranked_inputs,
    sample_of,
    usual_margin,
)
from id3gen.model.centres import MAX_TABLE_BYTES
from id3gen.model.model import Model
from id3gen.model.novelty import class_novelty
from id3gen.model.validate import validate
from id3gen.training.anomalies.calibration import calibrated
from id3gen.training.anomalies.thresholds import PLACEHOLDER
from id3gen.training.budget.cost import BoardLimits, BuiltModel
from id3gen.training.budget.options import BudgetOptions
from id3gen.training.metrics import Answers, answer
from id3gen.training.options import ScoreOptions
from id3gen.training.validation import choose_splits

MAX_INPUTS, MIN_INPUTS, MAX_PER_CLASS = 24, 4, 3
BUDGET_SHARE = 0.1  # of flash for the centres' tables, and of a limit on time
INPUT_BYTES = 5
USUAL_CODE = 0.8  # of the cost model's bound on it
FOLDS, MAX_ROWS_IN_FOLDS = 3, 20_000
LIMITS = ("flash", "cycles")

FitClassifier = Callable[[Dataset, BudgetOptions], Model]


class Plan(NamedTuple):
    inputs: int
    per_class: int
    budget: BudgetOptions  # what is left for the classifier
    taken: dict[str, int]  # by the centres, of each limit. It may be more than there is.


def fit_unknown(
    dataset: Dataset,
    share: float,
    fit_classifier: FitClassifier,
    budget: BudgetOptions,
    limits: BoardLimits | None,
    scoring: ScoreOptions,
    seed: int,
) -> Model:
    """A model that refuses `share` of new familiar rows."""
    structs.replace(dataset.schema, novelty="unknown")  # Refuses the classes before any work.
    plan = _plan(dataset, budget, limits)

    while True:
        classifier = _classifier(fit_classifier, dataset, plan, budget)
        with_inputs = _extension(classifier, dataset, plan.per_class, seed)
        model = with_inputs(plan.inputs)
        if not limits:
            break
        count, built = plan.inputs, BuiltModel(model, limits)
        while not built.fits and count > max(plan.inputs * 2 // 3, 1):
            count -= max(count // 8, 1)
            built = BuiltModel(with_inputs(count), limits)
        if built.fits:
            model = built.model
            break
        plan = plan._replace(budget=_tightened(plan.budget, BuiltModel(model, limits)))

    def held_out_answers(training: Dataset, tested: Dataset) -> Answers:
        """The centres keep the model's inputs and scales, whichever the fold's classifier reads."""
        classifier, sample = fit_classifier(training, plan.budget), sample_of(training, seed)
        margin, sample = usual_margin(classifier, sample), sample.select_features(model.schema)
        assert model.centres
        centres = class_centres(model.centres, sample, plan.per_class, margin, seed)
        own, shared = (tested.select_features(each.schema).X for each in (classifier, model))
        novelty = class_novelty(centres, model.schema, shared, classifier.scores(own))
        return replace(answer(classifier, own), anomaly_scores=novelty.scores)

    if not scoring.holdout and not scoring.folds:
        scoring = ScoreOptions(folds=FOLDS if len(dataset) <= MAX_ROWS_IN_FOLDS else None)
    folds = choose_splits(dataset, scoring, seed, FOLDS)
    return calibrated(model, held_out_answers, dataset, folds, share, splits.method(dataset))


def _extension(
    classifier: Model, dataset: Dataset, per_class: int, seed: int
) -> Callable[[int], Model]:
    """The classifier with centres, for any number of inputs. Its threshold is still to be set."""
    rows = sample_of(dataset, seed).select_features(classifier.schema)
    ranked, margin = ranked_inputs(classifier, rows), usual_margin(classifier, rows)
    schema = structs.replace(classifier.schema, novelty="unknown")

    def with_inputs(count: int) -> Model:
        centres = class_centres(class_scales(rows, ranked[:count]), rows, per_class, margin, seed)
        return validate(replace(classifier, schema=schema, centres=centres, threshold=PLACEHOLDER))

    return with_inputs


def _plan(dataset: Dataset, budget: BudgetOptions, limits: BoardLimits | None) -> Plan:
    """The most inputs, and then centres, that a share of the budget pays for."""
    classes, inputs = dataset.schema.outputs, min(MAX_INPUTS, len(dataset.schema.features))
    family = limits.board.family if limits else "arm"
    fixed, per_level, per_shift, per_gap = TIME[family]

    def table_bytes(inputs: int, per_class: int) -> int:
        return inputs * INPUT_BYTES + classes * per_class * inputs

    def time(inputs: int, per_class: int) -> int:
        return inputs * (per_level + 2 * per_shift + per_class * per_gap)

    most_bytes = min(BUDGET_SHARE * limits.flash if limits else np.inf, MAX_TABLE_BYTES * 0.8)
    most_time = 2 * BUDGET_SHARE * budget.cycles if budget.cycles else np.inf
    sizes = [(inputs, per_class) for per_class in range(MAX_PER_CLASS, 1, -1)]
    sizes += [(count, 1) for count in range(inputs, min(MIN_INPUTS, inputs) - 1, -1)]
    fitting = (s for s in sizes if table_bytes(*s) <= most_bytes and time(*s) <= most_time)
    size = next(fitting, sizes[-1])
    taken = {}
    if limits and budget.flash is not None:
        taken["flash"] = int(USUAL_CODE * sum(CODE[family][:2])) + table_bytes(*size)
        budget = structs.replace(budget, flash=max(limits.flash - taken["flash"], 0))
    if budget.cycles is not None:
        taken["cycles"] = int(USUAL_CODE * (fixed + time(*size) + CLASS_STEPS * classes * per_gap))
        budget = structs.replace(budget, cycles=max(budget.cycles - taken["cycles"], 0))
    return Plan(*size, budget, taken)


def _classifier(fit: FitClassifier, dataset: Dataset, plan: Plan, whole: BudgetOptions) -> Model:
    try:
        return fit(dataset, plan.budget)
    except InputError as error:
        pairs = ((name, getattr(whole, name), getattr(plan.budget, name)) for name in LIMITS)
        taken = [
            f"{max(given - left, plan.taken.get(name, 0)):,} of --{name}"
            for name, given, left in pairs
            if given != left
        ]
        if not taken or "fits this budget" not in str(error):
            raise
        raise InputError(
            f"--unknown takes about {' and '.join(taken)}, so add that to what follows. "
            f"For the classifier, {error}"
        ) from None


def _tightened(budget: BudgetOptions, built: BuiltModel) -> BudgetOptions:
    """Less for the classifier, by what the whole model was over."""
    limits = built.limits
    flash = (limits.flash if budget.flash is None else budget.flash) - (built.flash - limits.flash)
    if built.flash > limits.flash:
        budget = structs.replace(budget, flash=max(flash, 0))
    if budget.cycles is not None and limits.cycles is not None and not built.fits_time:
        budget = structs.replace(
            budget, cycles=max(budget.cycles - built.cycles + limits.cycles, 0)
        )
    return budget
