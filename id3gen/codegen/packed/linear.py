"""The linear term as tables, and the narrowest arithmetic that computes it exactly."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from id3gen.codegen.c.literals import bytes_for, little_endian
from id3gen.codegen.ir.leaves import AdditiveLeaves, Leaves, VoteLeaves
from id3gen.codegen.packed.levels import LevelTables, Row, kind_of
from id3gen.model.linear import MAX_LEVEL, Linear
from id3gen.model.model import Model
from id3gen.model.schema import Schema

ROW_BYTES = 2  # the least for an input, besides its weights and its place
PLACE_CODE_BYTES = 8  # about what it takes to look up where each reading lies


@dataclass(frozen=True)
class LinearTables(LevelTables):
    """A table with a row for each input, and for several classes a table of weights by class.

    A row ends with its weight if there is only one sum.
    """

    limit = MAX_LEVEL
    missing_level = 0

    schema: Schema
    linear: Linear
    leaves: Leaves

    @classmethod
    def of(cls, model: Model, leaves: Leaves) -> "LinearTables | None":
        return cls(model.schema, model.linear, leaves) if model.linear else None

    @property
    def by_class(self) -> bool:
        return isinstance(self.leaves, VoteLeaves)

    @cached_property
    def adjacent(self) -> bool:
        """Whether to read a whole run of fields, with weights of 0 for the unused ones."""
        inputs = self.linear.inputs
        span = self.schema.features[inputs[0] : inputs[-1] + 1]
        kinds = {kind_of(self.schema.features[index]) for index in inputs}
        filling = (len(span) - len(inputs)) * (ROW_BYTES + self.linear.weights.shape[1])
        alike = len(kinds) == len({feature.type for feature in span}) == 1
        return alike and filling <= len(inputs) + PLACE_CODE_BYTES

    @cached_property
    def rows(self) -> list[Row]:
        rows = list(map(Row, *(array.tolist() for array in vars(self.linear).values())))
        if not self.adjacent:
            return sorted(rows, key=lambda row: kind_of(self.schema.features[row.feature]))
        used, first = {row.feature: row for row in rows}, rows[0]
        span = range(first.feature, rows[-1].feature + 1)
        nothing = [0] * len(first.weights)
        return [used.get(index, first._replace(feature=index, weights=nothing)) for index in span]

    def last_bytes(self, row: Row) -> list[int]:
        return [] if self.by_class else row.weights

    @cached_property
    def biases(self) -> list[int]:
        """What each class starts from, above the least of them."""
        bases = self.leaves.class_bases if isinstance(self.leaves, VoteLeaves) else ()
        return [base - min(bases) for base in bases]

    @cached_property
    def bias_bytes(self) -> int:
        return bytes_for(max(self.biases, default=0))

    @cached_property
    def class_table(self) -> bytes:
        """For each class a weight for each row, which the first class lacks, and its bias."""
        columns: list[list[int]] = [[], *np.array([row.weights for row in self.rows]).T.tolist()]
        return b"".join(
            little_endian(column, 1) + little_endian([bias], self.bias_bytes)
            for bias, column in zip(self.biases, columns, strict=False)
        )

    @property
    def start(self) -> int:
        """With one sum, the trees' part of it is `start + step * total`."""
        assert isinstance(self.leaves, AdditiveLeaves)
        return self.leaves.base[-1] - sum(self.leaves.base[:-1])

    @property
    def step(self) -> int:
        leaves = self.leaves
        assert isinstance(leaves, AdditiveLeaves | VoteLeaves)
        return leaves.step if isinstance(leaves, VoteLeaves) else leaves.direction[-1]

    @cached_property
    def largest_sum(self) -> int:
        largest = int(self.linear.largest_scores(self.schema.outputs).max())
        if isinstance(self.leaves, VoteLeaves):
            largest += max(self.biases) + max(-self.leaves.low, self.leaves.high) * self.step
        elif isinstance(self.leaves, AdditiveLeaves):
            largest += abs(self.start) + sum(self.leaves.tree_maxima) * self.step
        return min(largest, 2**31 - 1)  # A sum is a difference of two scores.

    @property
    def size(self) -> int:
        return self.row_table_bytes + len(self.class_table)
