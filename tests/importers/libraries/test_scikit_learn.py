import logging

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import id3gen
from id3gen import InputError
from tests.importers.agreement import assert_agrees, converted, mixed, numbers

FEW = {"n_estimators": 12, "random_state": 0}
Histogram = ensemble.HistGradientBoostingClassifier

CLASSIFIERS = [  # and whether each accepts missing values
    (DecisionTreeClassifier(random_state=0), True),
    (DecisionTreeClassifier(max_depth=4, class_weight="balanced", random_state=0), True),
    (ExtraTreeClassifier(max_leaf_nodes=30, random_state=0), True),
    (ensemble.RandomForestClassifier(**FEW), True),
    (ensemble.RandomForestClassifier(max_depth=6, **FEW), True),
    (ensemble.ExtraTreesClassifier(max_depth=7, **FEW), True),
    (ensemble.GradientBoostingClassifier(**FEW), False),
    (ensemble.GradientBoostingClassifier(init="zero", **FEW), False),
    (ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), **FEW), False),
    (Histogram(max_iter=12), True),
    (Histogram(max_iter=40, learning_rate=0.6, early_stopping=True, random_state=0), True),
]
REGRESSORS = [
    (DecisionTreeRegressor(random_state=0), True),
    (ensemble.RandomForestRegressor(**FEW), True),
    (ensemble.ExtraTreesRegressor(max_depth=5, **FEW), True),
    (ensemble.GradientBoostingRegressor(loss="huber", **FEW), False),
    (ensemble.HistGradientBoostingRegressor(max_iter=12, loss="absolute_error"), True),
]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("source", "with_nan"), CLASSIFIERS)
def test_classifiers_keep_their_classes_and_probabilities(source, with_nan, classes):
    X, y = numbers(classes=classes, with_nan=with_nan)
    unseen_rows, _ = numbers(2000, with_nan=with_nan, seed=1)
    model = converted(source, X, np.array(["b", "a", "C"])[y], unseen_rows)
    assert (
        np.abs(model.predict_proba(unseen_rows) - source.predict_proba(unseen_rows)).max() < 0.006
    )


@pytest.mark.parametrize(("source", "with_nan"), REGRESSORS)
def test_regressors_stay_within_the_reported_bound(source, with_nan):
    converted(
        source, *numbers(classes=0, with_nan=with_nan), numbers(2000, with_nan=with_nan, seed=1)[0]
    )


@pytest.mark.parametrize("offset", [0, 1e4])
@pytest.mark.parametrize("trees", [1, 2, 50, 200])
def test_ada_boost_answers_with_its_weighted_median(trees, offset):
    X, y = numbers(classes=0)
    source = ensemble.AdaBoostRegressor(n_estimators=trees, random_state=0)
    model = converted(source, X, y + offset, numbers(2000, seed=1)[0])
    assert len(model.roots) == len(source.estimators_)


def test_ada_boost_may_stop_at_a_perfect_tree():
    X, _ = numbers(40)
    converted(ensemble.AdaBoostRegressor(**FEW), X, np.digitize(X[:, 0], [-1, 0, 1]))


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_a_logarithmic_link_stays_within_its_relative_bound(loss):
    X, y = numbers(classes=0, with_nan=True)
    source = ensemble.HistGradientBoostingRegressor(loss=loss, max_iter=12)
    converted(source, X, np.exp(y - 30), numbers(2000, with_nan=True, seed=1)[0])


def test_the_exponential_loss_has_its_own_probabilities():
    X, y = numbers(classes=2)
    source = ensemble.GradientBoostingClassifier(loss="exponential", **FEW)
    assert np.abs(converted(source, X, y).predict_proba(X) - source.predict_proba(X)).max() < 0.005


def test_histogram_boosting_keeps_its_native_categories():
    (X, y), (unseen_rows, _) = mixed(), mixed(seed=1)
    unseen_rows.loc[::5, "site"], unseen_rows.loc[::7, "cylinders"] = "attic", 5
    source = Histogram(max_iter=10, categorical_features=["site", "cylinders"])
    model = converted(source, X, y, unseen_rows)
    assert model.schema.features[3].categories == ("4", "6", "8", "12")


def test_a_missing_value_joins_one_class():
    X = np.array([[0], [1], [np.nan], [8], [9]])
    model = converted(DecisionTreeClassifier(), X, [0, 0, 0, 1, 1])
    assert model.predict(X).tolist() == [0, 0, 0, 1, 1]


def test_an_infinite_threshold_separates_missing_from_everything_else():
    X = np.array([[0], [1], [np.nan], [np.nan], [9]])
    source = DecisionTreeClassifier()
    model = converted(source, X, [0, 0, 1, 1, 0])
    assert source.tree_.threshold[0] == np.inf
    assert model.predict([[np.inf], [-np.inf], [3e38], [np.nan]]).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("threshold", [0.671000004, 0.671000003, 0.671])
def test_a_reading_is_rounded_to_float32_and_a_threshold_is_not(threshold):
    source = DecisionTreeClassifier().fit([[0.0], [1.0]], [0, 1])
    source.tree_.threshold[0] = threshold
    model = id3gen.convert(source, np.array([[0.0], [1.0]]))
    assert model.predict([[0.671]]) == source.predict([[0.671]]) == (threshold < 0.6710000038)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"])
def test_half_thresholds_on_integers(dtype):
    least = 0 if dtype[0] == "u" else -2
    X = np.arange(least, 3, dtype=dtype)[:, None]
    model = converted(DecisionTreeClassifier(), X, X[:, 0] % 2)
    assert model.schema.features[0].type == dtype.replace("64", "32")
    assert sorted(model.upper[np.isfinite(model.upper)]) == list(range(least, 2))


def test_large_integers_are_rounded_as_the_source_rounds_them():
    X = np.random.default_rng(0).integers(2**30, 2**30 + 5000, (300, 1)).astype(np.int32)
    every = np.arange(2**30 - 500, 2**30 + 5500, dtype=np.int32)[:, None]
    converted(DecisionTreeClassifier(), X, X[:, 0] // 700 % 2, every)


def test_a_small_sample_does_not_narrow_an_input_below_its_thresholds():
    X = np.array([[1], [2], [90_000], [100_000]])
    model = id3gen.convert(DecisionTreeClassifier().fit(X, [0, 0, 0, 1]), X[:2])
    assert model.predict(X).tolist() == [0, 0, 0, 1]


def test_float64_sample_values_on_a_threshold_keep_their_side():
    X, y = numbers(1000, 0, dtype=np.float64)
    source = ensemble.HistGradientBoostingRegressor(max_iter=10).fit(X, y)
    assert_agrees(id3gen.convert(source, X), source, X)


def test_gradient_boosting_gives_a_tie_to_the_second_class():
    X = np.array([[0.0], [0.0], [1.0], [1.0]])
    model = converted(ensemble.GradientBoostingClassifier(n_estimators=2), X, [0, 1, 0, 1])
    assert model.predict(X).tolist() == [1, 1, 1, 1]
    assert model.predict_proba(X) == pytest.approx(0.5)


def test_pure_leaves_are_single_votes():
    model = converted(ensemble.RandomForestClassifier(**FEW), *numbers())
    assert model.values.max() == model.about["conversion"]["leaf_bits"] == 1


def test_ties_that_only_the_rounding_of_the_source_decides_are_kept():
    rng = np.random.default_rng(0)
    X, y = rng.random((4000, 4), np.float32), rng.integers(4, size=4000)
    source = ensemble.RandomForestClassifier(4, min_samples_leaf=3, random_state=0).fit(
        X[:600], y[:600]
    )
    best = np.sort(source.predict_proba(X))[:, -2:]
    assert ((np.diff(best) > 0) & (np.diff(best) < 1e-12)).any() and (np.diff(best) == 0).any()
    assert (id3gen.convert(source, X).predict(X) == source.predict(X)).all()


def test_a_width_that_is_too_narrow_is_reported(caplog):
    X, y = numbers(1500)
    source = ensemble.RandomForestClassifier(max_depth=3, **FEW).fit(X, y)
    with caplog.at_level(logging.WARNING):
        model = id3gen.convert(source, X, leaf_bits=4)
    differences = (model.predict(X) != source.predict(X)).sum()
    assert model.about["conversion"]["sample_differences"] == differences > 0
    assert f"on {differences} of 1,500 sample rows" in caplog.text


def test_a_source_that_answers_otherwise_is_refused():
    class Contrary(DecisionTreeClassifier):
        def predict(self, X):
            return 1 - super().predict(X)

    X, y = numbers(classes=2)
    with pytest.raises(InputError, match="would differ from its source on 400 of 400 sample rows"):
        id3gen.convert(Contrary(max_depth=3).fit(X, y), X)


@pytest.mark.parametrize("kind", [DecisionTreeRegressor, ensemble.AdaBoostRegressor])
def test_a_regressor_that_answers_otherwise_is_refused_without_a_sample(kind):
    class Shifted(kind):
        def predict(self, X):
            return super().predict(X) + 0.1

    with pytest.raises(InputError, match="would differ"):
        id3gen.convert(Shifted(random_state=0).fit(*numbers(60, 0)))


def test_a_change_in_private_attributes_is_refused():
    X, y = numbers(100, 0)
    source = ensemble.HistGradientBoostingRegressor(max_iter=2).fit(X, y)
    predictor = source._predictors[0][0]
    predictor.nodes = predictor.nodes.astype([*predictor.nodes.dtype.descr[:-1], ("slope", "u4")])
    with pytest.raises(InputError, match="node field 'slope'"):
        id3gen.convert(source, X)
    del source._predictors
    with pytest.raises(InputError, match=r"does not know how scikit-learn .*_predictors"):
        id3gen.convert(source, X)


if "categorical_features" in DecisionTreeClassifier().get_params():  # from scikit-learn 1.10

    @pytest.mark.parametrize(
        ("source", "classes"),
        [
            (DecisionTreeClassifier(max_depth=6), 2),
            (DecisionTreeRegressor(max_depth=6), 0),
            (DecisionTreeClassifier(max_depth=6, splitter="random"), 3),
            (ensemble.RandomForestClassifier(max_depth=5, **FEW), 2),
            (ensemble.ExtraTreesRegressor(max_depth=5, **FEW), 0),
        ],
    )
    def test_categorical_features(source, classes):
        (X, y), (unseen_rows, _) = mixed(classes=classes), mixed(seed=1)
        unseen_rows.loc[::5, "site"], unseen_rows.loc[::7, "cylinders"] = "attic", 5
        source.set_params(categorical_features=["site", "cylinders"], random_state=0)
        model = converted(source, X, y, unseen_rows)
        assert model.schema.features[3].categories == ("4", "6", "8", "12")
        assert model.about["importance"] == pytest.approx(source.feature_importances_)
        assert_agrees(id3gen.convert(source), source, X, unseen_rows)

    def test_categorical_features_in_an_array_and_under_ada_boost():
        X = np.random.default_rng(0).integers(40, size=(400, 2))
        source = DecisionTreeClassifier(categorical_features=[1], max_depth=1)
        assert (converted(source, X, X[:, 1] % 2).predict(X) == X[:, 1] % 2).all()
        with pytest.raises(InputError, match="boosts trees with categorical_features"):
            id3gen.convert(ensemble.AdaBoostClassifier(source).fit(X, X[:, 1] % 2), X)


def test_skewed_targets_widen_the_leaves():
    X, y = numbers(classes=0)
    model = converted(DecisionTreeRegressor(), X, np.exp(2 * (y - 30)))
    assert model.about["conversion"]["leaf_bits"] > 16


@pytest.mark.parametrize("target", [[3, 3, 3], [0, 0, 0], [1, 2, 7], [1e9, 2e9, -4e9]])
def test_whole_targets_stay_exact(target):
    X = np.arange(3.0)[:, None]
    model = id3gen.convert(DecisionTreeRegressor().fit(X, target), X)
    assert model.predict(X) == pytest.approx(target, rel=1e-4 if max(target) > 9 else 0, abs=0)


def test_one_class_and_no_split():
    X = np.zeros((4, 2))
    assert converted(ensemble.RandomForestClassifier(3), X, ["on"] * 4).predict(X)[0] == "on"


def test_statistics_are_kept_and_survive_saving(tmp_path):
    X, y = numbers()
    source = DecisionTreeClassifier(max_depth=3)
    converted(source, X, y).save(tmp_path / "m.json")
    model = id3gen.load(tmp_path / "m.json")
    assert model.rows[0] == len(X) and model.counts[0] == pytest.approx(np.bincount(y))
    assert model.about["importance"] == pytest.approx(source.feature_importances_)
    assert model.about["algorithm"] == "scikit-learn DecisionTreeClassifier"


def test_no_sample_and_a_search():
    X, y = numbers()
    search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [2, 4]}, cv=2).fit(X, y)
    assert_agrees(id3gen.convert(search), search, X)


def test_sample_columns_are_matched_by_name():
    X, y = mixed()
    X = X[["air temp", "load", "open"]]
    source = DecisionTreeClassifier(max_depth=5).fit(X, y)
    model = id3gen.convert(source, X.assign(state=y).iloc[:, ::-1], type="load=int32")
    assert [f.type for f in model.schema.features] == ["float32", "int32", "uint8"]
    assert model.schema.features[2].categories == ("False", "True")
    assert model.schema.label == "state"
    assert_agrees(model, source, X)
    with pytest.raises(InputError, match="no column 'load'"):
        id3gen.convert(source, X.drop(columns="load"))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (GaussianNB(), "GaussianNB is not supported"),
        (ensemble.AdaBoostClassifier(LogisticRegression(), n_estimators=2), "LogisticRegression"),
        (ensemble.GradientBoostingRegressor(init=LinearRegression(), **FEW), "LinearRegression"),
    ],
)
def test_unsupported_models_are_refused_by_name(source, words):
    X, y = numbers(60)
    with pytest.raises(InputError, match=words):
        id3gen.convert(source.fit(X[:, :1], y), X[:, :1])


def test_other_refusals():
    X, y = numbers(60)
    boosted = ensemble.GradientBoostingClassifier(n_estimators=2).fit(X, y)
    for source, rows, words in [
        (ensemble.RandomForestClassifier(), X, "RandomForestClassifier is not fitted"),
        (DecisionTreeClassifier().fit(X, np.c_[y, y]), X, "several targets"),
        ({}, X, "dict is not supported"),
        ("model.pkl", X, "import_model"),
        (boosted, X[:, :3], "reads 5 features, but the sample has 3 columns"),
        (boosted, X * np.nan, "cannot predict the sample rows"),
    ]:
        with pytest.raises(InputError, match=words):
            id3gen.convert(source, rows)


def test_half_precision_rows_are_read_as_the_float32_that_the_trees_see():
    X, y = numbers(dtype=np.float16)
    source = ensemble.RandomForestClassifier(**FEW).fit(X, y)
    assert_agrees(id3gen.convert(source, X), source, X, numbers(seed=1)[0])
