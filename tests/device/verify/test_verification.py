"""verify from end to end: real compilers, emulators and ports."""

import json
import os
import pickle
import socket
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import id3gen
from id3gen.device.boards import BOARDS
from id3gen.device.emulators.base import serving
from id3gen.device.toolchain.harness import Header, build_harness, harness_sources
from id3gen.device.toolchain.toolchains import build
from id3gen.device.verify import targets
from id3gen.device.verify.verdict import MismatchError
from id3gen.model.assemble import assemble, binary_tree
from id3gen.model.model import LEAF
from id3gen.model.schema import Feature, Schema
from tests.device.cable import compile_natively
from tests.device.mutants import changed, header_with_fingerprint_of
from tests.random_models import random_model, random_tree
from tests.support import cli, need


def fan_model(classes=("off", "on")):
    """temperature <= 30.5: off. Above it, mode = auto: on, else off."""
    features = (Feature("temperature", "float32"), Feature.categorical("mode", ["auto", "manual"]))
    schema = Schema(features, "fan", classes)
    tree = binary_tree(
        schema,
        feature=np.array([0, LEAF, 1, LEAF, LEAF]),
        threshold=np.array([30.5, 0, 0, 0, 0]),
        left=np.array([1, 0, 3, 0, 0]),
        right=np.array([2, 0, 4, 0, 0]),
        missing_left=np.ones(5, bool),
        leaf_values=np.array([[1, 0], [0, 1], [1, 0]]),
        rows=np.ones(5),
        codes_left={2: np.array([True, False, False, False])},
    )
    return assemble(schema, [tree], "share")


FAN = fan_model()
ONE_STEP_UP = changed(FAN, "upper", 0, np.nextafter(np.float32(30.5), np.float32(99)))


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FAN.save("fan.json")
    (tmp_path / "rows.csv").write_text("temperature,mode,fan\n20,auto,off\n30.500002,Auto,on\n")
    (tmp_path / "wrong.h").write_text(header_with_fingerprint_of(ONE_STEP_UP, FAN).text)
    return tmp_path


def test_the_verdict_says_where_what_and_at_what_cost(files):
    lines = cli("verify", "fan.json", "rows.csv", "--junit", "out.xml").stdout.splitlines()
    verdict = json.loads(cli("verify", "fan.json", "rows.csv", "--json").stdout)
    count, cost = verdict["vectors"], verdict["cost"]
    assert lines == [
        f"Model     {FAN.fingerprint:08x}, optimized for size",
        f"Vectors   2 from the data and {count - 2} derived from the model",
        "Checked   class, probabilities, fallback flag",
        "Coverage  4 of 4 reachable branches, 3 of 3 reachable leaves",
        f"{count} of {count} agree on microbit (Unicorn); flash {cost['flash']} bytes, "
        f"RAM 0 bytes, stack {cost['stack']} bytes, {cost['mean']:.0f} instructions per prediction "
        f"(worst {cost['worst']})",
    ]
    assert verdict["ok"] and verdict["mismatches"] == []
    assert 20 < cost["flash"] < 300 and 5 < cost["mean"] <= cost["worst"] < 200
    suite = ElementTree.parse("out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("1", "0", "0")


def test_a_mismatch_prints_the_vector_both_answers_and_the_path_and_exits_1(files):
    result = cli("verify", "fan.json", "rows.csv", "--code", "wrong.h", "--junit", "o.xml", code=1)
    assert result.stdout.splitlines()[:5] == [
        "Mismatch on row 2",
        "  vector  temperature = 30.500002, mode = auto",
        "  host    class on, probabilities [0, 255], fallback 0",
        "  device  class off, probabilities [255, 0], fallback 0",
        "  path    temperature > 30.5 -> mode = auto -> on",
    ]
    assert result.stdout.splitlines()[-1].startswith("MISMATCH: only ")
    assert "30.500002" in ElementTree.parse("o.xml").find(".//failure").text


def test_python_raises_on_a_mismatch(files):
    with pytest.raises(MismatchError, match=r"temperature = 30\.500002") as raised:
        id3gen.verify("fan.json", code="wrong.h")
    verdict = pickle.loads(pickle.dumps(raised.value)).verdict
    assert not verdict and not verdict.ok and 0 < verdict.agreed < verdict.vectors
    assert json.loads(verdict.to_json())["mismatches"][0]["host"]["class"] == "on"


def test_junit_holds_any_label_as_text(files):
    model = fan_model(("<a>&\x01", '"]]>'))
    swapped = changed(model, "values", 0, [0, 1])
    (files / "wrong.h").write_text(header_with_fingerprint_of(swapped, model).text)
    with pytest.raises(MismatchError):
        id3gen.verify(model, code="wrong.h", junit="out.xml")
    assert 'class "]]>' in ElementTree.parse("out.xml").find(".//failure").text


@pytest.mark.parametrize("optimize", ["size", "speed"])
@pytest.mark.parametrize("seed", range(12))
def test_random_models_agree_in_every_output(seed, optimize):
    model = random_model(seed)
    verdict = id3gen.verify(model, optimize=optimize)
    if model.schema.task.name == "regress":
        assert verdict.checked == ["fixed-point value", "float value", "fallback flag"]
    else:
        scores = ["scores"] * (len(model.roots) > 1)
        assert verdict.checked == ["class", *scores, "probabilities", "fallback flag"]
    assert verdict.optimize == optimize
    assert verdict.coverage.branches.covered == verdict.coverage.branches.reachable


@pytest.mark.parametrize(
    ("classes", "function", "corrupted", "output"),
    [
        (
            3,
            "probabilities(input, out)",
            "(model_probabilities(input, out), (out)[2] ^= 1)",
            "probabilities",
        ),
        (3, "scores(input, out)", "(model_scores(input, out), (out)[1] += 65536)", "scores"),
        (3, "uses_fallback(input)", "!model_uses_fallback(input)", "fallback"),
        (0, "predict(input)", "(model_predict(input) * 1.0000001f)", "value"),
        (0, "predict_fixed(input)", "(model_predict_fixed(input) + 1)", "fixed"),
    ],
)
@pytest.mark.usefixtures("vectors_alone")
def test_one_wrong_bit_in_any_output_is_a_mismatch(classes, function, corrupted, output, tmp_path):
    model, path = random_model(1, classes=classes, trees=2), tmp_path / "m.h"
    path.write_text(f"{Header.generated(model, 'size').text}#define model_{function} {corrupted}\n")
    with pytest.raises(MismatchError) as raised:
        id3gen.verify(model, code=path, vectors=50)
    first = raised.value.verdict.mismatches[0]
    host, device = first.host, first.device
    assert [name for name in host if host[name] != device[name]] == [output]


@pytest.mark.parametrize("optimize", ["size", "speed"])
def test_a_committed_header_is_checked_as_it_is(files, optimize):
    id3gen.generate(FAN, "my_fan.h", optimize=optimize)
    verdict = id3gen.verify(FAN, code="my_fan.h")
    assert verdict.cost == id3gen.verify(FAN, optimize=optimize).cost
    assert verdict.optimize == optimize


@pytest.mark.parametrize(("kind", "sketch"), [("int16", False), ("uint8", True)])
def test_784_features_pass_an_unos_small_ram_and_receive_buffer(kind, sketch):
    need("avr-gcc", "simavr", *["arduino-builder"] * sketch)
    schema = Schema(tuple(Feature(f"p{i}", kind) for i in range(784)), "digit", tuple(range(10)))
    rng = np.random.default_rng(0)
    tree = random_tree(rng, schema, 20, lambda count: rng.integers(9, size=(count, 10)))
    verdict = id3gen.verify(
        assemble(schema, [tree], "share"), board="uno", sketch=sketch, vectors=40
    )
    assert (verdict.vectors, verdict.unchecked, verdict.link.repeats) == (40, [], 0)


def test_a_model_that_fits_only_without_its_probabilities_still_has_its_answers_checked(
    monkeypatch, caplog
):
    model = random_model(4, features=30, classes=50, trees=1, splits=150)
    full = build(harness_sources(model), "microbit").flash
    room = full // 1024 * 1024
    monkeypatch.setitem(BOARDS, "microbit", replace(BOARDS["microbit"], flash=room - 1024))
    verdict = id3gen.verify(model, vectors=500)
    assert (verdict.checked, verdict.unchecked) == (["class", "fallback flag"], ["probabilities"])
    assert "Checked   class, fallback flag (not in this firmware: probabilities)" in str(verdict)
    assert "no room for the probabilities" in caplog.text

    monkeypatch.setitem(BOARDS, "microbit", replace(BOARDS["microbit"], flash=500))
    with pytest.raises(
        id3gen.InputError, match=r"needs [\d,]+ bytes of flash, but microbit has 500"
    ):
        id3gen.verify(model)


def test_inputs_that_outgrow_the_ram_are_refused_with_both_numbers():
    model = random_model(0, features=2_000, trees=1, splits=1)
    with pytest.raises(
        id3gen.InputError, match=r"need 4,\d+ bytes of RAM, but the board has 2,048"
    ):
        build_harness(model, lambda sources: pytest.fail("nothing should be built"), ram=2_048)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The exported harness, built as a user would build it for a chip of their own."""
    folder = tmp_path_factory.mktemp("export")
    id3gen.generate(FAN, folder / "fan.h", format="pair")
    id3gen.flash(FAN, export=folder, code=folder)
    sources = {path.name: path.read_text() for path in folder.iterdir()}
    strict = ("-std=c99", "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror")
    return compile_natively(sources, folder, "stdio_loop.c", *strict)


@contextmanager
def on_a_pty(program):
    import tty

    device, host = os.openpty()
    tty.setraw(host)
    with subprocess.Popen([program], stdin=device, stdout=device) as process:
        try:
            yield os.ttyname(host)
        finally:
            process.kill()
            os.close(device)
            os.close(host)


def test_a_port_is_checked_without_a_compiler_or_flasher_and_stale_firmware_is_left_alone(
    files, exported, monkeypatch
):
    monkeypatch.setattr(targets, "BOOT_SECONDS", 0)
    no_tools = os.environ | {"PATH": ""}
    with on_a_pty(exported) as port:
        arguments = ("--port", port, "--board", "uno", "--junit", "out.xml")
        with pytest.raises(id3gen.DeviceError, match=r"it is stale.*id3gen flash"):
            id3gen.verify(ONE_STEP_UP, port=port, board="uno", junit="out.xml")
        assert "stale" in ElementTree.parse("out.xml").find(".//error").get("message")
        result = cli("verify", "fan.json", *arguments, env=no_tools)
        assert result.stdout.endswith(f" agree on uno ({port})\n")


def test_a_port_with_the_other_back_end_is_refused_if_one_is_asked_for(exported, monkeypatch):
    monkeypatch.setattr(targets, "BOOT_SECONDS", 0)
    with on_a_pty(exported) as port:
        assert id3gen.verify(FAN, port=port).where == port
        with pytest.raises(id3gen.DeviceError, match="it is optimized for size"):
            id3gen.verify(FAN, port=port, optimize="speed")


@pytest.mark.parametrize("unplugs", [False, True])
def test_faults_on_a_real_socket(files, exported, unplugs):
    def serve(host):
        near, far = socket.socketpair()
        with far, subprocess.Popen([exported], stdin=far, stdout=far), near:
            replies = threading.Thread(target=relay, args=(near, host, None))
            replies.start()
            relay(host, near, 4)
            near.shutdown(socket.SHUT_RDWR)
            replies.join()

    def relay(source, sink, faulty_piece):
        for piece, data in enumerate(iter(lambda: source.recv(4096), b"")):
            if piece == faulty_piece and unplugs:
                return
            sink.sendall(data[:5] + data[6:] if piece == faulty_piece else data)

    with serving(serve, stop=lambda: None) as url:
        port = url.replace("emulator:", "socket:")
        result = cli("verify", "fan.json", "--port", port, code=3 if unplugs else 0)
    assert "lost the connection" in result.stderr or not unplugs
    assert "recovered from 1 lost request" in result.stdout or unplugs


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"port": "COM7", "emulator": "qemu"}, "--emulator is for firmware that verify builds"),
        ({"code": "wrong.h", "optimize": "speed"}, "Leave out --optimize"),
        ({"baud": 9600}, "--baud is the speed of --port"),
        ({"port": ""}, "--port cannot be ''"),
        ({"vectors": 0}, "--vectors cannot be 0"),
        ({"board": "unoo"}, "Did you mean uno"),
        ({"code": "rows.csv"}, "rows.csv is not an id3gen header"),
        ({"code": "absent.h"}, "cannot read absent.h"),
        ({"junit": "fan.json"}, "would replace an input"),
        ({"data": "wrong.h"}, "wrong.h"),
    ],
)
def test_bad_input_is_named(files, options, message):
    with pytest.raises(id3gen.InputError, match=message):
        id3gen.verify("fan.json", **options)
    assert id3gen.load("fan.json").fingerprint == FAN.fingerprint


def test_a_header_of_another_model_is_refused(files):
    with pytest.raises(id3gen.InputError, match=f"generated from model {FAN.fingerprint:08x}"):
        id3gen.verify(ONE_STEP_UP, code="wrong.h")


def test_a_port_that_is_not_there_exits_3(files):
    result = cli("verify", "fan.json", "--port", files / "ttyNONE", code=3)
    assert "cannot open" in result.stderr and "id3gen boards" in result.stderr
