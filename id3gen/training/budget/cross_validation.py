"""Running the trials of many plans on the same folds, in threads, within a limit on work."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from id3gen.common.threads import map_in_order
from id3gen.data.splits import Split
from id3gen.learn.compact.dataset import BinnedDataset
from id3gen.training.budget import trials
from id3gen.training.budget.candidates import BudgetCandidate
from id3gen.training.budget.plans import TrialPlan
from id3gen.training.budget.trials import Fold, Stopped, Trial
from id3gen.training.class_metrics import ClassMetric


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
    ) -> list[BudgetCandidate]:
        """Try every plan on one fold, and then on as many more as there is work for."""
        splits = self.splits[:max_folds]
        on_pass, stopping_score = self.pass_callback(0), self.stopping_score
        stage_progress = progress * (1 / 3)

        def run_stage(plans: Sequence[TrialPlan], fold_indices: range) -> list[Trial]:
            for index in range(len(self._folds), fold_indices.stop):
                self._folds.append(
                    Fold.of(self.data, splits[index], self.seed + index, self.metric)
                )

            def run_job(job: tuple[int, TrialPlan]) -> Trial:
                index, plan = job
                trial = Trial([], 0)
                if plan.size_limits and not self.stop.is_set():
                    trial = trials.run_trial(plan, self._folds[index], stopping_score, on_pass)
                self.advance(stage_progress / len(jobs))
                return trial

            jobs = [(index, plan) for index in fold_indices for plan in plans]
            self.advance(0 if jobs else stage_progress)
            return list(map_in_order(run_job, jobs, self.threads))

        unbagged = [plan for plan in plans if not plan.preset.is_bag]
        first_fold = run_stage(unbagged, range(1))
        bags = [plan for plan in plans if plan.preset.is_bag]
        bags = trials.promising_bags(bags, first_fold, stopping_score)
        first_fold += run_stage(bags, range(1))

        # Later folds try just the sizes that the first one reached.
        by_plan = [trial.candidates for trial in first_fold]
        work = sum(trial.work for trial in first_fold) + self._folds[0].training.work + 1
        n_folds = int(min(work_limit / work, len(splits)))
        pairs = zip(unbagged + bags, by_plan, strict=True)
        plans = [plan.with_all_of(plan.size_limits[: len(tried)]) for plan, tried in pairs]
        later = [trial.candidates for trial in run_stage(plans, range(1, n_folds))]
        for start in range(0, len(later), len(plans)):
            fold = later[start : start + len(plans)]
            if list(map(len, fold)) == list(map(len, by_plan)):  # Ctrl-C did not cut it short.
                by_plan = [
                    list(map(BudgetCandidate.with_folds_of, *both))
                    for both in zip(by_plan, fold, strict=True)
                ]
        return [candidate for candidates in by_plan for candidate in candidates]
