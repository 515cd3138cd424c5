"""From the windows with every candidate feature, to the rows that a learner is given."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from id3gen.codegen.cost.window import window_cost
from id3gen.data.dataset import Dataset
from id3gen.model.model import Model
from id3gen.model.schema import Schema
from id3gen.training.preparation import Preparation
from id3gen.training.windows.augmentation import with_shifted_copies
from id3gen.training.windows.limits import WindowLimits, processor_share
from id3gen.training.windows.loads import cheaper_spectra
from id3gen.training.windows.selection import choose_features

log = logging.getLogger(__name__)

# A row of the table of measures, besides its parameters: a byte, and a share of its interval's 3.
ROW_BYTES = 2


@dataclass(frozen=True)
class WindowPreparation(Preparation):
    limits: WindowLimits
    seed: int

    def for_trees(self, rows: Dataset) -> Dataset:
        return rows.select_features(choose_features(rows, self.limits, self.seed))

    def for_budget(self, rows: Dataset) -> tuple[Dataset, np.ndarray]:
        """With shifted copies. Also gives the bytes that each feature takes if it is used."""
        more = with_shifted_copies(rows, self.seed)
        schema = choose_features(more, self.limits, self.seed)
        assert schema.window and rows.schema.window
        if schema.window.goertzel == rows.schema.window.goertzel:
            more = more.select_features(schema)
        else:  # Spectra round differently, and a copy does not keep its shifted samples.
            more = with_shifted_copies(rows.select_features(schema), self.seed)
        sizes = [ROW_BYTES + len(measure.parameters) for measure in schema.window.measures]
        return more, np.array(sizes)

    def finish(self, model: Model) -> Model:
        """The model with only the features that it uses."""
        model = model.without_unused()
        schema, cost = cheaper_spectra(model.schema, self.limits)
        # Trees may read so few bins that Goertzel's algorithm is cheaper after all. A budget
        # model stays as it was linked.
        if model.origin != "budget" and cost.state <= self.limits.ram:
            model = replace(model, schema=schema)
        self._warn_if_slow(model.schema)
        return model

    def _warn_if_slow(self, schema: Schema) -> None:
        board, rate = self.limits.board, schema.window and schema.window.rate
        if not rate:
            return
        share = processor_share(window_cost(schema, board.family).mean_push, rate, board)
        if share > 1:
            log.warning(
                f"at {rate:g} Hz the features may take {share:.0%} of the time of {board.name}, "
                "which would lose samples. Use a faster --board, a longer --hop, or a lower rate. "
                "`id3gen verify` measures the time."
            )
