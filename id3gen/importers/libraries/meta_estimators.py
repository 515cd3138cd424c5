"""scikit-learn's estimators that wrap others: bagging, voting and transformed targets."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import compose, ensemble, preprocessing

from id3gen.importers.libraries.pipelines import SCALERS
from id3gen.importers.nodes import SourceTree
from id3gen.importers.source import SourceModel, UnsupportedModel, bind_estimator

Reader = Callable[[Any], SourceModel]

BAGGING = (ensemble.BaggingClassifier, ensemble.BaggingRegressor)
VOTING = (ensemble.VotingClassifier, ensemble.VotingRegressor)
LOG_OF_BASE = {np.exp: 1.0, np.exp2: np.log(2)}  # by the function that undoes a log target


def from_estimator(estimator: Any, read_member: Reader) -> SourceModel | None:
    """The source, or None if the estimator is not one of these."""
    if isinstance(estimator, BAGGING):
        members = [read_member(member) for member in estimator.estimators_]
        return _average(estimator, members, np.ones(len(members)), estimator.estimators_features_)
    if isinstance(estimator, VOTING):
        given = estimator.weights
        weights = np.ones(len(estimator.estimators)) if given is None else np.array(given, float)
        weights = weights[[member != "drop" for _, member in estimator.estimators]]
        if weights.min() < 0:
            raise UnsupportedModel(f"this {type(estimator).__name__} has a negative weight.")
        members = [read_member(estimator.estimators_[at]) for at in np.flatnonzero(weights)]
        if getattr(estimator, "voting", "soft") == "hard":
            members = [_hard_vote(member) for member in members]
        every_feature = [np.arange(members[0].columns)] * len(members)
        return _average(estimator, members, weights[weights > 0], every_feature)
    return None


def _hard_vote(member: SourceModel) -> SourceModel:
    if member.link != "share" or len(member.trees) > 1:
        raise UnsupportedModel(
            f"the hard vote of a {member.algorithm} is not a sum of trees. Use voting='soft' "
            "over trees and forests."
        )
    (tree,) = member.trees
    votes = np.eye(len(member.classes))[tree.values.argmax(axis=1)]
    return replace(member, trees=[replace(tree, values=votes)])


def _average(
    estimator: Any, members: list[SourceModel], weights: np.ndarray, features: Sequence[np.ndarray]
) -> SourceModel:
    """The weighted mean of the members' values or probabilities. Each reads its `features`."""
    name, classes = type(estimator).__name__, tuple(getattr(estimator, "classes_", ()))
    _check_members(name, members, "share" if classes else "identity")
    precisions = {member.precision for member in members}
    weights, importance = weights / weights.sum(), np.zeros(estimator.n_features_in_)
    trees, vote_weights = [], []
    for member, weight, read in zip(members, weights, features, strict=True):
        found = member.column_importance
        np.add.at(importance, read, weight * found / (found.sum() or 1))
        shares = np.asarray(member.vote_weights or [1] * len(member.trees))
        vote_weights += (weight * shares / shares.sum()).tolist()
        for tree in member.trees:
            if len(precisions) > 1 and member.precision == "float32":
                tree = replace(tree, threshold=_before_rounding(tree.threshold))
            if not member.missing_ranges:
                tree = replace(tree, uses_missing_ranges=False)
            # A member's classes are numbers of the whole's, and its rows may have lacked some.
            scale = np.eye(len(classes))[list(map(int, member.classes))] if classes else weight
            trees.append(replace(tree.reading(read), values=np.dot(tree.values, scale)))
    source = SourceModel(
        f"scikit-learn {name}",
        trees,
        estimator.n_features_in_,
        members[0].link,
        classes,
        bias=0 if classes else weights @ np.ravel([member.bias for member in members]),
        names=list(getattr(estimator, "feature_names_in_", ())),
        vote_weights=vote_weights if classes and np.ptp(vote_weights) else (),
        precision=precisions.pop() if len(precisions) == 1 else "float64",
        missing_ranges=max((member.missing_ranges for member in members), key=len),
        absent_is_missing=all(member.absent_is_missing for member in members),
        accepts_missing=all(member.accepts_missing for member in members),
        summation_error=max(member.summation_error for member in members),
        importance=importance,
    )
    return bind_estimator(source, estimator)


def _check_members(name: str, members: list[SourceModel], link: str) -> None:
    for member in members:
        if member.link != link or member.coefficients is not None:
            kinds = "trees and forests" if link == "share" else "trees, forests and boosted trees"
            raise UnsupportedModel(
                f"this {name} averages a {member.algorithm}, so its answer is not a sum of trees. "
                f"Average only {kinds}, or convert the members one by one."
            )
        if member.internal_steps or member.code_columns or member.frame_categories:
            raise UnsupportedModel(
                f"this {name} has a member that numbers categories in its own way. Put an encoder "
                f"before the {name} instead."
            )
    if len({tuple(member.missing_ranges) for member in members} - {()}) > 1:
        raise UnsupportedModel(
            f"the members of this {name} take different numbers for missing. Use NaN in all."
        )


def _before_rounding(threshold: np.ndarray) -> np.ndarray:
    """The greatest float64 whose nearest float32 is at most the threshold."""
    below = threshold.astype(np.float32)
    below = np.where(below > threshold, np.nextafter(below, np.float32(-np.inf)), below)
    middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))


def with_target(source: SourceModel, wrapper: compose.TransformedTargetRegressor) -> SourceModel:
    """The source of `wrapper`, from that of its regressor, which predicts a transformed target."""
    transformer, predict = wrapper.transformer_, source.predict
    assert predict

    def restored(values: Any) -> np.ndarray:
        return np.ravel(transformer.inverse_transform(np.reshape(values, (-1, 1))))

    def with_leaves(change: Callable[[np.ndarray], np.ndarray], **fields: Any) -> SourceModel:
        trees: list[SourceTree] = [replace(t, values=change(t.values)) for t in source.trees]
        return replace(source, trees=trees, predict=lambda rows: restored(predict(rows)), **fields)

    inverse = getattr(transformer, "inverse_func", None)
    is_function = isinstance(transformer, preprocessing.FunctionTransformer)
    is_sum, is_linear = source.link == "identity", source.coefficients is not None
    if is_sum and (isinstance(transformer, SCALERS) or (is_function and inverse is None)):
        offset, at_one = restored([0.0, 1.0])
        slope = at_one - offset
        return with_leaves(
            lambda values: values * slope,
            bias=restored(source.bias),
            coefficients=None if source.coefficients is None else source.coefficients * slope,
        )
    if is_sum and not is_linear and inverse in LOG_OF_BASE:
        factor = LOG_OF_BASE[inverse]
        return with_leaves(lambda values: values * factor, bias=source.bias * factor, link="exp2")
    if not is_linear and (source.link == "median" or (is_sum and len(source.trees) == 1)):
        # One leaf is the whole answer, so it can be restored ahead of time.
        return with_leaves(lambda values: restored(values + source.bias), bias=0)
    name = getattr(inverse, "__name__", type(transformer).__name__)
    advice = "Scale the target instead."
    if not is_linear:
        advice = "Use func=np.log and inverse_func=np.exp, or a Poisson or gamma loss."
    if not is_linear and inverse is np.expm1:
        advice = "Fit y + 1 with func=np.log and inverse_func=np.exp; subtract 1 in your firmware."
    raise UnsupportedModel(f"the device cannot apply {name} to a {source.algorithm}. {advice}")
