"""The check can fail: real bits of compiled tables are flipped, one at a time."""

import re
import subprocess
from collections import Counter

import numpy as np
import pytest

import id3gen
from id3gen.analysis.vectors import model_vectors
from id3gen.device.link.outputs import all_outputs, expected_results
from id3gen.device.link.protocol import Output
from id3gen.device.toolchain.harness import Header, harness_sources
from id3gen.device.verify.verdict import MismatchError
from tests.device.cable import HERE, compile_natively
from tests.random_models import random_records
from tests.support import HOST_DATA

PROBES = 30_000


def probes_near(model, vectors):
    """Far more inputs than there are vectors: mixtures of them, with bits flipped."""
    rng = np.random.default_rng(0)
    probes, drawn = rng.choice(vectors, PROBES), random_records(model, PROBES)
    for name in probes.dtype.names:
        probes[name] = np.where(rng.random(PROBES) < 0.3, drawn[name], probes[name])
        bits = probes[name].view(f"u{probes[name].itemsize}")
        flips = 1 << rng.integers(8 * bits.itemsize, size=PROBES)
        bits ^= np.where(rng.random(PROBES) < 0.15, flips, 0).astype(bits.dtype)
    return probes


def byte_readings():
    rng = np.random.default_rng(0)
    X = rng.integers(256, size=(150, 8), dtype=np.uint8)
    return X, (X[:, 0] // 100 + X[:, 1] // 128 + (rng.random(150) < 0.2)) % 3


PENGUINS = (HOST_DATA / "penguins.csv",)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ((HOST_DATA / "play_tennis.csv",), {"algorithm": "id3"}),
        (PENGUINS, {"algorithm": "id3"}),
        (PENGUINS, {"algorithm": "c45"}),
        (PENGUINS, {"algorithm": "cart", "label": "body_mass_g", "max_leaves": 10}),
        (PENGUINS, {"algorithm": "forest", "trees": 5, "max_depth": 3}),
        (PENGUINS, {"algorithm": "boost", "trees": 2, "max_depth": 2}),
        (byte_readings(), {"algorithm": "cart", "prune": "none", "task": "classify"}),
    ],
)
def test_every_flipped_bit_that_changes_an_answer_is_caught(data, options, tmp_path):
    model = id3gen.train(*data, holdout=0, **options)
    outputs, vectors = all_outputs(model) & (Output.ANSWER | Output.SCORES), model_vectors(model)
    for name, records in (("vectors", vectors), ("probes", probes_near(model, vectors))):
        results = expected_results(model, outputs, model.schema.from_records(records))
        (tmp_path / name).write_bytes(np.rec.fromarrays([records, results]).tobytes())
    sources = harness_sources(model, outputs=outputs)
    subject = "id3gen_check_model.c"  # The mutator includes it.
    (tmp_path / subject).write_text(sources.pop(subject))
    program = compile_natively(sources, tmp_path, "native_port.c", "-O1", HERE / "table_mutator.c")
    printed = subprocess.check_output([program, "vectors", "probes"], cwd=tmp_path, text=True)
    outcomes = Counter(printed.split())
    assert outcomes["missed"] == 0
    assert outcomes["caught"] > outcomes.total() / 3


def test_a_changed_byte_in_the_header_never_passes_on_the_emulator(tmp_path, vectors_alone):
    model = id3gen.train(
        *byte_readings(), algorithm="cart", task="classify", prune="none", max_leaves=4
    )
    text, path = Header.generated(model, "size").text, tmp_path / "changed.h"
    table = re.search(r"model_trees_nodes\[.*?\};", text, re.DOTALL)
    places = list(re.compile(r"0x\w\w").finditer(text, *table.span()))
    assert len(places) > 8
    for place in places:
        path.write_text(f"{text[: place.start()]}{int(place[0], 16) ^ 1}{text[place.end() :]}")
        with pytest.raises((MismatchError, id3gen.DeviceError)):
            id3gen.verify(model, code=path)
