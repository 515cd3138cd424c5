"""Rough votes: a forest's soft votes rounded down to bytes, which decide nearly every input.

Adding 32-bit weights takes most of such a forest's time on AVR. So there the trees add bytes, and
note which leaves they reach. Each tree rounds off less than one unit, so a lead of as many units as
there are trees is certain. Only a closer vote is recounted, from a table of the exact weights.
"""

from itertools import accumulate
from typing import NamedTuple

from id3gen.codegen.c.literals import PAGE_BYTES, bytes_for, little_endian
from id3gen.codegen.ir.leaves import Leaves, VoteLeaves, may_stop
from id3gen.codegen.packed.weights import Weights
from id3gen.model.model import Model

MAX_TREES = 24  # With more, a byte leaves each too few units, and too many votes are close.
MAX_CLASSES = 32


class RoughVotes(NamedTuple):
    unit: int
    table: bytes  # Each leaf's exact weights: a mask of its classes, and a weight for each.
    offsets: list[int]  # in the table, by leaf number
    mask_bytes: int
    weight_bytes: int


def rough_votes(model: Model, leaves: Leaves) -> RoughVotes | None:
    """None unless the votes are 32-bit shares that start at 0."""
    if not (isinstance(leaves, VoteLeaves) and may_stop(model, leaves, "speed")):
        return None
    trees, classes, used = len(leaves.graph.roots), len(leaves.start), set(leaves.graph.leaves)
    if leaves.high < 2**16 or any(leaves.start) or trees > MAX_TREES or classes > MAX_CLASSES:
        return None
    sizes = -(-classes // 8), bytes_for(leaves.weight_bounds[1])
    stored = [
        _stored(weights, *sizes) if leaf in used else b""
        for leaf, weights in enumerate(leaves.leaf_weights)
    ]
    *offsets, size = accumulate(map(len, stored), initial=0)
    if size > PAGE_BYTES or all(len(leaves.leaf_weights[leaf]) == 1 for leaf in used):
        return None
    unit = max(leaves.tree_maxima) // (0xFF // trees)
    return RoughVotes(unit, b"".join(stored), offsets, *sizes)


def _stored(weights: Weights, mask_bytes: int, weight_bytes: int) -> bytes:
    """With a mask, the recount loops alike over any leaf, so that its time can be proven."""
    mask = sum(1 << label for label, _ in weights).to_bytes(mask_bytes, "little")
    return mask + little_endian([weight for _, weight in sorted(weights)], weight_bytes)
