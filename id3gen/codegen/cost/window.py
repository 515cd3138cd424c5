"""What a window's C adds to the cost of the model, as upper bounds that need no compiler."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from id3gen.codegen.c.window_calls import Call, window_calls
from id3gen.codegen.c.window_rows import frame_and_window_rows, numbers_of, widths_of
from id3gen.codegen.cost.window_prices import FLASH, TIME
from id3gen.model.schema import Schema
from id3gen.model.windows.measures import MAX_GOERTZEL

FAMILIES = ("avr", "arm", "riscv")  # the columns of the prices
FLASH_MARGIN, TIME_MARGIN = 1.08, 1.12  # for models unlike those that the prices were fitted to
# The functions whose time grows with the items that they are given.
LOOPS = {
    *("average", "lowest", "highest", "position", "products", "slide", "vote"),
    *("deviation", "change", "above_mean", "crossings", "band", "band_shift"),
    *("spectrum", "taper", "transform", "goertzel", "bins"),
}
CALLED_BY_PUSH = {"take", "take_log", "zero", "nullable", "magnitude"}
# A trigger, with the probabilities that it reads, by family. The first row is bytes of flash. The
# others are time: for a window, for each class, and for each class and window that is summed.
TRIGGER_PRICES = (1500, 640, 760), (400, 120, 120), (1500, 190, 150), (24, 14, 10)


class WindowCost(NamedTuple):
    """Without the trees and the linear term. Time is cycles on AVR, and instructions elsewhere."""

    state: int  # bytes of RAM
    code: int  # bytes of flash: functions, which the rows share
    rows: int  # bytes of flash: the tables
    slowest_push: int
    mean_push: float  # Times the rate, it is the time that each second takes.

    @property
    def flash(self) -> int:
        return self.code + self.rows


class Parts(NamedTuple):
    """How much a window has of each thing that has a price."""

    table_bytes: int
    code: Counter[str]
    each_sample: Counter[str]
    each_frame: Counter[str]
    each_window: Counter[str]

    @property
    def slowest_push(self) -> Counter[str]:
        return self.each_sample + self.each_frame + self.each_window


def window_cost(schema: Schema, family: str) -> WindowCost:
    """For a subset of the features, give `schema.keeping(subset)`."""
    if (window := schema.window) is None:
        return WindowCost(0, 0, 0, 0, 0)
    parts, column = parts_of(schema), FAMILIES.index(family)

    def price(counts: Counter[str], prices: Mapping[str, tuple[float, ...]]) -> float:
        return sum(count * prices[name][column] for name, count in counts.items())

    code = round(FLASH_MARGIN * price(parts.code, FLASH))
    sample, frame, last = (
        TIME_MARGIN * price(counts, TIME)
        for counts in (parts.each_sample, parts.each_frame, parts.each_window)
    )
    if trigger := window.trigger:
        flash, once, each_class, each_term = (row[column] for row in TRIGGER_PRICES)
        code += flash
        last += once + trigger.class_count * (each_class + trigger.smooth * each_term)
    slowest, mean = round(sample + frame + last), sample + frame / window.frame + last / window.hop
    return WindowCost(window.state_bytes, code, parts.table_bytes, slowest, mean)


def flash_bound(schema: Schema, family: str) -> int:
    return window_cost(schema, family).flash


def cycle_bound(schema: Schema, family: str) -> int:
    return window_cost(schema, family).slowest_push


def spectrum_methods(schema: Schema) -> list[Schema]:
    """The schema with each way to compute its spectra. Their features differ only by rounding."""
    window = schema.window
    if not window or not 0 < window.points <= MAX_GOERTZEL:
        return [schema]
    return [replace(schema, window=replace(window, goertzel=each)) for each in (False, True)]


def parts_of(schema: Schema) -> Parts:
    window = schema.window
    assert window
    frame_rows, window_rows = frame_and_window_rows(window)
    calls, rows = window_calls(schema, frame_rows, window_rows), frame_rows + window_rows
    widths, points = widths_of(rows), window.points
    tables = sum(1 + len(numbers_of(row, widths)) for row in rows) + (points and points // 2 + 2)
    code = Counter(calls.functions)
    code.update(f"call of {name}" for name, _ in calls.each_sample if name in CALLED_BY_PUSH)
    code.update({"stored series": len(window.whole_series) + len(window.framed_series)})
    code.update({"number bytes": sum(widths)})
    code.update({"several inputs": int(len(window.inputs) > 1)})
    return Parts(tables, code, *map(_work, calls))


def _work(calls: list[Call]) -> Counter[str]:
    work = Counter(function for function, _ in calls)
    for function, items in calls:
        if function in LOOPS:
            work[f"item of {function}"] += items
    return work
