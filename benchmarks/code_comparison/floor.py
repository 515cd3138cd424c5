"""python -m benchmarks.code_comparison.floor --data FOLDER: how quick an exact tree could be.

Whatever its order of splits, a program must read enough of a row to rule out every leaf of another
class. The fewest such inputs are a set cover, which is solved exactly for each of the test rows.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from benchmarks.code_comparison.__main__ import CASE_SETS, fitted

# A load, a comparison and a branch. The answer and the return cost what an empty function does.
INSTRUCTIONS_PER_INPUT = 3


def leaf_boxes(tree) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each leaf: what each input must be above, what it must not be above, and the class."""
    above = np.full((tree.node_count, tree.n_features), -np.inf)
    upto = -above
    for node in np.flatnonzero(tree.children_left >= 0):
        children = left, right = [tree.children_left[node], tree.children_right[node]]
        above[children], upto[children] = above[node], upto[node]
        upto[left, tree.feature[node]] = above[right, tree.feature[node]] = tree.threshold[node]
    leaves = tree.children_left < 0
    return above[leaves], upto[leaves], tree.value[leaves, 0].argmax(axis=1)


def fewest_inputs(row: np.ndarray, above: np.ndarray, upto: np.ndarray, labels: np.ndarray) -> int:
    rules_out = (row <= above) | (row > upto)
    (label,) = labels[~rules_out.any(axis=1)]
    each_rival = LinearConstraint(rules_out[labels != label].astype(float), lb=1)
    found = milp(np.ones(len(row)), constraints=each_rival, integrality=1, bounds=Bounds(0, 1))
    return round(found.fun)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of the tables")
    parser.add_argument("--cases", choices=CASE_SETS, default="development")
    options = parser.parse_args()
    for case in CASE_SETS[options.cases]:
        if case.trees == 1 and case.dtype != "float32":
            estimator, _, rows = fitted(case, options.data)
            boxes = leaf_boxes(estimator.tree_)
            depth = estimator.decision_path(rows).sum() / len(rows) - 1
            inputs = np.mean([fewest_inputs(row, *boxes) for row in rows])
            print(
                f"{case}, {estimator.get_n_leaves() - 1} splits: {depth:.2f} tests a row, at least "
                f"{inputs:.2f} inputs and {INSTRUCTIONS_PER_INPUT * inputs:.1f} instructions"
            )


if __name__ == "__main__":
    main()
