"""A file as a table."""

import csv
from dataclasses import replace
from pathlib import Path
from typing import Any

from id3gen.data.options import FileOptions
from id3gen.model.schema import Schema
from id3gen.model.table import Table, as_table


def read_file(path: Any, options: FileOptions, schema: Schema | None) -> Table:
    names, *rows = csv.reader(Path(path).read_text("utf-8").splitlines())
    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    return replace(as_table(columns), origin=str(path))
