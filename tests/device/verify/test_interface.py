"""verify --code fails a header whose names no longer mean what they did."""

import json
import re

import pytest

import id3gen
from id3gen.codegen.c.header import render_header
from id3gen.device.boards import get_board
from id3gen.device.toolchain.claims import interface_claims
from id3gen.device.verify.verdict import MismatchError
from id3gen.model.schema import Feature
from tests.codegen.shapes import grown, schema_of, steps
from tests.device.bench import need_board
from tests.device.verify.test_verification import FAN
from tests.random_models import random_linked_model, random_model
from tests.support import cli
from tests.window_models import MIXED, window_model

MODELS = {
    "fan": FAN,
    "count": steps([5], Feature("n", "int32", nullable=True)),
    "array": grown(schema_of(3, "int32", 0), 6)[0],
    "window": window_model(8, 4, MIXED, smooth=3, kinds=["mean"]),
}


def edited(model, *changes):
    text = render_header(model, "m")
    for pattern, replacement in changes:
        text, count = re.subn(pattern, replacement, text, count=1)
        assert count, pattern
    return text


def swap(first, second):
    return rf"({first})([\s\S]*?)({second})", r"\3\2\1"


def rename(old, new):
    return r"(?s).+", lambda text: text[0].replace(old, new)


EDITS = {
    "classes": ("fan", swap("    M_CLASS_OFF", "    M_CLASS_ON"), "M_CLASS_OFF is not 0"),
    "categories": ("fan", swap("    M_MODE_AUTO", "    M_MODE_MANUAL"), "M_MODE_AUTO is not 0"),
    "unknown": ("fan", ("M_MODE_UNKNOWN = 3", "M_MODE_UNKNOWN = 0"), "M_MODE_UNKNOWN is not 3"),
    "renamed": ("fan", rename("M_MODE_MANUAL", "M_MODE_HAND"), "M_MODE_MANUAL is not defined"),
    "label": ("fan", ("'o', 'f', 'f'", "'o', 'u', 't'"), "m_label does not give 'off'"),
    "label size": ("fan", ("M_LABEL_SIZE 4", "M_LABEL_SIZE 3"), "M_LABEL_SIZE is not 4"),
    "redefined": ("fan", (r"\Z", "#define M_CLASS_ON 0\n"), "M_CLASS_ON is not 1"),
    "self test": ("fan", (r"\Z", "#define m_self_test() 0\n"), "m_self_test returns false"),
    "missing": ("count", (r"M_N_MISSING \(.*", "M_N_MISSING 0"), "M_N_MISSING is not -2147483648"),
    "unsigned": ("count", ("    int32_t n;", "    uint32_t n;"), "not of type int32_t"),
    "order": ("array", swap(" x1;", " x2;"), "x1 in m_input_t is not next after x0"),
    "exponent": ("array", (r"M_EXPONENT \(-?\d+", "M_EXPONENT (-9"), "M_EXPONENT is not"),
    "array": ("array", (r"m_fixed\(readings\)", "m_fixed(readings) + 1"), "m_predict_array"),
    "hop": ("window", ("M_WINDOW_HOP 4", "M_WINDOW_HOP 5"), "M_WINDOW_HOP is not 4"),
    "channel": ("window", (r"M_Y_MISSING \(.*", "M_Y_MISSING 0"), "M_Y_MISSING is not -32768"),
    "channel type": ("window", ("    int8_t r;", "    uint8_t r;"), "r in m_sample_t is not of"),
}


@pytest.mark.parametrize(("name", "change", "fault"), EDITS.values(), ids=EDITS)
def test_an_edited_interface_is_a_mismatch(tmp_path, name, change, fault):
    (tmp_path / "m.h").write_text(edited(MODELS[name], change))
    with pytest.raises(MismatchError, match=re.escape(fault)) as raised:
        id3gen.verify(MODELS[name], code=tmp_path / "m.h")
    assert not raised.value.verdict


@pytest.mark.parametrize(
    ("name", "board"), [("array", "uno"), ("window", "uno"), ("count", "hifive1")]
)
def test_a_reformatted_header_passes(tmp_path, name, board):
    need_board(board, get_board(board).emulators[0])
    text = edited(MODELS[name], (r"(M_INPUT_COUNT) (\d+)", r"\1   (\2u) // edited"))
    (tmp_path / "m.h").write_text(text, newline="\r\n")
    assert id3gen.verify(MODELS[name], code=tmp_path / "m.h", board=board, vectors=20)


def test_a_header_without_a_self_test_passes(tmp_path):
    (tmp_path / "m.h").write_text(edited(FAN).replace("m_self_test", "m_other"))
    assert "self_test" not in id3gen.verify(FAN, code=tmp_path / "m.h", vectors=5).checked


def test_the_command_exits_1_and_says_so_in_json_and_junit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FAN.save("fan.json")
    (tmp_path / "m.h").write_text(edited(FAN, EDITS["classes"][1]))
    result = cli("verify", "fan.json", "--code", "m.h", "--json", "--junit", "o.xml", code=1)
    verdict = json.loads(result.stdout)
    assert not verdict["ok"]
    assert verdict["header_faults"] == ["M_CLASS_OFF is not 0", "M_CLASS_ON is not 1"]
    assert 'failures="1"' in (tmp_path / "o.xml").read_text()


def test_every_constant_of_the_interface_is_checked():
    for model in (*MODELS.values(), *map(random_model, range(4)), random_linked_model(0, "median")):
        interface = render_header(model, "m").split("#define M_API")[0]
        defined = set(re.findall(r"^(?:#define|   ) (M_\w+) [=(\d]", interface, re.MULTILINE))
        checked = {claim.name for claim in interface_claims(model, "m")}
        assert defined - checked == {"M_FINGERPRINT", "M_MAX_STEPS"}
