"""Scoring a finished model on labelled rows."""

import logging
from typing import Any

import msgspec

from id3gen.common.errors import InputError
from id3gen.common.files import StrPath
from id3gen.common.options import parse_options
from id3gen.data.loading import load_labelled
from id3gen.data.options import FileOptions, ReadOptions
from id3gen.model.load import as_model
from id3gen.model.model import Model
from id3gen.training.assessment import assess
from id3gen.training.importance import permutation_importance
from id3gen.training.metrics import Scores, stored_scores
from id3gen.training.options import EvaluateOptions

log = logging.getLogger(__name__)


def evaluate(model: Model | StrPath, data: Any = None, y: Any = None, **options: Any) -> Scores:
    """Implements `id3gen.evaluate`."""
    model = as_model(model)
    (chosen,) = parse_options(options, EvaluateOptions)
    if data is None:
        stored = stored_scores(model)
        if stored is None or chosen.importance:
            reason = "--importance needs rows" if stored else "this model has no held-out score"
            raise InputError(f"{reason}. Give a table of labelled rows.")
        return stored
    file_options = {name: getattr(chosen, name) for name in FileOptions.__struct_fields__}
    reading = ReadOptions(
        **file_options, label=chosen.label, weight=chosen.weight, normal=chosen.normal
    )
    dataset = load_labelled(data, y, model.schema, reading)
    dataset, scores, findings, caveat = assess(model, dataset)
    if caveat:
        log.info("%s", caveat)
    for finding in findings:
        log.warning("%s", finding)
    if chosen.importance:
        scores = msgspec.structs.replace(scores, importance=permutation_importance(model, dataset))
    return scores
