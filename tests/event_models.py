"""Streams with events to train on, and event models with a given trigger."""

from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs

from id3gen.model.add_linear import add_linear
from id3gen.model.windows.spec import Trigger
from tests.window_models import FLOATS, window_schema, with_two_splits

SHAPES = {"left": (-1, 2), "right": (1, 2), "tap": (2, 1)}  # size, and half turns of a sine
OPTIONS = {"window": 24, "events": True, "background": "idle", "algorithm": "cart"}


def swipe_table(recordings=3, events=12, seed=0, lengths=(16, 25)):
    """Each recording begins and ends idle."""
    rng, parts = np.random.default_rng(seed), []
    for recording in range(recordings):
        runs = [("idle", np.zeros(60))]
        for label in rng.permutation(np.resize(list(SHAPES), events)):
            size, turns = SHAPES[label]
            runs += [(label, size * np.sin(np.linspace(0, turns * np.pi, rng.integers(*lengths))))]
            runs += [("idle", np.zeros(rng.integers(50, 90)))]
        for label, values in runs:
            ax = rng.normal(values, 0.03).round(3)
            parts.append(pd.DataFrame({"recording": recording, "ax": ax, "label": label}))
    return pd.concat(parts, ignore_index=True)


def event_model(smooth=3, threshold=400, hold_off=4, is_tree=False, wait=1):
    """A linear term over a few means, or a tree. Its background is the middle class."""
    trigger = Trigger(3, 1, smooth, threshold, hold_off, wait)
    schema = window_schema(8, 2, FLOATS[:2], kinds=["mean"], trigger=trigger).keeping([0, 5, 9])
    channels = tuple(structs.replace(each, low=-9, high=9) for each in schema.channels)
    schema = structs.replace(schema, channels=channels)
    if is_tree:
        return with_two_splits(schema)
    weights = np.array([[2, 0, -2], [1, 0, 0.5], [-1, 0, 1]])
    spread = np.full(3, 2.0 ** schema.window.scales[0].exponent)
    model = add_linear(schema, np.arange(3), weights, np.array([0, 2, 0]), np.zeros(3), spread)
    return replace(model, about={})
