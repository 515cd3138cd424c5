"""Loading a table for training, for prediction and for evaluation."""

import numpy as np
import pytest

from id3gen.common import limits
from id3gen.data.loading import encode_any, load_dataset, load_labelled, load_table
from id3gen.data.options import ReadOptions
from tests.data.columns import LABELS, NOISE, ROWS, SHUFFLED
from tests.data.tables import csv_of, load_matrix, options, read, refused, save
from tests.support import HOST_DATA


def test_a_float32_array_is_not_copied():
    X = np.ones((60, 3), np.float32)
    assert load_dataset(X, LABELS).X is X


def test_label_group_weight_and_drop(tmp_path):
    text = csv_of(
        y="uv?u", a=[1, 5, 3, 2], b=[4, 4, 4, 4], who=["Z", "a", "q", "z"], w=[1, 2, 3, 0]
    )
    dataset = read(tmp_path, text, label=1, group="WHO", weight="w", drop="b")
    assert (dataset.schema.names, dataset.y.tolist()) == (["a"], [0, 1, 0])
    assert (dataset.groups.tolist(), dataset.weights.tolist()) == ([0, 1, 0], [1, 2, 0])
    assert read(tmp_path, text, weight="w", drop="who,b").schema.label == "a"
    with refused("is the label", "--group"):
        read(tmp_path, text, label="who", group="who")
    with refused("--label", "Did you mean 'who'"):
        read(tmp_path, text, label="whoo")
    with refused("row 5,", "not a weight"):
        read(tmp_path, text.replace(",0", ",-1"), label="y", weight="w", drop="who")


def test_sentinels_are_pointed_out_and_remembered(tmp_path, caplog):
    text = csv_of(a=np.where(ROWS % 9, ROWS % 7, -200), b=-200 + ROWS % 5, y=LABELS)
    read(tmp_path, text)
    assert "real value in 'a'. If it means missing, use --missing a=-200, " in caplog.text
    schema = read(tmp_path, text, missing="a=-200").schema
    for rows in (save(tmp_path, "b,a\n-200,-200.0\n"), np.array([[-200, -200]])):
        np.testing.assert_array_equal(load_matrix(rows, schema), [[np.nan, -200]])


def test_limits(tmp_path):
    many = np.arange(limits.MAX_CATEGORIES + 1).repeat(3)
    with refused("categories in 'a'", "over the limit"):
        load_dataset({"a": [f"c{value}" for value in many]}, many % 2)
    with refused("classes", "over the limit"):
        load_dataset(many[:, None], many, options(task="classify"))


@pytest.mark.parametrize(
    "text",
    [
        "outlook,temperature,humidity,windy\nrainy,mild,high,TRUE\n",
        "Windy;extra;HUMIDITY;play;temperature; Outlook\ntrue;7;High;no;mild;rainy",
        "rainy,mild,high,TRUE\n",
        "rainy mild high 1 no\n",
    ],
)
def test_one_row_to_predict(tmp_path, text):
    schema = load_dataset(HOST_DATA / "play_tennis.csv").schema
    assert load_matrix(save(tmp_path, text), schema).tolist() == [[1, 2, 0, 1]]


def test_rows_without_a_header_may_have_the_columns_that_training_dropped(tmp_path):
    text = csv_of(id=ROWS + 1, a=NOISE, b=NOISE + 900, y=ROWS % 2).partition("\n")[2]
    schema = read(tmp_path, text).schema
    for row in ("7,0.5,900,1", "7,0.5,900", "0.5,900,1", "0.5,900"):
        assert load_matrix(save(tmp_path, row), schema).tolist() == [[0.5, 900]]
    with refused("Add a header"):
        load_matrix(save(tmp_path, "-50,-50,-50"), schema)


def test_no_row_to_predict_is_lost(tmp_path):
    schema = read(tmp_path, csv_of(a=NOISE, b=SHUFFLED, y=LABELS)).schema
    rows = [f"{row}.5,{row}\n" for row in range(400)]
    text = "".join(["a,b\nNA,NA\n", *rows, "NA,NA\n\n", *rows])
    assert len(load_matrix(save(tmp_path, text), schema)) == 802
    assert len(load_matrix(save(tmp_path, ",\t7\n1.5,\n2,3\n"), schema)) == 3
    assert len(load_matrix(save(tmp_path, "1.5,\n2.5,\n"), schema)) == 2


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("a,b\n1,2\n,\n3,4\n", 3),
        ("a,b\n,\n1,2\n3,4\n", 2),
        (",\n1,2\n3,4\n", 1),
        ("7\n1,2\n3,4\n5,6\n", 1),
        ("a,b\n1,2\n3,4\n5", 4),
        ("a,b,y\n" + "1,2,off\n" * 4 + "1,2,of", 6),
    ],
)
def test_a_row_that_may_need_an_answer_is_not_skipped(tmp_path, text, row):
    schema = read(tmp_path, csv_of(a=NOISE, b=SHUFFLED, y=LABELS)).schema
    with refused(f"row {row} is empty or incomplete"):
        load_matrix(save(tmp_path, text), schema)


def test_an_empty_line_may_be_a_row_of_a_single_column(tmp_path):
    schema = read(tmp_path, csv_of(a=NOISE, y=LABELS)).schema
    with refused("row 3 is empty"):
        load_matrix(save(tmp_path, "a\n1\n\n2\n"), schema)
    assert len(load_matrix(save(tmp_path, "a\n1\n?\n2\n\n"), schema)) == 3


@pytest.mark.parametrize("y", [LABELS, NOISE + 900, ROWS % 2])
def test_an_index_without_a_header_is_not_taken_for_a_feature(tmp_path, y):
    schema = read(tmp_path, csv_of(a=NOISE + 50, b=ROWS // 2 % 2, y=y)).schema
    with refused("(row number)", "Add a header"):
        load_matrix(save(tmp_path, "0,50.1,1\n1,50.2,0\n"), schema)


def test_rows_to_score(tmp_path):
    schema = read(tmp_path, csv_of(a=NOISE, y=LABELS)).schema
    dataset = load_labelled(save(tmp_path, "y,a\nON,1\nbroken,2\n,3\n"), None, schema)
    assert (dataset.y.tolist(), dataset.X.tolist()) == ([1, -1], [[1], [2]])
    unlabelled = save(tmp_path, "a\n1\n2\n")
    assert encode_any(
        load_table(unlabelled, schema=schema)[0], None, schema, ReadOptions()
    ).tolist() == [[1], [2]]
    with refused("label 'y'"):
        load_labelled(unlabelled, None, schema)


def test_one_feature_may_hold_a_separator(tmp_path):
    schema = read(tmp_path, csv_of(a=NOISE, y=LABELS)).schema
    for text in ("a\n1,5\n2,5\n", "1,5\n2,5\n", "1.5,on\n2.5,off\n", "z,a\n7,1.5\n8,2.5\n"):
        assert load_matrix(save(tmp_path, text), schema).tolist() == [[1.5], [2.5]]


def test_true_and_false_stand_for_a_flag_of_numbers(tmp_path):
    schema = read(tmp_path, csv_of(a=NOISE, door=ROWS % 2, y=LABELS)).schema
    rows = load_matrix(save(tmp_path, "a,door\n1,TRUE\n1,false\n1,NA\n"), schema)
    np.testing.assert_array_equal(rows[:, 1], [1, 0, np.nan])
