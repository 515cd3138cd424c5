"""Threshold moving: a constant added to each class's score, so that a rare class wins sooner."""

from dataclasses import replace

import numpy as np

from id3gen.learn.to_model.quantize import whole_shares
from id3gen.model.links import PROBABILITY_ONE, float_probabilities
from id3gen.model.model import Model


def decision_scores(model: Model, matrix: np.ndarray) -> np.ndarray:
    """[rows, classes]: logits or shares of the votes, which compare between models of one kind."""
    scores = model.scores(matrix)
    if model.link == "share":
        return float_probabilities(model, scores)
    return np.ldexp(scores.astype(np.float64), model.exponent)


def with_offsets(model: Model, offsets: np.ndarray) -> Model:
    """The classifier with `offsets` added to its `decision_scores`."""
    is_vote = model.link == "share"
    steps = model.values[0].sum() * len(model.roots) if is_vote else 2.0**-model.exponent
    # The first class wins ties, so rounding the others up changes no comparison with it.
    whole = np.ceil((offsets - offsets[0]) * steps).astype(np.int64)
    whole -= whole.min()
    if not (is_vote and model.is_single_tree):
        return replace(model, bias=model.bias + whole)
    votes = model.values + whole
    shares = votes / votes.sum(axis=1, keepdims=True)
    return replace(model, values=whole_shares(shares, PROBABILITY_ONE))
