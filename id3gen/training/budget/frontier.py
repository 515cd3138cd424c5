"""The Pareto frontier of a search: the best score at a few sizes below and above the chosen one."""

from collections.abc import Sequence

from id3gen.learn.compact import constants
from id3gen.model.about import FrontierPoint
from id3gen.training.budget.candidates import BudgetCandidate
from id3gen.training.budget.cost import SizedModel
from id3gen.training.budget.search import BudgetSearch, SearchResult
from id3gen.training.budget.selection import pareto_front


def frontier_points(search: BudgetSearch, result: SearchResult) -> list[FrontierPoint]:
    """Each point but the chosen one is measured on the model of its first validation fold."""
    sized, chosen, candidates = result
    front = pareto_front(candidates, search.estimated_flash)
    worse = [c for c in front if c.score < chosen.score]
    better = [c for c in front if c.score > chosen.score and c.size > chosen.size]
    others = _thinned(search, worse, chosen, constants.FRONTIER_POINTS_BELOW)
    others += _thinned(search, better, None, constants.FRONTIER_POINTS_ABOVE)
    kept = [(sized, chosen.score)]
    for candidate in others:
        other, score = SizedModel(candidate.model, search.limits), round(candidate.score, 6)
        # Linking can reorder near neighbours, and then the worse one is no longer on the frontier.
        if all((other.flash - m.flash) * (score - round(s, 6)) > 0 for m, s in kept):
            kept.append((other, score))
    points = (_point(model, score, is_chosen=model is sized) for model, score in kept)
    return sorted(points, key=lambda point: point["flash"])


def _thinned(
    search: BudgetSearch,
    ascending: Sequence[BudgetCandidate],
    above: BudgetCandidate | None,
    count: int,
) -> list[BudgetCandidate]:
    """Up to `count`, largest first, spaced evenly in log flash down from `above` or the last."""
    if not ascending:
        return []
    flash, kept = search.estimated_flash, [above or ascending[-1]]
    span = flash(kept[0]) / max(flash(ascending[0]), 1)
    ratio = max(span ** (1 / (count + 1)), constants.FRONTIER_MIN_RATIO)
    for candidate in reversed(ascending):
        if flash(candidate) * ratio <= flash(kept[-1]):
            kept.append(candidate)
    return kept[above is not None :][:count]


def _point(sized: SizedModel, score: float, is_chosen: bool) -> FrontierPoint:
    return {
        "flash": int(sized.flash),
        "cycles": int(sized.cycles),
        "score": round(score, 6),
        "trees": len(sized.compact.trees.roots),
        "splits": len(sized.compact.trees.splits),
        "linear_inputs": sized.compact.linear_inputs,
        "chosen": is_chosen,
    }
