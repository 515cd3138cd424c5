"""Error against a tree's size: the stored pruning path, or else a curve from refitted trees."""

from typing import Any, Literal

import numpy as np
from markupsafe import Markup

from id3gen.common.options import parse_options
from id3gen.data import splits
from id3gen.data.dataset import Dataset
from id3gen.learn.fit import fit
from id3gen.learn.options import LearnOptions
from id3gen.model.about import PruningRecord
from id3gen.model.model import LEAF, Model
from id3gen.report.diagnosis.refitting import has_own_learner, without_unknown
from id3gen.report.diagnosis.table_checks import sample
from id3gen.report.html.charts import Line, Point, chart, linear_axis, log_axis
from id3gen.report.html.evidence import Evidence
from id3gen.training.metrics import metric_value, stored_scores
from id3gen.training.options import DEFAULT_HOLDOUT

CurveKey = Literal["error", "impurity"]

REFITTED_CELLS = 200_000
MAX_REFITS = 10
GROWTH_OPTIONS = ("seed", "class_weight", "criterion", "binning", "bins", "gain_ratio")


def context(evidence: Evidence) -> dict[str, Any] | None:
    model, dataset = evidence.model, evidence.training
    pruning = model.about.get("pruning", {})
    measure, curve = model.schema.task.metric.error_name, pruning.get("curve")
    notes, drawn = [], None
    if pruning:
        before, after = pruning["leaves_before"], pruning["leaves_after"]
        notes.append(
            f"{pruning['method'].capitalize()} pruning kept {after:,} of {before:,} leaves."
        )
    if curve:
        key: CurveKey = "error" if "error" in curve[0] else "impurity"
        label = f"cross-validated {measure}" if key == "error" else "training impurity"
        drawn = _curve(_stored_points(pruning, key), label)
    elif dataset and model.is_single_tree and (points := _refitted_points(model, dataset)):
        drawn = _curve(points, f"held-out {measure}")
        notes.append("The curve is of unpruned trees grown to each size")
        rows = _refitted_rows(dataset)
        notes[-1] += f" on a sample of {rows:,} rows." if rows < len(dataset) else "."
    elif pruning and "training_rows" in model.about:
        notes.append("Give id3gen report the training table to see the curve.")
    return {"chart": drawn, "note": " ".join(notes)} if notes else None


def _curve(points: list[Point], label: str) -> Markup:
    leaves, errors, *_ = zip(*sorted(points), strict=True)
    marks = [p._replace(text=f"chosen: {p.y:.3g}" * p.chosen) for p in points]
    axes = log_axis("leaves", leaves), linear_axis(label, errors)
    return chart(*axes, Line(leaves, errors), *marks)


def _stored_points(pruning: PruningRecord, key: CurveKey) -> list[Point]:
    chosen = min(pruning["curve"], key=lambda step: abs(step["alpha"] - pruning["alpha"]))
    return [Point(step["leaves"], step[key], chosen=step is chosen) for step in pruning["curve"]]


def _refitted_rows(dataset: Dataset) -> int:
    return min(len(dataset), max(REFITTED_CELLS // len(dataset.schema.features), 1_000))


def _refitted_points(model: Model, dataset: Dataset) -> list[Point]:
    if not has_own_learner(model):
        return []
    kept = {name: model.about["options"].get(name) for name in GROWTH_OPTIONS}
    rows = sample(without_unknown(dataset), _refitted_rows(dataset), shuffled=False)
    split = splits.holdout(rows, DEFAULT_HOLDOUT, kept["seed"] or 0)
    weights = rows.row_weights
    if not all(weights[part].any() for part in split):
        return []
    training, held_out = map(rows.take, split)

    def grown(leaves: int | None) -> Point:
        settings = {"algorithm": model.about["algorithm"], "prune": "none", "max_leaves": leaves}
        tree = fit(training, *parse_options(kept | settings, LearnOptions))
        return _point(tree, metric_value(tree, held_out))

    full = grown(None)
    sizes = np.unique(np.geomspace(2, max(full.x, 2), MAX_REFITS).astype(int))[:-1]
    points = {point.x: point for point in [*map(grown, sizes.tolist()), full]}
    scores = stored_scores(model)
    own = [_point(model, scores.metric_value)._replace(chosen=True)] if scores else []
    return [*points.values(), *own]


def _point(model: Model, score: float) -> Point:
    leaves = int(np.count_nonzero(model.feature == LEAF))
    return Point(leaves, model.schema.task.metric.error(score))
