"""What the search does with a linear term."""

import numpy as np
import pandas as pd
import pytest

import id3gen
from id3gen.device.toolchain.footprint import measure
from id3gen.report.frontier import frontier_text
from tests.training.budget.test_fit import chosen, train


def slanted(rows, seed, noise=0.0):
    """Three classes that weigh each of 20 inputs a little."""
    rng = np.random.default_rng(seed)
    X, weights = rng.integers(-50, 50, (rows, 20)), np.random.default_rng(9).normal(size=(20, 3))
    return X, (X @ weights / 130 + noise * rng.gumbel(size=(rows, 3))).argmax(axis=1)


@pytest.mark.parametrize("limit", [{"flash": 600}, {"cycles": 4000}, {"min_score": 0.9}], ids=str)
def test_slanting_borders_get_a_linear_term_under_any_limit(limit):
    model, (X, y) = train(*slanted(600, 0), **limit), slanted(2000, 1)
    verdict = id3gen.verify(model, board="uno", vectors=50)
    assert verdict.ok
    assert verdict.cost.flash <= limit.get("flash", 600)
    assert verdict.cost.worst <= limit.get("cycles", np.inf)
    assert np.mean(model.predict(X) == y) > 0.88
    assert chosen(model)["linear_inputs"] == len(model.linear.inputs) > 12
    assert "linear inputs" in frontier_text(model)


def test_a_regression_splits_its_bytes_between_a_line_and_a_step():
    X, _ = slanted(3000, 0)
    y = X[:, 1:] @ np.linspace(0.5, 1, 19) + 90 * (np.abs(X[:, 0]) > 25)
    model = train(X[:800], y[:800], flash=800)
    assert model.has_trees and model.linear
    assert measure(model, "uno").flash <= 800
    assert np.std(model.predict(X[800:]) - y[800:]) < 0.15 * y.std()


def test_cart_gives_one_plain_tree():
    model = train(*slanted(300, 0), flash=600, algorithm="cart")
    assert (model.is_single_tree, model.link, model.linear) == (True, "share", None)


def subjects(count, seed, tilt=1, rows=16):
    """Each subject shifts all its readings. The first input gives the class away, times `tilt`."""
    rng = np.random.default_rng(seed)
    subject, y = np.repeat(np.arange(count), rows), np.tile([0, 1], count * rows // 2)
    X = 60 * y[:, None] + rng.normal(0, 20, (len(y), 30)) + rng.normal(0, 20, (count, 30))[subject]
    X[:, 0] = 60 * tilt * (y - 0.5) + rng.normal(0, 2, len(y))
    return pd.DataFrame(X.round().astype(int)).add_prefix("x").assign(subject=subject, y=y)


def test_a_perfect_input_is_not_the_only_one_that_is_read():
    model = train(subjects(12, 0), group="subject", task="classify", flash=1200)
    moved = subjects(30, 1, tilt=-1)
    assert np.mean(model.predict(moved) == moved["y"]) > 0.9


@pytest.mark.parametrize("algorithm", ["auto", "cart"])
def test_probabilities_are_calibrated_for_new_groups(algorithm, full_search):
    def noisy(count, seed):
        frame, rng = subjects(count, seed, tilt=0, rows=4), np.random.default_rng(seed)
        frame["y"] = frame["subject"] % 2  # so that a subject can be learned by heart
        frame.iloc[:, 1:4] = rng.normal(0, 40, (count, 3))[frame["subject"]].round().astype(int)
        frame.iloc[:, 1:4] += 40 * frame[["y"]].to_numpy()
        return frame

    options = {"group": "subject", "task": "classify", "flash": 1000, "algorithm": algorithm}
    model, new = train(noisy(400, 0), **options), noisy(1000, 1)
    accuracy = np.mean(model.predict(new) == new["y"])
    assert 0.65 < accuracy < 0.9
    assert model.predict_proba(new).max(axis=1).mean() == pytest.approx(accuracy, abs=0.08)
