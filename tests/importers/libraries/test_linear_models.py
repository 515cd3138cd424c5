import numpy as np
import pytest
from sklearn import preprocessing as pre
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LogisticRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline

import id3gen
from id3gen import InputError
from tests.importers.agreement import mixed, numbers


def within_ranges(model, count=5000):
    low, high = np.array(list(model.about["conversion"]["input_ranges"].values())).T
    shares = np.random.default_rng(0).uniform(-1, 2, (count, len(low))).clip(0, 1)
    return (low + (high - low) * shares).astype(np.float32)


def scaled(estimator):
    return make_pipeline(pre.StandardScaler(), estimator)


@pytest.mark.parametrize(
    "source", [Ridge(), TransformedTargetRegressor(scaled(Ridge()), transformer=pre.MinMaxScaler())]
)
def test_the_bound_holds_within_the_ranges_and_is_nearly_reached(source):
    X, y = numbers(classes=0)
    model = id3gen.convert(source.fit(X, y), X)
    rows, bound = within_ranges(model), model.about["conversion"]["error_bound"]
    assert bound / 2 < np.abs(model.predict(rows) - source.predict(rows)).max() <= bound
    assert bound < np.ptp(source.predict(X)) / 50


@pytest.mark.parametrize(("source", "classes"), [(LogisticRegression(), 3), (RidgeClassifier(), 2)])
def test_a_class_changes_only_within_the_bound_and_only_if_that_is_accepted(source, classes):
    X, y = numbers(3000, classes)
    source = scaled(source).fit(X, y)
    with pytest.raises(InputError, match=r"changes the class of \d+ of 3,000 .* leaf_bits=8"):
        id3gen.convert(source, X)
    model = id3gen.convert(source, X, leaf_bits=8)
    found, rows = model.about["conversion"], within_ranges(model)
    assert found["sample_differences"] == np.sum(model.predict(X) != source.predict(X)) < 45
    logits = source.decision_function(rows)
    logits = logits[:, 1:] - logits[:, :1] if classes > 2 else logits[:, None]
    ours = np.diff(np.log(model.predict_proba(rows))).cumsum(axis=1)
    assert np.abs(ours - logits).max() <= 2 * found["score_error_bound"]


def test_categories_markers_missing_values_and_whole_numbers():
    X, y = mixed(classes=0)
    X.loc[::7, "load"] = -9999
    steps = make_column_transformer(
        (pre.OneHotEncoder(handle_unknown="ignore"), ["site", "cylinders"]),
        (scaled(SimpleImputer(add_indicator=True)), ["air temp"]),
        (SimpleImputer(missing_values=-9999), ["load"]),
        remainder="passthrough",
    )
    source = make_pipeline(steps, Ridge()).fit(X, y)
    model = id3gen.convert(source, X)
    found = model.about["conversion"]
    assert found["input_ranges"]["load"][0] > -400
    for rows in (X, X.assign(site="attic")):
        assert np.abs(model.predict(rows) - source.predict(rows)).max() <= found["error_bound"]
    assert found["error_bound"] < np.ptp(y) / 100


@pytest.mark.parametrize("encode", ["onehot", "ordinal"])
def test_bins_need_no_linear_term_and_keep_every_class(encode):
    X, y = numbers()
    bins = pre.KBinsDiscretizer(5, encode=encode, strategy="uniform")
    source = make_pipeline(bins, LogisticRegression()).fit(X, y)
    model, rows = id3gen.convert(source, X), numbers(2000, seed=1)[0] * 2
    assert "input_ranges" not in model.about["conversion"]
    assert (model.predict(rows) == source.predict(rows)).all()


def test_an_input_without_a_weight_is_not_read():
    X, y = numbers(classes=0)
    source = Lasso(0.5).fit(X, y)
    model = id3gen.convert(source, X)
    assert model.used_features == np.flatnonzero(source.coef_).tolist() != list(range(5))


def test_refusals():
    X, y = numbers(60, 0)
    for source, rows, words in [
        (make_pipeline(pre.PowerTransformer(), Ridge()).fit(X, y), X, "bends 'x0'"),
        (Ridge().fit(X, np.c_[y, y]), X, "several targets"),
        (Ridge().fit(X, y), None, "needs sample rows"),
    ]:
        with pytest.raises(InputError, match=words):
            id3gen.convert(source, rows)
