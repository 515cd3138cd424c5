"""The one form that every learner and importer yields, and every back end and view reads."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from id3gen.common import notebook
from id3gen.common.errors import InputError
from id3gen.common.files import StrPath
from id3gen.model import links, predictor
from id3gen.model.about import About, Origin, origin_of
from id3gen.model.centres import Centres
from id3gen.model.extractors import Extracted, Extractor, extractor_of
from id3gen.model.inputs import Rows
from id3gen.model.linear import Linear
from id3gen.model.novelty import Novelty, novelty_answers, novelty_of
from id3gen.model.save import save_model
from id3gen.model.schema import Label, Schema
from id3gen.model.tasks import PER_TREE_LINKS, Link
from id3gen.model.windows import trigger

LEAF = -1

ARRAY_TYPES = {
    "roots": "<i4",
    "feature": "<i4",
    "first_slot": "<i4",
    "target": "<i4",
    "upper": "<f8",
    "fallback": "?",
    "leaf": "<i4",
    "values": "<i4",
    "bias": "<i4",
    "rows": "<f4",
    "counts": "<f4",
}
STATISTICS = ("rows", "counts")
MEDIAN_CELLS = 2**21  # Rows times trees that are sorted at once.


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A tree or an ensemble, as `id3gen.train`, `id3gen.convert` and `id3gen.load` return it.

    Its public interface is its documented methods, `schema` (inputs and classes), `about` (how it
    was made), `threshold` and `fingerprint`. The rest may change in any release.

    The trees are flat arrays. A row's score is `bias` plus one row of `values` from each tree,
    plus the `linear` term if there is one. A linear term alone has one tree, a leaf of zeros.
    Under the median link nothing is summed: each tree has a score of its own, `bias` plus its leaf.
    So it is under the nearest link, where that score is the number of one of the `centres`.

    A split node has one *slot* for each outcome, `first_slot[node]:first_slot[node + 1]`. The
    reading picks one slot, and the slot's `target` is the next node.

    - A numeric split has a slot per interval, in rising order, then one for a missing reading.
      The reading takes the first interval with `reading <= upper[slot]`; the last ends at +inf.
    - A categorical split has a slot per code: each category, then missing, then unknown.

    Slots may share a target, and a target is always a later node of the same tree. Two nodes share
    a child only in a surrogate split: a missing slot leads to a split with the same children.
    """

    schema: Schema
    roots: np.ndarray  # [trees], rising from 0; a tree's nodes run up to the next root
    feature: np.ndarray  # [nodes], or LEAF
    first_slot: np.ndarray  # [nodes + 1]
    target: np.ndarray  # [slots]
    upper: np.ndarray  # [slots], thresholds as Feature.floor gives; NaN if not an interval
    fallback: np.ndarray  # [slots], true if missing, unknown or a category not seen at the node
    leaf: np.ndarray  # [nodes], a row of `values`; -1 for a split
    values: np.ndarray  # [any, outputs]
    bias: np.ndarray  # [outputs]
    rows: np.ndarray  # [nodes], training weight that reached the node; 0 if not known
    counts: np.ndarray  # [nodes, classes] for one classification tree, if known; else [0, 0]
    link: Link  # what scores are: votes >= 0, logits, a regression value, or its logarithm
    exponent: int = 0  # Except for votes, a score stands for score * 2**exponent
    weights: tuple[int, ...] = ()  # [trees] under the median link
    linear: Linear | None = None  # under the softmax or the identity link
    centres: Centres | None = None  # under the nearest link, or with the answer unknown
    threshold: int = 0  # If the schema has `novelty`, a higher anomaly score gives that answer.
    about: About = field(default_factory=About)

    def __post_init__(self) -> None:
        for name, dtype in ARRAY_TYPES.items():
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), dtype))
        object.__setattr__(self, "exponent", int(self.exponent))

    def __repr__(self) -> str:
        return (
            f"<id3gen model of {self.schema.label!r}: {len(self.schema.features)} features, "
            f"{len(self.roots)} tree(s), {len(self.feature)} nodes"
            f"{', and a linear term' if self.linear else ''}>"
        )

    def _repr_html_(self) -> str | None:
        return notebook.model_html(self) if notebook.model_html else None

    # The public methods.

    def predict(self, rows: Rows) -> NDArray[Any]:
        """Predict the class label or the value of each row, exactly as the device does.

        Args:
            rows: An array, a data frame, a dict of columns, a list of rows or of dicts, or one
                row as a dict. Columns are matched by name, or by position if they have none.
                A window model takes raw samples, also as [recordings, samples, channels].

        Returns:
            A label, or a float32 value, for each row. A window model answers once a window.

        Raises:
            InputError: A column is absent, or a value does not fit its type on the device.

        Example:
            >>> model = id3gen.train("host_data/play_tennis.csv", algorithm="id3")
            >>> day = dict(outlook="overcast", temperature="mild", humidity="high", windy="true")
            >>> model.predict(day).tolist()
            ['yes']
        """
        return self.decode(self.final_answers(self.extractor.extract(self.schema, rows)))

    def predict_proba(self, rows: Rows) -> NDArray[np.float64]:
        """Predict the probability of each class.

        Args:
            rows: As for `predict`.

        Returns:
            [rows, classes], in the order of `schema.classes`. Each row sums to 1.

        Raises:
            InputError: The model is for regression, or the rows do not match it.

        Example:
            >>> model = id3gen.train([[0], [1], [8], [9]], ["low", "low", "high", "high"])
            >>> model.predict_proba([[0], [5], [9]]).shape
            (3, 2)
        """
        return links.float_probabilities(self, self.scores(self.features_of(rows)))

    def predict_events(self, samples: Rows) -> list[tuple[int, Label]]:
        """Find the events in a recording, exactly where the device's `push` returns true.

        Args:
            samples: Raw samples, as for `predict`. Several recordings are numbered as one.

        Returns:
            For each event, the index of the sample on which it fired, and its class.

        Raises:
            InputError: The model was not trained with `events=True`, or the samples do not fit it.

        Example:
            >>> level = ([0.0] * 40 + [5.0] * 6) * 6 + [0.0] * 40
            >>> labels = ["knock" if value else "idle" for value in level]
            >>> options = dict(window=8, events=True, background="idle", algorithm="cart")
            >>> model = id3gen.train({"level": level}, labels, **options)
            >>> [label for _, label in model.predict_events({"level": level[:100]})]
            ['knock', 'knock']
        """
        return trigger.predicted_events(self, samples)

    def anomaly_score(self, rows: Rows) -> NDArray[np.int64]:
        """Score how unlike the training data each row is, exactly as the device does.

        Args:
            rows: As for `predict`.

        Returns:
            A whole number for each row or window; higher is stranger. Above `threshold`,
            `predict` answers "anomaly" or "unknown".

        Raises:
            InputError: The model was trained with neither `task="anomaly"` nor `unknown`.

        Example:
            >>> model = id3gen.train({"volts": [n % 10 for n in range(200)]}, task="anomaly")
            >>> (model.anomaly_score({"volts": [5, 50]}) > model.threshold).tolist()
            [False, True]
        """
        return self.novelty(self.features_of(rows)).scores.astype(np.int64)

    def furthest_input(self, rows: Rows) -> NDArray[np.str_]:
        """Name the input of each row that lies furthest from what training saw in rows like it.

        Args:
            rows: As for `predict`.

        Returns:
            One of `schema.names` for each row or window.

        Raises:
            InputError: The model has no anomaly score, or is an imported isolation forest.

        Example:
            >>> usual = {"volts": [n % 10 for n in range(200)], "amps": [n % 7 for n in range(200)]}
            >>> model = id3gen.train(usual, task="anomaly")
            >>> model.furthest_input({"volts": 5, "amps": 40}).tolist()
            ['amps']
        """
        furthest = self.novelty(self.features_of(rows)).furthest
        if furthest is None:
            raise InputError("this model sums leaves, so no input lies furthest. Use its score.")
        return np.array(self.schema.names)[furthest]

    def features_of(self, rows: Rows) -> NDArray[np.floating[Any]]:
        """Compute the features that the trees read, with the device's exact values.

        Args:
            rows: As for `predict`.

        Returns:
            [rows or windows, features], in the order of `schema.features`. A category is given
            as its code, and a missing number as NaN.

        Example:
            >>> model = id3gen.train([[0], [1], [8], [9]], ["low", "low", "high", "high"])
            >>> model.features_of([[3]]).tolist()
            [[3.0]]
        """
        return self.extractor.extract(self.schema, rows).matrix

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Write the model as JSON, which `id3gen.load` reads. A failure leaves no partial file.

        Args:
            path: The file to write. Folders that lead to it are made.
            force: Replace a file even if it is not an id3gen model.

        Example:
            >>> model = id3gen.train("host_data/play_tennis.csv")
            >>> model.save("tennis.json")
            >>> id3gen.load("tennis.json").fingerprint == model.fingerprint
            True
        """
        save_model(self, path, force)

    # For rows already encoded as the schema's matrix.

    def leaves(self, matrix: np.ndarray) -> np.ndarray:
        """[rows, trees]: the node at which each walk ends."""
        return predictor.leaves(self, matrix)

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        """[rows, score_count] integers."""
        if self.link in PER_TREE_LINKS:
            return (self.values[:, 0] + self.bias)[self.leaf][self.leaves(matrix)]
        scores = predictor.scores(self, matrix)
        return scores + self.linear.scores(self.schema, matrix) if self.linear else scores

    def novelty(self, matrix: np.ndarray) -> Novelty:
        return novelty_of(self, matrix)

    def answers(self, matrix: np.ndarray) -> np.ndarray:
        """The class number (the lowest wins a tie), or a regression score in fixed point."""
        if self.schema.novelty:
            return novelty_answers(self, matrix)
        if self.link == "median":
            parts = np.array_split(matrix, len(matrix) * len(self.roots) // MEDIAN_CELLS + 1)
            medians = [links.weighted_medians(self.scores(p), self.weights) for p in parts]
            return np.concatenate(medians)
        scores = self.scores(matrix)
        return scores.argmax(axis=1) if self.schema.task.has_classes else scores[:, 0]

    def final_answers(self, extracted: Extracted) -> np.ndarray:
        """Answers as the C entry point gives them: for windows, after any smoothing or trigger."""
        if extracted.samples and self.schema.window and self.schema.window.trigger:
            return trigger.fired_answers(self, extracted.matrix, extracted.samples)
        return self.extractor.postprocess(self.schema, extracted, self.answers(extracted.matrix))

    def decode(self, answers: np.ndarray) -> np.ndarray:
        """Class labels for class numbers, or float32 values for fixed-point ones."""
        if self.link == "exp2":
            return links.powers_of_two(answers, self.exponent)
        if self.link == "sigmoid":
            return links.sigmoids(answers, self.exponent)
        if not self.schema.task.has_classes:
            return np.ldexp(answers.astype(np.float32), self.exponent)
        mixed = len({type(label) for label in self.schema.answers}) > 1
        return np.array(self.schema.answers, dtype=object if mixed else None)[answers]

    def probabilities(self, matrix: np.ndarray) -> np.ndarray:
        """[rows, classes] from 0 to 255, as the device gives them."""
        return links.probabilities(self, self.scores(matrix))

    def fallbacks(self, matrix: np.ndarray) -> np.ndarray:
        """Whether each answer rests on a fallback.

        For one tree: its path takes a fallback slot. For any other model, whose parts between
        them read nearly every input: a feature that the model uses is missing or unknown.
        """
        if self.is_single_tree and not self.centres:
            return predictor.fallbacks(self, matrix)
        taken = np.zeros(len(matrix), bool)
        for index in self.used_features:
            known = len(self.schema.features[index].categories)
            taken |= matrix[:, index] >= known if known else np.isnan(matrix[:, index])
        return taken

    def path(self, row: np.ndarray, tree: int = 0) -> list[tuple[int, int]]:
        """The (node, slot) of each split that one row of the matrix meets in one tree."""
        return predictor.path(self, row, tree)

    # Structure.

    @property
    def extractor(self) -> Extractor:
        return extractor_of(self.schema)

    @property
    def origin(self) -> Origin:
        return origin_of(self.about)

    @property
    def score_count(self) -> int:
        return len(self.roots) if self.link in PER_TREE_LINKS else self.schema.outputs

    @property
    def is_single_tree(self) -> bool:
        """Whether one leaf alone gives each class or value."""
        return len(self.roots) == 1 and not self.linear and self.schema.novelty != "anomaly"

    @property
    def has_trees(self) -> bool:
        """False for a linear term alone."""
        return not self.linear or len(self.target) > 0

    def slots(self, node: int) -> range:
        return range(self.first_slot[node], self.first_slot[node + 1])

    @cached_property
    def slot_owner(self) -> np.ndarray:
        """[slots]: the node that each slot belongs to."""
        return np.repeat(np.arange(len(self.feature), dtype=np.int32), np.diff(self.first_slot))

    @cached_property
    def used_features(self) -> list[int]:
        tested = np.flatnonzero(np.bincount(self.feature + 1)[1:])
        terms = [term.inputs for term in (self.linear, self.centres) if term]
        return np.unique(np.concatenate([tested, *terms])).tolist()

    def without_unused(self) -> "Model":
        """A window model with only the features that it uses, since each costs code and time."""
        if not self.extractor.is_streaming:
            return self
        kept, about = self.used_features or [0], self.about.copy()
        if "importance" in about:
            about["importance"] = [about["importance"][index] for index in kept]
        feature = np.where(self.feature == LEAF, LEAF, np.searchsorted(kept, self.feature))
        linear = self.linear and replace(
            self.linear, inputs=np.searchsorted(kept, self.linear.inputs)
        )
        centres = self.centres and replace(
            self.centres, inputs=np.searchsorted(kept, self.centres.inputs)
        )
        schema = self.schema.keeping(kept)
        return replace(
            self, schema=schema, feature=feature, linear=linear, centres=centres, about=about
        )

    @cached_property
    def score_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """For each output, bounds below and above on any score."""
        low, high = self.bias.astype(np.int64), self.bias.astype(np.int64)
        if self.link in PER_TREE_LINKS:
            return low + self.values.min(), high + self.values.max()
        for leaves in np.split(self.leaf, self.roots[1:]):
            added = self.values[leaves[leaves >= 0]]
            low += added.min(axis=0)
            high += added.max(axis=0)
        reach = self.linear.largest_scores(self.schema.outputs) if self.linear else 0
        return low - reach, high + reach

    @cached_property
    def fingerprint(self) -> int:
        """32 bits that change with anything that changes an answer or the meaning of an input."""
        schema = msgspec.to_builtins(self.schema)
        schema.pop("source", None)
        schema.pop("normal", None)
        for feature in (*schema["features"], *schema.get("channels", ())):
            feature.pop("low", None)
            feature.pop("high", None)
        behaviour = [name for name in ARRAY_TYPES if name not in STATISTICS]
        return int(self.digest([schema], behaviour)[:8], 16)

    def digest(self, header: list[Any], arrays: Iterable[str] = ARRAY_TYPES) -> str:
        """SHA-256 of JSON values, the link, the terms, the threshold and the named arrays."""
        header = [*header, self.link, self.exponent, *self.weights]
        if self.linear:
            header.append({name: array.tolist() for name, array in vars(self.linear).items()})
        if self.schema.novelty:
            header += [self.threshold, self.centres and self.centres.as_json()]
        sha = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
        for name in arrays:
            array = getattr(self, name)
            if name == "upper":  # NaN has many bit patterns, and zero has two.
                array = array[~np.isnan(array)] + 0.0
            sha.update(array.size.to_bytes(8, "little"))
            sha.update(array.ravel().data)
        return sha.hexdigest()
