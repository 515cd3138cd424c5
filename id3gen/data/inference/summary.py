"""Log a summary of what was read. Each inference names the option that overrides it."""

import logging

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.data.inference import identifiers
from id3gen.data.inference.features import narrowing_advice
from id3gen.data.inference.groups import Groups
from id3gen.data.inference.roles import ASKED
from id3gen.model.schema import Feature, category_key
from id3gen.model.table.table import Table, as_option, counted, listed

log = logging.getLogger(__name__)

SENTINELS = (-99, -127, -200, -999, -9999, -99999, -32768, 999, 9999, 99999, 65535)


def log_table(table: Table) -> None:
    notes = f" ({'; '.join(table.format_notes)})" if table.format_notes else ""
    size = f"{counted(len(table), 'row')} and {counted(len(table.names), 'column')}"
    log.info(f"Read {size}{f' from {table.origin}' if table.origin else ''}{notes}.")
    for skipped in table.skipped:
        log.info(f"  Skipped {skipped}.")


def log_dataset(dataset: Dataset, excluded: dict[str, str], task_is_ambiguous: bool) -> None:
    if len(dataset.schema.classes) == 1:
        log.warning(
            "every row has the same class, so there is nothing to tell apart. To flag rows unlike "
            "these, use --task anomaly."
        )
    if not log.isEnabledFor(logging.INFO):
        return
    schema = dataset.schema
    for reason in dict.fromkeys(excluded.values()):
        names = [name for name, its_reason in excluded.items() if its_reason == reason]
        keepable = reason not in (ASKED, identifiers.EMPTY)
        advice = f" ({as_option('--keep', names[0])} keeps it)" if keepable else ""
        log.info(f"  Left out {listed(names)}: {reason}{advice}.")
    log.info(f"  Features: {_describe_types(schema.features)}.")
    if schema.novelty:
        anomalies = int(dataset.y.sum())
        normal = f"{schema.label!r} is {listed(schema.normal)}" if schema.normal else "no label"
        log.info(f"  Normal: {len(dataset) - anomalies:,} ({normal}). Anomalies: {anomalies:,}.")
        return
    advice = ""
    if task_is_ambiguous:
        other = "regress" if schema.task.name == "classify" else "classify"
        advice = f" Whole numbers can be either: --task {other} changes it."
    log.info(f"  Label {schema.label!r}: {schema.task.noun}, {_describe_labels(dataset)}.{advice}")


def log_narrowing(features: list[Feature]) -> None:
    if advice := narrowing_advice(features):
        log.info(advice)


def log_groups(groups: Groups) -> None:
    count = counted(int(groups.codes.max()) + 1, "group")
    log.info(f"  Held out whole: {count}, by {groups.name} (--group names another column).")


def _describe_labels(dataset: Dataset) -> str:
    if not dataset.schema.task.has_classes:
        return f"from {dataset.y.min():g} to {dataset.y.max():g}"
    classes = dataset.schema.classes
    return f"{len(classes)} class{'es' * (len(classes) > 1)} ({listed(classes, 5)})"


def _describe_types(features: tuple[Feature, ...]) -> str:
    by_type: dict[str, list[str]] = {}
    for feature in features:
        kind = "category" if feature.categories else feature.type.replace("float32", "float")
        by_type.setdefault(kind, []).append(feature.name)
    return "; ".join(f"{len(names)} {kind} ({listed(names, 5)})" for kind, names in by_type.items())


def log_missing(dataset: Dataset) -> None:
    """Count the missing cells, and point out values that may be meant as missing."""
    missing: dict[str, int] = {}
    suspects: dict[str, list[str]] = {}
    for feature, column in zip(dataset.schema.features, dataset.X.T, strict=True):
        is_missing = column == feature.missing_code if feature.categories else np.isnan(column)
        if is_missing.any():
            missing[feature.name] = int(is_missing.sum())
        if suspect := _possible_missing_value(feature, column):
            suspects.setdefault(suspect, []).append(feature.name)
    if missing:
        log.info(
            f"  Missing: {counted(sum(missing.values()), 'cell')}, in {listed([*missing], 5)}."
        )
    for value, names in suspects.items():
        log.warning(
            f"{value} is taken as a real value in {listed(names, 5)}. "
            f"If it means missing, use {as_option('--missing', f'{names[0]}={value}')}, "
            f"or --missing={value} for every column."
        )


def _possible_missing_value(feature: Feature, column: np.ndarray) -> str | None:
    """`NA` among words, or a well-known sentinel that lies far from the other readings."""
    if feature.categories:
        return next((c for c in feature.categories if category_key(c) in ("na", "n/a")), None)
    for value in (feature.low, feature.high):
        if value in SENTINELS:
            others = np.abs(column[column != value] - value)
            if len(others) and np.fmin.reduce(others) > abs(value) / 4:
                return f"{value:g}"
    return None
