import numpy as np
import pytest
from sklearn.metrics import accuracy_score, r2_score

from id3gen.learn.compact.objectives import OBJECTIVES
from id3gen.learn.compact.to_model import to_model
from id3gen.learn.exact.tasks import TREE_TASKS
from tests.learn.compact.test_ensemble import REFITTED, grower, mixed_table


def test_every_task_that_trees_learn_has_an_objective():
    assert OBJECTIVES.keys() == TREE_TASKS.keys()


@pytest.mark.parametrize("size_limit", [0, 300])
@pytest.mark.parametrize(("classes", "metric"), [(0, r2_score), (2, accuracy_score)])
def test_row_scores_average_to_the_exported_models_metric(classes, metric, size_limit):
    dataset = mixed_table(1, classes)
    ensemble = grower(dataset, REFITTED).resize(size_limit)
    data, model = ensemble.data, to_model(ensemble)
    scores = data.objective.row_scores(ensemble.outputs(data.binning.bins), dataset.y)
    answers = model.answers(dataset.X)
    predictions = answers if classes else np.ldexp(answers, model.exponent)
    assert scores.mean() == pytest.approx(metric(dataset.y, predictions), abs=1e-6)
