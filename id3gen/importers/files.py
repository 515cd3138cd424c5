"""The model file formats, one record each. A file is parsed as data and never executed."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from id3gen.common import limits
from id3gen.common.errors import InputError
from id3gen.common.files import StrPath
from id3gen.importers.inputs.column_map import ColumnMap, identity_map
from id3gen.importers.libraries import lightgbm, xgboost
from id3gen.importers.source import SourceModel

MAX_FILE_BYTES = 500_000_000
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


@dataclass(frozen=True)
class FileFormat:
    library: str
    description: str  # with its article, for messages
    signature: bytes  # a regular expression that the content matches from its start
    # From the content, the boosting rounds to keep, and the number that stands for missing. A
    # format that has preprocessing also gives its map.
    read: Callable[[bytes, int | None, float | None], SourceModel | tuple[SourceModel, ColumnMap]]


def _read_onnx(
    content: bytes, iterations: int | None, _: float | None
) -> tuple[SourceModel, ColumnMap]:
    if iterations:
        raise InputError("--iterations is for XGBoost and LightGBM. ONNX has no boosting rounds.")
    if not find_spec("onnx"):
        raise InputError("reading ONNX needs the onnx package: pip install 'id3gen[onnx]'.")
    from id3gen.importers.libraries.onnx import reader

    return reader.read(content)


FORMATS = (
    FileFormat("XGBoost", "an XGBoost JSON model", rb'(?s)\s*\{.*?"learner"', xgboost.from_json),
    FileFormat(
        "XGBoost", "an XGBoost UBJSON model", rb"\{(L\0{7}|[Ui])\x07learner", xgboost.from_ubjson
    ),
    FileFormat("LightGBM", "a LightGBM text model", rb"tree\r?\n", lightgbm.from_file),
    # Protocol Buffers: the field ir_version, and then one of those that may follow it.
    FileFormat(
        "ONNX", "an ONNX model", rb"\x08[\x01-\x7f][\x12\x1a\x22\x28\x32\x3a\x42]", _read_onnx
    ),
)

_UNPICKLE = (
    "which can run any code when it is loaded, so id3gen never opens one. If you trust it, load "
    "it in Python and call id3gen.convert(estimator, X)"
)
_SAVE_JSON = "Save it with model.save_model('model.json')"
# The signatures of files that users may take for a model file, and what to tell them.
REFUSED_FORMATS = {
    rb"\x80[\x02-\x05]|c[\w.]+\n\w+\n[pq]|\([dl]p0|[]}]q\x00": f"a pickle, {_UNPICKLE}",
    rb"\x1f\x8b|\x78[\x01\x5e\x9c\xda]|BZh|\xfd7zXZ|\x5d\x00\x00|\x04\x22\x4d\x18": (
        f"compressed. Unpack it, unless it is from joblib: that is a pickle, {_UNPICKLE}"
    ),
    rb"binf": f"in the binary format of XGBoost 1. {_SAVE_JSON}",
    rb"CBM1": "in CatBoost's own format. Save it with model.save_model('model.onnx', 'onnx')",
    rb'\s*\[\s*\{\s*"nodeid"|booster\[0\]': f"an XGBoost dump, with no base score. {_SAVE_JSON}",
    rb'\s*\{\s*"name":\s*"tree"': "a LightGBM dump. Save it with booster.save_model('model.txt')",
    rb'\s*\{\s*"format":\s*"id3gen': "an id3gen model already. Use it as it is",
}


def read_source(
    path: StrPath, iterations: int | None, missing: float | None
) -> tuple[SourceModel, ColumnMap]:
    content = _content(path)
    file_format = _detect_format(path, content)
    try:
        read = file_format.read(content, iterations, missing)
        return read if isinstance(read, tuple) else (read, identity_map(read))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except DAMAGE as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else reason
        raise InputError(
            f"{path} is a damaged {file_format.library} model: {reason.rstrip('.')}. Save it again."
        ) from None


def _detect_format(path: StrPath, content: bytes) -> FileFormat:
    for signature, explanation in REFUSED_FORMATS.items():
        if re.match(signature, content[:200]):
            raise InputError(f"{path} is {explanation}.")
    for file_format in FORMATS:
        if re.match(file_format.signature, content):
            return file_format
    raise InputError(
        f"{path} is neither {' nor '.join(known.description for known in FORMATS)}. Write one "
        "with the library's save_model, or use id3gen.convert in Python."
    )


def _content(path: StrPath) -> bytes:
    try:
        size = Path(path).stat().st_size
        limits.check_limit(size, MAX_FILE_BYTES, f"bytes in {path}", "Use fewer or smaller trees.")
        with Path(path).open("rb") as file:  # A pipe has no size, so the read is bounded too.
            return file.read(size or MAX_FILE_BYTES).removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
