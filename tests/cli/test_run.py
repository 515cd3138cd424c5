import re

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import id3gen
from tests.support import HOST_DATA, cli

VERDICT = re.compile(
    r"([\d,]+) of \1 agree on microbit \(Unicorn\); flash [\d,]+ bytes, RAM 0 bytes, "
    r"stack \d+ bytes, [\d,]+ instructions per prediction"
)


def categories_with_missing_values():
    rng = np.random.default_rng(0)
    codes = rng.integers([2, 3, 5, 12, 40], size=(1500, 5))
    table = pd.DataFrame(codes, columns=list("abcde")).map("v{}".format)
    label = (codes[:, 0] + codes[:, 2] * (codes[:, 3] > 5) + (rng.random(1500) < 0.05)) % 6
    return table.mask(rng.random(table.shape) < 0.08).assign(label=[f"c{k}" for k in label])


def many_classes_of_wide_integers():
    X, y = datasets.make_blobs(4000, 6, centers=26, cluster_std=3, random_state=0)
    readings = np.rint(X * [1, 5, 50, 1000, 30_000, 1e6]).astype(int)
    return pd.DataFrame(readings, columns=list("abcdef")).assign(label=[f"c{k}" for k in y])


TABLES = {
    "penguins": lambda: pd.read_csv(HOST_DATA / "penguins.csv"),
    "play_tennis": lambda: pd.read_csv(HOST_DATA / "play_tennis.csv"),
    "breast_cancer": lambda: datasets.load_breast_cancer(as_frame=True).frame,
    "digits": lambda: datasets.load_digits(as_frame=True).frame,
    "iris": lambda: datasets.load_iris(as_frame=True).frame,
    "wine": lambda: datasets.load_wine(as_frame=True).frame,
    "categories": categories_with_missing_values,
    "many_classes": many_classes_of_wide_integers,
    "diabetes": lambda: datasets.load_diabetes(as_frame=True, scaled=False).frame,
}


def write_table(table, folder):
    TABLES[table]().to_csv(folder / "table.csv", index=False)
    return folder / "table.csv"


def test_one_command_goes_from_a_table_to_a_verdict(tmp_path):
    lines = cli("run", HOST_DATA / "penguins.csv", cwd=tmp_path).stdout.splitlines()
    assert any(line.startswith("flipper_length_mm <= ") for line in lines)
    assert any(re.match(r"Accuracy 0\.9\d\d on 103 held-out rows", line) for line in lines)
    assert VERDICT.match(lines[-1])

    folder = tmp_path / "id3gen-out"
    contents = {file.name: file.read_bytes() for file in folder.iterdir()}
    assert sorted(contents) == ["penguins.h", "penguins.html", "penguins.json"]
    cli("generate", folder / "penguins.json", "-o", folder / "penguins.h", "--check")
    cli("run", HOST_DATA / "penguins.csv", "--jobs", 1, cwd=tmp_path)
    assert contents == {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("table", [name for name in TABLES if name != "diabetes"])
def test_every_algorithm_agrees_on_every_kind_of_table(table, tmp_path):
    path = write_table(table, tmp_path)
    for algorithm in ("id3", "c45", "cart"):
        verdict = id3gen.verify(id3gen.train(path, algorithm=algorithm, holdout=0), path)
        assert verdict.agreed == verdict.vectors > verdict.rows > 0
        assert verdict.coverage.leaves.covered == verdict.coverage.leaves.reachable


@pytest.mark.parametrize("table", ["diabetes", "penguins"])
@pytest.mark.parametrize("algorithm", ["cart", "forest", "extra-trees", "boost"])
def test_ensembles_and_regression_agree_too(table, algorithm, tmp_path):
    path = write_table(table, tmp_path)
    id3gen.train(path, algorithm=algorithm, holdout=0).save(tmp_path / "model.json")
    assert VERDICT.match(id3gen.verify(tmp_path / "model.json", path).headline)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--board", "unoo"], "unoo"),
        (["--emulator", "simavr"], "cannot emulate microbit"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(arguments, message, tmp_path):
    result = cli("run", HOST_DATA / "penguins.csv", *arguments, cwd=tmp_path, code=2)
    assert message in result.stderr
    assert not list(tmp_path.iterdir())
