"""Steps that are monotonic in each column, or in each of a few pieces of it."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import id3gen
from id3gen import InputError
from id3gen.analysis import regions
from id3gen.model.float_keys import total_order_values
from tests.importers.agreement import assert_agrees, converted, numbers

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::FutureWarning")


def tree():
    return DecisionTreeRegressor(max_depth=6, random_state=0)


def function(func):
    return pre.FunctionTransformer(func)


def bins(encode):
    return pre.KBinsDiscretizer(4, encode=encode, strategy="uniform")


STEPS = {
    "yeo-johnson": [pre.PowerTransformer()],
    "ordinal bins": [bins("ordinal")],
    "one-hot bins": [pre.StandardScaler(), bins("onehot")],
    "falling": [function(lambda x: 3 - np.cbrt(x) * 2)],
    "turning twice": [pre.StandardScaler(), function(lambda x: np.abs(x**2 - 1)), bins("onehot")],
    "clipped": [function(lambda x: np.log(np.clip(x, 0, 950) + 1))],
    "out of its domain": [pre.StandardScaler(), function(lambda x: np.log1p(x).clip(-9))],
    "imputed outside it": [pre.StandardScaler(), function(np.sqrt), SimpleImputer()],
}


@pytest.mark.parametrize("name", STEPS)
def test_each_reading_takes_the_sources_branch(name):
    (X, y), (unseen, _) = numbers(200, 0), numbers(1000, 0, seed=1)
    converted(make_pipeline(*STEPS[name], tree()), X, y, unseen * np.float32(1.01))


def test_a_path_through_bins_is_followed_without_a_search(monkeypatch):
    """Either side of a bin leads to one child, so a search would double at each level."""
    X, y = numbers(100, 0)
    model = id3gen.convert(make_pipeline(bins("onehot"), tree()).fit(X, y), X)
    monkeypatch.setattr(regions, "SEARCH_STEPS", 0)
    found = regions.Regions(model)
    for leaf in np.unique(model.leaves(X)).tolist():
        box = found.reaching(leaf, found.hull(leaf))
        keys = np.array([[box.get(index, (0, 0))[end] for index in range(5)] for end in (0, 1)])
        corners = np.where(keys[0] > keys[1], np.nan, total_order_values(keys))
        assert (model.leaves(corners) == leaf).all()


def test_box_cox_takes_a_reading_that_it_refuses_for_missing():
    X, y = numbers(200, 0, dtype=float)
    X = pd.DataFrame(np.abs(X[:, :3]) + 1, columns=list("abc")).astype({"c": np.int32})
    steps = make_column_transformer(
        (pre.PowerTransformer("box-cox"), ["a"]), (function(np.log), ["b", "c"])
    )
    source = make_pipeline(steps, GradientBoostingRegressor(n_estimators=5)).fit(X, y)
    model = id3gen.convert(source, X)
    assert_agrees(model, source, X)
    assert (model.predict(X.assign(a=-1.0)) == model.predict(X.assign(a=np.nan))).all()


def test_a_missing_marker_at_the_edge_of_a_domain():
    X = np.arange(-1, 60, dtype=np.int16)[:, None]
    steps = SimpleImputer(missing_values=-1), function(np.log1p)
    with warnings.catch_warnings(action="ignore"):
        converted(make_pipeline(*steps, tree()), X, np.sin(X[:, 0] / 5), np.delete(X - 9, 8, 0))


@pytest.mark.parametrize(
    "func", [lambda x: x * x, lambda x: 1 / x, lambda x: x - x.mean(), lambda x: x[:, ::-1]]
)
def test_a_function_that_is_not_proven_monotonic_is_refused(func):
    X, y = numbers(50, 0)
    with pytest.raises(InputError, match="not known to be monotonic"):
        id3gen.convert(make_pipeline(function(func), tree()).fit(X + 0.25, y), X + 0.25)


def test_integer_overflow_in_a_function_is_refused():
    X = np.arange(100, dtype=np.uint8)[:, None]
    with pytest.raises(InputError, match="overflows uint8"):
        id3gen.convert(make_pipeline(function(lambda x: x + 1), tree()).fit(X, X[:, 0] % 7), X)
