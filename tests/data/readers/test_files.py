"""A bad file is refused with its name, row and column."""

import re

import numpy as np
import pytest

from id3gen.common import limits
from id3gen.data.loading import load_dataset
from id3gen.data.readers.text import chunks
from tests.data.readers.variants import NUMBERS, PENGUINS, TENNIS, VARIANTS, each_line
from tests.data.tables import read, refused
from tests.support import cli


def at_row_200(line):
    return each_line(lambda n, old: line if n == 199 else old)(PENGUINS)


@pytest.mark.parametrize("chunk_bytes", [700, chunks.CHUNK_BYTES])
@pytest.mark.parametrize(
    ("content", "phrases"),
    [
        (
            at_row_200("Dream,oops,1,1,1,male,2007,Adelie"),
            ["row 200,", "'bill_length_mm'", "'oops'"],
        ),
        (
            "title\n\n" + at_row_200("Dream,1,1,1,none,male,2007,Adelie"),
            ["row 202,", "body_mass_g"],
        ),
        (at_row_200("Dream,1,1"), ["row 200 ", "'flipper_length_mm'"]),
        (at_row_200("Dream,1,1,1,1,male,2007,Adelie,more"), ["row 200 ", "9 cells"]),
        (at_row_200('Dream,1,1,1,1,male,2007,"Adelie'), ["row 200,", "quote"]),
        (at_row_200('Dream,1,1,1,1,"male,2007,Adelie'), ["row 200", "quote"]),
        (at_row_200("Dream,inf,1,1,1,male,2007,Adelie"), ["row 200,", "infinite"]),
        (at_row_200("Dream,1e39,1,1,1,male,2007,Adelie"), ["row 200,", "too large"]),
        (PENGUINS + "Dream,1\nDream,1,1\n", ["row 34", "stops before"]),
        ("1,2\n3,4\n" + "1,2,3\n" * 9, ["row 1 (", "over a tenth"]),
        (PENGUINS.replace("island,", ""), ["row 1 has 7 names"]),
        ("a,y\noops,u\n" + "1.5,u\n2.5,v\n" * 9, ["row 2,", "'oops'"]),
        (re.sub(r"(?m)^([\d.]+),", r"\1 g,", NUMBERS), ["row 2,", "'ax'", "unit"]),
        ("a;y\n1,234;u\n2,500;v\n", ["row 2,", "--decimal"]),
        ("", ["empty"]),
        ('{"a": 1, "y": 2}\n', ["JSON"]),
        ('[{"sensor": "Gravity", "seconds_elapsed": "0.1"}]', ["Sensor Logger's JSON"]),
        (b"SQLite format 3\0", ["SQLite is not read"]),
        (b"\x89HDF\r\n\x1a\n", ["HDF5 is not read"]),
        ("a,b,c\n", ["no row"]),
        ("a\n1\n2\n", ["no feature"]),
        (TENNIS.encode("utf-16-le"), ["--encoding"]),
        (np.random.default_rng(0).bytes(9000), ["not text"]),
        (b"PK\x03\x04 and no more", ["not a spreadsheet"]),
        (b"PAR1\x15 and no more", ["damaged"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_fault_is_named(tmp_path, monkeypatch, chunk_bytes, content, phrases):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", chunk_bytes)
    with refused(*phrases):
        read(tmp_path, content)


@pytest.mark.parametrize(("piece", "count"), [("1,", limits.MAX_FEATURES + 5), ("x", 5_000_000)])
def test_a_line_over_a_limit_is_refused(tmp_path, piece, count):
    with refused("over the limit"):
        read(tmp_path, piece * count + "1\n")


def test_a_file_that_cannot_be_opened(tmp_path):
    for path, why in ((tmp_path / "absent.csv", "cannot be read"), (tmp_path, "holds no table")):
        with refused(str(path), why):
            load_dataset(path)


def test_standard_input_and_the_summary(tmp_path):
    text = "Title\n" + VARIANTS["decimal commas"](PENGUINS)
    told = cli("train", "-", "-o", tmp_path / "m.json", "--algorithm", "cart", input=text).stderr
    for phrase in ("344 rows", "decimal commas", "row 1 ('Title')", "3 int32", "'species'"):
        assert phrase in told
