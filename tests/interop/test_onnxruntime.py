"""ONNX imports against onnxruntime, which has no wheel for the newest Python that CI tests."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import id3gen
from tests.importers.agreement import numbers, on_thresholds

FEW = {"n_estimators": 3, "max_depth": 4, "random_state": 0}


def assert_as_onnxruntime(exported, X, path):
    onnx.save(exported, path)
    model, session = id3gen.import_model(path, X), onnxruntime.InferenceSession(path)
    rows = np.vstack([X, on_thresholds(model, X)])
    rows[np.random.default_rng(0).random(rows.shape) < 0.03] = np.nan
    names = [each.name for each in session.get_inputs()]
    outputs = session.run(None, dict(zip(names, np.hsplit(rows, len(names)), strict=True)))
    expected = outputs[0].ravel()
    assert len(set(expected)) > 1
    if not model.schema.classes:
        bound = model.about["conversion"]["error_bound"]
        assert np.abs(model.predict(rows) - expected).max() <= bound < 1e-3
        return model
    assert (model.predict(rows) == expected).all()
    if len(outputs) > 1:
        assert np.abs(model.predict_proba(rows) - pd.DataFrame(outputs[1])).max(axis=None) < 1 / 255
    return model


@pytest.mark.parametrize(
    ("source", "classes"),
    [
        (ensemble.RandomForestClassifier(**FEW), 2),
        (ensemble.ExtraTreesClassifier(**FEW), 3),
        (ensemble.GradientBoostingClassifier(**FEW), 2),
        (ensemble.GradientBoostingClassifier(**FEW), 3),
        (make_pipeline(MinMaxScaler(), ensemble.GradientBoostingRegressor(**FEW)), 0),
        (
            make_pipeline(SimpleImputer(missing_values=0.0), ensemble.RandomForestRegressor(**FEW)),
            0,
        ),
    ],
)
def test_files_from_skl2onnx(source, classes, tmp_path):
    X, y = numbers(200, classes)
    y = np.array(["low", "mid", "high"])[y] if classes else y
    assert_as_onnxruntime(to_onnx(source.fit(X, y), X[:1]), X, tmp_path / "model.onnx")


def test_a_pipeline_with_an_input_for_each_column(tmp_path):
    X, y = numbers(200, with_nan=True)
    frame = pd.DataFrame(X, columns=list("abcde"))
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["d", "a"]), remainder="passthrough"
    )
    source = make_pipeline(steps, ensemble.RandomForestClassifier(**FEW)).fit(frame, y)
    model = assert_as_onnxruntime(to_onnx(source, frame[:1]), X, tmp_path / "model.onnx")
    assert model.schema.names == list("abcde")


@pytest.mark.parametrize(("dtype", "targets"), [(np.float32, 3), (np.float64, 1)])
def test_the_tree_ensemble_operator_with_every_kind_of_test(dtype, targets, tmp_path):
    rng, kind = np.random.default_rng(0), helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    X = np.column_stack([rng.normal(size=(300, 2)).round(1), rng.integers(6, size=300)])
    modes = np.arange(21, dtype=np.uint8) % 7  # Seven trees of a root and its two branches.
    is_root = np.arange(21) % 3 == 0
    first_child = np.where(is_root, np.arange(21) + 1, 2 * np.cumsum(~is_root) - 2)
    splits = np.where(modes < 4, rng.normal(size=21).round(1), rng.integers(6, size=21))
    trees = helper.make_node(
        "TreeEnsemble",
        ["x"],
        ["scores"],
        domain="ai.onnx.ml",
        n_targets=targets,
        aggregate_function=0,
        tree_roots=np.flatnonzero(is_root),
        nodes_modes=numpy_helper.from_array(modes),
        nodes_featureids=np.where(modes < 4, np.arange(21) % 2, 2),
        nodes_splits=numpy_helper.from_array(splits.astype(dtype)),
        nodes_missing_value_tracks_true=rng.integers(2, size=21),
        nodes_truenodeids=first_child,
        nodes_falsenodeids=first_child + 1,
        nodes_trueleafs=1 - is_root,
        nodes_falseleafs=1 - is_root,
        membership_values=numpy_helper.from_array(dtype([1, 4, np.nan, 2, np.nan, 0, 5, np.nan])),
        leaf_targetids=rng.integers(targets, size=28),
        leaf_weights=numpy_helper.from_array(rng.normal(size=28).astype(dtype)),
    )
    nodes = [trees, helper.make_node("Add", ["scores", "base"], ["y"])]
    output = helper.make_tensor_value_info("y", kind, [None, 1])
    if targets > 1:
        labels = {"keys_int64s": [0, 1, 2], "values_strings": ["z", "y", "x"]}
        nodes.append(helper.make_node("ArgMax", ["y"], ["best"], axis=1))
        nodes.append(
            helper.make_node("LabelEncoder", ["best"], ["z"], domain="ai.onnx.ml", **labels)
        )
        output = helper.make_tensor_value_info("z", TensorProto.STRING, [None, 1])
    base = numpy_helper.from_array(rng.normal(size=targets).astype(dtype) / 20, "base")
    graph = helper.make_graph(
        nodes, "trees", [helper.make_tensor_value_info("x", kind, [None, 3])], [output], [base]
    )
    versions = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 5)]
    exported = helper.make_model(graph, opset_imports=versions, ir_version=10)
    assert_as_onnxruntime(exported, X.astype(np.float32).astype(dtype), tmp_path / "model.onnx")
