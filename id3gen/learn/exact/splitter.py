"""Kernels that find each feature's best split at a node, and choose among them."""

from typing import Any

import numpy as np

from id3gen.learn.exact.common_code import sum_common_code
from id3gen.learn.exact.criteria import score_branches
from id3gen.learn.exact.gain_bounds import MIN_ROWS, filter_by_bounds
from id3gen.learn.exact.scan import best_threshold
from id3gen.learn.exact.screening import sum_closed_codes
from id3gen.learn.exact.sorting import build_histogram, gather, sort_codes
from id3gen.learn.kernels.jit import expanded, inner, int64
from id3gen.learn.kernels.records import (
    AGREEMENT,
    BEST_SIDE,
    BY_GAIN,
    BY_RATIO_ABOVE_AVERAGE,
    MISSING_CODE,
    MULTIWAY,
    SQUARED_ERROR,
    SUBSET,
    THRESHOLD,
    UNSET,
    Columns,
    Record,
    Scratch,
)

MAX_CELLS = 1 << 14  # A larger histogram of a numeric feature loses to sorting.
EXHAUSTIVE_CATEGORIES = 8
RANKS = 1 << 22
AVERAGE_SLACK = 1e-3  # J48 counts a gain this far below the average as average.


@inner
def draw(state: Record, below: int) -> int:
    """A random integer in [0, below), from a linear congruential generator."""
    state.random = state.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int64(state.random >> np.uint64(33)) * below >> 31


@expanded
def _best_subset(
    cells: np.ndarray,
    sides: np.ndarray,
    scratch: Scratch,
    params: Record,
    state: Record,
    split: Record,
    with_surrogates: Any,
) -> None:
    """Split the histogram's categories in two, by sorting them and scanning as for a number.

    The order of their means holds the best subset for two classes and for regression. With more
    classes every subset of a few categories is tried; many are ordered by each class's proportion.
    """
    count, summed = len(cells), state.criterion >= SQUARED_ERROR
    ranks, categories, max_mean = scratch.codes[:count], 0, 1e-300
    for i in range(count):
        categories += i == 0 or cells[i].row != cells[i - 1].row
        mean = abs(cells[i].value / cells[i].weight)
        max_mean = mean if mean > max_mean else max_mean
    trials, exhaustive = 1, False
    if state.classes > 2 and not params.random_thresholds:
        exhaustive = categories <= EXHAUSTIVE_CATEGORIES
        trials = (1 << (categories - 1)) - 1 if exhaustive else state.classes
    for trial in range(trials):
        first, category, weight, part = 0, 0, 0.0, 0.0
        for i in range(count):
            cell = cells[i]
            weight += cell.weight
            part += cell.value / max_mean if summed else cell.weight * (cell.value == trial)
            if i + 1 < count and cells[i + 1].row == cell.row:
                continue
            rank = 1 + int64((1 + part / weight) * (RANKS // 2 - 1) + 0.3)
            if cell.row == MISSING_CODE and params.missing != BEST_SIDE:
                rank = MISSING_CODE
            elif exhaustive:
                rank = 1 + ((trial + 1) >> category & 1)
            elif params.random_thresholds:
                rank = 1 + draw(state, int64(RANKS))
            for j in range(first, i + 1):
                ranks[j] = rank
            first, category, weight, part = i + 1, category + 1, 0.0, 0.0
        sort_codes(ranks, int64(RANKS), scratch.keys, scratch.counters)
        if best_threshold(
            scratch.keys[:count],
            cells,
            scratch.sums,
            scratch.entropies,
            params,
            state,
            split,
            with_surrogates,
        ):
            for code in range(len(sides)):
                sides[code] = UNSET
            for i in range(count):
                if ranks[i] != MISSING_CODE:
                    sides[cells[i].row] = ranks[i] > split.threshold
            split.margin, split.missing = 1, sides[MISSING_CODE]


@inner
def _random_threshold(codes: np.ndarray, state: Record) -> int:
    """Draw a threshold, and recode the values as missing, 1 up to the threshold and 2 past it."""
    low, high = np.uint32(0xFFFFFFFF), np.uint32(0)
    for i in range(len(codes)):
        below = np.uint32(codes[i] - 1)  # A missing code wraps round, out of the way.
        low, high = min(low, below), max(high, codes[i])
    threshold = int64(low) + 1 + draw(state, int64(high) - int64(low) - 1)
    for i in range(len(codes)):
        codes[i] = int64(codes[i] != MISSING_CODE) + (codes[i] > threshold)
    return threshold


@expanded
def search_features(
    features: int,
    samples: np.ndarray,
    columns: Columns,
    scratch: Scratch,
    params: Record,
    state: Record,
    with_surrogates: Any,
    with_shortcuts: Any,
) -> int:
    """Fill `scratch.splits` for up to `features` of `scratch.order`. Returns how many."""
    keys, cells, sums, order = scratch.keys, scratch.cells, scratch.sums, scratch.order
    codes, best = scratch.codes[: len(samples)], -1.0
    # Where only the best gain matters, a scan can skip thresholds that fall short of it.
    only_best = params.selection == BY_GAIN and state.criterion != AGREEMENT
    for tried in range(features):
        if params.max_features < features:
            if best >= 0 and tried >= params.max_features:
                return tried
            other = tried + draw(state, features - tried)
            order[tried], order[other] = order[other], order[tried]
        feature = order[tried]
        split, kind, levels = (
            scratch.splits[feature],
            columns.kinds[feature],
            columns.levels[feature],
        )
        if split.is_found:
            best = split.gain if split.gain > best else best
            continue
        split.gain, split.margin, split.missing, split.leaves = -1, 0, UNSET, 2
        split.flipped = False
        if not gather(columns.codes[feature], samples, codes):
            continue
        state.gain_to_beat = best - 2 * state.tolerance if only_best and best >= 0 else -np.inf

        max_code, random_threshold, state.skipped_thresholds = levels, UNSET, 0
        if with_shortcuts is not None:  # noqa: SIM102  Numba drops the branch only in this form.
            if kind == THRESHOLD and params.random_thresholds:
                max_code, random_threshold = 2, _random_threshold(codes, state)
        cell_count = (max_code + 1) * state.classes
        is_dense = kind != THRESHOLD or (cell_count <= len(samples) and cell_count <= MAX_CELLS)
        count = UNSET
        if with_shortcuts is not None:  # noqa: SIM102
            if kind == THRESHOLD and random_threshold == UNSET and not state.must_balance:
                # A histogram and gain bounds are quicker than a sort, and so harder to beat.
                share = 0.25 if is_dense or len(samples) >= MIN_ROWS else 0.7
                most = int64(share * len(samples))
                if split.first_code:
                    count = sum_closed_codes(codes, split, most, samples, scratch, state)
                if count == UNSET:
                    count = sum_common_code(codes, most, samples, scratch, state)
                if count == UNSET and not is_dense:
                    count = filter_by_bounds(codes, levels, samples, scratch, params, state)
        if is_dense and count == UNSET:
            count = build_histogram(
                codes, max_code, samples, scratch.table, cells, keys, params, state
            )
            source = cells[:count]
        else:
            source = samples if count == UNSET else cells[:count]
            sort_codes(codes[: len(source)], max_code, keys, scratch.counters)
        if kind == MULTIWAY:
            score_branches(source, levels, sums, scratch.entropies, params, state, split)
        elif kind == SUBSET:
            first = scratch.first_side[feature]
            _best_subset(
                source,
                scratch.sides[first : first + levels + 1],
                scratch,
                params,
                state,
                split,
                with_surrogates,
            )
        elif best_threshold(
            keys[: len(source)],
            source,
            sums,
            scratch.entropies,
            params,
            state,
            split,
            with_surrogates,
        ):
            split.threshold = (
                random_threshold
                if random_threshold != UNSET and split.threshold != MISSING_CODE
                else split.threshold
            )
        split.margin /= levels
        best = split.gain if split.gain > best else best
    return features


@inner
def choose_feature(
    tried: np.ndarray, splits: np.ndarray, columns: Columns, params: Record, state: Record
) -> int:
    """The feature to split on, or UNSET."""
    min_gain = params.min_gain * state.weight - state.tolerance if params.min_gain > 0 else 0.0
    if params.min_gain >= 0 and min_gain <= state.tolerance:
        min_gain = state.tolerance
    if params.selection == BY_RATIO_ABOVE_AVERAGE:
        total, count = 0.0, 0
        for i in range(len(tried)):
            gain = splits[tried[i]].gain
            if columns.kinds[tried[i]] == THRESHOLD:
                eligible = gain > state.tolerance
            else:
                eligible = gain >= 0 and columns.levels[tried[i]] < params.many_categories
            total += gain * eligible
            count += eligible
        average = total / count - AVERAGE_SLACK * state.weight if count else np.inf
        min_gain = average if average > min_gain else min_gain

    tolerance = state.tolerance if params.selection == BY_GAIN else state.tolerance / state.weight
    chosen, best, margin = UNSET, -np.inf, 0.0
    for i in range(len(tried)):
        split = splits[tried[i]]
        if split.gain < min_gain:
            continue
        score = split.gain if params.selection == BY_GAIN else split.gain / split.information
        # Of equal splits, the one with the wider margin is the safer on new data.
        wider = params.selection == BY_GAIN and score >= best - tolerance and split.margin > margin
        if score > best + tolerance or wider:
            chosen, best, margin = tried[i], score, split.margin
    return chosen
