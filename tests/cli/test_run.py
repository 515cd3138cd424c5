import re

import pytest

import id3gen
from tests.support import HOST_DATA, cli, reference_file

VERDICT = re.compile(
    r"([\d,]+) of \1 agree on microbit \(Unicorn\); flash [\d,]+ bytes, RAM 0 bytes, "
    r"stack \d+ bytes, [\d,]+ instructions per prediction"
)
CLASSIFICATION_TABLES = [
    *("breast_cancer", "car", "credit_g", "digits", "iris", "letter", "mushroom", "occupancy"),
    *("penguins", "play_tennis", "shuttle", "sonar", "soybean", "vote"),
]


def test_one_command_goes_from_a_table_to_a_verdict(tmp_path):
    lines = cli("run", HOST_DATA / "penguins.csv", cwd=tmp_path).stdout.splitlines()
    assert any(line.startswith("flipper_length_mm <= ") for line in lines)
    assert any(re.match(r"Accuracy 0\.9\d\d on 103 held-out rows", line) for line in lines)
    assert VERDICT.match(lines[-1])

    folder = tmp_path / "id3gen-out"
    written = {file.name: file.read_bytes() for file in folder.iterdir()}
    assert sorted(written) == ["penguins.h", "penguins.html", "penguins.json"]
    cli("generate", folder / "penguins.json", "-o", folder / "penguins.h", "--check")
    cli("run", HOST_DATA / "penguins.csv", "--jobs", 1, cwd=tmp_path)
    assert written == {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("table", CLASSIFICATION_TABLES)
def test_every_algorithm_agrees_on_every_reference_table(table):
    path = reference_file(f"{table}.csv")
    for algorithm in ("id3", "c45", "cart"):
        verdict = id3gen.verify(id3gen.train(path, algorithm=algorithm, holdout=0), path)
        assert verdict.agreed == verdict.vectors > verdict.rows > 0
        assert verdict.coverage.leaves.covered == verdict.coverage.leaves.reachable


@pytest.mark.parametrize("table", ["auto_mpg", "penguins"])
@pytest.mark.parametrize("algorithm", ["cart", "forest", "extra-trees", "boost"])
def test_ensembles_and_regression_agree_too(table, algorithm, tmp_path):
    path = reference_file(f"{table}.csv")
    id3gen.train(path, algorithm=algorithm, holdout=0).save(tmp_path / "model.json")
    assert VERDICT.match(id3gen.verify(tmp_path / "model.json", path).headline)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--board", "unoo"], "unoo"),
        (["--emulator", "simavr"], "cannot emulate microbit"),
        (["--flash", "600", "--optimize", "speed"], "hold for --optimize size"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(arguments, message, tmp_path):
    result = cli("run", HOST_DATA / "penguins.csv", *arguments, cwd=tmp_path, code=2)
    assert message in result.stderr
    assert not list(tmp_path.iterdir())
