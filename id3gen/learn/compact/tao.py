"""Tree alternating optimisation (TAO) of a boosted ensemble, for loss + penalty * bytes.

One pass backfits: each tree is taken out of the scores, refitted to what the others leave, and put
back. New trees are then added, as in gradient boosting, while they pay for their bytes. A refit
goes down the tree, optimising each split and growing the leaves, and then up, with cost-complexity
pruning.
"""

import numpy as np

from id3gen.learn.compact.constants import LEVELS_PER_PASS, MAX_FAILED_TREES, PRUNING_PENALTY_STEP
from id3gen.learn.compact.loss import fit_leaf, rows_of, sample_gradients
from id3gen.learn.compact.records import Batch, BinnedFeatures, TaoWorkspace
from id3gen.learn.compact.splitter import goes_left, leaf_of, optimize_split, set_side, split_leaf
from id3gen.learn.kernels.borrowing import borrowed
from id3gen.learn.kernels.jit import inner, int64, kernel
from id3gen.learn.kernels.records import Record


@kernel
def add_trees(nodes: np.ndarray, bins: np.ndarray, scores: np.ndarray) -> None:
    for root in range(len(nodes)):
        for row in range(len(scores) if nodes[root].depth == 0 else 0):
            leaf = leaf_of(nodes, root, bins, row)
            scores[row, leaf.output] += leaf.value


@kernel
def tao_pass(
    space: TaoWorkspace,
    batch: Batch,
    features: BinnedFeatures,
    old: np.ndarray,
    roots: np.ndarray,
    new: np.ndarray,
) -> int:
    """Fill `new` with the refitted trees of `old`, and with more. Returns the number of nodes.

    `roots` are those of `old`. A tree that is pruned to one leaf is dropped.
    """
    space, batch, features = _borrowed_arguments(space, batch, features)
    state, tree = space.state[0], space.tree
    n_written = n_trees = failures = index = int64(0)
    while index < len(roots) or (n_trees < state.max_trees and failures < MAX_FAILED_TREES):
        is_old = index < len(roots)
        stop = roots[index + 1] if index + 1 < len(roots) else len(old)
        n_nodes = stop - roots[index] if is_old else 1
        if is_old:
            for at in range(n_nodes):
                tree[at] = old[roots[index] + at]
                tree[at].levels_to_grow = LEVELS_PER_PASS
        elif state.free_bytes <= state.tree_bytes:
            state.hit_limit = True
            break
        else:
            tree[0].left_offset = 0
            tree[0].levels_to_grow = LEVELS_PER_PASS + 1 if state.refits else state.max_depth
        index += 1
        if state.refits or not is_old:
            n_nodes = _fit_tree(space, batch, features, n_nodes, is_old, new[n_written:])
        else:
            for at in range(n_nodes):
                new[n_written + at] = tree[at]
        n_written += n_nodes
        n_trees += n_nodes > 0
        # A tree that tried every feature is not worth another attempt.
        failures += 0 if is_old or n_nodes else 1 if state.max_features < 1 else MAX_FAILED_TREES
    return n_written


@inner
def _borrowed_arguments(
    space: TaoWorkspace, batch: Batch, features: BinnedFeatures
) -> tuple[TaoWorkspace, Batch, BinnedFeatures]:
    """The same arrays without reference counts, which the loops over rows would update."""
    return (
        TaoWorkspace(
            borrowed(space.state),
            borrowed(space.leaf_effects),
            borrowed(space.exp_table),
            borrowed(space.feature_uses),
            borrowed(space.scores),
            borrowed(space.residuals),
            borrowed(space.probabilities),
            borrowed(space.true_probabilities),
            borrowed(space.gradients),
            borrowed(space.weights),
            borrowed(space.tree),
            borrowed(space.queue),
            borrowed(space.sample),
            borrowed(space.scratch_rows),
            borrowed(space.loss_deltas),
            borrowed(space.histogram),
            borrowed(space.bin_values),
            borrowed(space.bin_order),
            borrowed(space.bin_seen),
        ),
        Batch(
            borrowed(batch.bins),
            borrowed(batch.classes),
            borrowed(batch.targets),
            borrowed(batch.weights),
        ),
        BinnedFeatures(
            borrowed(features.n_bins),
            borrowed(features.is_categorical),
            borrowed(features.learns_missing_side),
            borrowed(features.split_bytes),
            borrowed(features.min_split_bytes),
            borrowed(features.first_use_bytes),
        ),
    )


@inner
def _fit_tree(
    space: TaoWorkspace,
    batch: Batch,
    features: BinnedFeatures,
    n_nodes: int,
    is_old: bool,
    new: np.ndarray,
) -> int:
    """Optimise the current tree, and write it to `new`. Returns its number of nodes, or 0."""
    state, tree = space.state[0], space.tree
    if is_old:
        _apply_tree(space, batch, features, tree[:n_nodes], int64(-1))
    n_rows = sample_gradients(space, batch)
    # A new tree gets a second descent, which fits its splits to the leaves that the first gave it.
    for _ in range(2 if state.refits and not is_old else 1):
        n_nodes, n_queued = _descend(space, batch, features, n_nodes, n_rows)
        _prune(space, n_queued, 0.0)
    penalty = state.penalty
    while _prune(space, n_queued, penalty) > max(state.free_bytes - state.tree_bytes, 0):
        state.hit_limit = True
        penalty *= PRUNING_PENALTY_STEP
    if not tree[0].subtree_bytes:
        return 0
    n_nodes = _write_pruned(space, new)
    _apply_tree(space, batch, features, new[:n_nodes], int64(1))
    return n_nodes


@inner
def _apply_tree(
    space: TaoWorkspace, batch: Batch, features: BinnedFeatures, nodes: np.ndarray, sign: int
) -> None:
    """Add a tree to the scores and to the bytes in use, or with a sign of -1 remove it."""
    nodes[0].start, nodes[0].stop = 0, len(space.scores)
    for row in range(len(space.scores)):
        space.sample[row] = row
    size = space.state[0].tree_bytes
    # Node by node, since to follow each row down the tree would mispredict most branches.
    for index in range(len(nodes)):
        node = nodes[index]
        if not node.left_offset:
            output, value = np.uint32(node.output), sign * node.value
            for at in rows_of(node):
                space.scores[space.sample[at], output] += value
        else:
            _partition(space, batch, nodes, index)
            is_only_use = space.feature_uses[node.feature] == (sign < 0)
            size += node.split_bytes + features.first_use_bytes[node.feature] * is_only_use
            space.feature_uses[node.feature] += sign
    space.state[0].free_bytes -= sign * size


@inner
def _descend(
    space: TaoWorkspace, batch: Batch, features: BinnedFeatures, n_nodes: int, n_rows: int
) -> tuple[int, int]:
    """Optimise splits and grow leaves, breadth first.

    Returns the slots of `space.tree` in use, and the nodes still reachable, which are in the queue.
    """
    state, tree, queue = space.state[0], space.tree, space.queue
    tree[0].start, tree[0].stop, tree[0].depth = 0, n_rows, 0
    queue[0], done, n_queued = 0, 0, 1
    while done < n_queued:
        at = int64(queue[done])
        node, done = tree[at], done + 1
        start, stop, depth = node.start, node.stop, node.depth
        while node.left_offset and optimize_split(space, batch, features, at):
            node.start, node.stop, node.depth = start, stop, depth  # A child took its place.
        fit_leaf(space, batch, node)
        may_grow = node.levels_to_grow > 0 and depth < state.max_depth and n_nodes + 2 < len(tree)
        may_pay = may_grow and not node.left_offset and node.loss > state.penalty
        if may_pay and split_leaf(space, batch, features, node):
            node.left_offset = n_nodes - at
            for child in tree[n_nodes : n_nodes + 2]:
                child.left_offset, child.subtree_bytes = 0, 0
                child.levels_to_grow = node.levels_to_grow - 1
            n_nodes += 2
        if node.left_offset:
            left_at = at + node.left_offset
            _partition(space, batch, tree, at)
            if features.is_categorical[node.feature]:
                is_left_larger = 2 * tree[left_at].stop > start + stop
                _place_absent_categories(space, batch, features, node, is_left_larger)
            tree[left_at].depth = tree[left_at + 1].depth = depth + 1
            queue[n_queued], queue[n_queued + 1] = left_at, left_at + 1
            n_queued += 2
    return n_nodes, n_queued


@inner
def _partition(space: TaoWorkspace, batch: Batch, nodes: np.ndarray, index: int) -> None:
    """Divide a node's rows between its children, keeping their order."""
    node, one = nodes[index], np.uint64(1)
    column, middle, n_right = batch.bins[node.feature], np.uint64(node.start), np.uint64(0)
    for at in rows_of(node):
        row = space.sample[middle] = space.scratch_rows[n_right] = space.sample[at]
        is_left = np.uint64(goes_left(node, column[row]))
        middle, n_right = middle + is_left, n_right + one - is_left
    for at in range(n_right):
        space.sample[middle + at] = space.scratch_rows[at]
    left, right = nodes[index + node.left_offset], nodes[index + node.left_offset + 1]
    left.start, left.stop, right.start, right.stop = node.start, middle, middle, node.stop


@inner
def _place_absent_categories(
    space: TaoWorkspace, batch: Batch, features: BinnedFeatures, node: Record, left: bool
) -> None:
    """Send every category that has no row at the node to one side."""
    for at in rows_of(node):
        space.bin_seen[batch.bins[node.feature, space.sample[at]]] = True
    for bin_ in range(features.n_bins[node.feature]):
        if not space.bin_seen[bin_]:
            set_side(node, bin_, left)
        space.bin_seen[bin_] = False


@inner
def _prune(space: TaoWorkspace, n_queued: int, penalty: float) -> float:
    """Cost-complexity pruning, which only marks nodes. Returns the bytes of the splits left."""
    tree = space.tree
    for index in range(n_queued - 1, -1, -1):
        at = space.queue[index]
        node = tree[at]
        node.subtree_cost, node.subtree_bytes = node.loss, 0
        if node.left_offset:
            left, right = tree[at + node.left_offset], tree[at + node.left_offset + 1]
            cost = left.subtree_cost + right.subtree_cost + penalty * node.split_bytes
            if cost < node.loss:
                node.subtree_cost = cost
                node.subtree_bytes = left.subtree_bytes + right.subtree_bytes + node.split_bytes
    return tree[0].subtree_bytes


@inner
def _write_pruned(space: TaoWorkspace, new: np.ndarray) -> int:
    """Write the nodes that pruning kept, breadth first. Returns how many."""
    queue, done, count = space.queue, 0, 1
    while done < count:
        new[done] = space.tree[queue[done]]
        node = new[done]
        if node.subtree_bytes:
            left_at = queue[done] + node.left_offset
            queue[count], queue[count + 1] = left_at, left_at + 1
            node.left_offset = count - done
            count += 2
        else:
            node.left_offset = 0
        done += 1
    return count
