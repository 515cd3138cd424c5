"""The report on a phone, on paper and in the dark."""

import functools

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import id3gen
from tests.report import samples
from tests.report.samples import PENGUINS, trained

PHONE, PAPER = 390, 700  # A4 within its margins
STEM = "vibration_of_the_left_front_wheel_bearing"


@functools.cache
def long_names():
    """24 classes and 3 inputs, whose names differ only in the middle."""
    X = np.random.default_rng(0).random((1_500, 3))
    table = pd.DataFrame(X, columns=[f"{STEM}_{axis}_{STEM}" for axis in "xyz"])
    table["label"] = [f"{STEM}_{k}_{STEM}" for k in (X * [4, 3, 2]).astype(int) @ [6, 2, 1]]
    return id3gen.train(table, algorithm="cart"), table


PAGES = {
    "long names": long_names,
    "regression": lambda: (trained(label="body_mass_g"), PENGUINS),
    "windows": lambda: (samples.window_model(), samples.mislabelled_recordings()),
}


def boxes(page, selector):
    """The width, height and right edge of each visible element."""
    return np.array(
        page.eval_on_selector_all(
            selector,
            """all => all.filter((each) => each.checkVisibility())
                .map((each) => each.getBoundingClientRect())
                .map((box) => [box.width, box.height, box.right])""",
        )
    ).T


@pytest.mark.parametrize("kind", PAGES)
def test_on_a_phone_branches_read_across_and_charts_keep_their_type(visit, kind):
    page = visit(*PAGES[kind](), width=PHONE)
    page.click("#expand")
    widths, heights, _ = boxes(page, "#outline .words")
    assert widths.min() > 200 and heights.max() < (170 if kind == "long names" else 70)
    assert boxes(page, ".picture svg, .chart, .timeline svg, .bar i")[2].max() <= PHONE
    assert boxes(page, ".chart text, .ticks span")[1].min() >= 11


@pytest.mark.parametrize("kind", PAGES)
def test_print_cuts_nothing_off_and_keeps_the_bars(visit, kind):
    page = visit(*PAGES[kind](), width=PAPER, media="print", theme="dark")
    assert boxes(page, "main td, main th, main svg, .row")[2].max() <= PAPER + 1
    clipped = "all => all.filter((each) => getComputedStyle(each).overflow != 'visible').length"
    assert page.eval_on_selector_all(".scroll", clipped) == 0
    assert boxes(page, "#importance .bar i")[0].max() > 100
    expect(page.locator("#importance .bar i").first).to_have_css("print-color-adjust", "exact")
    expect(page.locator("h1")).to_have_css("color", "rgb(28, 39, 51)")  # Paper is never dark.
    expect(page.locator(".controls")).to_be_hidden()


def test_long_names_are_told_apart(visit):
    model, table = long_names()
    page = visit(model, table)
    assert set(page.locator("#importance th").all_inner_texts()) == set(model.schema.names)
    assert len(set(page.locator("#confusion tbody th[scope]").all_inner_texts())) == 24
    assert page.eval_on_selector_all("th", "all => all.every(e => e.scrollWidth <= e.clientWidth)")
    titles = page.locator("#picture .desk text[font-weight]").all_text_contents()
    whole = page.locator("#picture .desk title").all_text_contents()
    assert len(set(titles)) == len({text.rpartition(" ")[2] for text in whole}) >= 3


def luminance(colour):
    """As WCAG 2 defines it."""
    channels = np.array(colour[4:-1].split(","), float) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_text_stands_out_in_either_theme(visit, theme):
    page = visit(trained(algorithm="cart"), PENGUINS, theme=theme)

    def shades(selector, style):
        read = f"all => [...new Set(all.map((each) => getComputedStyle(each).{style}))]"
        return np.array([*map(luminance, page.eval_on_selector_all(selector, read))]) + 0.05

    paper = np.r_[shades("section", "backgroundColor"), shades("svg .paper", "fill")]
    ink = np.r_[shades("h2, th, p, a, small, td:not(.zero)", "color"), shades("svg text", "fill")]
    contrast = (ink[:, None] / paper) ** (1 if theme == "dark" else -1)
    assert contrast.min() >= 4.5
