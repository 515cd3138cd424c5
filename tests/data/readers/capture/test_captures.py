"""Saved output of sketches, with what a serial line and a terminal add to it."""

import random

import numpy as np
import pytest

from id3gen.data.loading import load_table
from id3gen.device.record.stream import SampleStream
from tests.data.tables import load_matrix, options, read, refused, save
from tests.data.windows.recordings import load

VALUES = np.random.default_rng(0).normal(0, 20, (60, 3)).round(2)
BOOT = (
    "ets Jun  8 2016 00:22:57\n\nrst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)\n"
    "configsip: 0, SPIWP:0xee\nmode:DIO, clock div:1\nload:0x3fff0030,len:1184,pad:4\n"
    "entry 0x400805e4\nSensor found, starting, wait\n"
)
FORMATS = {
    "x:{},y:{},z:{}\n": ["x", "y", "z"],
    "AcX = {} | AcY = {} | AcZ = {}\r\n": ["AcX", "AcY", "AcZ"],
    "Humidity: {}%  Temperature: {} °C Heat index: {}°C\n": [
        "Humidity",
        "Temperature",
        "Heat index",
    ],
    "Accel X: {}, Y: {}, Z: {} m/s^2\n": ["Accel X", "Accel Y", "Accel Z"],
    "Gyro: x={} y={} z={}\n": ["Gyro x", "Gyro y", "Gyro z"],
    "Accel: ({}, {}, {})\n": ["Accel 1", "Accel 2", "Accel 3"],
    "Sensor 1: {} mg/m3\tPM2.5: {}\tvoc2: {}\n": ["Sensor 1", "PM2.5", "voc2"],
    "I (1234) a={}, b={}, c={}\n": ["a", "b", "c"],
    "[2025-01-01 12:00:00.020] x:{} y:{} z:{}\n": ["x", "y", "z"],
    ">x:{}\n>y:{}\n>z:{}\n": ["x", "y", "z"],
    "Accel:\n X = {}\n Y = {}\n Z = {}\n": ["X", "Y", "Z"],
    "Accel:\n X = {}\n Y = {}\nGyro:\n X = {}\n\n": ["Accel X", "Y", "Gyro X"],
    "Accel X: {}, Y: {} m/s^2\nTemperature: {} degC\n\n": ["Accel X", "Accel Y", "Temperature"],
    "Accel:\n{},{}\nTemp:\n{}\n": ["Accel 1", "Accel 2", "Temp 1"],
    "-----\nT: {}\nH: {}\nP: {}\n": ["T", "H", "P"],
    "ACC,{},{}\nGYR,{}\n": ["ACC 1", "ACC 2", "GYR"],
    "温度\uff1a{}℃ 湿度\uff1a{}% 光\uff1a{}\n": ["温度", "湿度", "光"],
    "X{} Y{} Z{}\n": ["X", "Y", "Z"],
    "t{},h{},p{}\n": ["t", "h", "p"],
    "{},{},{};\n": None,
    "({}, {}, {})\n": None,
}


def printed(template="{},{},{}\n"):
    return [template.format(*row) for row in VALUES]


def table_of(folder, lines, **keywords):
    return load_table(save(folder, "".join(lines)), options(**keywords))[0]


def numbers(table):
    return np.array([table.numbers(index) for index in range(len(table.names))]).T


@pytest.mark.parametrize("template", FORMATS)
def test_a_file_and_a_port_give_the_same_samples(tmp_path, template):
    lines, names = [BOOT, *printed(template)], FORMATS[template]
    lines.insert(30, "Battery OK\n")
    table, stream = table_of(tmp_path, lines), SampleStream()
    rows = stream.feed("".join(lines).encode()) + stream.finish()
    np.testing.assert_allclose(numbers(table), VALUES)
    np.testing.assert_allclose(np.array(rows, float), VALUES)
    assert table.names == (names or ["column_1", "column_2", "column_3"])
    assert list(stream.accepted.names) == (names or [""] * 3)
    assert table.breaks == ()
    np.testing.assert_allclose(numbers(table_of(tmp_path, printed(template))), VALUES)


@pytest.mark.parametrize(
    ("line", "breaks", "gaps", "note"),
    [
        ("Battery: 3.7 V\n", (), (), "1 message line: row 21 ('Battery: 3.7 V')"),
        ("Sensor read failed!\n", (20,), (20,), "1 message line: row 21"),
        ("Sensor read failed!,,\n", (20,), (20,), "1 message line: row 21"),
        ("1.25,3\n", (20,), (20,), "1 cut or joined line: row 21 ('1.25,3')"),
        ("1.25,3.54.25,1.5,2.5\n", (20,), (20,), "1 cut or joined line"),
        ("1.25,3.54.25,1.5\n", (20,), (20,), "1 cut or joined line"),
        ("1.25,3.5,1.5ets Jun  8 2016\n", (20,), (20,), "1 cut or joined line"),
        ('1.25,"\0\x01,2\n', (20,), (20,), "1 cut or joined line"),
        ("-,-,-\n", (20,), (), "1 separator line"),
        ("\n=======\n", (20,), (), "1 separator line"),
    ],
)
def test_a_line_that_is_no_row_is_shown(tmp_path, line, breaks, gaps, note):
    table = table_of(tmp_path, [*printed()[:20], line, *printed()[20:]])
    np.testing.assert_allclose(numbers(table), VALUES)
    assert (table.breaks, table.gaps) == (breaks, gaps)
    assert note in table.skipped[0] and table.row_number(20) == 21 + line.count("\n")


def test_the_heading_may_come_only_after_a_reset(tmp_path):
    lines = ["25,3\n", *printed(), *printed(), BOOT, "aX,aY,aZ\n", *printed()]
    table = table_of(tmp_path, lines)
    assert (table.names, len(table), table.breaks) == (["aX", "aY", "aZ"], 180, (120,))


@pytest.mark.parametrize("header", ["410,435,label", '"Temp [°C]","Hum%","x"', "a b,c#,d"])
def test_a_header_with_odd_names_survives_a_message(tmp_path, header):
    table = table_of(tmp_path, [header + "\n", *printed(), "Oops\n", *printed()])
    assert (table.names, len(table)) == (header.replace('"', "").split(","), 120)


@pytest.mark.parametrize("word", ["ovf", "inf", "-inf", "nan", "", "?"])
def test_what_a_sketch_cannot_print_is_missing(tmp_path, word):
    dataset = read(tmp_path, "".join([*printed("{},{},01\n"), f"1,{word},1\n"]), spellings="keep")
    assert np.isnan(dataset.X).sum() == np.isnan(dataset.X[-1, 1]) == 1
    assert dataset.schema.classes == ("01", "1")


def test_a_sample_with_a_lost_line_is_not_completed_from_the_next(tmp_path):
    lines = "".join(printed("x={}\ny={}\nz={}\n")).splitlines(keepends=True)
    del lines[31], lines[0]
    table = table_of(tmp_path, lines)
    np.testing.assert_allclose(numbers(table), np.delete(VALUES, [0, 10], axis=0))
    assert table.gaps == (9,)


@pytest.mark.parametrize(
    ("lines", "phrases"),
    [
        ([row + "Sensor failed\n" * (n % 5 == 1) for n, row in enumerate(printed())], ["a tenth"]),
        (printed("x:{} y:{} z:{}\nRead failed\n"), ["a tenth", "'Read failed'"]),
        ([*printed() * 9, *printed("{},{},{},7\n")[:8]], ["row 541", "Either could be the data"]),
        ([*printed(), "Oops\n", "1.5,high,2\n"], ["row 62,", "'high'"]),
        ([*printed("{},{},red\n"), "1,2,red, dark\n", "1,2,red\n"], ["row 61 ", "quotes"]),
        (["a,b,c\n", *printed(), "Oops\nc,b,a\n", *printed()], ["row 63 ", "'c', 'b', 'a'"]),
    ],
)
def test_lines_that_could_be_data_are_refused(tmp_path, lines, phrases):
    with refused(*phrases):
        read(tmp_path, "".join(lines))


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("Rate: 50\na,b,c\n", "1.5,2,3\n2.5,,4\n"),  # A sensor at half the rate.
        ("tag,% fat,c\n", "id:3,2,3\nid:4,1,4\n"),
    ],
)
def test_a_table_is_not_taken_for_a_capture(tmp_path, header, rows):
    table = table_of(tmp_path, [header, rows * 20])
    assert (table.names, len(table)) == (header.splitlines()[-1].split(","), 40)


def test_a_cut_line_may_need_an_answer_but_a_message_does_not(tmp_path):
    lines = printed()
    schema = read(tmp_path, "".join(printed("{},{},{},on\n")), label=4).schema
    assert len(load_matrix(save(tmp_path, "".join([*lines, "Oops\n", *lines])), schema)) == 120
    with refused("row 61 "):
        load_matrix(save(tmp_path, "".join([*lines, "1.5,2\n", *lines])), schema)


def test_both_sides_of_a_gap_are_held_out_together_and_stamps_give_the_rate(tmp_path):
    for label in ("rest", "walk"):
        lines = [f"[10:00:{n / 50:06.3f}] {row}" for n, row in enumerate(printed())]
        lines[30] = "[10:00:00.600] 1.5,\x01\n"
        (tmp_path / f"{label}.txt").write_text("".join([*lines, "-,-,-\n", *lines]))
    dataset = load(tmp_path, window=25, hop=25)
    assert dataset.samples.lengths.tolist() == [30, 29] * 4
    assert (dataset.groups.tolist(), dataset.schema.window.rate) == ([0, 0, 1, 1, 2, 2, 3, 3], 50)


def test_an_unnamed_clock_is_no_channel(tmp_path):
    labels = ["rest"] * 30 + ["walk"] * 30
    ticks = 49 * 10**12 + np.cumsum(np.random.default_rng(0).integers(4e7, 6e7, 60))
    lines = (
        f"{a},{t},{row}" for a, t, row in zip(labels, ticks, printed("{},{},{};\n"), strict=True)
    )
    dataset = load(save(tmp_path, "".join(lines)), label=1)
    assert dataset.schema.of_samples.names == ["column_3", "column_4", "column_5"]


@pytest.mark.parametrize("template", ["{},{},{}\n", "x:{} y:{} z:{}\n", "x={}\ny={}\nz={}\n"])
def test_dropped_bytes_cost_only_the_samples_that_they_touch(tmp_path, template):
    rng = random.Random(0)
    for _ in range(15):
        lines = printed(template) * 2
        hit = rng.sample(range(2, 118), 2)
        for row in hit:  # From within a first number to within a last one.
            lines[row] = lines[row].partition(".")[0] + ".1." + lines[row].rpartition(".")[2]
        expected = np.delete(np.tile(VALUES, (2, 1)), hit, axis=0)
        np.testing.assert_allclose(numbers(table_of(tmp_path, lines)), expected)


def with_odd_lines(usual, odd, count):
    lines = printed(usual) * 4
    lines[5 : 5 + 20 * count : 20] = printed(odd)[:count]
    return lines


@pytest.mark.parametrize(
    ("usual", "odd", "count"),
    [
        ("{},{},{}\n", "{},{},{},fall\n", 3),
        ("{},{},{}\n", "FALL,{},{},{}\n", 3),
        ("{},{},{}\n", "{},{},{},1\n", 8),
        ("{},{},{},ok\n", "{},{},{}\n", 8),
        ("t:{} h:{} p:{}\n", "ALARM! t:{} h:{} p:{}\n", 3),
        ("t:{} h:{} p:{}\n", "t:ERR h:{} p:{}\n", 3),
        ("d: {} cm  v: {} V\n", "d: {} m  v: {} V\n", 8),
    ],
)
def test_rows_of_a_second_format_are_not_skipped_as_damage(tmp_path, usual, odd, count):
    with refused("row 6", f"{count - 1} more", "could be data"):
        table_of(tmp_path, with_odd_lines(usual, odd, count))
    assert len(table_of(tmp_path, with_odd_lines(usual, odd, 2))) == 238


@pytest.mark.parametrize("usual", ["{},{},{}\n", "{:.0f},{:.0f},{:.0f},ok\n", "x:{} y:{} z:{} g\n"])
@pytest.mark.parametrize("most_lost", [1, 12])
def test_dropped_bytes_are_no_second_format(tmp_path, usual, most_lost):
    rng, text = random.Random(0), "".join(printed(usual) * 30)
    for _ in range(60):
        start = rng.randrange(100, len(text))
        text = text[:start] + text[start + rng.randint(1, most_lost) :]
    assert len(table_of(tmp_path, [text])) > 1_650


def test_a_named_value_may_be_missing_and_a_named_word_a_number(tmp_path):
    lines = with_odd_lines("t:{} h:{} state:ok\n", "t:ERR h:{} state:3\n", 3)
    table = table_of(tmp_path, lines, missing=["ERR"])
    assert (len(table), table.skipped) == (240, ())
    assert table.numbers(1)[5] == VALUES[0, 0]


def test_named_values_with_a_comma_are_not_guessed(tmp_path):
    lines = [line.replace(".", ",") for line in printed("t: {:.2f} h: {:.2f} p: {:.2f}\n")]
    with refused("--decimal comma", "--decimal point"):
        table_of(tmp_path, lines)
    np.testing.assert_allclose(numbers(table_of(tmp_path, lines, decimal="comma")), VALUES)
    assert table_of(tmp_path, lines, decimal="point").names[:2] == ["t 1", "t 2"]
