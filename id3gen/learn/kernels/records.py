"""The records that Python and the kernels share.

Kernels see each feature value as a code: a number's rank, or a category's index plus 1.
"""

from typing import Any, NamedTuple

import numpy as np

Record = Any  # One element of a structured array, whose fields a kernel reads as attributes.

# Criteria. Two-class Gini runs as SQUARED_ERROR, which is the same measure and quicker.
# AGREEMENT scores a surrogate split. The last two sum values; the first two sum class weights.
GINI, ENTROPY, SQUARED_ERROR, AGREEMENT = range(4)
# Split kinds: on a number, on a subset of categories, or with a branch for each code.
THRESHOLD, SUBSET, MULTIWAY = range(3)
# Where training sends a sample whose value is missing.
BEST_SIDE, EVERY_BRANCH, OWN_LEAF, SURROGATE = range(4)
# How a node chooses among the best splits of its features.
BY_GAIN, BY_RATIO, BY_RATIO_ABOVE_AVERAGE = range(3)
# Rows of Scratch.sums.
TOTAL, LEFT, RIGHT = range(3)
# Rows of Screen.layout: where a feature's codes start in its block, log2 of the codes in a bucket.
OFFSET, SHIFT, IS_NUMERIC = range(3)

MISSING_CODE = 0  # Other codes count from 1, in rising order.
UNSET = -1
UNLIMITED = 2**30


def record_type(**fields: str) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


# One training row at a node, or the sum of several in a histogram cell.
SAMPLE = record_type(
    weight="f8",
    value="f8",  # the class among those at the node, or weight * (target - the node's mean)
    sample_count="f4",  # how many samples the row stands for
    row="u4",  # in a cell, the code
)

NODE = record_type(
    weight="f8",  # 0 in a surrogate
    impurity="f8",  # times the weight
    prediction="f8",  # the mean target, or the majority class
    start="i8",  # the range of its samples
    stop="i8",
    depth="i4",
    first_child="i4",  # children are consecutive; a MULTIWAY split has one for each code
    branches="i4",  # 0 in a leaf
    feature="i4",
    threshold="i4",  # THRESHOLD: the last code that goes left. SUBSET: where its sides begin
    low_row="u4",  # THRESHOLD: rows that hold the values on either side of the threshold
    high_row="u4",
    missing="i2",  # the branch of a missing value; UNSET for the heaviest
    flipped="?",  # a surrogate whose left side leads to the second child
    listed="?",  # a mark for pruning
    next_surrogate="i4",  # the node that takes missing values, or 0
)

# The best split on one feature.
SPLIT = record_type(
    gain="f8",  # times the node's weight; negative if the feature cannot split
    information="f8",  # split information, times the node's weight
    margin="f8",  # the distance between the codes on either side, over the number of codes
    threshold="i4",
    missing="i4",
    leaves="i4",
    threshold_count="i4",  # how many there were to choose from
    flipped="?",
    # From screening:
    is_found="?",
    first_code="i4",  # or else the range to search; 0 if that is all
    last_code="i4",
)

# The parameters of growth.
PARAMS = record_type(
    criterion="i8",
    classes="i8",  # 0 for regression
    missing="i8",
    selection="i8",
    random_thresholds="?",
    surrogates="i8",
    max_features="i8",
    max_depth="i8",
    max_leaves="i8",
    max_splits="i8",
    min_leaf="f8",  # samples in a leaf; 0 for no limit
    counts_matter="?",  # there is a min_leaf, and weights differ from sample counts
    min_weight="f8",  # of a leaf
    min_split="f8",
    min_gain="f8",  # per unit of weight; negative lets a split gain nothing
    tolerance="f8",  # gains per unit of weight that differ by less are tied
    many_categories="f8",  # C4.5 leaves a feature with this many out of the average gain
)

STATE = record_type(
    # Kept between calls, so that a kernel can resume after its arrays are enlarged.
    nodes="i8",
    examined="i8",  # nodes whose best split has been sought
    waiting="i8",  # entries in the heap or stack
    leaves="i8",
    splits="i8",
    sides="i8",
    top="i8",  # the end of the samples in use
    wanted_samples="i8",  # the capacity that a kernel stopped for
    wanted_nodes="i8",
    depth_needed="i8",  # the least max_depth under which the same nodes would be searched
    random="u8",
    # About the current node.
    criterion="i8",
    classes="i8",  # present at the node; 1 if values are summed
    weight="f8",
    sample_count="f8",
    tolerance="f8",  # gains that differ by less are tied
    skipped_thresholds="i8",  # inside the buckets that gain bounds ruled out
    gain_to_beat="f8",
    least_weight="f8",  # of a side, in screening
    must_balance="?",  # only thresholds that leave a fair share on each side are tried
)

HEAP_ENTRY = record_type(priority="f8", node="i4", leaves="i4")

# The range of samples that a histogram holds, and the node for which it was last built anew.
HELD = record_type(start="i8", stop="i8", centre="f8", impurity="f8", weight="f8")


class Columns(NamedTuple):
    """The features as codes."""

    codes: np.ndarray  # [features, rows] uint32
    levels: np.ndarray  # [features], the greatest code
    kinds: np.ndarray  # [features], the split kind


class Scratch(NamedTuple):
    """One thread's working memory."""

    spare: np.ndarray  # [samples] SAMPLE
    keys: np.ndarray  # in the same memory, int64: code << 32 | index of a sample or cell
    codes: np.ndarray  # in the same memory, uint32: one feature's codes at a node
    table: np.ndarray  # [3, cells], a dense histogram
    cells: np.ndarray  # SAMPLE, the histogram's occupied cells
    counters: np.ndarray  # int32
    sums: np.ndarray  # [3, classes]
    splits: np.ndarray  # [features] SPLIT
    order: np.ndarray  # [features], in which they are tried
    sides: np.ndarray  # int8: for each SUBSET feature, the branch of each code
    first_side: np.ndarray  # [features]
    entropies: np.ndarray  # x * log2(x) for x = 0, 1, 2, ...


class Screen(NamedTuple):
    """One thread's memory for screening. Each feature is a lane in a block of a vector's width."""

    layout: np.ndarray  # [3, lanes] int32
    gains: np.ndarray  # [lanes], at least that of the feature's best split
    edges: np.ndarray  # [2, lanes] int32, the codes on either side of that split, at a small node
    bounds: np.ndarray  # [blocks, buckets, width], at least the gain of any split in the bucket
    histograms: np.ndarray  # [slots, blocks, planes, buckets, width]
    held: np.ndarray  # [slots] HELD
    keys: np.ndarray  # int32
    floats: np.ndarray
    class_sums: np.ndarray  # [planes, width]
    empty_weight: float  # less than any sample's
