"""The threshold that a given share of new, familiar rows exceeds, from held-out scores."""

import logging
import math
from collections.abc import Sequence

import numpy as np

from id3gen.model.about import NoveltyRecord
from id3gen.model.links import MAX_SCORE

# Stands for the threshold while a model is sized. It is as costly to load as any, and some score
# can pass it, so that no compiler removes the comparison.
PLACEHOLDER = 0x12345
TAIL_ROWS, MIN_GROUPS = 10, 4
PERCENTILES = np.linspace(0, 1, 101)

log = logging.getLogger(__name__)


def threshold_for(scores: np.ndarray, share: float, weights: np.ndarray | None = None) -> int:
    """A new row's rank among n others is uniform, so it tops the k highest k times in n + 1.

    A share below 1 / (n + 1) lies beyond every score, where the tail is taken to be exponential.
    """
    order = np.argsort(-scores, kind="stable")
    scores = scores[order]
    counts = np.ones(len(scores)) if weights is None else weights[order] / weights.mean()
    allowed = share * (len(scores) + 1)
    if allowed >= 1:
        place = int(np.searchsorted(counts.cumsum(), allowed + 0.5, "right"))
        return int(scores[max(place - 1, 0)])
    tail = scores[: TAIL_ROWS + 1]
    mean_excess = (tail[:-1] - tail[-1]).mean() if len(tail) > 1 else tail[0]
    return min(math.ceil(scores[0] - mean_excess * math.log(allowed)), MAX_SCORE)


def crosswise(
    scores: Sequence[np.ndarray], weights: Sequence[np.ndarray], share: float
) -> list[int]:
    """For each fold, the threshold from the other folds' scores, so that its own can test it."""
    if len(scores) == 1:
        return [threshold_for(scores[0], share, weights[0])]

    def others(parts: Sequence[np.ndarray], fold: int) -> np.ndarray:
        return np.concatenate([*parts[:fold], *parts[fold + 1 :]])

    return [threshold_for(others(scores, k), share, others(weights, k)) for k in range(len(scores))]


def warn_if_few(count: int, share: float, option: str) -> None:
    if share * (count + 1) < 1:
        log.warning(
            f"{count:,} held-out rows cannot show a share as small as {option} {share:g}, so the "
            f"threshold is extrapolated. Give {math.ceil(3 / share):,} or more."
        )


def warn_if_few_groups(count: int, option: str) -> None:
    if count < MIN_GROUPS:
        log.warning(
            f"the threshold rests on only {count} held-out subjects or recordings, so the share "
            f"that is flagged may be far from {option}. Record {MIN_GROUPS} or more."
        )


def percentiles(scores: np.ndarray) -> list[int]:
    return np.quantile(scores, PERCENTILES, method="nearest").tolist() if len(scores) else []


def record_of(share: float, familiar: np.ndarray, strange: np.ndarray) -> NoveltyRecord:
    """What the report draws, without the rows."""
    return {"asked": share, "familiar": percentiles(familiar), "strange": percentiles(strange)}
