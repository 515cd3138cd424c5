"""Converting a model from another library, the source, into a Model.

The steps: read its trees, fold its preprocessing into the thresholds, quantize its leaf values, and
compare the result with the source.
"""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from id3gen.common.errors import InputError
from id3gen.common.files import StrPath
from id3gen.common.options import parse_options
from id3gen.common.progress import progress
from id3gen.importers import comparison
from id3gen.importers.estimators import read_estimator
from id3gen.importers.files import read_source
from id3gen.importers.inputs.category_names import category_names
from id3gen.importers.inputs.column_map import ColumnMap
from id3gen.importers.inputs.features import raw_features
from id3gen.importers.inputs.folding import fold
from id3gen.importers.inputs.linear_folding import fold_terms
from id3gen.importers.inputs.sample import Sample, read_sample
from id3gen.importers.inputs.transform import InputTransform
from id3gen.importers.inputs.window_features import behind_push, window_rows
from id3gen.importers.options import ImportOptions
from id3gen.importers.quantize import bit_width
from id3gen.importers.quantize.linear import LINEAR_BITS, LinearQuantizer
from id3gen.importers.quantize.median import MedianQuantizer
from id3gen.importers.quantize.quantizer import LeafQuantizer
from id3gen.importers.source import SourceModel, UnsupportedModel
from id3gen.model import schema
from id3gen.model.about import About, Conversion
from id3gen.model.load import as_model
from id3gen.model.model import Model
from id3gen.model.table.columns import parse_number
from id3gen.model.table.encode import encode_table
from id3gen.model.table.table import counted, distinct_names
from id3gen.model.validate import validate

DRAFT_BITS = 16  # of the model from which boundary vectors are made; only its splits matter
FINITE = (-1e18, 1e18)  # A linear source gives NaN for infinity, even where its weight is 0.


def convert(estimator: Any, X: Any = None, **options: Any) -> Model:
    """A Model that answers as a fitted scikit-learn, XGBoost or LightGBM model does.

    `X` is sample rows, which give the input types and are compared on both. Keywords are the
    options of `id3gen import`. The comparison's result is in `model.about["conversion"]`.
    """
    settings, windows = _settings(options)
    with np.errstate(all="ignore"):  # Infinities and NaN are ordinary readings here.
        return _convert(*_read_checked(estimator, settings), X, settings, windows)


def import_model(path: StrPath, X: Any = None, **options: Any) -> Model:
    """Like `convert`, for an XGBoost, LightGBM or ONNX file."""
    settings, windows = _settings(options)
    with np.errstate(all="ignore"), progress(f"Importing {path}"):
        source, column_map = read_source(path, settings.iterations, _missing_number(settings))
        return _convert(source, column_map, X, settings, windows)


def _settings(options: dict[str, Any]) -> tuple[ImportOptions, schema.Schema | None]:
    """The options, and the schema of the window model whose features the source reads."""
    window_model = options.pop("features_of", None)  # It may be a Model, which is no option value.
    (settings,) = parse_options(options, ImportOptions)
    return settings, None if window_model is None else as_model(window_model).schema


def _read_checked(estimator: Any, options: ImportOptions) -> tuple[SourceModel, ColumnMap]:
    """Read a fitted object. One that diverged or has no tree fails as a damaged file does."""
    try:
        return read_estimator(estimator, options.iterations, _missing_number(options))
    except InputError:
        raise
    except ValueError as error:
        raise InputError(
            f"this {type(estimator).__name__} cannot be converted: {error}. "
            "Check its targets and settings, and fit it again."
        ) from error


def _missing_number(options: ImportOptions) -> float | None:
    """The value of XGBoost's `missing` parameter, which its files do not store."""
    numbers = (parse_number(value) for value in options.missing)
    return next((number for number in numbers if number is not None), None)


def _convert(
    source: SourceModel,
    column_map: ColumnMap,
    rows: Any,
    options: ImportOptions,
    windows: schema.Schema | None,
) -> Model:
    if windows:
        features, on_features = window_rows(windows, rows, column_map, options)
        model = _convert(source, column_map, features, on_features, None)
        return validate(behind_push(model, windows, options.label))
    if source.is_probability and not options.classes:
        source.as_fraction()
    sample = read_sample(rows, column_map, options)
    inputs = _input_transform(source, column_map, sample, options)
    from_source = _from_trees if source.coefficients is None else _from_linear
    model, importance, conversion = from_source(source, column_map, sample, inputs, options)
    about: About = {
        "algorithm": source.algorithm,
        "importance": (importance / (importance.sum() or 1)).tolist(),
        "conversion": conversion,
    }
    model = replace(model, about=about)
    return validate(_as_anomaly_model(model) if source.finds_anomalies else model)


def _from_trees(
    source: SourceModel,
    column_map: ColumnMap,
    sample: Sample,
    inputs: InputTransform,
    options: ImportOptions,
) -> tuple[Model, np.ndarray, Conversion]:
    """The model, the importance of each feature, and the comparison with the source."""
    if inputs.zero_is_missing:
        source.missing_ranges = [*source.missing_ranges, (0, 0)]
    quantizer = (MedianQuantizer if source.weights else LeafQuantizer)(
        *fold(source, inputs), source
    )
    reference = comparison.build_reference_set(
        source, column_map, sample, inputs, validate(quantizer.quantize(DRAFT_BITS))
    )
    if options.leaf_bits:
        model = quantizer.quantize(options.leaf_bits)
        answers = model.answers(reference.rows)
    else:
        model, answers = bit_width.NARROWEST[inputs.schema.task.name](quantizer, reference)
    found = comparison.compare(model, answers, quantizer, reference)
    if source.finds_anomalies:
        found["score_error_bound"] = quantizer.rounding_error(model) + quantizer.summation_error
    importance = np.bincount(inputs.feature_of, source.column_importance, column_map.features)
    return model, importance, found


def _from_linear(
    source: SourceModel,
    column_map: ColumnMap,
    sample: Sample,
    inputs: InputTransform,
    options: ImportOptions,
) -> tuple[Model, np.ndarray, Conversion]:
    if options.leaf_bits not in (None, LINEAR_BITS):
        raise InputError(f"a linear model's weights have {LINEAR_BITS} bits. Leave out leaf_bits.")
    terms = fold_terms(source, column_map, inputs, encode_table(inputs.schema, sample.table))
    quantizer = LinearQuantizer(source, inputs.schema, terms)
    model = quantizer.quantize(LINEAR_BITS)
    ranges = {index: (line.low, line.high) for index, line in quantizer.lines.items()}
    finite = {at: FINITE for at, feature in enumerate(inputs.schema.features) if feature.is_float}
    reference = comparison.build_reference_set(
        source, column_map, sample, inputs, model, finite | ranges
    )
    answers, count = model.answers(reference.rows), reference.sample_count
    changed = np.sum(answers[:count] != reference.answers[:count]) if source.classes else 0
    if changed and not options.leaf_bits:
        raise UnsupportedModel(
            f"the device weighs readings in {LINEAR_BITS} bits, which changes the class of "
            f"{changed:,} of {counted(count, 'sample row')}. Give leaf_bits={LINEAR_BITS} to "
            "accept that, or fit trees."
        )
    found = comparison.compare(model, answers, quantizer, reference)
    if source.classes:
        found["score_error_bound"] = quantizer.rounding_error(model) + quantizer.summation_error
    if ranges:
        names = inputs.schema.names
        found["leaf_bits"] = LINEAR_BITS
        found["input_ranges"] = {names[at]: [*map(float, ends)] for at, ends in ranges.items()}
    return model, quantizer.importance, found


def _as_anomaly_model(model: Model) -> Model:
    """The second class's lead becomes the anomaly score, whose threshold is 0."""
    return replace(
        model,
        schema=msgspec.structs.replace(model.schema, novelty="anomaly"),
        link="sum",
        values=np.diff(model.values),
        bias=np.diff(model.bias),
    )


def _input_transform(
    source: SourceModel, column_map: ColumnMap, sample: Sample, options: ImportOptions
) -> InputTransform:
    categories = category_names(source, column_map, sample, options)
    raw = raw_features(source, column_map, sample, categories, options)
    names = sample.table.names
    missing_markers = {
        name: values for name, values in sample.missing_markers.items() if name in names
    }
    device_schema = schema.Schema(
        tuple(entry.feature for entry in raw),
        distinct_names([*names, sample.label or "label"])[-1],
        _classes(source, options),
        schema.Source((), missing_markers) if missing_markers else None,
    )
    return InputTransform(source, column_map, sample, categories, raw, device_schema)


def _classes(source: SourceModel, options: ImportOptions) -> tuple[schema.Label, ...]:
    """The class labels, in the source's order, because that order breaks ties."""
    given = options.classes
    if given and source.finds_anomalies:
        raise InputError("an anomaly model's classes are normal and anomaly. Leave out classes.")
    if len(given) == 1:
        given = tuple(name.strip() for name in str(given[0]).split(","))
    if given and len(given) != len(source.classes):
        raise InputError(
            f"--classes has {len(given)} names, but the model has {len(source.classes)} classes. "
            "Give one name for each."
        )
    return given or tuple(c if isinstance(c, schema.Label) else str(c) for c in source.classes)
