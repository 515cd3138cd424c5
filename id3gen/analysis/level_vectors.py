"""Readings for chosen levels, from which the vectors of a linear term and of centres are made."""

from collections.abc import Callable

import numpy as np

from id3gen.model.levels import Scaled
from id3gen.model.schema import Schema

BISECTIONS = 20


def at_levels(
    schema: Schema, term: Scaled, rows: np.ndarray, levels: np.ndarray, side: int = 0
) -> np.ndarray:
    """`rows` with the numbers at which these levels begin, or those just to one `side`."""
    rows = rows.copy()
    for at, index in enumerate(term.inputs):
        feature = schema.features[index]
        start = levels[:, at] + (term.zeros[at] - 0.5 * feature.is_float)
        edge = np.ldexp(start, -term.exponents[at])
        if feature.is_float:
            nearest = feature.floor(edge).astype(np.float32)
            rows[:, index] = np.nextafter(nearest, side * np.float32(np.inf)) if side else nearest
        elif not feature.is_categorical:
            rows[:, index] = (np.ceil(edge) + side).clip(*feature.bounds)
    return rows


def either_side(
    outcome: Callable[[np.ndarray], np.ndarray],
    readings: Callable[[np.ndarray], np.ndarray],
    near: np.ndarray,
    far: np.ndarray,
) -> list[np.ndarray]:
    """Rows on both sides of a change of `outcome`, found by bisection between pairs of levels."""

    def rows_at(levels: np.ndarray) -> np.ndarray:
        return readings(np.floor(levels))

    outcomes = outcome(rows_at(near))
    differ = outcomes != outcome(rows_at(far))
    for _ in range(BISECTIONS):
        middle = (near + far) / 2
        same = (outcome(rows_at(middle)) == outcomes)[:, None]
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    return [rows_at(near)[differ], rows_at(far)[differ]]
