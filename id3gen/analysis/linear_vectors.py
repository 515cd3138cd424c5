"""Test vectors for the linear term: readings at which a level steps, and near ties."""

from functools import partial

import numpy as np

from id3gen.analysis.level_vectors import at_levels, either_side
from id3gen.model.linear import MAX_LEVEL
from id3gen.model.model import Model

EDGE_LEVELS = (-MAX_LEVEL, 1 - MAX_LEVEL, -1, 0, 1, MAX_LEVEL, MAX_LEVEL + 1)


def linear_vectors(model: Model, records: np.ndarray) -> np.ndarray:
    """Copies of `records` whose readings for the linear term are chosen anew."""
    assert model.linear
    rng, rows = np.random.default_rng(0), model.schema.from_records(records)
    readings = partial(at_levels, model.schema, model.linear, rows)
    levels = rng.integers(-MAX_LEVEL, MAX_LEVEL + 1, (len(rows), len(model.linear.inputs)))
    edges = levels.copy()
    edges[: len(EDGE_LEVELS)] = np.array(EDGE_LEVELS)[: len(rows), None]
    found = [readings(edges, side) for side in (-1, 0, 1)]
    if model.schema.task.has_classes:  # At a change of class, the least error changes the answer.
        starts = levels + rng.random(levels.shape)
        found += either_side(
            lambda tried: model.scores(tried).argmax(axis=1),
            readings,
            starts,
            np.roll(starts, 1, axis=0),
        )
    return model.schema.to_records(np.concatenate(found))
