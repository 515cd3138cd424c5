"""Scoring a finished model on labelled rows."""

from typing import Any

import msgspec

from id3gen.data.loading import load_labelled
from id3gen.data.options import ReadOptions
from id3gen.model.files import StrPath
from id3gen.model.model import Model
from id3gen.model.options import parse_options
from id3gen.model.storage import as_model
from id3gen.search.scoring import Scores, score
from id3gen.search.validation import permutation_importance


def evaluate(
    model: Model | StrPath, data: Any, y: Any = None, *, importance: bool = False, **options: Any
) -> Scores:
    """Score `model` on a table, or on X and y. `importance` adds permutation importance."""
    model = as_model(model)
    (reading,) = parse_options(options, ReadOptions)
    dataset = load_labelled(data, y, model.schema, reading)
    scores = score(model, dataset)
    if importance:
        return msgspec.structs.replace(scores, importance=permutation_importance(model, dataset))
    return scores
