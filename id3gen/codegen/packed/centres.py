"""The centres as tables: the inputs' scales, the categories' levels, and a row for each centre."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from id3gen.codegen.c.literals import bytes_for, little_endian
from id3gen.codegen.packed.levels import LevelTables, Row, kind_of
from id3gen.model.centres import MAX_LEVEL, SKIPPED, UNEXPECTED, Centres
from id3gen.model.model import Model
from id3gen.model.schema import Schema

OPTIONAL = 128


@dataclass(frozen=True)
class CentreTables(LevelTables):
    """The inputs keep the Model's order, since the first of them wins a tie."""

    limit = MAX_LEVEL
    missing_level = UNEXPECTED
    skipped_level = SKIPPED

    schema: Schema
    centres: Centres

    @classmethod
    def of(cls, model: Model) -> "CentreTables | None":
        return cls(model.schema, model.centres) if model.centres else None

    @cached_property
    def rows(self) -> list[Row]:
        """Of the numeric inputs. A row's one weight is its factor, and OPTIONAL if it is that."""
        centres = self.centres
        last = centres.factors + OPTIONAL * centres.optional
        columns = centres.inputs, centres.exponents, centres.zeros, last[:, None]
        return list(map(Row, *(column[: centres.numeric_count].tolist() for column in columns)))

    @cached_property
    def adjacent(self) -> bool:
        features = [row.feature for row in self.rows]
        kinds = {kind_of(self.schema.features[index]) for index in features}
        return len(kinds) == 1 and bool((np.diff(features) == 1).all())

    @cached_property
    def has_optional(self) -> bool:
        return any(row.weights[0] & OPTIONAL for row in self.rows)

    @property
    def can_be_missing(self) -> bool:
        return any(self.schema.features[row.feature].can_be_missing for row in self.rows)

    @property
    def can_skip(self) -> bool:
        return self.has_optional or any(SKIPPED in each for each in self.centres.category_levels)

    def last_bytes(self, row: Row) -> list[int]:
        return row.weights

    @property
    def categories(self) -> list[tuple[int, int, int]]:
        """For each categorical input: its feature, its last code, and where its levels begin."""
        sizes = [len(table) for table in self.centres.category_levels]
        inputs = self.centres.inputs[self.centres.numeric_count :].tolist()
        starts = accumulate(sizes, initial=0)
        return [(i, n - 1, 2 * start) for i, n, start in zip(inputs, sizes, starts, strict=False)]

    @cached_property
    def category_table(self) -> bytes:
        return b"".join(little_endian([*table], 2) for table in self.centres.category_levels)

    @cached_property
    def offset_bytes(self) -> int:
        return bytes_for(int(self.centres.offsets.max())) if self.centres.offsets.any() else 0

    @cached_property
    def centre_table(self) -> bytes:
        """For each centre its coordinates, and then its offset if any has one."""
        centres = self.centres
        offsets = centres.offsets.astype("<u2")[:, None].view(np.uint8)[:, : self.offset_bytes]
        return np.hstack([centres.coordinates, offsets]).astype(np.uint8).tobytes()

    @property
    def stride(self) -> int:
        return len(self.centre_table) // len(self.centres)

    @property
    def size(self) -> int:
        scales = self.row_table_bytes if self.rows else 0
        return scales + len(self.category_table) + len(self.centre_table)
