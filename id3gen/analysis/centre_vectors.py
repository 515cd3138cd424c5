"""Test vectors for an anomaly score: at the centres, where a level steps, and at the threshold."""

from collections.abc import Callable

import numpy as np

from id3gen.analysis.level_vectors import at_levels, either_side
from id3gen.model.centres import MAX_LEVEL, UNIT_FACTOR, Centres
from id3gen.model.model import Model

EDGE_LEVELS = (-MAX_LEVEL - 1, -MAX_LEVEL, 1 - MAX_LEVEL, -1, 0, 1, MAX_LEVEL, MAX_LEVEL + 1)
MAX_CENTRES_VISITED = 256
NEARBY = 4  # levels


def centre_vectors(model: Model, records: np.ndarray) -> np.ndarray:
    """Copies of `records` whose readings for the centres are chosen anew."""
    centres, schema, rng = model.centres, model.schema, np.random.default_rng(0)
    assert centres
    visited = centres.coordinates[rng.permutation(len(centres))[:MAX_CENTRES_VISITED]]
    count = max(len(records), len(visited))
    rows = schema.from_records(np.resize(records, count))
    on_centres = np.resize(visited, (count, len(centres.inputs)))

    def readings(levels: np.ndarray, side: int = 0) -> np.ndarray:
        numbers = at_levels(schema, centres, rows, centres.unfactored(levels), side)
        return _with_categories(centres, numbers, levels)

    # One input at a time is moved, so that the score shows its level, and it lies furthest.
    moved, which = on_centres.astype(float), np.arange(count) % len(centres.inputs)
    moved[np.arange(count), which] = rng.integers(-MAX_LEVEL, MAX_LEVEL + 1, count)
    edges = rng.permutation(count)[: 4 * len(EDGE_LEVELS)]
    shares = centres.factors[which[edges]] / UNIT_FACTOR
    moved[edges, which[edges]] = np.resize(EDGE_LEVELS, len(edges)) * shares
    absent = readings(on_centres)
    for row, at in enumerate(which[: len(centres.inputs)]):
        feature = schema.features[centres.inputs[at]]
        if feature.can_be_missing:
            absent[row, centres.inputs[at]] = feature.missing_code if feature.categories else np.nan
    # Equal gaps in every input test which of them counts as furthest.
    tied = on_centres + rng.choice([-NEARBY, NEARBY], on_centres.shape)
    found = [absent, readings(tied), *(readings(moved, side) for side in (-1, 0, 1))]
    starts = on_centres + rng.random(on_centres.shape)
    found += _boundaries(model, readings, starts, starts + rng.normal(0, MAX_LEVEL, starts.shape))
    return schema.to_records(np.concatenate(found))


def _boundaries(
    model: Model, readings: Callable[[np.ndarray], np.ndarray], starts: np.ndarray, ends: np.ndarray
) -> list[np.ndarray]:
    """Rows on both sides of the threshold, and of a change of the nearest centre."""

    def nearest(rows: np.ndarray) -> np.ndarray:
        centres = model.novelty(rows).centres
        assert centres is not None
        return centres

    return [
        *either_side(model.answers, readings, starts, ends),
        *either_side(nearest, readings, starts, np.roll(starts, 1, axis=0)),
    ]


def _with_categories(centres: Centres, rows: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """With the code of each categorical input whose level is nearest."""
    for at, table in enumerate(centres.category_levels, centres.numeric_count):
        rows[:, centres.inputs[at]] = np.abs(levels[:, at, None] - table).argmin(axis=1)
    return rows
