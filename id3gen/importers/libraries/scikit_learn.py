"""scikit-learn's trees and tree ensembles."""

import copy
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import sklearn
from sklearn import dummy, ensemble, tree

from id3gen.common import limits
from id3gen.importers.nodes import MAX_CELLS, SourceTree, codes_of_bits
from id3gen.importers.source import (
    SourceModel,
    UnsupportedModel,
    bind_estimator,
    check_known,
    unknown,
)
from id3gen.model.tasks import REGRESSION

TREES = (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)
FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
BOOSTERS = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
HISTOGRAM_BOOSTERS = (
    ensemble.HistGradientBoostingClassifier,
    ensemble.HistGradientBoostingRegressor,
)

LOG_LINK = ("poisson", "gamma")
LOSSES = (
    "log_loss",
    "exponential",
    "squared_error",
    "absolute_error",
    "huber",
    "quantile",
    *LOG_LINK,
)
NODE_FIELDS = {
    *("left_child", "right_child", "feature", "threshold", "impurity", "n_node_samples"),
    *("weighted_n_node_samples", "missing_go_to_left", "split_kind", "left_cat_bitset"),
}
HISTOGRAM_NODE_FIELDS = {
    *("value", "count", "feature_idx", "num_threshold", "missing_go_to_left", "left", "right"),
    *("gain", "depth", "is_leaf", "bin_threshold", "is_categorical", "bitset_idx"),
}
LEAF, NUMERIC, BITSET, HASHED = SPLIT_KINDS = (-1, 0, 1, 2)


def from_estimator(estimator: Any) -> SourceModel | None:
    """The source, or None if the estimator is no tree model."""
    name = type(estimator).__name__
    if getattr(estimator, "n_outputs_", 1) > 1:
        raise UnsupportedModel(f"this {name} predicts several targets. Fit one model for each.")
    for kinds, read in READERS:
        if isinstance(estimator, kinds):
            try:
                return bind_estimator(read(estimator), estimator)
            except (AttributeError, LookupError, TypeError) as error:
                # Histogram boosting and category encoders have no public interface.
                layout = f"how scikit-learn {sklearn.__version__} stores a {name} ({error})"
                raise unknown(layout) from error
    return None


def _source(estimator: Any, trees: list[SourceTree], link: Any, **fields: Any) -> SourceModel:
    classes = tuple(getattr(estimator, "classes_", ()))
    link = link if classes or link in REGRESSION.links else "identity"
    if not isinstance(estimator, HISTOGRAM_BOOSTERS):
        fields["importance"] = np.nan_to_num(estimator.feature_importances_)
    if _has_categories(estimator):
        # The preprocessor encodes categories, and moves their columns to the front.
        fields["internal_steps"] = [estimator._preprocessor]
        if not isinstance(estimator, HISTOGRAM_BOOSTERS):  # The others move them back.
            order = np.argsort(~estimator.is_categorical_, kind="stable")
            position = np.argsort(order)
            trees = [each.reading(position) for each in trees]
            fields["importance"] = fields["importance"][order]
    fields["names"] = list(getattr(estimator, "feature_names_in_", ()))
    name = f"scikit-learn {type(estimator).__name__}"
    return SourceModel(name, trees, estimator.n_features_in_, link, classes, **fields)


def _has_categories(estimator: Any) -> bool:
    return getattr(estimator, "is_categorical_", None) is not None


def source_tree(member: Any, values: np.ndarray, output: int = 0) -> SourceTree:
    arrays = member.tree_
    nodes = arrays.__getstate__()["nodes"]
    check_known(nodes.dtype.names, NODE_FIELDS, "scikit-learn's node field")
    return SourceTree(
        arrays.feature,
        arrays.threshold,
        arrays.children_left,
        arrays.children_right,
        arrays.missing_go_to_left,
        values,
        arrays.weighted_n_node_samples.clip(0),
        output=output,
        codes_left=_codes_left(arrays, nodes) if "split_kind" in nodes.dtype.names else {},
    )


def _codes_left(arrays: Any, nodes: np.ndarray) -> dict[int, np.ndarray]:
    kinds, words = nodes["split_kind"], nodes["left_cat_bitset"]
    check_known(np.unique(kinds).tolist(), SPLIT_KINDS, "scikit-learn's split_kind")
    is_split = nodes["left_child"] >= 0
    listing, hashing = (np.flatnonzero(is_split & (kinds == kind)) for kind in (BITSET, HASHED))
    codes_left = {node: codes_of_bits(words[node]) for node in listing.tolist()}
    counts = arrays._n_categories[nodes["feature"][hashing]]
    limits.check_limit(int(counts.sum()), MAX_CELLS, "branches", "Use fewer categories.")
    for node, count in zip(hashing.tolist(), counts, strict=True):
        seeded = np.arange(count, dtype=np.uint32) ^ words[node, 0]
        codes_left[node] = np.flatnonzero(_lowbias32(seeded) & 1)
    return codes_left


def _lowbias32(words: np.ndarray) -> np.ndarray:
    """The hash by which a random split sends each category left or right."""
    for shift, multiplier in ((16, 0x7FEB352D), (15, 0x846CA68B)):
        words = (words ^ words >> shift) * np.uint32(multiplier)
    return words ^ words >> 16


def _forest(estimator: Any) -> SourceModel:
    members = [estimator] if isinstance(estimator, TREES) else estimator.estimators_
    if not hasattr(estimator, "classes_"):
        trees = [source_tree(member, member.tree_.value[:, 0] / len(members)) for member in members]
        return _source(estimator, trees, "identity")
    trees = [source_tree(member, member.tree_.value[:, 0]) for member in members]
    counts = trees[0].values * np.c_[trees[0].rows] if len(trees) == 1 else None
    return _source(estimator, trees, "share", counts=counts)


def _gradient_boosting(estimator: Any) -> SourceModel:
    check_known([estimator.loss], LOSSES, "the loss")
    initial = estimator.init_
    constant = isinstance(initial, str | dummy.DummyClassifier | dummy.DummyRegressor)
    if not constant or getattr(initial, "strategy", "") == "stratified":
        raise UnsupportedModel(
            f"this {type(estimator).__name__} starts from a {type(initial).__name__}, whose answer "
            "is not constant. Fit it without `init`."
        )
    scale = 2 if estimator.loss == "exponential" else 1  # That loss fits half the logit.
    bias = _initial_scores(estimator)
    binary = len(getattr(estimator, "classes_", ())) == 2
    trees = [
        source_tree(
            member, member.tree_.value[:, 0, 0] * estimator.learning_rate * scale, binary + index
        )
        for stage in estimator.estimators_
        for index, member in enumerate(stage)
    ]
    bias = np.r_[[0] * binary, bias * scale]
    return _source(
        estimator, trees, "softmax", bias=bias, last_wins_tie=binary, accepts_missing=False
    )


def _initial_scores(estimator: Any) -> np.ndarray:
    """The scores before the first tree, which are those at a learning rate of 0."""
    unboosted = copy.copy(estimator).set_params(learning_rate=0.0)
    scores = getattr(unboosted, "decision_function", unboosted.predict)
    with warnings.catch_warnings(action="ignore"):  # The row has no feature names.
        return np.ravel(scores(np.zeros((1, estimator.n_features_in_), np.float32)))


def _histogram_boosting(estimator: Any) -> SourceModel:
    check_known([estimator.loss], LOSSES, "the loss")
    binary = len(getattr(estimator, "classes_", ())) == 2
    trees = [
        replace(_histogram_tree(predictor), output=binary + index)
        for stage in estimator._predictors
        for index, predictor in enumerate(stage)
    ]
    return _source(
        estimator,
        trees,
        "exp2" if estimator.loss in LOG_LINK else "softmax",
        bias=np.r_[[0] * binary, estimator._baseline_prediction.ravel()],
        precision="float64",
    )


def _histogram_tree(predictor: Any) -> SourceTree:
    nodes = predictor.nodes
    check_known(nodes.dtype.names, HISTOGRAM_NODE_FIELDS, "scikit-learn's node field")
    return SourceTree(
        nodes["feature_idx"],
        nodes["num_threshold"],
        np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64)),
        nodes["right"],
        nodes["missing_go_to_left"],
        nodes["value"],
        nodes["count"],
        nodes["gain"],
        codes_left={
            node: codes_of_bits(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]])
            for node in np.flatnonzero(nodes["is_categorical"]).tolist()
        },
    )


def _boosted_trees(estimator: Any) -> list[Any]:
    if not isinstance(estimator.estimators_[0], TREES):
        raise UnsupportedModel(
            f"this {type(estimator).__name__} boosts {type(estimator.estimators_[0]).__name__}. "
            "Fit it with decision trees."
        )
    if any(map(_has_categories, estimator.estimators_)):
        raise UnsupportedModel(
            f"this {type(estimator).__name__} boosts trees with categorical_features, each of "
            "which numbers the categories in its own way. Put an encoder before it instead."
        )
    return estimator.estimators_


def _ada_boost_regressor(estimator: Any) -> SourceModel:
    trees = [
        source_tree(member, member.tree_.value[:, 0, 0]) for member in _boosted_trees(estimator)
    ]
    if len(trees) == 1:
        return _source(estimator, trees, "identity", accepts_missing=False)
    weights = estimator.estimator_weights_[: len(trees)].tolist()
    return _source(estimator, trees, "median", weights=weights, accepts_missing=False)


def _ada_boost_classifier(estimator: Any) -> SourceModel:
    count = len(estimator.classes_)
    # Scaled so that the softmax of the summed votes equals predict_proba.
    weights = estimator.estimator_weights_ * count / max(count - 1, 1) ** 2
    weights = weights / estimator.estimator_weights_.sum()
    trees = [
        source_tree(member, weight * np.eye(count)[member.tree_.value[:, 0].argmax(axis=1)])
        for member, weight in zip(_boosted_trees(estimator), weights, strict=False)
    ]
    return _source(estimator, trees, "softmax")


READERS = (
    (TREES + FORESTS, _forest),
    (BOOSTERS, _gradient_boosting),
    (HISTOGRAM_BOOSTERS, _histogram_boosting),
    (ensemble.AdaBoostClassifier, _ada_boost_classifier),
    (ensemble.AdaBoostRegressor, _ada_boost_regressor),
)
