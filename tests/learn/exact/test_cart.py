import itertools
from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from id3gen.data.loading import load_dataset
from id3gen.learn import thresholds
from id3gen.learn.exact import parallel
from id3gen.learn.impurity import entropy, gini
from tests.learn.tables import leaf_count, learn, mixed_table, table
from tests.support import HOST_DATA


def grown(data, **options):
    return learn(data, "cart", prune="none", **options)


def impurity(data, sides, criterion):
    total = 0
    for side in np.unique(sides):
        y = data.y[sides == side]
        weights = np.ones(len(y)) if data.weights is None else data.weights[sides == side]
        if not data.schema.task.has_classes:
            total += weights @ (y - np.average(y, weights=weights)) ** 2
        else:
            measure = entropy if criterion == "entropy" else gini
            total += weights.sum() * measure(np.bincount(y, weights))
    return total


def every_split(data):
    for feature, column in zip(data.schema.features, data.X.T, strict=True):
        values = np.unique(column)
        if feature.categories:
            subsets = (itertools.combinations(values, size) for size in range(1, len(values)))
            yield from (np.isin(column, subset) for subset in itertools.chain(*subsets))
        else:
            yield from itertools.chain(*((column <= value, column > value) for value in values))


KINDS = [(0, None), (2, "gini"), (2, "entropy"), (4, "gini"), (4, "entropy")]


@pytest.mark.parametrize(("classes", "criterion"), KINDS)
@pytest.mark.parametrize("seed", range(6))
def test_a_stump_is_the_best_of_all_splits(classes, criterion, seed):
    data = mixed_table(seed, rows=60, classes=classes)
    columns = [[0, 1], [3], [4, 5]][seed % 3]
    weights = np.random.default_rng(seed).random(60) if seed > 2 else None
    categories = {0: 5, 1: 5} if 4 in columns else None
    data = table(data.X.T[columns], data.y, weights, categories)
    ends = grown(data, max_depth=1, criterion=criterion).leaves(data.X)[:, 0]
    best = min(impurity(data, sides, criterion) for sides in every_split(data))
    assert impurity(data, ends, criterion) == pytest.approx(best, rel=1e-9)


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (0, {"algorithm": "cart", "prune": "none", "min_samples_leaf": 3}),
        (2, {"algorithm": "cart", "prune": "none"}),
        (4, {"algorithm": "cart", "prune": "none", "min_samples_leaf": 3}),
        (4, {"algorithm": "c45"}),
        (4, {"algorithm": "forest", "trees": 2}),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_summing_the_zeros_of_sparse_columns_changes_no_tree(
    classes, options, weighted, monkeypatch
):
    rng = np.random.default_rng(classes)
    columns = rng.normal(size=(6, 1100)) * (
        rng.random((6, 1100)) < np.linspace(0.05, 0.6, 6)[:, None]
    )
    signal = columns.sum(axis=0) + rng.normal(size=1100) / 4
    columns[1::2][rng.random((3, 1100)) < 0.05] = np.nan
    y = np.digitize(signal, [0, 0.5, 1][: classes - 1]) if classes else signal
    data = table(columns, y, rng.random(1100) + 0.1 if weighted else None)
    quick = learn(data, **options)
    monkeypatch.setattr(parallel, "SHORTCUT_ROWS", np.inf)
    plain = learn(data, **options)
    for array in ("feature", "upper", "target", "values"):
        np.testing.assert_array_equal(getattr(quick, array), getattr(plain, array))


def peer(data, criterion=None, **options):
    if not data.schema.task.has_classes:
        return DecisionTreeRegressor(**options).fit(data.X, data.y, data.weights)
    return DecisionTreeClassifier(criterion=criterion, **options).fit(data.X, data.y, data.weights)


def numbers(seed, rows, classes, missing=0):
    data = mixed_table(seed, rows, classes, missing)
    return table(data.X.T[:4], data.y, np.random.default_rng(seed).random(rows) + 0.5)


@pytest.mark.parametrize(("classes", "criterion"), KINDS)
@pytest.mark.parametrize("weighted", [False, True])
def test_large_trees_divide_rows_as_scikit_learns_do(classes, criterion, weighted, monkeypatch):
    monkeypatch.setattr(parallel, "CACHE_BYTES", 0)
    data = numbers(1, 30_000, classes, missing=0.05 * weighted)
    data = data if weighted else replace(data, weights=None)
    ours = grown(data, criterion=criterion, max_depth=6).leaves(data.X)[:, 0]
    theirs = peer(data, criterion, max_depth=6).apply(data.X)
    assert impurity(data, ours, criterion) == pytest.approx(impurity(data, theirs, criterion))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"max_leaves": 17}, {"max_leaf_nodes": 17}),
        ({"min_samples_leaf": 9}, None),
        ({"min_samples_split": 40}, None),
        ({"min_weight_fraction_leaf": 0.04}, None),
    ],
)
def test_limits_mean_what_scikit_learns_do(ours, theirs):
    data = numbers(2, 500, 0)
    expected = peer(data, **(theirs or ours)).predict(data.X)
    assert grown(data, **ours).predict(data.X) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("classes", [0, 3])
def test_the_alpha_path_is_scikit_learns(classes):
    data = numbers(3, 400, classes)
    tree = peer(data, "gini", min_samples_leaf=8)
    path = tree.cost_complexity_pruning_path(data.X, data.y, data.weights)
    curve = learn(data, "cart", min_samples_leaf=8).about["pruning"]["curve"]
    assert [point["alpha"] for point in curve] == pytest.approx(path.ccp_alphas)
    assert [point["impurity"] for point in curve] == pytest.approx(path.impurities)
    for point in curve[::5]:
        pruned = learn(data, "cart", min_samples_leaf=8, alpha=point["alpha"])
        assert leaf_count(pruned) == point["leaves"]


@pytest.mark.parametrize("regression", [False, True])
def test_cross_validation_finds_the_true_tree(regression):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5, 1500))
    truth = (X[0] > 0) & (X[1] > 0)
    noisy = truth + rng.normal(0, 0.3, 1500) if regression else truth ^ (rng.random(1500) < 0.1)
    model = learn(table(X, noisy if regression else noisy.astype(int)), "cart")
    notes = model.about["pruning"]
    assert leaf_count(model) == notes["leaves_after"] == 3
    assert notes["leaves_before"] > 100
    assert min(notes["curve"], key=lambda point: point["error"])["error"] == pytest.approx(
        0.3 if regression else 0.1, abs=0.02
    )


def test_groups_stay_whole_when_alpha_is_chosen():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60, dtype=np.int32), 10)
    data = table(
        [rng.random(60)[groups] + np.arange(600) % 10 / 1e6], rng.integers(0, 2, 60)[groups]
    )

    def least_error(data):
        return min(point["error"] for point in learn(data, "cart").about["pruning"]["curve"])

    assert least_error(data) == 0
    assert least_error(replace(data, groups=groups)) > 0.25


@pytest.mark.parametrize("algorithm", ["auto", "cart"])
def test_a_tiny_table_is_not_pruned_to_nothing(algorithm):
    tennis = load_dataset(HOST_DATA / "play_tennis.csv")
    assert np.array_equal(learn(tennis, algorithm).answers(tennis.X), tennis.y)


def test_auto_takes_the_clearly_better_tree():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 12, (2, 400))
    subsets = table(X, (X[0] % 2) & (X[1] % 3 > 0), categories={0: 12, 1: 12})
    model = learn(subsets, "auto")
    assert model.about["algorithm"] == "cart"
    assert model.about["auto"]["cart"] > model.about["auto"]["c45"]
    many = rng.integers(0, 12, 600)
    shallow = learn(table([many], many, categories={0: 12}), "auto", max_depth=2)
    assert shallow.about["algorithm"] == "c45"


def test_whether_a_value_is_missing_can_be_the_split():
    model = grown(table([[1, 2, 3, np.nan, np.nan]], [0, 0, 0, 1, 1]))
    assert model.answers(np.float32([[-np.inf], [np.inf], [np.nan]])).tolist() == [0, 0, 1]


def test_an_unseen_category_falls_back_on_the_heavier_branch():
    model = grown(table([[0, 1, 1, 1]], [0, 1, 1, 1], categories={0: 3}))
    rows = np.arange(5, dtype=np.float32)[:, None]
    assert model.answers(rows).tolist() == [0, 1, 1, 1, 1]
    assert model.fallbacks(rows).tolist() == [False, False, True, True, True]


def test_surrogates_stand_in_one_after_another():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    surrogates = [-x + rng.normal(0, 0.1, 2000), (x + rng.normal(0, 0.5, 2000) < 0) * 2]
    data = table([x, *surrogates, rng.random(2000)], (x > 0).astype(int), categories={2: 3})
    model, rows = grown(data, surrogates=2), data.X.copy()
    assert model.feature.tolist() == [0, 1, 2, -1, -1]
    for column, missing_value, accuracy in ((0, np.nan, 0.97), (1, np.nan, 0.85), (2, 3, 0.5)):
        rows[:, column] = missing_value
        assert (model.answers(rows) == data.y).mean() == pytest.approx(accuracy, abs=0.03)


@pytest.mark.parametrize("options", [{}, {"surrogates": 3}, {"surrogates": 1, "max_leaves": 30}])
@pytest.mark.parametrize("rows", [300, 12_000])
def test_training_and_prediction_send_every_row_the_same_way(options, rows):
    data = mixed_table(4, rows, missing=0.2)
    model = grown(data, **options)
    counts = np.zeros_like(model.counts)
    np.add.at(counts, (model.leaves(data.X)[:, 0], data.y), 1)
    assert np.array_equal(counts[model.leaf >= 0], model.counts[model.leaf >= 0])


def test_float_thresholds_are_short_and_near_the_middle():
    low, high = np.array([[0.9, -0.3, 101325.0, -7.3, 1], [1.2, 0.5, 101331.0, -7.1, 1 + 2**-23]])
    thresholds_found = thresholds.near_middle(low, high, np.ones(5, bool))
    assert thresholds_found.tolist() == [1, 0, 101328, -7.25, 1]
    assert thresholds.near_middle(np.array([3.0]), np.array([10.0]), np.zeros(1, bool)) == [6]
