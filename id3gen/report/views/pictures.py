"""One tree drawn as SVG, or described for Graphviz."""

import math
import textwrap
from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len, chop_cells

from id3gen.common.errors import InputError
from id3gen.common.rendering import render
from id3gen.model import describe
from id3gen.model.model import Model
from id3gen.report.markup import markup, visible
from id3gen.report.views.boxes import NodeBox, boxes, class_colour, leaf_classes
from id3gen.report.views.short_names import short_names

# In pixels. Text is measured in terminal cells, as no font is at hand.
CELL = 7.4
SMALL_CELL = 6.3
BOX_HEIGHT = 48
LEVEL = 104
MARGIN = 12
MAX_TITLE_CELLS = 30
LABEL_CELLS = 22
LEADING_CELLS = 16
MAX_LEGEND_CLASSES = 10
OVERVIEW_BOXES = 31
OVERVIEW_DEPTH = 5


@dataclass
class Placed:
    box: NodeBox
    title: str
    label: list[str]  # the lines that name the branch
    detail: str  # its rows and, at a split, their leading class
    width: int
    children: list["Placed"]
    x: int = 0  # of the box's centre; until the layout ends, from its parent's

    @property
    def y(self) -> int:
        return MARGIN + self.box.depth * LEVEL

    @property
    def half_width(self) -> int:
        """The room that it needs on each side of its centre."""
        widest = max([self.width, *(cell_len(line) * SMALL_CELL for line in self.label)])
        return math.ceil((widest + MARGIN) / 2)


def svg(model: Model, tree: int, max_depth: int | None = None) -> str:
    return _drawn(model, tree, *_layout(model, boxes(model, tree, max_depth)))


def overview(model: Model, width: int, has_caption: bool = True) -> str:
    """As much of the first tree as fits a width, the splits with most rows first."""
    for count in range(OVERVIEW_BOXES, 2, -2):
        placed, needed = _layout(model, boxes(model, 0, OVERVIEW_DEPTH, count))
        if needed <= width or len(placed) > count:
            break
    return _drawn(model, 0, placed, needed, has_caption)


def _drawn(
    model: Model, tree: int, placed: list[Placed], width: int, has_caption: bool = True
) -> str:
    caption = _caption(model, tree)
    if any(entry.box.kind == "cut" for entry in placed):
        caption += "; dashed tests go on below"
    legend, legend_end = [], float(MARGIN)
    if has_caption and len(model.schema.classes) <= MAX_LEGEND_CLASSES:
        for number, name in enumerate(_class_names(model, LABEL_CELLS)):
            legend.append((legend_end, class_colour(number), name))
            legend_end += 30 + cell_len(name) * SMALL_CELL
    caption_end = cell_len(caption) * SMALL_CELL + 2 * MARGIN
    whole = math.ceil(max(width, legend_end, caption_end * has_caption))
    for entry in placed:
        entry.x += (whole - width) // 2
    return markup(
        "report/tree.svg.j2",
        placed=placed,
        caption=caption,
        has_caption=has_caption,
        class_colour=class_colour,
        legend=legend,
        box_height=BOX_HEIGHT,
        width=whole,
        height=max(entry.y for entry in placed)
        + BOX_HEIGHT
        + 18
        + 20 * (has_caption + bool(legend)),
    )


def dot(model: Model, tree: int, max_depth: int | None = None) -> str:
    return render(
        "report/tree.dot.j2",
        boxes=boxes(model, tree, max_depth),
        caption=_caption(model, tree),
        quoted=_quoted,
    )


def _caption(model: Model, tree: int) -> str:
    if not model.has_trees:
        raise InputError("the model is a linear term, with no tree to draw. Show it as text.")
    which = f", tree {tree}" if len(model.roots) > 1 else ""
    return visible(f"{model.schema.label}: {describe.summary(model)}{which}")


def _quoted(*lines: str) -> str:
    """A DOT string. Graphviz reads backslashes and HTML entities inside one."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(visible(line).translate(escapes) for line in lines if line) + '"'


def _layout(model: Model, ordered: list[NodeBox]) -> tuple[list[Placed], int]:
    """Reingold-Tilford layout: each parent centred over its subtrees. Also gives the width."""
    titles = short_names((visible(box.title) for box in ordered), MAX_TITLE_CELLS)
    labels = {key: lines for box in ordered for key, lines in _branch_labels(box).items()}
    classes = _class_names(model, LEADING_CELLS)
    sized: dict[int, Placed] = {}
    contours: dict[int, np.ndarray] = {}  # of a subtree: its left and right edge at each level
    for box in reversed(ordered):
        children = [sized[id(child)] for child in box.children]
        title, detail = titles[visible(box.title)], _detail(box, classes)
        width = round(max(cell_len(title) * CELL, cell_len(detail) * SMALL_CELL, 40)) + 20
        entry = sized[id(box)] = Placed(
            box, title, labels.get(id(box), []), detail, width, children
        )
        below = _pack(children, [contours.pop(id(child)) for child in box.children])
        contours[id(box)] = np.concatenate([[[-entry.half_width, entry.half_width]], below])
    placed, (contour,) = [sized[id(box)] for box in ordered], contours.values()
    placed[0].x = MARGIN - int(contour.min())
    for entry in placed:
        for child in entry.children:
            child.x += entry.x
    return placed, int(np.ptp(contour)) + 2 * MARGIN


def _pack(children: list[Placed], contours: list[np.ndarray]) -> np.ndarray:
    """Set each child as near to those before it as their contours allow. Gives their contour."""
    if not children:
        return np.empty((0, 2), int)
    joined = contours[0]
    for child, contour in zip(children[1:], contours[1:], strict=True):
        shared = min(len(joined), len(contour))
        child.x = int((joined[:shared, 1] - contour[:shared, 0]).max())
        joined = np.concatenate([joined, contour[shared:] + child.x])
        joined[:shared, 1] = contour[:shared, 1] + child.x
    middle = children[-1].x // 2
    for child in children:
        child.x -= middle
    return joined - middle


def _branch_labels(split: NodeBox) -> dict[int, list[str]]:
    """By the id of each child: its condition without the feature's name, on up to two lines."""
    conditions = [
        visible(child.condition.removeprefix(f"{split.title} ").removeprefix("= "))
        for child in split.children
    ]
    short, labels = short_names(conditions, 2 * LABEL_CELLS), {}
    for child, condition in zip(split.children, conditions, strict=True):
        lines = textwrap.wrap(short[condition], LABEL_CELLS)
        labels[id(child)] = lines if len(lines) <= 2 else chop_cells(short[condition], LABEL_CELLS)
    return labels


def _class_names(model: Model, cells: int) -> list[str]:
    names = [visible(str(label)) for label in leaf_classes(model)]
    return list(map(short_names(names, cells).__getitem__, names))


def _detail(box: NodeBox, classes: list[str]) -> str:
    if box.kind == "leaf" or box.leading is None:
        return box.support
    return f"{box.support}, {int(100 * dict(box.shares)[box.leading])}% {classes[box.leading]}"
