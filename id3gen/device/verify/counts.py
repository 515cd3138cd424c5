"""Verifying code that `generate --counts` wrote, given the model and rows in physical units."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from id3gen.codegen.options import OutputOptions
from id3gen.codegen.stated_command import existing_text, read_command
from id3gen.common.errors import InputError
from id3gen.common.options import parse_options
from id3gen.model.counts.folding import fold_units
from id3gen.model.counts.units import Unit, parse_units
from id3gen.model.model import Model
from id3gen.model.windows.features import Samples

log = logging.getLogger(__name__)


def as_generated(model: Model, headers: Iterable[Path]) -> tuple[Model, dict[int, Unit]]:
    """The model with the `--counts` that its header states, if any, and their units."""
    for header in headers:
        stated = read_command(header)
        if stated and "counts" in stated.options:
            with suppress(InputError):  # The header is another model's.
                (output,) = parse_options({"counts": stated.options["counts"]}, OutputOptions)
                units = parse_units(model.schema, output.counts)
                folded = fold_units(model, units)
                if f"_FINGERPRINT 0x{folded.fingerprint:08X}" in existing_text(header):
                    return folded, units
    return model, {}


def inputs_as_counts(
    trained: Model, folded: Model, units: dict[int, Unit], rows: np.ndarray, samples: Samples | None
) -> tuple[np.ndarray, Samples | None]:
    """The user's records or samples, with each reading as the count that is nearest to it."""
    if not units:
        return rows, samples
    if samples:
        return rows, replace(samples, readings=_nearest_counts(samples.readings, units))
    if trained.extractor.is_streaming:  # Its records are features, whatever its channels are.
        return rows, None
    counts = _nearest_counts(trained.schema.from_records(rows), units)
    return folded.schema.to_records(counts), None


def _nearest_counts(matrix: np.ndarray, units: dict[int, Unit]) -> np.ndarray:
    matrix = matrix.astype(np.float64)
    for index, unit in units.items():
        counts = unit.nearest_counts(matrix[:, index])
        if not unit.feature.nullable and (is_missing := np.isnan(counts)).any():
            counts[is_missing] = 0
            log.warning(
                f"no count of {unit.feature.name!r} means missing, so 0 is sent for "
                f"{is_missing.sum():,} missing reading(s). To reserve one, generate with :missing "
                "at the end of its --counts."
            )
        matrix[:, index] = counts
    return matrix
