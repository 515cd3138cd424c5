"""Upper bounds on the flash and time of `predict`, for the size back end at -Os.

The table's bytes are exact. The walker's code and time are linear in counts of what it does, with
prices fitted so that real builds by gcc and zig stay below them. No compiler is needed.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Literal, NamedTuple, get_args

import numpy as np

from id3gen.codegen.c.literals import PAGE_BYTES, bytes_for, register_bytes
from id3gen.codegen.cost.parts import parts_of, returns_float, sum_bytes
from id3gen.codegen.cost.prices import PRICES
from id3gen.codegen.ir.leaves import AdditiveLeaves, VoteLeaves, answer_leaves, may_stop
from id3gen.codegen.packed.groups import SplitGroup
from id3gen.codegen.packed.linear import LinearTables
from id3gen.codegen.packed.packing import PackedTable, pack
from id3gen.codegen.packed.thresholds import ThresholdCoding
from id3gen.common.errors import InputError
from id3gen.model.model import Model

Architecture = Literal["avr", "avr-far", "arm", "riscv"]  # avr-far has over 64 KB of flash
ARCHITECTURES = get_args(Architecture)
MARGINS = 1.15, 1.15, 1.15, 1.3  # On RISC-V gcc copies code most freely.


def with_margin(code: np.ndarray) -> np.ndarray:
    """Allows for register allocation and code layout, which a sum of parts cannot predict."""
    return code * MARGINS + 12


class Work(NamedTuple):
    """Counts of each kind of operation, or the price of one of each."""

    calls: float = 0
    saves: float = 0  # register bytes pushed and popped
    nodes: float = 0
    reads: float = 0  # bytes from a table
    narrow: float = 0  # operations on one byte
    wide: float = 0  # bytes of operations on wider numbers
    shifts: float = 0  # by one bit, of one byte: AVR has no other
    classes: float = 0  # bytes of votes to set and to compare
    digits: float = 0  # shifts that normalise a regression's answer to a float

    def plus(self, other: "Work", times: float = 1) -> "Work":
        return Work(*(mine + times * theirs for mine, theirs in zip(self, other, strict=True)))

    def price(self, prices: "Work") -> int:
        return round(sum(count * price for count, price in zip(self, prices, strict=True)))


# Fitted to runs of some hundreds of varied models, and checked against their proven longest times.
CYCLES: dict[Architecture, Work] = {
    "avr": Work(70, 5, 14.8, 2.4, 1.9, 2, 1.2, 7.8, 18),
    "avr-far": Work(71, 8.7, 15.8, 8.3, 1.9, 1.3, 0.9, 6.3, 18),
    "arm": Work(13, 0, 16.2, 5, 0.7, 0.55, 0, 12.2, 9),
    "riscv": Work(17, 1.8, 6, 2.1, 0.7, 0.55, 0, 7, 7),
}


@dataclass(frozen=True)
class Cost:
    """Packs the model once, to answer several questions about it."""

    model: Model

    @cached_property
    def table_bytes(self) -> int:
        leaves = self._table.leaves
        start = leaves.start if isinstance(leaves, VoteLeaves) and any(leaves.start) else []
        of_trees = self._table.size + len(start) * bytes_for(max(start, default=0))
        return of_trees * self.model.has_trees + (self._linear.size if self._linear else 0)

    @cached_property
    def parts(self) -> Counter[str]:
        return parts_of(self.model, self._table, self._linear)

    def flash_bound(self, architecture: Architecture) -> int:
        self._check_link()
        code = np.dot(list(self.parts.values()), [PRICES[part] for part in self.parts])
        padding = 4 * (self.table_bytes // PAGE_BYTES)
        return (
            self.table_bytes + padding + ceil(with_margin(code)[ARCHITECTURES.index(architecture)])
        )

    def cycle_bound(self, architecture: Architecture) -> int:
        """In the worst case. Off AVR it counts instructions."""
        self._check_link()
        return self.longest_run.price(CYCLES[architecture])

    def _check_link(self) -> None:
        if self.model.link in ("median", "exp2", "sigmoid"):
            raise InputError(f"the code of a {self.model.link} model has no price. Build it.")

    @cached_property
    def longest_run(self) -> Work:
        leaves, graph = self._table.leaves, self._table.leaves.graph
        repeats = min(self._table.placement.repeats * len(graph.roots), graph.max_steps)
        others = max(map(len, leaves.leaf_weights)) - 1 if isinstance(leaves, VoteLeaves) else 0
        slowest = Work(*map(max, zip(Work(), *self._splits, strict=True)))
        tree = self._tree.plus(self._other_class, others)
        start = self._start.plus(Work(digits=32), returns_float(self.model))
        if self._linear:
            start = start.plus(_linear_work(self._linear))
        return start.plus(self._node.plus(slowest), graph.max_steps + repeats).plus(
            tree, len(graph.roots)
        )

    @cached_property
    def _table(self) -> PackedTable:
        return pack(answer_leaves(self.model), self.model.schema)

    @cached_property
    def _linear(self) -> LinearTables | None:
        return LinearTables.of(self.model, self._table.leaves)

    @cached_property
    def _sum_bytes(self) -> int:
        return sum_bytes(self._table)

    @property
    def _start(self) -> Work:
        """The work before the first tree and after the last."""
        leaves, work = self._table.leaves, Work(calls=1, wide=self._sum_bytes)
        # The more values are live at once, the more registers the function must save.
        widest = max((group.size for group in self._table.layout.groups), default=0)
        live_bytes = 2 * widest + 2 * self._sum_bytes + 4 * (len(leaves.graph.roots) > 1)
        work = work.plus(Work(saves=min(live_bytes + 3 * self._table.layout.by_offset, 18)))
        if isinstance(leaves, VoteLeaves):
            votes = len(leaves.start) * (self._sum_bytes + 2 * any(leaves.start) + 1)
            return work.plus(Work(reads=any(leaves.start) * self._sum_bytes, classes=votes))
        if isinstance(leaves, AdditiveLeaves) and returns_float(self.model):
            multiplies = leaves.direction != [1]
            return work.plus(Work(wide=4 + 20 * multiplies, shifts=80 * multiplies))
        return work

    @property
    def _tree(self) -> Work:
        """The work for each tree, apart from its splits."""
        table, leaves = self._table, self._table.leaves
        sums = 1 + 3 * may_stop(self.model, leaves, "size")
        reads = 1 + table.leaf_bytes + table.length_bytes
        work = Work(
            reads=reads, narrow=1 + 4 * bool(table.length_bytes), wide=sums * self._sum_bytes
        )
        if table.leaf_bytes:
            work = work.plus(Work(wide=2 * register_bytes(table.max_leaf_code)))
        if isinstance(leaves, VoteLeaves):
            wide = 2 + 3 * self._sum_bytes
            work = work.plus(Work(reads=leaves.format.code_bytes, narrow=4, wide=wide))
        return work

    @property
    def _other_class(self) -> Work:
        """The work for each class of a leaf after the first."""
        leaves = self._table.leaves
        if not (isinstance(leaves, VoteLeaves) and leaves.format.chained):
            return Work()
        deltas = leaves.format.deltas
        reads = leaves.format.tag_bytes + sum(leaves.format.read_sizes) + 8 * bool(deltas.pool)
        shifts = 16 * (leaves.format.tag_bytes > 1)
        return Work(
            reads=reads,
            narrow=8,
            wide=2 + 8 * self._sum_bytes + 32 * bool(deltas.pool),
            shifts=shifts,
        )

    @property
    def _node(self) -> Work:
        """What every split needs, whatever it reads."""
        layout, jumps = self._table.layout, self._table.jumps
        if not layout.groups:
            return Work()
        offset = layout.offset_size * layout.by_offset
        pieces = sum(map(len, layout.fields.values())) + 2 * bool(layout.head_bits)
        narrow = (
            2 * pieces
            + 3 * layout.by_offset
            + 2 * len(layout.groups[1:])
            + 5 * bool(jumps.leaf_jumps)
        )
        long = jumps.long_bytes and 3 * register_bytes(jumps.long)
        reads = 1 + layout.field_bytes + offset + jumps.long_bytes
        spread = 16 * (layout.input_bits + layout.scale > 8)
        # A mask's longest shift is covered by the price of locating the input, unless there
        # is only one input.
        single_input_shifts = 24 * (not layout.fields["input"] and layout.groups[0].kind == "set")
        return Work(
            nodes=1, reads=reads, narrow=narrow, wide=long, shifts=spread + single_input_shifts
        )

    @cached_property
    def _splits(self) -> list[Work]:
        layout = self._table.layout
        return list(map(_split_work, layout.groups, layout.codings))


def _linear_work(linear: LinearTables) -> Work:
    size, rows = linear.value_bits // 8, len(linear.rows)
    floats = rows - len(linear.integer_exponents)
    product, shift = Work(narrow=12, wide=3), Work(narrow=7, wide=size)
    return (
        Work(saves=18, reads=linear.size)
        .plus(Work(narrow=10 + 2 * len(linear.runs), wide=8 * size), rows)
        .plus(Work(wide=16).plus(shift.plus(Work(narrow=3)), linear.top_bit + 1), floats)
        .plus(shift, sum(map(abs, linear.integer_exponents)))
        .plus(product, rows * linear.linear.weights.shape[1])
        .plus(Work(wide=16, shifts=240 * (linear.step > 1)), max(len(linear.biases), 1))
    )


def _split_work(group: SplitGroup, coding: ThresholdCoding) -> Work:
    operations = (
        2 + bool(coding.base) + bool(coding.shift) + 2 * coding.reads_whole + (coding.bits % 8 > 0)
    )
    operations += (group.missing_direction != "implicit") * 2 + group.negates
    operations += group.size == 4
    reads = coding.bits // 8 + coding.escapes_top + coding.reads_whole * group.threshold_size
    work = Work(
        reads=reads,
        narrow=2 + 4 * coding.reads_whole + 2 * coding.escapes_top,
        wide=operations * max(group.size, group.threshold_size),
    )
    if group.kind == "wide set":
        return work.plus(Work(reads=3, narrow=6, wide=16, shifts=48))
    if group.kind == "set":  # A wider mask is shifted further, and each step moves more bytes.
        return work.plus(Work(narrow=6, shifts=16 * group.threshold_size**2))
    return work
