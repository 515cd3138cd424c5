"""Both frame parsers, fuzzed. The C one runs under AddressSanitizer and UBSan."""

import random
import subprocess
import zlib

import numba  # noqa: F401  Once it is loaded, the host predictor is compiled, as these tests need.
import numpy as np
import pytest
from cobs import cobs
from hypothesis import given
from hypothesis import strategies as st

from id3gen.device.link.outputs import all_outputs, expected_results
from id3gen.device.link.protocol import (
    CHECKED,
    MAX_FRAME_BYTES,
    REPLY,
    FrameReader,
    Greeting,
    Kind,
    Message,
    frame,
)
from id3gen.device.toolchain.harness import MAIN_FILE, harness_sources
from id3gen.device.toolchain.tools import PORTS
from tests.device.cable import compile_natively
from tests.random_models import random_model

SANITIZERS = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
UNMEASURED = {"unmeasured.c": (PORTS / "id3gen_unmeasured.h").read_text()}
messages = st.builds(Message, st.integers(0, 255), st.integers(0, 0xFFFF), st.binary(max_size=600))


def test_the_bytes_of_a_frame_are_as_documented():
    assert frame(Message(Kind.HELLO, 1, b"\0")).hex(" ") == "00 03 01 01 01 05 4e d2 3a 98 00"


@given(st.lists(st.tuples(st.binary(), messages), max_size=5), st.integers(1, 50))
def test_the_host_finds_every_frame_among_junk_however_the_stream_is_cut(pairs, step):
    stream, reader = b"".join(junk + frame(message) for junk, message in pairs), FrameReader()
    pieces = (stream[start : start + step] for start in range(0, len(stream), step))
    assert [found for piece in pieces for found in reader.feed(piece)] == [m for _, m in pairs]


@given(messages, st.randoms())
def test_the_host_takes_no_damaged_frame_for_another_message(message, rng):
    assert FrameReader().feed(damaged(frame(message), rng)) in ([], [message])


def test_the_host_keeps_little_of_an_endless_frame():
    reader = FrameReader()
    for _ in range(100):
        assert reader.feed(b"x" * 50_000) == []
    assert len(reader._partial) <= MAX_FRAME_BYTES
    assert reader.feed(frame(Message(1, 2))) == [Message(1, 2)]


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        place = rng.randrange(len(data))
        data[place : place + rng.randint(0, 2)] = rng.randbytes(rng.randint(0, 2))
    return bytes(data)


def fuzz_stream(rng, record_size, batch):
    """Valid requests of every kind and length, among damaged ones, scraps and junk."""
    for sequence in range(1, 6_000):
        size = record_size * rng.choice([0, 1, 1, 1, 2, batch, batch + 1])
        size = rng.choice([size, size, size + 1, max(size - 1, 0), rng.randrange(245, 265)])
        body = rng.choice([rng.randbytes(size), bytes(size), b"\xff" * size])
        body = rng.choice([b"\0"] * 9 + [b"\1", b""]) + body  # the model's address
        valid = frame(Message(rng.choice([*Kind, Kind.CHECK, 0, 99, 0x81]), sequence, body))
        stub = rng.randbytes(rng.randrange(3))
        yield rng.choice(
            [
                *[valid] * 3,
                damaged(valid, rng),
                rng.randbytes(rng.randrange(600)),
                b"\0" + cobs.encode(stub + zlib.crc32(stub).to_bytes(4, "little")) + b"\0",
            ]
        )


@pytest.mark.parametrize(
    ("features", "classes", "trees"), [(1, 2, 1), (9, 0, 3), (7, 70, 2), (300, 3, 1)]
)
def test_the_harness_answers_just_the_valid_requests_in_a_fuzzed_stream(
    features, classes, trees, tmp_path
):
    model = random_model(features, features=features, classes=classes, trees=trees, splits=12)
    sources = harness_sources(model) | UNMEASURED
    del sources[MAIN_FILE]
    program = compile_natively(sources, tmp_path, "stdio_loop.c", *SANITIZERS)

    def run(stream):
        output = subprocess.run([program], input=stream, stdout=subprocess.PIPE, check=True).stdout
        return FrameReader().feed(output)

    (announcement,) = run(b"")
    greeting, dtype = Greeting.parse(announcement.body), model.schema.record_dtype
    assert (greeting.fingerprint, greeting.record_size) == (model.fingerprint, dtype.itemsize)
    stream = b"".join(fuzz_stream(random.Random(classes), dtype.itemsize, greeting.batch))

    def answer(request):
        kind, sequence, body = request._replace(body=request.body[1:])
        count, extra = divmod(len(body), dtype.itemsize)
        if kind in (Kind.CHECK, Kind.SHOW) and not extra and (kind == Kind.CHECK or count == 1):
            matrix = model.schema.from_records(np.frombuffer(body, dtype))
            shown = expected_results(model, all_outputs(model), matrix).tobytes()
            reply = shown if kind == Kind.SHOW else CHECKED.pack(zlib.crc32(shown), 0, 0)
        elif kind in (Kind.HELLO, Kind.STACK):
            reply = announcement.body if kind == Kind.HELLO else bytes(4)
        else:
            kind, reply = Kind.REFUSED, b""
        return Message(REPLY | kind, sequence, reply)

    capacity = greeting.batch * dtype.itemsize
    addressed = [m for m in FrameReader().feed(stream) if m.body[:1] == b"\0"]
    valid = [m for m in addressed if m.kind < REPLY and len(m.body) <= 1 + capacity]
    assert len(valid) > 1_000
    assert run(stream)[1:] == [answer(request) for request in valid]
