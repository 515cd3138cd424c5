"""A shortcut gives only the Model's own class, and spares the usual inputs most tests."""

import functools

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import id3gen
from id3gen.codegen.graph import RIGHT, key_bounds, key_value
from id3gen.codegen.header import render_header
from id3gen.codegen.leaves import answer_leaves
from id3gen.codegen.shortcut import find_shortcut
from id3gen.model.schema import Feature
from tests.codegen.compiling import check_on_host, check_syntax
from tests.codegen.shapes import grown, schema_of, steps
from tests.random_models import random_model

ESTIMATORS = {
    "tree": DecisionTreeClassifier(random_state=0),
    "hard": RandomForestClassifier(8, random_state=0),
    "soft": RandomForestClassifier(7, max_leaf_nodes=12, random_state=0),
    "boosted": GradientBoostingClassifier(n_estimators=8, learning_rate=0.5, random_state=0),
}


def machine_readings(classes, dtype, seed):
    """Mostly idle, and otherwise running in a way that is hard to tell."""
    rng = np.random.default_rng(seed)
    running = rng.random(1500) < 0.25
    rows = rng.normal(size=(1500, 4)) * np.where(running, 25, 6)[:, None] + 50 * running[:, None]
    labels = running * (1 + (rows[:, 0] + rows[:, 1] > 100) * (classes - 2))
    return (rows - 5).astype(dtype), labels


@functools.cache
def machine_model(kind, classes, dtype):
    rows, labels = machine_readings(classes, dtype, seed=0)
    return id3gen.convert(ESTIMATORS[kind].fit(rows, labels), rows)


def shortcut_of(model):
    return find_shortcut(answer_leaves(model), model.schema)


def walk(graph, schema, row):
    """The leaves that a row of the matrix reaches, and the tests that it takes."""
    leaves, taken = [], 0
    for node in graph.roots:
        while node >= 0:
            test, taken = graph.tests[node], taken + 1
            reading = row[test.feature]
            above = reading > key_value(schema.features[test.feature], test.cut)
            goes_right = test.missing == RIGHT if np.isnan(reading) else above
            node = test.right if goes_right else test.left
        leaves.append(~node)
    return leaves, taken


def every_kind_of_row(model, count):
    """On and just above the cuts, at the type's ends, and missing: in random combinations."""
    rng, tests = np.random.default_rng(0), answer_leaves(model).graph.tests
    columns = []
    for index, feature in enumerate(model.schema.features):
        if feature.is_categorical:
            values = np.arange(feature.unknown_code + 1.0)
        else:
            keys = [test.cut + step for test in tests if test.feature == index for step in (0, 1)]
            keys = np.clip([*keys, *key_bounds(feature)], *key_bounds(feature))
            values = [key_value(feature, int(key)) for key in keys]
            values += [np.nan] * feature.can_be_missing * (1 + len(values) // 8)
        columns.append(rng.choice(values, count))
    return np.column_stack(columns).astype(float)


def staircase():
    """Four rows in five take the last step."""
    model = steps(range(0, 80, 10), Feature("x", "int16", nullable=True), classes=(0, 1, 2))
    model.rows[:] = np.where(model.leaf < 0, 50, 1)
    return model


def test_no_shortcut_gives_another_class_than_the_model():
    models = [random_model(seed, features=2, classes=2 + seed % 3) for seed in range(40)]
    models += [machine_model(kind, 3, "float32") for kind in ESTIMATORS]
    settled = 0
    for model in models:
        if shortcut := shortcut_of(model):
            matrix = every_kind_of_row(model, 1000)
            given = np.array([walk(shortcut, model.schema, row)[0][0] for row in matrix])
            known = given < model.schema.outputs
            np.testing.assert_array_equal(given[known], model.answers(matrix)[known])
            settled += known.sum()
    assert settled > 5000


@pytest.mark.parametrize("kind", ["hard", "soft", "boosted"])
@pytest.mark.parametrize("classes", [2, 3])
def test_unseen_rows_take_under_half_the_tests(kind, classes):
    model = machine_model(kind, classes, "int16")
    shortcut, trees = shortcut_of(model), answer_leaves(model).graph
    before = after = 0
    for row in machine_readings(classes, "float64", seed=1)[0][:300].round():
        (leaf,), first = walk(shortcut, model.schema, row)
        full = walk(trees, model.schema, row)[1]
        before, after = before + full, after + first + full * (leaf == classes)
    assert after < before / 2


def test_the_c_agrees_and_compiles_cleanly(tmp_path):
    kinds = [(2, "float32"), (3, "int16")]
    models = [machine_model(kind, *each) for kind in ("hard", "soft", "boosted") for each in kinds]
    models.append(staircase())
    check_syntax(tmp_path, check_on_host(tmp_path, models, "speed", count=2000, flags=[]))
    assert all("_shortcut(" in path.read_text() for path in tmp_path.glob("m*.h"))


def test_the_worst_case_counts_the_shortcut():
    model = machine_model("hard", 3, "int16")
    most = shortcut_of(model).max_steps + answer_leaves(model).graph.max_steps
    assert f"M_MAX_STEPS {most} " in render_header(model, "m", "speed")


def test_inputs_that_crowd_nowhere_get_none():
    assert shortcut_of(grown(schema_of(30, "uint8", 10), 100, 9)[0]) is None
