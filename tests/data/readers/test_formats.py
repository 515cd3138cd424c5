"""Each file format, and how it is recognised."""

import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from id3gen.data.loading import load_dataset, load_table
from id3gen.data.readers import formats
from id3gen.model.table.table import as_table
from tests.data.readers.variants import (
    PENGUINS,
    SAMPLES,
)
from tests.data.tables import assert_same_values, options, read, refused


def test_spreadsheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "empty"
    book.create_sheet("cover").append(["Read me first"])
    for name, text in SAMPLES.items():
        sheet = book.create_sheet(name)
        frame = pd.read_csv(io.StringIO(text))
        for row in (["Field notes"], [], list(frame), *frame.itertuples(index=False)):
            sheet.append([None, *(None if pd.isna(cell) else cell for cell in row)])
    path = tmp_path / "book.xlsx"
    book.save(path)
    assert_same_values(load_dataset(path), read(tmp_path, PENGUINS))
    for name, text in SAMPLES.items():
        assert_same_values(load_dataset(path, None, options(sheet=name)), read(tmp_path, text))
    book["numbers"]["B6"] = "#DIV/0!"
    book.save(path)
    with refused("row 6,", "'ax'", "#DIV/0!"):
        load_dataset(path, None, options(sheet="numbers"))
    with refused("no sheet 'x'", "'tennis'"):
        load_dataset(path, None, options(sheet="x"))


@pytest.mark.parametrize("sample", SAMPLES)
def test_frames_and_parquet(tmp_path, sample):
    clean, path = read(tmp_path, SAMPLES[sample]), tmp_path / "table.csv"
    frame = pd.read_csv(path)
    frame.set_axis(np.arange(len(frame)) ** 2).to_parquet(tmp_path / "table.parquet")
    for source in (
        frame,
        frame.convert_dtypes(),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        frame.to_dict("list"),
        frame.to_dict("records"),
        pl.read_csv(path),
        pl.scan_csv(path),
        tmp_path / "table.parquet",
    ):
        assert_same_values(load_dataset(source), clean)


def test_arff(tmp_path):
    dataset = read(
        tmp_path,
        "% About\n@RELATION r\n@attribute 'wind speed' REAL\n@attribute gear {1,2,3}\n"
        "@attribute y{'a, b','it\\'s'}\n\n@DATA\n1.5, 3, 'a, b'\n% aside\n?,1,'it\\'s'\n",
    )
    assert dataset.schema.names == ["wind speed", "gear"]
    assert dataset.schema.features[1].categories == ("1", "3")
    assert dataset.schema.classes == ("a, b", "it's")
    np.testing.assert_array_equal(dataset.X, [[1.5, 1], [np.nan, 0]])
    with refused("row 6,", "'a'", "'x'"):
        read(tmp_path, "@relation r\n@attribute a real\n@attribute y {u}\n@data\n1,u\nx,u\n2,u\n")


def test_the_decimal_option_leaves_the_numbers_of_a_sheet_alone(tmp_path):
    pd.DataFrame({"a": [1.234, "2,5"], "y": ["u", "v"]}).to_excel(tmp_path / "b.xlsx", index=False)
    dataset = load_dataset(tmp_path / "b.xlsx", None, options(decimal="comma"))
    assert dataset.X[:, 0].tolist() == [np.float32(1.234), 2.5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(gzip.compress(b"a,y\n1,u\n")), "gzipped twice"),
        (' [ {"a": 1}]', "Save the table as CSV"),
        (bytes(range(1, 9)) * 9, "this is not text, a spreadsheet, Parquet, WAV, gzip or"),
    ],
    ids=["gzip", "JSON", "unknown"],
)
def test_a_format_that_is_not_read_is_refused_with_advice(tmp_path, content, message):
    with refused("table.csv", message):
        read(tmp_path, content)


def test_one_record_adds_a_format_for_files_and_folders(tmp_path, monkeypatch):
    def read_bytes(stream, options, schema):
        return as_table({"level": list(stream.read()[4:])})

    record = formats.FileFormat("raw bytes", rb"\ARAW\x00", read_bytes, (".raw",))
    monkeypatch.setattr(formats, "FORMATS", (record, *formats.FORMATS))
    (tmp_path / "hum.raw").write_bytes(b"RAW\x00\x05\x07")
    for source in (tmp_path / "hum.raw", tmp_path):
        table, _ = load_table(source, is_streaming=True)
        assert table.columns[0].tolist() == [5, 7]
