import numpy as np
import pytest

from id3gen.learn.exact import parallel, screening
from tests.learn.tables import learn, table

ROWS = 1200


def awkward_table(seed, classes, weighted):
    """More than one vector of features, with ties, rare classes, gaps and a wild target."""
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(11, ROWS))
    signal = columns[:9].sum(axis=0) + columns[0] * columns[1] + rng.normal(size=ROWS) / 2
    columns[1:3] = columns[1:3].round()
    columns[3] = (20 * columns[3]).round()
    columns[4] = np.maximum(columns[4], 0.7)
    columns[5, rng.random(ROWS) < 0.02] = np.nan
    columns[6] = np.digitize(columns[6], [-1, 0, 1])
    columns[9], columns[10] = -columns[0], 1
    signal[0] = 1e7
    y = np.digitize(signal, [4] if classes == 2 else [-2, 0, 4, 7])
    weights = rng.random(ROWS) + 0.2 if weighted else None
    return table(columns, y if classes else signal, weights, {6: 4})


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize(
    ("weighted", "options"),
    [
        (False, {}),
        (True, {}),
        (False, {"min_samples_leaf": 30}),
        (True, {"min_weight_fraction_leaf": 0.01}),
        (False, {"max_leaves": 25}),
    ],
)
def test_screening_changes_no_tree(classes, weighted, options, monkeypatch):
    screens = []

    def make_screen(*arguments):
        screens.append(screening.make_screen(*arguments))
        return screens[-1]

    monkeypatch.setattr(parallel, "make_screen", make_screen)
    for seed in range(3):
        data = awkward_table(seed, classes, weighted)
        quick = learn(data, "cart", prune="none", **options)
        assert screens[-1].held["stop"].any()
        with monkeypatch.context() as patch:
            patch.setattr(screening, "can_screen", lambda *arguments: False)
            plain = learn(data, "cart", prune="none", **options)
        assert not screens[-1].held["stop"].any()
        for array in ("feature", "upper", "target", "values"):
            np.testing.assert_array_equal(getattr(quick, array), getattr(plain, array))
