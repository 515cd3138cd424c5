import numpy as np
import pytest
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.linear_model import Ridge
from xgboost import XGBClassifier

import id3gen
from id3gen import InputError
from tests.support import cli

WINDOW = 16


@pytest.fixture(scope="module")
def signal():
    """Raw samples, a window model of them, its features, and a class number for each window."""
    rng = np.random.default_rng(0)
    kinds = np.arange(120) // 10 % 3
    spread = np.repeat(1 + kinds / 2, WINDOW)
    samples = {name: (rng.normal(size=len(spread)) * spread).round(3) for name in ("x", "y")}
    options = {"window": WINDOW, "hop": WINDOW, "algorithm": "cart", "alpha": 0}
    windows = id3gen.train(samples, np.repeat(kinds, WINDOW), **options)
    return samples, windows, windows.features_of(samples), kinds


def test_an_estimator_answers_from_raw_samples(signal):
    samples, windows, features, kinds = signal
    labels = np.array(["calm", "busy", "wild"])[kinds]
    forest = RandomForestClassifier(3, max_depth=2, random_state=0).fit(features, labels)
    model = id3gen.convert(forest, samples, features_of=windows)
    assert (model.predict(samples) == forest.predict(features)).all()
    assert id3gen.verify(model, samples).ok

    ridge = Ridge().fit(features, kinds)
    model = id3gen.convert(ridge, samples, features_of=windows)
    errors = np.abs(model.predict(samples) - ridge.predict(features))
    assert errors.max() <= model.about["conversion"]["error_bound"]

    detector = IsolationForest(n_estimators=3, random_state=0).fit(features)
    model = id3gen.convert(detector, samples, features_of=windows)
    assert ((model.predict(samples) == "anomaly") == (detector.predict(features) < 0)).all()


def test_a_file_from_the_command_line(signal, tmp_path):
    samples, windows, features, kinds = signal
    boosted = XGBClassifier(n_estimators=2, n_jobs=1).fit(features, kinds)
    boosted.save_model(tmp_path / "boosted.ubj")
    windows.save(tmp_path / "windows.json")
    command = "import", "boosted.ubj", "--features-of", "windows.json"
    cli(*command, "-o", "windows.json", cwd=tmp_path, code=2)
    cli(*command, cwd=tmp_path)
    assert (
        id3gen.load(tmp_path / "model.json").predict(samples) == boosted.predict(features)
    ).all()


def test_refusals(signal):
    samples, windows, features, kinds = signal
    ridge = Ridge().fit(features[:, 1:], kinds)
    with pytest.raises(InputError, match="Fit it to all of that model's features_of"):
        id3gen.convert(ridge, samples, features_of=windows)
    with pytest.raises(InputError, match="trained with --window"):
        id3gen.convert(ridge, samples, features_of=id3gen.convert(ridge, features[:, 1:]))
