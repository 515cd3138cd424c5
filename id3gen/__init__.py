"""id3gen: a decision-tree compiler for microcontrollers.

`train` or `convert` makes a `Model`, `generate` writes it as C, and `verify` checks that C on an
emulated or real board.
"""

from typing import TYPE_CHECKING, Any

from id3gen.common import notebook as _notebook
from id3gen.common.errors import DeviceError, Id3genError, InputError

if TYPE_CHECKING:
    from id3gen.api.functions import (
        convert,
        diagnose,
        evaluate,
        explain,
        flash,
        generate,
        import_model,
        load,
        predict,
        record,
        show,
        train,
        tune,
        verify,
        write_report,
    )
    from id3gen.api.types import (
        About,
        ClassScore,
        Finding,
        Flashed,
        Labels,
        LowScoreError,
        MismatchError,
        Model,
        OutOfDateError,
        Recording,
        Rows,
        Scores,
        Verdict,
    )
else:
    # Names load on first use, so that `id3gen --help` does not wait for NumPy. Type checkers must
    # not see this function, or they would accept any misspelt name.
    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'id3gen' has no attribute {name!r}")
        if name.islower():
            from id3gen.api import functions

            return getattr(functions, name)
        if name == "Model":  # A program that only predicts should not load the device tools.
            from id3gen.model.model import Model

            return Model
        from id3gen.api import types

        return getattr(types, name)


__all__ = [
    "About",
    "ClassScore",
    "DeviceError",
    "Finding",
    "Flashed",
    "Id3genError",
    "InputError",
    "Labels",
    "LowScoreError",
    "MismatchError",
    "Model",
    "OutOfDateError",
    "Recording",
    "Rows",
    "Scores",
    "Verdict",
    "convert",
    "diagnose",
    "evaluate",
    "explain",
    "flash",
    "generate",
    "import_model",
    "load",
    "predict",
    "record",
    "show",
    "train",
    "tune",
    "verify",
    "write_report",
]


def __dir__() -> list[str]:
    return __all__


def _model_html(model: "Model") -> str:
    from id3gen.report.html.notebook import model_html

    return model_html(model)


_notebook.model_html = _model_html
