"""Exports of phyphox and Sensor Logger, as folders and as zip files."""

import io
import zipfile

import numpy as np
import pytest

import id3gen
from id3gen.data.loading import load_table
from tests.data.tables import options, refused
from tests.data.windows.recordings import channels, load

AXES = [f"{sensor}_{axis}" for sensor in ("accelerometer", "gyroscope") for axis in "xyz"]


def readings(rate, start, size):
    """Each axis is a multiple of the time, so a join that slips shows."""
    return [(t, size * t, size * 2 * t, size * 3 * t) for t in start + np.arange(2 * rate) / rate]


def phyphox(size=1, comma=False, **extra):
    def sensor(title, unit, rows):
        header = ",".join(['"Time (s)"', *(f'"{title} {axis} ({unit})"' for axis in "xyz")])
        text = header + "\n" + "".join(",".join(f"{v:.9E}" for v in row) + "\n" for row in rows)
        return text.replace(",", ";").replace(".", ",") if comma else text

    return {
        "Accelerometer.csv": sensor("Acceleration", "m/s^2", readings(100, 0.003, size)),
        "Gyroscope.csv": sensor("Gyroscope", "rad/s", readings(40, 0.05, 10 * size)),
        "Location.csv": '"Time (s)","Latitude (°)"\n',
        "Light.csv": '"Time (s)","Illuminance (lx)"\n0.0E0,5.0E0\n1.0E0,7.0E0\n',
        "meta/device.csv": '"property","value"\n"version","1.1.16"\n',
        "meta/time.csv": '"event","experiment time","system time"\n"START",0.0E0,1.7E9\n',
    } | extra


def sensor_logger(platform, size=1):
    def sensor(rows):
        lines = (f"{1_700_000_000 * 10**9 + int(t * 1e9)},{t},{z},{y},{x}\n" for t, x, y, z in rows)
        return "time,seconds_elapsed,z,y,x\n" + "".join(lines)

    return {
        "Accelerometer.csv": sensor(readings(100, 0.01, -size if platform == "ios" else size)),
        "Gyroscope.csv": sensor(readings(100, 0.004, size)),
        "GyroscopeUncalibrated.csv": sensor(readings(100, 0.004, size)),
        "Annotation.csv": "",
        "Metadata.csv": f"version,device name,platform,standardisation\n3,phone,{platform},false",
    }


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def write(path, files):
    if path.suffix == ".zip":
        files, path = {path.name: zipped(files)}, path.parent
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def samples(path, **keywords):
    return load_table(path, options(**keywords), is_streaming=True)[0]


@pytest.mark.parametrize(("name", "comma"), [("walk", False), ("walk.zip", True)])
def test_sensors_are_joined_on_time(tmp_path, name, comma):
    write(tmp_path / name, phyphox(comma=comma))
    table = samples(tmp_path / name)
    assert table.names == [*AXES, "label"] and table.columns[-1].words == ["walk"]
    np.testing.assert_allclose(table.stamps, 0.053 + np.arange(195) / 100)
    expected = np.outer([1, 2, 3, 10, 20, 30], table.stamps)
    np.testing.assert_allclose(table.columns[:-1], expected, rtol=1e-6)
    assert table.skipped == ("the sensors 'light' (--sensors chooses)",)


def test_a_slow_sensor_holds_its_last_reading(tmp_path):
    write(tmp_path, phyphox())
    table = samples(tmp_path, sensors="Light,Accelerometer")
    assert table.names[:2] == ["light_illuminance", "accelerometer_x"]
    assert table.columns[0].tolist() == [5] * 100 + [7] * 100


def test_a_pause_or_a_silent_sensor_parts_a_recording(tmp_path):
    files = phyphox()
    files["meta/time.csv"] += '"PAUSE",5.0E-1,1.7E9\n"START",5.0E-1,1.8E9\n'
    lines = files["Gyroscope.csv"].splitlines(keepends=True)
    write(tmp_path, files | {"Gyroscope.csv": "".join(lines[:40] + lines[60:])})
    table = samples(tmp_path)
    np.testing.assert_allclose(table.stamps[list(table.gaps)], [0.503, 1.533])
    np.testing.assert_allclose(table.columns[3], 10 * table.stamps, rtol=1e-6)


def test_both_platforms_give_the_same_signs(tmp_path):
    for platform in ("ios", "android"):
        write(tmp_path / f"{platform}-2024-03-05_10-00-00.zip", sensor_logger(platform))
    table = samples(tmp_path)
    assert table.names[::3] == ["linear_acceleration_x", "gyroscope_x", "label"]
    assert table.columns[-1].words == ["android", "ios"]
    np.testing.assert_allclose(table.columns[:-1], np.outer([1, 2, 3] * 2, table.stamps))


def test_a_model_takes_from_a_new_export_the_sensors_that_all_of_its_own_had(tmp_path):
    for label, size in (("slow", 1), ("fast", 50)):
        write(tmp_path / "all" / label / "2024-03-05 10-00-00.zip", phyphox(size))
        write(tmp_path / "all" / label / "2024-03-06", phyphox(size * 1.1, **{"Gyroscope.csv": ""}))
    assert channels(load(tmp_path / "all")) == AXES[:3]
    model = id3gen.train(tmp_path / "all", window="0.5s", algorithm="cart", max_depth=1)
    write(tmp_path / "fast.zip", phyphox(52))
    assert set(id3gen.predict(model, tmp_path / "fast.zip")) == {"fast"}
    assert id3gen.evaluate(model, tmp_path / "fast.zip").accuracy == 1
    write(tmp_path / "other.zip", sensor_logger("ios"))
    with refused("other.zip has no readings of 'accelerometer'", "'linear_acceleration'"):
        id3gen.predict(model, tmp_path / "other.zip")


def test_zip_files_in_a_zip_file_and_plain_tables(tmp_path):
    write(tmp_path / "all.zip", {f"{name}.zip": zipped(phyphox()) for name in ("up", "down")})
    assert load(tmp_path / "all.zip").schema.classes == ("down", "up")
    tables = {f"data/{name}.csv": "a,b\n1.5,2.5\n" for name in ("red", "blue")}
    write(tmp_path / "tables.zip", tables | {"__MACOSX/data/._red.csv": "\0"})
    assert samples(tmp_path / "tables.zip").columns[-1].words == ["blue", "red"]


def test_renamed_files_are_classes_and_not_sensors(tmp_path):
    files = phyphox()
    kept = {name: files[name] for name in ("meta/time.csv", "meta/device.csv")}
    write(
        tmp_path,
        kept | dict.fromkeys(["acceleration.csv", "braking.csv"], files["Accelerometer.csv"]),
    )
    assert load(tmp_path).schema.classes == ("acceleration", "braking")


BOMB = zipped({"a.csv": b"1" * 9_000_000})


@pytest.mark.parametrize(
    ("files", "phrase"),
    [
        ({"a.zip": zipped({"b.zip": BOMB, "c.zip": BOMB})}, "over 100 times its size"),
        ({"a.zip": zipped({"b.zip": zipped({"c.zip": BOMB})})}, "packed once more"),
        ({"a.zip": zipped(phyphox())[:-30]}, "a.zip: the zip file is damaged"),
        (
            {"a.zip": zipped({"a.csv": "1,2\n"}).replace(b"3\xd4", b"3\xd5")},
            "a.csv: the zip file is damaged",
        ),
        ({"a/Gyroscope.csv": phyphox()["Gyroscope.csv"], "b.csv": "1,2\n"}, "b.csv lies among"),
        ({"up_acc.csv": "x,y\n1,2\n", "up_gyro.csv": "x,y\n1,2\n"}, "two sensors of one recording"),
        ({"a.mat": "MATLAB 5.0 MAT-file"}, "MATLAB's MAT is not read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(tmp_path, files, phrase):
    write(tmp_path, files)
    with refused(phrase):
        samples(tmp_path)


def test_a_motion_sensors_file_with_another_header_is_not_passed_over(tmp_path):
    files = phyphox()
    files["Accelerometer.csv"] = "My walk\n" + files["Accelerometer.csv"]
    write(tmp_path / "walk", files)
    with refused("Accelerometer.csv", "not the header that phyphox writes"):
        samples(tmp_path / "walk")
