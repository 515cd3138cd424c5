"""An anomaly score in words: how well it did, what its centres are, and why one row has its own."""

import numpy as np

from id3gen.model import describe
from id3gen.model.centres import SKIPPED, UNEXPECTED, Centres
from id3gen.model.model import Model
from id3gen.report.markup import visible
from id3gen.report.metrics import columns

MAX_GAPS, MAX_CENTRE_INPUTS = 10, 12


def how_it_scores(model: Model) -> str:
    centres = model.centres
    if not centres:
        score = f"{model.bias[0]} plus one leaf from each tree"
    elif model.link == "nearest":
        score = "the distance to the nearest of the centres that the trees name"
    else:
        score = "the distance to the nearest centre of the likeliest class"
        score += ", plus more if that class barely leads" * bool(centres.doubt_weight)
    answer = model.schema.answers[-1]
    return f"The anomaly score is {score}. Above {model.threshold:,} the answer is {answer}."


def centres_table(model: Model, centres: Centres) -> list[list[str]]:
    """A heading, then each centre in the inputs' own units. Of many, those that differ most."""
    shown = np.sort(np.argsort(-centres.coordinates.std(axis=0), kind="stable")[:MAX_CENTRE_INPUTS])
    per_class = len(centres) // model.schema.outputs
    table = [["centre", *(model.schema.names[index] for index in centres.inputs[shown])]]
    for number, coordinates in enumerate(centres.coordinates):
        of_class = f" ({model.schema.classes[number // per_class]})" * (model.link != "nearest")
        cells = (_usual(model, centres, at, coordinates[at]) for at in shown)
        table.append([f"{number}{of_class}", *cells])
    return table


def centre_lines(model: Model) -> list[str]:
    """The section of `show` for the centres, if there are any."""
    if not model.centres:
        return []
    count = len(model.centres.inputs)
    some = f", in {MAX_CENTRE_INPUTS} of their {count} inputs" * (count > MAX_CENTRE_INPUTS)
    return ["", f"Centres{some}", _text(centres_table(model, model.centres))]


def score_lines(model: Model, row: np.ndarray) -> list[str]:
    """One row's anomaly score, and the inputs that add most to it."""
    if not model.schema.novelty:
        return []
    scores, nearest, _ = model.novelty(row[None])
    lines = ["", how_it_scores(model), f"This row scores {scores[0]:,}."]
    if not (centres := model.centres) or nearest is None:
        return lines
    levels, centre = centres.levels(model.schema, row[None]), nearest[0]
    added = centres.gaps(levels, nearest)[0] ** 2.0
    order = np.argsort(-added, kind="stable")[:MAX_GAPS]
    table = [["input", "reading", f"at centre {centre}", "adds"]]
    for at in order:
        feature, usual = model.schema.features[centres.inputs[at]], centres.coordinates[centre, at]
        reading = describe.reading(feature, row[centres.inputs[at]])
        reading += " (never seen)" * bool(levels[0, at] == UNEXPECTED)
        table.append(
            [feature.name, reading, _usual(model, centres, at, usual), f"{added[at]:,.0f}"]
        )
    if rest := round(scores[0] - added[order].sum()):
        table.append(["(the rest)", "", "", f"{rest:,}"])
    return [*lines, _text(table)]


def _usual(model: Model, centres: Centres, at: int, coordinate: int) -> str:
    """A coordinate as a reading, or as the category nearest to it."""
    feature = model.schema.features[centres.inputs[at]]
    if feature.is_categorical:
        table = np.array(centres.category_levels[at - centres.numeric_count])
        gaps = np.where(table == SKIPPED, np.inf, np.abs(table - coordinate))
        return describe.reading(feature, int(gaps.argmin()))
    exponent = int(centres.exponents[at])
    step = 2.0**-exponent
    level = centres.unfactored(np.array(coordinate))[at] + centres.zeros[at]
    value = level * step + (not feature.is_float) * max(step - 1, 0) / 2
    digits = max(int(np.log10(max(abs(value) / step, 1))) + 2, 4)  # enough to tell levels apart
    return f"{value:.{digits}g}"


def _text(table: list[list[str]]) -> str:
    return columns([list(map(visible, row)) for row in table])
