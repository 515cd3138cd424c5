"""The files of an Arduino library or a CMake component, by their paths inside its folder."""

from typing import Any

import numpy as np

from id3gen.codegen.c.extractors import EXTRACTOR_CODE
from id3gen.codegen.c.filters import render_c
from id3gen.codegen.c.header import render_pair
from id3gen.codegen.c.names import c_names
from id3gen.codegen.c.provenance import Provenance
from id3gen.codegen.form import CodeForm
from id3gen.model.extractors import extractor_of
from id3gen.model.model import Model
from id3gen.model.schema import Feature

LIBRARY_VERSION = "1.0.0"


def arduino_library(
    model: Model, name: str, form: CodeForm, provenance: Provenance
) -> dict[str, str]:
    names = c_names(model.schema, name)
    header, code = render_pair(model, name, form, f"{names.prefix}.h", provenance)
    about = {"names": names, "version": LIBRARY_VERSION, "fingerprint": f"{model.fingerprint:08x}"}
    about["entry_point"] = extractor_of(model.schema).entry_point
    sketch = EXTRACTOR_CODE[extractor_of(model.schema).name].sketch
    example = render_c(f"bundles/{sketch}.ino.j2", **_example(model, name))
    return {
        f"src/{names.prefix}.h": header,
        f"src/{names.prefix}.c": code,
        f"examples/{sketch}/{sketch}.ino": example,
        "library.properties": render_c("bundles/library.properties.j2", **about),
        "library.json": render_c("bundles/library.json.j2", **about),
    }


def cmake_component(
    model: Model, name: str, form: CodeForm, provenance: Provenance
) -> dict[str, str]:
    names = c_names(model.schema, name)
    header, code = render_pair(model, name, form, f"{names.prefix}.h", provenance)
    return {
        f"include/{names.prefix}.h": header,
        f"{names.prefix}.c": code,
        "CMakeLists.txt": render_c("bundles/CMakeLists.txt.j2", names=names),
        "zephyr/module.yml": render_c("bundles/module.yml.j2", names=names),
    }


def _example(model: Model, name: str) -> dict[str, Any]:
    """Typical readings, and the answer to them or to a window full of them."""
    extractor = extractor_of(model.schema)
    given = extractor.input_schema(model.schema)
    features, names = given.features, c_names(given, name)
    row = [_typical(feature) for feature in features]
    literals = [
        codes[0] if codes else f"{value!r}f" if feature.is_float else str(value)
        for feature, codes, value in zip(features, names.codes, row, strict=True)
    ]
    matrix = np.array([row], given.matrix_dtype)
    matrix = EXTRACTOR_CODE[extractor.name].example_features(model.schema, matrix)
    answer = model.decode(model.answers(matrix))[0]
    readings = zip(names.fields, literals, strict=True)
    return {"model": model, "names": names, "readings": readings, "answer": answer}


def _typical(feature: Feature) -> float:
    """The first category, or the middle of the training range."""
    middle = 0.0 if feature.is_categorical else ((feature.low or 0) + (feature.high or 0)) / 2
    if feature.is_float:
        return float(f"{middle:.4g}") if 1e-30 < abs(middle) < 1e30 else 0.0
    return int(np.clip(middle, *feature.bounds))
