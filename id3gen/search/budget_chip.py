"""What a model costs on a board: measured where it counts, and estimated for the search."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from id3gen.codegen import cost as bounds
from id3gen.device import footprint
from id3gen.device.boards import Board
from id3gen.device.toolchains import compilers
from id3gen.learn.thrift import Forest, Recipe
from id3gen.learn.thrift_model import to_model
from id3gen.model.errors import DeviceError
from id3gen.model.model import Model

FAR_FLASH = 65_536


class Cost(NamedTuple):
    flash: int
    cycles: int  # at worst


@dataclass(frozen=True)
class Chip:
    """A board, and how much of it the model may take."""

    board: Board
    flash: int
    cycles: int | None

    @cached_property
    def can_link(self) -> bool:
        return any(tool.installed for tool in compilers(self.board).values())

    @property
    def unit(self) -> str:
        return "cycles" if self.board.family == "avr" else "instructions"

    def cost(self, model: Model) -> Cost:
        """Of the model's whole header: linked if a compiler is here, and else an upper bound."""
        is_far = self.board.family == "avr" and self.board.flash > FAR_FLASH
        arch = "avr-far" if is_far else self.board.family
        bound = bounds.Cost(model)
        flash = self._linked(model) if self.can_link else bound.flash_bound(arch)
        return Cost(flash, bound.cycle_bound(arch))

    def _linked(self, model: Model) -> int:
        try:
            return footprint.measure(model, self.board).flash
        except DeviceError:  # Ctrl-C reaches the compiler too, and must not lose the model.
            return footprint.measure(model, self.board).flash

    def is_quick(self, cost: Cost) -> bool:
        return self.cycles is None or cost.cycles <= self.cycles

    def holds(self, cost: Cost) -> bool:
        return cost.flash <= self.flash and self.is_quick(cost)


@dataclass(frozen=True)
class Fit:
    """A forest with its model and its measured cost."""

    forest: Forest
    model: Model
    cost: Cost

    @classmethod
    def of(cls, forest: Forest, chip: Chip) -> "Fit":
        model = to_model(forest)
        return cls(forest, model, chip.cost(model))

    def cut_to(self, chip: Chip) -> "Fit":
        """Lose the weakest tests until the model fits, or has none left."""
        fit = self
        while fit.forest.size and not chip.holds(fit.cost):
            forest, (flash, cycles) = fit.forest, fit.cost
            if flash > chip.flash:
                # Short of the whole excess where that is large, since code may go with the tests.
                forest = forest.trimmed(forest.size - min(flash - chip.flash, forest.size / 3))
            else:
                wanted = min(forest.steps - 1, forest.steps * (chip.cycles or 0) / cycles + 1)
                while forest.steps > wanted:
                    forest = forest.shallower()
            fit = Fit.of(forest, chip)
        return fit


@dataclass(frozen=True)
class Gauge:
    """The fast model of cost, for one tree or for several: straight lines through a small pilot."""

    code: float  # flash beyond the size that the learner reckons
    start_cycles: float
    step_cycles: float

    @classmethod
    def of(cls, pilot: Forest, chip: Chip) -> "Gauge":
        cost = Fit.of(pilot, chip).cost
        start, step = 0.0, cost.cycles / max(pilot.steps, 1)
        if chip.cycles is not None:
            half = Fit.of(pilot.trimmed(pilot.size / 2).shallower(), chip)
            if half.forest.steps and half.cost.cycles < cost.cycles:
                step = (cost.cycles - half.cost.cycles) / (pilot.steps - half.forest.steps)
                start = cost.cycles - step * pilot.steps
        return cls(cost.flash - pilot.size, start, step)

    def within(self, recipe: Recipe, cycles: int | None) -> Recipe | None:
        """The recipe with no more trees and levels than there is time for."""
        if cycles is None:
            return recipe
        steps = int((cycles - self.start_cycles) / max(self.step_cycles, 1))
        if recipe.trees == 1:
            return replace(recipe, depth=min(max(steps - 1, 1), recipe.depth))
        trees = min(max(steps // (recipe.hurried_depth + 1), 2), recipe.trees)
        depth = min(steps // trees - 1, recipe.depth)
        return replace(recipe, trees=trees, depth=depth) if depth > 0 else None
