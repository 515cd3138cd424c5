"""Raw samples as windows: what a recording is, which columns are channels, and splits."""

from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pytest

from id3gen import InputError
from id3gen.data import splits
from id3gen.data.loading import load_extracted, load_labelled
from id3gen.model.schema import Source
from tests.data.tables import load_matrix
from tests.data.windows.recordings import AXES, TABLE, channels, load
from tests.window_models import motion_table

WITHIN_RECORDINGS = [first + start for first in range(0, 600, 50) for start in (0, 12, 24)]


def clock(table, text=False):
    """A logger that ran on between recordings."""
    millis = 20 * np.arange(len(table)) + 60_000 * (np.arange(len(table)) // 50)
    return pd.to_datetime(millis, unit="ms").astype(str) if text else millis


WAYS = {
    "group": (TABLE, {"group": "recording"}),
    "no group": (TABLE, {}),
    "subjects": (TABLE.drop(columns="sample"), {"group": "subject"}),
    "dropped": (TABLE.drop(columns="sample"), {"group": "subject", "drop": ("recording",)}),
    "any name": (
        TABLE.drop(columns="sample").rename(columns={"recording": "k"}),
        {"group": "subject"},
    ),
    "text": (
        TABLE[[*AXES, "motion"]].assign(log="f" + TABLE["recording"].astype(str)),
        {"label": "motion"},
    ),
    "restarting": (
        TABLE.drop(columns=["sample", "recording"]).assign(k=np.arange(600) // 50 % 2),
        {"group": "subject", "label": "motion"},
    ),
    "counter": (TABLE[["sample", *AXES, "motion"]], {}),
    "unnamed millis": (TABLE[[*AXES, "motion"]].assign(ch1=clock(TABLE)), {"label": "motion"}),
    "unnamed count": (TABLE[["sample", *AXES, "motion"]].rename(columns={"sample": "ch1"}), {}),
    "whole seconds": (
        TABLE[["recording", *AXES, "motion"]].assign(time=np.arange(600) // 30),
        {"label": "motion"},
    ),
    "pauses": (TABLE[[*AXES, "motion"]].assign(millis=clock(TABLE)), {"label": "motion"}),
    "dates": (TABLE[[*AXES, "motion"]].assign(when=clock(TABLE, True)), {"label": "motion"}),
}


@pytest.mark.parametrize("way", WAYS)
def test_windows_never_cross_recordings_in_training_or_after(way, tmp_path):
    table, options = WAYS[way]
    table.to_csv(tmp_path / "t.csv", index=False)
    dataset = load(tmp_path / "t.csv", **options)
    assert dataset.starts.tolist() == WITHIN_RECORDINGS and channels(dataset) == AXES
    by_subject = "subject" in table and options.get("group") != "recording"
    assert len(set(dataset.groups)) == (2 if by_subject else 12)
    np.testing.assert_array_equal(
        load_matrix(table.drop(columns="motion"), dataset.schema), dataset.X
    )
    again = load_labelled(tmp_path / "t.csv", None, dataset.schema)
    assert np.array_equal(again.X, dataset.X) and np.array_equal(again.y, dataset.y)


@pytest.mark.parametrize("has_header", [True, False])
@pytest.mark.parametrize("columns", [AXES, ["millis", *AXES]])
def test_the_label_column_changes_no_window_to_predict(columns, has_header, tmp_path):
    table, path = TABLE.assign(millis=clock(TABLE))[[*columns, "motion"]], tmp_path / "t.csv"
    schema = load(table).schema
    if "millis" not in columns:  # as format 1 recorded it
        schema = msgspec.structs.replace(schema, source=Source(markers=("motion",)))
    for rows in (table, table[columns]):
        rows.to_csv(path, index=False, header=has_header)
        np.testing.assert_array_equal(
            load_matrix(path, schema), load_matrix(table[columns], schema)
        )


def test_a_number_for_the_class_is_no_channel_unless_kept():
    table = TABLE.assign(code=TABLE["motion"].str.len() * 7 % 5)
    assert channels(load(table, label="motion")) == AXES
    assert channels(load(table, label="motion", keep=("code",))) == [*AXES, "code"]
    assert channels(load(table[["code", "motion"]])) == ["code"]


def test_a_3d_array_of_recordings_takes_one_label_for_each():
    stack, y = TABLE[AXES].to_numpy().reshape(12, 50, 3), TABLE["motion"].to_numpy()[::50]
    dataset = load(stack, y)
    np.testing.assert_array_equal(dataset.X, load(TABLE).X)
    np.testing.assert_array_equal(load_labelled(stack, y, dataset.schema).y, load(TABLE).y)


def test_windows_span_a_change_of_label_but_not_a_row_without_one():
    labels = ["a"] * 30 + ["b"] * 25 + [""] + ["b"] * 21
    table = pd.DataFrame({"recording": 1, "v": np.arange(77) % 7 / 2, "label": labels})
    dataset = load(table, hop=10)
    assert (dataset.starts.tolist(), dataset.y.tolist()) == ([0, 10, 20, 30, 55], [0, 0, 1, 1, 1])


@pytest.mark.parametrize("by_time", [False, True])
@pytest.mark.parametrize("options", [{}, {"group": "recording"}, {"group": "subject"}])
def test_one_recording_a_class_is_scored_without_overlap(options, by_time, caplog):
    dataset = load(motion_table(takes=1, length=400), window=40, hop=3, **options)
    assert "only one recording" in caplog.text
    dataset = replace(dataset, split_by_time=by_time)
    folds = splits.folds(dataset, 5, 0)
    assert len(folds) == 5
    for learn, scored in [splits.holdout(dataset, 0.3, 0), *folds]:
        apart = np.abs(dataset.starts[learn][:, None] - dataset.starts[scored])
        assert apart.min() >= 40
        assert by_time or len(set(dataset.y[learn])) == len(set(dataset.y[scored])) == 3


def test_recordings_that_each_hold_other_classes_leave_every_class_to_learn_from():
    table = motion_table(takes=1, length=400).assign(recording=np.arange(1200) // 800)
    dataset = load(table.drop(columns="sample"))
    assert all(len(set(dataset.y[rows])) == 3 for rows in splits.holdout(dataset, 0.3, 0))


@pytest.mark.parametrize(
    "extra", [{"seq": np.arange(600) % 75}, {"led": np.where(np.arange(600) // 25 % 2, "a", "b")}]
)
def test_a_recording_that_another_column_cuts_is_held_out_whole(extra):
    dataset = load(TABLE[["recording", *AXES, "motion"]].assign(**extra), label="motion")
    assert len(dataset.samples.lengths) > 12
    assert dataset.groups.tolist() == (dataset.starts // 50).tolist()


@pytest.mark.parametrize(("span", "tick", "groups"), [(256, 1, 4), (65_536, 200, 4), (200, 1, 12)])
def test_a_clock_that_overflows_begins_no_new_recording_to_hold_out(span, tick, groups):
    rng = np.random.default_rng(0)
    name = "seq" if tick == 1 else "time_us"
    table = pd.DataFrame({name: np.tile(np.arange(600) * tick % span, 4), "x": rng.random(2400)})
    dataset = load(table.assign(motion=np.repeat(["a", "b", "a", "b"], 600)), label="motion")
    assert len(dataset.samples.lengths) > 4
    assert len(np.unique(dataset.groups)) == groups


def test_the_last_column_is_a_label_or_not_by_its_name():
    with pytest.raises(InputError, match="'recording', may be the label, or may name"):
        load(TABLE[[*AXES, "motion", "recording"]])
    assert (
        load(TABLE[["recording", *AXES]].assign(label=TABLE["ax"] / 3)).schema.task.name
        == "regress"
    )


def test_a_refusal_names_the_column_that_cut_the_recordings():
    table = TABLE[[*AXES, "motion"]].assign(run=np.arange(600) // 7 % 2)
    with pytest.raises(InputError, match="told apart by 'run'; --keep"):
        load(table, label="motion")
    assert channels(load(table, label="motion", keep=("run",))) == [*AXES, "run"]


def test_a_glitch_saturates_and_leaves_the_scale_nearly_as_it_was():
    table = motion_table(length=400)
    clean = load(table).schema.window.scales[0].exponent
    table.loc[700, "ax"] = 65_535
    assert clean - load(table).schema.window.scales[0].exponent <= 4


def test_a_missing_reading_repeats_the_last():
    holed = TABLE.assign(ax=TABLE["ax"].where(TABLE["sample"] % 3 != 1))
    schema = load(holed).schema
    np.testing.assert_array_equal(load_matrix(holed, schema), load_matrix(holed.ffill(), schema))


def test_a_window_longer_than_every_recording_is_refused():
    with pytest.raises(InputError, match="51 samples, but the longest recording has 50"):
        load(TABLE, window=51)


def test_extracted_features_come_with_their_samples_only_for_windows():
    dataset = load(TABLE)
    extracted = load_extracted(TABLE, dataset.schema)
    assert extracted.samples.lengths.tolist() == [50] * 12
    np.testing.assert_array_equal(extracted.matrix, dataset.X)
    assert load_extracted(TABLE, dataset.schema.of_samples).samples is None
