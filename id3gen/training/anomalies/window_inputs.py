"""Window features for a model with no labels to choose by: a few of each kind, for every series."""

from collections import defaultdict

import numpy as np

from id3gen.model.schema import Schema
from id3gen.model.windows.spec import WHOLE, Measure, Window
from id3gen.training.windows.limits import WindowLimits
from id3gen.training.windows.loads import FLASH, Loads, cheaper_spectra

# In the order in which they are added: level, energy, and then energy by frequency.
KINDS = ("mean", "variance", "band", "change", "power", "crossings", "range")
MAX_FEATURES = 64  # unless the channels' levels and energies alone are more
# Flash for the detector: its code, and for each feature a scale and a byte in several centres.
DETECTOR_CODE, BYTES_PER_FEATURE = 600, 12


def window_features(schema: Schema, limits: WindowLimits) -> Schema:
    """The schema with as many kinds of feature as fit the limits, or else with one feature."""
    assert schema.window
    loads = Loads(schema, limits)
    most = max(MAX_FEATURES, 2 * len(schema.channels))

    def fits(subset: list[int]) -> bool:
        cost = cheaper_spectra(schema.keeping(sorted(subset)), limits)[1]
        flash = cost.code + cost.rows + DETECTOR_CODE + BYTES_PER_FEATURE * len(subset)
        shares = np.delete(loads.of(np.array(subset)), FLASH)
        return len(subset) <= most and flash <= limits.flash and shares.max() <= 1

    def affordable(tiers: list[list[int]]) -> list[int]:
        kept: list[int] = []
        for tier in tiers:
            counts = range(min(len(tier), most), 0, -1)
            kept = next(filter(fits, (kept + _spread(tier, count) for count in counts)), kept)
        return kept

    subsets = [affordable(_tiers(schema.window, is_framed)) for is_framed in (False, True)]
    return loads.schema_of(np.array(max(subsets, key=len) or loads.fitting_alone()[:1]))


def _tiers(window: Window, is_framed: bool) -> list[list[int]]:
    """The features of each kind, over the whole window or as means over its frames."""
    by_kind = defaultdict(list)
    for index, measure in enumerate(window.measures):
        inner = window.frame_measure(measure.series[0])
        if bool(inner) == is_framed and measure.part == WHOLE:
            by_kind[_kind(window, measure, inner)].append(index)
    usual = [by_kind[kind] for kind in KINDS if kind in by_kind]
    return usual or list(by_kind.values())  # --features may have left none of them.


def _kind(window: Window, measure: Measure, inner: Measure | None) -> str:
    """With a mark if it is no plain measure of a channel."""
    is_plain = (inner or measure).series[0] < len(window.scales)
    is_plain &= not inner or measure.kind == "mean"
    return (inner or measure).kind + "*" * (not is_plain)


def _spread(tier: list[int], count: int) -> list[int]:
    return [tier[(2 * place + 1) * len(tier) // (2 * count)] for place in range(count)]
