"""The planned scales keep what tells classes apart, and the candidates are named and limited."""

import re

import numpy as np
import pytest

from id3gen import InputError
from id3gen.data.options import WindowOptions
from id3gen.data.windows.candidates import default_hop, frame_length
from id3gen.data.windows.plan import family_of, plan_window
from id3gen.model.schema import Feature
from id3gen.model.windows.features import Samples, window_fallbacks, window_features
from id3gen.model.windows.measures import FAMILIES


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def planned(recordings, names="a", **options):
    """`recordings` is [windows, samples, channels]."""
    channels = tuple(Feature(name, "float32") for name in names)
    options = WindowOptions(window=recordings.shape[1], **options)
    return plan_window(channels, as_samples(recordings).readings, options)


def as_samples(recordings):
    count, size, channels = recordings.shape
    return Samples(recordings.reshape(-1, channels).astype(np.float32), np.arange(count) * size)


def separates(feature, plan, lower, higher):
    window, names = plan
    both = as_samples(np.concatenate([lower, higher]))
    values = window_features(window, both)[:, names.index(feature)]
    is_apart = values[: len(lower)].max() < values[len(lower) :].min()
    return is_apart and not window_fallbacks(window, both).any()


def test_quiet_signals_beside_loud_ones_are_not_rounded_away():
    quiet, quieter, loud = 3e-4 * noise(20, 100, 1), 1e-4 * noise(21, 100, 1), 90 * noise(9, 100, 1)
    plan = planned(np.concatenate([quiet, quieter, loud]))
    assert separates("log_a_variance", plan, quieter, quiet)
    assert separates("log_a_variance", plan, quiet, loud)
    assert not planned(loud)[0].companded


def test_rare_peaks_do_not_clip_but_a_glitch_does():
    soft, hard = noise(60, 2_000, 1), noise(61, 2_000, 1)
    soft[:, 700], hard[:, 700] = 300, 900
    recordings = np.concatenate([soft, hard])
    recordings[5, 9] = 1e9
    plan = planned(recordings)
    assert separates("a_max_frames_max", plan, soft, hard)
    assert np.flatnonzero(window_fallbacks(plan[0], as_samples(recordings))).tolist() == [5]


@pytest.mark.parametrize("deviation", [0.02, 0.003])
def test_a_barometer_still_works_when_the_weather_changes(deviation):
    level = 1013 + 0.2 * noise(20, 1, 1) + deviation * noise(20, 50, 1)
    stairs = level - np.linspace(0, 0.3, 50)[:, None]
    plan = planned(np.concatenate([level, stairs]))
    assert separates("a_slope", plan, stairs - 10, level - 10)


def test_map_coordinates_are_no_vector():
    still, moving = ([450_000, 5_200] + size * noise(20, 50, 2) for size in (0.05, 0.2))
    plan = planned(np.concatenate([still, moving]), "xy")
    assert not plan[0].vectors and separates("y_variance", plan, still, moving)


@pytest.mark.parametrize("size", [512, 4_096])
def test_a_band_is_named_for_the_tone_that_it_hears(size):
    low, high = (np.sin(2 * np.pi * hertz / 2_000 * np.arange(size)) for hertz in (107, 130))
    low, high = (tone[:, None] + 0.3 * noise(9, size, 1) for tone in (low, high))
    plan = planned(np.concatenate([low, high]), rate=2_000)
    bands = (re.fullmatch(r"a_power_(\d+)to(\d+)Hz(_frames_mean)?", name) for name in plan[1])
    (name,) = (band[0] for band in bands if band and int(band[1]) <= 130 < int(band[2]))
    assert separates(name, plan, low, high)


def test_frames_are_offered_only_where_they_are_needed():
    recordings = noise(9, 128, 6)
    assert not planned(recordings, "abcdef", ram=4_096)[0].frame_measures
    window, _ = planned(recordings, "abcdef", ram=1_024)
    assert window.frame == 16 and window.whole_series and window.frame_series
    assert not planned(noise(3, 4_096, 1))[0].whole_series


@pytest.mark.parametrize(
    ("size", "hop", "frame"),
    [(4_096, 2_048, 256), (4_001, 4_001, 250), (12_000, 6_000, 250), (2_018, 1_009, None)],
)
def test_a_frame_divides_the_hop_of_windows_that_overlap(size, hop, frame):
    assert frame_length(size, hop) == frame


def test_a_long_window_has_frames_at_its_default_hop():
    assert [default_hop(size) for size in (75, 1_018, 1_500, 4_096)] == [37, 509, 750, 2_048]
    for size in (1_502, 2_018, 11_025, 16_382):
        hop = default_hop(size)
        assert 0.3 * size < hop <= size // 2 and frame_length(size, hop) >= 64


def test_families_divide_the_candidates():
    recordings = noise(9, 64, 3)
    window, names = planned(recordings, "xyz", ram=0)
    parts = {
        family: planned(recordings, "xyz", ram=0, features=(family,))[1] for family in FAMILIES
    }
    assert sorted(name for part in parts.values() for name in part) == sorted(names)
    assert "x_mean_part1of8" in parts["shape"] and "x_peak_frequency" in parts["spectrum"]
    assert family_of(window, window.measures[names.index("x_band2_frames_mean")]) == "periodicity"
    two = planned(recordings, "xyz", ram=0, features=("shape, spectrum",))[1]
    assert set(two) == {*parts["shape"], *parts["spectrum"]}


@pytest.mark.parametrize(("family", "message"), [("fft", "Choose among"), ("correlation", "Add a")])
def test_a_family_that_cannot_be_had_is_refused(family, message):
    with pytest.raises(InputError, match=message):
        planned(noise(3, 16, 1), features=(family,))


@pytest.mark.parametrize(
    ("size", "rate", "hop"), [(2, None, 1), (50, 50, 6), (256, 50, 16), (4_096, 8_000, 512)]
)
def test_the_hop_of_an_event_model(size, rate, hop):
    options = WindowOptions(window=size, rate=rate, events=True)
    assert plan_window((Feature("x", "float32"),), np.ones((size, 1)), options)[0].hop == hop
