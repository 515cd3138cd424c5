"""What needs only the onnx package. tests/interop compares with onnxruntime."""

import contextlib
import random
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest

import id3gen
from id3gen import InputError

CATBOOST = Path(__file__).parent / "catboost"


@pytest.mark.parametrize("name", ["binary", "classes", "values"])
def test_catboosts_files_give_catboosts_answers(name):
    table = pd.read_csv(CATBOOST / "answers.csv")
    X = table[["a", "b", "c"]].astype(np.float32)
    model = id3gen.import_model(CATBOOST / f"{name}.onnx", X)
    assert table[name].nunique() > 1
    bound = model.about["conversion"].get("error_bound", 0)
    assert np.abs(model.predict(X) - table[name]).max() <= bound < 1e-4


def with_attribute(name, value):
    def change(graph):
        kept = [each for each in graph.node[0].attribute if each.name != name]
        del graph.node[0].attribute[:]
        graph.node[0].attribute.extend([*kept, onnx.helper.make_attribute(name, value)])

    return change


def with_input_step(graph):
    graph.node.insert(0, onnx.helper.make_node("Sin", [graph.input[0].name], ["bent"]))
    graph.node[1].input[0] = "bent"


def with_output_step(graph):
    graph.node.append(onnx.helper.make_node("Relu", [graph.output[0].name], ["clipped"]))
    graph.output[0].name = "clipped"


def with_outside_data(graph):
    graph.initializer.add(name="far", data_location=onnx.TensorProto.EXTERNAL)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (with_attribute("aggregate_function", "MAX"), "aggregate_function 'MAX'"),
        (with_attribute("post_transform", "PROBIT"), "post_transform 'PROBIT'"),
        (with_attribute("slopes", [1.0]), "attribute 'slopes'"),
        (with_attribute("nodes_truenodeids", [0] * 21), "has a loop"),
        (with_attribute("nodes_modes", (["BRANCH_EQ"] * 3 + ["LEAF"] * 4) * 3), "category codes"),
        (with_input_step, "'Sin' before the trees"),
        (with_output_step, "'Relu' after the trees"),
        (with_outside_data, "keeps data in other files"),
        (lambda graph: graph.node.pop(), "no tree ensembles"),
    ],
)
def test_what_cannot_be_exact_is_refused_by_name(change, words, tmp_path):
    model = onnx.load(CATBOOST / "values.onnx")
    change(model.graph)
    onnx.save(model, tmp_path / "model.onnx")
    with pytest.raises(InputError, match=words):
        id3gen.import_model(tmp_path / "model.onnx")


def test_a_damaged_file_gives_one_error_or_a_valid_model(tmp_path):
    content, rng, valid = (CATBOOST / "binary.onnx").read_bytes(), random.Random(0), 0
    for _ in range(60):
        at = rng.randrange(len(content))
        (tmp_path / "model.onnx").write_bytes(content[:at] + rng.randbytes(1) + content[at + 1 :])
        with contextlib.suppress(InputError):
            valid += bool(id3gen.import_model(tmp_path / "model.onnx"))
    assert 0 < valid < 60
