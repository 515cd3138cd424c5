"""Telling a sketch's samples from its other lines, some of which hold numbers too."""

import itertools
import re
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from id3gen.data.readers.capture.frames import MAX_LINES, Frame, find_frame
from id3gen.data.readers.capture.lines import Line, heading_names, parse_line
from id3gen.model.table.columns import parse_number

LONGEST_LINE = 65_536
# Boot messages can hold numbers too, so a format is accepted only once this many lines have it.
LINES_TO_DETECT_FORMAT = 8
LINES_IF_DOUBTFUL = 200
# After this many samples the format is final, so that no later message can discard a recording.
MAX_BOOT_LINES = 1_000
MAX_FORMATS, MAX_TEXT_LINES = 100, 100
REPEATS_TO_DETECT_FRAME = 3

Row = tuple[str, ...]
Names = tuple[str, ...]


@dataclass(eq=False)
class Lines:
    """The lines of one format."""

    names: Names  # from the lines or a heading; "" where the sketch gives none
    example: str
    fits: bool  # the channels that are expected
    has_heading: bool = False
    height: int = 1  # lines to a sample
    first_time: float = field(default_factory=time.monotonic)
    last_time: float = field(default_factory=time.monotonic)
    rows: list[Row] = field(default_factory=list)  # the first MAX_BOOT_LINES at least
    count: int = 0
    since_sample: int = 0  # how many came after the last line of the accepted format
    varies: bool = False

    @property
    def is_counter(self) -> bool:
        """Whether it is a countdown, or shows progress as `Calibrating: 3` does."""
        if len(self.names) > 1 or not self.varies:
            return False
        values = [parse_number(value) or 0 for (value,) in self.rows[:LINES_IF_DOUBTFUL]]
        steps = {round(after - before, 6) for before, after in itertools.pairwise(values)}
        return len(steps) == 1 and steps != {0} and bool(self.names[0] or min(steps) < 0)

    @property
    def is_doubtful(self) -> bool:
        return not self.fits or self.is_counter

    def outranks(self, accepted: "Lines") -> bool:
        """Whether these are the samples, and those accepted were boot messages."""
        if self.is_doubtful or accepted.is_doubtful:
            return not self.is_doubtful
        if any(self.names) and accepted.varies and not self.varies:  # as `Error: 5`, over and over
            return False
        is_longer = self.count >= accepted.count + LINES_TO_DETECT_FORMAT
        if len(self.names) > len(accepted.names):
            has_taken_over = is_longer or self.since_sample >= LINES_TO_DETECT_FORMAT
            return has_taken_over and accepted.count <= MAX_BOOT_LINES
        return is_longer and accepted.count <= LINES_IF_DOUBTFUL


class SampleStream:
    """Turns bytes into rows of one format, and counts the lines that do not have it.

    If `accepted` changes, the rows given so far were boot messages, and new ones start over.
    """

    def __init__(self, fits: Callable[[Names], bool] = lambda names: True) -> None:
        self.accepted: Lines | None = None
        self.last_time = time.monotonic()  # of a line that held numbers
        self.cut_off = 0
        self.last_garbled = ""
        self.may_start_mid_line = False
        self._fits = fits
        self._formats: dict[str, Lines] = {}
        self._frame: Frame | None = None  # of a sample that takes several lines
        self._recent: deque[Line] = deque(maxlen=MAX_LINES * REPEATS_TO_DETECT_FRAME + 1)
        self._text: list[str] = []  # the latest lines that may be a heading
        self._ready: list[Row] = []
        self._line_count = 0
        self._tail = b""

    @property
    def likeliest(self) -> Lines | None:
        """The accepted format, or else the one that would be accepted if no more lines came."""
        return self.accepted or max(
            reversed(list(self._formats.values())),
            key=lambda lines: (not lines.is_doubtful, lines.count, len(lines.names)),
            default=None,
        )

    @property
    def garbled(self) -> int:
        samples = self.likeliest
        used = samples.count * samples.height + samples.has_heading if samples else 0
        return self._line_count - used

    @property
    def rival(self) -> Lines | None:
        """Another format that has taken over from the accepted one, but has not outranked it."""
        later = (f for f in self._formats.values() if f.since_sample >= LINES_TO_DETECT_FORMAT)
        return next(later, None) if self.accepted else None

    def is_settled(self, seconds: float) -> bool:
        """Whether the accepted lines have outlasted a boot that takes this long."""
        lines, now = self.accepted, time.monotonic()
        if lines is None or lines.has_heading or lines.count > MAX_BOOT_LINES:
            return lines is not None
        if lines.last_time - lines.first_time >= seconds:
            return True
        is_contested = any(
            0 < other.since_sample <= LINES_IF_DOUBTFUL + LINES_TO_DETECT_FORMAT
            and now - other.last_time < seconds
            and (other.varies or other.count < LINES_TO_DETECT_FORMAT)
            for other in self._formats.values()
        )
        return now - lines.last_time >= seconds and not is_contested

    def feed(self, data: bytes) -> list[Row]:
        first, *others = re.split(rb"[\r\n]", data)
        *lines, self._tail = self._tail + first, *others
        if len(self._tail) > LONGEST_LINE:
            self.last_garbled = self._tail[:80].decode(errors="replace")
            self._tail = b"?"  # invalidates the rest of the line too
        for line in lines:
            self._take(parse_line(line.decode(errors="replace")))
        return self._release()

    def finish(self) -> list[Row]:
        """The rows still held back. An unterminated last line is dropped: it may be cut short."""
        self.cut_off += bool(self._tail.strip())
        if self.accepted is None and (lines := self.likeliest):
            self._accept(lines)
        return self._release()

    def _take(self, line: Line) -> None:
        may_be_partial, self.may_start_mid_line = self.may_start_mid_line, False
        is_sample = bool(line.values and line.format.cells) and not line.format.words
        if may_be_partial and is_sample and not line.format.names[0]:  # `23,4` of `123,4`
            self.cut_off += 1
            return
        self._recent.append(line)
        if not line.text or (self._frame and line.format.key in self._frame.closing_keys):
            return
        self._line_count += 1
        if not is_sample:
            self._text = [*self._text[-MAX_TEXT_LINES:], line.text]
            self.last_garbled = line.text[:80]
        if self._frame and line.format.key in self._frame.keys:
            self._gather(self._frame, line)
        elif not self._finds_frame(line) and is_sample:
            self._add(self._lines_of(line.format.key, line.format.names, [line]), _row([line]))

    def _finds_frame(self, line: Line) -> bool:
        """Whether this line shows that samples take several lines. If so, they start over."""
        if self.accepted and self.accepted.count > LINES_IF_DOUBTFUL:
            return False
        if len(self._recent) < 2 or self._recent[-2].format.key == line.format.key:
            return False
        frame = find_frame(list(self._recent), REPEATS_TO_DETECT_FRAME)
        if not frame or len(frame.formats) < 2 or (self._frame and frame.keys == self._frame.keys):
            return False
        if line.format.key not in frame.keys or any(part.words for part in frame.formats):
            return False
        self._frame = frame
        self._formats = {key: v for key, v in self._formats.items() if key not in frame.keys}
        for earlier in self._recent:
            if earlier.format.key in frame.keys:
                self._gather(frame, earlier)
        return True

    def _gather(self, frame: Frame, line: Line) -> None:
        if sample := frame.feed(line):
            self._add(self._lines_of("".join(frame.keys), frame.names, sample), _row(sample))

    def _lines_of(self, key: str, names: Names, sample: list[Line]) -> Lines:
        if key not in self._formats:
            if len(self._formats) == MAX_FORMATS:
                rare = [key for key, lines in self._formats.items() if lines is not self.accepted]
                del self._formats[min(rare, key=lambda key: self._formats[key].count)]
            text = sample[-1].text
            headings = (heading_names(line, text) for line in reversed(self._text))
            heading = () if any(names) else next((h for h in headings if len(h) == len(names)), ())
            names = heading or names
            fits = self._fits(names)
            self._formats[key] = Lines(names, text[:80], fits, bool(heading), len(sample))
        return self._formats[key]

    def _add(self, lines: Lines, row: Row) -> None:
        self.last_time = lines.last_time = time.monotonic()
        lines.count += 1
        if lines.count <= MAX_BOOT_LINES + LINES_TO_DETECT_FORMAT:
            lines.rows.append(row)
        lines.varies |= row != lines.rows[0]
        if lines is self.accepted:
            self._ready.append(row)
            for other in self._formats.values():
                other.since_sample = 0
            return
        lines.since_sample += 1
        if not LINES_TO_DETECT_FORMAT <= lines.count == len(lines.rows):
            return
        if self.accepted is None:
            if lines.count >= LINES_IF_DOUBTFUL or not lines.is_doubtful:
                self._accept(lines)
        elif lines.outranks(self.accepted):
            self._accept(lines)

    def _accept(self, lines: Lines) -> None:
        self.accepted, self._ready = lines, list(lines.rows)
        for other in self._formats.values():
            other.since_sample = 0

    def _release(self) -> list[Row]:
        rows, self._ready = self._ready, []
        return rows


def _row(sample: list[Line]) -> Row:
    parts = (line.format.template % line.values for line in sample if line.format.cells)
    return tuple(",".join(parts).split(","))
