"""Read the label column, and infer the task from it: classification or regression."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from id3gen.common import limits
from id3gen.data.anomaly_labels import encode_normal
from id3gen.data.inference import identifiers
from id3gen.data.inference.features import FLOAT_MAX, parse_if_numeric
from id3gen.data.inference.groups import names_groups
from id3gen.data.inference.spellings import distinct_values
from id3gen.data.options import Spellings
from id3gen.model.schema import Label, Schema, category_order
from id3gen.model.table.columns import Column, Words, as_words, is_whole
from id3gen.model.table.encode import MISSING_CATEGORY, category_codes
from id3gen.model.table.table import Table, as_option
from id3gen.model.tasks import TaskName

LABEL_NAMES = ("label", "class", "target", "y")
# The most distinct integers that are taken for classes: any values, and consecutive ones.
MAX_ARBITRARY_CLASSES = 20
MAX_CONSECUTIVE_CLASSES = 100


@dataclass(frozen=True, eq=False)
class Labels:
    classes: tuple[Label, ...]  # empty for regression
    y: np.ndarray  # class numbers (negative if missing), or regression targets (NaN if missing)
    task_is_ambiguous: bool = False  # Integers may be classes or regression targets.

    @property
    def is_present(self) -> np.ndarray:
        return self.y >= 0 if self.classes else ~np.isnan(self.y)


def read_labels(
    table: Table, index: int, task: TaskName | None, spellings: Spellings | None
) -> Labels:
    """Read a training table's labels for `task`, or for the task that their values suggest."""
    if task is not None:
        return _LABEL_CODECS[task].read(table, index, spellings)
    if table.names[index] in table.categorical:
        return _read_classes(table, index, spellings)
    values = parse_if_numeric(table, index, "use --task classify")
    if isinstance(values, Words):
        return _read_classes(table, index, spellings)
    if not is_whole(values):
        return _read_targets(table, index)
    words = as_words(values)
    distinct = [word for word in words.words if not isinstance(word, str)]
    if _are_class_numbers(table, index, distinct, words.counts):
        as_written = _class_column(table, index) if values is not table.columns[index] else words
        return replace(
            _number_classes(table, index, as_written, spellings),
            task_is_ambiguous=len(distinct) > 2,
        )
    return replace(_read_targets(table, index), task_is_ambiguous=True)


def encode_labels(schema: Schema, table: Table, index: int) -> tuple[np.ndarray, np.ndarray]:
    """A test table's labels as a trained model numbers them, and which rows have one."""
    return _LABEL_CODECS[schema.task.name].encode(schema, table, index)


def check_default_label(table: Table, index: int, labels: Labels) -> None:
    """Refuse a last column that is plainly not the label, or has a rival by its name."""
    name, column = table.names[index], table.columns[index]
    if name.lower() in LABEL_NAMES:
        return
    if names_groups(table, index):
        raise table.error(
            f"the last column, {name!r}, may be the label, or may name subjects or recordings. "
            "Name the column to predict with --label."
        )
    if identifiers.is_timestamp_text(column):
        reason: str | None = identifiers.TIMESTAMP
    elif isinstance(column, Words) and len(labels.classes) > max(20, 0.9 * len(table)):
        reason = identifiers.FREE_TEXT
    elif 0 < labels.is_present.mean() < 0.5:
        reason = "mostly empty"
    elif isinstance(column, Words) and labels.classes:
        is_constant = len(labels.classes) == 1 and table.parse(index)[1].any()
        reason = "the same text in every row" if is_constant else None
    else:
        reason = identifiers.identifier_kind(table.numbers(index), name, index, table.has_header)
    if reason:
        raise table.error(
            f"the last column, {name!r}, does not look like a label: it is {reason}. "
            "Name the column to predict with --label."
        )
    likelier = [other for other in table.names if other.lower() in LABEL_NAMES[:-1]]  # y is an axis
    if likelier:
        raise table.error(
            f"the label may be the last column ({as_option('--label', name)}) or "
            f"{likelier[0]!r} ({as_option('--label', likelier[0])})."
        )


def _are_class_numbers(table: Table, index: int, distinct: list[float], counts: np.ndarray) -> bool:
    """Class numbers are few and recur, or count up from 0 or 1. `distinct` is sorted."""
    name, count = table.names[index], len(distinct)
    if count <= 2 or (count <= MAX_ARBITRARY_CLASSES and len(table) >= 2 * count):
        return True
    consecutive = distinct[0] in (0, 1) and distinct[-1] - distinct[0] == count - 1
    recurring = count <= MAX_CONSECUTIVE_CLASSES and len(table) >= 5 * count
    if (consecutive and (count <= 5 or recurring)) or (recurring and name.lower() == "class"):
        return True
    # A quantity has rare values at its ends, but classes are recorded in like numbers.
    if recurring and counts.min() >= max(5, np.median(counts) / 2):
        raise table.error(
            f"the label {name!r} has {count} whole numbers that each recur, so they may be "
            "classes or a quantity. Give --task classify or regress."
        )
    return False


def _read_targets(table: Table, index: int) -> Labels:
    y = table.numbers(index, ", or use --task classify").astype(np.float64)
    table.check(index, np.abs(y) > FLOAT_MAX, "is too large for a float.")
    return Labels((), y)


def _encode_targets(schema: Schema, table: Table, index: int) -> tuple[np.ndarray, np.ndarray]:
    labels = _read_targets(table, index)
    return labels.y, labels.is_present


def _read_classes(table: Table, index: int, spellings: Spellings | None) -> Labels:
    return _number_classes(table, index, _class_column(table, index), spellings)


def _encode_classes(schema: Schema, table: Table, index: int) -> tuple[np.ndarray, np.ndarray]:
    y = category_codes(
        schema.classes, _class_column(table, index), schema.is_as_written(schema.label)
    )
    return y, y != MISSING_CATEGORY


def _class_column(table: Table, index: int) -> Column:
    """The label column as written, except that `NA` among numbers becomes missing."""
    column = table.columns[index]
    if not isinstance(column, Words):
        return column
    values, failed = table.parse(index)
    if failed.any() or np.isnan(values).all():
        return column
    pairs = zip(column.words, np.isnan(values), strict=True)
    return Words(column.codes, ["" if is_missing else word for word, is_missing in pairs])


def _number_classes(
    table: Table, index: int, column: Column, spellings: Spellings | None
) -> Labels:
    """The sorted classes of a column, and each row's class number."""
    name, words = table.names[index], as_words(column)
    classes = sorted(distinct_values(table, name, words, spellings), key=category_order)
    advice = "Choose another --label, or use --task regress."
    limits.check_limit(len(classes), limits.MAX_CLASSES, f"classes in {name!r}", advice)
    if table.origin and all(map(_is_plain_integer, classes)):
        classes = [int(label) for label in classes]
    elif len({type(label) for label in classes}) > 1:
        classes = [str(label) for label in classes]
    if not classes:
        return Labels((), np.full(len(words), np.nan))
    return Labels(tuple(classes), category_codes(classes, words))


def _is_plain_integer(label: Label) -> bool:
    """Whether the label would print as it was written if it became an int: `7`, but not `07`."""
    if isinstance(label, str):
        return bool(re.fullmatch("0|-?[1-9][0-9]{0,17}", label))
    return isinstance(label, float) and label.is_integer()


@dataclass(frozen=True)
class _LabelCodec:
    """How one task turns a label column into `y`."""

    read: Callable[[Table, int, Spellings | None], Labels]  # see `read_labels`
    encode: Callable[[Schema, Table, int], tuple[np.ndarray, np.ndarray]]  # see `encode_labels`


_LABEL_CODECS: dict[TaskName, _LabelCodec] = {
    "classify": _LabelCodec(_read_classes, _encode_classes),
    "anomaly": _LabelCodec(_read_classes, encode_normal),
    "regress": _LabelCodec(lambda table, index, _: _read_targets(table, index), _encode_targets),
}
