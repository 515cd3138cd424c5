"""Floats are compared by their bits, a byte at a time or negated, and every edge is exact."""

import functools

import numpy as np
import pytest

from id3gen.codegen.c.header import render_header
from id3gen.codegen.ir.leaves import answer_leaves
from id3gen.codegen.packed.packing import pack
from id3gen.model.assemble import assemble
from tests.codegen.compiling import check_on_host
from tests.codegen.shapes import grown, schema_of, tree_of
from tests.codegen.test_boards import checked_run
from tests.random_models import random_records

# Magnitudes: zero, a subnormal, some whose next float carries into a higher byte, and the largest.
CUTS = [0, 1, 0x3F80FFFF, 0x3FFFFFFF, 0x40490FDB, 0x7EFFFFFE, 0x7EFFFFFF, 0x7F7FFFFF]
STEPS = [0, *(sign << shift for sign in (1, -1) for shift in (0, 8, 16, 24))]
ENDS = [0x7F000000, 0x7F800000, 0x7F800001, 0x7F800100, 0x7F810000, 0x7FFFFFFF]


def of_both_signs(magnitudes):
    bits = np.array(magnitudes, np.int64).clip(0).astype(np.uint32)
    return np.concatenate([bits, bits | 0x80000000]).view(np.float32)


@functools.cache
def stumps(missing_left):
    """The answer has a bit for each cut. The inputs lie within and beyond a load's reach on AVR."""
    schema = schema_of(2 * len(CUTS) * 3, "float32", 0)
    trees = [
        tree_of(schema, {0: (3 * n, cut, 1, 2)}, np.array([[0], [1 << n]]), missing_left)
        for n, cut in enumerate(of_both_signs(CUTS))
    ]
    readings = of_both_signs([*(cut + step for cut in CUTS for step in STEPS), *ENDS])
    records = np.repeat(readings, len(schema.features)).view(schema.record_dtype)
    return assemble(schema, trees, "identity"), records


@pytest.mark.parametrize("optimize", ["size", "speed"])
@pytest.mark.parametrize("missing_left", [False, True])
def test_every_edge_of_every_cut(tmp_path, optimize, missing_left):
    model, records = stumps(missing_left)
    check_on_host(tmp_path, [model], optimize, records=records)
    checked_run(model, records, "uno", optimize)


def test_the_busiest_tests_are_made_by_bytes():
    assert render_header(stumps(True)[0], "m", "speed").count("m_hot_above(") == 2 + 12


@pytest.mark.parametrize("board", ["uno", "mega", "microbit"])
def test_a_split_on_floats_of_either_sign_takes_five_bytes(board):
    """A few thresholds are far smaller than the rest, so their top byte escapes."""
    model = grown(schema_of(20, "float32", 2), 200, span=(-3, 3))[0]
    model.upper[np.flatnonzero(np.abs(model.upper) < 0.1)] *= 2.0**-40
    leaves = answer_leaves(model)
    table = pack(leaves, model.schema)
    assert table.layout.groups[0].negates and table.layout.codings[0].escapes_top
    assert table.size < 5.3 * len(leaves.graph.splits)
    checked_run(model, random_records(model, 100), board)
