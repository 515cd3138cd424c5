"""Code for one target: plain C99 with --portable, and one chip's branch with --board."""

import re
import subprocess

import pytest

import id3gen
from id3gen.codegen.c.header import render_header, render_pair
from id3gen.codegen.c.targets import specialise
from id3gen.codegen.form import PORTABLE, CodeForm, Target
from id3gen.device.boards import TooLarge, get_board
from id3gen.device.code_form import chip_of
from id3gen.device.toolchain.elf import footprint_of
from id3gen.device.toolchain.footprint import link_alone
from id3gen.device.toolchain.toolchains import GCC
from tests.codegen.compiling import WARNINGS, check_on_host, run, write_headers
from tests.codegen.shapes import every_kind, grown, schema_of
from tests.device.bench import need_board
from tests.support import ROOT, need

NOT_PLAIN = r"__asm__|__attribute__|__builtin|__extension__|#\s*pragma|#\s*(if|elif) |__AVR|__GNUC"


@pytest.mark.parametrize(("optimize", "stride"), [("size", 1), ("speed", 2)])
def test_portable_code_is_plain_and_right(tmp_path, optimize, stride):
    form, models = CodeForm(optimize, PORTABLE), every_kind()[::stride]
    tables = [model for model in models if not model.schema.window]
    check_on_host(tmp_path, tables, form, count=100, flags=[])
    cases = write_headers(tmp_path, models, form)
    for case in cases:
        assert not re.search(NOT_PLAIN, (tmp_path / f"{case.name}.h").read_text())


def test_a_portable_source_file_defines_nothing_that_it_does_not_use(tmp_path):
    for index, model in enumerate(every_kind()):
        header, source = render_pair(model, f"m{index}", CodeForm("size", PORTABLE))
        (tmp_path / f"m{index}.h").write_text(header)
        (tmp_path / f"m{index}.c").write_text(source)
    run("clang", "-std=c99", *WARNINGS, "-fsyntax-only", *tmp_path.glob("*.c"))


def test_the_portable_penguins_are_under_200_lines():
    model = id3gen.train(ROOT / "host_data" / "penguins.csv", holdout=0)
    text = render_header(model, "penguins", CodeForm("size", PORTABLE))
    assert text[text.index("*/") :].count("\n") < 200


@pytest.mark.parametrize(
    ("board", "others"),
    [
        ("uno", "elpm|0x3B|thumb|ESP8266"),
        ("mega", 'M_LPM "lpm"|thumb|ESP8266'),
        ("microbit", "AVR|LPM|ESP8266"),
        ("hifive1", "AVR|LPM|thumb|ESP8266"),
    ],
)
def test_one_chips_branch_is_all_that_is_written_and_links_alike(board, others):
    board, models = get_board(board), every_kind()
    need(GCC[board.family])
    for model, optimize in ((models[0], "size"), (models[7], "speed"), (models[8], "size")):
        forms = CodeForm(optimize), CodeForm(optimize, chip_of(board))
        general, own = (render_header(model, "m", form) for form in forms)
        assert not re.search(others, re.sub(r"(?s)#if !defined.*?#error", "", own))
        sizes = (footprint_of(link_alone(model, board, t, optimize, "m")) for t in (general, own))
        assert len(set(sizes)) == 1


@pytest.mark.parametrize("compiler", [["avr-gcc", "-mmcu=atmega2560"], ["gcc"]])
def test_another_chip_refuses_the_unos_code(tmp_path, compiler):
    """On a Mega it would read the wrong 64 KB."""
    need(compiler[0])
    write_headers(tmp_path, every_kind()[:1], CodeForm("size", chip_of(get_board("uno"))))
    result = subprocess.run([*compiler, "-E", tmp_path / "m0.h"], capture_output=True, text=True)
    assert result.returncode and "This code is for uno" in result.stderr


def test_only_what_the_target_decides_is_resolved():
    code = """#if defined(A) && !defined(B)
one
#elif defined(C) || (defined(A) && defined(B) && defined(D))
#define M_TWO
#elif defined(A)
three
#else
four
#endif
#if defined(M_TWO)
five
#endif
"""
    resolved = specialise(code, Target("", frozenset(), frozenset("A")))
    assert resolved.split("\n") == [
        *("#if defined(C)", "#define M_TWO", "#else", "four", "#endif"),
        *("#if defined(M_TWO)", "five", "#endif", ""),
    ]
    assert specialise(code, Target("", frozenset(), frozenset("AC"))) == "four\n"


def test_clang_builds_for_avr_and_msp430(tmp_path):
    """Machine code is made, since only then does assembly need its registers."""
    for index, model in enumerate(every_kind()):
        header, source = render_pair(model, f"m{index}", ("size", "speed")[index % 2])
        (tmp_path / f"m{index}.h").write_text(header)
        with (tmp_path / "all.c").open("a") as file:
            file.write(source)
    quiet = "-Wno-avr-rtlib-linking-quirks", "-ffreestanding"
    for chip in (["--target=avr", "-mmcu=atmega328p"], ["--target=msp430"]):
        run("clang", *chip, *quiet, *WARNINGS, "-Os", "-c", "all.c", cwd=tmp_path)


def test_xc8_gets_no_assembly_that_holds_a_pointer(tmp_path):
    """Its pointers to const have 24 bits. avr-gcc's preprocessor stands in for it."""
    for optimize in ("size", "speed"):
        write_headers(tmp_path, every_kind()[6:9], optimize)
        xc8 = "avr-gcc", "-mmcu=atmega328p", "-D__AVR_CONST_DATA_IN_PROGMEM__", "-E", "-P"
        code = run(*xc8, *tmp_path.glob("*.h")).decode()
        assert "_predict(" in code
        assert not re.search(r'"[+=&]*[xzd]"|progmem', code)


def test_portable_tables_that_overfill_an_unos_ram_are_named_as_the_cause():
    need_board("uno")
    model = grown(schema_of(8, "float32", 3), 450)[0]
    with pytest.raises(TooLarge, match=r"2,\d+ of them are tables.*without --portable"):
        id3gen.verify(model, board="uno", portable=True)
