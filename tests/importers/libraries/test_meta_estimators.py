import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn import ensemble
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBRegressor

import id3gen
from id3gen import InputError
from tests.importers.agreement import converted, numbers

FEW = {"n_estimators": 3, "max_depth": 4, "random_state": 0}
TREE = DecisionTreeClassifier(max_depth=4, random_state=0)
FOREST, BOOSTED = ensemble.RandomForestClassifier(**FEW), ensemble.GradientBoostingRegressor(**FEW)
LOG1P = {"func": np.log1p, "inverse_func": np.expm1}


def named(*members):
    return [(f"member {index}", member) for index, member in enumerate(members)]


def test_bagging_of_feature_subsets_and_of_rows_that_lack_a_class():
    X, y = numbers(200)
    y = np.array(["b", "c", "d", "a"])[np.where(np.arange(len(y)) < 4, 3, y)]
    options = {"max_features": 3, "bootstrap_features": True, "random_state": 0}
    source = ensemble.BaggingClassifier(TREE, 5, max_samples=30, **options)
    model = converted(source, X, y)
    assert np.abs(model.predict_proba(X) - source.predict_proba(X)).max() <= 1 / 255
    converted(ensemble.BaggingRegressor(BOOSTED, 2, **options), *numbers(200, 0))


@pytest.mark.parametrize("weights", [None, [0.37, 5, 1.9]])
def test_soft_voting_weighs_members_and_not_trees(weights):
    X, y = numbers(200, with_nan=True)
    source = ensemble.VotingClassifier(named(TREE, "drop", FOREST), voting="soft", weights=weights)
    model = converted(source, X, y, numbers(seed=1)[0])
    assert np.abs(model.predict_proba(X) - source.predict_proba(X)).max() <= 1 / 255


def test_hard_voting_of_single_trees():
    members = [DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in (1, 2, 4, 6)]
    converted(ensemble.VotingClassifier(named(*members)), *numbers(200), numbers(seed=1)[0])


def test_a_mean_of_libraries_that_compare_in_different_types():
    members = BOOSTED, LGBMRegressor(verbose=-1, n_jobs=1, **FEW), XGBRegressor(n_jobs=1, **FEW)
    source = ensemble.VotingRegressor(named(*members), weights=[1, 2, 3])
    X, y = numbers(200, 0)
    converted(source, X.astype(float), y)


@pytest.mark.parametrize(
    ("regressor", "target", "link"),
    [
        (
            make_pipeline(StandardScaler(), BOOSTED),
            {"func": np.log, "inverse_func": np.exp},
            "exp2",
        ),
        (BOOSTED, {"transformer": StandardScaler()}, "identity"),
        (DecisionTreeRegressor(max_depth=4), {"transformer": PowerTransformer()}, "identity"),
        (ensemble.AdaBoostRegressor(n_estimators=3, random_state=0), LOG1P, "median"),
    ],
)
def test_transformed_targets(regressor, target, link):
    X, y = numbers(200, 0)
    assert (
        converted(TransformedTargetRegressor(regressor, **target), X, np.exp(y - 30)).link == link
    )


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (ensemble.VotingClassifier(named(TREE, FOREST)), "hard vote of a .*RandomForest"),
        (ensemble.BaggingClassifier(LogisticRegression(), 2), "averages a .*LogisticRegression"),
        (ensemble.VotingRegressor(named(BOOSTED, Ridge())), "averages a .*Ridge"),
        (ensemble.BaggingClassifier(make_pipeline(StandardScaler(), TREE), 2), "of its own"),
        (TransformedTargetRegressor(BOOSTED, **LOG1P), "cannot apply expm1 .* subtract 1"),
    ],
)
def test_what_is_no_sum_of_trees_is_refused(source, words):
    X, y = numbers(60)
    with pytest.raises(InputError, match=words):
        id3gen.convert(source.fit(X[:, :1], y), X[:, :1])
