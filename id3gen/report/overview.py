"""What is printed about a model that has just been trained."""

from id3gen.common.options import flag
from id3gen.model import describe
from id3gen.model.model import Model
from id3gen.report.metrics import columns, score_line
from id3gen.report.novelty import how_it_scores
from id3gen.training.metrics import stored_scores

TREE_LINES = 40
SETTINGS_SHOWN = 10


def overview(model: Model) -> str:
    """The search that led to it, the tree, and its scores."""
    parts = [_tuning(model)] if "tuning" in model.about else []
    if model.origin == "budget" and not model.schema.novelty:
        from id3gen.report.frontier import frontier_text

        parts.append(frontier_text(model))
    parts.append("\n".join([f"{model.schema.label}: {describe.summary(model)}", *_tree(model)]))
    if model.schema.novelty:
        parts.append("\n".join([how_it_scores(model), *_cost(model)]))
    return "\n\n".join(filter(None, [*parts, "\n".join(_scores(model))]))


def _cost(model: Model) -> list[str]:
    if not (frontier := model.about.get("frontier")):
        return []
    (point,) = frontier["points"]
    flash = f"{'' if frontier['linked'] else 'at most '}{point['flash']:,} bytes of flash"
    time = f", and at most {point['cycles']:,} {frontier['unit']} (proven)"
    return [f"On {frontier['board']} it takes {flash}{time * frontier.get('proven', False)}."]


def _tree(model: Model) -> list[str]:
    """A single tree to the greatest depth that fits a screen."""
    if not model.is_single_tree:
        return []
    whole = describe.outline(model, max_lines=TREE_LINES)
    if len(whole) <= TREE_LINES:
        return whole
    top = describe.outline(model, max_depth=1, max_lines=TREE_LINES)
    for depth in range(2, TREE_LINES):
        deeper = describe.outline(model, max_depth=depth, max_lines=TREE_LINES)
        if len(deeper) > TREE_LINES:
            break
        top = deeper
    return [*top, "(`id3gen show` prints the whole tree.)"]


def _scores(model: Model) -> list[str]:
    about, lines = model.about, []
    if about.get("auto"):
        compared = ", ".join(f"{name} {value:.3f}" for name, value in about["auto"].items())
        lines.append(f"Chose {about['algorithm']} by cross-validation: {compared}")
    if about.get("out_of_bag") is not None:
        lines.append(f"Out-of-bag {model.schema.task.metric.name} {about['out_of_bag']:.4g}")
    if scores := stored_scores(model):
        lines.append(score_line(scores))
        if (metric := about.get("metric")) and "held_out" in metric:
            raised = metric.get("false_alarms")
            alarms = "" if raised is None else f", with {raised:.2%} false alarms"
            lines.append(f"Held-out {metric['name']}: {metric['held_out']:.3f}{alarms}")
        lines.append("That is from training again without those rows. The saved model used all.")
    return lines


def _tuning(model: Model) -> str:
    trials = model.about["tuning"]
    rows = [
        [
            " ".join(f"{flag(k)} {v}" for k, v in trial["options"].items() if v is not None)
            or "(defaults)",
            f"{trial['score']:.4g}",
            f"{trial['spread']:.2g}",
            f"{trial['nodes']:,}",
        ]
        for trial in trials[:SETTINGS_SHOWN]
    ]
    title = f"best of {len(trials):,} by cross-validation"
    metric, window = model.about.get("metric"), model.schema.window
    usual = "F1" if window and window.trigger else model.schema.task.metric.name
    return columns([[title, metric["name"] if metric else usual, "+/-", "nodes"], *rows])
