"""Centres for each class of a classifier, by which it can answer unknown."""

from dataclasses import replace

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.learn.anomaly.detector import MAX_ROWS
from id3gen.learn.anomaly.kmeans import Points, shared_centres
from id3gen.learn.anomaly.scales import TYPICAL_GAP, as_numbers, readable_inputs, rescaled, scaled
from id3gen.learn.linear.blas import single_threaded
from id3gen.learn.linear.elimination import rank_inputs
from id3gen.learn.linear.ridge import moments_of
from id3gen.learn.linear.scaling import MAX_Z_SCORE
from id3gen.model.centres import MAX_DOUBT, Centres
from id3gen.model.model import Model

L2, MAX_RANKED = 0.2, 300
ROWS_PER_CENTRE = 16
DOUBT_SHARE = 0.6  # of the mean distance, which a tie between two classes adds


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


def class_scales(rows: Dataset, inputs: list[int]) -> Centres:
    """Scales that every fit to some of these rows can share, so that their scores compare."""
    no_drift = np.zeros(len(rows.schema.features))
    return rescaled(scaled(rows.schema, rows.X, inputs), rows, rows.X, rows.y, no_drift)


def class_centres(
    scales: Centres, rows: Dataset, per_class: int, sure_margin: int, seed: int
) -> Centres:
    """k-means in each class. A class with too few rows repeats its centres."""
    rng = np.random.default_rng(seed)
    levels = as_numbers(scales.levels(rows.schema, rows.X))
    coordinates = np.zeros((rows.schema.outputs, per_class, len(scales.inputs)))
    total = 0.0
    for number in np.unique(rows.y):
        own = levels[rows.y == number]
        found = shared_centres(own, max(min(per_class, len(own) // ROWS_PER_CENTRE), 1), rng)
        coordinates[number] = found[np.arange(per_class) % len(found)]
        total += Points(own).distances(found).min(axis=1).sum()
    centres = replace(
        scales,
        coordinates=coordinates.reshape(-1, len(scales.inputs)),
        offsets=np.zeros(rows.schema.outputs * per_class),
        sure_margin=sure_margin,
    )
    steps = sure_margin >> centres.doubt_shift
    weight = max(round(DOUBT_SHARE * total / len(rows) / steps), 1) if steps else 0
    return replace(centres, doubt_weight=min(weight, MAX_DOUBT))


def usual_margin(classifier: Model, rows: Dataset) -> int:
    """By which the best class leads the next. It is 0 for a single tree, which gives no scores."""
    if classifier.is_single_tree:
        return 0
    scores = classifier.scores(rows.select_features(classifier.schema).X)
    second, best = np.sort(scores, axis=1)[:, -2:].T
    return int(np.median(best - second))
