"""A folder of recordings, labelled by file names or by a column."""

import numpy as np
import pytest

from id3gen import InputError
from id3gen.data.loading import load_dataset, load_labelled
from tests.data.tables import options as reading
from tests.data.tables import refused
from tests.data.windows.recordings import AXES, TABLE, channels, load


def write(folder, names, columns=AXES):
    for name, (_, part) in zip(names, TABLE.groupby("recording"), strict=False):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        part[columns].to_csv(folder / name, index=False)


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        ("up.csv down.txt", "down up"),
        ("up.17.csv up.18.csv down.19.csv", "down up"),
        ("up_1.csv up_2.csv down-01.csv", "down up"),
        ("up.csv up(1).csv down.csv down2.csv", "down up"),
        ("up/1.csv up/2.csv down/1.csv", "down up"),
        ("training/up.1.csv testing/up.2.csv testing/down.1.csv", "down up"),
        ("train/up.csv train/down.csv Test/up.csv val/down.csv", "down up"),
        ("up(1).csv up(2).csv down_1.csv down_2.csv", "down up"),
        ("up/rec1.csv up/rec2.csv down/rec1.csv down/rec2.csv", "down up"),
        ("up/IMU0001.CSV up/IMU0002.CSV down/IMU0011.CSV", "down up"),
        ("2024-03-05_up.csv 2024-03-06_up.csv 20240305-101500_Turn.csv", "Turn up"),
        ("go_up.csv go_down.csv tap.csv", "go_down go_up tap"),
        ("train/1.csv bus/1.csv", "bus train"),
        ("up_1.csv up_1(1).csv down_1.csv", "down up"),
        ("up_2024-01-01T10-00.csv up_2024-01-02T10-00.csv down_2024-01-01T11-00.csv", "down up"),
        ("0.5kg.csv 0.8kg.csv 1.5kg.csv", "0.5kg 0.8kg 1.5kg"),
        ("speed1_1.csv speed1_2.csv speed2_1.csv idle_1.csv", "idle speed1 speed2"),
        ("speed1.17.csv speed2.18.csv fan1.2ab3cd4e.csv", "fan1 speed1 speed2"),
        ("speed1.csv speed2.csv", "speed1 speed2"),
        ("load_0.5.csv load_0.25.csv", "load_0.25 load_0.5"),
        ("2024-03-05/up.csv 2024-03-05/down.csv 2024-03-06/up.csv", "down up"),
        ("up/train/1.csv up/test/1.csv down/train/1.csv", "down up"),
    ],
)
def test_a_folder_is_labelled_by_its_names(names, classes, tmp_path):
    write(tmp_path, names.split())
    for stray in ("README.txt", "._up.csv", "model.json"):
        (tmp_path / stray).write_text("not samples")
    dataset = load(tmp_path, group="recording")
    assert dataset.schema.classes == tuple(classes.split())
    assert len(dataset) == 3 * len(names.split())
    np.testing.assert_array_equal(load_labelled(tmp_path, None, dataset.schema).y, dataset.y)


def test_files_that_have_a_label_keep_it(tmp_path):
    write(tmp_path, ["monday.csv", "tuesday.csv"], [*AXES, "motion"])
    assert load(tmp_path).schema.classes == ("rest", "walk")


def test_a_label_column_that_is_not_last_is_not_replaced_by_file_names(tmp_path):
    for day, (_, part) in enumerate(TABLE.rename(columns={"motion": "label"}).groupby("subject")):
        part[["label", *AXES]].to_csv(tmp_path / f"day{day}.csv", index=False)
    with pytest.raises(InputError, match="--label label"):
        load(tmp_path)
    assert load(tmp_path, label="label").schema.classes == load(TABLE).schema.classes


@pytest.mark.parametrize(
    ("texts", "options"),
    [("gggg", {}), ("abab", {"group": "w"}), ("abab", {"group": 4}), ("abab", {"drop": ("w",)})],
)
def test_a_last_column_of_text_that_is_no_label_leaves_the_file_names(texts, options, tmp_path):
    for name, text in zip(("up_1", "up_2", "down_1", "down_2"), texts, strict=True):
        TABLE[AXES][:50].assign(w=text).to_csv(tmp_path / f"{name}.csv", index=False)
    dataset = load(tmp_path, **options)
    assert dataset.schema.classes == ("down", "up") and channels(dataset) == AXES


def test_a_fault_in_a_folder_names_the_file(tmp_path):
    write(tmp_path, ["up.csv", "down.csv"])
    good = (tmp_path / "up.csv").read_text()
    (tmp_path / "up.csv").write_text(good + "1,oops,3\n" + good.partition("\n")[2])
    with pytest.raises(InputError, match=r"up\.csv: row 52, column 'ay'"):
        load(tmp_path)
    write(tmp_path, ["up.csv"], AXES[:2])
    with pytest.raises(InputError, match=r"up\.csv: its columns are 'ax', 'ay', but .*down\.csv"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("names", "readings"),
    [
        ("speed1 speed2 idle", {"name": "idle speed1 speed2", "stem": "idle speed"}),
        ("fan_25 fan_100 pump_25", {"name": "fan_100 fan_25 pump_25", "stem": "fan pump"}),
        ("fan_5_1 fan_5_2 fan_9_1 off_0_1", {"stem": "fan_5 fan_9 off_0", "prefix": "fan off"}),
        ("arm1_7 arm2_9 leg1_8", {"stem": "arm1 arm2 leg1", "prefix": "arm leg"}),
        ("ann/up ann/down bo/up bo/down", {"folder": "ann bo", "stem": "down up"}),
        ("up_1 down_1 up_2 old/up_1 new/down_2", {"stem": "down up"}),
        ("up_ann up_bo down_ann down_bo", {"first-word": "down up", "last-word": "ann bo"}),
        ("01_up 02_up 03_down", {"name": "01_up 02_up 03_down", "last-word": "down up"}),
        ("ann/move1 ann/move2 bo/move1", {"folder": "ann bo", "name": "move1 move2"}),
        ("up/ann/1 up/bo/1 down/ann/1", {"folder": "ann bo", "top-folder": "down up"}),
    ],
)
def test_paths_that_can_be_read_two_ways_are_refused(names, readings, tmp_path):
    write(tmp_path, [f"{name}.csv" for name in names.split()])
    with refused(*(f"--label-from {source}" for source in readings)):
        load(tmp_path)
    for source, classes in readings.items():
        dataset = load(tmp_path, label_from=source)
        assert dataset.schema.classes == tuple(classes.split())
        np.testing.assert_array_equal(load_labelled(tmp_path, None, dataset.schema).y, dataset.y)


def test_a_new_class_that_starts_with_a_known_word_stays_new(tmp_path):
    write(tmp_path, ["up.csv", "down.csv"])
    schema = load(tmp_path).schema
    write(tmp_path, ["up_twice.csv"])
    assert (load_labelled(tmp_path, None, schema).y < 0).sum() == 3


def test_folders_that_are_no_classes_are_held_out_whole(tmp_path):
    write(tmp_path, [f"{who}/{way}.csv" for who in ("ann", "bo", "cy") for way in ("down", "up")])
    assert load(tmp_path, label_from="name").groups.tolist() == [0] * 6 + [1] * 6 + [2] * 6


def test_a_last_column_of_class_numbers_is_not_overridden_by_file_names(tmp_path):
    samples = TABLE[AXES][:100].assign(activity=np.arange(100) // 50)
    for name in ("subject1", "subject2"):
        samples.to_csv(tmp_path / f"{name}.csv", index=False)
    dataset = load(tmp_path)
    assert (dataset.schema.label, dataset.groups.tolist()) == ("activity", [0] * 7 + [1] * 7)
    (tmp_path / "subject1.csv").rename(tmp_path / "ann.csv")
    with refused("--label activity", "--label-from"):
        load(tmp_path)


def test_a_file_for_each_class_is_a_table_too(tmp_path):
    write(tmp_path, ["red.csv", "blue.csv"])
    dataset = load_dataset(tmp_path)
    assert (dataset.schema.classes, dataset.schema.names) == (("blue", "red"), AXES)
    assert (dataset.y.tolist(), dataset.groups) == ([0] * 50 + [1] * 50, None)


def test_missing_values_and_spellings_in_a_folder_are_as_in_a_file(tmp_path):
    (tmp_path / "a.csv").write_text("x,label\n1.5,01\nERR,01\n2.5,01\n")
    (tmp_path / "b.csv").write_text("x,label\n3.5,1\n4.5,1\n")
    dataset = load_dataset(tmp_path, None, reading(missing="ERR"))
    assert dataset.schema.classes == ("01", "1") and np.isnan(dataset.X).sum() == 1
