"""Refusing to replace a header whose class or category numbers would change meaning.

Logs, bus messages and stored settings outlive a header. The numbers are read from its enums, which
every release has written alike.
"""

import re
from pathlib import Path

from id3gen.codegen.stated_command import existing_text
from id3gen.common.errors import InputError

CLASSES = ""  # in place of a column's name
_PREFIX = re.compile(r"^#define (\w+)_FINGERPRINT\b", re.MULTILINE)
_ENUM = re.compile(
    r"^enum\s*\{\s*/\* (.*?) \*/(.*?)^\};\s*(typedef \w+ \w+_class_t;)?", re.M | re.S
)
_CONSTANT = re.compile(r"^\s*(\w+)\s*=\s*(\d+),?[ \t]*(?:/\* (.*?) \*/)?", re.MULTILINE)


def check_numbering(header: Path, new_text: str) -> None:
    """A number may be added or fall out of use. It may not move, or go to something else."""
    new = _numbering(new_text)
    for column, before in _numbering(existing_text(header)).items():
        after = new.get(column, {})
        meanings = {number: word for word, number in after.items()}
        for word, number in before.items():
            if after.get(word, number) != number:
                change = f"{word} would change from {number} to {after[word]}"
            elif meanings.get(number, word) != word:
                change = f"{number} would change from {word} to {meanings[number]}"
            else:
                continue
            what = f"categories of {column!r}" if column else "classes"
            advice = (
                f"Train with --like OLD.json{' or --classes' * (not column)} to keep the numbers"
            )
            if (column, word, number) == (CLASSES, "UNKNOWN", len(before) - 1):
                advice += " (the class of --unknown moves even so, as it follows all others)"
            raise InputError(
                f"replacing {header} would renumber the {what}: {change}. {advice}, or give "
                "--force if nothing relies on them."
            )


def _numbering(text: str) -> dict[str, dict[str, int]]:
    """By column, the number of each class or category, as its comment or its C name spells it."""
    prefix = _PREFIX.search(text)
    if not prefix:
        return {}
    numbering = {}
    for column, body, is_classes in _ENUM.findall(text):
        constants = _CONSTANT.findall(body)
        if is_classes:
            column, stem = CLASSES, f"{prefix[1]}_CLASS_"
        else:  # The codes for missing and unknown come last, and so move with each new category.
            stem = constants[-1][0].rpartition("UNKNOWN")[0] if constants else ""
            constants = constants[:-2]
        numbering[column] = {
            comment or name.removeprefix(stem): int(number) for name, number, comment in constants
        }
    return numbering
