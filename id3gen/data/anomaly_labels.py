"""Which rows of a table are normal. An anomaly model needs no label, but may be given one."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from id3gen.model.schema import Label, Schema, category_key
from id3gen.model.table.columns import Words, as_words
from id3gen.model.table.encode import MISSING_CATEGORY, category_codes
from id3gen.model.table.table import Table, as_option, listed
from id3gen.model.tasks import ANOMALY_CLASSES

NORMAL = ANOMALY_CLASSES[0]
# A last column with one of these among its values may well say which rows are normal.
VERDICT_WORDS = {"normal", "anomaly", "abnormal", "anomalous", "outlier", "fault", "faulty", "ok"}


def labels_given(normal: Sequence[Label], known: Sequence[Label] = ()) -> tuple[str, ...]:
    """The labels of --normal. A comma divides them, unless a known label has one."""
    whole = set(map(category_key, known))
    parts = ([str(n)] if category_key(n) in whole else str(n).split(",") for n in normal)
    return tuple(dict.fromkeys(label.strip() for part in parts for label in part))


def may_hold_verdicts(table: Table, index: int) -> bool:
    column = table.columns[index]
    return isinstance(column, Words) and bool(VERDICT_WORDS & set(map(category_key, column.words)))


def normal_classes(
    table: Table, name: str, classes: Sequence[Label], asked: Sequence[Label]
) -> tuple[str, ...]:
    """The classes of a training table that mean normal: those asked for, or else the only one."""
    keys = [category_key(label) for label in classes]
    if normal := labels_given(asked, classes):
        if absent := [label for label in normal if category_key(label) not in keys]:
            raise table.error(
                f"--normal names {listed(absent)}, but {name!r} holds {listed(classes)}. "
                "Choose among those, or name another column with --label."
            )
        return normal
    if len(classes) == 1 and keys != [ANOMALY_CLASSES[1]]:
        return (str(classes[0]),)
    if set(keys) == set(ANOMALY_CLASSES):
        return (NORMAL,)
    raise table.error(
        f"{name!r} holds {listed(classes)}, and may say which rows are normal. Name each normal "
        f"label, as in {as_option('--normal', str(classes[0]))}. If every row is normal, give "
        f"{as_option('--drop', name)}, or {as_option('--keep', name)} to use it as an input."
    )


def with_normal(schema: Schema, asked: Sequence[Label]) -> Schema:
    """The schema by which a test table is read, with --normal in place of training's."""
    return structs.replace(schema, normal=labels_given(asked)) if asked else schema


def encode_normal(schema: Schema, table: Table, index: int) -> tuple[np.ndarray, np.ndarray]:
    """1 for each row whose label is not one of the normal ones, and which rows have a label."""
    column, normal = table.columns[index], schema.normal or (NORMAL,)
    codes = category_codes(normal, column, schema.is_as_written(schema.label))
    has_label = codes != MISSING_CATEGORY
    labels = [word for word in as_words(column).words if word != ""]
    is_plain = bool(set(map(category_key, labels)) & set(ANOMALY_CLASSES))
    if not schema.normal and not is_plain:
        raise table.error(
            f"the model was trained without labels, so it cannot tell which of {listed(labels)} "
            "mean normal. Name them with --normal."
        )
    return (codes < 0).astype(np.int32), has_label
