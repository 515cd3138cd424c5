"""A graph and its leaves as the smallest table of bytes that we can find."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from id3gen.codegen.graph import NEVER, Graph
from id3gen.codegen.groups import Group, group_tests
from id3gen.codegen.layout import Layout, layouts, needs_missing_bit
from id3gen.codegen.leaves import Leaves, Votes
from id3gen.codegen.literals import bytes_for
from id3gen.codegen.placement import OutOfReach, Placement, Reach, place
from id3gen.model.schema import Schema

LONG_JUMP_CODE, LEAF_BYTE_CODE = 16, 6  # Roughly, in bytes.
FEWEST_JUMPS = 8
MOST_TESTS_WITHOUT_FLIPS = 400  # Past this a flip bit always pays for its code.


@dataclass(frozen=True)
class Table:
    leaves: Leaves
    layout: Layout
    reach: Reach
    last_code: int  # of a leaf
    leaf_bytes: int  # of a leaf's code, after the head
    prefix: int  # bytes before each tree of several: its length. A length of 0 ends the table.
    placement: Placement

    @property
    def first_leaf(self) -> int:
        """Heads from here up are leaves."""
        return 255 - (self.last_code >> 8 * self.leaf_bytes)

    @property
    def turns(self) -> bool:
        """Whether the walker notes which way to turn and jumps later, or can jump at once."""
        return self.layout.flips or bool(self.reach.long_bytes) or len(self.layout.groups) > 1

    @property
    def read_sizes(self) -> set[int]:
        """The bytes of each kind of number that is read from the table."""
        sizes = {self.reach.long_bytes, self.leaf_bytes, self.prefix}
        sizes.add(self.layout.offset_size * self.layout.by_offset)
        if isinstance(self.leaves, Votes):
            sizes |= self.leaves.format.read_sizes
        for group, coding in zip(self.layout.groups, self.layout.codings, strict=True):
            upper = group.upper_half(coding)
            sizes |= {upper.bits // 8, 2} if upper else {coding.bits // 8}
            sizes.add(group.cut_size * bool(coding.escape or coding.pool))
        return sizes - {0}

    @property
    def size(self) -> int:
        """Bytes of the nodes, the pools of cuts and the offsets of inputs."""
        layout, size = self.layout, self.placement.size
        for group, coding in zip(layout.groups, layout.codings, strict=True):
            size += len(coding.pool) * group.cut_size
            size += layout.by_offset * layout.offset_size * len(group.inputs)
        return size

    @cached_property
    def nodes(self) -> bytes:
        graph, layout = self.leaves.graph, self.layout
        smalls, rests = _test_parts(graph, layout)
        flip = sum(1 << 8 * piece.byte + piece.shift for piece in layout.fields["flip"])
        leaves = {~leaf: self._leaf(leaf) for leaf in graph.leaves}
        short, _, long_bytes = self.reach
        parts = []
        for node, jump, flipped in self.placement.nodes:
            if node < 0:
                parts.append(leaves[node])
                continue
            rest = rests[node]
            if jump >= short:
                high, low = divmod(jump, 1 << 8 * long_bytes)
                jump, rest = short + high, rest + low.to_bytes(long_bytes, "little")
            small = smalls[node] | jump << layout.head_bits | flip * flipped
            parts.append(small.to_bytes(1 + layout.field_bytes, "little") + rest)
        for end, length in self.placement.trees if self.prefix else ():
            parts[end - 1] = length.to_bytes(self.prefix, "little") + parts[end - 1]
        return b"".join(reversed(parts)) + bytes(self.prefix)

    def _leaf(self, leaf: int) -> bytes:
        code, tail = self.leaves.stored[leaf]
        high, low = divmod(code, 1 << 8 * self.leaf_bytes)
        return bytes([self.first_leaf + high]) + low.to_bytes(self.leaf_bytes, "little") + tail


def pack(leaves: Leaves, schema: Schema) -> Table:
    return min(_Packer(leaves, schema).candidates(), key=lambda pair: pair[0])[1]


class _Packer:
    def __init__(self, leaves: Leaves, schema: Schema) -> None:
        self._leaves, self._graph, self._schema = leaves, leaves.graph, schema
        self._groups = group_tests(self._graph, schema)
        self._last_code = max(code for code, _ in leaves.stored.values())

    def candidates(self) -> Iterator[tuple[int, Table]]:
        """Tables that work, each with an estimate of its bytes, code included."""
        tests = len(self._graph.tests)
        plain = tests <= MOST_TESTS_WITHOUT_FLIPS and not needs_missing_bit(self._groups)
        for flips in [False] * plain + [True] * (tests > 0):
            for layout in layouts(self._groups, self._schema, flips):
                test_sizes = _test_sizes(self._graph, layout)
                code = layout.cost - sum(test_sizes.values())
                for leaf_bytes in self._leaf_sizes(layout):
                    if table := self._table(layout, test_sizes, leaf_bytes):
                        more = LONG_JUMP_CODE * bool(table.reach.long_bytes)
                        more += LEAF_BYTE_CODE * leaf_bytes
                        yield table.placement.size + code + more, table

    def _leaf_sizes(self, layout: Layout) -> Iterator[int]:
        """Short leaves take head values from the jumps, so one size longer may be worth a try."""
        for size in range(5):
            spare = 255 - (self._last_code >> 8 * size)
            if spare >> layout.head_bits >= FEWEST_JUMPS:
                yield size
                if spare >= 128:
                    return

    def _table(self, layout: Layout, test_sizes: dict[int, int], leaf_bytes: int) -> Table | None:
        first_leaf = 255 - (self._last_code >> 8 * leaf_bytes)
        stored = self._leaves.stored.items()
        leaf_sizes = {~leaf: 1 + leaf_bytes + len(tail) for leaf, (_, tail) in stored}
        sizes = test_sizes | leaf_sizes
        per_test = (_mean(test_sizes) + _mean(leaf_sizes) * 0.8) if layout.flips else 0
        for reach in _reaches(first_leaf >> layout.head_bits, per_test * self._widest_fork):
            try:
                placement, prefix = self._place(sizes, reach, layout.flips)
            except OutOfReach:
                if layout.flips:
                    continue
                return None
            return Table(
                self._leaves, layout, reach, self._last_code, leaf_bytes, prefix, placement
            )
        return None

    def _place(self, sizes: dict[int, int], reach: Reach, flips: bool) -> tuple[Placement, int]:
        roots, below = self._graph.roots, self._graph.sizes
        if len(roots) == 1:
            return place(self._graph, sizes, reach, flips, 0), 0
        prefix = 1 + any(root >= 0 and below[root] > 150 for root in roots)
        while True:
            placement = place(self._graph, sizes, reach, flips, prefix)
            needed = max(bytes_for(length) for _, length in placement.trees)
            if needed <= prefix:
                return placement, prefix
            prefix = needed

    @cached_property
    def _widest_fork(self) -> int:
        """About the most tests that a jump must pass over."""
        below, tests = self._graph.sizes, self._graph.tests
        forks = (min(below[t.left], below[t.right]) for t in tests if t.left >= 0 and t.right >= 0)
        return min(max(forks, default=0), len(tests)) + 1


def _mean(sizes: dict[int, int]) -> float:
    return sum(sizes.values()) / len(sizes)


def _reaches(codes: int, longest: float) -> Iterator[Reach]:
    """Ever longer ways to share `codes` head values between short jumps and long ones."""
    if longest < 1.5 * codes:
        yield Reach(codes, codes, 0)
    for long_bytes in (1, 2, 3):
        unit = 1 << 8 * long_bytes
        given = int(longest // unit) + 1
        while given <= codes // 2:
            yield Reach(codes - given, given * unit, long_bytes)
            given *= 2


def _test_sizes(graph: Graph, layout: Layout) -> dict[int, int]:
    sizes = np.zeros(len(graph.tests), np.int64)
    for group, coding, size in zip(layout.groups, layout.codings, layout.node_bytes, strict=True):
        sizes[group.tests] = size + coding.store(group.cuts)[1] * group.cut_size
        if group.kind == "wide set":
            sizes[group.tests] += group.cuts
    return dict(enumerate(sizes.tolist()))


def _test_parts(graph: Graph, layout: Layout) -> tuple[dict[int, int], dict[int, bytes]]:
    """Per test: its small fields as one little-endian number, and the bytes that follow them."""
    smalls: dict[int, int] = {}
    rests: dict[int, bytes] = {}
    first_input = 0
    for group, coding in zip(layout.groups, layout.codings, strict=True):
        stored, escapes = coding.store(group.cuts)
        whole, tests = coding.bits // 8, group.tests.tolist()
        listed = first_input + np.searchsorted(group.inputs, group.features)
        first_input += len(group.inputs)
        values = {
            "input": listed if layout.by_offset else group.features,
            "cut": stored >> 8 * whole,
            "missing": np.where(group.missing == NEVER, group.natural, group.missing),
        }
        small = np.zeros(len(tests), np.int64)
        for name, value in values.items():
            for byte, shift, width, from_bit in layout.fields[name]:
                small |= (value >> from_bit & (1 << width) - 1) << 8 * byte + shift
        smalls.update(zip(tests, small.tolist(), strict=True))
        cuts = _little_endian(stored, whole)
        if group.upper_half(coding):
            cuts = [cut[2:] + cut[:2] for cut in cuts]
        rests.update(zip(tests, cuts, strict=True))
        _add_tails(rests, graph, group, escapes)
    return smalls, rests


def _add_tails(rests: dict[int, bytes], graph: Graph, group: Group, escapes: np.ndarray) -> None:
    whole_cuts = _little_endian(group.cuts[escapes], group.cut_size)
    for test, cut in zip(group.tests[escapes].tolist(), whole_cuts, strict=True):
        rests[test] += cut
    if group.kind == "wide set":
        for test, length in zip(group.tests.tolist(), group.cuts.tolist(), strict=True):
            rests[test] += graph.tests[test].cut.to_bytes(length, "little")


def _little_endian(values: np.ndarray, size: int) -> list[bytes]:
    data = values.astype("<i8").tobytes()
    return [data[start : start + size] for start in range(0, len(data), 8)]
