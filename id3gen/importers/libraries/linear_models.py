"""scikit-learn's linear models: logistic and ridge regression, and those that predict alike."""

from typing import Any

import numpy as np
from sklearn import linear_model, svm

from id3gen.importers.nodes import SourceTree
from id3gen.importers.source import SourceModel, UnsupportedModel, bind_estimator

KINDS = (
    linear_model.LogisticRegression,
    linear_model.LogisticRegressionCV,
    linear_model.RidgeClassifier,
    linear_model.RidgeClassifierCV,
    linear_model.SGDClassifier,
    svm.LinearSVC,
    linear_model.LinearRegression,
    linear_model.Ridge,
    linear_model.RidgeCV,
    linear_model.ElasticNet,  # and Lasso
    linear_model.ElasticNetCV,
    linear_model.LassoCV,
    linear_model.SGDRegressor,
    svm.LinearSVR,
)


def from_estimator(estimator: Any) -> SourceModel:
    name, classes = type(estimator).__name__, tuple(getattr(estimator, "classes_", ()))
    given = estimator.coef_.toarray() if hasattr(estimator.coef_, "toarray") else estimator.coef_
    weights = np.atleast_2d(given).astype(np.float64)
    weights = np.column_stack([weights, np.broadcast_to(estimator.intercept_, len(weights))])
    if len(classes) == 2 and len(weights) == 1:
        weights = np.vstack([np.zeros_like(weights), weights])
    if len(weights) != (len(classes) or 1):
        raise UnsupportedModel(f"this {name} predicts several targets. Fit one model for each.")
    if not np.isfinite(weights).all():
        raise ValueError("a coefficient is not finite")
    if classes:  # Only differences between classes matter.
        weights -= weights[0].copy()
    none, zero = np.full(1, -1), np.zeros(1)
    source = SourceModel(
        f"scikit-learn {name}",
        [SourceTree(none, zero, none, none, zero, zero)],
        estimator.n_features_in_,
        "softmax" if classes else "identity",
        classes,
        bias=weights[:, -1],
        names=list(getattr(estimator, "feature_names_in_", ())),
        coefficients=weights[:, :-1].T,
        precision="float64",
        accepts_missing=False,
        summation_error=2.0**-24,  # It may compute in float32.
    )
    return bind_estimator(source, estimator)
