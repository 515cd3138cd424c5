"""Every output of generated code, built by sdcc and run on an 8051 and an STM8 in ucsim."""

import pytest

import id3gen
from id3gen.codegen.form import PORTABLE, CodeForm
from tests.codegen.compiling import check_outputs, driver_input, run, write_driver, write_headers
from tests.codegen.shapes import every_kind
from tests.support import ROOT

# The compiler's flags, the simulator, and the byte through which it reads and writes files.
CHIPS = {
    "8051": (["-mmcs51", "--model-large", "--stack-auto"], "s51", "xram[0xffff]"),
    "stm8": (["-mstm8"], "sstm8", "rom[0x7fff]"),
}


def check_in_ucsim(folder, models, form, chip):
    flags, simulator, interface = CHIPS[chip]
    cases = write_headers(folder, models, form, count=40)
    write_driver(folder, cases)
    (folder / "in").write_bytes(driver_input(cases))
    run("sdcc", "--std-c99", "--less-pedantic", *flags, "driver.c", cwd=folder)
    files, commands = f"if={interface},in=in,out=out", ("-e", "run", "-e", "quit")
    run(simulator, "-I", files, *commands, "driver.ihx", cwd=folder, input=b"", timeout=60)
    check_outputs(cases, (folder / "out").read_bytes())


@pytest.mark.parametrize("chip", CHIPS)
def test_portable_code_agrees(tmp_path, chip):
    models = every_kind()
    check_in_ucsim(tmp_path, [models[n] for n in (0, 7, 9, 14)], CodeForm("size", PORTABLE), chip)


def test_boosting_agrees_on_stm8_without_portable(tmp_path):
    """With its helpers inlined, sdcc 4.2 read this model's thresholds from the wrong table."""
    model = id3gen.train(ROOT / "host_data" / "penguins.csv", algorithm="boost", trees=4, holdout=0)
    check_in_ucsim(tmp_path, [model], "size", "stm8")
