"""Ruling out most features of a node at once, where only its best Gini or squared error matters.

`search_features` then takes the few that are left one by one, and only near their best buckets.
"""

import math

import numpy as np

from id3gen.learn.exact.criteria import SLACK
from id3gen.learn.exact.large_nodes import (
    MOMENTS,
    SINGLE_CODES,
    bound_large_node,
    open_codes,
    update_histogram,
)
from id3gen.learn.exact.small_nodes import INDEX_BITS, SMALL_NODE, search_small_node
from id3gen.learn.kernels.jit import expanded, inner, int64
from id3gen.learn.kernels.records import (
    BEST_SIDE,
    BY_GAIN,
    ENTROPY,
    HELD,
    LEFT,
    MULTIWAY,
    THRESHOLD,
    UNSET,
    Columns,
    Record,
    Scratch,
    Screen,
)
from id3gen.learn.kernels.vectors import WIDTH

BOUND_SLACK = 1e-6  # of a node's impurity, for the rounding errors of a histogram
MIN_BUCKETS, MAX_BUCKETS = 64, 256
MAX_CLASSES = 64
MAX_ROWS = 1 << (31 - INDEX_BITS)
MAX_HISTOGRAMS, HISTOGRAM_BYTES = 12, 1 << 24
LEAST_WEIGHT_SHARE = 1e-9  # A lighter sample could not be told from a rounding error.
ZERO_AND_ONE = np.array([0.0, 1.0])  # LLVM turns a cast of a condition into a branch.


def can_screen(columns: Columns, params: Record, samples: np.ndarray) -> bool:
    weights = samples["weight"]
    return bool(
        (params["selection"], params["missing"]) == (BY_GAIN, BEST_SIDE)
        and params["criterion"] != ENTROPY
        and params["max_features"] == len(columns.kinds)
        and not (params["random_thresholds"] or params["counts_matter"])
        and params["classes"] <= MAX_CLASSES
        and max(columns.codes.shape[1], columns.levels.max()) < MAX_ROWS
        and THRESHOLD in columns.kinds
        and MULTIWAY not in columns.kinds
        and weights.min() > LEAST_WEIGHT_SHARE * weights.sum()
    )


def make_screen(columns: Columns, params: Record, samples: np.ndarray) -> Screen:
    """One with no room for any feature, unless the parameters allow screening."""
    features, rows = columns.codes.shape
    blocks = -(-features // WIDTH) * can_screen(columns, params, samples)
    lanes = np.minimum(np.arange(blocks * WIDTH), features - 1)  # Spare lanes repeat the last.
    coarse_codes = np.maximum(columns.levels[lanes] - SINGLE_CODES, 0)
    # Finer buckets cost time for each feature, and save it for each row.
    most_buckets = min(max(math.isqrt(64 * len(samples) // features), MIN_BUCKETS), MAX_BUCKETS)
    shifts = np.frexp(coarse_codes // (most_buckets - SINGLE_CODES))[1]
    buckets = SINGLE_CODES + 1 + int((coarse_codes >> shifts).max(initial=0))
    planes = int(params["classes"]) or MOMENTS
    shape = blocks, planes, buckets, WIDTH
    slots = min(1 + HISTOGRAM_BYTES // (8 * WIDTH * planes * buckets * blocks + 1), MAX_HISTOGRAMS)
    return Screen(
        layout=np.array(
            [lanes % WIDTH * rows, shifts, columns.kinds[lanes] == THRESHOLD], np.int32
        ),
        gains=np.empty(len(lanes)),
        edges=np.empty((2, len(lanes)), np.int32),
        bounds=np.empty((blocks, buckets, WIDTH)),
        histograms=np.empty((slots, *shape)),
        held=np.zeros(slots, HELD),
        keys=np.empty(SMALL_NODE * WIDTH, np.int32),
        floats=np.empty(2 * SMALL_NODE + MAX_CLASSES),
        class_sums=np.empty((planes, WIDTH)),
        empty_weight=float(samples["weight"].min()) / 2,
    )


@expanded
def screen_features(
    node: Record,
    samples: np.ndarray,
    targets: np.ndarray,
    columns: Columns,
    scratch: Scratch,
    screen: Screen,
    params: Record,
    state: Record,
) -> int:
    """List in `scratch.order` the features that may have the best split. Returns how many.

    Each one's split is either found already, or has the range of codes to search.
    """
    is_small, features = node.stop - node.start <= SMALL_NODE, len(scratch.order)
    state.least_weight = max(max(params.min_leaf, params.min_weight) - SLACK, screen.empty_weight)
    if state.must_balance:
        wanted = 0.0
        for feature in range(features):
            screen.gains[feature] = np.inf
    elif is_small:
        own = samples[node.start : node.stop]
        wanted = search_small_node(own, columns.codes, scratch.sums, screen, state)
    else:
        slot = update_histogram(node, samples, targets, columns.codes, screen, params.classes > 0)
        wanted = bound_large_node(screen.histograms[slot], screen, state, params.classes > 0)
    wanted, count = max(wanted, 0.0) - BOUND_SLACK * node.impurity, 0
    for feature in range(features):
        scratch.order[count] = feature
        count += screen.gains[feature] >= wanted
    for i in range(count):
        feature = scratch.order[i]
        split, gain = scratch.splits[feature], screen.gains[feature]
        split.is_found, split.first_code = is_small & (gain < np.inf), 0
        split.gain, split.missing, split.leaves, split.flipped = max(gain, 0.0), UNSET, 2, False
        if split.is_found:
            low, high = screen.edges[0, feature], screen.edges[1, feature]
            split.threshold, split.margin = low, (high - low) / columns.levels[feature]
        elif gain < np.inf:
            split.first_code, split.last_code = open_codes(screen, feature, wanted)
            # One threshold is left in all, so it needs no margin to break a tie.
            split.is_found = count == 1 and split.first_code > split.last_code
            split.threshold = split.last_code
    return count


@inner
def sum_closed_codes(
    codes: np.ndarray,
    split: Record,
    most_open: int,
    samples: np.ndarray,
    scratch: Scratch,
    state: Record,
) -> int:
    """Put the samples in the split's range of codes in `cells`, with the sums on either side of it.

    Their codes go in `codes`. Returns how many, or UNSET, with `codes` intact, if over `most_open`
    are in the range.
    """
    cells, sums, chosen, summed = scratch.cells, scratch.sums, scratch.keys, state.classes == 1
    first, span = np.uint32(split.first_code), np.uint32(split.last_code + 1 - split.first_code)
    # Distances from the range wrap round: the least and greatest are its neighbours.
    count, farthest, nearest = np.uint32(0), np.uint32(0), np.uint32(0xFFFFFFFF)
    for i in range(len(codes)):
        distance = np.uint32(codes[i] - first)
        count, farthest = np.uint32(count + (distance < span)), max(farthest, distance)
        nearest = min(nearest, np.uint32(distance - span))
    below, above = np.uint32(first + farthest), np.uint32(first + span + nearest)
    if count > most_open or count + state.classes + 1 >= min(len(codes), len(cells)):
        return UNSET
    for label in range(state.classes):
        sums[LEFT, label] = 0
    count, weight, total = np.uint32(0), 0.0, 0.0
    for i in range(len(codes)):
        distance, sample = np.uint32(codes[i] - first), samples[i]
        chosen[count] = i
        count = np.uint32(count + (distance < span))
        is_below = ZERO_AND_ONE[distance >> 31]
        if summed:
            weight, total = weight + is_below * sample.weight, total + is_below * sample.value
        else:
            sums[LEFT, np.uint32(sample.value)] += is_below * sample.weight

    rest, end = state.weight, int64(count)
    for i in range(count):
        index = np.uint32(chosen[i])
        cells[i] = samples[index]
        cells[i].row, rest = codes[index], rest - samples[index].weight
    for label in range(state.classes):
        cell = cells[end]
        cell.weight = cell.sample_count = weight if summed else sums[LEFT, label]
        cell.value, cell.row = total if summed else label, below
        end, rest = end + (cell.weight > 0), rest - cell.weight
    # A scan never moves the last cell to the left, so only its weight matters.
    cell = cells[end]
    cell.weight, cell.sample_count, cell.value, cell.row = rest, rest, 0, above
    end += above > split.last_code
    for i in range(end):
        codes[i] = cells[i].row
    return end
