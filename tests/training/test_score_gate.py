"""`evaluate --min-score` as a gate for CI."""

from xml.etree import ElementTree

import numpy as np
import pytest

import id3gen
from tests.support import cli

X = np.arange(20.0)[:, None]


def test_the_exit_code_and_the_junit_file_follow_the_score(tmp_path):
    (table := tmp_path / "new.csv").write_text("x,y\n1,a\n2,a\n18,b\n19,a\n")
    rows = {"x": X[:, 0], "y": ["a"] * 10 + ["b"] * 10}
    id3gen.train(rows, algorithm="cart", holdout=0).save(model := tmp_path / "model.json")
    report = tmp_path / "report.xml"

    def outcome():
        return [each.tag for each in ElementTree.parse(report).find(".//testcase")]

    assert id3gen.evaluate(model, table, min_score=0.75, junit=report).accuracy == 0.75
    assert outcome() == ["system-out"]
    result = cli("evaluate", model, table, "--min-score=0.76", "--junit", report, code=1)
    assert "0.750" in result.stdout and "under --min-score 0.76" in result.stderr
    assert outcome() == ["failure"]
    with pytest.raises(id3gen.InputError):
        id3gen.evaluate(model, tmp_path / "absent.csv", min_score=0.5, junit=report)
    assert outcome() == ["error"]


def test_a_regression_is_held_to_its_r2():
    model = id3gen.train(X, X[:, 0] / 3, task="regress", algorithm="cart", prune="none", holdout=0)
    assert id3gen.evaluate(model, X + 0.1, X[:, 0] / 3, min_score=0.99)
    with pytest.raises(id3gen.LowScoreError, match="R2 is -") as raised:
        id3gen.evaluate(model, X[::-1] + 0.1, X[:, 0] / 3, min_score=0.1)
    assert raised.value.scores.r2 < 0
    with pytest.raises(id3gen.InputError, match="undefined"):
        id3gen.evaluate(model, X + 0.1, np.ones(20), min_score=0.1)
