"""The fastest code that fits a flash budget, found by linking."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from id3gen.codegen.c.header import render_pair
from id3gen.codegen.form import CodeForm
from id3gen.codegen.inline.hot_paths import HotPaths
from id3gen.common.progress import progress
from id3gen.device.boards import Board, TooLarge
from id3gen.device.toolchain.elf import footprint_of
from id3gen.device.toolchain.footprint import check_calls, link_calls
from id3gen.device.toolchain.harness import Header, build_largest_harness
from id3gen.device.toolchain.toolchains import build
from id3gen.model.model import Model

MAX_LINKS = 8
CLOSE_ENOUGH = 0.99  # of the budget
AMPLE = 1.25  # With this much room, the code fits even if it grows in its caller.
LEAST_SCALE = 0.5  # Code links to at least this fraction of its estimated bytes.


class _Tried(NamedTuple):
    steps: int
    size: int
    form: CodeForm | None  # None for the table alone


@dataclass(frozen=True)
class Fitting:
    model: Model
    board: Board
    calls: tuple[str, ...]
    flash: int
    cycles: int | None = None
    is_pair: bool = False

    def size(self, form: CodeForm) -> int:
        """Code for speed must fit at -Os too, as an Arduino's build has it."""
        code = self._code(form)
        size = footprint_of(self._link(code, form.optimize)).flash
        if form.optimize == "speed" and size <= self.flash:
            return max(size, footprint_of(self._link(code, "size")).flash)
        return size

    def fastest(self, form: CodeForm) -> CodeForm | None:
        """None if no code with comparisons fits, or none that would be faster than the table."""
        with progress(f"Fitting the code in {self.flash:,} bytes"):
            if not self.model.has_trees:
                return form if self.size(form) <= self.flash else None
            paths = HotPaths(self.model, int(self.flash / LEAST_SCALE), self.board.family == "avr")
            best = self._search(form, paths)
            return best if best and self._is_in_time(best) else None

    def _search(self, form: CodeForm, paths: HotPaths) -> CodeForm | None:
        table = _Tried(paths.fewest_steps - 1, self.size(replace(form, optimize="size")), None)
        too_large = None
        if paths.may_fit_whole:
            whole = replace(form, division=paths.whole)
            if (size := self.size(whole)) <= self.flash:
                return form if AMPLE * self.size(form) <= self.flash else whole
            too_large = _Tried(len(paths.steps), size, whole)
        best = self._narrow(form, paths, table, too_large)
        # An early exit grows by whole paths. If the next does not fit, the trees get its bytes.
        if paths.end_early_exit(best.steps):
            best = self._narrow(form, paths, best, None)
        return best.form

    def _narrow(self, form: CodeForm, paths: HotPaths, low: _Tried, high: _Tried | None) -> _Tried:
        """Closes in on the budget from a build that fits, and perhaps one that does not."""
        estimates = np.array([0, *(step.size for step in paths.steps)])
        has_stalled = False
        for _ in range(MAX_LINKS):
            end = high.steps if high else len(estimates)
            if end - low.steps < 2 or low.size > self.flash * (CLOSE_ENOUGH if low.form else 1):
                break
            spare = self.flash * (1 + CLOSE_ENOUGH) / 2 - low.size
            if high:
                share = 0.5 if has_stalled else spare / (high.size - low.size)
                spare = share * (estimates[end] - estimates[low.steps])
            steps = np.searchsorted(estimates, estimates[low.steps] + spare) - 1
            steps = np.clip(steps, low.steps + 1, end - 1)
            tried = replace(form, division=paths.division(int(steps)))
            result = _Tried(int(steps), self.size(tried), tried)
            has_stalled = result.size == low.size
            low, high = (result, high) if result.size <= self.flash else (low, result)
        return low

    def _is_in_time(self, form: CodeForm) -> bool:
        """An early exit and the calls into the table can lengthen the worst case."""
        if self.cycles is None:
            return True
        from id3gen.device.wcet.prove import prove

        model, board, code, harness = self.model, self.board, self._code(form), None
        with suppress(TooLarge):  # Then `verify` cannot run it either.
            make = partial(build, board=board, optimize=code.optimize)
            harness = build_largest_harness(model, make, board.ram, code)[0].elf
        time = prove(model, board, self._link(code, code.optimize), harness).time
        return time is not None and time <= self.cycles

    def _code(self, form: CodeForm) -> Header:
        if not self.is_pair:
            return Header.generated(self.model, form)
        header, source = render_pair(self.model, Header.prefix, form, "model.h")
        return Header(header, form.optimize, source=source.replace('#include "model.h"', "", 1))

    def _link(self, code: Header, optimize: str) -> bytes:
        check_calls(self.calls, code.text, code.prefix)
        return link_calls(self.model, self.board, code.whole, optimize, code.prefix, self.calls).elf
