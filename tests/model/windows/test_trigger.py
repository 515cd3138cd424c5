"""The trigger's rule, against a plain statement of it."""

import numpy as np
import pytest

import id3gen
from id3gen.model.windows.spec import Trigger
from id3gen.model.windows.trigger import firing_windows, levels_of
from tests.event_models import event_model
from tests.window_models import window_model


def plainly(trigger, probabilities):
    quiet, highs = trigger.hold_off, 0
    for index in range(len(probabilities)):
        levels = probabilities[max(index + 1 - trigger.smooth, 0) : index + 1].sum(axis=0)
        events = [c for c in range(trigger.class_count) if c != trigger.background]
        leader = max(events, key=lambda c: levels[c])
        is_high = levels[leader] >= trigger.threshold
        highs = is_high + (0 if quiet >= trigger.hold_off else highs)
        if is_high and highs == trigger.wait + 1:
            yield index, leader
        quiet = 0 if is_high else quiet + 1


@pytest.mark.parametrize("seed", range(30))
def test_each_recording_fires_by_the_rule(seed):
    rng = np.random.default_rng(seed)
    smooth, hold_off = rng.choice([1, 2, 5, 32]).item(), rng.integers(1, 6).item()
    trigger = Trigger(3, seed % 3, smooth, 85 * (smooth + seed % 4), hold_off, seed // 10)
    lengths = rng.integers(1, 80, 5)
    probabilities = rng.choice(np.array([0, 0, 85, 255], np.uint8), (lengths.sum(), 3))
    before = np.concatenate([np.arange(length) for length in lengths])
    levels = levels_of(trigger, probabilities, before)
    fired = firing_windows(trigger, levels, before)
    assert list(zip(fired, levels.leaders[fired], strict=True)) == [
        (first + index, leader)
        for first, length in zip(np.flatnonzero(before == 0), lengths, strict=True)
        for index, leader in plainly(trigger, probabilities[first : first + length])
    ]


def test_predict_gives_the_background_wherever_nothing_fires():
    model, samples = event_model(), np.repeat([[0, 0], [4, 0], [0, 0], [-4, 0]], 40, axis=0)
    events, answers = model.predict_events(samples), model.predict(samples)
    assert [label for _, label in events] == ["a", "c"]
    assert [(2 * i + 7, label) for i, label in enumerate(answers) if label != "b"] == events


def test_a_plain_window_model_has_no_events():
    with pytest.raises(id3gen.InputError, match="--events"):
        window_model(4, 2).predict_events(np.zeros((9, 3)))
