"""C identifiers for a model's fields, categories and classes: legal, readable and distinct."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import resources

from id3gen.model.schema import Feature, Schema
from id3gen.model.tasks import Link

MAX_WORD_LENGTH = 40
SYMBOLS = {"<=": "le", ">=": "ge", "<": "lt", ">": "gt", "+": "plus", "%": "percent"}
# What the templates define after the macro prefix. No category or class may take these.
TEMPLATE_MACROS = (
    "ANOMALY_THRESHOLD "
    "CLASS_COUNT INPUT_COUNT TREE_COUNT LABEL_SIZE MAX_STEPS READ_BYTE FLASH_DATA FLASH_PAGE "
    "AVR_GCC OPTIMIZED_FOR_SPEED "
    "NAN_ABOVE NAN_BELOW NAN_NEVER WINDOW_SIZE WINDOW_HOP WINDOW_LIMIT WINDOW_SMOOTH WINDOW_SHARED"
)
# The names that windows.h defines as something that is no name. They are fine without it.
WINDOWS_MACRO = re.compile(
    r"(chx|cmb|ctl|edt|frm|grp|ico|lst|psh|rad|rct|scr|stc)\d\d?|cdecl|environ|exception_info"
    r"|h_addr|h_errno|hyper|interface|s_(addr|host|imp|impno|lh|net)|sys_errlist|sys_nerr"
)


@dataclass(frozen=True)
class CNames:
    prefix: str  # of types and functions
    macro: str  # of constants
    fields: tuple[str, ...]  # in column order, as are the next three
    types: tuple[str, ...]
    codes: tuple[tuple[str, ...], ...]  # each category's constant, then missing and unknown
    missing: tuple[str | None, ...]  # the constant for a missing integer or category
    classes: tuple[str, ...]
    windows_macros: tuple[str, ...]  # the fields, of inputs or of samples, that match WINDOWS_MACRO

    @property
    def array_type(self) -> str | None:
        """The type that all fields share, if they do."""
        return self.types[0] if len(set(self.types)) == 1 else None


def c_type(feature: Feature) -> str:
    return "float" if feature.is_float else f"{feature.type}_t"


def fixed_function(link: Link) -> str:
    """The name of the fixed-point `predict`. A logarithm's differs, lest it be used as a value."""
    return {"exp2": "predict_log2", "sigmoid": "predict_log2_odds"}.get(link, "predict_fixed")


def c_prefix(name: str) -> str:
    return _identifier(name, "model")


def c_names(schema: Schema, name: str) -> CNames:
    """Fields are in lower case, which keeps them clear of macros such as HIGH and INPUT."""
    prefix = c_prefix(name)
    macro = prefix.upper()
    words = [_identifier(f.name, f"column_{i + 1}") for i, f in enumerate(schema.features)]
    fields = _Scope().claim(w + "_" if w in _reserved() or w.endswith("_t") else w for w in words)
    constants = _Scope(f"{macro}_{own}" for own in TEMPLATE_MACROS.split())

    def claim(stem: str, values: Iterable[object]) -> tuple[str, ...]:
        wanted = (f"{macro}_{stem}_{_slug(value) or i}" for i, value in enumerate(values))
        return constants.claim(constant.upper() for constant in wanted)

    stems = [field.rstrip("_") for field in fields]
    classes = claim("class", schema.answers)
    special = [
        claim(stem, ["missing", "unknown"][: (f.missing_code is not None) + f.is_categorical])
        for stem, f in zip(stems, schema.features, strict=True)
    ]
    codes = tuple(
        claim(stem, f.categories) + last if f.is_categorical else ()
        for stem, f, last in zip(stems, schema.features, special, strict=True)
    )
    missing = tuple(names[0] if names else None for names in special)
    types = tuple(map(c_type, schema.features))
    of_samples = c_names(schema.of_samples, name).fields if schema.channels else ()
    windows_macros = tuple(filter(WINDOWS_MACRO.fullmatch, dict.fromkeys(fields + of_samples)))
    return CNames(prefix, macro, fields, types, codes, missing, classes, windows_macros)


class _Scope:
    """Hands out each name once. A name that is taken gets the next free number after it."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._uses = dict.fromkeys(taken, 1)

    def claim(self, wanted: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self._claim_one, wanted))

    def _claim_one(self, wanted: str) -> str:
        name = wanted
        while name in self._uses:
            self._uses[wanted] += 1
            name = f"{wanted.rstrip('_')}_{self._uses[wanted]}"
        self._uses[name] = 1
        return name


def _slug(value: object) -> str:
    """The ASCII letters and digits of a value, joined by single underscores."""
    text = unicodedata.normalize("NFKD", str(value).casefold())
    text = "".join(c for c in text if not unicodedata.combining(c)).lower()
    text = re.sub(r"^-(?=\d)", "minus ", text)
    for symbol, word in SYMBOLS.items():
        text = text.replace(symbol, f" {word} ")
    return "_".join(re.findall(r"[a-z0-9]+", text))[:MAX_WORD_LENGTH].rstrip("_")


def _identifier(text: str, otherwise: str) -> str:
    word = _slug(text) or otherwise
    return f"x{word}" if word[0].isdigit() else word


@functools.cache
def _reserved() -> frozenset[str]:
    words = resources.files("id3gen.templates").joinpath("c/reserved_words.txt").read_text("ascii")
    return frozenset(words.split())
