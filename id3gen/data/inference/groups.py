"""Find the columns that name subjects or recordings, and the groups to hold out together."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from id3gen.data.options import ReadOptions
from id3gen.model.schema import category_key
from id3gen.model.table.columns import Column, Words, as_words, is_blank, is_whole
from id3gen.model.table.table import Table, name_words

NAMES_GROUPS = "a name for a subject or a recording"
RECORDING_WORDS = ("recording", "file")  # --group may name these where no column does.
SPLIT_FOLDERS = {"train", "training", "test", "testing", "val", "valid", "validation"}
NUMBERING_WORDS = frozenset(("id", "no", "nr", "num", "number", "index", "idx", "name"))
# The everyday words also name readings, as a `person` that a detector sees or a `run` switch.
_EVERYDAY_SUBJECTS = {"person", "user", "patient", "speaker"}
_EVERYDAY_RECORDINGS = {"run", "take", "file", "rec", "record", "capture", "batch"}
_SUBJECTS = {"subject", "subj", "participant", "volunteer", *_EVERYDAY_SUBJECTS}
RECORDING_NOUNS = {"recording", "session", "trial", "experiment", "episode", *_EVERYDAY_RECORDINGS}
# A quick test that rules out most names.
_MAY_NAME_GROUPS = re.compile("|".join(sorted(_SUBJECTS | RECORDING_NOUNS)))
_FLAG_WORDS = {"", "true", "false", "yes", "no", "y", "n", "on", "off"}


@dataclass(frozen=True, eq=False)
class Groups:
    name: str  # as the summary prints it
    codes: np.ndarray  # each row's group, numbered in order of first appearance


def names_groups(table: Table, index: int) -> bool:
    """Whether a column's name says that it names subjects or recordings, and its values agree."""
    if not _MAY_NAME_GROUPS.search(table.names[index].casefold()):
        return False
    words = _words(table.names[index])
    nouns, column = words - NUMBERING_WORDS, table.columns[index]
    if not nouns or not nouns <= _SUBJECTS | RECORDING_NOUNS:
        return False
    if not isinstance(column, Words) and not is_whole(column):
        return False
    keys = set(map(category_key, as_words(column).words))
    if keys <= _FLAG_WORDS:
        return False
    if words <= _EVERYDAY_SUBJECTS | _EVERYDAY_RECORDINGS:
        return not keys <= {"", 0, 1} and 2 * len(keys) <= len(column)
    return True


def find_groups(
    table: Table, options: ReadOptions, in_use: set[int], classes: np.ndarray | None
) -> Groups | None:
    """The groups of `--group`, or else the widest that a column which is not `in_use` names.

    Subjects are wider than recordings, files and folders. Of several, the widest changes least
    often; it need not have the fewest values, since takes may be numbered anew for each.
    """
    if isinstance(options.group, tuple):
        return _groups_of("the values given", Words.of(options.group)[table.items])
    if options.group is not None:
        index = table.index(options.group, "--group")
        table.check(index, is_blank(table.columns[index]), "names no group. Give each row one.")
        return _groups_of(repr(table.names[index]), table.columns[index])
    subjects: list[Groups] = []
    recordings = _path_groups(table.files) if table.files is not None else []
    for index, name in enumerate(table.names):
        if index not in in_use and names_groups(table, index):
            kind = subjects if _words(name) - NUMBERING_WORDS <= _SUBJECTS else recordings
            kind.append(_groups_of(repr(name), table.columns[index]))
    for kind in (subjects, recordings):
        if usable := [groups for groups in kind if _can_hold_out(groups.codes, classes)]:
            return min(usable, key=lambda groups: np.count_nonzero(np.diff(groups.codes)))
    return None


def _path_groups(files: Words) -> list[Groups]:
    folders = [Path(str(file)).parts[:-1] for file in files.words]
    groups = [Groups("file", files.codes)]
    # In walk/anna.csv and run/anna.csv, the name is a subject's.
    names = Words.of(Path(str(file)).name.casefold() for file in files.words)
    has_digits = any(re.search(r"\d", str(name)) for name in names.words)
    if len(names.words) < len(files.words) and not has_digits:
        groups.insert(0, Groups("file name", names.codes[files.codes]))
    if all(parts and SPLIT_FOLDERS.isdisjoint(map(str.lower, parts)) for parts in folders):
        for depth in (0, -1):
            codes = Words.of(parts[depth] for parts in folders).codes
            groups.append(Groups("folder", codes[files.codes]))
    return groups


def _words(name: str) -> set[str]:
    """The words of a name, with `subjectid` and `filename` as two each."""
    return name_words(re.sub(r"(?i)(id|name)$", r" \1", name))


def _groups_of(name: str, column: Column) -> Groups:
    words = as_words(column)
    codes = Words.of(map(category_key, words.words)).codes[words.codes]
    _, first_rows, codes = np.unique(codes, return_index=True, return_inverse=True)
    return Groups(name, np.argsort(np.argsort(first_rows)).astype(np.int32)[codes])


def _can_hold_out(codes: np.ndarray, classes: np.ndarray | None) -> bool:
    """Whether a group has several rows, and a class would still be learnt without one group."""
    if not 0 < codes.max() < len(codes) - 1:
        return False
    if classes is None:
        return True
    a_group_of_class = np.zeros(classes.max() + 2, codes.dtype)  # The last is for unknown classes.
    a_group_of_class[classes] = codes
    return bool((a_group_of_class[classes] != codes).any())
