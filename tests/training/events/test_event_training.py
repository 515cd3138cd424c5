"""Training, scoring and predicting events, from streams and from clips."""

import logging

import numpy as np
import pandas as pd
import pytest

import id3gen
from id3gen.data.loading import load_labelled
from id3gen.data.options import ReadOptions, WindowOptions
from id3gen.learn.fit import fit
from id3gen.learn.options import LearnOptions
from id3gen.report.html.evidence import Evidence
from id3gen.report.html.fired import fired_windows
from id3gen.training import score_gate
from id3gen.training.budget.options import BudgetOptions
from id3gen.training.events.rows import event_recordings
from id3gen.training.events.train import EventTraining, train_events
from id3gen.training.options import ScoreOptions
from id3gen.training.predict import predict_table
from tests.device.bench import need_board
from tests.event_models import OPTIONS, swipe_table

TABLE, NEW = swipe_table(), swipe_table(seed=1)
CLIPS = TABLE.assign(recording=(TABLE.label != TABLE.label.shift()).cumsum())
WINDOWS = WindowOptions(window=24, events=True, background="idle")


@pytest.fixture(scope="module")
def model():
    return id3gen.train(TABLE, rate=50, **OPTIONS | {"algorithm": "forest"})


def test_each_event_of_a_new_stream_fires_once(model):
    starts = np.flatnonzero((NEW.label != NEW.label.shift()) & (NEW.label != "idle"))
    fired, labels = zip(*model.predict_events(NEW), strict=True)
    assert list(labels) == NEW.label[starts].tolist()
    assert ((fired - starts >= 0) & (fired - starts < 48)).all()
    new, held_out = id3gen.evaluate(model, NEW), id3gen.evaluate(model)
    assert (new.method, new.events.found, new.events.false_an_hour) == ("given", 36, 0)
    assert (held_out.method, held_out.events.events) == ("group", 36) and held_out.events.f1 > 0.95
    assert id3gen.evaluate(model, TABLE).method == "training"


@pytest.mark.parametrize(
    ("table", "method"),
    [
        (CLIPS, "group"),
        (CLIPS.assign(subject=TABLE.recording), "group"),
        (TABLE.drop(columns="recording"), "block"),
    ],
    ids=["clips", "clips by subject", "one stream"],
)
def test_other_forms_of_the_same_data(table, method):
    model = id3gen.train(table, label="label", **OPTIONS)
    held_out = id3gen.evaluate(model)
    assert (held_out.method, held_out.events.events) == (method, 36)
    assert id3gen.evaluate(model, NEW).events.f1 > 0.9
    assert id3gen.evaluate(model, table).method == "training"


def test_an_event_of_several_windows_fires_once():
    labels = (["idle"] * 90 + ["hum"] * 40 + ["idle"] * 90 + ["hum"] * 300) * 3
    table = pd.DataFrame({"ax": np.random.default_rng(0).normal(size=len(labels)), "label": labels})
    table.loc[table.label == "hum", "ax"] *= 30
    assert len(id3gen.train(table, **OPTIONS).predict_events(table)) == 6


def test_spliced_clips_are_whole_and_all_the_background_is_used(model):
    stream = load_labelled(CLIPS, None, model.schema)
    clips = CLIPS[CLIPS.label != "idle"].groupby("recording").ax
    readings = stream.samples.readings[:, 0]
    spliced = [readings[start:end].tolist() for start, end, _ in zip(*stream.events, strict=True)]
    assert sorted(spliced) == sorted(clip.astype("f4").tolist() for _, clip in clips)
    assert len(readings) >= len(CLIPS)


def test_background_alone_scores_false_firings(model):
    scores = id3gen.evaluate(model, NEW.assign(label="idle")).events
    assert (scores.events, scores.false_firings, scores.f1) == (0, 36, 0)
    assert scores.false_an_hour == pytest.approx(36 * 50 * 3600 / len(NEW))


def test_the_gate_bounds_the_f1_of_events(model):
    swapped = NEW.replace({"left": "right", "right": "left"})
    assert id3gen.evaluate(model, swapped).accuracy > 0.7
    with pytest.raises(id3gen.Id3genError, match="F1"):
        score_gate.evaluate(model, swapped, min_score=0.7)


def test_predict_prints_the_sample_and_the_class(model, tmp_path):
    sample, label = model.predict_events(NEW)[0]
    assert predict_table(model, NEW, {}).lines().startswith(f"{sample}\t{label}\n")
    for _ in range(2):  # The second time replaces its own file.
        id3gen.predict(model, NEW, output=tmp_path / "events.csv")
    written = pd.read_csv(tmp_path / "events.csv")
    assert written.iloc[0].tolist() == [sample, 1, label, 0] and written.recording.max() == 3
    assert predict_table(model, NEW[:50], {"probabilities": True}).lines() == ""


def test_a_faster_recording_keeps_its_own_numbers(model):
    one = NEW[NEW.recording == 0]
    twice = pd.DataFrame({"ax": np.interp(np.arange(2 * len(one)) / 2, one.index, one.ax)})
    fired = predict_table(model, twice, {"rate": 100}).places["sample"]
    np.testing.assert_allclose(fired, [2 * at for at, _ in model.predict_events(one)], atol=12)


def test_the_report_shows_events_and_no_accuracy(model, tmp_path):
    id3gen.write_report(model, tmp_path / "page.html", NEW, verify=False)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "36 found" in page and "highest level" in page and "Accuracy" not in page


def test_the_report_draws_the_mistakes_on_held_out_streams():
    """Only a model that has not seen the last recording takes its swipes for each other."""
    swapped = TABLE.label.replace({"left": "right", "right": "left"})
    table = TABLE.assign(label=TABLE.label.where(TABLE.recording < 2, swapped))
    model = id3gen.train(table, **OPTIONS)
    events, stream = id3gen.evaluate(model).events, load_labelled(table, None, model.schema)
    tested = fired_windows(Evidence(model, stream, None), stream)
    assert "trained without them" in tested.note and events.confused >= 8
    assert tested.losses.sum() == pytest.approx(events.events - events.found + events.false_firings)


def test_tune_ranks_by_the_f1_of_events():
    options = OPTIONS | {"window": None}
    model = id3gen.tune(TABLE, grid={"window": [4, 24], "max_depth": [1, 8]}, **options)
    best, *_, worst = model.about["tuning"]
    assert best["options"] == {"window": 24, "max_depth": 8} and worst["options"]["max_depth"] == 1
    assert best["score"] == pytest.approx(id3gen.evaluate(model).events.f1, abs=0.01)
    assert id3gen.evaluate(model, NEW).events.f1 > 0.9


def test_min_score_bisects_flash_for_the_f1_of_events():
    recordings = event_recordings(TABLE, None, ReadOptions(), WINDOWS)
    training, flashes = EventTraining.of(recordings, WINDOWS, ScoreOptions(), 0), []

    def learn(budget, rows):
        """Nothing fits in 1,000 bytes, and under 1,400 only a stump."""
        if budget.flash < 1_000:
            raise id3gen.InputError("no model fits")
        flashes.append(budget.flash)
        return fit(rows, LearnOptions(algorithm="cart", max_depth=1 if budget.flash < 1_400 else 8))

    model, _ = train_events(training, BudgetOptions(flash=3_200, min_score=0.8), learn)
    assert 1_400 <= flashes[-1] < 1.2 * 1_400 and id3gen.evaluate(model).events.f1 >= 0.8
    with pytest.raises(id3gen.InputError, match="no model within 1,200 bytes reaches"):
        train_events(training, BudgetOptions(flash=1_200, min_score=0.8), learn)


@pytest.mark.parametrize(
    ("table", "changes", "message"),
    [
        (TABLE, {"background": None}, "needs --window.*--background"),
        (TABLE, {"window": None}, "needs --window"),
        (TABLE, {"events": None}, "go together"),
        (TABLE, {"background": "rest"}, "'rest', which is not a class"),
        (TABLE, {"metric": "f1"}, "does not take --metric"),
        (TABLE, {"min_score": 0.9, "holdout": 0}, "compared on held-out events"),
        (TABLE, {"task": "regress"}, "events are classes"),
        (TABLE, {"window": 5_000}, "the longest recording has"),
        (swipe_table(1, 3), {}, "only one event"),
        (CLIPS[(CLIPS.label != "idle") | (CLIPS.index < 9)], {}, "24 samples of background"),
    ],
)
def test_refusals(table, changes, message):
    with pytest.raises(id3gen.InputError, match=message):
        id3gen.train(table, **OPTIONS | changes)


def test_without_events_every_window_is_scored_and_there_is_a_hint(caplog):
    stream = TABLE.drop(columns="recording")
    with caplog.at_level(logging.WARNING):
        plain = id3gen.train(stream, window=24, algorithm="cart", holdout=0)
    assert "--events --background idle" in caplog.text
    assert id3gen.evaluate(plain, stream).rows == len(plain.predict(stream))


def test_the_default_model_fits_its_limits_and_agrees_in_both_back_ends():
    need_board("microbit")
    limits = {"flash": 2_500, "ram": 160}
    model = id3gen.train(TABLE, holdout=0, **OPTIONS | {"algorithm": None}, **limits)
    assert id3gen.evaluate(model, NEW).events.f1 > 0.9
    cost = id3gen.verify(model, NEW[:400], vectors=50).cost
    assert cost.flash <= 2_500 and cost.ram <= 160
    assert id3gen.verify(model, NEW[:400], vectors=50, optimize="speed", flash=30_000).ok
