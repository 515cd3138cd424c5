"""The options of training, where the model of `--like` answers for those that are not given."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import structs

from id3gen.common.errors import InputError
from id3gen.common.options import Options, parse_options
from id3gen.data.inference.labels import LABEL_NAMES
from id3gen.data.inference.like import LikeReading
from id3gen.data.options import LikeOptions, ReadOptions
from id3gen.model.load import as_model
from id3gen.model.schema import Schema
from id3gen.model.table.table import name_key


def parse_with_like(
    data: Any, keywords: Mapping[str, Any], *groups: type[Options]
) -> tuple[Any, ...]:
    """As `parse_options`, but it takes `like` and `classes` too, into the first group's reading."""
    given = {name: value for name, value in keywords.items() if value is not None}
    old = as_model(given.pop("like")) if "like" in given else None
    inherited = _inherited(old.schema, data, given) if old else {}
    reading, *others, like = parse_options(inherited | given, *groups, LikeOptions)
    if old and like.classes:
        raise InputError("--like and --classes both number the classes. Give one of the two.")
    if like.classes and reading.task not in (None, "classify"):
        raise InputError(
            f"--classes is for classification. Leave out either it or --task {reading.task}."
        )
    if old:
        reading = _like(reading, old.extractor.input_schema(old.schema))
    elif like.classes:
        reading = structs.replace(reading, task="classify")
        reading = LikeReading(**structs.asdict(reading), classes=like.classes)
    return reading, *others


def _inherited(old: Schema, data: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    inherited: dict[str, Any] = {"task": old.task.name}
    is_folder = isinstance(data, str | os.PathLike) and Path(data).expanduser().is_dir()
    paths_may_label = is_folder and (old.label == LABEL_NAMES[0] or "label_from" in given)
    had_label = old.novelty != "anomaly" or old.normal
    if had_label and not paths_may_label:
        inherited["label"] = old.label
    if old.normal and given.get("task", "anomaly") == "anomaly":
        inherited["normal"] = old.normal
    if window := old.window:
        inherited |= {"window": window.size, "rate": window.rate}
        inherited["hop"] = None if "window" in given else window.hop
        inherited["smooth"] = window.smooth if window.smooth > 1 else None
        if window.trigger and given.get("events", given.get("task", "classify") == "classify"):
            inherited |= {"events": True, "background": old.classes[window.trigger.background]}
    return inherited


def _like(reading: ReadOptions, old: Schema) -> LikeReading:
    """A dropped input need not be in the table. If it is, it counts as left out before."""
    keys = {name_key(name) for name in old.names}
    named = [
        part
        for name in map(str, reading.drop)
        for part in ([name] if name_key(name) in keys else name.split(","))
    ]
    dropped = keys & set(map(name_key, named))
    if dropped:
        reading = structs.replace(reading, drop=tuple(n for n in named if name_key(n) not in keys))
    inputs = tuple(feature for feature in old.features if name_key(feature.name) not in dropped)
    classes = old.classes if old.task.name == "classify" == reading.task else ()
    return LikeReading(**structs.asdict(reading), old=old, inputs=inputs, classes=classes)
