"""Training, scoring and predicting events, from streams and from clips."""

import logging

import numpy as np
import pandas as pd
import pytest

import id3gen
from id3gen.data.loading import load_labelled
from id3gen.training import score_gate
from id3gen.training.predict import predict_table
from tests.device.bench import need_board
from tests.event_models import OPTIONS, swipe_table

TABLE, NEW = swipe_table(), swipe_table(seed=1)
CLIPS = TABLE.assign(recording=(TABLE.label != TABLE.label.shift()).cumsum())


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


@pytest.mark.parametrize(
    ("table", "changes", "message"),
    [
        (TABLE, {"background": None}, "needs --window.*--background"),
        (TABLE, {"window": None}, "needs --window"),
        (TABLE, {"events": None}, "go together"),
        (TABLE, {"background": "rest"}, "'rest', which is not a class"),
        (TABLE, {"min_score": 0.9}, "does not take --min-score"),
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
