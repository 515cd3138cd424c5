"""The linear term in words: its weights, and what each input adds for one row."""

import numpy as np

from id3gen.model import describe
from id3gen.model.linear import MAX_LEVEL, Linear
from id3gen.model.model import Model
from id3gen.report.markup import visible
from id3gen.report.metrics import columns

MAX_CONTRIBUTIONS = 10


def weights_note(model: Model) -> str:
    what = f"the score against {model.schema.classes[0]}'s" if model.schema.classes else "the value"
    return (
        f"Each input adds (reading - centre) times its weight to {what}. "
        "A reading is held within its limits, and a missing one adds nothing."
    )


def weights_table(model: Model, linear: Linear) -> list[list[str]]:
    """A heading, then a row for each input, in the inputs' own units, the weightiest first."""
    outputs = [str(label) for label in model.schema.classes[1:]] or ["weight"]
    table = [["input", "centre", "limits", *outputs]]
    for at in np.argsort(-linear.spreads(model.schema.outputs), kind="stable"):
        zero, exponent = float(linear.zeros[at]), int(linear.exponents[at])
        low, centre, high = np.ldexp([zero - MAX_LEVEL, zero, zero + MAX_LEVEL], -exponent)
        weights = np.ldexp(linear.weights[at].astype(float), model.exponent + exponent)
        name = model.schema.features[linear.inputs[at]].name
        limits = f"{low:.7g} to {high:.7g}"
        table.append([name, f"{centre:.7g}", limits, *(f"{weight:+.3g}" for weight in weights)])
    return table


def weight_lines(model: Model) -> list[str]:
    """The section of `show` for the linear term, if there is one."""
    if not model.linear:
        return []
    starts = np.ldexp(model.bias.astype(float), model.exponent)
    starts = starts[1:] - starts[0] if model.schema.classes else starts
    table = weights_table(model, model.linear)
    table.append(["(constant)", "", "", *(f"{start:+.4g}" for start in starts)])
    return ["", "Linear term", visible(weights_note(model)), _columns(table)]


def contribution_lines(model: Model, row: np.ndarray) -> list[str]:
    """The inputs that add most to the value, or to the answer's lead over the next class."""
    linear, schema = model.linear, model.schema
    if not linear:
        return []
    by_output = linear.weights_by_output(schema.outputs)
    weights, heading = by_output[:, 0], f"Linear term: what it adds to {schema.label}"
    if schema.classes:
        first, second = np.argsort(-model.scores(row[None])[0], kind="stable")[:2]
        weights = by_output[:, first] - by_output[:, second]
        heading = (
            f"Linear term: what it adds to the log-odds of {schema.classes[first]} "
            f"against {schema.classes[second]}"
        )
    added = np.ldexp(linear.levels(schema, row[None])[0] * weights, model.exponent)
    order = np.argsort(-np.abs(added), kind="stable")
    table = [["input", "reading", "adds"]]
    for at in order[:MAX_CONTRIBUTIONS]:
        feature, value = schema.features[linear.inputs[at]], row[linear.inputs[at]]
        table.append([feature.name, describe.reading(feature, value), f"{added[at]:+z.4g}"])
    if len(rest := order[MAX_CONTRIBUTIONS:]):
        table.append([f"{len(rest):,} more", "", f"{added[rest].sum():+z.4g}"])
    return ["", visible(heading), _columns([*table, ["in all", "", f"{added.sum():+z.4g}"]])]


def _columns(table: list[list[str]]) -> str:
    return columns([list(map(visible, row)) for row in table])
