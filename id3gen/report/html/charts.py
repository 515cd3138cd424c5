"""Charts as inline SVG. They stretch to any width, and their text keeps its size."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from id3gen.report.markup import markup
from id3gen.report.views.boxes import PALETTE

BLUE, ORANGE, GREEN, RED = PALETTE[:4]
GRID = 1_000  # Shapes are drawn on a square of this size, which the browser stretches.
MAX_TICKS = 6
TICK_CHARACTERS = 36  # that fit along an axis on a phone


class Axis(NamedTuple):
    label: str
    low: float
    high: float
    ticks: list[tuple[float, str]]
    is_log: bool = False

    def share(self, values: ArrayLike) -> np.ndarray:
        """How far along the axis each value lies, from 0 to 1."""
        at, ends = np.asarray(values, float), np.array([self.low, self.high], float)
        if self.is_log:
            at, ends = np.log(np.maximum(at, 1)), np.log(ends)
        return np.clip((at - ends[0]) / (ends[1] - ends[0]), 0, 1)


class Line(NamedTuple):
    x: ArrayLike
    y: ArrayLike
    colour: str = BLUE
    name: str = ""  # in the legend


class Dots(NamedTuple):
    """A scatter plot. Dots that coincide are drawn once."""

    x: ArrayLike
    y: ArrayLike
    colour: str = BLUE
    name: str = ""


class Bars(NamedTuple):
    """A histogram: one more edge than heights."""

    edges: ArrayLike
    heights: ArrayLike
    colour: str = BLUE
    name: str = ""


class Point(NamedTuple):
    """One marked point, with words above it."""

    x: float
    y: float
    text: str = ""
    chosen: bool = False


class Limit(NamedTuple):
    """A dashed line across the chart, at an x or at a y."""

    text: str
    x: float | None = None
    y: float | None = None


def chart(x: Axis, y: Axis, *marks: Line | Dots | Bars | Point | Limit) -> Markup:
    """A figure, ready to be placed in a template."""

    def across(value: float) -> float:
        return round(100 * float(x.share(value)), 2)

    def down(value: float) -> float:
        return round(100 - 100 * float(y.share(value)), 2)

    shapes = [mark for mark in marks if isinstance(mark, Line | Dots | Bars)]
    points = [mark for mark in marks if isinstance(mark, Point)]
    is_crowded = len(x.ticks) * max(len(text) for _, text in x.ticks) > TICK_CHARACTERS
    text = markup(
        "report/chart.html.j2",
        x=x._replace(ticks=x.ticks[:: 1 + is_crowded]),
        y=y,
        across=across,
        down=down,
        grid=GRID,
        gutter=max(len(text) for _, text in y.ticks),
        shapes=[(type(mark).__name__.lower(), mark, _path(mark, x, y)) for mark in shapes],
        points=sorted(points, key=lambda point: point.chosen),
        limits=[mark for mark in marks if isinstance(mark, Limit)],
    )
    return Markup(text)


def linear_axis(label: str, values: ArrayLike, form: str = ",.9g") -> Axis:
    """An axis with round ends that covers the finite values, and little more."""
    finite = np.asarray(values, float)
    finite = finite[np.isfinite(finite)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 1)
    rough = (high - low or abs(high) / 100 or 1) / (MAX_TICKS - 1)
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * size for size in (1, 2, 5, 10, 20) if unit * size >= rough)
    first = math.floor(low / step)
    ticks = [step * count for count in range(first, max(math.ceil(high / step), first + 1) + 1)]
    return Axis(label, ticks[0], ticks[-1], [(tick, format(tick, form)) for tick in ticks])


def figure_format(values: np.ndarray) -> str:
    """A format that tells these values apart, even pressures that all begin with 1013."""
    size, span = float(np.abs(values).max()), float(np.ptp(values))
    return f".{min(4 + math.ceil(math.log10(size / span)), 9) if size > span > 0 else 5}g"


def log_axis(label: str, values: Sequence[float]) -> Axis:
    """An axis for counts: of 1, 2, 5, 10 and so on, the shortest run that covers them."""
    low, high = max(min(values), 1), max(*values, 1)
    ticks = [step * 10**power for power in range(len(str(int(high))) + 1) for step in (1, 2, 5)]
    first = max(tick for tick in ticks if tick <= low)
    last = min(tick for tick in ticks if tick >= high and tick > first)
    ticks = [tick for tick in ticks if first <= tick <= last]
    if len(ticks) > MAX_TICKS:
        ticks = [tick for tick in ticks if str(tick)[0] == "1"]
    shown = ticks[:: math.ceil(len(ticks) / MAX_TICKS)]
    return Axis(label, first, last, [(tick, f"{tick:,}") for tick in shown], is_log=True)


def _path(mark: Line | Dots | Bars, x: Axis, y: Axis) -> str:
    across = np.rint(GRID * x.share(mark[0])).astype(int).tolist()
    down = np.rint(GRID - GRID * y.share(mark[1])).astype(int).tolist()
    if isinstance(mark, Bars):
        steps = "".join(f"V{top}H{end}" for top, end in zip(down, across[1:], strict=True))
        return f"M{across[0]} {GRID}{steps}V{GRID}"
    places = [f"{left} {top}" for left, top in zip(across, down, strict=True)]
    if isinstance(mark, Line):
        return "M" + " ".join(places)
    return "".join(f"M{place}h0" for place in dict.fromkeys(places))
