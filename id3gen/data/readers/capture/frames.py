"""A frame is the lines that a sketch prints for one sample: often one, or one for each reading."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from id3gen.data.readers.capture.lines import Line

MAX_LINES = 64
MAX_CANDIDATES = 12
_FAILURE = re.compile(r"(?i)fail|error")


class Frame:
    """Gathers lines into samples, in the order of an example."""

    def __init__(self, example: Sequence[Line]) -> None:
        # Text after the last field, such as a rule, need not come for a sample to be whole.
        end = max(index for index, line in enumerate(example) if line.format.cells) + 1
        self.closing_keys = {line.format.key for line in example[end:]}
        self.example = example = example[:end]
        self.formats = [line.format for line in example if line.format.cells]
        self.keys = [line.format.key for line in example]
        self.names = _names(example)
        self._pending: list[Line] = []

    def feed(self, line: Line) -> list[Line] | None:
        """The lines of a sample, if this one completes it. One out of turn drops those before."""
        key = line.format.key
        if key != self.keys[len(self._pending)]:
            self._pending = []
            if key != self.keys[0]:
                return None
        self._pending.append(line)
        if len(self._pending) < len(self.keys):
            return None
        sample, self._pending = self._pending, []
        return sample


def find_frame(lines: Sequence[Line], min_repeats: int = 1) -> Frame | None:
    """The cycle of formats that accounts for most of these lines, if it holds a field."""
    # However regular a report of failure is, it is no part of a sample.
    lines = [line for line in lines if line.values or not _FAILURE.search(line.text)]
    filled = [index for index, line in enumerate(lines) if line.text]
    keys = [lines[index].format.key for index in filled]
    best, most = range(0), 0
    for key, _ in Counter(keys).most_common(MAX_CANDIDATES):
        places = [place for place, other in enumerate(keys) if other == key]
        spans: dict[tuple[str, ...], range] = {}
        counts = Counter[tuple[str, ...]]()
        for start, end in pairwise([*places, len(keys)] if len(set(keys)) == 1 else places):
            if end - start <= MAX_LINES:
                spans.setdefault(cycle := tuple(keys[start:end]), range(start, end))
                counts[cycle] += 1
        for cycle, count in counts.most_common(1):
            example = [lines[filled[place]] for place in spans[cycle]]
            is_frequent = count >= max(min_repeats, min(len(cycle), 2))
            if is_frequent and count * len(cycle) > most and _is_one_sample(example):
                best, most = spans[cycle], count * len(cycle)
    if not best:
        return None
    example = [lines[filled[place]] for place in best]
    after_blank = [place > 0 and filled[place] > filled[place - 1] + 1 for place in best]
    after_blank[0] = filled[best[-1] + 1 :][:1] > [filled[best[-1]] + 1]
    first = _first_line(example, after_blank, keys)
    return Frame(example[first:] + example[:first])


def _titles(cycle: Sequence[Line]) -> list[str]:
    """For each line, the latest line of mere text, such as `Gyro:`."""
    titles = [next((line.text for line in reversed(cycle) if not line.format.cells), "")]
    for line in cycle:
        titles.append(titles[-1] if line.format.cells else line.text)
    return titles[1:]


def _is_one_sample(cycle: Sequence[Line]) -> bool:
    """Under one title, a line with the same names as another, or none, is a further sample."""
    pairs = zip(_titles(cycle), cycle, strict=True)
    fields = [
        (title, any(line.format.names) and line.format.key)
        for title, line in pairs
        if line.format.cells
    ]
    return 0 < len(fields) == len(set(fields))


def _first_line(cycle: Sequence[Line], after_blank: list[bool], keys: list[str]) -> int:
    """Where in the cycle a sample begins, since a capture may begin anywhere."""

    def rank(index: int) -> tuple[bool, bool, bool, int]:
        line = cycle[index]
        is_later_axis = "".join(line.format.names[:1]).lower().endswith(("y", "z")) and any(
            "".join(other.format.names[:1]).lower().endswith("x") for other in cycle
        )
        is_title = not line.format.cells and line.text.endswith(":")
        is_after_rule = not any(map(str.isalnum, cycle[index - 1].text))
        is_start = after_blank[index] or is_after_rule
        return not is_start, not is_title, is_later_axis, keys.index(line.format.key)

    return min(range(len(cycle)), key=rank)


def _names(example: Sequence[Line]) -> tuple[str, ...]:
    """A name that is not unique takes that of its title: `Accel X` and `Gyro X`."""
    fields = [
        (title.strip(" :=-#*"), name, number)
        for title, line in zip(_titles(example), example, strict=True)
        for number, name in enumerate(line.format.names, 1)
    ]
    counts = Counter(name for _, name, _ in fields)
    has_titles = len({title for title, _, _ in fields}) > 1
    return tuple(
        f"{title} {name or number}" if has_titles and counts[name] > 1 else name
        for title, name, number in fields
    )
