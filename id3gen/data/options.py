"""The options for reading data. Each overrides something that is otherwise inferred."""

from typing import Annotated, Literal

from msgspec import Meta

from id3gen.common.options import Options
from id3gen.model.tasks import TaskName
from id3gen.model.windows.spec import MAX_RATE, MAX_SIZE, MAX_SMOOTH

ColumnName = str | int
Columns = tuple[ColumnName, ...]
Spellings = Literal["merge", "keep"]
LabelSource = Literal["folder", "top-folder", "name", "stem", "prefix", "first-word", "last-word"]
Length = Annotated[int, Meta(ge=1, le=MAX_SIZE)] | Annotated[str, Meta(min_length=1)]
_DATA_RATE = Meta(
    gt=0,
    le=MAX_RATE,
    title="HZ",
    description="Samples a second of raw samples that have no clock; else the model's.",
)


class FileOptions(Options, frozen=True, kw_only=True):
    """How a file is written. Every command that reads a table takes these."""

    missing: Annotated[
        tuple[str | int | float, ...],
        Meta(
            title="[COL=]VALUE",
            description="A value that means missing, such as -200. May be repeated.",
        ),
    ] = ()
    header: Annotated[bool | None, Meta(description="Whether the first row holds names.")] = None
    skip: Annotated[int, Meta(ge=0, description="Lines to skip above the table.")] | None = None
    separator: Annotated[
        str | None, Meta(title="CHAR", description="Between cells: a character, tab or space.")
    ] = None
    decimal: Annotated[
        Literal["point", "comma"] | None, Meta(description="The decimal mark of numbers.")
    ] = None
    encoding: Annotated[
        str | None, Meta(title="NAME", description="The text encoding, such as cp1252 or gbk.")
    ] = None
    sheet: Annotated[
        str | None, Meta(title="NAME", description="The worksheet of a spreadsheet.")
    ] = None
    rate: Annotated[float, _DATA_RATE] | None = None


class ReadOptions(FileOptions, frozen=True, kw_only=True):
    """What each column is for."""

    label: Annotated[
        ColumnName | None,
        Meta(title="COL", description="The column to predict, by name or number; else the last."),
    ] = None
    label_from: Annotated[
        LabelSource | None,
        Meta(
            description="In a folder, what gives a file's class: its folder, the outermost "
            "folder, its name, that without the last number, that up to the first number, or "
            "its first or last word."
        ),
    ] = None
    sensors: Annotated[
        tuple[str, ...],
        Meta(
            title="NAME,...",
            description="Of a phone's export, the sensors to read; else the motion sensors that "
            "all its recordings have.",
        ),
    ] = ()
    task: Annotated[
        TaskName | None,
        Meta(description="Predict a class or a number, or flag anomalies; else as the label says."),
    ] = None
    normal: Annotated[
        tuple[str | bool | int | float, ...],
        Meta(
            title="LABEL,...",
            description="For anomalies, the labels of normal rows; the rest only test the model.",
        ),
    ] = ()
    drop: Annotated[
        Columns, Meta(title="COL", description="Leave a column out. May be repeated.")
    ] = ()
    keep: Annotated[
        Columns,
        Meta(title="COL", description="Keep a column that looks like an ID, a time or a subject."),
    ] = ()
    type: Annotated[
        tuple[str, ...] | dict[str, str],
        Meta(
            title="[COL=]TYPE",
            description="The device type of a column, or of every numeric one: int8, uint8, "
            "int16, uint16, int32, uint32, float or category. May be repeated.",
        ),
    ] = ()
    spellings: Annotated[
        Spellings | None,
        Meta(description="Whether classes or categories such as a and A, or 01 and 1, are one."),
    ] = None
    group: Annotated[
        ColumnName | tuple[str | int, ...] | None,
        Meta(
            title="COL",
            description="Rows that share this column's value are held out together; else those "
            "of one subject or recording. In Python, also a value for each row or recording.",
        ),
    ] = None
    weight: Annotated[
        ColumnName | None, Meta(title="COL", description="The column of row weights.")
    ] = None

    @property
    def group_column(self) -> ColumnName | None:
        return None if isinstance(self.group, tuple) else self.group


_LIKE = Meta(
    title="MODEL",
    description="Keep this earlier model's fields, types, class and category numbers and window, "
    "and append what is new.",
)
_CLASSES = Meta(title="A,B,...", description="Number these classes first, in this order.")


class LikeOptions(Options, frozen=True, kw_only=True):
    """What a new model keeps, so that firmware and logs can still rely on it."""

    like: Annotated[str, _LIKE] | None = None
    classes: Annotated[tuple[str | int | float | bool, ...], _CLASSES] = ()


_WINDOW = Meta(
    title="LENGTH",
    description="DATA is raw samples, or a folder of them: learn from windows of this many "
    "samples, or of a time such as 1.5s.",
)
_HOP = Meta(
    title="LENGTH",
    description="From one window to the next, in samples or as 250ms; else half of one.",
)
_RATE = Meta(
    gt=0,
    le=MAX_RATE,
    title="HZ",
    description="The device's samples a second; else those of the data's clock or files. "
    "Recordings at another rate are resampled.",
)
_SMOOTH = Meta(ge=1, le=MAX_SMOOTH, description="Answer with the commonest of the last N classes.")
_EVENTS = Meta(
    description="Answer once for each event, such as a gesture, and not for every window. "
    "The hop is then 1/16 to 1/8 of a window."
)
_BACKGROUND = Meta(title="LABEL", description="With --events: the label of everything else.")
_FEATURES = Meta(
    title="FAMILY,...",
    description="Use only these: statistics, shape, periodicity, spectrum, correlation.",
)
_RAM = Meta(
    ge=0,
    title="BYTES",
    description="The most that the window's state may take; else half the board's RAM.",
)


class WindowOptions(Options, frozen=True, kw_only=True):
    """How raw samples become rows."""

    window: Annotated[Length, _WINDOW] | None = None
    hop: Annotated[Length, _HOP] | None = None
    smooth: Annotated[int, _SMOOTH] | None = None
    events: Annotated[bool | None, _EVENTS] = None
    background: Annotated[str | int | float | bool | None, _BACKGROUND] = None
    rate: Annotated[float, _RATE] | None = None
    features: Annotated[tuple[str, ...], _FEATURES] | None = None
    ram: Annotated[int, _RAM] | None = None
