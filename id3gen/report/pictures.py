"""One tree drawn as SVG, or described for Graphviz."""

import math
import textwrap
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size

from id3gen.codegen.rendering import render
from id3gen.model import describe
from id3gen.model.model import Model
from id3gen.report.boxes import Box, boxes, class_colour
from id3gen.report.markup import markup, visible

# In pixels. Text is measured in terminal cells, as no font is at hand.
CELL = 7.4
SMALL_CELL = 6.3
BOX_HEIGHT = 48
LEVEL = 104
MARGIN = 12
MAX_TITLE_CELLS = 30
LABEL_CELLS = 22
MAX_LEGEND_CLASSES = 10


@dataclass
class Placed:
    box: Box
    title: str
    label: list[str]  # the lines that name the branch
    width: float
    room: float  # the width of its whole subtree
    children: list["Placed"]
    left: float = MARGIN  # of that room
    x: float = 0  # of the box's centre

    @property
    def y(self) -> int:
        return MARGIN + self.box.depth * LEVEL


def svg(model: Model, tree: int, max_depth: int | None = None, max_boxes: float = math.inf) -> str:
    placed = _layout(boxes(model, tree, max_depth, max_boxes))
    caption = _caption(model, tree)
    legend, legend_end = [], float(MARGIN)
    if len(model.schema.classes) <= MAX_LEGEND_CLASSES:
        for number, label in enumerate(model.schema.classes):
            name = _shortened(visible(str(label)), LABEL_CELLS)
            legend.append((legend_end, class_colour(number), name))
            legend_end += 30 + cell_len(name) * SMALL_CELL
    widths = placed[0].room, legend_end, cell_len(caption) * SMALL_CELL
    return markup(
        "report/tree.svg.j2",
        placed=placed,
        caption=caption,
        legend=legend,
        box_height=BOX_HEIGHT,
        width=math.ceil(max(widths)) + 2 * MARGIN,
        height=max(entry.y for entry in placed) + BOX_HEIGHT + (58 if legend else 38),
    )


def dot(model: Model, tree: int, max_depth: int | None = None) -> str:
    return render(
        "report/tree.dot.j2",
        boxes=boxes(model, tree, max_depth),
        caption=_caption(model, tree),
        quoted=_quoted,
    )


def _caption(model: Model, tree: int) -> str:
    which = f", tree {tree}" if len(model.roots) > 1 else ""
    return visible(f"{model.schema.label}: {describe.summary(model)}{which}")


def _quoted(*lines: str) -> str:
    """A DOT string. Graphviz reads backslashes and HTML entities inside one."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(visible(line).translate(escapes) for line in lines if line) + '"'


def _layout(ordered: list[Box]) -> list[Placed]:
    """Give each subtree a column of its own, and centre each test over its children."""
    parents = {id(child): box for box in ordered for child in box.children}
    sized: dict[int, Placed] = {}
    for box in reversed(ordered):
        children = [sized[id(child)] for child in box.children]
        sized[id(box)] = _sized(box, parents.get(id(box), box).title, children)
    placed = [sized[id(box)] for box in ordered]
    for entry in placed:
        left = entry.left + (entry.room - sum(child.room for child in entry.children)) / 2
        for child in entry.children:
            child.left = left
            left += child.room
    for entry in reversed(placed):
        entry.x = entry.left + entry.room / 2
        if entry.children:
            middle = (entry.children[0].x + entry.children[-1].x) / 2
            slack = (entry.room - _own_room(entry.width, entry.label)) / 2
            entry.x = min(max(middle, entry.x - slack), entry.x + slack)
        entry.x = round(entry.x)
    return placed


def _sized(box: Box, tested: str, children: list[Placed]) -> Placed:
    title = _shortened(visible(box.title), MAX_TITLE_CELLS)
    words = visible(box.condition.removeprefix(f"{tested} ").removeprefix("= "))
    label = textwrap.wrap(words, LABEL_CELLS, max_lines=2, placeholder=" …")
    width = round(max(cell_len(title) * CELL, len(box.support) * SMALL_CELL, 40)) + 20
    room = max(_own_room(width, label), sum(child.room for child in children))
    return Placed(box, title, label, width, room, children)


def _own_room(width: float, label: list[str]) -> float:
    return max([width, *(cell_len(line) * SMALL_CELL for line in label)]) + MARGIN


def _shortened(text: str, cells: int) -> str:
    return text if cell_len(text) <= cells else set_cell_size(text, cells - 1) + "…"
