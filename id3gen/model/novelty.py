"""How strange an input is, for an anomaly model and for a classifier that may answer unknown."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from id3gen.common.errors import InputError
from id3gen.model.centres import Centres
from id3gen.model.schema import Schema

if TYPE_CHECKING:
    from id3gen.model.model import Model


class Novelty(NamedTuple):
    """An entry for each row. A sum of leaves has no centres, and so only scores."""

    scores: np.ndarray
    centres: np.ndarray | None = None  # the nearest of the candidates
    furthest: np.ndarray | None = None  # the feature that lies furthest from that centre


def novelty_of(model: "Model", matrix: np.ndarray) -> Novelty:
    if not model.schema.novelty:
        raise InputError(
            "this model has no anomaly score. Train with --task anomaly, or with --unknown."
        )
    scores, centres = model.scores(matrix), model.centres
    if centres is None:
        return Novelty(scores[:, 0])
    if model.link == "nearest":
        return Novelty(*centres.nearest(model.schema, matrix, scores))
    return class_novelty(centres, model.schema, matrix, scores)


def class_novelty(
    centres: Centres, schema: Schema, matrix: np.ndarray, scores: np.ndarray
) -> Novelty:
    """From the centres of the class with the best of a classifier's `scores`."""
    per_class = len(centres) // schema.outputs
    candidates = scores.argmax(axis=1)[:, None] * per_class + np.arange(per_class)
    distances, nearest, furthest = centres.nearest(schema, matrix, candidates)
    doubts = centres.doubts(scores) if centres.doubt_weight else 0
    return Novelty(distances + doubts, nearest, furthest)


def novelty_answers(model: "Model", matrix: np.ndarray) -> np.ndarray:
    """The last answer, anomaly or unknown, where the score is above the threshold."""
    is_strange = novelty_of(model, matrix).scores > model.threshold
    usual = model.scores(matrix).argmax(axis=1) if model.schema.novelty == "unknown" else 0
    return np.where(is_strange, len(model.schema.answers) - 1, usual)
