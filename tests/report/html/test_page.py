"""The report, as Chromium shows it."""

import re
from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import id3gen
from id3gen.device.verify import verification
from id3gen.report.html.notebook import model_html
from id3gen.report.html.parts import branches
from id3gen.report.views.rules import rules
from tests.codegen.shapes import with_linear
from tests.event_models import event_model
from tests.random_models import random_model
from tests.report import samples
from tests.report.samples import PENGUINS, SHAPES, trained
from tests.support import cli

ROWS = "#outline .row:not([hidden])"


def kinds(page):
    return set(page.locator("#diagnosis li").evaluate_all("all => all.map(li => li.dataset.kind)"))


def test_the_command_writes_every_panel(visit, tmp_path):
    model = trained(algorithm="cart")
    model.save(tmp_path / "m.json")
    cli("report", "m.json", PENGUINS, cwd=tmp_path)
    page, scores = visit(), model.about["holdout"]
    expect(page.locator(".verdict.agree")).to_contain_text("agree on microbit")
    tiles = dict(text.split("\n")[:2] for text in page.locator(".tile").all_inner_texts())
    assert tiles["Accuracy"] == f"{scores['accuracy']:.1%}"
    assert f"flash {tiles['Flash']}".removesuffix("B") in page.locator("#device").inner_text()
    cells = page.locator("#confusion td").all_inner_texts()
    assert cells == [str(count) for line in scores["confusion"] for count in line]
    best = model.schema.names[np.argmax(model.about["importance"])]
    expect(page.locator("#importance th").first).to_have_text(best)
    expect(page.locator("#pruning circle")).to_have_count(len(model.about["pruning"]["curve"]))
    assert kinds(page) <= {"commonest-mistake"}
    expect(page.locator("#worst-rows")).to_contain_text(f"On {scores['rows']} held-out rows")
    expect(page.locator("#new-rows")).to_have_count(0)


def test_a_mismatch_is_plain_to_see(visit):
    verdict = id3gen.verify(trained())
    page = visit(trained(), verdict=msgspec.structs.replace(verdict, agreed=3))
    expect(page.locator(".verdict.differ")).to_contain_text("Mismatch: only 3 of")
    expect(page.locator("#diagnosis")).to_contain_text("The check on the device failed")
    page = visit(trained(), verdict=msgspec.structs.replace(verdict, header_faults=("swapped",)))
    expect(page.locator(".verdict.differ")).to_contain_text("Wrong header")


def test_without_a_device_the_page_says_why(visit, monkeypatch):
    def fail(*arguments):
        raise id3gen.DeviceError("no compiler is installed.")

    monkeypatch.setattr(verification, "compare", fail)
    page = visit(trained(), verify=True)
    expect(page.locator(".verdict")).to_have_text("Not checked on a device")
    expect(page.locator("#device")).to_contain_text("no compiler is installed")


def test_a_tree_of_two_thousand_nodes_opens_closes_and_is_searched(visit):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(5_000, 4)), rng.integers(3, size=5_000)
    model = id3gen.train(X, y, algorithm="cart", prune="none", max_leaves=1_001)
    page = visit(model, X, y)
    rows = page.locator(ROWS)
    assert 3 <= rows.count() <= 31
    expect(page.locator("#diagnosis [data-kind=overfit]")).to_contain_text("memorises")
    page.click("#expand")
    assert rows.count() == len(model.feature) > 1_900
    page.click("#collapse")
    assert rows.count() == 3
    page.locator(f"{ROWS}[aria-expanded=false]").first.click()
    assert rows.count() == 5
    page.keyboard.press("ArrowLeft")
    assert rows.count() == 3
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    assert rows.count() == 1
    page.fill("#search", "node 1900")
    page.locator("#outline").scroll_into_view_if_needed()
    expect(page.locator(".row.found")).to_be_in_viewport()
    expect(page.locator(".row.found .node")).to_have_text("node 1900")


def test_a_class_keeps_its_paths_and_each_match_has_its_rule(visit):
    model = trained(algorithm="cart")
    page = visit(model)
    expect(page.locator(ROWS).first).to_contain_text("44% Adelie")
    expect(page.locator("#picture")).to_contain_text("344 rows, 44% Adelie")
    wanted = [rule for rule in rules(model, 0) if "species = Chinstrap" in rule]
    page.select_option("#class", label="Chinstrap")
    assert page.locator(f"{ROWS} b").all_inner_texts() == ["Chinstrap"] * len(wanted)
    page.focus("#search")
    for number, rule in enumerate([*wanted, wanted[0]]):
        assert page.inner_text("#matches") == f"{number % len(wanted) + 1} of {len(wanted)}"
        assert bounds(page.inner_text("#rule")) == bounds(rule)
        page.keyboard.press("Enter")


def bounds(rule):
    """Its result, and its conditions with each interval as two."""
    rule = re.sub(r"(\S+) < (\w+) <=", r"\2 > \1 and \2 <=", rule)
    conditions, result = rule.removeprefix("if ").split(" then ")
    return sorted(conditions.split(" and ")), result


def test_the_search_covers_every_tree(visit):
    model = random_model(3, classes=3, trees=120, splits=1)
    page = visit(model)
    page.fill("#search", f"node {len(model.feature) - 1}")
    expect(page.locator("#picker")).to_have_value("119")
    feature = model.feature[model.roots[-1]]
    trees = np.unique(
        np.searchsorted(model.roots, np.flatnonzero(model.feature == feature), "right")
    )
    page.fill("#search", model.schema.names[feature])
    expect(page.locator("#matches")).to_contain_text(f"in {len(trees)} trees")
    page.locator(".row.found").first.focus()
    page.keyboard.press("p")
    expect(page.locator("#picker")).to_have_value(str(trees[-2] - 1))


@pytest.mark.parametrize("shape", SHAPES)
def test_every_node_of_every_shape_is_listed(visit, shape):
    model = SHAPES[shape]()
    listed = visit(model).evaluate(
        """(rows) => [...picker.options].flatMap((option) => {
            picker.value = option.value;
            picker.dispatchEvent(new Event("change"));
            document.getElementById("expand").click();
            const nodes = [...document.querySelectorAll(rows)].map((node) => node.textContent);
            document.getElementById("collapse").click();
            return nodes;
        })""",
        f"{ROWS} .node",
    )
    assert set(listed) == {f"node {node}" for node in range(len(model.feature))}


@pytest.mark.parametrize("trees", [0, 2])
def test_a_linear_term_has_its_table(visit, trees):
    model = with_linear("float32", 3, 4, trees)
    page = visit(model)
    for index in model.linear.inputs:
        expect(page.locator("#linear")).to_contain_text(model.schema.names[index])
    expect(page.locator("#picker option")).to_have_count(trees)
    assert ("<svg" in model_html(model)) == bool(trees)


def test_a_model_too_large_to_list_says_so(visit, monkeypatch):
    monkeypatch.setattr(branches, "MAX_BOXES", 50)
    expect(visit(samples.chain(100)).locator("#tree")).to_contain_text("too large to list")


def test_text_stays_text(visit):
    page = visit(samples.hostile_model(), samples.hostile_table())
    page.click("#expand")
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
    expect(page.locator("h1")).to_have_text(f"={samples.MARKUP}")
    for panel in ("#picture", "#confusion", "#importance", "#outline", "#inputs"):
        expect(page.locator(panel)).to_contain_text(samples.MARKUP)
    assert not {"\x1b", "\u202e"} & set(page.locator("main").text_content())


@pytest.mark.parametrize("labelled", [True, False])
def test_new_rows_are_compared_with_training(visit, labelled):
    rows = pd.read_csv(PENGUINS)[:50].assign(island="Anvers", body_mass_g=9_000)
    page = visit(trained(), rows if labelled else rows.drop(columns="species"))
    assert kinds(page) == {"unseen-category", "out-of-range", "fallback", "shifted"}
    assert page.locator("#unseen td").all_inner_texts() == ["island", "Anvers", "50"]
    assert page.locator("#outside td").all_inner_texts() == [
        "body_mass_g",
        "2700 to 6300",
        "9000",
        "50",
    ]
    assert {"island", "body_mass_g"} <= set(page.locator("#shifts b").all_inner_texts())
    expect(page.locator("#confusion")).to_contain_text("50 given" if labelled else "held-out")


def test_a_score_on_the_training_rows_is_called_so(visit):
    page = visit(trained(holdout=0), PENGUINS)
    expect(page.locator(".tile").first).to_contain_text("on 344 training rows")
    expect(page.locator("#worst-rows")).to_contain_text("The model has seen them")


def test_training_rows_among_new_ones_are_not_scored(visit):
    (X, y), (new_X, new_y) = samples.noisy(0), samples.noisy(1)
    model = id3gen.train(X, y, algorithm="cart", prune="none")
    page = visit(model, np.r_[X, new_X], np.r_[y, new_y])
    expect(page.locator(".tile").nth(1)).to_contain_text("new rows")
    expect(page.locator("#confusion")).to_contain_text("new rows")
    expect(page.locator("#new-rows")).to_contain_text("of the 1,200 rows equal training rows")
    expect(visit(model, X[:200], y[:200]).locator(".tile").nth(1)).to_contain_text("200 training")


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({"species": "Adelie"}, "score-fell"),
        ({"species": ["Emperor"] * 4 + ["Adelie"] * 340}, "unseen-class"),
        ({"bill_depth_mm": np.nan}, "empty-column"),
    ],
)
def test_a_fault_in_the_rows_given_is_no_all_clear(visit, change, kind):
    rows = pd.read_csv(PENGUINS).assign(year=2008, body_mass_g=4_001, **change)
    page = visit(trained(), rows)
    assert kind in kinds(page)
    if kind == "unseen-class":
        assert page.locator("#unseen td").all_inner_texts() == ["species", "Emperor", "4"]
    expect(page.locator("main")).not_to_contain_text("No check found a fault")
    assert sum(map(int, page.locator("#confusion td").all_inner_texts())) == len(rows)


def test_many_classes_list_their_mistakes(visit):
    X = np.arange(2_000)[:, None]
    page = visit(samples.chain(2_000, classes=2_000), X, np.maximum(X[:, 0], 1))
    assert page.locator("#confusion td").all_inner_texts() == ["1", "0", "1", "50%"]


@pytest.mark.parametrize("options", [{"algorithm": "c45"}, {"label": "year", "algorithm": "id3"}])
def test_a_tree_without_a_stored_curve_gets_one_from_its_table(visit, options):
    page = visit(trained(**options), PENGUINS)
    assert page.locator("#pruning circle").count() > 4
    expect(page.locator("#pruning .chosen")).to_have_count(1)


def test_the_frontier_rises_and_marks_the_limit(visit):
    points = [
        {"flash": flash, "cycles": flash // 4, "score": score, "trees": 1, "splits": 9}
        | {"chosen": flash == 1_000}
        for flash, score in [(80, 0.1), (200, 0.9), (1_000, 0.92), (4_000, 0.93)]
    ]
    limits = {"flash": 1_024, "cycles": None, "min_score": None}
    frontier = {"board": "uno", "metric": "accuracy", "unit": "cycles", "limits": limits}
    page = visit(replace(trained(), about={"frontier": frontier | {"points": points}}))
    flash, cycles = page.locator("#frontier figure").all()
    expect(flash).to_contain_text("bytes of flash on uno")
    expect(cycles).to_contain_text("worst-case cycles")
    small, large, chosen = (dot.bounding_box() for dot in flash.locator("circle").all())
    assert small["x"] < chosen["x"] < flash.locator(".limit").bounding_box()["x"] < large["x"]
    assert small["y"] > chosen["y"] + 50 > large["y"] + 75  # The first would have flattened them.
    figures = page.locator("#frontier td:last-child").all_inner_texts()
    assert figures == ["0.1000", "0.9000", "0.9200", "0.9300"]


def test_an_event_model_draws_its_firings_under_the_labelled_events(visit):
    signal = np.repeat([[0, 0], [4, 0], [0, 0], [-4, 0], [0, 0]], 40, axis=0)
    page = visit(event_model(), signal, np.repeat(["b", "a", "b", "a", "b"], 40))
    assert page.locator(".strip.true i").all_text_contents() == ["a", "a"]
    assert page.locator(".strip.predicted i").all_text_contents() == ["a", "c"]
    expect(page.locator("#recordings summary")).to_contain_text("lost and false firings: 2")
