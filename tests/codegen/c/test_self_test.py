import re
from pathlib import Path

import jinja2
import pytest
import serial

from id3gen.codegen.c.header import render_header, render_pair
from id3gen.device.boards import get_board
from id3gen.device.emulators import registry
from id3gen.device.toolchain import toolchains
from id3gen.model.schema import Feature
from tests.codegen.compiling import WARNINGS, run
from tests.codegen.shapes import steps
from tests.event_models import event_model
from tests.random_centres import random_anomaly_model, random_unknown_model
from tests.random_models import random_linear_model, random_linked_model, random_model
from tests.support import need
from tests.window_models import window_model

SMALL = {"features": 4, "splits": 4}
MODELS = [
    random_model(1, classes=3, trees=1, **SMALL),
    random_model(2, classes=3, trees=3, **SMALL),
    random_model(3, classes=0, trees=2, **SMALL),
    random_linked_model(4, "median", **SMALL),
    random_linked_model(5, "exp2", **SMALL),
    random_linear_model(6, ["float32", "int8"], classes=3, trees=1, splits=3),
    window_model(16, 8, kinds=("mean", "power")),
    event_model(),
    random_anomaly_model(0),
    random_unknown_model(3),
    steps([1], Feature("x", "int8"), ("a, b */ };", "'\\#/*é")),
]
ON_BOARD = """
#include "intact.h"
#include "corrupt.h"
#include "id3gen_port.h"
void id3gen_main(void)
{
    id3gen_port_write(intact_self_test());
    id3gen_port_write(corrupt_self_test());
    for (;;) id3gen_port_read();
}
"""


@pytest.mark.parametrize(
    ("compiler", "suffix", "checks_reads"), [("gcc", "h", False), ("clang", "c", True)]
)
def test_every_flipped_bit_is_caught_before_a_table_is_walked(
    tmp_path, compiler, suffix, checks_reads
):
    declared = {}
    for index, model in enumerate(MODELS):
        name, optimize = f"m{index}", ("size", "speed")[(index + checks_reads) % 2]
        pair = suffix == "c"
        texts = (
            render_pair(model, name, optimize) if pair else [render_header(model, name, optimize)]
        )
        for text, kind in zip(texts, "hc", strict=False):
            (tmp_path / f"{name}.{kind}").write_text(text, "utf-8")
        tables = re.findall(r"^ *static const (\w+) \w+\[(\d+)\]", texts[-1], re.MULTILINE)
        assert len(tables) == texts[-1].count("static const ")
        declared[name] = sum(int(size) for _, size in tables)
    template = jinja2.Template(Path(__file__).with_name("flip_every_bit.c.j2").read_text())
    main = template.render(names=declared, suffix=suffix, checks_reads=checks_reads)
    (tmp_path / "main.c").write_text(main + "\n")
    flags = ["-std=c99", "-O2", *WARNINGS, "-Wno-unused-function"]
    run(compiler, *flags, tmp_path / "main.c", "-o", tmp_path / "main")
    results = [tuple(map(int, line.split())) for line in run(tmp_path / "main").splitlines()]
    assert results == [(size, 1, 0) for size in declared.values()]


def results_on(board, model, optimize, corrupt):
    need("avr-gcc", "simavr")
    changed = corrupt(text := render_header(model, "corrupt", optimize))
    assert changed != text
    intact = render_header(model, "intact", optimize)
    sources = {"intact.h": intact, "corrupt.h": changed, "main.c": ON_BOARD}
    firmware = toolchains.build(sources, board, optimize)
    with registry.emulate(firmware) as chip, serial.serial_for_url(chip.url, timeout=60) as port:
        return list(port.read(2))


def test_it_reads_pages_of_program_memory_beyond_64_kb():
    model = steps([1], Feature("x", "int8"), ("a" * 24_000, "b" * 24_000, "d" * 24_000 + "c"))

    def corrupt(text):
        before, _, after = text.rpartition("0x63, ")
        return f"{before}0x62, {after}"

    assert results_on(get_board("mega"), model, "size", corrupt) == [1, 0]


def test_known_answers_catch_a_fault_in_code():
    def corrupt(text):
        return text.replace("return corrupt_fixed(input);", "return corrupt_fixed(input) ^ 1;")

    model = random_linear_model(0, ["float32", "int8", "uint16"], classes=0, trees=1, splits=3)
    assert results_on(get_board("uno"), model, "size", corrupt) == [1, 0]


def test_it_takes_no_flash_unless_it_is_called():
    header = render_header(MODELS[0], "m")
    without = re.sub(r"static inline uint32_t m_crc32.*_self_test.*?\n}\n", "", header, flags=re.S)
    without = without.replace("M_API bool m_self_test(void);", "")
    assert "self_test" not in without
    main = '#include "m.h"\nm_input_t x; volatile int y; void id3gen_main() { y = m_predict(&x); }'
    need("avr-gcc")
    builds = [
        toolchains.build({"m.h": text, "main.c": main}, get_board("uno"))
        for text in (header, without)
    ]
    assert builds[0].flash == builds[1].flash
