"""`evaluate --min-score`: a model's score as a gate for CI."""

import math
from time import monotonic
from typing import Any

from id3gen.common.errors import Id3genError, InputError
from id3gen.common.files import StrPath, write_atomically
from id3gen.common.options import parse_options
from id3gen.common.outputs import JUNIT, check_output
from id3gen.device.verify.verdict import junit
from id3gen.model.load import as_model
from id3gen.model.model import Model
from id3gen.training import evaluation
from id3gen.training.budget.options import GateOptions
from id3gen.training.class_metrics import own_metric
from id3gen.training.metrics import Scores
from id3gen.training.options import EvaluateOptions


class LowScoreError(Id3genError):
    """The model scores under `min_score`. `scores` has all of its metrics."""

    exit_code = 1

    def __init__(self, message: str, scores: Scores) -> None:
        super().__init__(message, scores)
        self.scores = scores

    def __str__(self) -> str:
        return str(self.args[0])


def evaluate(
    model: Model | StrPath, data: Any = None, y: Any = None, *, force: bool = False, **options: Any
) -> Scores:
    """Implements `id3gen.evaluate`."""
    gate, _ = parse_options(options, GateOptions, EvaluateOptions)
    if gate.junit and gate.min_score is None:
        raise InputError("--junit reports on --min-score. Give that too.")
    check_output(gate.junit, JUNIT, model, data, force=force)
    scoring = {key: value for key, value in options.items() if not hasattr(gate, key)}
    name, start = "model" if isinstance(model, Model) else str(model), monotonic()

    def write_junit(outcome: str | Id3genError) -> None:
        if gate.junit:
            write_atomically(gate.junit, junit(outcome, name, monotonic() - start, "evaluate"))

    try:
        loaded = as_model(model)
        scores = evaluation.evaluate(loaded, data, y, **scoring)
        passed = "" if gate.min_score is None else check_score(loaded, scores, gate.min_score)
    except Id3genError as error:
        write_junit(error)
        raise
    write_junit(passed)
    return scores


def check_score(model: Model, scores: Scores, min_score: float) -> str:
    """A sentence that says that the score is reached. Raises LowScoreError if it is not."""
    metric = model.schema.task.unit_metric
    name, score = metric.replace("r2", "R2"), getattr(scores, metric)
    scored = f"{scores.rows:,} rows"
    if scores.events:
        name, score, scored = "F1", scores.events.f1, f"{scores.events.events:,} events"
    name, score = own_metric(model, scores.confusion) or (name, score)
    if score is None:
        raise InputError(f"--min-score bounds {name}, which these rows leave undefined. Add rows.")
    shown = math.floor(round(score * 1e4, 6)) / 1e4  # down, so that a miss never reads as the limit
    found = f"{name} is {shown:.4f} on {scored}"
    if score < min_score:
        raise LowScoreError(f"{found}, under --min-score {min_score:g}.", scores)
    return f"{found}, which reaches --min-score {min_score:g}."
