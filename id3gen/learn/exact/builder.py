"""The growth loop that every exact learner shares: depth first, or best first."""

from typing import Any

import numpy as np

from id3gen.learn.exact.criteria import SLACK, summarize_classes, summarize_targets
from id3gen.learn.exact.partition import adopt_split, partition, partition_binary
from id3gen.learn.exact.screening import screen_features
from id3gen.learn.exact.splitter import choose_feature, search_features
from id3gen.learn.exact.surrogates import add_surrogates
from id3gen.learn.kernels.borrowing import (
    borrowed,
    borrowed_columns,
    borrowed_scratch,
    borrowed_screen,
)
from id3gen.learn.kernels.heap import pop, push
from id3gen.learn.kernels.jit import int64, kernel
from id3gen.learn.kernels.records import (
    EVERY_BRANCH,
    MULTIWAY,
    OWN_LEAF,
    UNLIMITED,
    UNSET,
    Columns,
    Record,
    Scratch,
)

READINGS_PER_CALL = 5_000_000  # Ctrl-C acts between calls.
# Where each split peels off a few rows, as with alternating labels, growth takes quadratic time.
# So past this depth a large node splits nearer its middle.
BALANCED_DEPTH, BALANCED_SAMPLES = 100, 256


@kernel
def grow(
    nodes: np.ndarray,
    counts: np.ndarray,
    heap: np.ndarray,
    sides: np.ndarray,
    samples: np.ndarray,
    targets: np.ndarray,
    columns: Columns,
    scratch: Scratch,
    params: Record,
    state: Record,
    with_surrogates: Any,
    screen: Any,
) -> bool:
    """Grow on from `state`. False asks for another call, with any array that is short enlarged.

    A new node is searched for its best split and then waits in the heap: by gain if leaves are
    limited, else latest first. Numba does not compile what None switches off, which shortens the
    first run: `with_surrogates` is True or None, and with no `screen` there are no shortcuts.
    """
    nodes, counts, heap = borrowed(nodes), borrowed(counts), borrowed(heap)
    sides, samples, targets = borrowed(sides), borrowed(samples), borrowed(targets)
    columns, scratch = borrowed_columns(columns), borrowed_scratch(scratch)
    if screen is not None:
        lanes = borrowed_screen(screen)
    best_first = params.max_leaves < UNLIMITED
    # Not under a rule that stops at a small gain, which is all that a balanced split may have.
    may_balance, readings = params.min_gain < 0, 0
    while state.splits < params.max_splits:
        if readings > READINGS_PER_CALL:
            return False
        if len(sides) - state.sides < (1 + params.surrogates) * len(scratch.sides):
            return False
        if state.examined < state.nodes:
            index = state.examined
            state.examined += 1
            node, node_samples = nodes[index], samples[nodes[index].start : nodes[index].stop]
            if params.classes:
                summarize_classes(
                    node,
                    counts[index],
                    node_samples,
                    targets,
                    scratch.sums,
                    scratch.entropies,
                    params,
                    state,
                )
            else:
                summarize_targets(node, node_samples, targets, scratch.sums, state)
            too_few = state.sample_count + SLACK < params.min_split
            if too_few or node.impurity <= 0 or node.depth >= params.max_depth:
                continue
            state.depth_needed = max(state.depth_needed, node.depth + 1)
            readings += len(node_samples) * params.max_features
            state.must_balance = (
                may_balance
                & (node.depth >= BALANCED_DEPTH)
                & (len(node_samples) >= BALANCED_SAMPLES)
            )
            listed = len(scratch.order)
            if screen is not None:  # noqa: SIM102  Numba drops the branch only in this form.
                if len(lanes.gains):
                    listed = screen_features(
                        node, samples, targets, columns, scratch, lanes, params, state
                    )
            tried = search_features(
                listed, node_samples, columns, scratch, params, state, with_surrogates, screen
            )
            feature = choose_feature(scratch.order[:tried], scratch.splits, columns, params, state)
            if feature != UNSET:
                adopt_split(node, feature, node_samples, columns, scratch, sides, state)
                split = scratch.splits[feature]
                # Rounding the gain keeps a tie from depending on the order of a sum.
                priority = float(np.float32(split.gain)) if best_first else float(index)
                push(heap, state, priority, index, int64(split.leaves))
            continue
        if not state.waiting:
            break

        node, leaves = nodes[heap[0].node], state.leaves + heap[0].leaves - 1
        if leaves > params.max_leaves:
            pop(heap, state)
            continue
        multiway = columns.kinds[node.feature] == MULTIWAY
        branches = columns.levels[node.feature] + 1 if multiway else 2
        if state.nodes + branches + params.surrogates > len(nodes):
            state.wanted_nodes = state.nodes + branches + params.surrogates
            return False
        # Depth first, no waiting node has samples past this node's.
        free = state.top if best_first else node.stop
        first_new = state.nodes
        if with_surrogates is not None:
            if free + node.stop - node.start > len(samples):
                state.wanted_samples = free + node.stop - node.start
                return False
            node_samples = samples[node.start : node.stop]
            add_surrogates(
                nodes,
                node,
                node_samples,
                samples[free:],
                columns,
                scratch,
                sides,
                params,
                state,
                with_surrogates,
            )
        if params.missing == OWN_LEAF:
            node.missing = 0
        node.first_child, node.branches = state.nodes, branches
        stop, overflow = node.stop, free if best_first else node.start
        if multiway or params.missing == EVERY_BRANCH:
            stop = partition(nodes, node, samples, scratch.spare, columns, sides, overflow)
        else:
            partition_binary(nodes, node, samples, scratch.spare, columns, sides)
        if stop > len(samples):
            state.wanted_samples = stop
            return False

        for index in range(first_new, state.nodes):
            nodes[index].first_child = node.first_child
        for index in range(state.nodes, state.nodes + branches):
            child = nodes[index]
            child.branches, child.next_surrogate, child.prediction = 0, 0, node.prediction
            child.depth = node.depth + 1
        if multiway:
            nodes[state.nodes].depth = UNLIMITED  # The leaf for missing and unseen values.
        state.examined, state.nodes = state.nodes, state.nodes + branches
        state.leaves, state.top = leaves, stop if stop > state.top else state.top
        state.splits += 1
        pop(heap, state)
    return True
