"""How a model, its scores and its verdict look in a notebook."""

from id3gen.device.verify.verdict import Verdict
from id3gen.model import describe
from id3gen.model.model import Model
from id3gen.report.diagnosis.diagnosis import diagnose
from id3gen.report.html.parts.device import verdict_rows
from id3gen.report.markup import markup
from id3gen.report.metrics import columns, score_line, scores_text
from id3gen.report.tabled_text import Grid, joined, tabled
from id3gen.report.views import pictures
from id3gen.training.metrics import Scores, stored_scores

WIDTH = 1_000


def model_html(value: Model | Scores | Verdict) -> str:
    """A model, or what was measured of one."""
    if isinstance(value, Model):
        return _model(value)
    if isinstance(value, Scores):
        return joined([_scores(value), _importance(value)])._repr_html_()
    rows = Grid(verdict_rows(value), figures=range(0), has_heading=False)
    return tabled(str(value), value.headline, rows)._repr_html_()


def _scores(scores: Scores) -> str:
    if scores.rmse is None:
        return scores_text(scores)
    figures = scores.rmse, scores.mae, scores.r2, scores.baseline
    cells = ["-" if figure is None else f"{figure:.4g}" for figure in figures]
    return joined([score_line(scores), columns([["RMSE", "MAE", "R2", "baseline RMSE"], cells])])


def _importance(scores: Scores) -> str:
    ranked = sorted((scores.importance or {}).items(), key=lambda pair: -pair[1])
    rows = [[name, f"{loss:.3g}"] for name, loss in ranked]
    return columns([["feature", "worse by, if shuffled"], *rows]) if rows else ""


def _model(model: Model) -> str:
    """The top of the first tree, the score and the diagnosis, with no script or style sheet."""
    scores = stored_scores(model)
    lines = [*([score_line(scores)] if scores else []), *map(str, diagnose(model))]
    if not model.has_trees:
        lines.insert(0, describe.summary(model))
    picture = pictures.overview(model, WIDTH) if model.has_trees else ""
    return markup("report/notebook.html.j2", picture=picture, lines=lines)
