"""What the parts of the report say of a model's mistakes."""

import numpy as np
import pandas as pd
import pytest

import id3gen
from id3gen.data.loading import load_labelled
from id3gen.report.html import device_check
from id3gen.report.html.evidence import Evidence
from id3gen.report.html.page import page_of
from id3gen.report.html.parts import groups, recordings, regression, signal, worst_rows
from id3gen.report.options import ReportOptions
from tests.report import samples
from tests.report.samples import PENGUINS, trained
from tests.support import cli


def evidence(model, data):
    return Evidence(model, load_labelled(data, None, model.schema), None)


@pytest.mark.parametrize(
    "options", [{}, {"folds": 3}, {"label": "body_mass_g"}, {"group": "year", "algorithm": "cart"}]
)
def test_the_training_table_in_any_order_gives_the_held_out_answers(options):
    model = trained(**options)
    shuffled = (
        pd.read_csv(PENGUINS).dropna(subset=model.schema.label).sample(frac=1, random_state=0)
    )
    tested, held_out = evidence(model, shuffled).tested, model.about["holdout"]
    assert len(tested.rows) == held_out["rows"] and "trained without them" in tested.note
    loss = held_out["rmse"] ** 2 if "rmse" in held_out else 1 - held_out["accuracy"]
    assert tested.losses.mean() == pytest.approx(loss)


def test_of_a_large_table_a_sample_is_kept(monkeypatch):
    monkeypatch.setattr("id3gen.analysis.held_out_answers.MAX_ANSWER_BYTES", 80)
    model = id3gen.train(PENGUINS, label="body_mass_g")
    tested, whole = (evidence(m, PENGUINS).tested for m in (model, trained(label="body_mass_g")))
    assert tested.note.startswith(f"On a sample of {len(tested.rows)} of 103 held-out rows")
    assert 20 <= len(tested.rows) < 30
    pairs = [set(zip(t.rows.source_rows.rows, t.predicted, strict=True)) for t in (tested, whole)]
    assert pairs[0] < pairs[1]


def test_regression_finds_the_worst_range_and_the_worst_row(tmp_path):
    x = np.linspace(0, 60, 600).round(2)
    model = id3gen.train({"x": x[x < 50], "y": x[x < 50]}, label="y", task="regress")
    table = pd.DataFrame({"x": x + 0.01, "y": x})
    table.loc[3, "y"], table.loc[98, "y"] = np.nan, -20
    table.to_csv(tmp_path / "new.csv", index=False)
    known = evidence(model, tmp_path / "new.csv")
    shown = regression.context(known)
    assert (
        "largest where y is 50." in shown["leads"][0].text and "too low" in shown["leads"][0].text
    )
    name, rows, rmse, _, baseline = shown["rows"][-1]
    scores = id3gen.evaluate(model, tmp_path / "new.csv")
    assert (name, rows, rmse, baseline) == (
        "all",
        "599",
        f"{scores.rmse:.4g}",
        f"{scores.baseline:.4g}",
    )
    assert worst_rows.context(known)["rows"][0][:2] == ["100", "-20"]  # its line in the file


def test_the_worst_subject_and_recording_are_named_and_drawn():
    known = evidence(samples.window_model(), samples.mislabelled_recordings())
    subjects, takes = groups.context(known)["tables"]
    assert subjects["rows"][0][:2] == ["s1", "sway taken for shake"]
    assert takes["rows"][0][0] == "recording 5, subject s1"
    drawn = recordings.context(known)["recordings"][0]
    assert [band.name for band in drawn["strips"]["true"]] == ["shake", "sway"]
    assert [band.name for band in drawn["strips"]["predicted"]] == ["shake"]
    ((left, width),) = drawn["wrong"]
    assert left == pytest.approx(50, abs=3) and left + width == pytest.approx(100, abs=0.1)
    assert [text for _, text in drawn["ticks"]][-1] in ("6", "8") and drawn["unit"] == "seconds"


def test_importance_by_channel_and_band_points_at_the_signal():
    shown = signal.context(Evidence(samples.window_model(), None, None))
    assert (shown["facts"]["Window"], shown["facts"]["Rate"]) == ("32 samples, 0.64 s", "50 Hz")
    assert shown["panels"]["By channel"] == [("tilt", 1, "100%")]
    strongest = max(shown["panels"]["By frequency band"], key=lambda bar: bar[1])
    assert strongest[0] == "6.25 to 12.5 Hz"
    assert "not used: hum" in shown["note"]


def test_a_long_recording_shows_its_worst_stretch_and_adds_no_size():
    def page(length):
        table = samples.recordings(2, subjects=1, length=length).query("recording == 0").copy()
        table.loc[length - 2_000 : length - 1_500, "label"] = "shake"
        table.loc[length - 1_900 : length - 1_890, "tilt"] = np.nan
        known = evidence(samples.window_model(), table)
        assert any(width > 10 for _, width in recordings.context(known)["recordings"][0]["wrong"])
        return page_of(known)

    assert len(page(200_000)) < 1.1 * len(page(5_000))


def test_a_large_table_is_checked_in_part_and_says_so(monkeypatch):
    rows = evidence(trained(), PENGUINS).rows
    verdict, note = device_check.quick_verdict(trained(), rows, ReportOptions())
    assert (verdict.ok, verdict.rows, note) == (True, 344, "")
    monkeypatch.setattr(device_check, "WALKS", 0)
    monkeypatch.setattr(device_check, "MIN_VECTORS", 100)
    verdict, note = device_check.quick_verdict(trained(), rows, ReportOptions())
    assert verdict.ok and verdict.rows == 100 >= verdict.derived and "verify checks more" in note


def test_run_writes_the_report_of_a_model_that_does_not_fit(tmp_path):
    X = np.random.default_rng(0).random((30, 600))  # One row is more than an Uno's RAM.
    pd.DataFrame(X).add_prefix("x").assign(label=X[:, 0] > 0.5).to_csv(
        tmp_path / "wide.csv", index=False
    )
    ran = cli("run", "wide.csv", "--board", "uno", "--algorithm", "cart", cwd=tmp_path, code=2)
    assert "RAM" in ran.stderr
    assert "There is no verdict" in (tmp_path / "id3gen-out" / "wide.html").read_text("utf-8")
