"""Test signals on which an event model's trigger decides narrowly.

Signals cannot be derived from the levels that they should give. So random ones are searched for
those on which a trigger with one number off by one would fire otherwise, and for each event.
"""

import numpy as np
from msgspec.structs import replace

from id3gen.model.model import Model
from id3gen.model.schema import Feature, Schema
from id3gen.model.windows.features import Samples, window_features
from id3gen.model.windows.spec import Trigger, Window
from id3gen.model.windows.trigger import (
    firing_windows,
    levels_of,
    trigger_of,
    window_probabilities,
    windows_before,
)

MAX_READINGS, MAX_ROUNDS = 8_000_000, 12  # that are searched
WINDOWS_IN_ROUND, SPARE_WINDOWS, MAX_WINDOWS = 3_000, 24, 400  # The last two are of a recording.


def trigger_streams(model: Model) -> Samples | None:
    """Recordings that each end on such a decision, or None if nothing was found to fire."""
    schema, window, trigger = model.schema, model.schema.window, trigger_of(model)
    assert window
    count = min(2 * (trigger.hold_off + trigger.smooth + trigger.wait) + SPARE_WINDOWS, MAX_WINDOWS)
    length, rng = window.size + window.hop * (count - 1), np.random.default_rng(0)
    affordable = max(MAX_READINGS // (length * len(schema.channels)), 1)
    in_round = min(WINDOWS_IN_ROUND // count, affordable)
    others, events = _neighbours(trigger), set(range(schema.outputs)) - {trigger.background}
    found: dict[Trigger | int, np.ndarray] = {}
    for _ in range(min(affordable // in_round, MAX_ROUNDS)):
        samples = Samples(_wandering(schema, length * in_round, rng), np.arange(in_round) * length)
        probabilities = window_probabilities(model, window_features(window, samples))
        before, starts = windows_before(window, samples), samples.starts(window)
        answers = _answers(trigger, probabilities, before)
        telling: dict[Trigger | int, np.ndarray] = {n: answers == n for n in sorted(events)}
        telling |= {other: _answers(other, probabilities, before) != answers for other in others}
        for sought, tells in telling.items():
            if sought not in found and tells.any():
                start = starts[tells][before[tells].argmin()]
                found[sought] = samples.readings[start - start % length : start + window.size]
        if len(found) == len(telling):
            break
    if not found:
        return None
    lengths = [len(recording) for recording in found.values()]
    return Samples(np.concatenate(list(found.values())), np.cumsum([0, *lengths[:-1]]))


def _neighbours(trigger: Trigger) -> list[Trigger]:
    return [
        replace(trigger, **{name: getattr(trigger, name) + step})
        for name, least in {"threshold": 1, "hold_off": 0, "smooth": 1, "wait": 0}.items()
        for step in (-1, 1)
        if getattr(trigger, name) + step >= least
    ]


def _answers(trigger: Trigger, probabilities: np.ndarray, before: np.ndarray) -> np.ndarray:
    levels = levels_of(trigger, probabilities, before)
    answers, fired = np.full(len(before), -1), firing_windows(trigger, levels, before)
    answers[fired] = levels.leaders[fired]
    return answers


def _wandering(schema: Schema, length: int, rng: np.random.Generator) -> np.ndarray:
    """Readings within the training range, which are calm and lively by turns."""
    window, time = schema.window, np.arange(length)
    assert window

    def curve(spacing: float) -> np.ndarray:
        knots = np.cumsum(rng.exponential(spacing, int(length / spacing) + 2))
        return np.interp(time, knots * length / knots[-1], rng.uniform(-1, 1, len(knots)))

    liveliness, columns = 10 ** (3 * np.minimum(curve(window.size) - 0.3, 0)), []
    for index, channel in enumerate(schema.channels):
        low, high = _range(channel, window, index)
        noise = rng.uniform(-1, 1, length) * curve(window.size) ** 2
        motion = liveliness * (curve(max(window.size / 6, 1)) + noise)
        shape = (curve(8 * window.size) ** 3 + motion).clip(-1, 1)
        columns.append((low / 2 + high / 2 + (high / 2 - low / 2) * shape).astype(channel.type))
    return np.column_stack(columns).astype(schema.of_samples.matrix_dtype)


def _range(channel: Feature, window: Window, index: int) -> np.ndarray:
    """As in training, but no wider than what saturates."""
    scale = window.scales[index]
    span = (scale.zero + np.array([-1, 1]) * window.limit) * 2.0**-scale.exponent
    known = channel.low is not None and channel.high is not None
    return span.clip(*((channel.low, channel.high) if known else channel.bounds))
