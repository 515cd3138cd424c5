"""Tracing a scikit-learn pipeline: which raw feature is behind each column that the trees read.

Only the structure is read here. No arithmetic is reimplemented: values come from calling the fitted
transformers.
"""

import copy
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import sklearn
from sklearn import compose, impute, pipeline, preprocessing
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from id3gen.common.errors import InputError
from id3gen.importers.inputs.column_map import Column, ColumnMap, Pieces, dense
from id3gen.importers.libraries.formulas import AFFINE, operations_of
from id3gen.importers.source import SourceModel, UnsupportedModel, as_input_error, unknown

# Non-decreasing in each feature, so a threshold on the output is a threshold on the input.
SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)
CURVES = (preprocessing.QuantileTransformer, preprocessing.PowerTransformer)
ENCODERS = (preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder, preprocessing.TargetEncoder)


def unwrap(estimator: Any) -> tuple[list[Any], Any]:
    """The transformers and the final estimator, from nested pipelines and searches."""
    steps: list[Any] = []
    while True:
        if isinstance(estimator, pipeline.Pipeline):
            *before, estimator = (step for _, step in estimator.steps)
            # A sampler, as imbalanced-learn's pipelines hold, acts only while fitting.
            steps += [
                step
                for step in before
                if step not in (None, "passthrough") and not hasattr(step, "fit_resample")
            ]
        elif hasattr(estimator, "best_estimator_"):  # a finished parameter search
            estimator = estimator.best_estimator_
        else:
            break
    for step in [estimator, *steps]:
        try:
            if hasattr(step, "fit"):
                check_is_fitted(step)
        except NotFittedError:
            raise InputError(f"this {type(step).__name__} is not fitted. Call fit first.") from None
    return steps, estimator


@contextmanager
def skip_validation() -> Iterator[None]:
    """Make scikit-learn accept infinities and NaN, which a device may read."""
    with sklearn.config_context(assume_finite=True), warnings.catch_warnings(action="ignore"):
        yield


def trace(steps: Sequence[Any], source: SourceModel) -> ColumnMap:
    """Follow each raw feature through the user's steps, and then the model's own."""
    steps = copy.deepcopy(steps)  # Tracing changes how encoders treat unknown values.
    tracer, internal_steps = _Tracer(source.coefficients is not None), source.internal_steps
    first = next((step for step in steps if hasattr(step, "n_features_in_")), None)
    features = first.n_features_in_ if first else source.columns
    names = list(getattr(first, "feature_names_in_", ()) if first else source.names)
    columns = [Column(index) for index in range(features)]
    for step in [*steps, *internal_steps]:
        columns = tracer.output_columns(step, columns)
    if len(columns) != source.columns:
        raise unknown(f"how these steps make the {source.columns:,} columns that the trees read")

    def composed(chain: Sequence[Any]) -> Any:
        def run(rows: Any) -> Any:
            for step in chain:
                with skip_validation(), as_input_error(type(step).__name__):
                    rows = step.transform(rows)
            return rows

        return run if chain else None

    def to_pieces(rows: Any) -> np.ndarray:
        composed(steps)(rows)
        return np.hstack(tracer.piece_numbers)

    return ColumnMap(
        features,
        names,
        columns,
        tracer.categories,
        tracer.markers,
        composed(steps),
        composed([*steps, *internal_steps]),
        skip_validation,
        pieces=tracer.pieces,
        to_pieces=to_pieces,
    )


class _Tracer:
    def __init__(self, is_linear: bool) -> None:
        self._is_linear = is_linear
        self.categories: dict[int, list[Any]] = defaultdict(list)
        self.markers: dict[int, list[Any]] = defaultdict(list)
        self.pieces: list[Pieces] = []
        # For each step with pieces, [rows, its columns], of the rows that it last transformed.
        self.piece_numbers: list[np.ndarray] = []

    def output_columns(self, step: Any, columns: list[Column]) -> list[Column]:
        if step in (None, "passthrough") or _is_identity(step):
            return columns
        if step == "drop" or not columns:
            return []
        if isinstance(step, pipeline.Pipeline):
            for _, inner in step.steps:
                columns = self.output_columns(inner, columns)
            return columns
        if isinstance(step, compose.ColumnTransformer | pipeline.FeatureUnion):
            return self._concatenated(step, columns)
        if isinstance(step, SelectorMixin):
            return [columns[index] for index in step.get_support(indices=True)]
        if isinstance(step, SCALERS) and not getattr(step, "clip", False):
            return [column._replace(scaled=True) for column in columns]
        if isinstance(step, SCALERS + CURVES):
            if getattr(step, "method", None) == "box-cox":
                self._allow_any_sign(step, columns)
            return [column.bent() for column in columns]
        if isinstance(step, preprocessing.Binarizer | preprocessing.KBinsDiscretizer):
            return self._bins(step, columns)
        if isinstance(step, preprocessing.FunctionTransformer):
            return self._function(step, columns)
        if isinstance(step, ENCODERS):
            return self._encoder(step, columns)
        if isinstance(step, impute.SimpleImputer):
            return self._imputer(step, columns)
        if isinstance(step, impute.MissingIndicator):
            self._record_marker(step, columns)
            return [
                columns[index]._replace(encoded=True, shape="steps") for index in step.features_
            ]
        raise UnsupportedModel(
            f"{type(step).__name__} cannot be folded into thresholds. Use steps that treat "
            "each column alone, such as scalers, SimpleImputer and encoders, or convert the last "
            "step alone and do this step in your firmware."
        )

    def _record_pieces(
        self,
        step: Any,
        columns: list[Column],
        counts: Any,
        numbers: Callable[[np.ndarray, np.ndarray], np.ndarray],
    ) -> None:
        """Have `step` keep the piece `numbers` of its input and output whenever it is called."""
        position, transform = len(self.piece_numbers), step.transform
        counts = np.broadcast_to(counts, len(columns)).tolist()
        self.pieces += map(Pieces, (column.feature for column in columns), counts)
        self.piece_numbers.append(np.empty(0))

        def recording(rows: Any) -> Any:
            given, output = dense(rows).copy(), transform(rows)
            self.piece_numbers[position] = numbers(given.reshape(len(given), -1), dense(output))
            return output

        step.transform = recording

    def _allow_any_sign(self, step: Any, columns: list[Column]) -> None:
        """Box-Cox refuses a value of 0 or less. A device must answer, so that counts as missing."""
        transform = step.transform
        step.transform = lambda rows: transform(
            rows.where(rows > 0)
            if hasattr(rows, "where")
            else np.where(dense(rows) > 0, rows, np.nan)
        )
        self._record_pieces(step, columns, 2, lambda given, _: given > 0)

    def _bins(self, step: Any, columns: list[Column]) -> list[Column]:
        counts = getattr(step, "n_bins_", 2)
        columns = [column._replace(scaled=True, shape="steps") for column in columns]
        if getattr(step, "encode", "ordinal") == "ordinal":
            if self._is_linear:  # For a tree it is enough that the bins rise.
                self._record_pieces(step, columns, counts, lambda _, output: output)
            return columns
        starts, sources = np.cumsum(counts) - counts, np.repeat(np.arange(len(columns)), counts)
        bins = np.arange(len(sources)) - starts[sources]
        self._record_pieces(
            step, columns, counts, lambda _, output: np.add.reduceat(output * bins, starts, axis=1)
        )
        return [columns[index] for index in sources]

    def _function(self, step: Any, columns: list[Column]) -> list[Column]:
        operations = operations_of(step.func, step.kw_args)

        def numbers(given: np.ndarray, _: np.ndarray, last: int) -> np.ndarray:
            given = given.astype(float) if given.dtype == object else given
            for operation in operations[: last + 1]:
                before, given = given, operation(given)
            return np.searchsorted(operations[last].piece_starts, before, side="right")

        for index, operation in enumerate(operations):
            # The last is always recorded, so that each operation is checked for overflow.
            if operation.piece_starts or operation is operations[-1]:
                count = len(operation.piece_starts) + 1
                self._record_pieces(step, columns, count, partial(numbers, last=index))
        if all(operation.function in AFFINE for operation in operations):
            return [column._replace(scaled=True) for column in columns]
        return [column.bent() for column in columns]

    def _concatenated(self, step: Any, columns: list[Column]) -> list[Column]:
        if min((step.transformer_weights or {}).values(), default=1) <= 0:
            raise UnsupportedModel(f"{type(step).__name__} has a weight of 0 or less. Remove it.")
        step.n_jobs = None  # Pieces are recorded in this process.
        if isinstance(step, pipeline.FeatureUnion):
            parts = [(inner, columns) for _, inner in step.transformer_list]
        else:
            parts = [
                (inner, [columns[index] for index in _selected(step, selection)])
                for _, inner, selection in step.transformers_
            ]
        return [column for inner, given in parts for column in self.output_columns(inner, given)]

    def _encoder(self, step: Any, columns: list[Column]) -> list[Column]:
        for column, categories in zip(columns, step.categories_, strict=True):
            if column.is_raw(type(step).__name__):
                self.categories[column.feature] += categories.tolist()
        # A device must answer for a category that the encoder would refuse.
        if isinstance(step, preprocessing.OneHotEncoder):
            widths = _one_hot_widths(step)
            if step.handle_unknown == "error":
                step.handle_unknown = "ignore"
        else:
            widths = [len(step.get_feature_names_out()) // len(columns)] * len(columns)
            if getattr(step, "handle_unknown", None) == "error":
                step.handle_unknown, step.unknown_value = "use_encoded_value", np.nan
                step.dtype = np.result_type(step.dtype, np.float32)
        sources = np.repeat(np.arange(len(columns)), widths)
        return [columns[index]._replace(encoded=True, shape="steps") for index in sources]

    def _imputer(self, step: Any, columns: list[Column]) -> list[Column]:
        self._record_marker(step, columns)
        kept = [
            column
            for column, fill in zip(columns, step.statistics_, strict=True)
            if step.keep_empty_features or fill == fill  # It drops a column that was all empty.
        ]
        return kept + (self.output_columns(step.indicator_, columns) if step.add_indicator else [])

    def _record_marker(self, step: Any, columns: list[Column]) -> None:
        if isinstance(step, impute.MissingIndicator):
            step.error_on_new = False
        marker = step.missing_values
        if marker is None or (
            isinstance(marker, str | int | float | np.number) and marker == marker
        ):
            for column in columns:
                if column.is_raw(f"{type(step).__name__} with missing_values={marker!r}"):
                    self.markers[column.feature].append(marker)


def _selected(step: Any, selection: Any) -> np.ndarray:
    """The positions of the columns that a ColumnTransformer gives to one of its parts."""
    positions = {name: at for at, name in enumerate(getattr(step, "feature_names_in_", ()))}
    every = np.arange(step.n_features_in_)
    if isinstance(selection, slice):
        stop = selection.stop
        stop = positions[stop] + 1 if isinstance(stop, str) else stop  # A name is included.
        return every[positions.get(selection.start, selection.start) : stop : selection.step]
    with warnings.catch_warnings(action="ignore"):  # Reading the remainder's list warns in 1.6.
        keys = [positions.get(key, key) for key in np.ravel(selection).tolist()]
    return every[keys]


def _one_hot_widths(step: Any) -> list[int]:
    """The columns of each feature. Its infrequent categories share one, and one may be dropped."""
    absent = [None] * len(step.categories_)
    infrequent = getattr(step, "infrequent_categories_", absent)
    dropped = absent if step.drop_idx_ is None else step.drop_idx_
    return [
        len(categories) - (0 if rare is None else len(rare) - 1) - (drop is not None)
        for categories, rare, drop in zip(step.categories_, infrequent, dropped, strict=True)
    ]


def _is_identity(step: Any) -> bool:
    if not isinstance(step, preprocessing.FunctionTransformer):
        return False
    return step.func is None or getattr(step.func, "func", step.func) is sklearn.utils.check_array
