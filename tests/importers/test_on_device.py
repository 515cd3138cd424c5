"""Imported trees have shapes that our learners never make. Both back ends must keep them."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    AdaBoostRegressor,
    IsolationForest,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import id3gen
from tests.importers.agreement import mixed, numbers

FEW = {"n_estimators": 3, "n_jobs": 1}


@pytest.fixture(scope="module")
def models():
    with_nan, (frame, y) = numbers(with_nan=True), mixed()
    marked = np.nan_to_num(with_nan[0], nan=-999).astype(np.int16), with_nan[1]
    forest = RandomForestClassifier(max_depth=6, random_state=0, **FEW)
    cases = [
        (DecisionTreeClassifier(), np.array([[0], [1], [np.nan], [9]]), [0, 0, 1, 0]),
        (make_pipeline(SimpleImputer(missing_values=-999), forest), *marked),
        (LGBMRegressor(zero_as_missing=True, verbose=-1, **FEW), *numbers(classes=0)),
        (LGBMRegressor(objective="poisson", verbose=-1, **FEW), *numbers(classes=0)),
        (AdaBoostRegressor(n_estimators=6, random_state=0), *numbers(classes=0)),
        (LGBMClassifier(verbose=-1, **FEW), *numbers(classes=2, with_nan=True)),
        (XGBClassifier(enable_categorical=True, **FEW), frame.astype({"site": "category"}), y),
    ]
    X, values = numbers(classes=0)
    members = [("tree", DecisionTreeClassifier(max_depth=3)), ("forest", forest)]
    encoded = make_column_transformer(
        (OneHotEncoder(), ["site"]), (SimpleImputer(), ["air temp", "load"])
    )
    bins = KBinsDiscretizer(4, strategy="uniform")
    cases += [
        (IsolationForest(n_estimators=3, max_samples=32, random_state=0), *with_nan),
        (VotingClassifier(members, voting="soft"), *with_nan),
        (make_pipeline(bins, DecisionTreeClassifier(max_depth=4)), X, values > 31),
        (make_pipeline(encoded, Ridge()), frame, y),
    ]
    return [(id3gen.convert(source.fit(X, y), X), X) for source, X, y in cases]


@pytest.mark.parametrize("optimize", ["size", "speed"])
def test_converted_models_verify(models, optimize):
    for model, X in models:
        assert id3gen.verify(model, X, optimize=optimize).ok
