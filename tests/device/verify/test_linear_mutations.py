"""The derived vectors notice any change to the linear term."""

import re
from dataclasses import replace

import numpy as np
import pytest

import id3gen
from id3gen.analysis.vectors import model_vectors
from id3gen.device.toolchain.harness import Header
from id3gen.device.verify.verdict import MismatchError
from tests.codegen.shapes import with_linear
from tests.device.bench import need_board
from tests.random_models import random_linear_model, random_records


def mutants(model):
    for name in ("exponents", "zeros", "weights"):
        for place in np.ndindex(getattr(model.linear, name).shape):
            for step in (-1, 1):
                changed = getattr(model.linear, name).copy()
                changed[place] += step
                yield replace(model, linear=replace(model.linear, **{name: changed}))


@pytest.mark.parametrize("seed", range(25))
def test_a_change_that_any_probe_shows_changes_a_score_of_the_vectors(seed):
    model = random_linear_model(seed)
    vectors, probes = map(
        model.schema.from_records, (model_vectors(model), random_records(model, 3000, seed=1))
    )
    scores = model.scores(vectors)
    for mutant in mutants(model):
        if np.array_equal(mutant.scores(vectors), scores):
            assert np.array_equal(mutant.scores(probes), model.scores(probes))


@pytest.mark.parametrize(("kind", "classes", "trees"), [("float32", 2, 0), ("int16", 4, 3)])
def test_the_class_alone_shows_every_change(kind, classes, trees):
    """A board may have no room for `scores`."""
    model = with_linear(kind, classes, 8, trees)
    vectors = model.schema.from_records(model_vectors(model))
    answers = model.answers(vectors)
    assert not [m for m in mutants(model) if np.array_equal(m.answers(vectors), answers)]


def test_a_changed_byte_of_its_tables_never_passes_on_the_emulator(tmp_path, vectors_alone):
    need_board("microbit")
    model, path = with_linear("float32", 3, 1, 0), tmp_path / "changed.h"
    text = Header.generated(model, "size").text
    tables = re.search(r"model_linear_rows\[.*?model_linear_weights\[.*?\};", text, re.DOTALL)
    places = list(re.compile(r"0x\w\w").finditer(text, *tables.span()))
    assert len(places) >= 7
    assert id3gen.verify(model).ok
    for place in places:
        path.write_text(f"{text[: place.start()]}{int(place[0], 16) ^ 1}{text[place.end() :]}")
        with pytest.raises(MismatchError):
            id3gen.verify(model, code=path)
