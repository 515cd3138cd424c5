"""Code that is partly comparisons and partly a table."""

import numpy as np
import pytest

from id3gen.codegen.form import ANY_CHIP, PORTABLE, CodeForm
from id3gen.codegen.inline.hot_paths import HotPaths
from tests.codegen.compiling import check_on_host, check_syntax
from tests.codegen.shapes import every_kind, grown, ladder, schema_of


def ensembles():
    return [
        grown(schema_of(5, "int16", classes), 6, 9, leaves=leaves)[0]
        for classes, leaves in ((2, "class"), (4, "class"), (2, "logit"), (5, "shares"), (0, ""))
    ]


@pytest.mark.parametrize(
    ("first", "share", "target"), [(0, 0, ANY_CHIP), (2, 0.1, PORTABLE), (1, 0.6, ANY_CHIP)]
)
def test_any_division_gives_the_models_answers(tmp_path, first, share, target):
    def form(model):
        paths = HotPaths(model, 5000, is_avr=True)
        return CodeForm("speed", target, paths.division(int(share * len(paths.steps))))

    models = [m for m in every_kind()[first::3] if m.has_trees and not m.schema.window] + [
        *ensembles(),
        ladder(9, 3),
    ]
    cases = check_on_host(tmp_path, models, form, count=200, flags=[])
    check_syntax(tmp_path, cases, ["avr-gcc"])
    divided = [(tmp_path / f"{case.name}.h").read_text() for case in cases]
    assert sum("_trees_rest(" in text for text in divided) > len(models) / 2


def test_the_most_visited_splits_become_comparisons_first():
    model = grown(schema_of(8, "uint8", 9), 60)[0]
    model.rows[:] = np.random.default_rng(0).integers(1, 100, len(model.rows))
    paths = HotPaths(model, 5000)
    graph = paths.whole.top
    visits = [graph.visits[step.node] for step in paths.steps]
    assert len(visits) == graph.size
    assert sum(visits[:15]) > 0.9 * sum(sorted(visits)[-15:])
