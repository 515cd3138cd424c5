"""What a model costs on a board: measured for the result, and estimated for the search."""

import math
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

from msgspec import structs

from id3gen.codegen.cost import centres as centres_cost
from id3gen.codegen.cost import window as window_cost
from id3gen.codegen.cost.estimate import Architecture, Cost
from id3gen.common.errors import DeviceError, InputError
from id3gen.device.boards import Board, TooLarge
from id3gen.device.toolchain.elf import footprint_of
from id3gen.device.toolchain.footprint import link_alone
from id3gen.device.toolchain.harness import Header, build_largest_harness
from id3gen.device.toolchain.toolchains import build, compiler_of
from id3gen.device.verify.verdict import Bound
from id3gen.device.wcet.processors import processor_of
from id3gen.learn.compact import constants
from id3gen.learn.compact.compact_model import CompactModel
from id3gen.learn.compact.preset import Preset
from id3gen.model.model import Model

Built = TypeVar("Built")


@dataclass(frozen=True)
class BoardLimits:
    """A board, and the flash and time that the model may take on it."""

    board: Board
    flash: int
    cycles: int | None
    calls: tuple[str, ...] = ()  # the functions that flash covers, besides predict or push

    @cached_property
    def can_link(self) -> bool:
        """The cost model stands in for the default compiler, flags and calls, but for no others."""
        tool = compiler_of(self.board)
        if not tool.installed and (self.board.cc or self.board.cflags or self.calls):
            raise tool.missing()
        return tool.installed

    @property
    def time_unit(self) -> str:
        return processor_of(self.board).unit

    @property
    def architecture(self) -> Architecture:
        return "avr-far" if self.board.core == "avr6" else self.board.family


class Measured:
    """A model with the flash and time of its whole header on a board."""

    model: Model
    limits: BoardLimits
    extracts_features = True  # If not, that code is left out.

    @cached_property
    def _emitted(self) -> Model:
        """The model that the header is generated from."""
        if self.extracts_features:
            return self.model.without_unused()
        schema = structs.replace(self.model.schema, channels=(), window=None)
        return replace(self.model, schema=schema)

    @cached_property
    def _header(self) -> Header:
        return Header.generated(self._emitted, "size")

    @cached_property
    def _elf(self) -> bytes:
        """The header, linked with nothing else."""
        model, board, header = self._emitted, self.limits.board, self._header
        link = partial(link_alone, model, board, header.text, header.optimize, header.prefix)
        return _retried(partial(link, calls=self.limits.calls))

    @cached_property
    def flash(self) -> int:
        """As linked if a compiler is installed, and otherwise an upper bound."""
        if self.limits.can_link:
            return footprint_of(self._elf).flash
        window = window_cost.flash_bound(self._emitted.schema, self.limits.board.family)
        centres = centres_cost.flash_bound(self._emitted, self.limits.board.family)
        return Cost(self._emitted).flash_bound(self.limits.architecture) + window + centres

    @cached_property
    def proof(self) -> Bound | None:
        """The worst-case execution time. It is slow to find, so only a time limit asks for it."""
        if self.limits.cycles is None or not self.limits.can_link:
            return None
        from id3gen.device.wcet.prove import prove

        model, board, harness = self._emitted, self.limits.board, None
        with suppress(TooLarge):  # Then `verify` cannot run it either.
            make = partial(build, board=board)
            harness = _retried(lambda: build_largest_harness(model, make, board.ram, self._header))[
                0
            ].elf
        return prove(model, board, self._elf, harness)

    @cached_property
    def cycles(self) -> int:
        """As proven if it can be, and otherwise the cost model's upper bound."""
        if self.proof and self.proof.time is not None:
            return self.proof.time
        if self.proof and (self.limits.board.cc or self.limits.board.cflags):
            raise InputError(
                f"--cycles cannot be proven with this compiler and these flags: "
                f"{self.proof.obstacle}. Leave it out, and measure with `id3gen verify --cycles`."
            )
        return self.counted_cycles

    @cached_property
    def counted_cycles(self) -> int:
        window = window_cost.cycle_bound(self._emitted.schema, self.limits.board.family)
        centres = centres_cost.cycle_bound(self._emitted, self.limits.board.family)
        return Cost(self._emitted).cycle_bound(self.limits.architecture) + window + centres

    @property
    def fits_time(self) -> bool:
        return self.limits.cycles is None or self.cycles <= self.limits.cycles

    @property
    def fits(self) -> bool:
        return self.fits_time and self.flash <= self.limits.flash


@dataclass(frozen=True)
class BuiltModel(Measured):
    model: Model
    limits: BoardLimits


@dataclass(frozen=True)
class SizedModel(Measured):
    """A compact model's Model."""

    compact: CompactModel
    limits: BoardLimits
    extracts_features: bool = True

    @cached_property
    def model(self) -> Model:  # type: ignore[override]
        return self.compact.to_model()

    def pruned_to_fit(self) -> "SizedModel":
        """Without its weakest splits, and then inputs, until it fits or has none left."""
        sized = self
        while (size := sized.compact.size) and not sized.fits:
            if sized.fits_time:
                excess = min(sized.flash - self.limits.flash, size / constants.PRUNING_PARTS)
                sized = SizedModel(sized.compact.pruned_to(size - excess), self.limits)
            else:
                sized = sized._faster()
        return sized

    def _faster(self) -> "SizedModel":
        """Bisect for the fewest steps to drop, up to twice the fraction of time in excess."""
        min_steps = self.compact.max_steps * (2 * (self.limits.cycles or 0) / self.cycles - 1)
        series = [self.compact.quicker()]
        while series[-1].size and series[-1].max_steps > min_steps:
            series.append(series[-1].quicker())
        sized = [SizedModel(compact, self.limits) for compact in series]
        return sized[bisect_left(sized, True, hi=len(sized) - 1, key=lambda each: each.fits_time)]


@dataclass(frozen=True)
class CostEstimate:
    """Linear estimates, calibrated on a small pilot model, that spare the search from linking.

    Flash is code_bytes + the model's size. Time is base_cycles + visit_cycles * node visits +
    input_cycles * the inputs of the linear term.
    """

    code_bytes: float
    base_cycles: float = 0
    visit_cycles: float = 0
    input_cycles: float = 0

    @classmethod
    def of(cls, pilot: CompactModel, limits: BoardLimits) -> "CostEstimate":
        code_bytes = SizedModel(pilot, limits).flash - pilot.size
        if limits.cycles is None:
            return cls(code_bytes)
        trees = replace(pilot, linear=None)
        half = trees.pruned_to(trees.size / 2).quicker()
        base, cycles = _extraction_cycles(pilot, limits), _cycles(trees, limits)
        per_visit = (cycles - base) / max(trees.max_steps, 1)
        if half.max_steps and (saved := cycles - _cycles(half, limits)) > 0:
            per_visit = min(saved / (trees.max_steps - half.max_steps), per_visit)
            base = cycles - per_visit * trees.max_steps
        per_input = (_cycles(pilot, limits) - cycles) / pilot.linear_inputs if pilot.linear else 0
        return cls(code_bytes, base, per_visit, per_input)

    def retimed(self, compact: CompactModel, limits: BoardLimits) -> "CostEstimate":
        """With this model's time per visit, since a larger table is slower to traverse."""
        if not (visits := compact.trees.max_visits):
            return self
        cycles = _cycles(compact, limits) - self.input_cycles * compact.linear_inputs
        base = min(self.base_cycles, cycles - visits)
        return replace(self, base_cycles=base, visit_cycles=(cycles - base) / visits)

    def inputs_within(self, cycles: int | None) -> float:
        """How many inputs a linear term would have if it took all of the time."""
        return (
            math.inf if cycles is None else (cycles - self.base_cycles) / max(self.input_cycles, 1)
        )

    def limited(self, preset: Preset, cycles: int | None) -> Preset | None:
        """The preset with no more trees and depth than there is time for, if any will do."""
        if cycles is None or not preset.max_trees:
            return preset
        spare = cycles - self.base_cycles - self.input_cycles * preset.linear_inputs
        visits = int(spare / max(self.visit_cycles, 1))
        if preset.is_single_tree:
            return replace(preset, max_depth=min(max(visits - 1, 1), preset.max_depth))
        trees = min(max(visits // (preset.timed_depth + 1), 2), preset.max_trees)
        depth = min(visits // trees - 1, preset.max_depth)
        return replace(preset, max_trees=trees, max_depth=depth) if depth > 0 else None


def _extraction_cycles(compact: CompactModel, limits: BoardLimits) -> float:
    """An upper bound for every feature of the dataset, whether or not the model reads it."""
    return window_cost.cycle_bound(compact.trees.data.dataset.schema, limits.board.family)


def _cycles(compact: CompactModel, limits: BoardLimits) -> float:
    """Only the time after feature extraction is proven, since a proof for that takes long."""
    after = SizedModel(compact, limits, extracts_features=False)
    return after.cycles + _extraction_cycles(compact, limits)


def _retried(attempt: Callable[[], Built]) -> Built:
    """Ctrl-C reaches the compiler too, and must not lose the model."""
    try:
        return attempt()
    except DeviceError:
        return attempt()
