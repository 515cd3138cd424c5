"""What a folder's reader finds: a table for each file or recording, yet to be joined."""

from dataclasses import dataclass
from pathlib import Path

from id3gen.model.table.columns import Words
from id3gen.model.table.table import Table


@dataclass(frozen=True, eq=False)
class Parts:
    paths: list[Path]  # within the folder
    tables: list[Table]
    notes: tuple[str, ...]
    skipped: tuple[str, ...] = ()
    names: list[Path] | None = None  # An export's paths, as they are read for classes.
    labels: Words | None = None  # of all rows, where the export gives them
    is_test: list[bool] | None = None
