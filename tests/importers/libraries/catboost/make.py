"""Writes the files beside it. It needs catboost and onnx; the tests do not need catboost."""

from pathlib import Path

import numpy as np
import onnx
from catboost import CatBoostClassifier, CatBoostRegressor

FOLDER = Path(__file__).parent
SETTINGS = {"iterations": 3, "depth": 2, "verbose": 0, "allow_writing_files": False}

X = np.random.default_rng(0).normal(size=(60, 3)).round(2).astype(np.float32)
y = X[:, 0] + X[:, 1] * X[:, 2]
X[::9, 0] = np.nan
answers = {}
for name, model, target in [
    ("binary", CatBoostClassifier(boost_from_average=True, **SETTINGS), (y > 0.3).astype(int)),
    ("classes", CatBoostClassifier(**SETTINGS), np.digitize(y, [-0.5, 0.5])),
    ("values", CatBoostRegressor(**SETTINGS), y),
]:
    path = FOLDER / f"{name}.onnx"
    model.fit(X, target).save_model(str(path), format="onnx")
    exported = onnx.load(path)
    del exported.metadata_props[:]  # They describe the training run, and are most of the file.
    onnx.save(exported, path)
    answers[name] = model.predict(X).ravel()
table, header = np.column_stack([X, *answers.values()]), ",".join(["a", "b", "c", *answers])
np.savetxt(FOLDER / "answers.csv", table, "%.7g", ",", header=header, comments="")
