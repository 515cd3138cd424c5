"""What a table says of its rows that encoding drops: their numbers, files and subjects."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from id3gen.data.options import ReadOptions
from id3gen.model.schema import Schema
from id3gen.model.table.columns import Column, Words
from id3gen.model.table.table import Table

MAX_COLUMNS = 8


@dataclass(frozen=True, eq=False)
class SourceRows:
    table: Table  # a few of its columns that are neither inputs nor the label
    rows: np.ndarray  # in `table`, of each row of a dataset; of a window, its last sample
    group: str | None  # the column that `--group` names
    labels: Column | None  # as they are written, where some may be new to the model

    @classmethod
    def of(
        cls, table: Table, schema: Schema, options: ReadOptions, labels: Column | None = None
    ) -> "SourceRows":
        """`schema` has the table's inputs, and `labels` a cell for each of its rows."""
        kept, group = [], None
        if table.has_header:
            read = {table.find(name) for name in (*schema.names, schema.label)}
            unread = (index for index in range(len(table.names)) if index not in read)
            kept = list(islice(unread, MAX_COLUMNS))
        if options.group_column is not None:
            kept.append(table.index(options.group_column, "--group"))
            group = table.names[kept[-1]]
        columns = {table.names[index]: table.columns[index] for index in kept}
        if isinstance(options.group, tuple):
            group = "group"
            columns[group] = Words.of(options.group)[table.items]
        slim = replace(table, names=list(columns), columns=list(columns.values()), matrix=None)
        return cls(slim, np.arange(len(table), dtype=np.int32), group, labels)

    def take(self, rows: np.ndarray) -> "SourceRows":
        return replace(self, rows=self.rows[rows])
