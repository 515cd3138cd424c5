"""The entry point to every learner."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from msgspec import structs

from id3gen.data.dataset import Dataset
from id3gen.learn.algorithms import ALGORITHMS, Algorithm
from id3gen.learn.options import LearnOptions, check_options, given
from id3gen.model.model import Model

if TYPE_CHECKING:
    from id3gen.learn.problem import Problem


def fit(dataset: Dataset, options: LearnOptions) -> Model:
    """Learn a model from every row. `model.about` says how, and what the learner measured."""
    return _fit(dataset, options)[0]


def fit_at_depths(
    dataset: Dataset, options: LearnOptions, depths: Iterable[int | None]
) -> Iterator[tuple[int | None, Model]]:
    """A model for each `max_depth`, deepest first. Limits that no tree reaches share a model."""
    needed: float = math.inf
    for depth in sorted(depths, key=lambda depth: -(depth or math.inf)):
        if depth is None or depth < needed:
            model, needed = _fit(dataset, structs.replace(options, max_depth=depth))
        yield depth, model


def _fit(dataset: Dataset, options: LearnOptions) -> tuple[Model, float]:
    """Also the least `max_depth` that gives the same model, or infinity if that is unknown."""
    check_options(options, dataset.schema.task)
    algorithm = ALGORITHMS[options.algorithm]
    depths_needed = set[int]()  # Holding the problem here would keep its codes from being freed.
    model = algorithm.fit(
        replace(_problem(dataset, options, algorithm), depths_needed=depths_needed)
    )
    # The model file lists these keys first, and then the learner's, which may replace them.
    from_learner = model.about.copy()
    model.about.clear()  # type: ignore[attr-defined]
    model.about.update(
        {"algorithm": algorithm.name, "options": saved_options(options), "rows": len(dataset)}
    )
    model.about.update(from_learner)
    return model, max(depths_needed, default=math.inf)


def _problem(dataset: Dataset, options: LearnOptions, algorithm: Algorithm) -> "Problem":
    # Imported late, so that only training loads Numba.
    from id3gen.learn.kernels import jit
    from id3gen.learn.problem import Problem

    problem = Problem.of(dataset, options, algorithm)
    if algorithm.prunings != ("none",) and jit.is_first_use() and problem.threads > 1:
        from id3gen.learn.exact import precompile

        precompile.start()
    return problem


def saved_options(options: LearnOptions) -> dict[str, Any]:
    """The options that have a value, as the model file keeps them."""
    saved = given(options)
    if isinstance(options.class_weight, dict):  # JSON has only text for keys.
        saved["class_weight"] = {str(label): w for label, w in options.class_weight.items()}
    return saved
