"""A model as an outline, as rules or as a picture."""

from pathlib import Path
from typing import Any

from id3gen.common import outputs
from id3gen.common.errors import InputError
from id3gen.common.files import StrPath, write_atomically
from id3gen.common.options import parse_options
from id3gen.model import describe
from id3gen.model.load import as_model
from id3gen.model.model import Model
from id3gen.report.markup import visible
from id3gen.report.novelty import centre_lines, how_it_scores
from id3gen.report.options import Format, ShowOptions
from id3gen.report.views import pictures
from id3gen.report.views.linear import weight_lines
from id3gen.report.views.rules import rules

SUFFIXES: dict[str, Format] = {
    "": "text",
    ".txt": "text",
    ".svg": "svg",
    ".dot": "dot",
    ".gv": "dot",
}


def show(model: Model | StrPath, *, force: bool = False, **options: Any) -> str:
    """The model as text, rules, SVG or DOT. Keywords are the options of `id3gen show`."""
    (wanted,) = parse_options(options, ShowOptions)
    form = wanted.format or _format_of(wanted.output or "")
    kind = {"svg": outputs.TREE_SVG, "dot": outputs.TREE_DOT}.get(form, outputs.TREE_TEXT)
    outputs.check_output(wanted.output, kind, model, force=force)
    model = as_model(model)
    if (wanted.tree or 0) >= len(model.roots):
        raise InputError(f"there is no tree {wanted.tree}. The last is {len(model.roots) - 1}.")
    if form in ("svg", "dot"):
        draw = pictures.svg if form == "svg" else pictures.dot
        text = draw(model, wanted.tree or 0, wanted.max_depth).rstrip("\n")
    else:
        text = "\n".join(map(visible, _lines(model, form, wanted)))
    if wanted.output:
        write_atomically(wanted.output, text + "\n")
    return text


def how_trees_combine(model: Model) -> str:
    if model.schema.novelty == "anomaly":
        return how_it_scores(model)
    if model.linear:
        parts = "the linear term" + " plus one leaf from each tree" * model.has_trees
        if model.schema.task.has_classes:
            return f"A class's score is {parts}, and the highest score wins."
        return f"The answer is {parts}."
    if model.link == "share":
        return "Each tree votes, and the class with the most votes wins."
    if model.link == "sigmoid":
        start = model.decode(model.bias)[0]
        return f"The answer starts at {start:.6g}, and one leaf from each tree multiplies its odds."
    if model.link == "median":
        return "The answer is the weighted median of one leaf from each tree."
    if not model.schema.task.has_classes:
        start, joined = model.decode(model.bias)[0], "times" if model.link == "exp2" else "plus"
        return f"The answer is {start:.6g} {joined} one leaf from each tree."
    return "Each tree adds to the classes' scores, and the highest score wins."


def _format_of(output: str) -> Format:
    suffix = Path(output).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(
            f"cannot tell what to write to {output}. Use .svg, .dot or .txt, or give --format."
        )
    return SUFFIXES[suffix]


def _lines(model: Model, form: Format, wanted: ShowOptions) -> list[str]:
    view = rules if form == "rules" else describe.outline
    lines = [f"{model.schema.label}: {describe.summary(model)}"]
    lines += [] if model.is_single_tree else [how_trees_combine(model)]
    lines += [how_it_scores(model)] if model.schema.novelty == "unknown" else []
    terms = "\n".join([*centre_lines(model), *weight_lines(model)]).splitlines()
    lines += terms if wanted.tree is None else []
    if model.is_single_tree:
        return [*lines, "", *view(model, 0, wanted.max_depth)]
    if not model.has_trees:
        return lines
    for tree in range(len(model.roots)) if wanted.tree is None else [wanted.tree]:
        lines += ["", f"Tree {tree}", *view(model, tree, wanted.max_depth)]
    return lines
