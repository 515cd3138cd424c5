"""id3gen: a decision-tree compiler for microcontrollers."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that `id3gen --help` does not wait for NumPy.
_HOMES = {
    "DeviceError": "model.errors",
    "Id3genError": "model.errors",
    "InputError": "model.errors",
    "MismatchError": "device.verdict",
    "Model": "model.model",
    "OutOfDateError": "codegen.output",
    "convert": "importers.convert",
    "diagnose": "report.diagnosis",
    "evaluate": "search.evaluation",
    "explain": "report.explanation",
    "flash": "device.flashing",
    "generate": "codegen.output",
    "import_model": "importers.convert",
    "load": "model.storage",
    "predict": "report.predictions",
    "record": "device.recording",
    "show": "report.views",
    "train": "search.training",
    "tune": "search.tuning",
    "verify": "device.verification",
    "write_report": "report.page",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'id3gen' has no attribute {name!r}")
    return getattr(import_module(f"id3gen.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
