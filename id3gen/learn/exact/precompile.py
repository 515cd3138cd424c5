"""On first use, a second process compiles the kernels that follow growth.

Numba compiles one function at a time in a process, and the growth kernel takes seconds. By the time
it is ready, the others are in the cache. Any that is not is compiled as usual.
"""

import atexit
import functools
import subprocess
import sys
import threading

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.learn.algorithms import C45
from id3gen.learn.exact import c45
from id3gen.learn.kernels.records import NODE
from id3gen.learn.options import LearnOptions
from id3gen.learn.problem import Problem
from id3gen.learn.pruning import held_out
from id3gen.learn.to_model.grown import ROOT, GrownTrees
from id3gen.model.schema import Feature, Schema


@functools.cache
def start() -> None:
    # -P keeps files in the working folder from being imported.
    command, nowhere = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    process = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)
    threading.Thread(target=process.wait, daemon=True).start()
    atexit.register(process.kill)


def prune_a_leaf() -> None:
    """Call every kernel of pruning and flattening, on a tree that needs no growth."""
    schema = Schema((Feature("x", "float32"),), "y", (0, 1))
    dataset = Dataset(schema, np.array([[0], [np.nan]], np.float32), np.arange(2, dtype=np.int32))
    problem = Problem.of(dataset, LearnOptions(), C45)
    leaf = GrownTrees(np.zeros(1, NODE), np.zeros((1, 2), np.float32), np.empty(0, np.int8), ROOT)
    tree = c45.C45Tree(problem, problem.sample_counts, problem.params(), leaf)
    c45.prune_pessimistically(tree)
    held_out.prune_reduced_error(tree, problem.sample_counts)
    held_out.AlphaPath(tree).prune(0)


if __name__ == "__main__":
    prune_a_leaf()
