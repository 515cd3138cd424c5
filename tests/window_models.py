"""Raw samples to train on, and window models that compute every feature."""

import numpy as np
import pandas as pd
from msgspec.structs import replace

from id3gen.codegen.cost.window import spectrum_methods
from id3gen.data.options import WindowOptions
from id3gen.data.windows.plan import plan_window
from id3gen.model.assemble import assemble, binary_tree
from id3gen.model.model import LEAF
from id3gen.model.schema import Feature, Schema

FLOATS = ("float32",) * 3
MIXED = ("float32", "int16", "uint8", "int32", "uint32", "int8", "uint16")
MOTIONS = {"rest": (0.02, 0.1), "walk": (0.5, 0.25), "shake": (0.5, 1.3)}  # size and pace


def motion_table(takes=4, length=120, seed=0):
    """Long form: two people, who make each motion `takes` times between them."""
    rng, parts = np.random.default_rng(seed), []
    for take in range(takes):
        for motion, (size, pace) in MOTIONS.items():
            phase = pace * np.arange(length)[:, None] + rng.uniform(0, 6, 3)
            readings = size * np.sin(phase) + rng.normal((0, 0, 1), 0.03, (length, 3))
            marks = {"recording": len(parts) + 1, "subject": take % 2, "sample": range(length)}
            channels = dict(zip(("ax", "ay", "az"), readings.round(3).T, strict=True))
            parts.append(pd.DataFrame(marks | channels | {"motion": motion}))
    return pd.concat(parts, ignore_index=True)


def window_schema(
    size,
    hop,
    types=FLOATS,
    smooth=1,
    classes=("a", "b", "c"),
    kinds=None,
    ram=None,
    nullable=("int16",),
    **changes,
):
    """The first three channels are a vector. Each later one has a range and scale of its own.

    The fourth is quiet at times, so it is companded too. A small `ram` brings in frames. `kinds`
    keeps only those measures, channels of a `nullable` type can be missing, and `changes` are to
    the window's fields.
    """
    rng = np.random.default_rng(size)
    names = ["x", "y", "z", "p", "q", "r", "s"]
    channels = tuple(
        Feature(name, kind, nullable=kind in nullable)
        for name, kind in zip(names, types, strict=False)
    )
    spans = [(0, 9), (0, 9), (0, 9), (-2e9, 2e9), (4e6, 4e6 + 99), (-100, 100), (0, 65_535)]
    readings = np.column_stack([rng.uniform(*span, 8 * size) for span in spans[: len(types)]])
    readings[: 4 * size, 3:4] /= 1e7
    window, features = plan_window(
        channels, readings, WindowOptions(window=size, hop=hop, smooth=smooth, ram=ram)
    )
    features = tuple(Feature(name, "int16") for name in features)
    schema = Schema(features, "label", classes, None, channels, replace(window, **changes))
    return schema.keeping(
        [i for i, m in enumerate(window.measures) if not kinds or m.kind in kinds]
    )


def window_model(*arguments, **keywords):
    return with_two_splits(window_schema(*arguments, **keywords))


def random_window_model(seed):
    """A few measures of a few kinds, over channels of any types, small enough for an Uno."""
    rng = np.random.default_rng(seed)
    size = int(rng.choice([3, 8, 8, 12, 16, 16, 32, 32, 50, 64, 128, 260]))
    hop = int(rng.choice([size // 2, size // 2, size, size + 5]))
    count = rng.choice([1, 2, 3, 4, 5, 7]) if size < 128 else 1
    types = rng.choice(MIXED, count) if seed % 3 else [rng.choice(MIXED[:2])] * count
    smooth, ram = int(rng.choice([1, 1, 1, 1, 3, 9])), rng.choice([None, None, 0])
    schema = window_schema(size, hop, [str(name) for name in types], smooth, ram=ram)
    kinds = np.array([measure.kind for measure in schema.window.measures])
    chosen = rng.permutation(np.unique(kinds))[: rng.choice([1, 1, 2, 3, 5, 9, 19])]
    if rng.random() < 0.3 and "power" in kinds:
        chosen = np.union1d(chosen, ["power"])
    most = 2 + 60 // len(chosen) if size <= 16 else 4
    rows = [rng.choice(np.flatnonzero(kinds == kind), rng.integers(1, most)) for kind in chosen]
    methods = spectrum_methods(schema.keeping(np.unique(np.concatenate(rows)).tolist()))
    return with_two_splits(methods[-1] if size <= 32 and seed % 2 else methods[0])


def with_two_splits(schema):
    """Of the first feature and the last. The rest are computed all the same."""
    tree = binary_tree(
        schema,
        feature=np.array([0, LEAF, len(schema.features) - 1, LEAF, LEAF]),
        threshold=np.array([3, 0, 40, 0, 0]),
        left=np.array([1, 0, 3, 0, 0]),
        right=np.array([2, 0, 4, 0, 0]),
        missing_left=np.ones(5, bool),
        leaf_values=np.eye(3, dtype=int) if schema.classes else np.array([[-7], [2], [90]]),
        rows=np.ones(5),
    )
    return assemble(schema, [tree], "share" if schema.classes else "identity")
