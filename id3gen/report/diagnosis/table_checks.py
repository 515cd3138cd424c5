"""Faults of the training table that make a model's score or importances mislead."""

from dataclasses import replace
from shlex import quote

import numpy as np

from id3gen.analysis.findings import Finding, listed, percent
from id3gen.data.dataset import Dataset
from id3gen.model.model import Model
from id3gen.model.table.table import counted
from id3gen.report.importance import importance
from id3gen.training.metrics import metric_value

SAMPLED_ROWS = 5_000
SAMPLED_CELLS = 200_000
LEADING_FEATURES = 8
MIN_ROWS = 30
MIN_MINORITY_ROWS = 10
SAMPLED_MINORITY_ROWS = 100
LEAK_ERROR = 0.025  # of the errors that the majority class makes
LEAK_ROUGHNESS = 0.005  # about a rank correlation of 0.9975
CONFLICT_SHARE = 0.001  # of the rows
CONFLICT_VARIANCE = 0.05  # of the label's
CONFLICT_BLAME = 0.25  # of the errors that the model makes on these rows
CORRELATED = 0.9
INTERCHANGEABLE = 0.995
MIN_IMPORTANCE = 0.05


def sample(dataset: Dataset, rows: int, shuffled: bool = True) -> Dataset:
    """At most `rows` rows, and the same ones every time."""
    chosen = np.random.default_rng(0).choice(len(dataset), min(rows, len(dataset)), replace=False)
    return dataset.take(chosen if shuffled else np.sort(chosen))


def leading_features(model: Model) -> list[int]:
    shares, _ = importance(model)
    return [int(i) for i in np.argsort(-shares, kind="stable")[:LEADING_FEATURES] if shares[i]]


def leak(model: Model, dataset: Dataset) -> Finding | None:
    """Target leakage: one column that nearly determines the label. It would rank high in
    importance, so only the leading features are checked."""
    if dataset.copies:  # A copied value would pass for one that predicts.
        dataset = dataset.take(dataset.original_rows)
    if len(dataset) < MIN_ROWS or len(model.schema.features) < 2:
        return None
    minority = len(dataset)  # rows outside the majority class
    minority -= np.bincount(dataset.y).max() if model.schema.task.has_classes else 0
    if minority < MIN_MINORITY_ROWS:
        return None
    wanted = max(SAMPLED_ROWS, SAMPLED_MINORITY_ROWS * len(dataset) // minority)
    rows = sample(dataset, min(wanted, 20 * SAMPLED_ROWS))
    for index in leading_features(model):
        feature, column = model.schema.features[index], rows.X[:, index]
        if not model.schema.task.has_classes:
            leaks, how = _roughness(column, rows.y) <= LEAK_ROUGHNESS, "almost exactly"
        else:
            errors = _errors_alone(column, rows.y, ordered=not feature.is_categorical)
            leaks = errors < LEAK_ERROR * (len(rows) - np.bincount(rows.y).max())
            how = f"for {percent(1 - errors / len(rows))} of rows"
        if leaks:
            return Finding(
                "leak",
                f"The column {feature.name!r} gives the label away: "
                f"alone, it tells {model.schema.label!r} {how}.",
                "If the device will not have it when it predicts, "
                f"train again with --drop {quote(feature.name)}.",
            )
    return None


def _errors_alone(column: np.ndarray, y: np.ndarray, ordered: bool) -> int:
    """The errors of a one-column rule (OneR), with a penalty for its length."""
    _, value, sizes = np.unique(column, return_inverse=True, return_counts=True)
    majority, agreeing = _majorities(value, y)
    wrong = len(y) - int(agreeing.sum())
    # A value that occurs once is memorised, not predicted, so it counts as an error.
    excess = int((sizes == 1).sum())
    if ordered:  # Beyond one interval a class, each two further intervals count as one error.
        intervals = 1 + np.count_nonzero(np.diff(majority))
        excess = min(excess, int(intervals - len(np.unique(majority))) // 2)
    return wrong + excess


def _majorities(group: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups numbered from 0: the commonest class of each, and how many rows have it."""
    width = int(y.max()) + 1
    pairs, sizes = np.unique(group.astype(np.int64) * width + y, return_counts=True)
    order = np.lexsort((sizes, pairs // width))
    last = order[np.diff(pairs[order] // width, append=-1) != 0]
    return pairs[last] % width, sizes[last]


def _roughness(column: np.ndarray, y: np.ndarray) -> float:
    """The von Neumann ratio, halved, of the label's ranks in the column's order.

    It is near 0 if the label is a smooth function of the column, and near 1 if unrelated.
    """
    ranks = ranks_of(y)[np.argsort(column, kind="stable")]
    return float(np.mean(np.diff(ranks) ** 2) / (2 * ranks.var())) if ranks.var() else 1.0


def ranks_of(column: np.ndarray) -> np.ndarray:
    _, value, sizes = np.unique(column, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - sizes / 2)[value]


def conflicts(model: Model, dataset: Dataset) -> Finding | None:
    """Rows with the same readings and different labels, if they limit the score noticeably."""
    keys = dataset.row_keys
    ordered = np.sort(keys)
    if not (ordered[1:] == ordered[:-1]).any():
        return None
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    y, score = dataset.y, metric_value(model, replace(dataset, weights=None))
    if not dataset.schema.task.has_classes:
        spread = np.mean((y - (np.bincount(group, y) / sizes)[group]) ** 2)
        if not y.std() or spread < max(CONFLICT_VARIANCE * y.var(), CONFLICT_BLAME * score**2):
            return None
        ceiling = f"have an RMSE under {np.sqrt(spread):.4g}"
    else:
        wrong = len(y) - _majorities(group, y)[1].sum()
        if wrong < max(CONFLICT_SHARE, CONFLICT_BLAME * (1 - score)) * len(y):
            return None
        ceiling = f"get more than {percent(1 - wrong / len(y))} right"
    one_label = np.empty(len(sizes), y.dtype)
    one_label[group] = y
    involved = np.bincount(group, y != one_label[group])[group] > 0
    first = int(involved.argmax())
    second = int(((group == group[first]) & (y != y[first])).argmax())
    return Finding(
        "conflict",
        f"{counted(int(involved.sum()), 'row')} have the same inputs as a row with another label, "
        f"such as rows {first + 1} and {second + 1} of those read, so no model can {ceiling} on "
        "this table.",
        "Add a feature that tells them apart, or correct any label that is wrong.",
    )


def correlated(model: Model, dataset: Dataset) -> Finding | None:
    """Correlated pairs of important features, and near duplicates of an important feature."""
    if len(dataset) < MIN_ROWS:
        return None
    shares, names = importance(model)[0], model.schema.names
    leaders = [index for index in leading_features(model) if shares[index] >= MIN_IMPORTANCE]
    rows = sample(dataset, min(max(SAMPLED_CELLS // len(names), 200), 1_000))
    needed = np.where(shares >= MIN_IMPORTANCE, CORRELATED, INTERCHANGEABLE)
    pairs = []
    for position, strengths in enumerate(_associations(rows, leaders)):
        strengths[leaders[: position + 1]] = 0
        for other in np.flatnonzero(strengths >= needed):
            first = leaders[position]
            pairs.append(
                f"{names[first]!r} ({shares[first]:.0%}) with {names[other]!r} "
                f"({shares[other]:.0%}) at {strengths[other]:.2f}"
            )
    if not pairs:
        return None
    return Finding(
        "correlated",
        f"Correlated features share their importance: {listed(pairs)}.",
        "Read each pair as one, and try --drop on either: it may save a sensor.",
    )


def _associations(rows: Dataset, leaders: list[int]) -> np.ndarray:
    """[leaders, features]: rank correlation between numbers, Cramér's V between categories."""
    categorical = np.array([feature.is_categorical for feature in rows.schema.features])
    ranks = np.array([ranks_of(column) for column in rows.X.T])
    ranks[np.isnan(rows.X.T)] = np.nan  # Missing in the same rows is not correlation.
    ranks = np.nan_to_num(ranks - (~np.isnan(ranks)).sum(axis=1, keepdims=True) / 2)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1e-9)
    strengths = np.abs(np.einsum("ij,kj->ik", ranks[leaders], ranks))
    for position, index in enumerate(leaders):
        strengths[position, categorical | categorical[index]] = 0
        for other in np.flatnonzero(categorical & categorical[index]):
            strengths[position, other] = _cramers_v(rows.X[:, index], rows.X[:, other])
    return strengths


def _cramers_v(one: np.ndarray, other: np.ndarray) -> float:
    """Scaled by the larger number of categories, so that 1 means each determines the other."""
    one, other = one.astype(np.int64), other.astype(np.int64)
    down, across = np.bincount(one), np.bincount(other)
    pairs, sizes = np.unique(one * len(across) + other, return_counts=True)
    phi = (sizes**2 / (down[pairs // len(across)] * across[pairs % len(across)])).sum() - 1
    levels = max(np.count_nonzero(down), np.count_nonzero(across))
    return float(np.sqrt(max(phi, 0) / (levels - 1))) if 1 < levels <= len(one) / 5 else 0.0
