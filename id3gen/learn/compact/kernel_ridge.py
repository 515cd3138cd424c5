"""Kernel ridge regression with a Nystroem approximation: the teacher for distillation.

It minimises weighted squared error + alpha * the squared norm of the function. That is too large
for any chip, but its smooth boundaries generalise better than those that trees find in few rows.
Every row is fitted, but only a random subset, the landmarks, carry coefficients, so time is linear
in the rows. The metric, gamma and alpha are chosen by leave-one-out error.

Reference: scikit-learn's documentation of `sklearn.kernel_approximation.Nystroem`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from id3gen.learn.compact import constants
from id3gen.learn.compact.constants import KERNEL_POWER
from id3gen.learn.compact.dataset import BinnedDataset, TrainingSet
from id3gen.learn.compact.records import BINS
from id3gen.learn.kernels.jit import kernel

Settings = tuple[int, ...]  # places in the grid of metrics, gammas and alphas


@kernel
def _fill_kernel_matrix(
    points: np.ndarray,
    landmarks: np.ndarray,
    max_differences: np.ndarray,
    is_euclidean: bool,
    scale: np.float32,
    out: np.ndarray,
) -> None:
    """The rational kernel (1 + scale * distance) ** -KERNEL_POWER.

    It is close to exp(-gamma * distance), but is quicker, and gives the same bits on every host.
    """
    for row in range(len(out)):
        line = out[row]
        for at in range(len(line)):
            line[at] = 0
        for feature in range(len(max_differences)):
            value, others = points[feature, row], landmarks[feature]
            limit = max_differences[feature]
            for at in range(len(line)):
                difference = min(abs(value - others[at]), limit)
                line[at] += difference * difference if is_euclidean else difference
        for at in range(len(line)):
            line[at] = (np.float32(1) / (np.float32(1) + line[at] * scale)) ** KERNEL_POWER


@dataclass(frozen=True, eq=False)
class RowMetric:
    """A distance between rows, weighted by feature importance and scaled to average about 1."""

    coordinates: np.ndarray  # [features, BINS]
    # [features]. Clipping a difference to this keeps unordered categories equally far apart.
    max_differences: np.ndarray
    is_euclidean: bool  # squared Euclidean on z-scores; otherwise Manhattan on standardised ranks

    @classmethod
    def of(
        cls, data: BinnedDataset, rows: TrainingSet, importance: np.ndarray, is_euclidean: bool
    ) -> "RowMetric":
        features, targets = data.binning.features, data.objective.targets(rows.y)
        is_encodable = features.n_bins * constants.MIN_ROWS_PER_CATEGORY <= len(rows.y)
        is_unordered = features.is_categorical & (is_euclidean | ~is_encodable)
        coordinates = np.tile(np.arange(BINS) * constants.CATEGORY_DISTANCE, (len(importance), 1))
        for index in np.flatnonzero(~is_unordered):
            bins = data.binning.bins[index]
            if features.is_categorical[index]:
                coordinates[index] = _target_encoding(rows.bins[index], targets)
            else:
                values = data.dataset.X[:, index] if is_euclidean else bins
                coordinates[index] = _z_scores_by_bin(bins, values)
        scale = np.sqrt(importance)
        if is_euclidean:
            scale /= np.sqrt(2 * importance.sum())
        else:
            scale /= constants.MEAN_ABSOLUTE_DIFFERENCE * scale.sum()
        widest = np.where(is_unordered, constants.CATEGORY_DISTANCE, 2 * constants.MAX_Z_SCORE)
        scaled = coordinates * scale[:, None]
        return cls(scaled.astype("f4"), (scale * widest).astype("f4"), is_euclidean)

    def kernel_matrix(self, bins: np.ndarray, landmarks: np.ndarray, gamma: float) -> np.ndarray:
        """[rows, landmarks]: 1 for equal rows, falling to 0 with distance."""
        features = np.arange(len(bins))[:, None]
        points, others = (self.coordinates[features, each].copy("C") for each in (bins, landmarks))
        out = np.empty((bins.shape[1], landmarks.shape[1]), np.float32)
        scale = np.float32(gamma / KERNEL_POWER)
        _fill_kernel_matrix(points, others, self.max_differences, self.is_euclidean, scale, out)
        return out.astype(np.float64)


def _clipped(z_scores: np.ndarray) -> np.ndarray:
    return z_scores.clip(-constants.MAX_Z_SCORE, constants.MAX_Z_SCORE)


def _z_scores_by_bin(bins: np.ndarray, values: np.ndarray) -> np.ndarray:
    """[BINS]: the mean z-score in each bin. Missing values get 0."""
    bins, values = bins[bins > 0], values[bins > 0].astype(np.float64)
    if not len(bins):
        return np.zeros(BINS)
    z_scores = _clipped((values - values.mean()) / (values.std() or 1))
    return np.bincount(bins, z_scores, BINS) / np.bincount(bins, minlength=BINS).clip(min=1)


def _target_encoding(bins: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """[BINS]: z-scores along the first principal component of the categories' mean targets."""
    sums = np.zeros((BINS, targets.shape[1]))
    np.add.at(sums, bins, targets - targets.mean(axis=0))
    counts = np.bincount(bins, minlength=BINS)
    means = sums / (counts + constants.CATEGORY_PRIOR_ROWS)[:, None]
    encoded = means @ np.linalg.eigh(means.T * counts @ means)[1][:, -1]
    return _clipped(encoded / (encoded[bins].std() or 1))


class KernelRidgeTeacher:
    """The mean of the best few settings of metric, gamma and alpha, fitted to `rows`.

    Choosing them takes longer than fitting, so another teacher's `settings` may be given.
    """

    def __init__(
        self,
        data: BinnedDataset,
        rows: TrainingSet,
        importance: np.ndarray,
        n_landmarks: int,
        settings: Settings = (),
    ) -> None:
        self._metrics = [RowMetric.of(data, rows, importance, each) for each in (True, False)]
        self._objective, self._bins, self._weights = data.objective, rows.bins, rows.weights
        self._shuffled = np.random.default_rng(0).permutation(len(rows.y))
        self._landmarks = rows.bins[:, self._shuffled[:n_landmarks]]
        targets = data.objective.targets(rows.y)
        self._mean = np.average(targets, axis=0, weights=self._weights)
        self._centred = targets - self._mean

        kernels = list(product(self._metrics, constants.GAMMAS))
        self.settings = settings or self._best_settings(kernels)
        alphas: dict[tuple[RowMetric, float], list[float]] = {}
        for setting in self.settings:
            kernel_index, alpha_index = divmod(setting, len(constants.ALPHAS))
            alphas.setdefault(kernels[kernel_index], []).append(constants.ALPHAS[alpha_index])
        self._coefficients = {
            each: self._solve(*each, alphas[each]) / constants.BLENDED_SETTINGS for each in alphas
        }

    def predict(self, bins: np.ndarray) -> np.ndarray:
        """[rows, columns]: the value, or roughly the probability of each class."""
        predictions = np.tile(self._mean, (bins.shape[1], 1))
        for (metric, gamma), coefficients in self._coefficients.items():
            for part, matrix in self._kernel_chunks(bins, metric, gamma):
                predictions[part] += matrix @ coefficients
        return predictions

    def nearest_landmarks(self, count: int) -> np.ndarray:
        """[rows, count]: for each training row, the row numbers of the nearest landmarks."""
        chunks = self._kernel_chunks(self._bins, self._metrics[0], 1)
        order = [
            np.argsort(-matrix, axis=1, kind="stable")[:, :count].copy() for _, matrix in chunks
        ]
        return self._shuffled[np.concatenate(order)]

    def _kernel_chunks(
        self, bins: np.ndarray, metric: RowMetric, gamma: float
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """The kernel matrix against the landmarks, some rows at a time."""
        for start in range(0, bins.shape[1], constants.KERNEL_CHUNK_ROWS):
            part = slice(start, start + constants.KERNEL_CHUNK_ROWS)
            yield part, metric.kernel_matrix(bins[:, part], self._landmarks, gamma)

    def _best_settings(self, kernels: list[tuple[RowMetric, float]]) -> Settings:
        errors = np.array([self._leave_one_out_errors(*each) for each in kernels])
        # Rounded, so that the last bits of a host's linear algebra do not decide a tie.
        ranked = (errors / (errors.max() or 1)).round(9).argsort(axis=None, kind="stable")
        return tuple(ranked[: constants.BLENDED_SETTINGS].tolist())

    def _leave_one_out_errors(self, metric: RowMetric, gamma: float) -> list[float]:
        """The squared error for each alpha, in closed form from one eigendecomposition."""
        rows = self._shuffled[: constants.LEAVE_ONE_OUT_ROWS]
        bins, targets, weights = self._bins[:, rows], self._centred[rows], self._weights[rows]
        root_weights = np.sqrt(weights)[:, None]
        weighted = root_weights * metric.kernel_matrix(bins, bins, gamma) * root_weights.T
        eigenvalues, vectors = np.linalg.eigh(weighted)
        projected, totals = vectors.T @ (root_weights * targets), []
        for alpha in constants.ALPHAS:
            inverse = 1 / (eigenvalues[:, None] + alpha)
            errors = vectors @ (projected * inverse) / (vectors**2 @ inverse) / root_weights
            errors = self._objective.teacher_errors(errors, targets, self._mean)
            totals.append(float(weights @ (errors**2).sum(axis=1)))
        return totals

    def _solve(self, metric: RowMetric, gamma: float, alphas: list[float]) -> np.ndarray:
        """[landmarks, columns]: the solutions of the normal equations, summed over the alphas."""
        regularizer = metric.kernel_matrix(self._landmarks, self._landmarks, gamma)
        gram = constants.DIAGONAL_JITTER * np.eye(len(regularizer))
        moments = np.zeros((len(regularizer), self._centred.shape[1]))
        for part, matrix in self._kernel_chunks(self._bins, metric, gamma):
            root_weights = np.sqrt(self._weights[part])[:, None]
            matrix *= root_weights
            gram += matrix.T @ matrix
            moments += matrix.T @ (root_weights * self._centred[part])
        solutions = [np.linalg.solve(gram + alpha * regularizer, moments) for alpha in alphas]
        return np.sum(solutions, axis=0)
