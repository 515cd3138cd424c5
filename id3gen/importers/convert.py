"""Models from other libraries."""

from typing import Any

import numpy as np

from id3gen.model.assemble import assemble, binary_tree
from id3gen.model.integers import exponent_for
from id3gen.model.model import LEAF, Model
from id3gen.model.schema import Feature, Schema


def convert(estimator: Any, X: Any) -> Model:
    """A Model that answers as a fitted scikit-learn tree or forest does."""
    X = np.asarray(X)
    kind: Any = {"float64": "float32", "int64": "int16"}.get(X.dtype.name, X.dtype.name)
    classes = tuple(getattr(estimator, "classes_", np.empty(0)).tolist())
    schema = Schema(tuple(Feature(f"x{i}", kind) for i in range(X.shape[1])), "y", classes)
    sources = [member.tree_ for member in getattr(estimator, "estimators_", [estimator])]
    values = [tree.value[tree.children_left < 0, 0] for tree in sources]
    exponent = 0 if classes else exponent_for(max(abs(v).max() for v in values) / len(values), 16)
    scale = 2.0**-exponent / len(values)
    if classes:
        scale = 1 if all((v.max(axis=1) == 1).all() for v in values) else 255
    trees = [
        binary_tree(
            schema,
            np.where(tree.children_left < 0, LEAF, tree.feature),
            schema.features[0].floor(tree.threshold),
            tree.children_left,
            tree.children_right,
            tree.missing_go_to_left,
            np.rint(value * scale),
            tree.weighted_n_node_samples,
        )
        for tree, value in zip(sources, values, strict=True)
    ]
    return assemble(schema, trees, "share" if classes else "identity", exponent=exponent)
