"""The arrays and records that Python shares with the compact learner's kernels.

The model is a sum of trees in which a leaf adds a small non-negative integer `value` to the score
of one `output`. A classifier has an output for each class. A regression has two, and predicts the
second minus the first. An ensemble is one array of NODE: tree after tree, each breadth first.
"""

from typing import NamedTuple

import numpy as np

from id3gen.learn.kernels.records import record_type

BINS = 256  # Bin 0 of a numeric feature holds its missing values.

NODE = record_type(
    left_bins="4u8",  # a bit for each bin that goes left
    loss="f8",  # of its rows, if it were a leaf
    subtree_cost="f8",  # loss + penalty * bytes of its best pruned subtree
    split_bytes="f8",
    subtree_bytes="f8",  # 0 if it is best as a leaf
    left_offset="i4",  # from it to its left child, which the right one follows; 0 in a leaf
    feature="i4",
    output="i4",  # the score that it adds to, if it were a leaf
    value="i4",  # what it adds, in units of STATE's `unit`
    depth="i4",
    levels_to_grow="i4",  # below it, in this pass
    start="i4",  # Its rows are TaoWorkspace.sample[start:stop].
    stop="i4",
)

STATE = record_type(
    refits="?",  # whether the pass optimises the existing trees, or only adds new ones
    random_thresholds="?",
    hit_limit="?",  # whether the size limit kept a split out
    loss="i8",  # one of the codes in loss.py
    min_value="i8",  # of a leaf
    max_value="i8",
    max_depth="i8",
    max_trees="i8",
    unit="f8",  # what a leaf value of 1 adds to a logit or a standardised target
    l2="f8",
    max_features="f8",  # the probability that a node tries a feature
    tree_bytes="f8",  # of a tree, besides its splits
    penalty="f8",  # the loss that a byte must save
    free_bytes="f8",  # under the size limit
    work="f8",  # done so far; see constants.py
    random="u8",  # the generator's state
)


class BinnedFeatures(NamedTuple):
    n_bins: np.ndarray  # [features]
    is_categorical: np.ndarray  # [features]
    learns_missing_side: np.ndarray  # [features]; if not, missing values go left
    split_bytes: np.ndarray  # [features, BINS], of a split with its threshold after each bin
    min_split_bytes: np.ndarray  # [features]
    first_use_bytes: np.ndarray  # [features], paid once if any split reads the feature


class Batch(NamedTuple):
    """The training rows of one pass."""

    bins: np.ndarray  # [features, rows] uint8
    classes: np.ndarray  # [rows] int32, for log loss
    targets: np.ndarray  # [rows] float32, standardised, for squared error
    weights: np.ndarray  # [rows] float32


class TaoWorkspace(NamedTuple):
    """All that one pass reads and writes, besides the batch and the ensemble."""

    state: np.ndarray  # [1] STATE
    leaf_effects: np.ndarray  # [max_value + 1], what a leaf value adds, or multiplies the odds by
    exp_table: np.ndarray  # exp(-gap * unit), for each gap between two scores
    feature_uses: np.ndarray  # [features], how many splits read each

    # For each row, given all trees but the current one.
    scores: np.ndarray  # [rows, outputs] int32
    residuals: np.ndarray  # [rows], for squared error
    probabilities: np.ndarray  # [rows, outputs], for log loss
    true_probabilities: np.ndarray  # [rows], of the row's own class
    gradients: np.ndarray  # [rows, width]: the negative gradients, the hessians, and padding
    weights: np.ndarray  # [rows], corrected for sampling

    # The current tree.
    tree: np.ndarray  # NODE
    queue: np.ndarray  # indices of its nodes, breadth first
    sample: np.ndarray  # [rows] uint32, its rows, grouped by node

    # Scratch space for one node.
    scratch_rows: np.ndarray  # [rows] uint32
    loss_deltas: np.ndarray  # [rows], the loss on the left minus that on the right
    # [BINS + 2, width]: `gradients` by bin, which are 0 between uses; on the left; and in all.
    histogram: np.ndarray
    bin_values: np.ndarray  # [BINS], loss deltas or sort keys
    bin_order: np.ndarray  # [BINS + 1] uint32, the occupied bins in the order of the scan
    bin_seen: np.ndarray  # [BINS] bool, all false between uses
