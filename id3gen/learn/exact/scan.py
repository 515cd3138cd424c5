"""Kernels that move sorted samples from right to left, one by one, to find the best threshold.

A key is `code << 32 | index of its sample`. A scan tries a threshold after each key from `first` up
to `last`. It returns the best position whose gain passes `gain_to_beat`, or UNSET, and that gain.
"""

import math
from typing import Any

import numpy as np

from id3gen.learn.exact.criteria import RELATIVE_TOLERANCE, SLACK, x_log_x
from id3gen.learn.kernels.jit import inner, int64, outlined
from id3gen.learn.kernels.records import (
    BEST_SIDE,
    BY_RATIO_ABOVE_AVERAGE,
    ENTROPY,
    GINI,
    LEFT,
    MISSING_CODE,
    RIGHT,
    SQUARED_ERROR,
    TOTAL,
    UNSET,
    Record,
)

C45_MIN_LEAF_CAP = 25.0
BALANCED_KEYS = 64  # Fewer are the cells of a histogram, which cannot make a long chain.


@inner
def _is_boundary(keys: np.ndarray, i: int, first: int) -> bool:
    return i >= first and (keys[i] ^ keys[i + 1]) >> 32 != 0


@inner
def _scan_squared_error(
    keys: np.ndarray,
    samples: np.ndarray,
    first: int,
    last: int,
    total: float,
    weight: float,
    gain_to_beat: float,
    tolerance: float,
) -> tuple[int, float]:
    best, gain, left, left_weight, mean = UNSET, 0.0, 0.0, 0.0, total / weight
    limit = gain_to_beat / weight
    for i in range(last):
        sample = samples[np.uint32(keys[i])]
        left_weight += sample.weight
        left += sample.value - sample.weight * mean
        product = left_weight * (weight - left_weight)
        if left * left > limit * product and _is_boundary(keys, i, first):  # noqa: SIM102
            if weight - left_weight > RELATIVE_TOLERANCE * weight:
                best, gain = i, left * left * weight / product
                limit = (gain + tolerance) / weight
    return best, gain


@inner
def _scan_gini(
    keys: np.ndarray,
    samples: np.ndarray,
    first: int,
    last: int,
    sums: np.ndarray,
    weight: float,
    gain_to_beat: float,
    state: Record,
) -> tuple[int, float]:
    left, right = 0.0, 0.0  # each side's sum of squared class weights
    for label in range(state.classes):
        right += sums[RIGHT, label] * sums[RIGHT, label]
    best, gain, left_weight, before = UNSET, 0.0, 0.0, right / weight
    limit = before + gain_to_beat
    for i in range(last):
        sample = samples[np.uint32(keys[i])]
        moved, class_index = sample.weight, np.uint32(sample.value)
        class_left = sums[LEFT, class_index]
        sums[LEFT, class_index] = class_left + moved
        step = moved * (2 * class_left + moved)
        left += step
        right += step - 2 * moved * sums[RIGHT, class_index]
        left_weight += moved
        right_weight = weight - left_weight
        score, product = left * right_weight + right * left_weight, left_weight * right_weight
        if (
            score > limit * product
            and _is_boundary(keys, i, first)
            and right_weight > RELATIVE_TOLERANCE * weight
        ):
            best, gain = i, score / product - before
            limit = before + gain + state.tolerance
    return best, gain


@inner
def _scan_entropy(
    keys: np.ndarray,
    samples: np.ndarray,
    first: int,
    last: int,
    sums: np.ndarray,
    entropies: np.ndarray,
    weight: float,
    gain_to_beat: float,
    state: Record,
    split: Record,
) -> tuple[int, float]:
    """Also counts the thresholds, and finds the best one's split information."""
    best, gain, left_weight, best_weight, threshold_count = UNSET, 0.0, 0.0, 0.0, 0
    change = x_log_x(weight, entropies)
    for i in range(last):
        sample = samples[np.uint32(keys[i])]
        moved, class_index = sample.weight, np.uint32(sample.value)
        class_left = sums[LEFT, class_index]
        sums[LEFT, class_index] = class_left + moved
        class_right = sums[RIGHT, class_index] - class_left
        change += (x_log_x(class_left + moved, entropies) - x_log_x(class_left, entropies)) + (
            x_log_x(class_right - moved, entropies) - x_log_x(class_right, entropies)
        )
        left_weight += moved
        score = change - x_log_x(left_weight, entropies) - x_log_x(weight - left_weight, entropies)
        is_boundary = (i >= first) & ((keys[i] ^ keys[i + 1]) >> 32 != 0)
        threshold_count += is_boundary
        if is_boundary & (score > gain_to_beat):
            best, gain, gain_to_beat, best_weight = i, score, score + state.tolerance, left_weight
    if best != UNSET:
        split.threshold_count, split.information = threshold_count, x_log_x(state.weight, entropies)
        for part in (best_weight, weight - best_weight, state.weight - weight):
            split.information -= x_log_x(part, entropies)
    return best, gain


@inner
def _scan_agreement(
    keys: np.ndarray,
    samples: np.ndarray,
    last: int,
    total: float,
    gain_to_beat: float,
    tolerance: float,
    split: Record,
) -> tuple[int, float]:
    """Values are weights, signed by the branch that the surrogate should match."""
    best, gain, left = UNSET, 0.0, 0.0
    for i in range(last):
        left += samples[np.uint32(keys[i])].value
        score = abs(left) + abs(total - left) - abs(total)
        if score > gain_to_beat and (keys[i] ^ keys[i + 1]) >> 32 != 0:
            best, gain, gain_to_beat, split.flipped = i, score, score + tolerance, 2 * left > total
    return best, gain


@inner
def _smallest_leaf(
    keys: np.ndarray,
    kept: np.ndarray,
    samples: np.ndarray,
    sample_count: float,
    weight: float,
    step: int,
) -> int:
    """How many keys from one end, with those `kept` there, make a leaf of this count and weight."""
    for i in range(-len(kept), len(keys)):
        if i >= 0 and sample_count <= SLACK and weight <= SLACK:
            return i
        sample = samples[np.uint32(kept[i] if i < 0 else keys[i if step > 0 else -1 - i])]
        sample_count -= sample.sample_count
        weight -= sample.weight
    return len(keys)


@outlined
def best_threshold(
    keys: np.ndarray,
    samples: np.ndarray,
    sums: np.ndarray,
    entropies: np.ndarray,
    params: Record,
    state: Record,
    split: Record,
    with_surrogates: Any,
) -> bool:
    """Find the best threshold between two codes of sorted keys. True if it improves on `split`."""
    criterion, weight, sample_count = state.criterion, state.weight, state.sample_count
    summed, missing_learned = criterion >= SQUARED_ERROR, params.missing == BEST_SIDE
    for label in range(state.classes):
        sums[RIGHT, label] = sums[TOTAL, label]
    missing_count = 0  # Missing values sort first.
    while missing_count < len(keys) and keys[missing_count] >> 32 == MISSING_CODE:
        sample = samples[np.uint32(keys[missing_count])]
        missing_count += 1
        if not missing_learned:
            weight -= sample.weight
            sample_count -= sample.sample_count
            sums[RIGHT, 0 if summed else int64(sample.value)] -= (
                sample.value if summed else sample.weight
            )
    min_leaf = params.min_leaf
    if params.selection == BY_RATIO_ABOVE_AVERAGE:
        min_leaf = max(min_leaf, min(0.1 * sample_count / params.classes, C45_MIN_LEAF_CAP))

    improved, both_ways = False, missing_count > 0 and missing_learned
    # One scan leaves the missing values on the right, or out; another takes them left.
    for missing_left in range(1 + both_ways):
        scanned = keys[0 if missing_left else missing_count :]
        first, last = int64(0), len(scanned) - 1
        if min_leaf or params.min_weight:
            kept = keys[: missing_count if both_ways and not missing_left else 0]
            first = (
                _smallest_leaf(scanned, scanned[:0], samples, min_leaf, params.min_weight, int64(1))
                - 1
            )
            last += 1 - max(
                1, _smallest_leaf(scanned, kept, samples, min_leaf, params.min_weight, int64(-1))
            )
        if state.must_balance:
            low, high = max(first, len(scanned) // 4), min(last, 3 * len(scanned) // 4)
            if (
                len(scanned) >= BALANCED_KEYS
                and low < high
                and scanned[low] >> 32 != scanned[high] >> 32
            ):
                first, last = low, high
        gain_to_beat = split.gain + state.tolerance if split.gain >= 0 else state.gain_to_beat
        for label in range(0 if summed else state.classes):
            sums[LEFT, label] = 0
        best, gain = int64(UNSET), 0.0
        if criterion == SQUARED_ERROR:
            best, gain = _scan_squared_error(
                scanned, samples, first, last, sums[RIGHT, 0], weight, gain_to_beat, state.tolerance
            )
        elif criterion == GINI:
            best, gain = _scan_gini(
                scanned, samples, first, last, sums, weight, gain_to_beat, state
            )
        elif criterion == ENTROPY:
            best, gain = _scan_entropy(
                scanned, samples, first, last, sums, entropies, weight, gain_to_beat, state, split
            )
        elif with_surrogates is not None:
            best, gain = _scan_agreement(
                scanned,
                samples,
                len(scanned) - 1,
                sums[RIGHT, 0],
                gain_to_beat,
                state.tolerance,
                split,
            )
        if best == UNSET:
            continue
        improved = True
        split.gain, split.threshold = gain if gain > 0 else 0.0, scanned[best] >> 32
        split.margin = (scanned[best + 1] >> 32) - split.threshold
        split.missing = 1 - missing_left if both_ways else UNSET
        if params.selection == BY_RATIO_ABOVE_AVERAGE:
            # C4.5 release 8: the MDL penalty for choosing among the thresholds.
            split.gain = gain - math.log2(
                np.float64(split.threshold_count + state.skipped_thresholds)
            )
    return improved
