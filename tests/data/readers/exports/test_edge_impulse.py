"""Projects exported from Edge Impulse."""

import json

import numpy as np
import pytest

import id3gen
from id3gen.data.splits import own_split
from tests.data.readers.exports.test_phones import samples, write
from tests.data.tables import refused
from tests.data.windows.recordings import channels, load


def message(level, axes="xy", **payload):
    values = np.random.default_rng(level).normal(level, 0.1, (40, len(axes))).round(2).tolist()
    sensors = [{"name": f"acc{axis}", "units": "m/s2"} for axis in axes]
    return {
        "protected": {"ver": "v1", "alg": "none"},
        "signature": "0",
        "payload": {"interval_ms": 16, "sensors": sensors, "values": values} | payload,
    }


def as_cbor(level):
    return pytest.importorskip("cbor2").dumps(message(level))


def as_csv(level):
    rows = enumerate(message(level)["payload"]["values"])
    return "timestamp,accx,accy\n" + "".join(f"{16 * n},{x},{y}\n" for n, (x, y) in rows)


ENCODERS = {"json": lambda level: json.dumps(message(level)), "cbor": as_cbor, "csv": as_csv}


def info(*entries):
    keys = ("path", "category", "label")
    return json.dumps({"version": 1, "files": [dict(zip(keys, e, strict=True)) for e in entries]})


def project(suffix):
    """The files' names are not their labels, and one test recording has the wrong label."""
    recordings = {
        "training": {1: "low", 2: "low", 11: "high", 12: "high"},
        "testing": {0: "low", 13: "high", 14: "high", 15: "low"},
    }
    files = {}
    for split, labels in recordings.items():
        names = {level: f"sample.{level}x.{suffix}" for level in labels}
        files |= {f"{split}/{names[level]}": ENCODERS[suffix](level) for level in labels}
        entries = ((names[n], split, {"type": "label", "label": labels[n]}) for n in labels)
        files[f"{split}/info.labels"] = info(*entries)
    return files


@pytest.mark.parametrize("suffix", ENCODERS)
def test_labels_rate_and_test_set_come_from_the_export(tmp_path, suffix):
    write(tmp_path / "export.zip", project(suffix))
    dataset = load(tmp_path / "export.zip", window=40)
    assert (channels(dataset), dataset.schema.window.rate) == (["accx", "accy"], 62.5)
    assert dataset.schema.classes == ("high", "low")
    train, test = own_split(dataset)
    assert (dataset.y[train].tolist(), dataset.y[test].tolist()) == ([0, 0, 1, 1], [1, 0, 0, 1])


def test_the_score_is_that_on_its_test_set(tmp_path):
    write(tmp_path, project("json"))
    model = id3gen.train(tmp_path, window=10, hop=10, algorithm="cart", max_depth=1)
    assert (model.about["holdout"]["rows"], model.about["holdout"]["accuracy"]) == (16, 0.75)
    assert set(id3gen.predict(model, tmp_path / "testing/sample.13x.json")) == {"high"}
    assert id3gen.evaluate(model, tmp_path / "training").accuracy == 1


SEGMENTS = [
    {"startIndex": 0, "endIndex": 9, "label": "idle"},
    {"startIndex": 10, "endIndex": 39, "label": "wave"},
]


@pytest.mark.parametrize(
    "files",
    [
        {"info.labels": info(("a.json", "split", {"type": "multi-label", "labels": SEGMENTS}))},
        {"structured_labels.labels": json.dumps({"structuredLabels": {"a.json": SEGMENTS}})},
        {"a.json": json.dumps(message(1, structured_labels=SEGMENTS))},
    ],
)
def test_labels_within_a_recording(tmp_path, files):
    write(tmp_path, {"a.json": json.dumps(message(1)), "tap.1.json": json.dumps(message(2, "xyz"))})
    write(tmp_path, files | {"model.json": '{"format": 1}'})
    table = samples(tmp_path)
    labels = [table.columns[-1].words[code] for code in table.columns[-1].codes]
    assert labels == ["idle"] * 10 + ["wave"] * 30 + ["tap"] * 40
    assert table.names == ["accx", "accy", "label"] and "'accz'" in table.skipped[0]


@pytest.mark.parametrize(
    ("payload", "phrase"),
    [
        ({"values": [[1, 2], [3]]}, "sample 1 has 1 value"),
        ({"values": [[1, "a"]]}, "payload.values[0][1]"),
        ({"interval_ms": 1e-30}, "ms apart"),
        ({"values": [[1, 2]] * 20, "structured_labels": SEGMENTS}, "the last is 19"),
    ],
)
def test_a_faulty_recording_is_named(tmp_path, payload, phrase):
    write(tmp_path, {"a.json": json.dumps(message(1, **payload))})
    with refused("a.json", phrase):
        samples(tmp_path)


def test_cbor_cannot_multiply_its_size_by_references(tmp_path):
    content = message(1, values=[[1.0, 2.0]] * 3)
    packed = pytest.importorskip("cbor2").dumps(content, value_sharing=True)
    write(tmp_path, {"a.cbor": packed.removeprefix(b"\xd8\x1c")})
    with refused("a.cbor", "damaged"):
        samples(tmp_path)
