"""The same fitted model as C from each generator, behind one function `subject`."""

import copy
import sys
from pathlib import Path

import numpy as np

from benchmarks.code_comparison.measuring import C_TYPES, Program
from id3gen.codegen.c.header import render_header
from id3gen.codegen.form import CodeForm
from id3gen.model.model import Model

PEERS = ("emlearn inline", "emlearn inline, mended", "emlearn loadable", "micromlgen", "m2cgen")
LARGEST_FLASH = 256 * 1024
LARGEST_AVR_OBJECT = 32_767


def ours(model: Model, dtype: str, form: CodeForm | str) -> Program:
    header = render_header(model, "model", form)
    return wrapped(header, dtype, "return model_predict_array(readings);")


def peer(name: str, estimator, rows: np.ndarray, soft: bool, board: str) -> Program | None:
    """None where the generator cannot do the job, or no board could hold its output."""
    sys.setrecursionlimit(100_000)
    dtype, classes = str(rows.dtype), len(estimator.classes_)
    leaves = sum(tree.get_n_leaves() for tree in trees_of(estimator))
    if name == "emlearn inline":
        return _emlearn(estimator, "inline", dtype, soft, rows.shape[1])
    if name == "emlearn inline, mended":
        if dtype == "float32":
            return None
        return _emlearn(_with_integer_thresholds(estimator), "inline", dtype, soft, rows.shape[1])
    if name == "emlearn loadable":
        too_large = board != "microbit" and 7 * leaves > LARGEST_AVR_OBJECT
        if dtype == "float32" or too_large:  # It reads only int16.
            return None
        return _emlearn(estimator, "loadable", "int16", soft, rows.shape[1])
    if name == "micromlgen":
        return None if soft else _micromlgen(estimator, dtype)
    room = LARGEST_FLASH if board == "microbit" else 2 * LARGEST_AVR_OBJECT
    return _m2cgen(estimator, dtype, classes) if 4 * classes * leaves < room // 2 else None


def wrapped(code: str, dtype: str, body: str, file: str = "subject.c", flags=()) -> Program:
    linkage = 'extern "C" ' * file.endswith(".cpp")
    subject = f"{linkage}int subject(const {C_TYPES[dtype]} *readings) {{ {body} }}\n"
    sources = {"model.h": code, file: f'#include <stdint.h>\n#include "model.h"\n{subject}'}
    return Program(sources, dtype, flags)


def trees_of(estimator) -> list:
    return getattr(estimator, "estimators_", [estimator])


def _with_integer_thresholds(estimator):
    """emlearn writes `x <= 2.5` as `x < 2`. Given 3 for 2.5, it gets whole numbers right."""
    mended = copy.deepcopy(estimator)
    for tree in trees_of(mended):
        tree.tree_.threshold[:] = np.floor(tree.tree_.threshold) + 1
    return mended


def _flags(dtype: str) -> tuple[str, ...]:
    """Float constants spare float inputs a double; doubles let gcc compare integers as such."""
    return ("-w", "-fsingle-precision-constant") if dtype == "float32" else ("-w",)


def _emlearn(estimator, method: str, dtype: str, soft: bool, inputs: int) -> Program:
    import emlearn

    converted = emlearn.convert(estimator, method=method, dtype=C_TYPES[dtype], leaf_bits=8 * soft)
    code = converted.save(name="model", include_proba=False)
    body = f"return (int)model_predict(readings, {inputs});"
    return wrapped(code, dtype, body, flags=("-w", f"-I{Path(emlearn.includedir)}"))


def _micromlgen(estimator, dtype: str) -> Program:
    import micromlgen

    code = micromlgen.port(estimator, classname="Model").replace("#include <cstdarg>", "")
    code = code.replace("float *x", f"const {C_TYPES[dtype]} *x")
    body = "return Eloquent::ML::Port::Model().predict(readings);"
    return wrapped(code, dtype, body, "subject.cpp", _flags(dtype))


def _m2cgen(estimator, dtype: str, classes: int) -> Program:
    import m2cgen

    code = m2cgen.export_to_c(estimator).replace("double * input", f"const {C_TYPES[dtype]} *input")
    body = (
        f"float out[{classes}]; int best = 0; score(readings, out);"
        f"for (int c = 1; c < {classes}; c++) if (out[c] > out[best]) best = c;"
        "return best;"
    )
    return wrapped(code.replace("double", "float"), dtype, body, flags=_flags(dtype))
