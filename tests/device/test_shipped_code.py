"""--code and --export check the very code that a user's project builds."""

import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

import id3gen
from id3gen.common.errors import DeviceError, InputError
from id3gen.device.toolchain.shipped_code import read_code
from id3gen.device.toolchain.sketches import build_sketch
from id3gen.device.verify import targets
from id3gen.device.verify.verdict import MismatchError
from tests.device.bench import Arduino, need_board
from tests.device.cable import compile_natively
from tests.device.verify.test_verification import FAN, ONE_STEP_UP, on_a_pty
from tests.support import HOST_DATA, cli, need
from tests.window_models import MIXED, window_model

# What generate is told to write, and every way to name the result.
FORMS = {
    "header": ("src/fan.h", ["src/fan.h", "src", "."]),
    "pair": ("src/fan.hpp", ["src/fan.hpp", "src/fan.c", "src"]),
    "arduino": ("fan", ["fan", "fan/src", "fan/src/fan.h", "fan/src/fan.c"]),
    "cmake": ("fan", ["fan", "fan/include", "fan/include/fan.h", "fan/fan.c"]),
}


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(targets, "BOOT_SECONDS", 0)


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, Path(path).read_text(), count=1)
    assert count
    Path(path).write_text(text)


def corrupt_table(path):
    """Flip the lowest bit of the third byte of the trees' nodes, which is in a threshold."""
    pattern = r"(_trees_nodes\[.*\{\s*(?:0x\w\w, *){2})(0x\w\w)"
    edit(path, pattern, lambda found: f"{found[1]}{int(found[2], 16) ^ 1:#04x}")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_found_by_any_of_its_paths(form):
    output, names = FORMS[form]
    files = id3gen.generate(FAN, output, format=form)[:2]
    for name in names:
        assert list(read_code(name, FAN).paths) == files


def test_a_component_is_verified_and_a_corrupted_table_in_it_is_caught():
    id3gen.generate(FAN, "fan", format="cmake")
    verdict = id3gen.verify(FAN, code="fan")
    assert "Code      fan/include/fan.h, fan/fan.c" in str(verdict)
    assert verdict.checked[-3:] == ["names", "labels", "self_test"] and verdict.cost.flash > 20
    corrupt_table("fan/fan.c")
    with pytest.raises(MismatchError, match="only"):
        id3gen.verify(FAN, code="fan")
    edit("fan/fan.c", '"fan.h"\n', '"fan.h"\n#error edited\n')
    with pytest.raises(DeviceError, match=r"fan/fan\.c:4:"):
        id3gen.verify(FAN, code="fan")


def test_code_for_one_board_is_verified_on_that_board():
    need_board("uno", "simavr")
    id3gen.generate(FAN, "fan.h", board="uno")
    assert id3gen.verify(FAN, code="fan.h", vectors=5).where == "uno (simavr)"


def test_code_that_is_incomplete_stale_or_there_twice_is_refused():
    Path("empty").mkdir()
    id3gen.generate(FAN, "half/fan.h", format="pair")[1].unlink()
    id3gen.generate(ONE_STEP_UP, "mixed/old.h")
    id3gen.generate(ONE_STEP_UP, "stale/old.h")
    for name in ("mixed/fan.h", "twice/a.h", "twice/b.h"):
        id3gen.generate(FAN, name)
    assert read_code("mixed", FAN).prefix == "fan"
    for code, message in {
        "empty": "empty leads to no id3gen header",
        "half": r"only declares the model, and there is no half/fan\.c",
        "stale": r"stale/old\.h was generated from model",
        "twice": r"both twice/a\.h and twice/b\.h",
    }.items():
        with pytest.raises(InputError, match=message):
            id3gen.flash(FAN, code=code, export="harness")
    with pytest.raises(InputError, match="name that with --code"):
        id3gen.flash(FAN, export="harness")
    assert not Path("harness").exists()


def test_an_export_has_no_copy_of_the_model_and_only_prefixed_names():
    need("gcc", "nm")
    id3gen.generate(FAN, "subject.h")
    for options in ({"export": "harness"}, {"export": "Check", "sketch": True}):
        id3gen.flash(FAN, code="subject.h", **options)
        for path in Path(options["export"]).iterdir():
            assert path.name.startswith("id3gen_") or path.name == "Check.ino"
            assert "_trees_nodes" not in path.read_text()
    subprocess.run(["gcc", "-I.", "-r", "-o", "all.o", *Path("harness").glob("*.c")], check=True)
    symbols = subprocess.check_output(["nm", "-gj", "--defined-only", "all.o"], text=True).split()
    assert symbols and all(symbol.startswith("id3gen_") for symbol in symbols)


def test_a_port_gives_the_verdict_on_names_and_knows_other_code_from_its_own(tmp_path):
    def built():
        sources = {path.name: path.read_text() for path in tmp_path.glob("*.[ch]")}
        return on_a_pty(compile_natively(sources, tmp_path, "stdio_loop.c"))

    for name, optimize in (("fast", "speed"), ("small", "size")):
        id3gen.generate(FAN, f"{name}.h", optimize=optimize)
        id3gen.flash(FAN, code=f"{name}.h", export=".")
    edit("fast.h", "FAST_CLASS_ON = 1", "FAST_CLASS_ON = 2")
    with built() as port:
        assert id3gen.verify(FAN, port=port, code="small.h").optimize == "size"
        with pytest.raises(MismatchError, match="FAST_CLASS_ON is not 1"):
            id3gen.verify(FAN, port=port)
        corrupt_table("small.h")
        with pytest.raises(DeviceError, match=r"was not made from small\.h as of now"):
            id3gen.verify(FAN, port=port, code="small.h")
    id3gen.generate(ONE_STEP_UP, "small.h")
    stale = subprocess.run(["gcc", "-E", "id3gen_check_small.c"], capture_output=True, text=True)
    assert "checks another version of the model" in stale.stderr


def test_export_replaces_an_earlier_export_but_no_file_of_the_users():
    id3gen.generate(FAN, "fan.h")
    for _ in range(2):
        id3gen.flash(FAN, code="fan.h", export="harness")
    Path("id3gen_port.h").write_text("mine")
    with pytest.raises(InputError, match=r"id3gen_port\.h is in the way"):
        id3gen.flash(FAN, code="fan.h", export=".")
    assert sorted(map(str, Path().iterdir())) == ["fan.h", "harness", "id3gen_port.h"]
    with pytest.raises(InputError, match="a sketch called 'my check'"):
        id3gen.flash(FAN, code="fan.h", export="my check", sketch=True)


def test_an_exported_sketch_builds_a_library_and_a_pair_where_they_are(tmp_path):
    need_board("uno", sketch=True)
    id3gen.generate(FAN, "libraries/fan", format="arduino")
    id3gen.generate(ONE_STEP_UP, "my code/other.h", format="pair")
    id3gen.flash(FAN, code="libraries/fan", export="Check", sketch=True)
    id3gen.flash(ONE_STEP_UP, code="my code", export="Check", sketch=True)
    files = {path.name: path.read_text() for path in Path("Check").iterdir()}
    firmware = build_sketch(files, "uno", ["libraries/fan"])
    with Arduino("uno", tmp_path, firmware.image()) as arduino:
        assert id3gen.verify(ONE_STEP_UP, port=arduino.port, code="my code").cost.unit == "cycles"
        assert id3gen.verify(FAN, port=arduino.port, code="libraries/fan")


def test_the_sketch_uses_what_the_esp32_and_nrf52_cores_need():
    """Those cores are not here. These stand-ins declare what their sources do."""
    need("g++")
    id3gen.generate(FAN, "fan.h")
    id3gen.flash(FAN, code="fan.h", export="Check", sketch=True)
    Path("Arduino.h").write_text("unsigned long millis(); void delay(int), yield();")
    Path("Adafruit_TinyUSB.h").write_text("#include <Serial.h>")
    Path("Serial.h").write_text(
        "extern struct S { int available(), read(); void write(int), begin(long),"
        " setRxBufferSize(int); } Serial;"
    )
    command = ["g++", "-I.", "-includeArduino.h", "-xc++", "-S", "-o-", "Check/Check.ino"]
    assert "setRxBufferSize" not in subprocess.check_output([*command, "-DUSE_TINYUSB"], text=True)
    esp32 = [*command, "-DARDUINO_ARCH_ESP32", "-includeSerial.h"]
    assert re.search("(?s)setRxBufferSize.*begin", subprocess.check_output(esp32, text=True))


@contextmanager
def stm32f4():
    """Build the project with CMake, and run it."""
    subprocess.run(["cmake", "-S.", "-Bbuild"], check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["cmake", "--build", "build"], check=True, stdout=subprocess.DEVNULL)
    command = "qemu-system-arm -M netduinoplus2 -kernel build/firmware -display none -monitor none"
    command += " -serial tcp:127.0.0.1:0,server=on,wait=on,nodelay=on"
    with subprocess.Popen(command.split(), stderr=subprocess.PIPE, text=True) as qemu:
        try:
            yield "socket://" + re.search(r"127\.0\.0\.1:[1-9]\d*", qemu.stderr.readline())[0]
        finally:
            qemu.kill()


def test_two_models_in_a_users_stm32f4_firmware_agree_until_a_table_is_corrupted(tmp_path):
    need("cmake", "make", "arm-none-eabi-gcc", "qemu-system-arm")
    shutil.copytree(Path(__file__).with_name("stm32f4"), tmp_path, dirs_exist_ok=True)
    penguins = id3gen.train(HOST_DATA / "penguins.csv", algorithm="c45", label="species", holdout=0)
    motion = window_model(4, 4, MIXED[:2], kinds=["mean"])
    penguins.save("penguins.json")
    id3gen.generate(penguins, "penguins", format="cmake")
    id3gen.generate(motion, "motion.h")
    id3gen.flash(motion, code="motion.h", export="harness")
    said = cli("flash", "penguins.json", "--code", "penguins", "--export", "harness").stdout
    assert "for motion, penguins" in said and "--code penguins --port PORT" in said
    with stm32f4() as port:
        assert id3gen.verify(penguins, port=port, code="penguins")
        assert id3gen.verify(motion, port=port, vectors=20).samples
        with pytest.raises(
            DeviceError, match=f"{motion.fingerprint:08x} and {penguins.fingerprint:08x}"
        ):
            id3gen.verify(FAN, port=port)
    corrupt_table("penguins/penguins.c")
    with stm32f4() as port, pytest.raises(MismatchError, match="MISMATCH: only"):
        id3gen.verify(penguins, port=port)
