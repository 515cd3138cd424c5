"""A model that takes counts, and answers as the original does on the readings they stand for."""

import logging
import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from msgspec import structs

from id3gen.common.errors import InputError
from id3gen.model.bisection import last_passing
from id3gen.model.counts.units import Unit
from id3gen.model.linear import MAX_LEVEL, Linear
from id3gen.model.model import LEAF, Model
from id3gen.model.schema import Feature, Schema
from id3gen.model.table.encode import FLOAT32_WHOLE_LIMIT
from id3gen.model.table.table import listed
from id3gen.model.validate import validate
from id3gen.model.windows.spec import MAX_EXPONENT, Scale, Window

log = logging.getLogger(__name__)


def fold_units(model: Model, units: dict[int, Unit]) -> Model:
    if not units:
        return model
    schema = _without_sentinels(model.schema, units)
    if schema.window:
        window = _fold_into_window(schema.window, units)
        channels = _as_counts(schema.channels, units)
        return replace(model, schema=structs.replace(schema, channels=channels, window=window))
    if measured := _among(model, model.centres.inputs if model.centres else (), units):
        raise InputError(
            f"--counts cannot be exact for {measured}: the model measures distances, on scales "
            "that are rounded from the readings. Train on a table of counts."
        )
    folded = _fold_into_splits(model, units)
    folded = replace(
        folded, schema=structs.replace(schema, features=_as_counts(schema.features, units))
    )
    if model.linear and set(model.linear.inputs) & set(units):
        folded = _with_linear_inputs_as_trees(folded, model.linear, model.schema, units)
    return validate(folded)


def _among(model: Model, inputs: Iterable[int], units: dict[int, Unit]) -> str:
    """In words, those of a table model's inputs that become counts."""
    names = [model.schema.features[index].name for index in inputs if index in units]
    return listed(names) if names else ""


def _as_counts(inputs: tuple[Feature, ...], units: dict[int, Unit]) -> tuple[Feature, ...]:
    return tuple(units[i].feature if i in units else each for i, each in enumerate(inputs))


def _without_sentinels(schema: Schema, units: dict[int, Unit]) -> Schema:
    """A value that meant missing in the table was a reading, and says nothing about counts."""
    if not schema.source:
        return schema
    names = {unit.feature.name for unit in units.values()}
    missing = {name: values for name, values in schema.source.missing.items() if name not in names}
    return structs.replace(schema, source=structs.replace(schema.source, missing=missing))


def warn_of_surprises(model: Model, units: dict[int, Unit]) -> None:
    """The folded model may be much larger, or the counts may not reach the training range."""
    linear_inputs = model.linear.inputs if model.linear and not model.schema.window else ()
    if scaled := _among(model, linear_inputs, units):
        log.warning(
            f"the linear term cannot scale counts, so each of {scaled} becomes a tree of up to "
            f"{2 * MAX_LEVEL + 1} leaves. That is exact, but may break the model's budget. To "
            "keep it small, train on a table of counts."
        )
    inputs = model.extractor.input_schema(model.schema).features
    for index, unit in units.items():
        low, high = inputs[index].low, inputs[index].high
        least, most = sorted(unit.readings(np.array(unit.feature.bounds)).tolist())
        step = abs(unit.scale)
        if low is not None and high is not None and (low < least - step or high > most + step):
            log.warning(
                f"counts of {unit.feature.name!r} reach from {least:g} to {most:g}, but its "
                f"training readings from {low:g} to {high:g}. Check the type, scale and offset."
            )


def _cuts(unit: Unit, limits: np.ndarray, value: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """For each limit, the last count before the one at which `value(reading) <= limit` changes.

    That is the greatest count, or one below the least, if all of them lie on one side.
    """
    least, greatest = unit.feature.bounds

    def is_before(searches: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return (value(unit.readings(counts)) <= limits[searches]) == (unit.scale > 0)

    return last_passing(np.full(len(limits), least - 1), np.full(len(limits), greatest), is_before)


def _fold_into_splits(model: Model, units: dict[int, Unit]) -> Model:
    """Under a negative scale the intervals of a split, and the cuts between them, run backwards."""
    upper, target = model.upper.copy(), model.target.copy()
    first, end = model.first_slot[model.slot_owner], model.first_slot[model.slot_owner + 1]
    slot, tested = np.arange(len(upper)), model.feature[model.slot_owner]
    for index, unit in units.items():
        intervals = np.flatnonzero((tested == index) & (slot < end - 1))
        cuts = intervals[intervals < end[intervals] - 2]
        limits, which = np.unique(model.upper[cuts], return_inverse=True)
        if unit.scale < 0:
            target[first[intervals] + end[intervals] - 2 - intervals] = model.target[intervals]
            cuts = first[cuts] + end[cuts] - 3 - cuts
        upper[cuts] = _cuts(unit, limits, lambda readings: readings)[which]
    return replace(model, upper=upper, target=target)


def _with_linear_inputs_as_trees(
    model: Model, linear: Linear, trained: Schema, units: dict[int, Unit]
) -> Model:
    """The term scales by powers of two, but levels are a step function of any counts."""
    moved = np.isin(linear.inputs, list(units))
    for at in np.flatnonzero(moved):
        term = _inputs_of(linear, np.array([at]))
        model = _with_step_tree(model, term, trained, units[term.inputs[0]])
    return replace(model, linear=None if moved.all() else _inputs_of(linear, ~moved))


def _inputs_of(linear: Linear, chosen: np.ndarray) -> Linear:
    return Linear(*(array[chosen] for array in vars(linear).values()))


def _with_step_tree(model: Model, term: Linear, trained: Schema, unit: Unit) -> Model:
    """Add a tree of one split, with a leaf for each level of the term's one input."""
    index = term.inputs[0]
    alone = Schema((trained.features[index],), trained.label, trained.classes)
    term = replace(term, inputs=np.zeros(1))
    levels = np.arange(-MAX_LEVEL, MAX_LEVEL)
    least, greatest = unit.feature.bounds
    cuts = np.unique(_cuts(unit, levels, lambda x: term.levels(alone, x[:, None])[:, 0]))
    cuts = cuts[(least <= cuts) & (cuts < greatest)]
    cuts = cuts if len(cuts) else np.array([greatest])  # A split needs two intervals.
    # A reading for each slot: the last of each interval, and then a missing one.
    readings = np.append(unit.readings(np.append(cuts, greatest)), np.nan)
    values, root, slots = term.scores(alone, readings[:, None]), len(model.feature), len(readings)
    leaves = np.arange(slots)
    return replace(
        model,
        roots=np.append(model.roots, root),
        feature=np.concatenate([model.feature, [index], np.full(slots, LEAF)]),
        first_slot=np.append(model.first_slot, np.full(slots + 1, len(model.target) + slots)),
        target=np.append(model.target, root + 1 + leaves),
        upper=np.concatenate([model.upper, cuts, [np.inf, np.nan]]),
        fallback=np.append(model.fallback, leaves == slots - 1),
        leaf=np.concatenate([model.leaf, [-1], len(model.values) + leaves]),
        values=np.concatenate([model.values, values]),
        rows=np.append(model.rows, np.zeros(slots + 1)),
        counts=np.empty((0, 0)),
    )


def _fold_into_window(window: Window, units: dict[int, Unit]) -> Window:
    """A window rounds readings to steps of a power of two, so only such a scale joins its own."""

    def folded(series: int) -> Scale:
        channel, scale = window.source(series)
        if channel not in units or series not in window.inputs:
            return scale
        unit = units[channel]
        mantissa, exponent = math.frexp(unit.scale)
        total = scale.exponent + exponent - 1
        if mantissa != 0.5 or unit.offset or max(abs(total), abs(exponent)) > MAX_EXPONENT:
            raise _inexact(
                unit, "takes only a scale that is a positive power of two, with no offset"
            )
        unsaturated = math.ldexp(abs(scale.zero) + window.bound(series) + 1, -total)
        if min(unsaturated, max(map(abs, unit.feature.bounds))) > FLOAT32_WHOLE_LIMIT:
            raise _inexact(unit, "would tell apart counts that are one and the same float")
        return Scale(total, scale.zero)

    first = len(window.scales) + len(window.vectors)
    companded = enumerate(window.companded, first)
    return structs.replace(
        window,
        scales=tuple(map(folded, range(len(window.scales)))),
        companded=tuple(structs.replace(each, scale=folded(series)) for series, each in companded),
    )


def _inexact(unit: Unit, reason: str) -> InputError:
    return InputError(
        f"--counts cannot be exact for the channel {unit.feature.name!r}: its window {reason}. "
        "Train on a table of counts, from which a window model learns just as well."
    )
