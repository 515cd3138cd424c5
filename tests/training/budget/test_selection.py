"""The rules that score and judge candidates."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from id3gen.data.loading import load_dataset
from id3gen.learn.compact.dataset import BinnedDataset
from id3gen.training.budget.candidates import BudgetCandidate, FoldScores
from id3gen.training.budget.plans import TrialPlan
from id3gen.training.budget.selection import best, challengers, with_fine_candidates
from id3gen.training.budget.trials import Trial, promising_bags
from tests.learn.compact.test_ensemble import BAGGED, REFITTED, TREE

SIZES = [100, 200, 400, 800, 1600]
SINGLE, PLAIN, BAG = (TrialPlan(each, SIZES, 1600, 1e6, True) for each in (TREE, REFITTED, BAGGED))


def candidate(plan, size, *scores):
    """Each fold's score is one number, or one for each block. Its loss is what the score lacks."""
    blocks = [np.array(score, float, ndmin=2) for score in scores]
    model, rows = SimpleNamespace(size=size), SimpleNamespace(metric=None)
    folds = (FoldScores(model, rows, each, 1 - each, np.ones(each.size)) for each in blocks)
    return BudgetCandidate(plan, size, tuple(folds))


def unbagged(*scores):
    return [Trial([candidate(PLAIN, *pair) for pair in zip(SIZES, scores, strict=True)], 0)]


def table(groups, labels=(0, 1)):
    rows = np.arange(4000)
    dataset = replace(load_dataset(rows[:, None], np.resize(labels, 4000)), groups=rows % groups)
    return BinnedDataset.of(dataset, np.ones(len(rows)))


def test_a_perfect_score_does_not_win_against_a_broad_model_that_is_nearly_so():
    narrow, broad = candidate(SINGLE, 100, [1] * 4), candidate(BAG, 1600, [0.999] * 4)
    assert best([narrow, broad], table(groups=4)) is broad


def test_a_lead_counts_if_every_group_shows_it_and_not_if_one_does():
    broad = candidate(BAG, 1600, [0.6, 0.7, 0.8, 0.9])
    steady = candidate(SINGLE, 100, [0.63, 0.73, 0.83, 0.93])
    erratic = candidate(SINGLE, 100, [0.9, 0.6, 0.75, 0.87])
    assert steady.loss == pytest.approx(erratic.loss)
    assert best([steady, broad], table(groups=4)) is steady
    assert best([erratic, broad], table(groups=4)) is broad


@pytest.mark.parametrize(("score", "is_chosen"), [(0.975, True), (0.95, False)])
def test_both_parts_together_win_unless_they_are_well_behind(score, is_chosen):
    plan = replace(PLAIN, preset=replace(REFITTED, linear_inputs=9, boosts_linear=False))
    alone, both = candidate(PLAIN, 1600, [0.99] * 50), candidate(plan, 1600, [score] * 50)
    assert (best([alone, both], table(groups=50)) is both) == is_chosen


def test_breadth_does_not_multiply_the_error_of_a_regression():
    exact, broad = candidate(SINGLE, 100, [1] * 4), candidate(BAG, 1600, [1, 1, 1, 0.99])
    assert best([exact, broad], table(groups=4, labels=(0.5, 1.7, 2.1))) is exact


@pytest.mark.parametrize(
    ("plan", "size", "lead", "runs_on"),
    [
        (SINGLE, 100, 0.005, True),  # A narrow one needs a clear lead, and may yet get it.
        (SINGLE, 100, -0.005, False),
        (PLAIN, 1600, -0.005, True),
        (PLAIN, 1600, -0.015, False),
        (BAG, 1600, -0.015, True),  # A broad one need only come close.
        (BAG, 1600, -0.03, False),
    ],
)
def test_a_candidate_races_on_while_more_folds_might_make_it_the_choice(plan, size, lead, runs_on):
    noise = np.resize([0.05, -0.05], 100)  # Its mean has a standard error of 0.005.
    chosen, other = candidate(PLAIN, 1600, [0.8] * 100), candidate(plan, size, 0.8 + lead + noise)
    data = table(groups=4000)
    assert best([chosen, other], data) is chosen
    assert challengers(chosen, [chosen, other], data) == [other] * runs_on


def test_a_tie_ends_the_race():
    chosen, twin = (candidate(PLAIN, 1600, *[[0.8, 0.9]] * 4) for _ in range(2))
    assert challengers(chosen, [chosen, twin], table(groups=4000)) == []


def test_a_bag_is_tried_only_where_bytes_are_to_spare():
    assert promising_bags([BAG], unbagged(0.7, 0.8, 0.85, 0.86, 0.85), None) == [BAG]
    assert promising_bags([BAG], unbagged(0.4, 0.6, 0.75, 0.85, 0.93), None) == []


def test_a_bag_stays_near_the_size_that_reached_the_stopping_score():
    (bag,) = promising_bags([BAG], unbagged(0.8, 0.86, 0.86, 0.86, 0.85), 0.85)
    assert bag.size_limits == [100, 200, 400]


@pytest.mark.parametrize(("later", "optimism"), [(0.8, 0.05), (1, 0)])
def test_more_folds_replace_the_chosen_one_and_measure_the_optimism_of_the_rest(later, optimism):
    chosen, other = candidate(SINGLE, 200, 0.9), candidate(PLAIN, 400, 0.91)
    fine = [candidate(chosen.plan.fine_below(200), size, 0.9, later) for size in (100, 200)]
    kept, *rest = with_fine_candidates([chosen, other], chosen, fine)
    assert rest == fine
    assert (kept.size, kept.score, kept.optimism) == (400, 0.91, pytest.approx(optimism))


def test_a_fine_search_on_the_same_folds_discards_nothing():
    chosen = candidate(SINGLE, 200, 0.9)
    fine = [candidate(chosen.plan.fine_below(200), size, 0.8) for size in (100, 200)]
    assert with_fine_candidates([chosen], chosen, fine) == [chosen, *fine]
