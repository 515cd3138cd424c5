"""Packing a graph and its leaves into a table of bytes.

A search over node layouts, leaf sizes and jump encodings minimises the bytes of the table plus an
estimate of the walker's code, and a price for each step of decoding.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice

import numpy as np

from id3gen.codegen.c.literals import bytes_for
from id3gen.codegen.ir.graph import NEVER, Graph
from id3gen.codegen.ir.leaves import Leaves, VoteLeaves
from id3gen.codegen.packed.groups import SplitGroup, group_splits, mirrored
from id3gen.codegen.packed.layout import NodeLayout, layouts, needs_missing_bit
from id3gen.codegen.packed.placement import JumpEncoding, JumpOutOfRange, Placement, place
from id3gen.codegen.packed.thresholds import ThresholdCoding
from id3gen.model.schema import Schema

LONG_JUMP_CODE, LEAF_BYTE_CODE, LEAF_JUMP_CODE, BIAS_CODE = 12, 6, 8, 2  # approximate bytes of code
MIN_JUMP_CODES = 8
MAX_SPLITS_TO_TRY_ALL = 3000
MAX_SPLITS_WITHOUT_FLIPS = 400  # With more, a flip bit always saves more than its code costs.


@dataclass(frozen=True)
class PackedTable:
    leaves: Leaves
    layout: NodeLayout
    jumps: JumpEncoding
    max_leaf_code: int  # the highest code of any leaf
    leaf_bytes: int  # of a leaf's code, after the head
    length_bytes: int  # of the length before each tree, if there are several; 0 ends the table
    placement: Placement

    @property
    def first_leaf(self) -> int:
        """The lowest value of a head byte that marks a leaf."""
        return 255 - (self.max_leaf_code >> 8 * self.leaf_bytes)

    @property
    def defers_jump(self) -> bool:
        """Whether the walker records the direction in `turn`, and jumps after the comparison."""
        plain = not (self.jumps.long_bytes or self.jumps.leaf_jumps or self.layout.groups[1:])
        return self.layout.flips or not plain

    @property
    def compared_in_place(self) -> list[SplitGroup]:
        """The groups whose readings a helper compares where they lie: on AVR, in no register."""
        return [
            group
            for group in self.layout.groups
            if group.kind == "number"
            and (
                (group.size == 4 and group.threshold_size < 4)
                or (group.size == 2 and group.missing_direction == "implicit" and self.defers_jump)
            )
        ]

    @property
    def size(self) -> int:
        """Bytes of the nodes, the pools of thresholds and units, and the offsets of inputs."""
        layout, size = self.layout, self.placement.size
        if isinstance(self.leaves, VoteLeaves):
            size += len(self.leaves.format.deltas.pool) * self.leaves.format.deltas.unit_bytes
        for group, coding in zip(layout.groups, layout.codings, strict=True):
            size += len(coding.pool) * group.threshold_size
            size += layout.by_offset * layout.offset_size * len(group.inputs)
        return size

    @cached_property
    def root_offsets(self) -> list[int]:
        """Where each tree starts, in a table without lengths."""
        return [0, *accumulate(size for _, size in self.placement.trees[:0:-1])]

    @cached_property
    def nodes(self) -> bytes:
        graph, layout = self.leaves.graph, self.layout
        fixed_fields, tails = _split_parts(graph, layout)
        flip = sum(1 << 8 * piece.byte + piece.shift for piece in layout.fields["flip"])
        leaves = {~leaf: self._leaf(leaf) for leaf in graph.leaves}
        short, long_bytes = self.jumps.short, self.jumps.long_bytes
        parts = []
        for node, jump, flipped in self.placement.nodes:
            if node < 0:
                parts.append(leaves[node])
                continue
            rest = tails[node]
            if jump >= short:
                high, low = divmod(jump, 1 << 8 * long_bytes)
                jump, rest = short + high, rest + low.to_bytes(long_bytes, "little")
            fields = fixed_fields[node] | jump << layout.head_bits | flip * flipped
            parts.append(fields.to_bytes(1 + layout.field_bytes, "little") + rest)
        for end, length in self.placement.trees if self.length_bytes else ():
            parts[end - 1] = length.to_bytes(self.length_bytes, "little") + parts[end - 1]
        return b"".join(reversed(parts)) + bytes(self.length_bytes)

    def _leaf(self, leaf: int) -> bytes:
        code, tail = self.leaves.stored[leaf]
        high, low = divmod(code, 1 << 8 * self.leaf_bytes)
        return bytes([self.first_leaf + high]) + low.to_bytes(self.leaf_bytes, "little") + tail


def pack(leaves: Leaves, schema: Schema, has_lengths: bool = True) -> PackedTable:
    """Without lengths before the trees, they are found by `root_offsets`."""
    return min(_Packer(leaves, schema, has_lengths).candidates(), key=lambda pair: pair[0])[1]


class _Packer:
    def __init__(self, leaves: Leaves, schema: Schema, has_lengths: bool) -> None:
        self._has_lengths = has_lengths and len(leaves.graph.roots) > 1
        self._leaves, self._schema = leaves, schema
        self._graph, negated = mirrored(leaves.graph, schema)
        self._groups = group_splits(self._graph, negated, schema)
        self._max_leaf_code = max(code for code, _ in leaves.stored.values())
        self._tailless_codes = {
            ~leaf: code for leaf, (code, tail) in leaves.stored.items() if not tail
        }

    def candidates(self) -> Iterator[tuple[int, PackedTable]]:
        """Tables that work, each with its cost in bytes."""
        splits = len(self._graph.splits)
        plain = splits <= MAX_SPLITS_WITHOUT_FLIPS and not needs_missing_bit(self._groups)
        for flips in [False] * plain + [True] * (splits > 0):
            for layout in layouts(self._groups, self._schema, flips):
                split_sizes = _split_sizes(self._graph, layout)
                code = layout.cost - sum(split_sizes.values())
                for table in self._tables(layout, split_sizes):
                    jumps = table.jumps
                    extra_code = LONG_JUMP_CODE * bool(jumps.long_bytes) + LEAF_JUMP_CODE * bool(
                        jumps.leaf_jumps
                    )
                    extra_code += BIAS_CODE * bool(jumps.bias) + LEAF_BYTE_CODE * table.leaf_bytes
                    yield table.placement.size + code + extra_code, table

    def _tables(self, layout: NodeLayout, split_sizes: dict[int, int]) -> Iterator[PackedTable]:
        """For a large graph with little sharing, only the first jump encoding that works."""
        splits = len(self._graph.splits)
        exhaustive = splits <= MAX_SPLITS_TO_TRY_ALL or self._graph.size > 2 * splits
        for leaf_bytes in self._leaf_sizes(layout):
            stored = self._leaves.stored.items()
            sizes = split_sizes | {~leaf: 1 + leaf_bytes + len(tail) for leaf, (_, tail) in stored}
            for jumps in self._short_jumps(
                layout, leaf_bytes, min(split_sizes.values(), default=0)
            ):
                if table := self._table(layout, sizes, leaf_bytes, jumps):
                    yield table
                    if not exhaustive:
                        break

    def _leaf_sizes(self, layout: NodeLayout) -> Iterator[int]:
        """Short leaf codes take head values from the jumps, so a longer size may do better."""
        for size in range(5):
            spare = 255 - (self._max_leaf_code >> 8 * size)
            if spare >> layout.head_bits >= MIN_JUMP_CODES:
                yield size
                if spare >= 128:
                    return

    def _short_jumps(
        self, layout: NodeLayout, leaf_bytes: int, min_split_bytes: int
    ) -> Iterator[JumpEncoding]:
        """Ways to divide jump values between leaves and distances, the most leaves first."""
        only_two = self._tailless_codes == {~0: 0, ~1: 1} and len(self._leaves.stored) == 2
        if only_two and layout.flips and min(self._graph.roots) >= 0:
            codes = 256 >> layout.head_bits
            yield JumpEncoding(codes, codes, 0, 3, max(3 - min_split_bytes, 0), True)
        codes = 255 - (self._max_leaf_code >> 8 * leaf_bytes) >> layout.head_bits
        limits = (codes * eighths // 8 if layout.groups else 0 for eighths in (6, 7, 4, 0))
        tailless = self._tailless_codes.values()
        for leaf_jumps in dict.fromkeys(
            max((c + 1 for c in tailless if c < n), default=0) for n in limits
        ):
            yield JumpEncoding(codes, codes, 0, leaf_jumps, max(leaf_jumps - 1 - leaf_bytes, 0))

    def _table(
        self, layout: NodeLayout, sizes: dict[int, int], leaf_bytes: int, short: JumpEncoding
    ) -> PackedTable | None:
        leaf_jumps = {
            leaf: code + short.pairs
            for leaf, code in self._tailless_codes.items()
            if code < short.leaf_jumps
        }
        splits = len(self._graph.splits)
        split_bytes = sum(islice(sizes.values(), splits))
        leaf_size = (sum(sizes.values()) - split_bytes) / (len(sizes) - splits)
        # An estimate of the leaves that are stored per split, to guess the longest jump.
        leaves_per_split = (
            0 if short.pairs else 0.8 - 0.45 * len(leaf_jumps) / len(self._leaves.stored)
        )
        per_split = split_bytes / splits + leaves_per_split * leaf_size if layout.flips else 0
        for jumps in _with_long_jumps(short, per_split * self._longest_skip):
            try:
                placement, length_bytes = self._place(sizes, leaf_jumps, jumps, layout.flips)
            except JumpOutOfRange:
                if layout.flips:
                    continue
                return None
            return PackedTable(
                self._leaves,
                layout,
                jumps,
                self._max_leaf_code,
                leaf_bytes,
                length_bytes,
                placement,
            )
        return None

    def _place(
        self, sizes: dict[int, int], leaf_jumps: dict[int, int], jumps: JumpEncoding, flips: bool
    ) -> tuple[Placement, int]:
        roots, subtree_sizes = self._graph.roots, self._graph.subtree_sizes
        if not self._has_lengths:
            return place(self._graph, sizes, leaf_jumps, jumps, flips, 0), 0
        length_bytes = 1 + any(root >= 0 and subtree_sizes[root] > 150 for root in roots)
        while True:
            placement = place(self._graph, sizes, leaf_jumps, jumps, flips, length_bytes)
            needed = max(bytes_for(length) for _, length in placement.trees)
            if needed <= length_bytes:
                return placement, length_bytes
            length_bytes = needed

    @cached_property
    def _longest_skip(self) -> int:
        """An estimate of the most splits that one jump must skip."""
        subtree_sizes, splits = self._graph.subtree_sizes, self._graph.splits
        skips = (
            min(subtree_sizes[t.left], subtree_sizes[t.right])
            for t in splits
            if t.left >= 0 and t.right >= 0
        )
        return min(max(skips, default=0), len(splits)) + 1


def _with_long_jumps(jumps: JumpEncoding, longest: float) -> Iterator[JumpEncoding]:
    """Encodings of growing range, which give ever more of the head's values to long jumps."""
    free = jumps.short - jumps.leaf_jumps
    if longest < 1.5 * free:
        yield jumps
    for long_bytes in (1, 2, 3):
        unit = 1 << 8 * long_bytes
        long_codes = int((longest + jumps.bias) // unit) + 1
        while long_codes <= free // 2:
            yield jumps._replace(
                short=jumps.short - long_codes, long=long_codes * unit, long_bytes=long_bytes
            )
            long_codes *= 2


def _split_sizes(graph: Graph, layout: NodeLayout) -> dict[int, int]:
    sizes = np.zeros(len(graph.splits), np.int64)
    for group, coding, size in zip(layout.groups, layout.codings, layout.node_bytes, strict=True):
        sizes[group.splits] = size + coding.store(group.thresholds)[1] * coding.escape_bytes
        if group.kind == "wide set":
            sizes[group.splits] += group.thresholds
    return dict(enumerate(sizes.tolist()))


def _split_parts(graph: Graph, layout: NodeLayout) -> tuple[dict[int, int], dict[int, bytes]]:
    """Per split: its bit fields as one little-endian number, and the bytes that follow them."""
    fixed_fields: dict[int, int] = {}
    tails: dict[int, bytes] = {}
    first_input = 0
    for group, coding in zip(layout.groups, layout.codings, strict=True):
        stored, escapes = coding.store(group.thresholds)
        whole, splits = coding.bits // 8, group.splits.tolist()
        input_index = first_input + np.searchsorted(group.inputs, group.features)
        first_input += len(group.inputs)
        values = {
            "input": input_index if layout.by_offset else group.features,
            "cut": stored >> 8 * whole,
            "sign": group.negated,
            "missing": np.where(group.missing == NEVER, group.default_direction, group.missing),
        }
        fields = np.zeros(len(splits), np.int64)
        for name, value in values.items():
            for byte, shift, width, from_bit in layout.fields[name]:
                fields |= (value >> from_bit & (1 << width) - 1) << 8 * byte + shift
        fixed_fields.update(zip(splits, fields.tolist(), strict=True))
        thresholds = _little_endian(stored, whole)
        if layout.by_halves(group, coding):
            thresholds = [threshold[3:] + threshold[:3] for threshold in thresholds]
        tails.update(zip(splits, thresholds, strict=True))
        _add_tails(tails, graph, group, coding, escapes)
    return fixed_fields, tails


def _add_tails(
    tails: dict[int, bytes],
    graph: Graph,
    group: SplitGroup,
    coding: ThresholdCoding,
    escapes: np.ndarray,
) -> None:
    whole_thresholds = _little_endian(group.thresholds[escapes], group.threshold_size)
    for split, threshold in zip(group.splits[escapes].tolist(), whole_thresholds, strict=True):
        # An escaped top byte comes before the lower ones, and a whole threshold after them.
        tail = tails[split]
        tails[split] = threshold[-1:] + tail if coding.escapes_top else tail + threshold
    if group.kind == "wide set":
        for split, length in zip(group.splits.tolist(), group.thresholds.tolist(), strict=True):
            tails[split] += graph.splits[split].threshold.to_bytes(length, "little")


def _little_endian(values: np.ndarray, size: int) -> list[bytes]:
    data = values.astype("<i8").tobytes()
    return [data[start : start + size] for start in range(0, len(data), 8)]
