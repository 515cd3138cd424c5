"""In a notebook, `evaluate`, `explain` and `verify` show tables."""

import pickle
from xml.etree import ElementTree

import pytest

import id3gen
from tests.report import samples
from tests.report.samples import PENGUINS, TENNIS, trained


def tables(value):
    root = ElementTree.fromstring(value._repr_html_())
    return [[[cell.text or "" for cell in row] for row in table] for table in root.iter("table")]


def test_scores():
    scores = id3gen.evaluate(trained(), PENGUINS, importance=True)
    classes, confusion, importance = tables(scores)
    assert classes[0] == ["class", "rows", "precision", "recall", "F1"]
    assert [list(map(int, row[1:])) for row in confusion[1:]] == scores.confusion
    assert importance[1][0] == max(scores.importance, key=scores.importance.get)
    assert ["RMSE", "MAE", "R2", "baseline RMSE"] in tables(
        id3gen.evaluate(trained(label="year", task="regress"))
    )[0]


@pytest.mark.parametrize("view", [{}, {"splits": True}, {"row": 1}, {"drop_each": True}])
def test_an_explanation_is_text_with_the_same_cells_as_tables(view):
    text = id3gen.explain(trained(TENNIS, algorithm="id3"), TENNIS, **view)
    cells = [cell for table in tables(text) for row in table for cell in row]
    assert isinstance(text, str) and len(cells) >= 6 and all(cell in text for cell in cells)
    assert tables(pickle.loads(pickle.dumps(text))) == tables(text)


def test_a_verdict():
    verdict = id3gen.verify(trained())
    (rows,) = tables(verdict)
    assert dict(rows)["Vectors"] == f"{verdict.derived:,} derived from the model"
    assert verdict.headline in verdict._repr_html_()


def test_text_stays_text():
    model, rows = samples.hostile_model(), samples.hostile_table()
    for value in (id3gen.evaluate(model, rows), id3gen.explain(model, rows)):
        assert samples.MARKUP in str(tables(value)) and "<img" not in value._repr_html_()
