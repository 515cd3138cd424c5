"""Flashing through real bootloaders, and the commands given to tools that need real hardware."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import id3gen
from id3gen.common.errors import DeviceError, InputError
from id3gen.device.boards import BOARDS, TooLarge
from id3gen.device.doctor import board_list, diagnosis
from id3gen.device.toolchain import tools
from id3gen.device.toolchain.sketches import build_sketch, compile_and_upload
from tests.device.bench import Arduino, need_board
from tests.device.toolchain.test_toolchains import program
from tests.random_models import random_model
from tests.support import HOST_DATA, cli, need

PENGUINS = HOST_DATA / "penguins.csv"
UNO_USB, MEGA_USB, MICROBIT_USB = (0x2341, 0x0043), (0x2341, 0x0042), (0x0D28, 0x0204)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "penguins.json"
    id3gen.train(PENGUINS, algorithm="c45", label="species", holdout=0).save(path)
    return path


@pytest.fixture
def arduino_cli(tmp_path, monkeypatch):
    need("arduino-builder", "avrdude")
    script = tmp_path / "bin" / "arduino-cli"
    script.parent.mkdir()
    source = Path(__file__).with_name("fake_arduino_cli.py").read_text()
    script.write_text(f"#!{sys.executable}\n{source}")
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(script.parent), prepend=os.pathsep)


@pytest.mark.parametrize(
    ("board", "boot", "extra"),
    [("uno", "optiboot", []), ("nano", "old", ["--sketch"]), ("mega", "stk500v2", [])],
)
def test_flash_through_the_bootloader_then_verify_on_that_port(model, board, boot, extra, tmp_path):
    need("avrdude")
    with Arduino(board, tmp_path, boot=boot) as arduino:
        code = id3gen.generate(model, tmp_path / "birds.h", format="pair")[0] if extra else None
        place = (*(["--code", str(code)] if code else []), "--board", board, "--port", arduino.port)
        flashed = cli("flash", model, *place, *extra)
        assert f"id3gen verify {model} {' '.join(place)}" in flashed.stdout
        assert ("57600" in flashed.stderr) == (boot == "old")
        verdict = id3gen.verify(model, PENGUINS, board=board, port=arduino.port, code=code)
    assert ("labels" in verdict.checked) == bool(code)
    assert verdict.where == f"{board} ({arduino.port})"
    if not extra:
        assert verdict.cost == id3gen.verify(model, PENGUINS, board=board).cost


def test_verify_never_flashes_and_a_second_flash_replaces_the_first(model, tmp_path):
    need("avrdude")
    other = random_model(1, trees=1)
    with Arduino("uno", tmp_path, boot="optiboot") as arduino:
        id3gen.flash(other, board="uno", port=arduino.port, optimize="speed")
        before = arduino.flash.read_bytes()
        with pytest.raises(DeviceError, match="wrong firmware"):
            id3gen.verify(model, board="uno", port=arduino.port)
        assert arduino.flash.read_bytes() == before
        id3gen.flash(model, board="uno", port=arduino.port)
        assert id3gen.verify(model, port=arduino.port)


def test_a_model_that_does_not_fit_never_reaches_the_board(tmp_path):
    need("avrdude")
    random_model(0, features=3, classes=5, trees=100, splits=250).save(tmp_path / "big.json")
    with Arduino("uno", tmp_path, boot="optiboot") as arduino:
        before = arduino.flash.read_bytes()
        refusal = cli("flash", tmp_path / "big.json", "--board=uno", "--port", arduino.port, code=2)
        assert "bytes of flash, but uno has 32,256" in refusal.stderr
        assert arduino.flash.read_bytes() == before


def test_a_board_with_no_bootloader_gets_advice(model, tmp_path):
    need("avrdude")
    with Arduino("uno", tmp_path) as arduino:
        failed = cli("flash", model, "--board=uno", "--port", arduino.port, code=3)
    assert "avrdude could not flash" in failed.stderr and "not in sync" in failed.stderr


def test_a_port_that_is_not_there_is_a_device_error(model, tmp_path):
    need_board("uno")
    failed = cli("flash", model, "--board=uno", "--port", tmp_path / "ttyACM9", code=3)
    assert "cannot open" in failed.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"board": "uno"}, r"give its --port. The ports here are COM3 \(uno\)\."),
        ({"port": "COM3"}, "name the board"),
        ({"port": "COM3", "board": "uno", "fqbn": "a:b:c"}, "name the board"),
        ({"port": "COM3", "board": "mega"}, "on COM3 is uno, not mega"),
        ({"port": "COM3", "board": "hifive1"}, "only emulated"),
        ({"port": "COM3", "export": "x"}, "flashes nothing"),
    ],
)
def test_nothing_is_guessed_even_with_one_board_plugged_in(model, plug_in, options, message):
    plug_in("COM3", UNO_USB)
    with pytest.raises(InputError, match=message):
        id3gen.flash(model, **options)


def test_fqbn_goes_through_arduino_cli(model, arduino_cli, tmp_path):
    with Arduino("uno", tmp_path, boot="optiboot") as arduino:
        flashed = id3gen.flash(model, fqbn="arduino:avr:uno", port=arduino.port)
        assert id3gen.verify(model, port=flashed.port)


@pytest.mark.parametrize(
    ("fqbn", "vendor", "is_added"),
    [
        ("esp32:esp32:esp32c3", 0x303A, True),
        ("esp32:esp32:esp32s3:PSRAM=opi", 0x303A, True),
        ("esp32:esp32:esp32s3", 0x10C4, False),
        ("esp32:esp32:esp32c3:CDCOnBoot=default", 0x303A, False),
    ],
)
def test_serial_goes_to_an_esp32s_own_usb_if_that_is_the_port(
    model, plug_in, arduino_cli, monkeypatch, fqbn, vendor, is_added
):
    plug_in("COM3", (vendor, 0x1001))
    commands = []

    def spy(command, *_):
        commands.append(command)
        return subprocess.CompletedProcess(command, 0, "")

    monkeypatch.setattr(tools, "run", spy)
    id3gen.flash(model, fqbn=fqbn, port="COM3")
    assert ("--build-property=build.cdc_on_boot=1" in commands[0]) == is_added


def test_sketches_for_known_boards_prefer_arduino_cli(arduino_cli):
    assert build_sketch(program(), "uno").compiler == "arduino-cli"


@pytest.mark.parametrize(
    ("size", "numbers"),
    [(27_000, r"uses 3\d{4} bytes.*Maximum is 28672"), (60_000, r"overflowed by \d+.*has 28672")],
)
def test_too_large_for_a_leonardo_is_refused_before_upload(arduino_cli, size, numbers):
    with pytest.raises(TooLarge, match=f"(?s){numbers}"):
        compile_and_upload(program(flash=size), "arduino:avr:leonardo", "unused")


def test_an_unknown_fqbn_is_explained_by_the_tool(model, arduino_cli):
    with pytest.raises(DeviceError, match="could not build for no:such:board"):
        id3gen.flash(model, fqbn="no:such:board", port="unused")


def test_pyocd_is_given_the_probe_of_the_named_port(model, plug_in, monkeypatch):
    """The command is read by pyOCD's own parser, but not run: that would need a probe."""
    pyocd = pytest.importorskip("pyocd.__main__")
    from pyocd.target import TARGET

    need_board("microbit")
    plug_in("COM4", MICROBIT_USB, "9900000011")
    plug_in("COM5", MICROBIT_USB, "9901000022")
    plug_in("COM6", MICROBIT_USB, "9904000033")
    run, loads = tools.run, []

    def spy(command, folder=None, timeout=None):
        if "pyocd" not in command:
            return run(command, folder, timeout)
        given = pyocd.PyOCDTool().build_parser().parse_args(command[3:])
        loads.append((given, (folder / given.file[0]).read_bytes()))
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr(tools, "run", spy)
    id3gen.flash(model, board="microbit", port="COM5")
    with pytest.raises(InputError, match="is microbit-v2, not microbit"):
        id3gen.flash(model, board="microbit", port="COM6")
    with pytest.raises(DeviceError, match="no microbit on COM7"):
        id3gen.flash(model, board="microbit", port="COM7")
    ((given, image),) = loads
    assert (given.unique_id, given.no_wait) == ("9901000022", True)
    assert TARGET[given.target_override].MEMORY_MAP.get_boot_memory().start == 0
    assert int.from_bytes(image[:4], "little") == 0x2000_4000  # the vector table's stack pointer


def test_boards_lists_boards_and_ports(plug_in):
    assert "No port detected" in board_list()
    plug_in("COM9", MEGA_USB)
    plug_in("COM2", (0x1A86, 0x7523))
    lines = [line.split() for line in board_list().splitlines()]
    assert lines[-2:] == [["COM2", "-"], ["COM9", "mega"]]
    assert "ATmega328P avr5 32,256 2,048" in " ".join(cli("boards").stdout.split())


def test_doctor_names_what_is_missing_and_how_to_install_it():
    report = cli("doctor", "--board", "uno", env=os.environ | {"PATH": ""}, code=3).stdout
    missing = report.partition("Missing:")[2].partition("optional")[0]
    for packages in ("gcc-avr avr-libc", "avrdude", "simavr libsimavr-dev", "arduino-builder"):
        assert f"sudo apt install {packages}" in missing


def test_doctor_reports_nothing_missing_when_all_is_installed():
    need("avr-gcc", "simavr", "avrdude", "arduino-builder")
    assert "Nothing is missing" in cli("doctor", "--board", "uno").stdout


def test_doctor_explains_a_port_that_the_user_may_not_open(plug_in, monkeypatch, tmp_path):
    (tmp_path / "dev").mkdir()
    (port := tmp_path / "dev" / "ttyACM0").touch()
    plug_in(str(port), UNO_USB)
    assert "usermod" not in diagnosis([BOARDS["microbit"]])
    monkeypatch.setattr("os.access", lambda path, mode: path != port)
    assert f"sudo usermod -aG {port.group()} $USER" in diagnosis([BOARDS["microbit"]])
