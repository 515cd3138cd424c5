"""Why a model splits where it does, how it answers one row, and what each feature is worth."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from id3gen.analysis.drift import known_classes
from id3gen.analysis.findings import listed, percent
from id3gen.analysis.training_rows import is_training_table
from id3gen.common.errors import InputError
from id3gen.common.files import StrPath
from id3gen.common.options import parse_options
from id3gen.common.progress import progress
from id3gen.data.dataset import Dataset
from id3gen.data.loading import load_extracted, load_labelled
from id3gen.data.options import ReadOptions
from id3gen.model import describe
from id3gen.model.links import float_probabilities
from id3gen.model.load import as_model
from id3gen.model.model import Model
from id3gen.model.table.table import counted
from id3gen.report.diagnosis.refitting import has_own_learner, learner_for, without_unknown
from id3gen.report.explain.split_tables import node_table, split_log
from id3gen.report.markup import visible
from id3gen.report.metrics import columns, score_line
from id3gen.report.novelty import centre_lines, how_it_scores, score_lines
from id3gen.report.options import ExplainOptions
from id3gen.report.tabled_text import Grid, joined, tabled
from id3gen.report.views.linear import contribution_lines, weight_lines
from id3gen.report.views.views import how_trees_combine
from id3gen.training.metrics import stored_scores
from id3gen.training.options import ScoreOptions
from id3gen.training.validation import choose_splits, held_out_scores

FOLDS = 5
MAX_FOLDED_ROWS = 5_000
MAX_DROPPED_UNUSED = 100

log = logging.getLogger(__name__)


def explain(model: Model | StrPath, data: Any = None, y: Any = None, **options: Any) -> str:
    """The views that the options of `id3gen explain` ask for, as text.

    With no option it is the root's candidate splits or, without data, the log of splits. For a
    linear term alone it is the weights.
    """
    wanted, reading = parse_options(options, ExplainOptions, ReadOptions)
    model = as_model(model)
    if model.schema.novelty == "anomaly" and not wanted.row:
        if wanted != ExplainOptions():
            raise InputError("an anomaly model's trees predict no label to measure. Try --row.")
        return joined([how_it_scores(model), *centre_lines(model)], "\n")
    if wanted == ExplainOptions():
        if not model.has_trees:
            return joined(weight_lines(model)[1:], "\n")
        wanted = ExplainOptions(splits=True) if data is None else ExplainOptions(node=0)
    if wanted.node is not None and not model.has_trees:
        raise InputError("the model is a linear term, with no nodes. Try --row.")
    if wanted.node is not None and wanted.node >= len(model.feature):
        raise InputError(
            f"there is no node {wanted.node}. They run from 0 to {len(model.feature) - 1}; "
            "--splits lists them."
        )
    if wanted == ExplainOptions(splits=True) and data is None:
        return split_log(model, None)
    if data is None:
        raise InputError("--node, --row and --drop-each need rows. Give a table after the model.")
    if wanted.row:
        if wanted != ExplainOptions(row=wanted.row):
            raise InputError("--row is a view of its own. Leave out the other views.")
        return row_path(model, load_extracted(data, model.schema, reading).matrix, wanted.row)
    return joined(_views(model, load_labelled(data, y, model.schema, reading), wanted))


def _views(model: Model, dataset: Dataset, wanted: ExplainOptions) -> list[str]:
    known = known_classes(dataset)
    if "rows" in model.about and "training_rows" not in model.about:
        log.info("The figures are those of training only if these are the training rows.")
    elif "rows" in model.about and not is_training_table(model, dataset):
        log.warning("these are not the training rows, so the figures are not those of training.")
    elif not model.is_single_tree or model.about.get("options", {}).get("class_weight"):
        log.info("The figures count each row once, without the learner's sampling or weights.")
    views = [split_log(model, known)] if wanted.splits else []
    if wanted.node is not None:
        views.append(node_table(model, known, wanted.node))
    if wanted.drop_each:
        views.append(dropped_features(model, known))
    return views


def row_path(model: Model, matrix: np.ndarray, number: int) -> str:
    """Each split that a row meets, in each tree, and its answer."""
    if number > len(matrix):
        raise InputError(
            f"there is no row {number:,}. The table has {counted(len(matrix), 'row')}."
        )
    row, schema = matrix[number - 1 : number], model.schema
    answer = f"Row {number:,}: {schema.label} = {model.decode(model.answers(row))[0]!s}"
    if schema.task.name == "classify":
        answer += f" ({_likeliest(model, row)})"
    lines = [visible(answer)]
    if not model.is_single_tree and schema.novelty != "anomaly":
        lines.append(how_trees_combine(model))
    lines += score_lines(model, row[0])
    lines += contribution_lines(model, row[0])
    for tree, leaf in enumerate(model.leaves(row)[0].tolist() if model.has_trees else ()):
        lines += [] if model.is_single_tree else ["", f"Tree {tree}"]
        steps = {node: _step(model, row[0], node, slot) for node, slot in model.path(row[0], tree)}
        support = describe.support(model, leaf)
        steps[leaf] = describe.answer(model, leaf) + (f" ({support})" if support else "")
        cells = [(f"node {node}", visible(words)) for node, words in steps.items()]
        text = "\n".join(f"  {node}: {words}" for node, words in cells)
        lines.append(tabled(text, Grid(cells, figures=range(0), has_heading=False)))
    return joined(lines, "\n")


def _likeliest(model: Model, row: np.ndarray) -> str:
    shares = float_probabilities(model, model.scores(row))[0]
    order = [k for k in np.argsort(-shares, kind="stable") if shares[k] >= shares.max() / 1_000]
    return listed([f"{model.schema.classes[k]} {percent(shares[k])}" for k in order])


def _step(model: Model, row: np.ndarray, node: int, slot: int) -> str:
    feature = model.schema.features[model.feature[node]]
    reading = f"{feature.name} is {describe.reading(feature, row[model.feature[node]])}"
    taken = next(branch for branch in describe.branches(model, node) if slot in branch.slots)
    if not model.fallback[slot]:
        so = "" if feature.is_categorical else f", so {taken.condition}"
        return reading + so
    where = "" if taken.only_fallback else f", as for {taken.condition}"
    return f"{reading}, so it takes the fallback{where}"


def dropped_features(model: Model, dataset: Dataset) -> str:
    """The held-out score of the same learner without each feature, on the same splits."""
    learner, stored, schema = learner_for(model), stored_scores(model), model.schema
    dataset = without_unknown(dataset)
    dataset = replace(dataset, split_by_time=bool(stored and stored.method == "time"))
    if stored and stored.method == "group" and dataset.groups is None:
        raise InputError("the model was scored on whole groups. Give the same --group.")
    scoring = ScoreOptions(folds=FOLDS if len(dataset) <= MAX_FOLDED_ROWS else None)
    chosen = choose_splits(dataset, scoring, model.about.get("options", {}).get("seed", 0))
    if not chosen:
        raise InputError("there are too few rows to score the model without each feature.")
    wide = len(schema.features) > MAX_DROPPED_UNUSED
    dropped = model.used_features if wide else range(len(schema.features))
    full, without = held_out_scores(dataset, learner, chosen), {}
    blanked = replace(dataset, X=dataset.X.copy())
    with progress("Training without each feature", len(dropped)) as advance:
        for index in dropped:
            blanked.X[:, index] = 0  # No learner can split on a constant.
            without[schema.names[index]] = held_out_scores(blanked, learner, chosen).metric_value
            blanked.X[:, index] = dataset.X[:, index]
            advance(1)
    metric, form = schema.task.metric, schema.task.metric.format
    table = [["without", metric.name, "change"]] + [
        [
            visible(name),
            f"{without[name]:{form}}",
            f"{without[name] - full.metric_value:+z{form}}",
        ]
        for name in sorted(without, key=without.__getitem__, reverse=not metric.higher_is_better)
    ]
    notes = ["Features that the model does not use are not listed."] * wide
    if not has_own_learner(model):
        notes.append("This model cannot be trained again here, so the scores are a default tree's.")
    return joined([f"With every feature: {score_line(full)}", columns(table), *notes], "\n")
