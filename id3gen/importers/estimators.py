"""The libraries whose fitted objects can be converted, one record each.

Objects are recognised by class name, so a library is imported only when the object is its own.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from id3gen.common.errors import InputError
from id3gen.importers.inputs.column_map import ColumnMap, identity_map
from id3gen.importers.libraries import lightgbm, xgboost
from id3gen.importers.source import SourceModel, UnsupportedModel


@dataclass(frozen=True)
class Library:
    """Its readers take the object, and then the boosting rounds to keep."""

    package: str
    estimator_class: str  # the base class of its scikit-learn style estimators
    read_estimator: Callable[[Any, int | None], SourceModel | None]  # None if it is unknown
    booster_class: str | None = None  # its native model class
    # This one also takes the number that stands for missing, which a booster does not store.
    read_booster: Callable[[Any, int | None, float | None], SourceModel] | None = None


def _read_scikit_learn(estimator: Any, iterations: int | None) -> SourceModel | None:
    from id3gen.importers.libraries import (
        isolation_forest,
        linear_models,
        meta_estimators,
        scikit_learn,
    )

    source: SourceModel | None
    if _is_instance(estimator, "sklearn", "IsolationForest"):
        source = isolation_forest.from_estimator(estimator)
    elif isinstance(estimator, linear_models.KINDS):
        source = linear_models.from_estimator(estimator)
    else:
        source = scikit_learn.from_estimator(estimator)
        source = source or meta_estimators.from_estimator(estimator, _read_member)
    if source and iterations:
        raise InputError(f"iterations is for XGBoost and LightGBM, not {type(estimator).__name__}.")
    return source


# scikit-learn comes last, because the others' estimators derive from its base class.
LIBRARIES = (
    Library("xgboost", "XGBModel", xgboost.from_estimator, "Booster", xgboost.from_booster),
    Library("lightgbm", "LGBMModel", lightgbm.from_estimator, "Booster", lightgbm.from_booster),
    Library("sklearn", "BaseEstimator", _read_scikit_learn),
)


def read_estimator(
    estimator: Any, iterations: int | None, missing: float | None
) -> tuple[SourceModel, ColumnMap]:
    """The model, and the map from raw features to the columns that its trees read."""
    if isinstance(estimator, str | os.PathLike):
        raise InputError(f"convert takes a fitted model. Read {estimator} with import_model.")
    for library in LIBRARIES:
        if library.read_booster and _is_instance(estimator, library.package, library.booster_class):
            source = library.read_booster(estimator, iterations, missing)
            return source, identity_map(source)
    if not _is_instance(estimator, "sklearn", "BaseEstimator"):
        raise _unsupported(estimator)
    from id3gen.importers.libraries import pipelines

    steps, source = _read_pipeline(estimator, iterations)
    return source, pipelines.trace(steps, source)


def _read_pipeline(estimator: Any, iterations: int | None) -> tuple[list[Any], SourceModel]:
    """The transformers, and the model that reads their output."""
    from id3gen.importers.libraries import meta_estimators, pipelines

    steps, final = pipelines.unwrap(estimator)
    if not _is_instance(final, "sklearn", "TransformedTargetRegressor"):
        return steps, _read_final_estimator(final, iterations)
    inner_steps, source = _read_pipeline(final.regressor_, iterations)
    return steps + inner_steps, meta_estimators.with_target(source, final)


def _read_member(estimator: Any) -> SourceModel:
    steps, source = _read_pipeline(estimator, None)
    if steps:
        raise UnsupportedModel(
            f"a member of this ensemble has a {type(steps[0]).__name__} of its own. Put that step "
            "before the ensemble."
        )
    return source


def _read_final_estimator(estimator: Any, iterations: int | None) -> SourceModel:
    for library in LIBRARIES:
        is_its_own = _is_instance(estimator, library.package, library.estimator_class)
        if is_its_own and (source := library.read_estimator(estimator, iterations)):
            return source
    raise _unsupported(estimator)


def _unsupported(estimator: Any) -> UnsupportedModel:
    return UnsupportedModel(
        f"{type(estimator).__name__} is not supported. id3gen converts scikit-learn's trees, "
        "forests, boosting, bagging, voting, IsolationForest and linear models, and XGBoost and "
        "LightGBM models."
    )


def _is_instance(instance: Any, package: str, class_name: str | None) -> bool:
    return any(
        (base.__module__.partition(".")[0], base.__name__) == (package, class_name)
        for base in type(instance).__mro__
    )
