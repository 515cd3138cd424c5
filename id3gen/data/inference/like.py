"""`--like` and `--classes`: keep an old model's inputs and numbers, and append what is new."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from id3gen.common.errors import InputError
from id3gen.data.options import FileOptions, ReadOptions
from id3gen.model.schema import Feature, Label, Schema, spelling_key
from id3gen.model.table.columns import Words
from id3gen.model.table.encode import category_codes
from id3gen.model.table.table import Table, as_option, listed

log = logging.getLogger(__name__)

LEFT_OUT = "as in the model of --like"


class LikeReading(ReadOptions, frozen=True, kw_only=True):
    """The options for reading a table, with what `--like` or `--classes` has settled."""

    old: Schema | None = None  # Its features are the columns that the old model was given.
    inputs: tuple[Feature, ...] = ()  # those of them that stay
    classes: tuple[Label, ...] = ()


def like_of(options: FileOptions) -> LikeReading:
    return options if isinstance(options, LikeReading) else LikeReading()


def old_columns(table: Table, options: FileOptions) -> dict[int, Feature]:
    """The old model's inputs in its order, by the index of their column."""
    like = like_of(options)
    found = {feature.name: table.find(feature.name) for feature in like.inputs}
    absent = [name for name, index in found.items() if index is None]
    is_array = not (table.has_header or table.origin)
    if absent and is_array and len(table.names) == len(like.inputs):
        return dict(enumerate(like.inputs))
    if absent:
        raise table.error(
            f"the model of --like reads {listed(absent)}, but the table has "
            f"{listed(table.names)}. Add or rename the column, or give "
            f"{as_option('--drop', absent[0])} to take its field out of the C struct."
        )
    return {index: f for f in like.inputs if (index := found[f.name]) is not None}


def left_out_columns(table: Table, options: FileOptions) -> set[int]:
    """Those that the old training table had too, and that are not inputs."""
    old = like_of(options).old
    known = {table.find(name) for name in old.table_columns} if old else set()
    return {index for index in known if index is not None} - set(old_columns(table, options))


def feature_like(old: Feature, new: Feature, is_retyped: bool, as_written: bool) -> Feature:
    """`new` is inferred from the new rows, for the old type unless `--type` names the column."""
    name = old.name
    if old.categories and (new.categories or not is_retyped):
        categories = (*old.categories, *_not_among(old.categories, new.categories, as_written))
        needed = Feature.categorical(name, categories).type
        if (needed, old.type) == ("uint16", "uint8") and not is_retyped:
            raise InputError(
                f"{name!r} now has {len(categories)} categories, too many for its uint8 field. "
                f"Give {as_option('--type', f'{name}=category')} to widen the field."
            )
        if added := categories[len(old.categories) :]:
            log.warning(
                f"{name!r} has new categories, {listed(added, 5)}. Its codes for missing and "
                "unknown follow them, and so have moved: pass those by their C names."
            )
        return Feature(name, needed if is_retyped else old.type, categories)
    if new.type != old.type or new.categories:
        return new
    if new.nullable and not (old.nullable or is_retyped):
        raise InputError(
            f"{name!r} now has missing values, which its {old.type} field cannot say. Fill them "
            f"in, or give {as_option('--type', f'{name}={old.type}')} to let "
            f"{new.missing_code} mean missing."
        )
    return structs.replace(new, nullable=old.nullable or new.nullable)


def numbered_classes(
    found: tuple[Label, ...], y: np.ndarray, options: FileOptions, as_written: bool
) -> tuple[tuple[Label, ...], np.ndarray]:
    """The classes in the order that is asked for, then any others; and `y` in those numbers."""
    like = like_of(options)
    if not (like.classes and found):
        return found, y
    first = like.classes if like.old else _listed_classes(like.classes, found)
    added = _not_among(first, found, as_written)
    classes = (*first, *added)
    numbers = category_codes(classes, Words.of(found), as_written)
    if absent := [label for number, label in enumerate(first) if number not in numbers]:
        if added and not like.old:
            raise InputError(
                f"--classes lists {listed(absent)}, which no row has, and not {listed(added)}. "
                "Correct the spelling, or list every class."
            )
        log.warning(f"no row has the class {listed(absent)}. It keeps its number all the same.")
    if added and like.old:
        log.info(f"  New classes, numbered from {len(first)}: {listed(added)}.")
    if len({type(label) for label in classes}) > 1:
        classes = tuple(map(str, classes))
    return classes, numbers[y]


def warn_of_new_inputs(features: tuple[Feature, ...], options: FileOptions) -> None:
    like = like_of(options)
    if like.old and (added := [f.name for f in features[len(like.inputs) :]]):
        log.warning(
            f"the firmware must now fill in new fields too: {listed(added)}. "
            f"{as_option('--drop', added[0])} leaves one out."
        )


def with_old_names(table: Table, options: FileOptions) -> Table:
    old = old_columns(table, options)
    names = [old[index].name if index in old else name for index, name in enumerate(table.names)]
    return replace(table, names=names) if old else table


def _listed_classes(given: tuple[Label, ...], found: tuple[Label, ...]) -> tuple[Label, ...]:
    """Each as the table has it, if it does: on a command line even a number is text."""
    if len(given) == 1 and isinstance(given[0], str) and given[0] not in found:
        given = tuple(word.strip() for word in given[0].split(","))
    codes = category_codes(found, Words.of(given)).tolist()
    are_integers = all(type(label) is int for label in found)
    absent = (int(w) if are_integers and str(w).removeprefix("-").isdecimal() else w for w in given)
    classes = tuple(found[c] if c >= 0 else w for c, w in zip(codes, absent, strict=True))
    if "" in classes or len(set(classes)) < len(classes):
        raise InputError(f"--classes cannot be {listed(given)}. Name each class once.")
    return classes


def _not_among(known: Sequence[Label], found: Sequence[Label], as_written: bool) -> list:
    """Values that the table tells apart, such as `a` and `A`, match only as they are spelled."""
    codes = category_codes(known, Words.of(found), as_written).tolist()
    matches, spelled = Counter(codes), set(map(spelling_key, known))
    return [
        value
        for code, value in zip(codes, found, strict=True)
        if code < 0 or (matches[code] > 1 and spelling_key(value) not in spelled)
    ]
