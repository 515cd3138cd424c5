"""Knowledge distillation: a teacher labels the real rows and synthetic rows around them.

An ensemble that is trained on these follows the teacher more closely with each byte, where one
that is trained on a few hundred real rows would only memorise them.
"""

from typing import NamedTuple

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.learn.compact import constants
from id3gen.learn.compact.bagging import BagGrower
from id3gen.learn.compact.dataset import BinnedDataset, TrainingSet
from id3gen.learn.compact.kernel_ridge import KernelRidgeTeacher, Settings
from id3gen.learn.compact.records import BinnedFeatures


class DistillationSize(NamedTuple):
    synthetic_rows: int
    landmarks: int


class Distilled(NamedTuple):
    training_set: TrainingSet
    work: float
    settings: Settings  # of the teacher


def suits_distillation(dataset: Dataset) -> bool:
    n_rows, n_features = dataset.X.shape
    return (
        n_rows <= constants.DISTIL_MAX_ROWS
        and n_features <= constants.DISTIL_MAX_FEATURES
        and n_rows * n_features <= constants.DISTIL_MAX_CELLS
    )


def distil(
    data: BinnedDataset,
    real: TrainingSet,
    size: DistillationSize,
    seed: int,
    settings: Settings = (),
) -> Distilled:
    """The teacher is fitted to no label but those of `real`, and tuned if it has no `settings`."""
    n_features, n_rows = real.bins.shape
    grower = BagGrower(data, constants.TEACHER_BAG, real, seed, constants.TEACHER_BAG_WORK)
    bag = grower.resize(constants.TEACHER_BAG_BYTES * n_rows**0.5)
    importance = bag.importance + constants.IMPORTANCE_SMOOTHING / n_features
    teacher = KernelRidgeTeacher(data, real, importance, size.landmarks, settings)

    n_synthetic = min(
        size.synthetic_rows,
        constants.MAX_SYNTHETIC_ROWS,
        constants.MAX_SYNTHETIC_PER_ROW * n_rows,
        constants.MAX_SYNTHETIC_CELLS // n_features,
    )
    origins = np.arange(n_rows + n_synthetic) % n_rows
    neighbours = teacher.nearest_landmarks(constants.NEIGHBOURS + 1)  # A row may be its own.
    bins = _synthesize(data.binning.features, real.bins, neighbours, origins, seed)
    bins[:, :n_rows] = real.bins

    blend = np.interp(n_rows, *constants.TEACHER_BAG_BLEND)
    of_bag = data.objective.predict(bag.outputs(bins))
    predictions = (1 - blend) * teacher.predict(bins) + blend * of_bag
    y, weights = data.objective.distilled_labels(predictions, real.weights[origins])
    teacher_work = constants.WORK_PER_LANDMARK * min(n_rows, size.landmarks)
    labelled = TrainingSet(bins, y, weights / weights.mean())
    return Distilled(labelled, grower.work + teacher_work, teacher.settings)


def _synthesize(
    features: BinnedFeatures,
    real: np.ndarray,
    neighbours: np.ndarray,
    origins: np.ndarray,
    seed: int,
) -> np.ndarray:
    """[features, origins]: the bins of a synthetic row near each origin.

    A numeric feature moves part of the way to one neighbour, as in SMOTE, then along the difference
    between two others, then by Gaussian noise. A missing value, bin 0, stays missing.
    """
    rng = np.random.default_rng(seed)
    picks = neighbours[origins, rng.integers(neighbours.shape[1], size=(3, len(origins)))]
    origin, target, one, other = (real[:, rows].astype(np.float32) for rows in (origins, *picks))
    moved = origin + rng.random(len(origins), np.float32) * (target - origin) * (target > 0)
    moved += constants.DIFFERENCE_STEP * (one - other) * (one * other > 0)
    noise = rng.standard_normal(origin.shape, np.float32)
    moved += constants.NOISE_SCALE * real.std(axis=1)[:, None] * noise
    moved = moved.round().clip(1, features.n_bins[:, None] - 1) * (origin > 0)
    is_swapped = rng.random(origin.shape, np.float32) < constants.CATEGORY_SWAP_RATE
    categories = np.where(is_swapped, target, origin)
    return np.where(features.is_categorical[:, None], categories, moved).astype(np.uint8)
