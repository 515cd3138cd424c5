"""The limits that a model can be asked to meet, in training and afterwards."""

from typing import Annotated

from msgspec import Meta

from id3gen.common.options import Options
from id3gen.device.options import TargetOptions

_FLASH = Meta(
    title="BYTES", ge=0, description="Find the best model that fits this much flash, code included."
)
_CYCLES = Meta(ge=0, description="Find the best model that never takes longer than this to answer.")
_MIN_SCORE = Meta(
    title="S",
    gt=0,
    le=1,
    description="Find the smallest model that reaches this accuracy, R2, or F1 of events.",
)


class BudgetOptions(TargetOptions, frozen=True, kw_only=True):
    flash: Annotated[int, _FLASH] | None = None
    cycles: Annotated[int, _CYCLES] | None = None
    min_score: Annotated[float, _MIN_SCORE] | None = None

    @property
    def is_set(self) -> bool:
        """Whether any limit is given. A board alone is none."""
        return any(limit is not None for limit in (self.flash, self.cycles, self.min_score))


_GATE = Meta(title="S", gt=0, le=1, description="Fail under this accuracy, R2, or F1 of events.")
_JUNIT = Meta(title="FILE", description="Also write the outcome of --min-score as JUnit XML.")


class GateOptions(Options, frozen=True, kw_only=True):
    min_score: Annotated[float, _GATE] | None = None
    junit: Annotated[str, _JUNIT] | None = None
