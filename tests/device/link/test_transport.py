"""The fault campaign: the real host code and the real harness, over a simulated cable."""

import random
from dataclasses import replace

import numpy as np
import pytest

from id3gen.common.errors import DeviceError
from id3gen.device.link.outputs import all_outputs, expected_results
from id3gen.device.link.protocol import GREETING, REPLY, FrameReader, Kind, frame
from id3gen.device.link.session import Session
from id3gen.device.link.transport import BOOTLOADER_BYTES
from id3gen.device.toolchain.harness import harness_sources
from tests.device.cable import BYTE_SECONDS, Cable, Chip
from tests.device.mutants import header_with_fingerprint_of
from tests.random_models import random_model, random_records

MODEL = random_model(11, features=3, classes=3, trees=1, splits=8)


def results(model, records):
    return expected_results(model, all_outputs(model), model.schema.from_records(records))


@pytest.fixture(scope="module")
def correct_chip(tmp_path_factory):
    return Chip(harness_sources(MODEL), tmp_path_factory.mktemp("correct"))


@pytest.fixture(scope="module", params=["correct", "wrong"])
def case(request, correct_chip, tmp_path_factory):
    """A chip, ten records, and the differences that a true verdict reports."""
    records = random_records(MODEL, 10)
    if request.param == "correct":
        return correct_chip, records, []
    values = MODEL.values.copy()
    row = MODEL.leaf[MODEL.leaves(MODEL.schema.from_records(records))[-1, 0]]
    values[row] = np.roll(values[row], 1)
    mutant = replace(MODEL, values=values)
    right, wrong = results(MODEL, records), results(mutant, records)
    truth = [(place, wrong[place].tobytes()) for place in np.flatnonzero(right != wrong)]
    assert 0 < len(truth) < 10
    sources = harness_sources(MODEL, header=header_with_fingerprint_of(mutant, MODEL))
    return Chip(sources, tmp_path_factory.mktemp("wrong")), records, truth


def run_session(cable, records, expected=None, model=MODEL, listen=0):
    session = Session(cable, "COM7", model, listen)
    expected = results(model, records) if expected is None else expected
    found = session.differences(records, expected, range(len(records)), lambda steps: None)
    differences = [(place, result.tobytes()) for place, result in found]
    assert session.finish() == 24
    assert session.total_ticks == 10 * len(records)
    return differences


def stall(seconds):
    def fault(cable, direction, byte):
        cable.busy_until[direction] += seconds
        return [byte]

    return fault


def truncate(cable, direction, byte):
    cable.cut.add(direction)
    return []


def reset(cable, direction, byte):
    cable.reset_chip()
    return []


def unplug(cable, direction, byte):
    cable.plugged = False
    return truncate(cable, direction, byte)


# Each fault, and the message that it must end in. With None the host must recover.
FAULTS = {
    "drop": (lambda cable, direction, byte: [], None),
    "flip one bit": (
        lambda cable, direction, byte: [byte ^ 1 << cable.carried[direction] % 8],
        None,
    ),
    "flip all bits": (lambda cable, direction, byte: [byte ^ 0xFF], None),
    "zero": (lambda cable, direction, byte: [0], None),
    "duplicate": (lambda cable, direction, byte: [byte, byte], None),
    "truncate": (truncate, None),
    "stall": (stall(3), None),
    "reset": (reset, None),
    "stall for good": (stall(10_000), "silence|noise"),
    "unplug": (unplug, "lost the connection to COM7"),
}


@pytest.mark.parametrize("direction", ["down", "up"])
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_at_any_byte_ends_in_the_true_verdict_or_a_clear_error(
    case, name, direction, monkeypatch
):
    (chip, records, truth), (fault, message) = case, FAULTS[name]
    expected, clean = results(MODEL, records), Cable(chip, monkeypatch)
    assert run_session(clean, records) == truth
    assert clean.carried[direction] > 100
    for position in range(clean.carried[direction]):

        def once(cable, way, place, byte, position=position):
            return fault(cable, way, byte) if (way, place) == (direction, position) else [byte]

        cable = Cable(chip, monkeypatch, once)
        if message is None:
            assert run_session(cable, records, expected) == truth, position
        else:
            with pytest.raises(DeviceError, match=message):
                run_session(cable, records, expected)
        assert cable.now < 20


@pytest.mark.parametrize("rate", [0.001, 0.01, 0.05, 0.3])
def test_steady_noise_never_gives_a_false_verdict(case, rate, monkeypatch):
    chip, records, truth = case
    repeated, recovered = np.tile(records, 10), 0
    truth = [(10 * turn + place, result) for turn in range(10) for place, result in truth]
    for seed in range(10):
        rng = random.Random(seed)

        def noisy(cable, direction, position, byte, rng=rng):
            faults = [[], [rng.randrange(256)], [byte, byte]]
            return rng.choice(faults) if rng.random() < rate else [byte]

        try:
            assert run_session(Cable(chip, monkeypatch, noisy), repeated) == truth
            recovered += 1
        except DeviceError as error:
            assert str(error).startswith("noise"), error
    assert recovered == 10 or rate > 0.001
    assert recovered == 0 or rate < 0.3


def test_a_board_that_resets_on_opening_is_not_spoken_to_while_it_boots(correct_chip, monkeypatch):
    cable = Cable(
        correct_chip, monkeypatch, lambda cable, way, place, byte: [byte] * (cable.now > 0)
    )
    cable.reset_chip()
    assert run_session(cable, random_records(MODEL, 5), listen=2.5) == []
    assert [FrameReader().feed(data)[0].kind for data in cable.written] == [1, 2, 4, 1]
    assert cable.now < 1.7


class OtherFirmware:
    """Other firmware: `answer` gives what it sends for each byte."""

    def __init__(self, answer, greeting=b""):
        self.take, self.start = answer, lambda: greeting


@pytest.mark.parametrize(
    ("chip", "message"),
    [
        (OtherFirmware(lambda byte: b""), "^silence from COM7: not one byte.*id3gen flash"),
        (OtherFirmware(lambda byte: byte), "^wrong firmware on COM7: it echoes"),
        (
            OtherFirmware(lambda byte: b"", b"21.5,40\r\n" * 9),
            "^wrong firmware on COM7: it says '21.5",
        ),
        (OtherFirmware(lambda byte: b"\x80\xf8\x00"), "^noise from COM7.*115200 baud"),
    ],
)
def test_silence_noise_and_other_firmware_are_told_apart(chip, message, monkeypatch):
    cable = Cable(chip, monkeypatch)
    with pytest.raises(DeviceError, match=message):
        Session(cable, "COM7", MODEL)
    assert BOOTLOADER_BYTES.isdisjoint(b"".join(cable.written))


def test_a_broken_wire_to_the_device_is_named(correct_chip, monkeypatch):
    cable = Cable(correct_chip, monkeypatch, lambda cable, way, place, byte: [byte] * (way == "up"))
    with pytest.raises(DeviceError, match=r"silence from COM7 after the harness started.*RX"):
        Session(cable, "COM7", MODEL, 2.5)


def test_a_device_that_hangs_in_the_middle_of_a_reply_is_silent(correct_chip, monkeypatch):
    def dying(cable, way, place, byte):
        return [byte] * (way == "down" or place < 115)

    with pytest.raises(DeviceError, match="silence from COM7: it stopped answering"):
        run_session(Cable(correct_chip, monkeypatch, dying), random_records(MODEL, 5))


def test_stale_firmware_is_refused_with_both_fingerprints(correct_chip, monkeypatch):
    newer = replace(MODEL, values=MODEL.values + 1)
    message = f"stale, built from model {MODEL.fingerprint:08x}.*{newer.fingerprint:08x}"
    with pytest.raises(DeviceError, match=message):
        Session(Cable(correct_chip, monkeypatch), "COM7", newer)


def tampered(chip, change):
    """The chip, with each of its replies passed through `change` and given a valid frame."""
    reader = FrameReader()
    return OtherFirmware(
        lambda data: b"".join(frame(change(reply)) for reply in reader.feed(chip.take(data))),
        chip.start(),
    )


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        (Kind.HELLO, lambda body: b"\x01" + body[1:], "another release"),
        (Kind.HELLO, lambda body: b"", "another release"),
        (Kind.HELLO, lambda body: body[:6] + b"\0" + body[7:], "does not fit the model"),
        (Kind.HELLO, lambda body: body[: GREETING.size - 2] + b"\0\0", "does not fit the model"),
        (Kind.CHECK, lambda body: body[1:], "does not serve a CHECK request"),
        (Kind.CHECK, lambda body: bytes(4) + body[4:], "different answers to the same inputs"),
    ],
)
def test_valid_frames_that_make_no_sense_give_no_verdict(
    correct_chip, kind, change, message, monkeypatch
):
    def corrupt(reply):
        return reply._replace(body=change(reply.body)) if reply.kind == REPLY | kind else reply

    with pytest.raises(DeviceError, match=message):
        run_session(Cable(tampered(correct_chip, corrupt), monkeypatch), random_records(MODEL, 5))


def test_firmware_that_is_replaced_during_the_run_is_refused(correct_chip, monkeypatch, tmp_path):
    cable = Cable(correct_chip, monkeypatch)
    session = Session(cable, "COM7", MODEL)
    cable.chip = Chip(harness_sources(replace(MODEL, values=MODEL.values + 1)), tmp_path)
    cable.reset_chip()
    with pytest.raises(DeviceError, match="replaced during the run"):
        session.finish()


def test_a_device_that_restarts_on_every_vector_is_named(correct_chip, monkeypatch):
    def crash(cable, way, place, byte):
        kinds = [FrameReader().feed(data)[0].kind for data in cable.written[-1:]]
        if way == "up" and kinds == [Kind.CHECK] and not cable.cut:
            cable.reset_chip()
        return [byte]

    with pytest.raises(DeviceError, match="restarts whenever it is given a vector"):
        run_session(Cable(correct_chip, monkeypatch, crash), random_records(MODEL, 5))


@pytest.mark.parametrize("features", [1, 8, 784])
def test_the_protocol_leaves_most_of_the_wire_to_the_vectors(features, monkeypatch, tmp_path):
    model = random_model(5, features=features, classes=12, trees=3, splits=5)
    records = random_records(model, 40_000 // model.schema.record_dtype.itemsize)
    cable = Cable(Chip(harness_sources(model, ram=2048), tmp_path), monkeypatch, latency=0.004)
    assert run_session(cable, records, model=model) == []
    assert records.nbytes * BYTE_SECONDS / cable.now > 0.88


def test_a_poll_predicts_at_most_once(correct_chip, monkeypatch):
    assert run_session(Cable(correct_chip, monkeypatch), random_records(MODEL, 200)) == []
    assert correct_chip.most_calls_in_a_poll == 1


def overflowing(room):
    """A receive buffer that keeps only the first bytes of each write."""
    starts = {}

    def fault(cable, direction, position, byte):
        if direction == "up":
            return [byte]
        return [byte] * (position - starts.setdefault(len(cable.written), position) < room)

    return fault


@pytest.mark.parametrize(("features", "room"), [(3, 256), (3, 64), (150, 64)])
def test_a_small_receive_buffer_is_learnt_once(features, room, monkeypatch, tmp_path):
    model = random_model(5, features=features, classes=3, trees=1, splits=5)
    records = random_records(model, 20_000 // model.schema.record_dtype.itemsize)
    cable = Cable(Chip(harness_sources(model, ram=9_999), tmp_path), monkeypatch, overflowing(room))
    assert run_session(cable, records, model=model) == []
    sizes = [len(data) for data in cable.written]
    assert max(sizes) > room >= max(sizes[len(sizes) // 2 :]) > room / 2
    sent = FrameReader().feed(b"".join(cable.written))
    assert sum(message.kind == Kind.HELLO for message in sent) <= 16


def test_an_esp32_that_dtr_and_rts_hold_in_reset_is_let_go(correct_chip, plug_in, monkeypatch):
    class CameraBoard(Cable):
        is_running = False

        def __setattr__(self, name, value):
            super().__setattr__(name, value)
            if (name, value) == ("rts", False):
                self.is_running = not self.dtr  # Otherwise it waits in its bootloader.
                self.reset_chip()

    plug_in("COM7", (0x1A86, 0x7523))
    cable = CameraBoard(correct_chip, monkeypatch, lambda c, way, at, byte: [byte] * c.is_running)
    assert run_session(cable, random_records(MODEL, 5), listen=2.5) == []
    assert cable.now < 7


@pytest.mark.parametrize(
    ("vendor", "says", "advice"),
    [
        (0x2341, b"", "id3gen flash"),
        (0x303A, b"", "USB CDC On Boot"),
        (0x303A, b"ESP-ROM:esp32c3-api1-20210207\r\n", "USB CDC On Boot"),
    ],
)
def test_a_chips_own_usb_keeps_dtr(vendor, says, advice, plug_in, monkeypatch):
    plug_in("COM7", (vendor, 1))
    cable = Cable(OtherFirmware(lambda byte: b"", says), monkeypatch)
    with pytest.raises(DeviceError, match=f"^silence.*{advice}"):
        Session(cable, "COM7", MODEL)
    assert cable.dtr and cable.rts
