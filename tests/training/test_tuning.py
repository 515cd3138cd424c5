import joblib
import numpy as np
import pytest
from distributed import Client, get_task_stream

import id3gen
from id3gen.data.loading import load_dataset
from id3gen.learn.fit import fit, fit_at_depths
from id3gen.learn.options import LearnOptions
from id3gen.training.grids import parse_grid, settings_to_try
from tests.support import HOST_DATA

PENGUINS = HOST_DATA / "penguins.csv"


def test_the_depth_that_the_data_needs_wins():
    X = np.random.default_rng(0).integers(2, size=(400, 5))
    y = X[:, 0] & X[:, 1] & X[:, 2]
    model = id3gen.tune(X, y, grid={"max_depth": [1, 2, 3]}, algorithm="cart", prune="none")
    best = model.about["tuning"][0]
    assert (best["options"], best["score"]) == ({"max_depth": 3}, 1)
    assert model.about["options"]["max_depth"] == 3


def test_for_regression_the_lowest_error_wins():
    X = np.linspace(0, 1, 300)[:, None]
    model = id3gen.tune(X, X[:, 0] ** 2, grid={"max_depth": "1..4"}, algorithm="cart", prune="none")
    assert [trial["options"]["max_depth"] for trial in model.about["tuning"]] == [4, 3, 2, 1]


def test_held_out_rows_have_no_say_in_the_search():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    y, options = X[:, 0] > 0, {"grid": {"max_depth": [1, 4]}, "split": "time", "algorithm": "c45"}
    first = id3gen.tune(X, y, **options)
    second = id3gen.tune(X, np.append(y[:210], ~y[210:]), **options)
    assert first.about["tuning"] == second.about["tuning"]
    assert second.about["holdout"]["accuracy"] < 0.1 < 0.9 < first.about["holdout"]["accuracy"]


def test_a_dask_cluster_gives_the_same_result():
    options = {"grid": {"max_depth": [1, 2, 4]}, "algorithm": "c45", "folds": 3}
    alone = id3gen.tune(PENGUINS, jobs=1, **options)
    cluster = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        Client(dashboard_address=None, **cluster) as client,
        get_task_stream(client) as tasks,
        joblib.parallel_config(backend="dask"),
    ):
        shared = id3gen.tune(PENGUINS, **options)
    assert any("_score_fold" in str(task["key"]) for task in tasks.data)
    assert (shared.about, shared.fingerprint) == (alone.about, alone.fingerprint)


def test_random_search_draws_different_settings_within_the_spans():
    grid = parse_grid(["max-depth=2..900000", "--learning-rate=0.01..0.5", "l2=default, 1"])
    drawn = settings_to_try(grid, 20, seed=0)
    assert drawn == settings_to_try(grid, 20, seed=0) != settings_to_try(grid, 20, seed=1)
    assert len({tuple(setting.values()) for setting in drawn}) == 20
    assert all(2 <= s["max_depth"] <= 900_000 and 0.01 <= s["learning_rate"] <= 0.5 for s in drawn)
    assert {setting["l2"] for setting in drawn} == {None, "1"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"max_dept": [1]}}, "Did you mean 'max_depth'"),
        ({"grid": {"max_depth": [0]}}, "--max-depth cannot be 0"),
        ({"grid": {"max_depth": []}}, "no value for max_depth"),
        ({"grid": {"max_depth": [1]}, "max_depth": 2}, "both given and in the grid"),
        ({"grid": {"trees": [5]}, "algorithm": "cart"}, "--trees does not apply to cart"),
        ({"grid": {"alpha": "0.1..0.2"}}, "--trials"),
        ({"grid": {"max_depth": "1..99999999"}}, "over the limit"),
    ],
)
def test_a_bad_grid_is_refused(options, message):
    with pytest.raises(id3gen.InputError, match=message):
        id3gen.tune(PENGUINS, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "auto", "min_samples_leaf": 20},
        {"algorithm": "c45"},
        {"algorithm": "forest", "trees": 3},
        {"algorithm": "boost", "trees": 3},
    ],
)
def test_depths_share_a_model_only_where_it_is_the_same(options):
    dataset, depths = load_dataset(PENGUINS), [None, 1, 2, 3, 4, 5, 6, 7, 30]
    models = dict(fit_at_depths(dataset, LearnOptions(**options), depths))
    for depth, model in models.items():
        alone = fit(dataset, LearnOptions(**options, max_depth=depth))
        for array in ("feature", "upper", "target", "values"):
            np.testing.assert_array_equal(getattr(model, array), getattr(alone, array))
    assert (models[30] is models[None]) == (options["algorithm"] != "boost")
