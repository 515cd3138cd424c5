"""Feature importance: the mean decrease in impurity, or else a count of splits."""

import numpy as np

from id3gen.analysis.drift import channels_of
from id3gen.model.linear import relative
from id3gen.model.model import LEAF, Model


def importance(model: Model) -> tuple[np.ndarray, str]:
    """Each feature's share, and what it is a share of. An imported model may lack impurities."""
    if model.link == "nearest":  # The trees only find a centre, and every input counts alike.
        is_used = np.isin(np.arange(len(model.schema.features)), model.used_features)
        return is_used / (is_used.sum() or 1), "features that the distance is made of"
    shares, measure = np.array(model.about.get("importance", ())), "impurity removed in training"
    if len(shares) != len(model.schema.features):
        splits = model.feature != LEAF
        weighted = bool(model.rows[splits].any())
        weights = model.rows[splits] if weighted else None
        shares = np.bincount(model.feature[splits], weights, len(model.schema.features))
        measure = "tests that training rows met" if weighted else "tests"
    shares = shares / (shares.sum() or 1)
    if not model.linear:
        return shares, measure
    shares = shares * _spread_of_trees(model)
    shares[model.linear.inputs] += model.linear.spreads(model.schema.outputs)
    return shares / (shares.sum() or 1), "movement in the scores, by trees and linear term"


def channel_importance(model: Model) -> np.ndarray:
    """Of a window model. A feature of several channels is divided equally among them."""
    window, shares = model.schema.window, np.zeros(len(model.schema.channels))
    assert window
    for measure, share in zip(window.measures, importance(model)[0], strict=True):
        channels = list(channels_of(window, measure))
        shares[channels] += share / len(channels)
    return shares


def _spread_of_trees(model: Model) -> float:
    """The standard deviations of what each tree adds, summed."""
    spread = 0.0
    for nodes in np.split(np.arange(len(model.leaf)), model.roots[1:]):
        leaves = nodes[model.leaf[nodes] >= 0]
        added = relative(model.values[model.leaf[leaves]].astype(float))
        rows = model.rows[leaves] if model.rows[leaves].any() else None
        squares = (added - np.average(added, axis=0, weights=rows)) ** 2
        spread += np.sqrt(np.average(squares.sum(axis=1), weights=rows))
    return spread
