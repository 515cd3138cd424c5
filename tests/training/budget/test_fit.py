import re
import signal
import threading
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

import id3gen
from id3gen.codegen.cost.estimate import Cost
from id3gen.common import progress
from id3gen.common.errors import InputError
from id3gen.data import splits
from id3gen.data.loading import load_dataset
from id3gen.device.boards import get_board
from id3gen.device.toolchain.footprint import measure
from id3gen.learn.compact.compact_model import CompactModel
from id3gen.learn.options import LearnOptions
from id3gen.training.budget import trials
from id3gen.training.budget.cost import BoardLimits, SizedModel
from id3gen.training.budget.fit import fit_budget
from id3gen.training.budget.options import BudgetOptions
from id3gen.training.budget.search import BudgetSearch
from id3gen.training.options import ScoreOptions
from tests.learn.compact.test_ensemble import (
    BAGGED,
    EXTRA_TREES,
    REFITTED,
    TREE,
    grower,
    mixed_table,
)
from tests.support import HOST_DATA, cli, need

PENGUINS = HOST_DATA / "penguins.csv"


def diagonal_classes(rows=900, seed=0):
    """Four classes with slanting borders, which every further split helps, and an idle input."""
    X = np.random.default_rng(seed).integers(0, 100, (rows, 4))
    X[:, 3] = 7
    return X, (X[:, 0] + X[:, 1] > 100) + 2 * (X[:, 1] > X[:, 2])


def train(*data, **options):
    return id3gen.train(*data, **{"board": "uno", "holdout": 0} | options)


def chosen(model):
    (point,) = (point for point in model.about["frontier"]["points"] if point["chosen"])
    return point


def test_the_command_fits_the_budget_and_the_device_agrees(tmp_path):
    output = tmp_path / "model.json"
    shown = cli("train", PENGUINS, "--flash", 600, "--board", "uno", "-o", output).stdout
    model = id3gen.load(output)
    flash = measure(model, "uno").flash
    assert flash <= 600
    assert f"On uno: {flash} of 600 bytes of flash, linked" in shown
    assert model.about["holdout"]["accuracy"] > 0.93
    assert (model.about["rows"], model.about["holdout"]["rows"]) == (344, 103)
    assert id3gen.verify(model, PENGUINS, board="uno").ok


@pytest.mark.parametrize(("board", "flash"), [("uno", 150), ("mega", 500), ("microbit", 400)])
def test_a_tight_budget_is_met_and_nearly_filled(board, flash, trees_only, full_search):
    model = train(*diagonal_classes(2000), flash=flash, board=board)
    assert 0.7 * flash < measure(model, board).flash == chosen(model)["flash"] <= flash
    points = model.about["frontier"]["points"]
    for key in ("flash", "score"):
        assert [point[key] for point in points] == sorted({point[key] for point in points})
    assert points[0]["flash"] < chosen(model)["flash"] <= flash < points[-1]["flash"]
    X, y = diagonal_classes(3000, seed=1)
    assert np.mean(model.predict(X) == y) == pytest.approx(chosen(model)["score"], abs=0.04)
    assert 3 not in model.used_features


def test_a_budget_beats_the_plain_tree_of_the_same_size():
    X, y = diagonal_classes()
    plain = id3gen.train(X, y, algorithm="cart", prune="none", holdout=0)
    fitted = train(X, y, flash=2 * measure(plain, "uno").flash)
    X, y = diagonal_classes(3000, seed=1)
    assert np.mean(fitted.predict(X) == y) > np.mean(plain.predict(X) == y) + 0.02


@pytest.mark.parametrize(("has_classes", "most"), [(True, 0.11), (False, 0.07)])
def test_more_flash_does_not_learn_the_noise_of_a_large_table(has_classes, most, full_search):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 100, (27_000, 4))
    truth = np.sin(X[:, 0] / 9) + np.sin((X[:, 1] + X[:, 2]) / 15)
    y = truth + rng.normal(size=len(X))
    if has_classes:
        y, truth = 1 * (y > 0), 1 * (truth > 0)
    small, large = (
        np.mean((train(X[:7000], y[:7000], flash=flash).predict(X[7000:]) - truth[7000:]) ** 2)
        for flash in (600, 5000)
    )
    assert large < min(small, most)


def test_regression_fits_and_is_exact_on_the_device():
    X, _ = diagonal_classes()
    model = train(X, X[:, 0] * 0.37 + np.sin(X[:, 1] / 9) * 10, flash=700, holdout=0.3)
    assert measure(model, "uno").flash <= 700
    assert model.about["frontier"]["metric"] == "r2"
    assert model.about["holdout"]["r2"] > 0.96
    assert id3gen.verify(model, board="uno").ok


@pytest.mark.parametrize(("board", "cycles"), [("uno", 400), ("uno", 3000), ("microbit", 500)])
def test_no_answer_takes_more_cycles_than_were_given(board, cycles):
    X, y = diagonal_classes()
    model = train(X, y, cycles=cycles, board=board)
    assert id3gen.verify(model, X, board=board).cost.worst <= chosen(model)["cycles"] <= cycles
    assert np.mean(model.predict(X) == y) > 0.8


def test_a_lower_score_takes_a_smaller_model(trees_only):
    X, y = diagonal_classes(3000, seed=1)
    models = {score: train(*diagonal_classes(), min_score=score) for score in (0.75, 0.9)}
    for score, model in models.items():
        assert score <= chosen(model)["score"] < score + 0.03
        assert np.mean(model.predict(X) == y) > score - 0.03
    assert chosen(models[0.75])["flash"] < chosen(models[0.9])["flash"] < 600


def squares_with_a_quiet_end():
    rng = np.random.default_rng(0)
    X, classes = rng.integers(0, 12, (1200, 2)), rng.integers(0, 4, (6, 6))
    X[-330:] = rng.integers(0, 2, (330, 2))
    return X, classes[X[:, 0] // 2, X[:, 1] // 2]


def test_a_quiet_end_of_a_log_does_not_end_the_search_early(full_search):
    X, y = squares_with_a_quiet_end()
    assert np.mean(train(X, y, min_score=0.9, split="time", flash=1000).predict(X) == y) > 0.9


def test_an_easy_first_fold_is_no_ground_for_a_refusal(monkeypatch):
    X, y = squares_with_a_quiet_end()
    folds = [(np.setdiff1d(range(1200), part), part) for part in np.split(np.arange(1200), 4)]
    monkeypatch.setattr(trials, "validation_folds", lambda dataset, seed: folds[::-1])
    assert np.mean(train(X, y, min_score=0.95, flash=1000).predict(X) == y) > 0.93


def test_the_best_score_of_a_small_table_can_be_asked_for():
    X, y = diagonal_classes(200)
    with pytest.raises(InputError, match="best scores") as refusal:
        train(X, y, min_score=1, flash=400)
    best = float(re.search(r"best scores ([\d.]+)", str(refusal.value))[1])
    assert chosen(train(X, y, min_score=best, flash=400))["score"] >= best


def test_a_score_out_of_reach_is_refused_with_the_best():
    with pytest.raises(InputError, match=r"within the budget reaches .* best scores 0\.[78]"):
        train(*diagonal_classes(), min_score=0.99, flash=200)


@pytest.mark.parametrize("limit", ["flash", "cycles"])
def test_an_impossible_budget_is_refused_with_the_least_that_works(limit):
    with pytest.raises(InputError, match="no model fits") as refusal:
        train(PENGUINS, **{limit: 10})
    least = int(re.search(rf"--{limit} (\d+)", str(refusal.value))[1])
    model = train(PENGUINS, **{limit: least})
    assert chosen(model)[limit] <= least
    assert model.used_features
    with pytest.raises(InputError, match=f"--{limit} {least}"):
        train(PENGUINS, **{limit: least - 1})


def test_without_a_compiler_the_bound_is_used_and_named(monkeypatch, caplog):
    monkeypatch.setattr(BoardLimits, "can_link", False)
    model = train(*diagonal_classes(), flash=600)
    assert measure(model, "uno").flash <= chosen(model)["flash"] <= 600
    assert not model.about["frontier"]["linked"]
    assert "upper bound" in caplog.text


@pytest.mark.parametrize("board", ["uno", "mega", "microbit", "hifive1"])
def test_the_bounds_hold_for_the_ensembles_that_a_search_makes(board):
    need("arm-none-eabi-gcc", "riscv64-unknown-elf-gcc", "qemu-system-riscv32")
    limits = BoardLimits(get_board(board), 4096, None)
    for classes, preset in zip((0, 2, 5, 3), (TREE, REFITTED, EXTRA_TREES, BAGGED), strict=True):
        sized = SizedModel(
            CompactModel(grower(mixed_table(classes, classes), preset).resize(500)), limits
        )
        cost = id3gen.verify(sized.model, board=board, vectors=200).cost
        assert cost.flash == sized.flash <= Cost(sized.model).flash_bound(limits.architecture)
        assert cost.worst <= sized.cycles


def test_neither_threads_nor_the_holdout_change_the_model():
    first = train(*diagonal_classes(300), flash=400, jobs=1)
    second = train(*diagonal_classes(300), flash=400, jobs=3, holdout=0.3)
    assert first.fingerprint == second.fingerprint
    assert first.about["frontier"] == second.about["frontier"]


def test_a_race_chooses_what_the_whole_search_does_in_fewer_trials(monkeypatch, full_search):
    tried, trial = [], trials.run_trial
    monkeypatch.setattr(trials, "run_trial", lambda *given: tried.append(given) or trial(*given))
    raced, n_raced = train(*diagonal_classes(200), flash=400), len(tried)
    monkeypatch.setattr(BudgetSearch, "_race", lambda search, for_frontier: None)
    whole = train(*diagonal_classes(200), flash=400)
    assert raced.fingerprint == whole.fingerprint
    assert n_raced < len(tried) - n_raced


def test_held_out_groups_never_reach_the_search():
    """Labels are random by group, so only a leak could score well."""
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(100, dtype=np.int32), 4)
    X, y = rng.integers(0, 200, (100, 3))[groups], rng.integers(0, 2, 100)[groups]
    dataset = replace(load_dataset(X, y), groups=groups)
    model = fit_budget(
        dataset, BudgetOptions(flash=700, board="uno"), LearnOptions(), ScoreOptions(holdout=0.3)
    )
    assert model.about["holdout"]["method"] == "group"
    assert model.about["holdout"]["rows"] == len(splits.holdout(dataset, 0.3, 0)[1])
    assert max(model.about["holdout"]["accuracy"], chosen(model)["score"]) < 0.75


@pytest.mark.parametrize("share", [0.12, 0.6, 1.1])
def test_ctrl_c_keeps_a_model_that_fits(share, caplog, trees_only):
    @contextmanager
    def display(description, total):
        done = []

        def advance(steps):
            done.append(steps)
            if description == "Fitting uno" and sum(done[:-1]) <= share < sum(done):
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                threading.Event().wait(0.5)

        yield advance

    token = progress.display.set(display)
    X, y = diagonal_classes(4000)
    try:
        model = train(X, y, flash=500, holdout=0.3, jobs=1)
    finally:
        progress.display.reset(token)
    assert measure(model, "uno").flash <= 500
    assert np.mean(model.predict(X) == y) > 0.85
    assert "holdout" not in model.about
    assert model.about["frontier"]["interrupted"] == (share < 1)
    assert "stopped" in caplog.text


@pytest.mark.parametrize(
    ("X", "y"),
    [([[1], [2]], ["a", "b"]), ([[1], [2], [3]], ["a"] * 3), ([[5]] * 4, [0.5, 1.5, 2.5, 3.5])],
    ids=["two rows", "one class", "nothing to learn"],
)
def test_the_least_tables_give_a_model(X, y):
    model = train(np.array(X), np.array(y), flash=300, holdout=0.3)
    assert measure(model, "uno").flash <= 300
    assert model.predict(np.array(X))[0] == (2.0 if isinstance(y[0], float) else "a")


def test_options_narrow_the_search():
    X, y = diagonal_classes(300)
    model = train(X, y, flash=500, algorithm="cart", max_depth=3, class_weight={3: 100})
    assert len(model.roots) == 1
    assert max(len(model.path(row)) for row in X.astype(np.float32)) <= 3
    assert np.all(model.predict(X)[y == 3] == 3)


@pytest.mark.parametrize("trees", [2, 7])
def test_no_preset_has_more_trees_than_were_asked_for(trees, monkeypatch):
    tried, trial = [], trials.run_trial
    monkeypatch.setattr(
        trials, "run_trial", lambda *given: tried.append(trial(*given)) or tried[-1]
    )
    model = train(*diagonal_classes(300), flash=2000, trees=trees, jobs=1)
    ensembles = [candidate.model.trees for done in tried for candidate in done.candidates]
    assert len(model.roots) <= trees == max(len(ensemble.roots) for ensemble in ensembles)
    assert any(ensemble.members > 1 for ensemble in ensembles) == (trees > 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "id3"}, "does not take a budget"),
        ({"max_leaves": 4}, "chooses --max-leaves itself"),
        ({"board": "unoo"}, "Did you mean uno"),
        ({"min_score": 95}, "--min-score cannot be 95"),
    ],
)
def test_options_that_do_not_apply_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        train(*diagonal_classes(20), flash=500, **options)
