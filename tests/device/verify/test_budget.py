"""verify holds a build to its budget, whichever back end made it."""

import copy
import functools
from xml.etree import ElementTree

import numpy as np
import pytest
import serial
from msgspec.structs import replace

import id3gen
from id3gen.codegen.c.header import render_header
from id3gen.common.errors import DeviceError, InputError
from id3gen.device.emulators.registry import emulate
from id3gen.device.toolchain import footprint
from id3gen.device.toolchain.toolchains import build
from id3gen.device.verify.budget import judged
from id3gen.device.verify.options import VerifyOptions
from id3gen.device.verify.verdict import Bound, MeasuredCost, MismatchError
from tests.device.verify.test_verification import FAN
from tests.random_models import random_linear_model
from tests.support import ROOT, cli


def table():
    X = np.random.default_rng(0).integers(0, 200, (400, 2))
    return X, (X[:, 0] // 40 + X[:, 1] // 40) % 3


@functools.cache
def trained():
    return id3gen.train(*table(), flash=250, cycles=3000, board="uno", holdout=0)


@functools.cache
def fan_verdict():
    return id3gen.verify(FAN)


def test_a_build_over_the_trained_flash_fails_unless_allowed():
    model = trained()
    assert "within --flash 250" in str(id3gen.verify(model))
    with pytest.raises(MismatchError, match=r"over --flash 250[\s\S]*OVER BUDGET") as raised:
        id3gen.verify(model, cflags="-O3", calls="probabilities")
    verdict = raised.value.verdict
    assert verdict.agreed == verdict.vectors and not verdict.to_dict()["ok"]
    assert id3gen.verify(model, cflags="-O3", calls="probabilities", flash=verdict.cost.flash)


def test_on_another_board_the_verdict_says_that_the_budget_is_not_checked():
    verdict = id3gen.verify(trained(), board="microbit", optimize="speed", vectors=1)
    assert "--flash 250 is not checked: it is for --board uno" in str(verdict)


def test_a_proven_time_is_held_to_the_trained_cycles():
    model = copy.deepcopy(trained())
    verdict = id3gen.verify(model, board="uno", worst_case=True, vectors=1)
    assert verdict.microseconds["proven"] == pytest.approx(
        verdict.bound.time / 16 + 0.05, abs=0.051
    )
    model.about["frontier"]["limits"]["cycles"] = verdict.bound.time - 1
    with pytest.raises(MismatchError, match=f"{verdict.bound.time:,} cycles, over --cycles"):
        id3gen.verify(model, board="uno", worst_case=True, vectors=1)


def test_each_given_limit_is_a_gate(tmp_path):
    verdict = fan_verdict()
    cost, unmeasured = verdict.cost, replace(verdict, cost=MeasuredCost(*[None] * 6))
    assert cost.stack > 0
    taken = {"flash": cost.flash, "ram": cost.ram + cost.stack, "cycles": cost.worst}
    assert judged(FAN, VerifyOptions(**taken), verdict).ok
    for option, amount in taken.items():
        assert not judged(FAN, VerifyOptions(**{option: amount - 1}), verdict).ok
        with pytest.raises(DeviceError, match="cannot be checked"):
            judged(FAN, VerifyOptions(**{option: amount}), unmeasured)
    FAN.save(tmp_path / "fan.json")
    gates = [f"--{option}={amount - 1}" for option, amount in taken.items()]
    result = cli("verify", tmp_path / "fan.json", *gates, "--junit", tmp_path / "j.xml", code=1)
    assert result.stdout.splitlines()[-1].startswith("OVER BUDGET")
    failure = ElementTree.parse(tmp_path / "j.xml").find(".//failure").text
    assert all(f"over --{option}" in failure for option in taken)


def test_a_limit_on_time_does_not_pass_on_a_proof_that_failed():
    unproven = replace(fan_verdict(), bound=Bound(None, "instructions", "a loop has no end"))
    with pytest.raises(DeviceError, match="cannot be proven"):
        judged(FAN, VerifyOptions(cycles=10**6, worst_case=True), unproven)


def test_a_windows_state_is_held_to_the_trained_ram_without_the_linkers_padding():
    model = id3gen.load(ROOT / "tests/model/format_2/window.json")
    state = model.schema.window.state_bytes
    model.about.clear()
    model.about["target"] = {"board": "microbit", "ram": state}
    for ram, fits in ((state + 2, True), (state + 4, False)):
        verdict = replace(fan_verdict(), cost=replace(fan_verdict().cost, ram=ram))
        assert judged(model, VerifyOptions(), verdict).ok == fits


def test_a_budget_covers_the_users_flags_and_calls():
    target = {"board": "pico", "cflags": "-O3", "calls": "probabilities,label"}
    model = id3gen.train(*table(), flash=800, holdout=0, **target)
    verdict = id3gen.verify(model, vectors=20)
    (chosen,) = (point for point in model.about["frontier"]["points"] if point["chosen"])
    assert chosen["flash"] == verdict.cost.flash <= 800
    without_flags = footprint.measure(model, "pico", calls=["probabilities", "label"]).flash
    assert footprint.measure(model, "pico").flash < without_flags < verdict.cost.flash
    with pytest.raises(InputError, match=r"no such function. It has predict, .*probabilities"):
        id3gen.verify(model, calls="probability")


PAINTED_CALL = """#include "model.h"
#include "id3gen_port.h"
model_input_t input;
uint8_t out[MODEL_CLASS_COUNT];
static void work(void) { model_probabilities(&input, out); }
void id3gen_main(void) { id3gen_port_measure(work); id3gen_port_write(id3gen_port_stack_used()); }
"""


def test_ram_counts_the_stack_of_the_linear_term_and_of_other_calls():
    model = random_linear_model(3, types=["int16"] * 120, classes=8)
    alone, more = (
        id3gen.verify(model, board="uno", calls=calls, ram=999, vectors=5).budget[-1].taken
        for calls in ("predict", "probabilities")
    )
    firmware = build({"model.h": render_header(model, "model"), "main.c": PAINTED_CALL}, "uno")
    with emulate(firmware) as running, serial.serial_for_url(running.url, timeout=60) as line:
        (painted,) = line.read(1)
    assert more >= painted > alone > len(model.linear.inputs) > 60
