"""Events found, missed and confused, at the edges of the definition."""

import numpy as np
import pytest
from msgspec.structs import replace

from id3gen.data.windows.runs import Runs
from id3gen.model.windows.features import Samples
from id3gen.model.windows.trigger import Firings
from id3gen.training.events.scoring import Targets, score_firings
from tests.event_models import event_model

SCHEMA = event_model().schema  # Its window is 8, and its events are the classes 0 and 2.
SCHEMA = replace(SCHEMA, window=replace(SCHEMA.window, rate=10))


def scored(events, fired, firsts=(0,)):
    samples = Samples(np.zeros((100, 2)), np.array(firsts))
    targets = Targets.of(Runs(*np.array(events, int).reshape(-1, 3).T), samples, 8)
    at, classes = np.array(fired, int).reshape(-1, 2).T
    return score_firings(SCHEMA, targets, Firings(at, at, classes), 100)


@pytest.mark.parametrize(
    ("fired", "found_missed_confused_false"),
    [
        ([], (0, 1, 0, 0)),
        ([(19, 0)], (0, 1, 0, 1)),
        ([(20, 0)], (1, 0, 0, 0)),
        ([(37, 0)], (1, 0, 0, 0)),
        ([(38, 0)], (0, 1, 0, 1)),
        ([(22, 0), (30, 0)], (1, 0, 0, 1)),
        ([(22, 2)], (0, 0, 1, 1)),
        ([(22, 2), (30, 0)], (1, 0, 0, 1)),
    ],
)
def test_an_event_on_samples_20_to_29(fired, found_missed_confused_false):
    got = scored([(20, 30, 0)], fired)
    assert (got.found, got.missed, got.confused, got.false_firings) == found_missed_confused_false


def test_one_firing_finds_one_event_and_none_in_another_recording():
    events = [(20, 25, 0), (27, 30, 0)]
    assert scored(events, [(28, 0)]).found == 1
    assert scored(events, [(28, 0), (29, 0)]).found == 2
    assert scored(events[:1], [(28, 0)], firsts=(0, 26)).found == 0


def test_the_figures():
    got = scored([(10, 20, 0), (40, 50, 2), (70, 80, -1)], [(17, 0), (55, 2), (75, 2), (95, 0)])
    assert (got.f1, got.false_an_hour, got.median_delay, got.longest_delay) == (4 / 7, 720, 2, 6)
    assert [(each.label, each.confused_with) for each in got.classes][-1] == (None, "c")
    assert scored([], []).f1 is None
