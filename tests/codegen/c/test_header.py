"""Random models against their compiled headers, and what a header says."""

import functools
import re
from dataclasses import replace

import numpy as np
import pytest

from id3gen.codegen.c.header import render_header
from id3gen.codegen.ir.leaves import AdditiveLeaves, VoteLeaves, answer_leaves, may_stop
from id3gen.codegen.packed.packing import pack
from id3gen.common.errors import InputError
from id3gen.model.schema import Feature
from tests.codegen.compiling import WARNINGS, check_on_host, check_syntax, run, write_headers
from tests.codegen.shapes import grown, ladder, schema_of, steps
from tests.random_models import random_model

both_back_ends = pytest.mark.parametrize("optimize", ["size", "speed"])


def with_16_bit_answers():
    model = grown(schema_of(3, "uint8", 0), 40)[0]
    values = np.linspace(0, 65_000, len(model.values), dtype=np.int32)[:, None] | 1
    return replace(model, values=values + (model.values & 1))


@functools.cache
def varied_models():
    return [
        *(random_model(seed, features=[None, None, 1][seed % 3]) for seed in range(30)),
        random_model(30, features=70, trees=1, splits=150),
        grown(schema_of(64, "uint8", 10), 150, span=(0, 16))[0],
        grown(schema_of(5, "float32", 2), 20, 5, span=(10, 400))[0],
        grown(schema_of(5, "float32", 2), 9, 5, leaves="shares")[0],
        grown(schema_of(5, "int32", 4), 9, 5, leaves="shares", span=(-500, 500))[0],
        grown(schema_of(300, "int16", 3, nullable=True), 3, 9, leaves="logit")[0],
        grown(schema_of(1, "float32", 2), 3, 60, leaves="logit")[0],
        grown(schema_of(5, "uint8", 10), 30, 5, leaves="counts")[0],
        ladder(8, 3),
        steps([2.0**-60, *np.geomspace(1, 9, 70), 2.0**60], Feature("x", "float32")),
        with_16_bit_answers(),
        steps([*range(80), 30_000], Feature("x", "int16")),
        steps([n + 0.5 for n in range(40)], Feature("x", "float32")),
    ]


@both_back_ends
def test_random_models_agree_with_the_host_under_sanitizers(tmp_path, optimize):
    check_on_host(tmp_path, varied_models(), optimize)


@both_back_ends
def test_no_compiler_warns(tmp_path, optimize):
    check_syntax(tmp_path, write_headers(tmp_path, varied_models(), optimize))


def test_the_varied_models_use_every_way_of_packing():
    seen = set()
    for model in varied_models():
        leaves = answer_leaves(model)
        table = pack(leaves, model.schema)
        layout = table.layout
        uses = {
            "flips": layout.flips,
            "no flips": layout.groups and not layout.flips,
            "head bits": layout.head_bits,
            "long jumps": table.jumps.long_bytes,
            "long leaves": table.leaf_bytes,
            "two-byte offsets": layout.by_offset and layout.offset_size == 2,
            "odd bits": layout.fields["cut"],
            "early stop on votes": isinstance(leaves, VoteLeaves)
            and may_stop(model, leaves, "size"),
            "early stop on a total": isinstance(leaves, AdditiveLeaves)
            and may_stop(model, leaves, "size"),
            "chained": isinstance(leaves, VoteLeaves) and leaves.format.chained,
            "escaped deltas": isinstance(leaves, VoteLeaves) and leaves.format.deltas.escape_bytes,
            "units": isinstance(leaves, VoteLeaves) and leaves.format.deltas.pool,
            "leaves as jumps": table.jumps.leaf_jumps and not table.jumps.pairs,
            "leaves wholly after the head": table.leaf_bytes == 2 and table.first_leaf == 255,
            "pairs": table.jumps.pairs,
            "repeats": table.placement.repeats,
            "halves": layout.halves,
            "negation": layout.fields["sign"],
        }
        for way in ("base", "shift", "escapes_whole", "escapes_top", "pool"):
            uses[way] = any(getattr(coding, way) for coding in layout.codings)
        for kind in ("set", "wide set"):
            uses[kind] = any(group.kind == kind for group in layout.groups)
        seen |= {way for way, used in uses.items() if used}
    assert seen == set(uses)


def test_the_top_comment_shows_usage_ranges_and_a_small_tree():
    model = steps([20.5], Feature("Air temp", "float32", low=-3.5, high=41.0), ("cold", "warm"))
    comment = render_header(model, "heat").split("*/")[0]
    assert "heat_class_t answer = heat_predict(&input);" in comment
    assert "air_temp  -3.5 to 41" in comment
    assert "Air temp > 20.5: warm" in comment
    assert "The tree" not in render_header(steps(range(200), Feature("x", "int16")), "big")


def test_the_fingerprint_is_the_models():
    model = random_model(5)
    found = re.search(r"#define M_FINGERPRINT (0x\w{8})u", render_header(model, "m"))
    assert int(found[1], 16) == model.fingerprint


def test_an_unknown_back_end_is_refused():
    with pytest.raises(InputError, match="size or speed"):
        render_header(random_model(0), "m", "fast")


def test_tables_can_be_read_through_a_users_macro(tmp_path):
    write_headers(tmp_path, [steps([5], Feature("x", "uint8"))], "size")
    (tmp_path / "main.c").write_text("""
        static int reads;
        static unsigned char fetch(const unsigned char *address) { reads++; return *address; }
        #define M0_FLASH_DATA(name)
        #define M0_READ_BYTE(address) fetch(address)
        #include "m0.h"
        int main(void) { m0_input_t input = {6}; return m0_predict(&input) != 1 || !reads; }
    """)
    run("gcc", *WARNINGS, "main.c", "-o", "main", cwd=tmp_path)
    run(tmp_path / "main")
