"""The rules that judge candidates, on made-up scores."""

from dataclasses import replace

import pytest

from id3gen.search.budget_choice import revised
from id3gen.search.budget_plans import RECIPES, Plan
from id3gen.search.budget_trials import Candidate, Trial, promising

PLANS = {r.name: Plan(r, [100, 200, 400, 800, 1600], 1600, 0, gives_up=True) for r in RECIPES}
BAG = replace(PLANS["bagged"], recipe=replace(PLANS["bagged"].recipe, members=4))


def candidate(plan, size, *scores):
    return Candidate(plan, size, None, (size,) * len(scores), scores, (1,) * len(scores))


def lone(*scores):
    plan = PLANS["eased"]
    return [Trial([candidate(plan, *pair) for pair in zip(plan.caps, scores, strict=True)], 0)]


def test_a_bag_is_tried_only_where_bytes_are_to_spare():
    assert promising([BAG], lone(0.7, 0.8, 0.85, 0.86, 0.85), None) == [BAG]
    assert promising([BAG], lone(0.4, 0.6, 0.75, 0.85, 0.93), None) == []


def test_a_bag_stays_near_the_size_that_scored_amply():
    (bag,) = promising([BAG], lone(0.8, 0.86, 0.86, 0.86, 0.85), 0.85)
    assert bag.caps == [100, 200, 400]


@pytest.mark.parametrize(("later", "luck"), [(0.8, 0.05), (1, 0)])
def test_more_folds_replace_the_chosen_one_and_tell_the_luck_of_the_rest(later, luck):
    chosen, other = candidate(PLANS["tree"], 200, 0.9), candidate(PLANS["eased"], 400, 0.91)
    finer = [candidate(chosen.plan.just_under(200), size, 0.9, later) for size in (100, 200)]
    kept, *rest = revised([chosen, other], chosen, finer)
    assert rest == finer
    assert (kept.size, kept.score, kept.luck) == (400, 0.91, pytest.approx(luck))


def test_a_second_look_on_the_same_folds_discards_nothing():
    chosen = candidate(PLANS["tree"], 200, 0.9)
    finer = [candidate(chosen.plan.just_under(200), size, 0.8) for size in (100, 200)]
    assert revised([chosen], chosen, finer) == [chosen, *finer]
