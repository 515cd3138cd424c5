"""Test signals that drive a window model's arithmetic to its limits."""

from collections.abc import Iterator

import numpy as np

from id3gen.analysis.vectors import special_values
from id3gen.device.verify.stream_triggers import trigger_streams
from id3gen.model.model import Model
from id3gen.model.schema import Feature, Schema
from id3gen.model.windows.features import Samples
from id3gen.model.windows.spec import COMPANDED_LIMIT, Scale, Window

SPECIAL_SAMPLES = 100
NOISE_STEPS = (1, 40, 2_000, 16_000)
TONE_CYCLES = (1.0, 2.5)  # in a frame or a window: the slowest tones, which strain Goertzel's sums


def derived_streams(model: Model) -> tuple[np.ndarray, Samples]:
    """Records of samples, and the same as recordings: extreme ones, and those for a trigger."""
    schema, (records, samples) = model.schema, extreme_streams(model.schema)
    if not (schema.window and schema.window.trigger and (narrow := trigger_streams(model))):
        return records, samples
    firsts = np.append(samples.firsts, len(records) + narrow.firsts)
    records = np.concatenate([records, schema.of_samples.to_records(narrow.readings)])
    return records, Samples(np.concatenate([samples.readings, narrow.readings]), firsts)


def extreme_streams(schema: Schema) -> tuple[np.ndarray, Samples]:
    """Records of samples, and the same as recordings. Each is long enough to slide and to vote."""
    window, sample_schema = schema.window, schema.of_samples
    assert window
    length, rng = window.size + window.hop * (window.smooth + 1), np.random.default_rng(0)
    columns = [
        np.concatenate(list(_signals(channel, window, length, index, rng)))
        for index, channel in enumerate(schema.channels)
    ]
    records = np.empty(len(columns[0]), sample_schema.record_dtype)
    for index, column in enumerate(columns):
        records[f"f{index}"] = column
    return records, Samples(sample_schema.from_records(records), np.arange(0, len(records), length))


def _signals(
    channel: Feature,
    window: Window,
    length: int,
    channel_index: int,
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    """One channel's signal in each test recording."""
    dtype, time = np.dtype(channel.type), np.arange(length)
    extremes, specials = np.array(channel.bounds, dtype), special_values(channel)

    plain = window.scales[channel_index]
    fine = next((c.scale for c in window.companded if c.channel == channel_index), plain)

    def readings(steps: np.ndarray, scale: Scale = plain) -> np.ndarray:
        exact = (steps + scale.zero) * 2.0**-scale.exponent
        with np.errstate(over="ignore"):
            return np.clip(exact, *channel.bounds).astype(dtype)

    yield from (np.full(length, end) for end in extremes)
    # Full-scale square waves maximise the sums: one for each band, in and out of phase.
    for octave in range(window.size.bit_length() - 1):
        yield extremes[time >> octave & 1]
        yield extremes[(time >> octave) + channel_index & 1]
    yield extremes[(time % window.size == window.size // 2).astype(int)]
    yield np.resize(specials, length)  # For floats NaN is first, with no earlier value to hold.
    for _ in range(SPECIAL_SAMPLES // length + 1):
        yield rng.choice(specials, length)
    yield np.frombuffer(rng.bytes(length * dtype.itemsize), dtype)
    yield readings(np.zeros(length))
    yield readings(rng.choice([-1, 1], length) * (window.limit + rng.integers(-3, 4, length) / 2))
    yield readings(rng.choice([-1, 1], length) * (COMPANDED_LIMIT + 64 * (time % 3 - 1)), fine)
    yield readings(rng.choice([-1, 1], length) * 2 ** rng.uniform(-1, 29, length), fine)
    for cycles in TONE_CYCLES:
        for period in (window.size, window.frame):
            yield readings(
                window.limit * np.sin(2 * np.pi * cycles * time / period + channel_index)
            )
    # One fault, just in the first window and then just before the second: the flag must clear.
    for place in (0, window.hop - 1, window.hop):
        yield np.where(time == place, extremes[1], readings(np.zeros(length)))
    for spread in NOISE_STEPS:  # On half steps, where rounding could differ.
        noise = rng.integers(-2 * spread, 2 * spread + 1, length) / 2
        yield readings(noise + rng.integers(-window.limit, window.limit) // 2)
        yield readings(np.cumsum(noise) // 4)
