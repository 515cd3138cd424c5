import itertools
import json
import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

import id3gen
from id3gen.model import describe
from id3gen.report.html.notebook import model_html
from id3gen.report.views import pictures
from id3gen.report.views.boxes import boxes
from id3gen.report.views.rules import rules
from tests.random_models import random_model, random_records
from tests.report import samples
from tests.report.samples import SHAPES, TENNIS, trained
from tests.support import cli, need

SVG = "{http://www.w3.org/2000/svg}"


def test_the_rules_of_play_tennis():
    lines = id3gen.show(trained(TENNIS, algorithm="c45"), format="rules").split("\n")
    assert lines[2:] == [
        "if outlook = overcast then play = yes (4 rows)",
        "if outlook = rainy and windy = false then play = yes (3 rows)",
        "if outlook = rainy and windy = true then play = no (2 rows)",
        "if outlook = sunny and humidity = high then play = no (3 rows)",
        "if outlook = sunny and humidity = normal then play = yes (2 rows)",
    ]


def test_tests_of_one_feature_are_merged():
    lines = list(rules(samples.chain(2_000), 0))
    assert lines[:2] == ["if x <= 0 then y = 0", "if 0 < x <= 1 then y = 1"]
    assert lines[2_000:] == ["if x > 1999 then y = 0"]


def as_python(rule):
    """A printed rule's condition as code, and its answer."""
    condition, _, result = rule.replace("always", "if True then").partition(" then y = ")
    condition = re.sub(r"x\d+ is (missing or unknown|missing|unknown)", "False", condition[3:])
    condition = re.sub(r"x\d+ is present", "True", condition).replace(" = ", " == ")
    condition = re.sub(r"(?<![\w.])-?(\d[\d.e+-]*|inf)", r"exact('\g<0>')", condition)
    condition = re.sub(r"c\d{3}", r"'\g<0>'", condition)
    return compile(condition, "rule", "eval"), result.partition(" (")[0]


@pytest.mark.parametrize("seed", range(25))
def test_a_complete_row_meets_exactly_one_rule_which_gives_its_answer(seed):
    model = random_model(seed, trees=1, features=3)
    features, printed = model.schema.features, [as_python(rule) for rule in rules(model, 0)]
    matrix = model.schema.from_records(random_records(model, 150))

    def exact(text):
        return int(text) if re.fullmatch(r"-?\d+", text) else float(np.float32(text))

    for row, leaf in zip(matrix, model.leaves(matrix)[:, 0], strict=True):
        words = {f.name: describe.reading(f, v) for f, v in zip(features, row, strict=True)}
        if not {"missing", "unknown"} & set(words.values()):
            names = {name: w if w[0] == "c" else exact(w) for name, w in words.items()}
            met = [result for code, result in printed if eval(code, names | {"exact": exact})]
            assert met == [describe.answer(model, leaf)]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_view_shows_every_shape(shape):
    model = SHAPES[shape]()
    nodes = range(*np.append(model.roots, len(model.feature))[:2])
    answers = {describe.answer(model, node) for node in nodes if model.leaf[node] >= 0}
    drawn = ElementTree.fromstring(id3gen.show(model, format="svg"))
    titles = {title.text.partition(":")[0] for title in drawn.iter(f"{SVG}title")}
    assert titles == {f"node {node}" for node in nodes}
    assert answers <= {text.text for text in drawn.iter(f"{SVG}text")}
    dot = id3gen.show(model, format="dot")
    assert len(re.findall(r"(?m)^  n\d+ \[", dot)) == len(nodes)
    assert answers <= set(re.findall(r"(?m): ([^:(]+?)(?: \(.*)?$", id3gen.show(model)))
    assert re.search(r"(?m)^(if|always) ", id3gen.show(model, format="rules"))
    assert len(model_html(model)) < 40_000


@pytest.mark.parametrize("seed", range(10))
def test_boxes_neither_overlap_nor_leave_the_picture(seed):
    model = random_model(seed, splits=40)
    placed, width = pictures._layout(model, boxes(model, 0))
    for _, level in itertools.groupby(sorted(placed, key=lambda p: p.y), lambda p: p.y):
        edges = [edge for p in level for edge in (p.x - p.half_width, p.x + p.half_width)]
        assert [0, *edges, width] == sorted([0, *edges, width])


def test_graphviz_draws_the_tree_with_text_as_text():
    need("dot")
    model = samples.hostile_model()
    source = id3gen.show(model, format="dot").encode()
    graph = json.loads(subprocess.run(["dot", "-Tjson"], input=source, capture_output=True).stdout)
    assert len(graph["objects"]) == len(graph["edges"]) + 1 == len(model.feature)
    drawn = {step.get("text") for node in graph["objects"] for step in node["_ldraw_"]}
    assert {samples.MARKUP, samples.QUOTED, "\\x1b[2Jx\\u202ey"} <= drawn


def test_text_stays_text_in_svg_and_notebooks():
    model = samples.hostile_model()
    for text in (id3gen.show(model, format="svg"), model._repr_html_()):
        elements = list(ElementTree.fromstring(text).iter())
        tags = {element.tag.removeprefix(SVG) for element in elements}
        assert tags <= {"div", "p", "svg", "g", "rect", "path", "text", "title", "circle"}
        assert any(samples.MARKUP in (element.text or "") for element in elements)
        assert "\u202e" not in text


def test_a_notebook_shows_the_tree_and_its_score():
    html = trained()._repr_html_()
    assert "flipper_length_mm" in html
    assert "held-out rows" in html


def test_depth_and_tree_narrow_a_view():
    forest = trained(algorithm="forest", trees=3)
    assert re.findall(r"Tree \d", id3gen.show(forest)) == ["Tree 0", "Tree 1", "Tree 2"]
    assert re.findall(r"Tree \d", id3gen.show(forest, tree=2, format="rules")) == ["Tree 2"]
    assert id3gen.show(forest, tree=1, max_depth=1, format="dot").count("->") == 2
    assert list(rules(samples.chain(9), 0, 1)) == ["if x <= 0 then y = 0", "if x > 0 then ..."]
    with pytest.raises(id3gen.InputError, match="no tree 3"):
        id3gen.show(forest, tree=3)


def test_the_suffix_chooses_the_format(tmp_path):
    for name, start in {"t.SVG": "<svg", "t.dot": "digraph", "t.txt": "species:"}.items():
        id3gen.show(trained(), output=tmp_path / name)
        assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)
    with pytest.raises(id3gen.InputError, match="--format"):
        id3gen.show(trained(), output=tmp_path / "t.png")


def test_the_command(tmp_path):
    samples.hostile_model().save(tmp_path / "m.json")
    printed = cli("show", tmp_path / "m.json", "--rules").stdout
    assert f"= {samples.MARKUP} (10 rows)" in printed
    assert "\x1b" not in printed
    assert cli("show", tmp_path / "m.json", "-o", tmp_path / "m.svg").stdout == ""
    assert ElementTree.parse(tmp_path / "m.svg").getroot().tag == f"{SVG}svg"
