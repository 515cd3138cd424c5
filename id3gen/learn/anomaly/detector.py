"""An anomaly model from normal rows: k-means centres, and trees that find the nearest."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.learn.anomaly.kmeans import Points, kmeans, shared_centres
from id3gen.learn.anomaly.routing import routing_trees
from id3gen.learn.anomaly.scales import as_numbers, rescaled, scaled
from id3gen.model.assemble import assemble
from id3gen.model.centres import MAX_OFFSET, Centres
from id3gen.model.model import Model

MAX_ROWS = 8_192  # More are sampled.
ROWS_PER_CENTRE = 8
ROUTED_ROWS = 4_096  # Noisy copies make up so many, and teach the trees the space between rows.
COST_STEPS = 16  # Costs are whole numbers, so that their sums are exact.
# A centre's offset is this many variances of a gap, times the logarithm of its rarity. A Gaussian
# mixture's likelihood would have 2, but gaps are neither independent nor so light in the tails.
RARITY_WEIGHT = 6
SCALING_CLUSTERS = 16  # within which gaps are measured, to choose the scales
# So much of an input's drift counts as a usual gap. Every channel's mean over a window drifts a
# little, and to widen all those as much would hide faults behind the noise of other features.
DRIFT_ROOM, WINDOW_DRIFT_ROOM = 2, 0.25


class Size(NamedTuple):
    centres: int
    trees: int
    leaves: int  # of all the trees
    depth: int


def detector_scales(rows: Dataset, inputs: list[int], drift: np.ndarray, seed: int) -> Centres:
    """Scales that every fit to some of these rows can share, so that their scores compare."""
    rng = np.random.default_rng(seed)
    X = sampled(rows, rng)
    scales = scaled(rows.schema, rows.X, inputs)
    levels = as_numbers(scales.levels(rows.schema, X))
    centres = kmeans(levels, max(min(SCALING_CLUSTERS, len(X) // (4 * ROWS_PER_CENTRE)), 1), rng)
    room = drift * (WINDOW_DRIFT_ROOM if rows.schema.window else DRIFT_ROOM)
    return rescaled(scales, rows, X, Points(levels).distances(centres).argmin(axis=1), room)


def fit_detector(rows: Dataset, scales: Centres, size: Size, seed: int) -> Model:
    """A model whose threshold is still to be set."""
    rng = np.random.default_rng(seed)
    levels = as_numbers(scales.levels(rows.schema, sampled(rows, rng)))
    coordinates = shared_centres(
        levels, max(min(size.centres, len(levels) // ROWS_PER_CENTRE), 1), rng
    )
    distances = Points(levels).distances(coordinates)
    variance = np.median(distances.min(axis=1)) / levels.shape[1]
    sizes = np.bincount(distances.argmin(axis=1), minlength=len(coordinates)).clip(min=1)
    offsets = np.rint(RARITY_WEIGHT * variance * np.log(sizes.max() / sizes)).clip(max=MAX_OFFSET)
    centres = replace(scales, coordinates=coordinates, offsets=offsets)

    copied = rng.integers(len(levels), size=max(ROUTED_ROWS - len(levels), 0))
    noise = rng.normal(0, np.sqrt(variance), (len(copied), levels.shape[1]))
    noise[:, scales.numeric_count :] = 0
    routed = Points(np.concatenate([levels, levels[copied] + np.rint(noise)]))
    costs = np.rint(COST_STEPS * np.sqrt(routed.distances(coordinates) + offsets))
    leaf_counts = [len(part) for part in np.array_split(range(size.leaves), size.trees)]
    trees = routing_trees(rows.schema, centres, routed.levels, costs, leaf_counts, size.depth)
    return _without_unnamed(assemble(rows.schema, trees, "nearest", centres=centres))


def sampled(rows: Dataset, rng: np.random.Generator) -> np.ndarray:
    """Rows that all count the same: drawn by their weights, or a sample of very many."""
    if rows.weights is not None:
        shares = rows.weights / rows.weights.sum()
        return rows.X[rng.choice(len(rows), min(4 * len(rows), MAX_ROWS), p=shares)]
    return rows.X[rng.permutation(len(rows))[:MAX_ROWS]]


def _without_unnamed(model: Model) -> Model:
    centres = model.centres
    assert centres
    kept, values = np.unique(model.values[:, 0], return_inverse=True)
    centres = replace(centres, coordinates=centres.coordinates[kept], offsets=centres.offsets[kept])
    return replace(model, values=values[:, None], centres=centres)
