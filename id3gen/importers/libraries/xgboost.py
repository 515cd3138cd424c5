"""XGBoost's model, in JSON or UBJSON. The library itself is never imported."""

import itertools
import json
import logging
import re
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np

from id3gen.common.errors import InputError
from id3gen.importers.libraries import ubjson
from id3gen.importers.nodes import MAX_CODE, SourceTree
from id3gen.importers.source import (
    SourceModel,
    UnsupportedModel,
    bind_estimator,
    check_known,
    numbered_classes,
    unknown,
)
from id3gen.model.tasks import Link

log = logging.getLogger(__name__)

LOGISTIC = ("binary:logistic", "binary:logitraw", "binary:hinge")
MULTICLASS = ("multi:softmax", "multi:softprob")
IDENTITY_LINK = (
    *("reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:pseudohubererror"),
    *("reg:absoluteerror", "reg:quantileerror", "rank:pairwise", "rank:ndcg", "rank:map"),
)
LOG_LINK = ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft")
LOGITRAW_CUT = 0.5  # XGBClassifier and the `error` metric compare the raw score with this.
NUMERIC, CATEGORICAL = 0, 1  # split_type
FEATURE_TYPES = ("c", "q", "i", "int", "float")
STORES_CATEGORY_NAMES, STORES_THEM_AS_UTF8 = [3, 1], [3, 4]

Parsed = TypeVar("Parsed")
Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_CODE)]


class _Strict(msgspec.Struct, forbid_unknown_fields=True):
    """A field of type Any is known to change no answer. An unknown field might."""


class _TreeParameters(_Strict):
    size_leaf_vector: Count = 1
    num_deleted: Any = None
    num_feature: Any = None
    num_nodes: Any = None


class _Tree(_Strict):
    tree_param: _TreeParameters
    left_children: list[int]
    right_children: list[int]
    split_indices: list[int]
    split_conditions: list[float]
    default_left: list[int | bool]
    loss_changes: list[float] | None = None  # Older releases omit it for trees with vector leaves.
    base_weights: list[float] = []
    leaf_weights: list[float] = []
    categories: list[Count] = []
    categories_nodes: list[Count] = []
    categories_segments: list[Count] = []
    categories_sizes: list[Count] = []
    split_type: list[int] = []
    id: Any = None
    parents: Any = None
    sum_hessian: Any = None
    leaf_child_counts: Any = None


class _CategoryNames(_Strict):
    values: list[int]
    offsets: list[Count] | None = None  # Only for text categories, whose `values` are bytes.
    type: Any = None


class _Categories(_Strict):
    enc: list[_CategoryNames] = []
    feature_segments: Any = None
    sorted_idx: Any = None


class _BoosterParameters(_Strict):
    num_parallel_tree: Count = 1
    num_trees: Any = None
    size_leaf_vector: Any = None


class _Trees(_Strict):
    gbtree_model_param: _BoosterParameters
    trees: list[_Tree]
    tree_info: list[Count]
    iteration_indptr: list[Count] = []
    weight_drop: list[float] = []  # Up to XGBoost 3.2, dart keeps these one level higher.
    cats: _Categories = msgspec.field(default_factory=_Categories)


class _Parameters(_Strict):
    base_score: str
    num_class: Count
    num_feature: Count
    num_target: Count = 1
    boost_from_average: Any = None


class _Objective(msgspec.Struct):
    name: str


class _Learner(_Strict):
    gradient_booster: dict[str, Any]
    learner_model_param: _Parameters
    objective: _Objective
    attributes: dict[str, str] = {}
    feature_names: list[str] = []
    feature_types: list[str] = []


class _File(_Strict):
    learner: _Learner
    version: list[int] = []


def from_json(content: bytes, iterations: int | None, missing: float | None) -> SourceModel:
    return _from_file(_parse(content), iterations, missing)


def from_ubjson(content: bytes, iterations: int | None, missing: float | None) -> SourceModel:
    return _from_file(_checked(ubjson.decode(content), _File), iterations, missing)


def _from_file(file: _File, iterations: int | None, missing: float | None) -> SourceModel:
    attributes = file.learner.attributes
    if iterations is None and "best_iteration" in attributes:
        iterations = int(attributes["best_iteration"]) + 1
        log.info("Early stopping chose %d iterations; --iterations overrides that.", iterations)
    source = _source(file, iterations, missing)
    if source.classes and '"regressor"' in attributes.get("scikit_learn", ""):
        raise UnsupportedModel(
            f"this XGBRegressor has the objective {file.learner.objective.name!r}, which is for "
            "classes. Fit it with a regression objective, or fit an XGBClassifier."
        )
    return source


def from_booster(booster: Any, iterations: int | None, missing: float | None) -> SourceModel:
    """Like Booster.predict, this takes every iteration."""
    file = _file_of(booster)
    source = _source(file, iterations, missing)
    cut = LOGITRAW_CUT if file.learner.objective.name == "binary:logitraw" else 0

    def predict(rows: Any) -> np.ndarray:
        margins = booster.inplace_predict(
            rows,
            iteration_range=(0, min(iterations or 0, booster.num_boosted_rounds())),
            predict_type="margin" if source.classes else "value",
            missing=np.nan if missing is None else missing,
            validate_features=False,
        )
        if margins.ndim > 1:
            return margins.argmax(axis=1)
        return (margins > cut).astype(int) if source.classes else margins

    source.predict = predict
    return source


def from_estimator(estimator: Any, iterations: int | None) -> SourceModel:
    booster = estimator.get_booster()
    file = _file_of(booster)
    rounds = booster.num_boosted_rounds()
    iterations = min(iterations or getattr(estimator, "best_iteration", rounds) + 1, rounds)
    source = _source(file, iterations, estimator.missing)
    return bind_estimator(
        source, estimator, iteration_range=(0, iterations), validate_features=False
    )


def _file_of(booster: Any) -> _File:
    try:
        content = booster.save_raw("json")
    except ValueError:
        raise InputError("this XGBoost Booster is not fitted. Train it first.") from None
    return _parse(content)


def _parse(content: bytes) -> _File:
    # The json module, because XGBoost writes NaN and Infinity, which are not JSON.
    return _checked(json.loads(content), _File)


def _checked(fields: Any, kind: type[Parsed]) -> Parsed:
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        if found := re.search("unknown field `(.{1,80}?)`", str(error)):
            raise unknown(f"XGBoost's field {found[1]!r}") from None
        raise


def _source(file: _File, iterations: int | None, missing: float | None) -> SourceModel:
    learner = file.learner
    booster, parameters = learner.gradient_booster, learner.learner_model_param
    if booster["name"] not in ("gbtree", "dart"):
        raise UnsupportedModel(f"XGBoost's {booster['name']!r} booster has no trees. Use gbtree.")
    inner = booster.get("gbtree", booster)
    check_known([*booster, *inner], ("name", "model", "gbtree", "weight_drop"), "XGBoost's field")
    check_known(learner.feature_types, FEATURE_TYPES, "XGBoost's feature type")
    model = _checked(inner["model"], _Trees)
    link, classes, bias = _objective(learner)
    binary = learner.objective.name in LOGISTIC
    weights = booster.get("weight_drop", model.weight_drop) or [1] * len(model.trees)
    missing_ranges = (
        [] if missing is None or np.isnan(missing) else [(float(np.float32(missing)),) * 2]
    )
    members = list(zip(model.trees, model.tree_info, weights, strict=True))
    trees = [
        _tree(tree, binary + output, float(weight))
        for tree, output, weight in members[: _tree_count(model, parameters, iterations)]
    ]
    code_columns = [column for column, kind in enumerate(learner.feature_types) if kind == "c"]
    stored = {at: entry for at, entry in enumerate(model.cats.enc) if entry.values}
    names = {
        at: known for at, entry in stored.items() if (known := _category_names(entry, file.version))
    }
    # Only a data frame has names to lose, and it gives the features names too.
    stores_none = file.version < STORES_CATEGORY_NAMES and learner.feature_names
    return SourceModel(
        f"XGBoost {learner.objective.name}",
        trees,
        parameters.num_feature,
        link,
        classes,
        bias,
        learner.feature_names,
        missing_ranges=missing_ranges,
        summation_error=2.0**-24,
        absent_is_missing=True,
        code_columns=code_columns,
        unnamed_columns=code_columns if stores_none else [at for at in stored if at not in names],
        categories=names,
    )


def _objective(learner: _Learner) -> tuple[Link, tuple[int, ...], np.ndarray]:
    """The link, the classes, and the base scores."""
    objective, parameters = learner.objective.name, learner.learner_model_param
    if parameters.num_target > 1:
        raise UnsupportedModel(
            "this XGBoost model predicts several targets. Fit one model for each."
        )
    base = np.array(parameters.base_score.strip("[]").split(","), np.float32).astype(np.float64)
    if objective in ("binary:logistic", "reg:logistic"):
        base = np.log(base / (1 - base))
    if objective == "binary:logitraw":
        base -= LOGITRAW_CUT
    if objective in LOGISTIC:
        return "softmax", (0, 1), np.r_[0, base]
    if objective in MULTICLASS and parameters.num_class > 1:
        return "softmax", numbered_classes(parameters.num_class), base
    if objective in IDENTITY_LINK and parameters.num_class <= 1:
        return "identity", (), base
    if objective == "reg:logistic":
        return "sigmoid", (), base
    if objective in LOG_LINK and parameters.num_class <= 1:
        return "exp2", (), np.log(base)
    raise UnsupportedModel(
        f"XGBoost's objective {objective!r} is not supported: its answer is not a class, a sum of "
        "trees, or its exponential or sigmoid. Use binary:logistic, multi:softprob or "
        "reg:squarederror."
    )


def _tree_count(model: _Trees, parameters: _Parameters, iterations: int | None) -> int:
    if iterations is None:
        return len(model.trees)
    if iterations < 1:
        raise ValueError("it has no tree up to its best iteration")
    if model.iteration_indptr:
        return model.iteration_indptr[: iterations + 1][-1]
    return iterations * max(parameters.num_class, 1) * model.gbtree_model_param.num_parallel_tree


def _tree(tree: _Tree, output: int, weight: float) -> SourceTree:
    check_known(set(tree.split_type), (NUMERIC, CATEGORICAL), "XGBoost's split_type")
    left, right = np.array(tree.left_children, np.int64), np.array(tree.right_children, np.int64)
    conditions = np.array(tree.split_conditions, np.float32)
    values = conditions
    if (width := tree.tree_param.size_leaf_vector) > 1:
        vectors = np.array(tree.leaf_weights or tree.base_weights, np.float32).reshape(-1, width)
        values = vectors[np.where(left < 0, right, 0)] if tree.leaf_weights else vectors
    # XGBoost goes left if value < condition, that is, value <= the previous float32.
    threshold = np.where(conditions > -np.inf, np.nextafter(conditions, -np.inf), np.nan)
    missing_left = np.array(tree.default_left, bool)
    # XGBoost sends the listed categories right, so these splits' children are swapped.
    categorical = np.array(tree.categories_nodes, np.int64)
    left[categorical], right[categorical], missing_left[categorical] = (
        right[categorical],
        left[categorical],
        ~missing_left[categorical],
    )
    spans = zip(tree.categories_nodes, tree.categories_segments, tree.categories_sizes, strict=True)
    column = np.array(tree.split_indices, np.int64)
    return SourceTree(
        column,
        threshold,
        np.where(column == MAX_CODE, -1, left),  # A node that pruning deleted.
        right,
        missing_left,
        values.astype(np.float64) * weight,
        gain=0 if tree.loss_changes is None else np.array(tree.loss_changes),
        output=output,
        codes_left={node: np.array(tree.categories[at : at + size]) for node, at, size in spans},
        uses_missing_ranges=True,
    )


def _category_names(entry: _CategoryNames, version: list[int]) -> list[Any]:
    """The category behind each code of a column; empty if XGBoost stored them incompletely."""
    if entry.offsets is None:
        return entry.values
    text = bytes(value & 0xFF for value in entry.values)
    # Earlier releases count characters but store bytes, which garbles all text beyond ASCII.
    if version < STORES_THEM_AS_UTF8 and not text.isascii():
        return []
    try:
        return [text[start:end].decode() for start, end in itertools.pairwise(entry.offsets)]
    except UnicodeDecodeError:  # An earlier release's model, saved again.
        return []
