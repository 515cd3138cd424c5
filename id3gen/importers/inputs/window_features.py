"""Putting a model that was fitted to a window model's features behind that model's `push`."""

import logging
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from id3gen.common.errors import InputError
from id3gen.data.loading import load_extracted
from id3gen.importers.inputs.column_map import ColumnMap
from id3gen.importers.options import ImportOptions
from id3gen.model.model import Model
from id3gen.model.schema import Schema
from id3gen.model.table.table import counted

log = logging.getLogger(__name__)


def window_rows(
    windows: Schema, samples: Any, column_map: ColumnMap, options: ImportOptions
) -> tuple[np.ndarray | None, ImportOptions]:
    """The features of raw samples, and the options with which to convert a model of them."""
    if not windows.window:
        raise InputError("--features-of needs a model that was trained with --window.")
    if column_map.features != len(windows.features):
        raise InputError(
            f"the model reads {counted(column_map.features, 'feature')}, but that of --features-of "
            f"computes {len(windows.features):,}. Fit it to all of that model's features_of."
        )
    if set(column_map.names) == set(windows.names) and list(column_map.names) != windows.names:
        raise InputError("the model reads the features in another order. Keep that of features_of.")
    if options.type or options.categories or column_map.categories:
        raise InputError("window features are int16 numbers. Use no --type and no categories.")
    rows = None if samples is None else load_extracted(samples, windows, options).matrix
    return rows, ImportOptions(
        classes=options.classes,
        type=("int16",),
        iterations=options.iterations,
        leaf_bits=options.leaf_bits,
    )


def behind_push(model: Model, windows: Schema, label: str | None) -> Model:
    """`model`, with the channels and the window of `windows`, and only the features it uses."""
    window, own = windows.window, model.schema
    assert window
    if window.trigger:
        log.warning(
            "the event trigger was tuned to the other model's scores, so it is left out. This "
            "model answers once a window."
        )
    smooth = window.smooth if own.task.has_classes else 1
    schema = msgspec.structs.replace(
        windows,
        label=label or windows.label,
        classes=own.classes,
        novelty=own.novelty,
        normal=windows.normal if own.novelty else (),
        window=msgspec.structs.replace(window, trigger=None, smooth=smooth),
    )
    about = model.about.copy()
    if ranges := about["conversion"].get("input_ranges"):
        names = dict(zip(own.names, schema.names, strict=True))
        about["conversion"]["input_ranges"] = {names[name]: ranges[name] for name in ranges}
    return replace(model, schema=schema, about=about).without_unused()
