"""A model's answers for a table, as lines or as a CSV file."""

import csv
import io
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from id3gen.analysis.drift import drift
from id3gen.analysis.sensor_faults import sensor_faults
from id3gen.common import outputs
from id3gen.common.files import StrPath, write_atomically
from id3gen.common.options import parse_options
from id3gen.data.loading import load_extracted
from id3gen.data.options import FileOptions
from id3gen.model.links import float_probabilities
from id3gen.model.load import as_model
from id3gen.model.model import Model
from id3gen.model.schema import category_key
from id3gen.model.windows.trigger import firings
from id3gen.training.options import PredictOptions

PROBABILITY_STEPS = 10_000
# Where a spreadsheet would see a formula. Some split cells at semicolons; a lone sign is safe.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=\s*[=+\-@].)", re.DOTALL)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Predictions:
    model: Model
    matrix: np.ndarray
    answers: np.ndarray
    probabilities: np.ndarray | None
    from_faults: np.ndarray  # which rows are windows with a missing or saturated reading
    # Where rows are events: the sample on which each fired, from 0, and its recording, from 1.
    places: dict[str, np.ndarray] = field(default_factory=dict)

    def lines(self) -> str:
        """One row a line, between tabs: an event's sample, the prediction, then any scores."""
        columns = [self.places["sample"].astype(str).tolist()] if self.places else []
        columns += self._columns(_escape_line_breaks)
        if self.model.schema.novelty == "anomaly":
            columns += self._novelty(_escape_line_breaks).values()
        return "\n".join(map("\t".join, zip(*columns, strict=True)))

    def csv(self) -> str:
        """An event's place, the prediction, any probabilities, and whether it is a fallback."""
        schema, text = self.model.schema, io.StringIO()
        classes = () if self.probabilities is None else schema.classes
        novelty = self._novelty(_escape_formula) if schema.novelty else {}
        shares = (f"p({label})" for label in classes)
        header = [*self.places, schema.label, *shares, *novelty, "fallback"]
        fallbacks = (self.model.fallbacks(self.matrix) | self.from_faults).astype(int).tolist()
        writer = csv.writer(text)
        writer.writerow(map(_escape_formula, header))
        places = (column.tolist() for column in self.places.values())
        columns = *places, *self._columns(_escape_formula), *novelty.values(), fallbacks
        writer.writerows(zip(*columns, strict=True))
        return text.getvalue()

    def _novelty(self, escape: Callable[[str], str]) -> dict[str, list[str]]:
        scores, _, furthest = self.model.novelty(self.matrix)
        columns = {"anomaly_score": scores.astype(str).tolist()}
        if furthest is not None:
            names = np.array([*map(escape, self.model.schema.names)], object)
            columns["furthest_input"] = names[furthest].tolist()
        return columns

    def _columns(self, escape: Callable[[str], str]) -> Iterator[list[str]]:
        # Each distinct value is formatted once, which is far quicker than formatting each row.
        distinct, which = np.unique(self.answers, return_inverse=True)
        texts = [escape(str(value)) for value in self.model.decode(distinct)]
        yield np.array(texts, object)[which].tolist()
        if self.probabilities is not None:
            steps = range(PROBABILITY_STEPS + 1)
            formatted = np.array([f"{step / PROBABILITY_STEPS:.4f}" for step in steps], object)
            for column in self.probabilities.T:
                yield formatted[np.rint(column * PROBABILITY_STEPS).astype(int)].tolist()


def predict(
    model: Model | StrPath, data: Any, *, force: bool = False, **options: Any
) -> np.ndarray:
    """Implements `id3gen.predict`."""
    result = predict_table(model, data, options, force)
    if result.probabilities is None:
        return result.model.decode(result.answers)
    return result.probabilities


def predict_table(
    source: Model | StrPath, data: Any, options: dict[str, Any], force: bool = False
) -> Predictions:
    chosen, reading = parse_options(options, PredictOptions, FileOptions)
    model = as_model(source)
    kind = outputs.predictions(model.schema.answers)
    outputs.check_output(chosen.output, kind, source, data, force=force)
    extracted = load_extracted(data, model.schema, reading)
    matrix, samples = extracted.matrix, extracted.samples
    from_faults = model.extractor.fallbacks(model.schema, extracted)
    drifted = [] if model.schema.novelty else drift(model, matrix)  # Its answers say as much.
    for finding in drifted + sensor_faults(from_faults):
        if finding.kind != "unseen-category":  # The reader has already warned of each value.
            log.warning("%s", finding)
    places = {}
    if samples and model.schema.window and model.schema.window.trigger:
        windows, fired_on, answers = firings(model, matrix, samples)
        matrix, from_faults = matrix[windows], from_faults[windows]
        places["sample"] = samples.as_given(fired_on)
        places["recording"] = samples.recording_of(fired_on) + 1
    else:
        answers = model.final_answers(extracted)
    probabilities = None
    if chosen.probabilities:
        probabilities = float_probabilities(model, model.scores(matrix))
    result = Predictions(model, matrix, answers, probabilities, from_faults, places)
    if chosen.output:
        write_atomically(chosen.output, result.csv())
    return result


def _escape_line_breaks(text: str) -> str:
    return "\\n".join(text.replace("\t", "\\t").splitlines())


def _escape_formula(text: str) -> str:
    """Quote text that a spreadsheet would run as a formula. Numbers stay as they are."""
    return _FORMULA.sub("'", text) if isinstance(category_key(text), str) else text
