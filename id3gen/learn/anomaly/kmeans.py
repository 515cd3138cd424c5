"""Lloyd's k-means from a greedy k-means++ start, on levels of which some may be missing.

Every product is of whole numbers, and so is exact in whatever order a BLAS sums it.
"""

import numpy as np

from id3gen.model.centres import MAX_COORDINATE

MAX_ITERATIONS = 20
SEEDS_TRIED = 4  # for each centre
MIN_MEMBERS = 3


class Points:
    """[rows, inputs] levels, with NaN for missing, in the form that distances need."""

    def __init__(self, levels: np.ndarray) -> None:
        self.is_present = (~np.isnan(levels)).astype(np.float64)
        self.levels = np.nan_to_num(levels)
        self._squares = (self.levels**2).sum(axis=1, keepdims=True)

    def distances(self, centres: np.ndarray) -> np.ndarray:
        """[rows, centres], squared, over the inputs that each row has."""
        return self._squares - 2 * self.levels @ centres.T + self.is_present @ (centres**2).T

    def means(self, clusters: np.ndarray) -> np.ndarray:
        """[clusters that have a row, inputs], rounded."""
        members = (np.unique(clusters)[:, None] == clusters).astype(np.float64)
        return np.rint(members @ self.levels / np.maximum(members @ self.is_present, 1))


def kmeans(levels: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """[up to `count`, inputs]: fewer if there are fewer distinct rows."""
    points = Points(levels.clip(-MAX_COORDINATE, MAX_COORDINATE))
    centres = _seeds(points, count, rng)
    for _ in range(MAX_ITERATIONS):
        moved = points.means(points.distances(centres).argmin(axis=1))
        if np.array_equal(moved, centres):
            break
        centres = moved
    return centres


def shared_centres(levels: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """As `kmeans`, less any centre of only a row or two, which would put that row in the model."""
    points, centres = Points(levels), kmeans(levels, count, rng)
    sizes = np.bincount(points.distances(centres).argmin(axis=1), minlength=len(centres))
    if sizes.max() < MIN_MEMBERS:
        return kmeans(levels, 1, rng)
    return centres[sizes >= MIN_MEMBERS]


def _seeds(points: Points, count: int, rng: np.random.Generator) -> np.ndarray:
    chosen = [int(rng.integers(len(points.levels)))]
    nearest = points.distances(points.levels[chosen])[:, 0]
    while len(chosen) < count and nearest.any():
        tried = rng.choice(len(nearest), SEEDS_TRIED, p=nearest / nearest.sum())
        after = np.minimum(nearest[:, None], points.distances(points.levels[tried]))
        best = after.sum(axis=0).argmin()
        chosen.append(int(tried[best]))
        nearest = after[:, best]
    return points.levels[chosen]
