"""scikit-learn's IsolationForest (Liu, Ting and Zhou, 2008).

Its score is 2 ** -(mean path length / c), and a row is an anomaly above a cut. So the base-2
logarithm of the score over the cut is a sum of leaves, and is above 0 for an anomaly.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from id3gen.importers.libraries.scikit_learn import source_tree
from id3gen.importers.source import SourceModel, UnsupportedModel
from id3gen.model.tasks import ANOMALY_CLASSES


def from_estimator(forest: Any) -> SourceModel:
    if forest.max_samples_ < 2:
        raise UnsupportedModel("this IsolationForest has one row for each tree. Fit it to more.")
    typical_length = len(forest.estimators_) * _mean_path_length(np.array(forest.max_samples_))
    trees = []
    for member, features in zip(forest.estimators_, forest.estimators_features_, strict=True):
        arrays = member.tree_
        lengths = arrays.compute_node_depths() - 1 + _mean_path_length(arrays.n_node_samples)
        tree = source_tree(member, -lengths / typical_length, output=1)
        # A tree that is given every feature reads them in their own order.
        is_subset = len(features) < forest.n_features_in_
        trees.append(replace(tree.reading(features) if is_subset else tree, gain=tree.rows))
    return SourceModel(
        "scikit-learn IsolationForest",
        trees,
        forest.n_features_in_,
        "softmax",
        ANOMALY_CLASSES,
        bias=np.array([0, -np.log2(-forest.offset_)]),
        names=list(getattr(forest, "feature_names_in_", ())),
        finds_anomalies=True,
        predict=lambda rows: (forest.predict(rows) < 0).astype(int),
    )


def _mean_path_length(rows: np.ndarray) -> np.ndarray:
    """The paper's c(n): the mean depth at which a random tree isolates one of so many rows."""
    many = np.maximum(rows, 3)
    estimate = 2 * (np.log(many - 1) + np.euler_gamma) - 2 * (many - 1) / many
    return np.where(rows > 2, estimate, rows == 2)
