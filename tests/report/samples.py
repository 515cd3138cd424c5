"""Models of awkward shapes, and text that tries to be more than text."""

import functools

import numpy as np
import pandas as pd

import id3gen
from id3gen.model.assemble import assemble, binary_tree
from id3gen.model.model import LEAF
from id3gen.model.schema import Feature, Schema
from tests.random_models import random_model
from tests.support import HOST_DATA

PENGUINS = HOST_DATA / "penguins.csv"
TENNIS = HOST_DATA / "play_tennis.csv"
MARKUP = '</script><img src=x onerror="window.ran=1">'
FORMULA = "=1+1"
QUOTED = 'a"]; n9 [\\N &lt; 温度\\'
CONTROL = "\x1b[2Jx\u202ey"


@functools.cache
def trained(path=PENGUINS, **options):
    return id3gen.train(path, **options)


def noisy(seed, rows=600):
    """Rows of one range, whose labels follow the first column only 3 times in 4."""
    rng = np.random.default_rng(seed)
    X = rng.random((rows, 3)).round(4)
    X[:2] = [[0], [1]]
    return X, (X[:, 0] > 0.5) ^ (rng.random(rows) < 0.25)


def chain(depth, classes=2):
    """Test k is `x <= k`. Its left child is a leaf of class k, in turn."""
    schema = Schema((Feature("x", "int16"),), "y", tuple(range(classes)))
    nodes = np.arange(2 * depth + 1)
    is_test = (nodes % 2 == 0) & (nodes < 2 * depth)
    tree = binary_tree(
        schema,
        feature=np.where(is_test, 0, LEAF),
        threshold=nodes // 2,
        left=nodes + 1,
        right=nodes + 2,
        missing_left=is_test,
        leaf_values=np.eye(classes, dtype=int)[np.arange(depth + 1) % classes],
        rows=np.zeros(len(nodes)),
    )
    return assemble(schema, [tree], "share")


SHAPES = {
    "one leaf": lambda: random_model(0, classes=3, trees=1, splits=0),
    "chain": lambda: chain(2_000),
    "many classes": lambda: chain(2_000, classes=2_000),
    "regression": lambda: random_model(1, classes=0, trees=1, splits=12),
    "summed regression": lambda: random_model(2, classes=0, trees=3),
    "ensemble": lambda: random_model(3, classes=3, trees=7),
    "surrogates": lambda: trained(algorithm="cart", surrogates=2),
    "c45": lambda: trained(algorithm="c45"),
    "id3": lambda: trained(algorithm="id3"),
}


def hostile_table():
    """Its names, categories and classes are all such text, and the tree needs both features."""
    first = [MARKUP, QUOTED, CONTROL, MARKUP] * 10
    second = [0, 0, 1, 1] * 10
    labels = [FORMULA, MARKUP, QUOTED, CONTROL] * 10
    return {f"{MARKUP}1": first, QUOTED: second, f"={MARKUP}": labels}


def hostile_model():
    return id3gen.train(hostile_table(), algorithm="id3")


def recordings(seed=0, subjects=4, length=400):
    """Two channels at 50 Hz. Only `tilt` tells the classes apart, by a tone of 9 Hz."""
    rng = np.random.default_rng(seed)
    recording = np.arange(4 * subjects).repeat(length)
    phase = 2 * np.pi * np.arange(len(recording)) / 50
    tilt = 2 * np.sin(2 * phase) + recording % 2 * np.sin(9 * phase)
    return pd.DataFrame(
        {
            "recording": recording,
            "subject": np.char.add("s", (recording // 4).astype(str)),
            "hum": rng.normal(size=len(recording)),
            "tilt": tilt + rng.normal(0, 0.2, len(recording)),
            "label": np.where(recording % 2, "shake", "sway"),
        }
    )


@functools.cache
def window_model():
    return id3gen.train(recordings(), window=32, rate=50, algorithm="cart", features="spectrum")


def mislabelled_recordings():
    """New recordings. The second half of number 5, of subject s1, has the wrong label."""
    samples = recordings(1)
    samples.loc[5 * 400 + 200 : 6 * 400 - 1, "label"] = "sway"
    return samples
