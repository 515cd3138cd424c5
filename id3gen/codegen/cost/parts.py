"""The parts of the size back end's code that a model's `predict` uses, by template branch.

A part that works on numbers of several widths counts once for each byte.
"""

from collections import Counter
from collections.abc import Iterator

from id3gen.codegen.c.fixed_point import float_conversion
from id3gen.codegen.c.literals import bytes_for, register_bytes
from id3gen.codegen.c.tasks import TASK_CODE
from id3gen.codegen.ir.leaves import AdditiveLeaves, VoteLeaves, may_stop
from id3gen.codegen.packed.groups import SplitGroup
from id3gen.codegen.packed.layout import NodeLayout
from id3gen.codegen.packed.linear import LinearTables
from id3gen.codegen.packed.packing import PackedTable
from id3gen.codegen.packed.thresholds import ThresholdCoding
from id3gen.model.model import Model

Counts = dict[str, int]

SPARE_REGISTERS, SAVED_REGISTERS = 4, 18  # bytes, on AVR
NEAR_STACK = 60  # AVR reaches about so many bytes of its frame in one instruction.
MAX_UNROLLED = 12  # A compiler may write out a loop over this many classes.


def parts_of(model: Model, table: PackedTable, linear: LinearTables | None) -> Counter[str]:
    parts: Counter[str] = Counter()
    if model.has_trees:
        for counts in (*_walker(table), *_sums(model, table), _registers(table)):
            parts.update(counts)
    if returns_float(model):
        conversion = float_conversion(model)
        parts.update({"float": 1, "sign": conversion.is_signed, "rounding": conversion.rounds})
    if linear:
        parts.update(_linear(model, linear))
    return +parts


def returns_float(model: Model) -> bool:
    return TASK_CODE[model.schema.task.name].answer_type == "float"


def sum_bytes(table: PackedTable) -> int:
    leaves = table.leaves
    if isinstance(leaves, VoteLeaves):
        return register_bytes(leaves.high - leaves.low << (leaves.low < 0))
    return register_bytes(sum(leaves.tree_maxima)) if isinstance(leaves, AdditiveLeaves) else 0


def _walker(table: PackedTable) -> Iterator[Counts]:
    layout, jumps = table.layout, table.jumps
    yield {"call": 1, "leaf bytes": table.leaf_bytes, "wide leaf": table.max_leaf_code > 0xFF}
    yield {"trees": bool(table.length_bytes), "tree length": table.length_bytes}
    if not layout.groups:
        return
    yield {
        "loop": 1,
        "turn": table.defers_jump,
        "field bytes": layout.field_bytes,
        "pieces": len(layout.fields["input"] + layout.fields["cut"]),
        "head bits": bool(layout.head_bits),
        "wide input": layout.input_bits + layout.scale > 8,
        "offsets": layout.by_offset,
        "wide offsets": layout.by_offset and layout.offset_size > 1,
        "more groups": len(layout.groups) - 1,
        "several groups": len(layout.groups) > 1,
        "long jumps": jumps.long_bytes,
        "wide jumps": register_bytes(jumps.long - 1) - 1,
        "leaves as jumps": bool(jumps.leaf_jumps),
        "pairs": jumps.pairs,
    }
    for group, coding in zip(layout.groups, layout.codings, strict=True):
        yield _split(layout, group, coding)


def _split(layout: NodeLayout, group: SplitGroup, coding: ThresholdCoding) -> Counts:
    size, halves = group.threshold_size, layout.by_halves(group, coding)
    return {
        "reading": group.size,
        "halves": halves,
        "threshold bytes": (coding.bits // 8 + coding.reads_whole * size) * (not halves),
        "threshold base": bool(coding.base) * size * (not halves),
        "threshold shift": bool(coding.shift),
        "threshold escape": coding.escapes_whole,
        "top escape": coding.escapes_top,
        "threshold pool": bool(coding.pool),
        "negation": group.negates,
        "not a number": group.is_float,
        "missing bit": group.missing_direction == "by bit",
        "missing code": (group.missing_direction == "by bit" and not group.is_float) * group.size,
        "set": group.kind == "set",
        "wide set": group.kind == "wide set",
    }


def _sums(model: Model, table: PackedTable) -> Iterator[Counts]:
    leaves, size = table.leaves, sum_bytes(table)
    stops = may_stop(model, leaves, "size")
    if isinstance(leaves, VoteLeaves):
        yield {"early stop": stops * size, **_votes(leaves, size)}
    elif isinstance(leaves, AdditiveLeaves):
        yield {"total": size, "early stop": stops * 2 * register_bytes(2 * sum(leaves.tree_maxima))}
        if returns_float(model):
            # Where one group alone needs a saved register, gcc may copy all that follows it.
            yield {"product": leaves.direction != [1], "copy": len(table.layout.groups) > 1}


def _votes(leaves: VoteLeaves, size: int) -> Counts:
    stored, classes = leaves.format, len(leaves.start)
    deltas = stored.deltas
    return {
        "votes": 1,
        "vote bytes": size,
        "few classes": classes * (classes <= MAX_UNROLLED),
        "many classes": classes > 0xFF,
        "far stack": classes * size > NEAR_STACK,
        "first votes": any(leaves.start) * bytes_for(max(leaves.start)),
        "weight bits": bool(stored.code_bits),
        "weight bytes": stored.code_bytes,
        "least weight": bool(stored.min_weight) * size,
        "other classes": stored.chained,
        "other bytes": stored.chained * (size + stored.tag_bytes + deltas.whole_bytes),
        "long steps": deltas.escape_bytes,
        "units": bool(deltas.pool),
    }


def _linear(model: Model, linear: LinearTables) -> Counts:
    size, exponents = linear.value_bits // 8, linear.integer_exponents
    integers = [run.feature for run in linear.runs if not run.feature.is_float]
    steps = bool(exponents) and (min(exponents) < 0) + (max(exponents) > 0)
    has_product = model.has_trees and linear.step > 1
    return {
        "linear": 1,
        "linear by class": linear.by_class,
        "linear far stack": linear.by_class and len(linear.rows) + len(linear.biases) > NEAR_STACK,
        "linear few rows": len(linear.rows) * (len(linear.rows) <= MAX_UNROLLED),
        "linear float": linear.has_floats * size,
        "linear integers": len(integers) * size,
        "linear missing": sum(feature.nullable for feature in integers),
        "linear place": linear.place_bytes,
        "linear product": has_product,
        "linear odd product": has_product and linear.step.bit_count() > 1,
        "linear runs": len(linear.runs) - 1,
        "linear shifts": steps * size,
        "linear uint32": sum(feature.type == "uint32" for feature in integers),
        "linear with trees": model.has_trees,
        "linear wide sum": linear.largest_sum >= 2**23,
        "linear zero": linear.zero_bytes + (linear.zero_unit > 1),
    }


def _registers(table: PackedTable) -> Counts:
    """The more values are live at once, the more registers are saved, and then spilled."""
    layout = table.layout
    live_bytes = 2 * max((group.size for group in layout.groups), default=0) + layout.field_bytes
    live_bytes += 2 * sum_bytes(table) + 3 * bool(table.length_bytes) + 2 * layout.by_offset
    live_bytes += register_bytes(table.jumps.long - 1) + 4 * isinstance(table.leaves, VoteLeaves)
    return {"saves": min(max(live_bytes - SPARE_REGISTERS, 0), SAVED_REGISTERS)}
