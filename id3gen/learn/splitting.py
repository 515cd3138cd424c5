"""Kernels that find each feature's best split at a node, and choose among them."""

import numpy as np

from id3gen.learn.criteria import best_cut, score_branches
from id3gen.learn.jit import inner
from id3gen.learn.records import (
    BEST_SIDE,
    BY_GAIN,
    BY_RATIO_ABOVE_AVERAGE,
    MISSING,
    MULTIWAY,
    SQUARES,
    SUBSET,
    THRESHOLD,
    UNSET,
    Columns,
    Record,
    Scratch,
)
from id3gen.learn.sorting import sort_keys, tabulate

MOST_CELLS = 1 << 14  # A larger histogram of a numeric feature loses to sorting.
EXHAUSTIVE_CATEGORIES = 8
RANKS = 1 << 22
AVERAGE_SLACK = 1e-3  # J48 counts a gain this far below the average as average.


@inner
def draw(state: Record, below: int) -> int:
    """A random whole number from 0 up to `below`."""
    state.random = state.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(state.random >> np.uint64(33)) * below >> 31


@inner
def _best_subset(
    count: int,
    base: int,
    sides: np.ndarray,
    scratch: Scratch,
    rules: Record,
    state: Record,
    split: Record,
) -> None:
    """Cut tabulated categories in two, in each order that is worth a try.

    The order of their means holds the best subset for two classes and for regression. With more
    classes every subset of a few categories is tried; many are ordered by each class's share.
    """
    keys, cells, summed = scratch.keys, scratch.cells, state.criterion >= SQUARES
    listed, categories, reach = keys[2 * count : 3 * count], 0, 1e-300
    for i in range(count):
        listed[i] = keys[i]
        categories += i == 0 or keys[i] >> 32 != keys[i - 1] >> 32
        mean = abs(cells[np.uint32(keys[i])].value / cells[np.uint32(keys[i])].weight)
        reach = mean if mean > reach else reach
    trials, exhaustive = 1, False
    if state.classes > 2 and not rules.random_cuts:
        exhaustive = categories <= EXHAUSTIVE_CATEGORIES
        trials = (1 << (categories - 1)) - 1 if exhaustive else state.classes
    for trial in range(trials):
        first, category, weight, part = 0, 0, 0.0, 0.0
        for i in range(count):
            cell = cells[np.uint32(listed[i])]
            weight += cell.weight
            part += cell.value / reach if summed else cell.weight * (cell.value == trial)
            if i + 1 < count and listed[i + 1] >> 32 == listed[i] >> 32:
                continue
            rank = 1 + np.int64((1 + part / weight) * (RANKS // 2 - 1) + 0.3)
            if listed[i] >> 32 == MISSING and rules.missing != BEST_SIDE:
                rank = MISSING
            elif exhaustive:
                rank = 1 + ((trial + 1) >> category & 1)
            elif rules.random_cuts:
                rank = 1 + draw(state, np.int64(RANKS))
            for j in range(first, i + 1):
                keys[j] = rank << 32 | listed[j] & 0xFFFFFFFF
            first, category, weight, part = i + 1, category + 1, 0.0, 0.0
        start = sort_keys(keys, count, np.int64(0), np.int64(RANKS), scratch.counters)
        ordered = keys[start : start + count]
        if best_cut(ordered, cells, scratch.sums, scratch.entropies, rules, state, split):
            for code in range(len(sides)):
                sides[code] = UNSET
            for i in range(count):
                offset, rank = (ordered[i] & 0xFFFFFFFF) // state.classes, ordered[i] >> 32
                if rank != MISSING:
                    sides[base + offset if offset else MISSING] = rank > split.cut
            split.margin, split.missing = 1, sides[MISSING]


@inner
def search_features(
    items: np.ndarray, columns: Columns, scratch: Scratch, rules: Record, state: Record
) -> int:
    """Fill `scratch.splits` for the first features in `scratch.order`. Returns how many."""
    keys, cells, sums, order = scratch.keys, scratch.cells, scratch.sums, scratch.order
    features, rows, found = len(order), len(items), False
    for tried in range(features):
        if rules.features_tried < features:
            if found and tried >= rules.features_tried:
                return tried
            other = tried + draw(state, features - tried)
            order[tried], order[other] = order[other], order[tried]
        feature = order[tried]
        split, kind, levels = (
            scratch.splits[feature],
            columns.kinds[feature],
            columns.levels[feature],
        )
        split.gain, split.margin, split.missing, split.leaves = -1, 0, UNSET, 2

        low, high, gaps = np.uint32(0xFFFFFFFF), np.uint32(0), False
        column = columns.codes[feature]
        for i in range(rows):
            code = column[items[i].row]
            keys[i] = np.int64(code) << 32 | i
            below = np.uint32(code - 1)  # A missing code wraps round, out of the way.
            low, high = below if below < low else low, code if code > high else high
            gaps |= code == MISSING
        base, span = np.int64(low), np.int64(high) - np.int64(low)
        if span + (gaps and rules.missing == BEST_SIDE) < 2:
            continue

        random_cut = UNSET
        if kind == THRESHOLD and rules.random_cuts:
            random_cut = base + 1 + draw(state, span - 1)
            for i in range(rows):
                reading = keys[i] >> 32
                keys[i] = (np.int64(reading != MISSING) + (reading > random_cut)) << 32 | i
            base, span = 0, 2
        size = (span + 1) * state.classes
        counted = kind != THRESHOLD or (size <= rows and size <= MOST_CELLS)
        count = tabulate(keys, items, base, span, cells, state) if counted else rows
        if kind == MULTIWAY:
            score_branches(
                keys[:count], cells, levels, sums, scratch.entropies, rules, state, split
            )
        elif kind == SUBSET:
            first = scratch.first_side[feature]
            sides = scratch.sides[first : first + levels + 1]
            _best_subset(count, base, sides, scratch, rules, state, split)
        else:
            start = 0 if counted else sort_keys(keys, count, base, span, scratch.counters)
            ordered, source = keys[start : start + count], cells if counted else items
            best_cut(ordered, source, sums, scratch.entropies, rules, state, split)
            if random_cut != UNSET and split.cut != MISSING:
                split.cut = random_cut
        split.margin /= levels
        found |= split.gain >= 0
    return features


@inner
def choose_feature(
    tried: np.ndarray, splits: np.ndarray, columns: Columns, rules: Record, state: Record
) -> int:
    """The feature to split on, or UNSET."""
    least = rules.min_gain * state.weight - state.tie if rules.min_gain > 0 else 0.0
    if rules.min_gain >= 0 and least <= state.tie:
        least = state.tie
    if rules.selection == BY_RATIO_ABOVE_AVERAGE:
        total, count = 0.0, 0
        for i in range(len(tried)):
            gain = splits[tried[i]].gain
            if columns.kinds[tried[i]] == THRESHOLD:
                counts = gain > state.tie
            else:
                counts = gain >= 0 and columns.levels[tried[i]] < rules.many_categories
            total += gain * counts
            count += counts
        average = total / count - AVERAGE_SLACK * state.weight if count else np.inf
        least = average if average > least else least

    tie = state.tie if rules.selection == BY_GAIN else state.tie / state.weight
    chosen, best, margin = UNSET, -np.inf, 0.0
    for i in range(len(tried)):
        split = splits[tried[i]]
        if split.gain < least:
            continue
        score = split.gain if rules.selection == BY_GAIN else split.gain / split.information
        # Of equal splits, the one with the wider gap is the safer on new readings.
        wider = rules.selection == BY_GAIN and score >= best - tie and split.margin > margin
        if score > best + tie or wider:
            chosen, best, margin = tried[i], score, split.margin
    return chosen
