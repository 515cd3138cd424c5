"""Window models through the commands and the Python API."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pytest

import id3gen
from id3gen import InputError
from id3gen.device.boards import get_board
from id3gen.device.toolchain.harness import build_harness
from id3gen.device.toolchain.toolchains import build
from tests.device.bench import need_board
from tests.support import cli
from tests.window_models import motion_table

TABLE, NEW = motion_table(takes=6), motion_table(takes=2, seed=1)
UNO = get_board("uno")
WINDOWS = {"window": 40, "hop": 20}


def test_every_command_takes_raw_samples(tmp_path):
    need_board("microbit")
    TABLE.to_csv(tmp_path / "motion.csv", index=False)
    NEW.to_csv(tmp_path / "new.csv", index=False)
    flags = ("--window", 40, "--hop", 20, "--group", "subject", "--smooth", 3)
    ran = cli("run", "motion.csv", *flags, "-o", ".", cwd=tmp_path)
    assert "90 from the data" in ran.stdout and "in steps of 1/" in ran.stderr
    assert "warning" not in ran.stderr
    assert "motion_push" in (tmp_path / "motion.h").read_text()
    predicted = cli("predict", "motion.json", "new.csv", cwd=tmp_path).stdout.split()
    assert predicted == np.repeat(NEW["motion"][::120], 5).tolist()
    model = id3gen.load(tmp_path / "motion.json")
    assert model.predict(NEW).tolist() == predicted and model.predict_proba(NEW).shape == (30, 3)
    assert id3gen.evaluate(model, tmp_path / "new.csv", importance=True).accuracy == 1
    for rows in (TABLE, NEW.drop(columns="motion")):
        verdict = id3gen.write_report(model, tmp_path / "m.html", rows)
        assert verdict.ok and verdict.rows == len(rows) // 24
    for text in (id3gen.explain(model, NEW, row=2), id3gen.show(model)):
        assert any(name in text for name in model.schema.names)


def test_tuning_and_an_array_with_labels():
    X, y = TABLE[["ax", "ay", "az"]].to_numpy(), TABLE["motion"].to_numpy()
    model = id3gen.tune(X, y, grid={"max_depth": [1, 3]}, algorithm="cart", **WINDOWS)
    assert model.about["tuning"][0]["options"] == {"max_depth": 3}
    assert set(model.predict(X[120:240])) == {"walk"}


def test_a_number_is_learned_from_each_windows_last_sample():
    table = TABLE.assign(motion=TABLE["motion"].map({"rest": 0.0, "walk": 1.5, "shake": 4.25}))
    model = id3gen.train(table, algorithm="cart", **WINDOWS)
    np.testing.assert_allclose(model.predict(NEW), np.repeat([0, 1.5, 4.25] * 2, 5), atol=0.01)


@pytest.mark.parametrize("algorithm", ["forest", "cart"])
def test_labels_that_mean_nothing_score_no_better_than_chance(algorithm):
    """Overlapping windows of a slow drift are near copies, so any leak would score near 1."""
    rng = np.random.default_rng(0)
    stack = rng.normal(size=(40, 200, 2)).cumsum(axis=1) + rng.normal(0, 30, (40, 1, 2))
    model = id3gen.train(stack, np.arange(40) % 4, window=100, hop=4, algorithm=algorithm, folds=4)
    assert model.about["holdout"]["accuracy"] < 0.45 and "out_of_bag" not in model.about


def test_ram_bounds_the_state_and_a_refusal_gives_a_figure_that_works():
    forest = {"algorithm": "forest", "trees": 20, "holdout": 0, **WINDOWS}
    assert id3gen.train(TABLE, **forest).schema.window.state_bytes > 200
    with pytest.raises(InputError, match=r"Use at least --ram \d+") as refusal:
        id3gen.train(TABLE, ram=20, **forest)
    least = int(re.findall(r"--ram (\d+)", str(refusal.value))[-1])
    for ram in (least, 200):
        model = id3gen.train(TABLE, ram=ram, **forest)
        assert model.schema.window.state_bytes <= ram
    assert id3gen.evaluate(model, NEW).accuracy > 0.9


def test_a_refusal_names_a_hop_that_lets_the_window_be_framed():
    stack, labels = np.random.default_rng(0).normal(size=(4, 1600, 1)), np.arange(4) % 2
    options = {"window": 1500, "board": "uno", "algorithm": "cart", "holdout": 0}
    with pytest.raises(InputError, match=r"--hop that is a multiple of \d+") as refusal:
        id3gen.train(stack, labels, hop=751, **options)
    hop = int(re.findall(r"multiple of (\d+)", str(refusal.value))[0])
    assert id3gen.train(stack, labels, hop=hop, **options).schema.window.state_bytes <= 1024


@pytest.mark.parametrize("limits", [{"flash": 900}, {"flash": 2000, "cycles": 9000, "ram": 150}])
def test_a_budget_counts_the_features(limits):
    need_board("uno")
    model = id3gen.train(TABLE, board="uno", holdout=0, **limits, **WINDOWS)
    cost = id3gen.verify(model, board="uno").cost
    (chosen,) = (point for point in model.about["frontier"]["points"] if point["chosen"])
    assert cost.flash == chosen["flash"] <= limits["flash"]
    assert cost.worst <= chosen["cycles"] <= limits.get("cycles", np.inf)
    assert cost.ram <= limits.get("ram", np.inf) and id3gen.evaluate(model, NEW).accuracy > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hop": 5}, "Give --window too"),
        ({"window": 1}, "--window cannot be 1"),
        ({"window": 9, "type": "ax=category"}, "a window needs numbers"),
        ({"window": 9, "label": "ax", "smooth": 3}, "a vote among classes"),
        ({"window": 9, "flash": 100}, r"Use at least --flash \d+"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        id3gen.train(TABLE, **options)


def swipes(count, seed):
    """Left and right have the same statistics, and differ only in the order of events."""
    rng = np.random.default_rng(seed)
    phase = (np.arange(48) - rng.uniform(18, 30, (count, 1))) / 6
    signs = np.arange(count) % 2 * 2 - 1
    wave = signs[:, None] * phase * np.exp(-(phase**2)) + rng.normal(0, 0.05, (count, 48))
    return wave[:, :, None], np.where(signs < 0, "left", "right")


@pytest.mark.parametrize("limit", [{}, {"cycles": 100_000}])
def test_the_default_is_a_budget_model_that_sees_direction(limit):
    model = id3gen.train(*swipes(40, 0), window=48, hop=48, holdout=0, **limit)
    assert model.about["frontier"]["limits"]["flash"] == 8192
    assert id3gen.evaluate(model, *swipes(100, 1)).accuracy == 1
    assert model.rows[0] == 40  # Shifted copies are not counted.


@pytest.mark.parametrize("options", [{"algorithm": "cart"}, {"max_leaves": 4}, {"max_depth": 2}])
def test_an_option_of_a_tree_asks_for_a_plain_tree(options):
    model = id3gen.train(TABLE, holdout=0, **options, **WINDOWS)
    assert model.origin == "trained" and model.is_single_tree


def test_a_board_bounds_the_state_by_half_its_ram():
    stack = np.random.default_rng(0).normal(size=(30, 256, 6))
    forest = {"algorithm": "forest", "window": 256, "holdout": 0}
    states = [
        id3gen.train(stack, np.arange(30) % 3, board=board, **forest).schema.window.state_bytes
        for board in ("uno", "microbit")
    ]
    assert states[0] <= 1024 < states[1] <= 8192


def test_a_model_that_reads_all_it_is_offered_leaves_room_to_verify_it():
    need_board("uno")
    stack = np.random.default_rng(0).normal(size=(60, 64, 3))
    forest = {"algorithm": "forest", "trees": 60, "window": 64, "holdout": 0}
    model = id3gen.train(stack, np.arange(60) % 3, board="uno", **forest)
    assert len(model.schema.features) > 150
    firmware = build_harness(model, partial(build, board=UNO, optimize="size"), ram=UNO.ram)
    assert model.schema.window.state_bytes < firmware.ram < UNO.ram


@pytest.mark.parametrize(("rate", "is_too_fast"), [(100, False), (200_000, True)])
def test_a_rate_that_the_board_cannot_keep_up_with_is_named(rate, is_too_fast, caplog):
    id3gen.train(TABLE, algorithm="cart", board="uno", rate=rate, holdout=0, **WINDOWS)
    assert ("would lose samples" in caplog.text) == is_too_fast


def test_a_dead_or_saturated_sensor_is_flagged_and_reported(tmp_path, caplog):
    model = id3gen.train(TABLE, algorithm="cart", holdout=0, **WINDOWS)
    faulty = NEW.copy()
    faulty.loc[45:50, ["ax", "ay", "az"]] = np.nan
    faulty.loc[120, ["ax", "ay", "az"]] = 1e6
    id3gen.predict(model, faulty, output=tmp_path / "answers.csv")
    assert np.flatnonzero(pd.read_csv(tmp_path / "answers.csv")["fallback"]).tolist() == [1, 2, 5]
    assert "missing or saturates in 3 of 30 windows, first in window 2" in caplog.text
