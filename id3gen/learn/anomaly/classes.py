"""Centres for each class of a classifier, by which it can answer unknown."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from id3gen.data.dataset import Dataset
from id3gen.learn.anomaly.detector import MAX_ROWS
from id3gen.learn.anomaly.kmeans import Points, shared_centres
from id3gen.learn.anomaly.scales import TYPICAL_GAP, as_numbers, readable_inputs, rescaled, scaled
from id3gen.learn.linear.blas import single_threaded
from id3gen.learn.linear.elimination import rank_inputs
from id3gen.learn.linear.ridge import moments_of
from id3gen.learn.linear.scaling import MAX_Z_SCORE
from id3gen.model.centres import MAX_DOUBT, MAX_GAIN, UNIT_GAIN
from id3gen.model.model import Model
from id3gen.model.validate import validate

L2, MAX_RANKED = 0.2, 300
ROWS_PER_CENTRE = 16
# Gains bring the mean distance of each centre's rows to this, so that the scores of classes, and
# of models with other inputs, compare.
USUAL_SCORE = 1_024
PRIOR_ROWS = 4  # A centre's mean distance is shrunk towards that of all, as if by so many rows.
LEAST_SQUARED_GAP = 2  # Rounding to levels alone leaves nearly so much.
DOUBT_SHARE = 0.5  # of the usual score, which a tie between two classes adds


@single_threaded
def ranked_inputs(classifier: Model, rows: Dataset) -> list[int]:
    """Its inputs, those first that a ridge fit of the classes would keep longest."""
    used = set(classifier.used_features)
    inputs = sorted(readable_inputs(rows.schema), key=lambda index: index not in used)
    scales = scaled(rows.schema, rows.X, inputs[:MAX_RANKED])
    levels = np.nan_to_num(as_numbers(scales.levels(rows.schema, rows.X)))
    z_scores = (levels / TYPICAL_GAP).clip(-MAX_Z_SCORE, MAX_Z_SCORE)
    moments = moments_of(z_scores, np.eye(rows.schema.outputs)[rows.y], np.ones(len(rows)))
    return scales.inputs[rank_inputs(moments, L2, np.ones(len(scales.inputs)).take)].tolist()


def sample_of(rows: Dataset, seed: int) -> Dataset:
    """Few enough rows to cluster, with about as many of a rare class as there were."""
    order = np.random.default_rng(seed).permutation(len(rows))
    order = order if rows.weights is None else order[rows.weights[order] > 0]
    most = max(MAX_ROWS // rows.schema.outputs, 4 * ROWS_PER_CENTRE)
    by_class = [order[rows.y[order] == number][:most] for number in range(rows.schema.outputs)]
    return rows.take(np.sort(np.concatenate(by_class)))


def with_unknown(
    classifier: Model, rows: Dataset, inputs: list[int], per_class: int, seed: int
) -> Model:
    """The classifier with centres in these inputs. Its threshold is still to be set."""
    schema, rng = rows.schema, np.random.default_rng(seed)
    scales = rescaled(scaled(schema, rows.X, inputs), rows, rows.X, rows.y)
    levels = as_numbers(scales.levels(schema, rows.X))
    coordinates = np.zeros((schema.outputs, per_class, len(inputs)))
    sums, sizes = np.zeros((2, schema.outputs, per_class))
    for number in np.unique(rows.y):
        own = levels[rows.y == number]
        found = shared_centres(own, max(min(per_class, len(own) // ROWS_PER_CENTRE), 1), rng)
        distances = Points(own).distances(found)
        nearest, repeated = distances.argmin(axis=1), np.arange(per_class) % len(found)
        coordinates[number] = found[repeated]
        sums[number] = np.bincount(nearest, distances.min(axis=1), len(found))[repeated]
        sizes[number] = np.bincount(nearest, minlength=len(found))[repeated]
    usual = (sums + PRIOR_ROWS * sums.sum() / sizes.sum()) / (sizes + PRIOR_ROWS)
    gains = UNIT_GAIN * USUAL_SCORE / (usual.ravel() + LEAST_SQUARED_GAP * len(inputs))
    centres = replace(
        scales,
        coordinates=coordinates.reshape(-1, len(inputs)),
        offsets=np.zeros(len(gains)),
        gains=np.rint(gains).clip(1, MAX_GAIN),
        sure_margin=_usual_margin(classifier, rows),
    )
    if steps := centres.sure_margin >> centres.doubt_shift:
        weight = min(max(round(DOUBT_SHARE * USUAL_SCORE / steps), 1), MAX_DOUBT)
        centres = replace(centres, doubt_weight=weight)
    schema = structs.replace(classifier.schema, novelty="unknown")
    return validate(replace(classifier, schema=schema, centres=centres))


def _usual_margin(classifier: Model, rows: Dataset) -> int:
    """0 for a single tree, whose code gives no scores."""
    if classifier.is_single_tree:
        return 0
    second, best = np.sort(classifier.scores(rows.X), axis=1)[:, -2:].T
    return int(np.median(best - second))
