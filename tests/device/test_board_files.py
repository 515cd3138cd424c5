"""Boards described in files, the stand-ins that run them, and what a model remembers of them."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

import id3gen
from id3gen.common.errors import DeviceError, InputError
from id3gen.device import doctor
from id3gen.device.boards import BOARDS, TooLarge, board_on_usb, get_board
from id3gen.device.cores import CORES
from id3gen.device.emulators.registry import choose_emulator
from id3gen.device.options import TargetOptions
from id3gen.device.target import board_for
from id3gen.device.toolchain import sketches, tools
from tests.device.bench import need_board
from tests.support import HOST_DATA, need

PENGUINS = HOST_DATA / "penguins.csv"
PLAIN = {"core": "cortex-m0plus", "flash": 32_768, "ram": 4_096, "clock_hz": 48_000_000}


def board_file(folder, stem="mine", **keys):
    lines = (f"{key} = {json.dumps(value)}" for key, value in (PLAIN | keys).items() if value)
    (path := folder / f"{stem}.toml").write_text("\n".join(lines))
    return path


def trained(**options):
    return id3gen.train(PENGUINS, algorithm="cart", holdout=0, **options)


@pytest.fixture(scope="module")
def model():
    return trained()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"clock": 1}, "no key 'clock'. Did you mean clock_hz"),
        ({"core": "cortex-m0+"}, r"no core 'cortex-m0\+'.*The cores are avr5"),
        ({"ram": None}, "lacks the required field `ram`"),
        ({"flash": "64K"}, "Expected `int`, got `str` - at `flash`"),
        ({"flash": -1}, "at `flash`"),
        ({"name": "*/ int x; /*"}, "at `name`"),
        ({"cflags": "-DA='b"}, "no closing quotation"),
        ({"machine": "microbit"}, "machine microbit has core cortex-m0,"),
        ({"pyocd": "nrf51"}, "at `pyocd`"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(tmp_path, keys, message):
    with pytest.raises(InputError, match=rf"mine\.toml: .*{message}"):
        get_board(str(board_file(tmp_path, **keys)))


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "cannot read"), (b"core = m0", "line 1"), (b"\xff", "UTF-8"), (b"#" * 70_000, "over")],
    ids=range(4),
)
def test_what_is_no_board_file_is_refused(tmp_path, content, message):
    if content:
        (tmp_path / "a.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        get_board(str(tmp_path / "a.toml"))


def test_the_firmware_of_a_stand_in_is_never_flashed(tmp_path):
    with (path := board_file(tmp_path)).open("a") as file:
        file.write('\npyocd = { target = "rp2040" }')
    with pytest.raises(InputError, match="built for a `machine`"):
        get_board(str(path))


# The cores that no board of PAIRS has, each on the emulator that is set up differently for it.
@pytest.mark.parametrize(
    ("core", "emulator"),
    [
        ("cortex-m0plus", "qemu"),
        ("cortex-m7f", "qemu"),
        ("cortex-m33f", "unicorn"),
        ("rv32imc", "qemu"),
    ],
)
def test_a_stand_in_runs_each_core_and_the_verdict_says_so(model, tmp_path, core, emulator):
    need_board(path := str(board_file(tmp_path, core=core)), emulator)
    verdict = id3gen.verify(model, board=path, emulator=emulator, vectors=20)
    assert verdict.where.startswith("mine (")
    assert f"an emulated {CORES[core].stand_in.chip} standing in" in verdict.headline
    assert verdict.cost.unit == "instructions" and not verdict.microseconds


def test_a_stand_in_has_the_memory_of_every_built_in_board():
    for board in BOARDS.values():
        assert board.flash <= board.emulated.flash and board.ram <= board.emulated.ram


def test_the_model_must_fit_the_board_but_the_harness_need_not(model, tmp_path):
    need_board("pico", "unicorn")
    assert id3gen.verify(model, board=board_file(tmp_path, flash=1_024, ram=256), vectors=5)
    with pytest.raises(TooLarge, match="bytes of flash, but mine has 100"):
        id3gen.verify(model, board=board_file(tmp_path, flash=100), vectors=5)


def test_a_model_remembers_its_board_and_needs_no_file(tmp_path):
    need("clang")
    need_board("pico", "unicorn")
    path = board_file(tmp_path, cc="/usr/bin/clang", cflags="-O2", upload=["make", "{folder}"])
    trained(board=path).save(tmp_path / "model.json")
    path.unlink()
    text = (tmp_path / "model.json").read_text()
    assert str(tmp_path) not in text and "/usr/bin" not in text and "make" not in text
    verdict = id3gen.verify(tmp_path / "model.json", vectors=20, worst_case=True)
    assert verdict.where.startswith("mine (") and "Compiler  clang -O2" in str(verdict)
    assert verdict.bound.time >= verdict.cost.worst


def test_options_come_before_the_model_and_the_model_before_the_file(tmp_path):
    path = str(board_file(tmp_path, cc="zig", cflags="-O1"))
    model = trained(board=path, cflags="-O3")

    def built_with(**options):
        board = board_for(TargetOptions(**options), model)
        return board.name, board.cc, board.cflags

    assert built_with() == built_with(board=path) == ("mine", "zig", "-O3")
    assert built_with(cc="gcc", cflags="") == ("mine", "gcc", "")
    assert built_with(board="uno") == ("uno", None, "")


def test_a_flag_that_is_not_plain_is_not_saved_and_is_asked_for():
    model = trained(cflags='-O3 -I/home/ann/sdk -DKEY="secret" -mthumb -DNDEBUG')
    assert model.about["target"] == {"board": "microbit", "cflags": "-O3 ... ... -mthumb -DNDEBUG"}
    with pytest.raises(InputError, match="Give all of the flags with --cflags"):
        id3gen.verify(model)
    assert board_for(TargetOptions(cflags="-I/sdk"), model).cflags == "-I/sdk"


UNSAFE_FLAGS = [
    *("-fplugin=./a.so", "-fpass-plugin=a.so", "-wrapper a", "-B.", "-specs=a", "@a", "-oa"),
    *("-Wl,-plugin,a", "-Wa,-a=a", "-Wp,-MD,a", "-Xclang -load", "-fuse-ld=a", "--config=a"),
    *("-include a", "-flto=2", "-mllvm", "-O2\n-B.", "-mcpu=../a", "-DA=b", "-fstack-usage=a"),
]
UNSAFE_COMPILERS = ["./gcc", "/tmp/avr-gcc", r"a\gcc", "sh", "a-gcc", "gcc\n", "gcc-1/../a"]


@pytest.mark.parametrize("place", ["option", "board"])
def test_a_model_file_chooses_no_program(model, monkeypatch, place):
    monkeypatch.setattr(tools, "run", lambda *arguments: pytest.fail(f"ran {arguments}"))
    for key, values in (("cflags", UNSAFE_FLAGS), ("cc", UNSAFE_COMPILERS)):
        for value in values:
            own = {"board": PLAIN | {"name": "mine", key: value}}
            target = own if place == "board" else {"board": "pico", key: value}
            with pytest.raises(InputError, match=f"with --{key}"):
                id3gen.verify(replace(model, about={"target": target}))


def test_a_model_file_names_no_board_file_and_no_upload_command(model, tmp_path):
    path = str(board_file(tmp_path, cc="./a"))
    for about in ({"target": {"board": path}}, {"frontier": {"board": path}}):
        with pytest.raises(InputError, match="not built in"):
            id3gen.verify(replace(model, about=about))
    about = {"target": {"board": PLAIN | {"name": "mine", "upload": ["a"], "fqbn": "a:b:c"}}}
    assert not board_for(TargetOptions(), replace(model, about=about)).is_flashable


def test_a_compiler_that_is_missing_is_never_replaced():
    with pytest.raises(DeviceError, match="cannot find no-such-gcc"):
        id3gen.train(PENGUINS, flash=600, cc="no-such-gcc")


def test_tune_remembers_its_board_too():
    options = {"grid": {"max_depth": [2]}, "folds": 2, "holdout": 0, "jobs": 1}
    model = id3gen.tune(PENGUINS, algorithm="cart", board="pico", cflags="-O3", **options)
    assert model.about["target"] == {"board": "pico", "cflags": "-O3"}


def test_an_upload_command_gets_the_harness_and_the_port(model, tmp_path):
    script = "import shutil, sys; shutil.copytree(sys.argv[1], sys.argv[2])"
    path = board_file(
        tmp_path, upload=[sys.executable, "-c", script, "{harness}", "{folder}/{port}"]
    )
    (code,) = id3gen.generate(model, tmp_path / "birds.h")
    with pytest.raises(InputError, match="needs --port"):
        id3gen.flash(model, board=path, code=code)
    assert id3gen.flash(model, board=path, code=code, port="COM3").port == "COM3"
    assert '"birds.h"' in (tmp_path / "COM3" / "id3gen_check_birds.c").read_text()
    with pytest.raises(DeviceError, match=r"(?s)could not flash mine.*FileExistsError"):
        id3gen.flash(model, board=path, code=code, port="COM3")


def test_only_an_rp2040_is_flashed_with_no_port(model, monkeypatch):
    commands = []

    def run(command, *_):
        commands.append(command)
        return subprocess.CompletedProcess(command, 0, "")

    monkeypatch.setattr(tools, "run", run)
    monkeypatch.setattr(sketches, "CLI", replace(sketches.CLI, name=sys.executable))
    with pytest.raises(InputError, match="give its --port"):
        id3gen.flash(model, board="esp32-c3")
    assert id3gen.flash(model, board="pico").port is None
    assert {"upload", "--fqbn=rp2040:rp2040:rpipico", "--port=UF2_Board"} <= set(commands[-1])


@pytest.mark.parametrize(
    ("usb", "name"),
    [
        ((0x2341, 0x006A, None), "uno"),
        ((0x2A03, 0x0010, None), "mega"),
        ((0x2341, 0x0210, "9900"), "mega"),
        ((0x0D28, 0x0204, "9901000"), "microbit"),
        ((0x0D28, 0x0204, "9904000"), "microbit-v2"),
        ((0x0D28, 0x0204, "0240000"), None),  # another board with a DAPLink probe
    ],
)
def test_usb_ids_tell_the_board(usb, name):
    assert board_on_usb(*usb) == name


def test_doctor_gives_the_udev_rule_only_for_a_probe_that_is_locked(monkeypatch, tmp_path):
    monkeypatch.setattr(doctor, "USB_DEVICES", tmp_path)
    (tmp_path / "1-2").mkdir()
    for name, text in {"idVendor": "0d28", "idProduct": "0204", "busnum": 1, "devnum": 7}.items():
        (tmp_path / "1-2" / name).write_text(f"{text}\n")
    for locked, is_advised in (("/dev/bus/usb/001/007", True), ("", False)):
        monkeypatch.setattr("os.access", lambda path, mode, locked=locked: path != locked)
        assert ("udevadm" in doctor.diagnosis([BOARDS["microbit"]])) == is_advised


def test_windows_is_advised_qemu_for_an_uno(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: None)
    monkeypatch.setattr(doctor, "_works", lambda tool: False)
    monkeypatch.setattr("sys.platform", "win32")
    report = doctor.diagnosis([BOARDS["uno"]])
    assert "simavr" not in report and "winget install SoftwareFreedomConservancy.QEMU" in report
    with pytest.raises(InputError, match="simavr cannot emulate uno on Windows"):
        choose_emulator(BOARDS["uno"], "simavr")
