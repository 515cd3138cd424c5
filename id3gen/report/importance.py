"""How much a model leans on each feature."""

import numpy as np

from id3gen.model.model import LEAF, Model


def importance(model: Model) -> tuple[np.ndarray, str]:
    """Each feature's share, and what it is a share of. Imported models have only their tests."""
    shares, measure = np.array(model.about.get("importance", ())), "impurity removed in training"
    if len(shares) != len(model.schema.features):
        tests = model.feature != LEAF
        weighted = bool(model.rows[tests].any())
        weights = model.rows[tests] if weighted else None
        shares = np.bincount(model.feature[tests], weights, len(model.schema.features))
        measure = "tests that training rows met" if weighted else "tests"
    return shares / (shares.sum() or 1), measure
