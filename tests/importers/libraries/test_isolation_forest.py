import numpy as np
import pytest
from sklearn.ensemble import IsolationForest

import id3gen
from tests.importers.agreement import numbers, on_thresholds


# With 201 rows the cut is exactly one row's score.
@pytest.mark.parametrize("options", [{}, {"contamination": 0.1, "max_features": 3}])
def test_decisions_and_scores_are_the_forests(options):
    X = numbers(201, with_nan=True)[0]
    forest = IsolationForest(n_estimators=8, max_samples=64, random_state=0, **options).fit(X)
    model = id3gen.convert(forest, X)
    rows = np.vstack([X, on_thresholds(model, X), numbers(seed=1)[0]])
    assert (model.predict(rows) == np.where(forest.predict(rows) < 0, "anomaly", "normal")).all()
    scores = np.ldexp(model.anomaly_score(rows).astype(float), model.exponent)
    errors = np.abs(scores - np.log2(forest.score_samples(rows) / forest.offset_))
    assert errors.max() <= model.about["conversion"]["score_error_bound"] < 1e-3
