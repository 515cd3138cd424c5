"""Choose which columns of a training table are features, by the options and by their values."""

from dataclasses import dataclass, replace

import numpy as np

from id3gen.common.errors import InputError
from id3gen.data.inference import identifiers
from id3gen.data.inference.features import CATEGORY, parse_if_numeric, parse_type
from id3gen.data.inference.groups import NAMES_GROUPS, names_groups
from id3gen.data.inference.like import LEFT_OUT, left_out_columns, like_of, old_columns
from id3gen.data.options import ColumnName, FileOptions, ReadOptions
from id3gen.model.schema import Feature
from id3gen.model.table.columns import Column, Words, is_blank
from id3gen.model.table.table import Table, as_option
from id3gen.model.tasks import TaskName

ASKED = "as asked"
MissingValues = dict[str, tuple[str, ...]]  # by column name, the values that mean missing


@dataclass(frozen=True, eq=False)
class FeatureColumns:
    """The columns to learn from, each parsed as numbers or words, and those that were excluded."""

    table: Table
    requested_types: list[str | None]  # by the user or the source, for each column of `table`
    # For each column: the old model's input, if `--like` has one, and whether `--type` replaces it.
    old: list[tuple[Feature, bool] | None]
    excluded: dict[str, str]  # The reason, by name.
    time_column: str | None  # A timestamp or counter that shows the rows to be in time order.


def missing_values_by_column(table: Table, options: FileOptions) -> MissingValues:
    """By column name, the values that `--missing` gives."""
    missing_values: MissingValues = {}
    for given in options.missing:
        column, _, value = str(given).partition("=") if "=" in str(given) else ("", "", str(given))
        for name in [table.names[table.index(column, "--missing")]] if column else table.names:
            missing_values[name] = (*missing_values.get(name, ()), value)
    if (old := like_of(options).old) and old.source:
        for name, values in old.source.missing.items():
            if (index := table.find(name)) is not None:
                missing_values.setdefault(table.names[index], values)
    return missing_values


def type_requests(options: ReadOptions) -> list[tuple[str, str]]:
    """(column, type) for the inputs of `--like`, and then for each `--type`."""
    return [(f.name, _type_of(f)) for f in like_of(options).inputs] + _given_types(options)


def _type_of(feature: Feature) -> str:
    return CATEGORY if feature.categories else feature.type


def _given_types(options: ReadOptions) -> list[tuple[str, str]]:
    """Each `--type` as (column, type). An empty column means every column."""
    if isinstance(options.type, dict):
        return [(column, parse_type(input_type)) for column, input_type in options.type.items()]
    pairs = [given.rpartition("=") for given in options.type]
    return [(column, parse_type(input_type)) for column, _, input_type in pairs]


def named_columns(table: Table, names: tuple[ColumnName, ...], option: str) -> set[int]:
    """The columns that a repeatable option names, singly or joined by commas."""
    return {
        table.index(part, option)
        for name in names
        for part in ([name] if table.find(str(name)) is not None else str(name).split(","))
    }


def kept_columns(table: Table, options: ReadOptions) -> set[int]:
    """The columns that are features because `--keep`, `--type` or `--like` names them."""
    typed = {table.index(column, "--type") for column, _ in _given_types(options) if column}
    return typed | named_columns(table, options.keep, "--keep") | set(old_columns(table, options))


def requested_task(table: Table, index: int, options: ReadOptions) -> TaskName | None:
    """The task that the options ask for, if any. Refuses a label that has another role too."""
    roles = {"--group": options.group_column, "--weight": options.weight}
    taken = [flag for flag, n in roles.items() if n is not None and table.index(n, flag) == index]
    taken += ["--drop"] * (index in named_columns(table, options.drop, "--drop"))
    if taken:
        raise InputError(
            f"{table.names[index]!r} is the label, so it cannot be given to {taken[0]}."
        )
    for column, input_type in _given_types(options):
        if column and table.index(column, "--type") == index:
            return options.task or ("classify" if input_type == CATEGORY else "regress")
    return options.task


def select_feature_columns(
    table: Table, options: ReadOptions, reserved: set[int]
) -> FeatureColumns:
    """Select features among the columns not `reserved` for the label, groups or weights."""
    requests = _given_types(options)
    types = {table.index(column, "--type"): input_type for column, input_type in requests if column}
    type_for_all = next(
        (input_type for column, input_type in reversed(requests) if not column), None
    )
    dropped = named_columns(table, options.drop, "--drop")
    kept = named_columns(table, options.keep, "--keep")
    if both := dropped & kept:
        raise InputError(f"{table.names[min(both)]!r} is given to both --drop and --keep.")
    may_exclude = table.has_header or bool(table.origin)  # An array is taken as it is.
    old, left_out = (
        old_columns(table, options),
        left_out_columns(table, options) - kept - set(types),
    )
    retyped = set(types) | {i for i, f in old.items() if type_for_all and not f.categories}
    types = {i: _type_of(f) for i, f in old.items() if i not in retyped} | types
    kept |= set(old)
    chosen: dict[int, tuple[Column, str | None]] = {}
    excluded: dict[int, str] = {}
    for index in dict.fromkeys([*old, *range(len(table.names))]):
        if index in reserved:
            continue
        if index in dropped or index in left_out:
            excluded[index] = ASKED if index in dropped else _why_left_out(table, index)
            continue
        declared = table.names[index] in table.categorical or type_for_all == CATEGORY
        requested = types.get(index, CATEGORY if declared else None)
        column, reason = _parse_or_exclude(
            table, index, requested, may_exclude and index not in kept | set(types)
        )
        if reason and index not in old:
            excluded[index] = reason
        else:
            chosen[index] = (
                column,
                requested or (None if isinstance(column, Words) else type_for_all),
            )
    if not chosen:
        why = "".join(f" {table.names[i]!r} is left out: {r}." for i, r in excluded.items())
        raise table.error(
            f"there is no feature to learn from.{why} Keep a column besides the label"
            f"{' with --keep' if why else ', or check --separator'}."
        )
    inputs = replace(
        table,
        names=[old[index].name if index in old else table.names[index] for index in chosen],
        columns=[column for column, _ in chosen.values()],
        matrix=table.matrix if [*chosen] == [*range(len(table.names))] else None,
    )
    reasons = {table.names[index]: reason for index, reason in excluded.items()}
    return FeatureColumns(
        inputs,
        [input_type for _, input_type in chosen.values()],
        [(old[index], index in retyped) if index in old else None for index in chosen],
        reasons,
        _find_time_column(table, excluded),
    )


def _why_left_out(table: Table, index: int) -> str:
    """Of a column that the old model did without. If it is a clock, it still shows the order."""
    name, column = table.names[index], table.columns[index]
    if isinstance(column, Words):
        return LEFT_OUT
    return identifiers.identifier_kind(column, name, index, table.has_header) or LEFT_OUT


def _parse_or_exclude(
    table: Table, index: int, requested: str | None, may_exclude: bool
) -> tuple[Column, str | None]:
    """A column as numbers or words, and the reason to exclude it if there is one."""
    name, column = table.names[index], table.columns[index]
    if may_exclude and isinstance(column, Words) and identifiers.is_timestamp_text(column):
        return column, identifiers.TIMESTAMP
    if may_exclude and names_groups(table, index):
        return column, NAMES_GROUPS
    if requested is None and isinstance(column, Words):
        advice = as_option("--type", f"{name}={CATEGORY}")
        column = parse_if_numeric(table, index, f"use {advice}")
    elif requested not in (None, CATEGORY):
        column = table.numbers(index)
    if (
        (may_exclude or requested == CATEGORY)
        and is_blank(column[:1]).all()
        and is_blank(column).all()
    ):
        return column, identifiers.EMPTY
    if not may_exclude:
        return column, None
    if isinstance(column, np.ndarray):
        return column, identifiers.identifier_kind(column, name, index, table.has_header)
    return column, identifiers.FREE_TEXT if identifiers.is_near_unique(column, name) else None


def _find_time_column(table: Table, excluded: dict[int, str]) -> str | None:
    for index, reason in excluded.items():
        column = table.columns[index]
        is_time = reason in (identifiers.TIMESTAMP, identifiers.COUNTER) or (
            isinstance(column, Words) and identifiers.is_timestamp_text(column)
        )
        if is_time and identifiers.runs_forward(column):
            return table.names[index]
    return None
