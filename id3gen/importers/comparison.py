"""Comparing a converted model with its source, on sample rows and on boundary vectors."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from id3gen.analysis.vectors import model_vectors
from id3gen.importers import reference_predictor
from id3gen.importers.inputs.column_map import ColumnMap
from id3gen.importers.inputs.sample import Sample
from id3gen.importers.inputs.transform import InputTransform
from id3gen.importers.quantize.linear import LinearQuantizer
from id3gen.importers.quantize.quantizer import MAX_BITS, LeafQuantizer
from id3gen.importers.source import SourceModel, UnsupportedModel, as_input_error
from id3gen.model.about import Conversion
from id3gen.model.links import POWER_ERROR, SIGMOID_ERROR
from id3gen.model.model import Model
from id3gen.model.table.encode import encode_table
from id3gen.model.table.table import counted
from id3gen.model.tasks import TaskName

log = logging.getLogger(__name__)

MAX_VECTORS, MIN_VECTORS, MAX_TRAVERSALS = 4_000, 500, 400_000
SMALL_SAMPLE = 100
TIE_MARGIN = 2.0**-21  # Scores this close can have equal probabilities in float32.
MAX_ROUNDED_SHARE = 0.001  # of sample rows that rounding a reading to float32 may change

Quantizer = LeafQuantizer | LinearQuantizer
# The rows that differ, those of them that are no near tie, and the task's own figures.
Differences = tuple[np.ndarray, np.ndarray, Conversion]


@dataclass(frozen=True, eq=False)
class ReferenceSet:
    """Rows, and the source's prediction for each."""

    rows: np.ndarray  # The sample rows and then the boundary vectors, as the schema's matrix.
    answers: np.ndarray  # The source's class numbers or values; under the exp2 link, their log2.
    sample_count: int
    predict: Callable[[np.ndarray], np.ndarray]  # Such answers, for any rows of that matrix.

    @property
    def representative(self) -> slice:
        """The rows most like real input: the sample, or all rows if the sample is small."""
        return slice(self.sample_count if self.sample_count >= SMALL_SAMPLE else None)


def build_reference_set(
    source: SourceModel,
    column_map: ColumnMap,
    sample: Sample,
    inputs: InputTransform,
    draft: Model,
    ranges: dict[int, tuple[float, float]] | None = None,
) -> ReferenceSet:
    """Get the source's predictions. The boundary vectors come from the splits of `draft`.

    They stay within the `ranges` of those features that have one.
    """

    def in_score_units(answers: np.ndarray) -> np.ndarray:
        return np.log2(answers, dtype=np.float64) if source.link == "exp2" else answers

    def predict(matrix: np.ndarray) -> np.ndarray:
        if not len(matrix):
            return np.empty(0, int)
        if source.predict is None:
            return in_score_units(reference_predictor.answers(source, inputs.columns(matrix)))
        with column_map.skip_validation():
            return in_score_units(source.predict(inputs.rows(matrix)))

    rows = encode_table(draft.schema, sample.table)
    max_vectors = int(np.clip(MAX_TRAVERSALS // len(draft.roots), MIN_VECTORS, MAX_VECTORS))
    vectors = draft.schema.from_records(model_vectors(draft, max_vectors))
    for index, (low, high) in (ranges or {}).items():
        is_special = np.isin(vectors[:, index], inputs.special_values(index))
        vectors[~is_special, index] = vectors[~is_special, index].clip(low, high)
    if not inputs.accepts_missing:
        vectors = _without_nan(vectors, inputs)
    with as_input_error("the model itself"):
        if sample.usable_as_given and source.predict and len(rows):
            given = column_map.to_model(sample.given) if column_map.to_model else sample.given
            answers = np.append(in_score_units(source.predict(given)), predict(vectors))
        else:
            answers = np.append(predict(rows), predict(vectors))
    return ReferenceSet(np.concatenate([rows, vectors]), answers, len(rows), predict)


def _without_nan(vectors: np.ndarray, inputs: InputTransform) -> np.ndarray:
    """Replace each reading that would reach the trees as NaN, which the source refuses."""
    features = inputs.schema.features
    category_counts = np.array([len(feature.categories) or np.inf for feature in features])
    is_suspect = np.isnan(vectors) | (vectors >= category_counts)
    is_suspect[:, [pieces.feature for pieces in inputs.pieces]] = True  # It may leave a domain.
    row, column = np.nonzero(is_suspect[:, inputs.feature_of])
    feature = inputs.feature_of[column]
    is_nan = np.isnan(inputs.values(column, vectors[row, feature]))
    ordinary = np.array(
        [1 if each.high is None and not each.categories else each.high or 0 for each in features]
    )
    vectors[row[is_nan], feature[is_nan]] = ordinary[feature[is_nan]]
    return vectors


def compare(
    model: Model, answers: np.ndarray, quantizer: Quantizer, reference: ReferenceSet
) -> Conversion:
    """Compare `answers`, the model's for the reference rows, and refuse a real difference.

    One that only rounding causes, in a near tie, is logged.
    """
    sample_count = reference.sample_count
    comparison = _COMPARISONS[model.schema.task.name]
    differs, is_real, errors = comparison(model, answers, quantizer, reference)
    # A float64 reading may be nearer to a threshold than a float32 can show.
    suspects = np.flatnonzero(is_real[:sample_count])
    if 0 < len(suspects) <= MAX_ROUNDED_SHARE * sample_count:
        rows = reference.rows[suspects]
        rounded = replace(reference, rows=rows, answers=reference.predict(rows))
        is_real[suspects] = comparison(model, answers[suspects], quantizer, rounded)[1]
    if is_real.any():
        raise UnsupportedModel(
            f"the converted model would differ from its source {_where(is_real, sample_count)} "
            "If readings have more digits than a float holds, give --type int32 or subtract an "
            "offset and fit again. Otherwise the model has a setting that id3gen cannot convert."
        )
    result: Conversion = {"leaf_bits": int(model.values.max()).bit_length()}
    result |= errors
    result |= {
        "sample_rows": sample_count,
        "sample_differences": int(differs[:sample_count].sum()),
        "boundary_vectors": len(differs) - sample_count,
        "boundary_differences": int(differs[sample_count:].sum()),
    }
    if differs.any():
        log.warning(f"rounding changes the source's answer {_where(differs, sample_count)}")
    return result


def _where(differs: np.ndarray, sample_count: int) -> str:
    rows, vectors = differs[:sample_count], differs[sample_count:]
    first = f" The first is sample row {rows.argmax()}." if rows.any() else ""
    return (
        f"on {rows.sum():,} of {counted(len(rows), 'sample row')} and {vectors.sum():,} of "
        f"{counted(len(vectors), 'boundary vector')}.{first}"
    )


def _compare_classes(
    model: Model, answers: np.ndarray, quantizer: Quantizer, reference: ReferenceSet
) -> Differences:
    differs = answers != reference.answers
    is_real = differs.copy()
    if differs.any():
        precise = quantizer.quantize(MAX_BITS)
        scores = precise.scores(reference.rows[differs]) * quantizer.scale(precise)
        shortfall = scores.max(axis=1) - scores[np.arange(len(scores)), reference.answers[differs]]
        noise = 2 * (quantizer.rounding_error(precise) + quantizer.summation_error)
        is_real[differs] = shortfall > noise + TIE_MARGIN
    return differs, is_real, {}


def _compare_values(
    model: Model, answers: np.ndarray, quantizer: Quantizer, reference: ReferenceSet
) -> Differences:
    errors, bound = _errors_and_bound(model, answers, quantizer, reference)
    differs, largest = ~(errors <= bound), float(errors.max(initial=0))
    is_real = differs.copy()
    if model.link == "exp2":
        return differs, is_real, {"relative_error_bound": bound, "largest_relative_error": largest}
    if model.link == "median" and differs.any():
        leaves = model.leaf[model.leaves(reference.rows[differs])]
        values = (model.values[leaves, 0] + model.bias) * quantizer.scale(model)
        is_real[differs] = ~_is_median(values - reference.answers[differs, None], bound, model)
    return differs, is_real, {"error_bound": bound, "largest_error": largest}


def _is_median(offsets: np.ndarray, bound: float, model: Model) -> np.ndarray:
    """Whether 0 is a weighted median of each row of `offsets`, allowing for rounded weights."""
    weights = np.array(model.weights)
    heavier_side = np.maximum((offsets < -bound) @ weights, (offsets > bound) @ weights)
    return (heavier_side <= weights.sum() / 2 + len(weights)) & (abs(offsets) <= bound).any(axis=1)


_COMPARISONS: dict[TaskName, Callable[..., Differences]] = {
    "classify": _compare_classes,
    "regress": _compare_values,
}


def _errors_and_bound(
    model: Model, answers: np.ndarray, quantizer: Quantizer, reference: ReferenceSet
) -> tuple[np.ndarray, float]:
    """Each row's error, and a bound for any input. Under the exp2 link both are relative."""
    values = model.decode(answers).astype(np.float64)
    bound = quantizer.rounding_error(model) + quantizer.summation_error
    if model.link == "exp2":
        errors = np.nan_to_num(np.abs(values / np.exp2(reference.answers) - 1))
        return errors, 2**bound - 1 + 2 * POWER_ERROR  # The source's own exponential rounds too.
    if model.link == "sigmoid":  # Its slope is at most ln(2) / 4, and the source's rounds too.
        return np.abs(values - reference.answers), float(bound * np.log(2) / 4 + 2 * SIGMOID_ERROR)
    largest = np.abs(model.score_bounds).max() * quantizer.scale(model)
    return np.abs(values - reference.answers), bound + float(largest) * 2.0**-24


def summary(model: Model) -> str:
    """A few lines on the converted model and its agreement with the source."""
    found = model.about["conversion"]

    def agreeing(differences: int, total: int, noun: str) -> str:
        return f"{total - differences:,} of {counted(total, noun)}"

    rows = agreeing(found["sample_differences"], found["sample_rows"], "sample row")
    vectors = agreeing(found["boundary_differences"], found["boundary_vectors"], "boundary vector")
    lines = [
        f"{model.about['algorithm']}: {counted(len(model.roots), 'tree')}, "
        f"{counted(len(model.feature), 'node')}, {found['leaf_bits']}-bit leaf values.",
        f"Agrees with the source on {f'{rows} and ' * bool(found['sample_rows'])}{vectors}.",
    ]
    for kind, bound, largest in (
        ("error", found.get("error_bound"), found.get("largest_error")),
        ("relative error", found.get("relative_error_bound"), found.get("largest_relative_error")),
    ):
        if bound is not None:
            lines.append(
                f"The {kind} is at most {bound:.3g} for any input; "
                f"the largest seen was {largest:.3g}."
            )
    return "\n".join(lines)
