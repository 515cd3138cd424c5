import csv
import os
import resource
import signal
import subprocess
import sys
import threading
import time
import tty
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import id3gen
from id3gen.common.errors import DeviceError, InputError
from id3gen.data.options import ReadOptions, WindowOptions
from id3gen.data.windows.loading import load_windows
from id3gen.device.options import RecordOptions
from id3gen.device.record import recording as recording_module
from id3gen.device.record.file import RecordingFile
from id3gen.device.record.stream import LONGEST_LINE, SampleStream
from id3gen.device.toolchain.sketches import build_sketch
from tests.device.bench import Arduino, need_board, wait_until
from tests.support import cli

# Row n is n, -n and n/4, with a line of noise after every tenth. After 60 rows it falls silent.
SKETCH = """
void setup() { Serial.begin(115200); Serial.println("IMU ready, 3 axes"); }
void loop() {
    static int n;
    if (n == 60) return;
    Serial.print("ax:"); Serial.print(n); Serial.print(",ay:"); Serial.print(-n);
    Serial.print("\\taz:"); Serial.println(n / 4.0);
    if (n++ % 10 == 0) Serial.println("ax:1,ay\\xff");
    while (micros() < n * 20000UL) {}
}"""


def table(path):
    """The rows without the host's clock."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.reader(file))
    return [row[:-2] + row[-1:] for row in rows] if rows[0][-2] == "host_timestamp_ms" else rows


def sketch_rows(number, label, count=60):
    return [[str(number), str(n), str(-n), f"{n / 4:.2f}", label] for n in range(count)]


@pytest.fixture(scope="module")
def sensor():
    need_board("uno", "simavr", sketch=True)
    return build_sketch({"sensor.ino": SKETCH}, "uno").image()


def test_recordings_from_a_sketch_are_appended_in_long_form(sensor, tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("recording,ax,ay,az,host_timestamp_ms,label\n")  # So no boot is waited out.
    with Arduino("uno", tmp_path, sensor) as arduino:
        first = cli("record", "--port", arduino.port, "--label=walk", "-o", path, "--samples=60")
        second = id3gen.record(arduino.port, "sit, still", path, samples=25)
    assert "Recording 1 (walk) of ax, ay, az" in first.stdout
    assert "60 samples at " in first.stdout and " Hz, 7 garbled" in first.stdout
    assert (second.number, second.samples) == (2, 25)
    heading = ["recording", "ax", "ay", "az", "label"]
    assert table(path) == [heading, *sketch_rows(1, "walk"), *sketch_rows(2, "sit, still", 25)]


@pytest.mark.parametrize(
    ("ending", "code"),
    [(signal.SIGINT, 0), (signal.SIGTERM, 0), ("unplug", 3), (signal.SIGKILL, -9)],
)
def test_nothing_is_lost_however_it_ends(sensor, ending, code, tmp_path):
    path = tmp_path / "data.csv"
    with (
        Arduino("uno", tmp_path, sensor) as arduino,
        subprocess.Popen(
            [
                sys.executable,
                "-m",
                "id3gen",
                "record",
                "--port",
                arduino.port,
                "--label=a",
                "-o",
                path,
            ],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as command,
    ):
        wait_until(lambda: path.exists() and len(table(path)) == 61)
        arduino.unplug() if ending == "unplug" else command.send_signal(ending)
        said = command.communicate()[0]
    assert command.returncode == code
    assert table(path)[1:] == sketch_rows(1, "a")
    assert "Traceback" not in said and ("unplugged" in said) == (ending == "unplug")
    assert code == -9 or f"is in {path}: 60 samples" in said


@pytest.fixture
def record_bytes(tmp_path):
    """Record from a pty that sends these bytes, and press Ctrl-C once they are on their way."""

    def record(data, label="a", **options):
        master, slave = os.openpty()
        tty.setraw(slave)

        def send_and_interrupt(_):
            sender = threading.Thread(target=os.write, args=(master, data))
            sender.start()
            sender.join()
            time.sleep(0.1)
            raise KeyboardInterrupt

        try:
            port, path = os.ttyname(slave), tmp_path / "data.csv"
            return id3gen.record(port, label, path, watch=send_and_interrupt, **options)
        finally:
            os.close(master)
            os.close(slave)

    return record


def test_rows_still_buffered_are_saved_but_half_a_line_is_not(record_bytes):
    recording = record_bytes(b"1,2\r\n3,4\r\n5,6")
    assert table(recording.path)[1:] == [["1", "1", "2", "a"], ["1", "3", "4", "a"]]
    assert (recording.channels, recording.cut_off) == (("ch1", "ch2"), 1)


def test_a_fast_sketch_loses_no_row(record_bytes):
    recording = record_bytes(b"".join(b"%d,%d\n" % (n, n) for n in range(30_000)))
    assert [int(row[1]) for row in table(recording.path)[1:]] == list(range(30_000))


def test_a_table_that_a_spreadsheet_saved_is_continued_by_name(record_bytes, tmp_path):
    (tmp_path / "data.csv").write_bytes(
        b"\xef\xbb\xbfrecording,x,y,label\r\n9,1,2,old\r\n7,1,2,old"
    )
    record_bytes(b"y:5 x:6\n")
    rows = table(record_bytes(b"7\t8\n", label=-1).path)
    assert rows[2:] == [["7", "1", "2", "old"], ["10", "6", "5", "a"], ["11", "7", "8", "-1"]]


@pytest.mark.parametrize(
    ("existing", "data", "options", "message"),
    [
        (b"recording,x,y,label\n", b"1,2,3\n", {}, "prints 3 values a line, but .* has x, y"),
        (b"recording,x,y,label\n", b"x:1,z:2\n", {}, "prints x, z, but"),
        (b"a,b,c\n1,2,3\n", b"1\n", {}, "not a table of recordings"),
        (b"recording;x;label\n", b"1\n", {}, "not a table of recordings"),
        ("recording,x,label\n".encode("utf-16"), b"1\n", {}, "not a table of recordings"),
        (b"", b"1,2\n", {"channels": "x,y,z"}, "has 3 names"),
        (b"", b"x:1,label:2\n", {}, "must differ"),
        (b"", b"1\n", {"label": "=HYPERLINK(1)"}, "formula"),
        (b"", b"1\n", {"label": " "}, "--label cannot be"),
    ],
)
def test_a_refusal_leaves_the_file_alone(record_bytes, tmp_path, existing, data, options, message):
    (tmp_path / "data.csv").write_bytes(existing)
    with pytest.raises(InputError, match=message):
        record_bytes(data, **options)
    assert (tmp_path / "data.csv").read_bytes() == existing


def test_channels_can_be_named(record_bytes):
    assert record_bytes(b"a:1,a:2\n", channels="x, y").channels == ("x", "y")


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"", "silent"), (b"\x80\xfe\x00\n\x98", "--baud"), (b"no sensor!\n", "'no sensor!'")],
)
def test_silence_noise_and_words_are_told_apart(record_bytes, tmp_path, data, message):
    with pytest.raises(DeviceError, match=message):
        record_bytes(data)
    assert not (tmp_path / "data.csv").exists()


def printed(template, values):
    return "".join(template.format(value, value * 7 % 11) + "\r\n" for value in values).encode()


NOISY = [5, 9, 2, 6, 5, 3, 5, 8, 9, 7]
BOOTS = {
    "progress": printed("Calibrating: {}", range(10)),
    "long progress": printed("Calibrating: {}", range(300)),
    "countdown": printed("{}", range(10, 0, -1)),
    "one line": printed("Waiting: {}", [0] * 10),
    "readings": printed("Offset: {}", NOISY * 6),
    "wider readings": printed("gx:{0} gy:{1} gz:{0}", NOISY),
}


@pytest.fixture
def record_in_turn(tmp_path):
    """Record from a pty that sends each part once the last has been read; then press Ctrl-C."""

    def record(*parts, **options):
        master, slave = os.openpty()
        tty.setraw(slave)
        waiting = list(parts)

        def send(_):
            if not waiting:
                raise KeyboardInterrupt
            os.write(master, waiting.pop(0))

        try:
            port = os.ttyname(slave)
            return id3gen.record(port, "a", tmp_path / "data.csv", watch=send, **options)
        finally:
            os.close(master)
            os.close(slave)

    return record


@pytest.mark.parametrize("boot", BOOTS.values(), ids=BOOTS)
def test_boot_lines_give_way_to_the_samples(record_in_turn, boot):
    recording = record_in_turn(boot, b"x,y\n" + printed("{},{}", range(30)))
    rows = [["1", str(n), str(n * 7 % 11), "a"] for n in range(30)]
    assert table(recording.path) == [["recording", "x", "y", "label"], *rows]
    assert (recording.samples, recording.garbled) == (30, boot.count(b"\n"))


@pytest.mark.parametrize("limit", [{"samples": 1}, {"samples": 9}, {"seconds": 0.2}])
def test_progress_lines_do_not_use_up_a_limit(record_in_turn, limit):
    recording = record_in_turn(BOOTS["progress"], b"", printed("{},{}", range(9)), **limit)
    assert table(recording.path)[1] == ["1", "0", "0", "a"]
    assert recording.samples == limit.get("samples", 9)


@pytest.mark.parametrize("heading", [b"", b"x,y\n"])
def test_boot_lines_that_look_like_samples_do_not_use_up_a_limit(record_in_turn, heading):
    recording = record_in_turn(BOOTS["readings"], heading + printed("{},{}", range(30)), samples=9)
    assert [row[1] for row in table(recording.path)[1:]] == list("012345678")


def test_a_limit_ends_a_recording_once_its_lines_outlast_a_boot(record_in_turn, monkeypatch):
    monkeypatch.setattr(recording_module, "BOOT_SECONDS", 0.1)
    lines = printed("{},{}", NOISY)
    assert record_in_turn(
        lines, lines, b"", b"", printed("{0},{1},7", NOISY), samples=3
    ).channels == (
        "ch1",
        "ch2",
    )


def test_the_table_says_which_lines_are_samples(record_in_turn, tmp_path):
    (tmp_path / "data.csv").write_text("recording,lux,label\n1,4,old")
    recording = record_in_turn(BOOTS["wider readings"], printed("lux:{}", NOISY), samples=2)
    assert table(recording.path)[1:] == [["1", "4", "old"], ["2", "5", "a"], ["2", "9", "a"]]


@pytest.mark.parametrize("later", [printed("Error: {}", [5] * 99), BOOTS["long progress"]])
def test_later_messages_do_not_discard_the_samples(record_in_turn, later, caplog):
    recording = record_in_turn(printed("{},{}", range(20)), later)
    assert len(table(recording.path)) == 21
    assert "lines like '0,0' were recorded, but not the" in caplog.text


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Initializing IMU, please wait\n1,2\n", ("ch1", "ch2")),
        ("MPU6050 found, starting\n1, 2\n", ("ch1", "ch2")),
        ("Ready, starting\n1, 2\n", ("ch1", "ch2")),
        ("ready, go\n1,2\n", ("ch1", "ch2")),
        ("Init done,starting\n1,2\n", ("ch1", "ch2")),
        ("x,y\nSensor ready, logging...\nOK, begin\n1,2\n", ("x", "y")),
        ("ax, ay\n1,2\n", ("ax", "ay")),
        ("air temp,humidity\n1,2\n", ("air temp", "humidity")),
        ("Time (ms), Accel X\n1, 2\n", ("Time (ms)", "Accel X")),
    ],
)
def test_a_status_line_is_no_heading(record_bytes, text, names):
    assert record_bytes(text.encode()).channels == names


def test_a_failed_write_leaves_whole_lines(record_in_turn, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (150, limits[1]))
    try:
        with pytest.raises(InputError, match="cannot write"):
            record_in_turn(b"10,20\n" * 8, b"10,20\n" * 8)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert table(tmp_path / "data.csv")[1:] == [["1", "10", "20", "a"]] * 8


def rows_of(data, mid_line=False):
    stream = SampleStream()
    stream.may_start_mid_line = mid_line
    return stream.feed(data) + stream.finish(), stream


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1,-2.5,3e2\n", ("", "", "")),
        (" 1, -2.5, 3e2,\r\n\r\n", ("", "", "")),
        ("1\t-2.5\t3e2\t\r", ("", "", "")),
        ("1 -2.5  3e2\n", ("", "", "")),
        ("x:1,y:-2.5,z:3e2\n", ("x", "y", "z")),
        ("Accel X: 1\tAccel Y:\t-2.5 T(°C) = 3e2\n", ("Accel X", "Accel Y", "T(°C)")),
        ("ready\naX,aY,aZ\n1,-2.5,3e2\n", ("aX", "aY", "aZ")),
    ],
)
def test_the_formats_that_sketches_print(text, names):
    rows, stream = rows_of(text.encode())
    assert (rows, stream.accepted.names) == ([("1", "-2.5", "3e2")], names)


@pytest.mark.parametrize(
    "line", [b"1,2", b"1,,3", b"1,2,3,4", b"1,2.3.4,5", b"1,2-3", b"1,\xff2,3"]
)
def test_a_damaged_line_is_counted_and_left_out(line):
    rows, stream = rows_of(b"7,8,9\n" * 2 + line + b"\n7,8,9\n")
    assert (rows, stream.garbled) == ([("7", "8", "9")] * 3, 1)


def test_a_reading_that_cannot_be_printed_is_missing():
    assert rows_of(b"1,nan,3\novf,1,-inf\n")[0] == [("1", "nan", "3"), ("nan", "1", "nan")]


def test_numbers_in_boot_messages_do_not_set_the_format():
    rows, stream = rows_of(b"3\n2\n1\nrate: 50\n" + b"1,2\n" * 20)
    assert (len(rows), stream.garbled) == (20, 4)


def test_a_long_count_gives_way_but_a_long_recording_does_not():
    _, stream = rows_of(printed("Calibrating: {}", range(2_000)) + b"1,2\n" * 8)
    assert stream.accepted.example == "1,2"
    _, stream = rows_of(printed("{},{}", range(300)) + printed("Battery: {}", NOISY * 50))
    assert (stream.accepted.count, stream.rival.count) == (300, 500)


def test_a_line_under_way_at_the_start_is_left_out_unless_its_names_prove_it_whole():
    assert rows_of(b"23,4\n123,4\n", mid_line=True)[0] == [("123", "4")]
    assert len(rows_of(b"x:1,y:2\nx:1,y:2\n", mid_line=True)[0]) == 2


def test_an_endless_line_takes_no_memory_and_gives_no_row():
    stream = SampleStream()
    for _ in range(5):
        assert stream.feed(b"1" * LONGEST_LINE) == []
    assert stream.feed(b"\n2\n") + stream.finish() == [("2",)]


@given(st.lists(st.sampled_from([b"1", b"-", b".", b",", b"\n", b"\r", b"x:", b" ", b"\xff"])))
def test_how_bytes_are_split_into_reads_changes_nothing(pieces):
    pieces = [b"1,2\n" * 8, *pieces]
    stream = SampleStream()
    rows = [row for piece in pieces for row in stream.feed(piece)] + stream.finish()
    assert all(len([float(value) for value in row]) == 2 for row in rows)
    assert rows[:8] == [("1", "2")] * 8
    assert rows == rows_of(b"".join(pieces))[0]


def test_training_learns_the_rate_of_lines_that_arrive_in_bursts(tmp_path, monkeypatch):
    path, rng = tmp_path / "data.csv", np.random.default_rng(0)
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(recording_module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    for label in "abab":
        recorder = recording_module._Recorder(RecordingFile(path, label), RecordOptions())
        for burst in range(500):  # 8 lines every 16 ms, each burst up to 3 ms late
            clock.now = 0.016 * burst + rng.uniform(0, 0.003)
            recorder._take(b"".join(b"x:%.3f\n" % value for value in rng.normal(size=8)))
    dataset = load_windows(path, None, ReadOptions(), WindowOptions(window="0.5s"))
    assert (dataset.schema.window.rate, dataset.schema.window.size) == (500, 250)
    assert dataset.schema.of_samples.names == ["x"]
    assert dataset.samples.lengths.tolist() == [4000] * 4
