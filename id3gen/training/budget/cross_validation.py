"""Running the trials of many plans on the same folds, in threads, within a limit on work."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import chain

from id3gen.common.threads import map_in_order
from id3gen.data.splits import Split
from id3gen.learn.compact.dataset import BinnedDataset
from id3gen.training.budget import trials
from id3gen.training.budget.candidates import BudgetCandidate
from id3gen.training.budget.plans import TrialPlan
from id3gen.training.budget.trials import Fold, Stopped, Trial
from id3gen.training.class_metrics import ClassMetric

Series = list[BudgetCandidate]  # of one plan, by ascending size
# From the candidates of the folds so far, those that are worth another fold.
Race = Callable[[Sequence[BudgetCandidate]], Collection[BudgetCandidate]]


@dataclass(eq=False)
class CrossValidator:
    data: BinnedDataset
    splits: Sequence[Split]
    metric: ClassMetric | None
    stopping_score: float | None  # on a first fold, that leaves no need for a much larger model
    seed: int
    threads: int
    stop: threading.Event
    advance: Callable[[float], None]

    def __post_init__(self) -> None:
        self._folds: list[Fold] = []  # those that have been used, with their teachers

    def pass_callback(self, progress: float) -> Callable[[float], None]:
        """For a grower whose work is this fraction of the progress bar. It also heeds Ctrl-C."""

        def on_pass(spent: float) -> None:
            self.advance(spent * progress)
            if self.stop.is_set():
                raise Stopped

        return on_pass

    def run(
        self,
        plans: Sequence[TrialPlan],
        work_limit: float,
        progress: float = 0,
        max_folds: int | None = None,
        race: Race | None = None,
    ) -> list[BudgetCandidate]:
        """Try every plan on one fold, and then on as many more as there is work for.

        Candidates that drop out of a `race` are left out of the result.
        """
        unbagged = [plan for plan in plans if not plan.preset.is_bag]
        first_fold = self._trials(unbagged, range(1), progress / 3)
        bags = [plan for plan in plans if plan.preset.is_bag]
        bags = trials.promising_bags(bags, first_fold, self.stopping_score)
        first_fold += self._trials(bags, range(1), progress / 3)

        work = sum(trial.work for trial in first_fold) + self._folds[0].training.work + 1
        later = range(1, int(min(work_limit / work, len(self.splits[:max_folds]))))
        series = [trial.candidates for trial in first_fold if trial.candidates]
        if race is None:
            return list(chain(*self._with_folds(series, later, progress / 3)))
        left = progress / 3
        for index in later:
            if self.stop.is_set() or not (running := race(list(chain(*series)))):
                break
            series = [kept for each in series if (kept := _up_to_last(each, running))]
            share = left / (later.stop - index)
            series, left = self._with_folds(series, range(index, index + 1), share), left - share
        self.advance(left)
        return list(chain(*series))

    def _with_folds(self, series: list[Series], folds: range, progress: float) -> list[Series]:
        """Later folds try just the sizes that the first one reached."""
        plans = [each[0].plan.with_all_of(each[0].plan.size_limits[: len(each)]) for each in series]
        later = iter(self._trials(plans, folds, progress))
        for _ in folds:
            fold = [next(later).candidates for _ in plans]
            if list(map(len, fold)) == list(map(len, series)):  # Ctrl-C did not cut it short.
                series = [
                    list(map(BudgetCandidate.with_folds_of, *both))
                    for both in zip(series, fold, strict=True)
                ]
        return series

    def _trials(self, plans: Sequence[TrialPlan], folds: range, progress: float) -> list[Trial]:
        """Each plan on the first of these folds, then each on the next, and so on."""
        for index in range(len(self._folds), folds.stop):
            split, first = self.splits[index], next(iter(self._folds), None)
            self._folds.append(Fold.of(self.data, split, self.seed + index, self.metric, first))
        on_pass = self.pass_callback(0)

        def run_job(job: tuple[int, TrialPlan]) -> Trial:
            index, plan = job
            trial = Trial([], 0)
            if plan.size_limits and not self.stop.is_set():
                trial = trials.run_trial(plan, self._folds[index], self.stopping_score, on_pass)
            self.advance(progress / len(jobs))
            return trial

        jobs = [(index, plan) for index in folds for plan in plans]
        self.advance(0 if jobs else progress)
        return list(map_in_order(run_job, jobs, self.threads))


def _up_to_last(series: Series, running: Collection[BudgetCandidate]) -> Series:
    """A model grows through the smaller sizes anyway, so they stay in the race with it."""
    return series[: max((at + 1 for at, each in enumerate(series) if each in running), default=0)]
