"""The C sources of the firmware that answers `verify` for one model."""

import logging
import re
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeVar

from id3gen.codegen.c.header import render_header
from id3gen.codegen.c.names import c_names, fixed_function
from id3gen.codegen.form import CodeForm
from id3gen.common.rendering import render
from id3gen.device.boards import TooLarge
from id3gen.device.link.outputs import all_outputs, output_names, result_dtype
from id3gen.device.link.protocol import NUMBER, POSITION, Interface, Output
from id3gen.device.link.task_formats import task_format
from id3gen.device.toolchain.claims import interface_claims, labels
from id3gen.device.toolchain.tools import FIRMWARE
from id3gen.model.extractors import ExtractorName
from id3gen.model.model import Model
from id3gen.model.schema import Schema

log = logging.getLogger(__name__)

FIXED_FILES = ("id3gen_harness.h", "id3gen_requests.h", "id3gen_frames.c", "id3gen_frames.h")
MAIN_FILE, SUBJECT_FILE = "id3gen_main.c", "id3gen_check_{}.c"
LABEL_MARGIN = 100  # for a label that was lengthened
# A batch takes what RAM is left after the port, the stack and the results, up to a size at which
# waiting for replies no longer matters.
BATCH_BYTES = 2_048
RESERVED_RAM, RAM_PER_CLASS = 800, 20
ASSUMED_RAM = 1_300

NO_INTERFACE, WHOLE_INTERFACE = Interface(0), ~Interface(0)
NO_ROOM_FOR_CALLS = "the board has no room to check the labels, predict_array and self_test."

Built = TypeVar("Built")


@dataclass(frozen=True)
class Header:
    """A model's code: one header, or a header and the source file that includes it."""

    text: str
    optimize: str
    prefix: str = "model"
    source: str | None = None  # without its #include of the header
    paths: tuple[Path, ...] = ()  # where the user keeps the two; none for a fresh copy

    @classmethod
    def generated(cls, model: Model, form: CodeForm | str) -> "Header":
        return cls(render_header(model, cls.prefix, form), CodeForm.of(form).optimize)

    @property
    def whole(self) -> str:
        """All the code as one file."""
        return self.text if self.source is None else f"{self.text}\n{self.source}"

    @property
    def crc(self) -> int:
        return zlib.crc32(self.whole.encode())

    @property
    def files(self) -> dict[str, str]:
        """The code under names that no other file of a build has. Errors give the user's."""
        names = (re.sub(r"[^\w ./:-]", "_", path.as_posix()) for path in self.paths)
        places = [f'#line 1 "{name}"\n' for name in names] or [""]
        files = {"model.h": places[0] + self.text}
        if self.source is not None:
            files["model.c"] = f'#include "model.h"\n{places[-1]}{self.source}'
        return files


class _FieldRun(NamedTuple):
    """Adjacent fields of one type, which are contiguous both in the struct and in the record."""

    field: str
    offset: int
    width: int
    length: int


class _StreamingNeeds(NamedTuple):
    """The harness's extra needs for an extractor that takes samples. The defaults mean none."""

    sample_runs: tuple[_FieldRun, ...] = ()
    sample_size: int = 0
    state_bytes: int = 0
    ram: int = 0  # for that state and a sample
    least_request_bytes: int = NUMBER.size


def _window_needs(model: Model) -> _StreamingNeeds:
    window, samples = model.schema.window, model.extractor.input_schema(model.schema)
    assert window
    size = samples.record_dtype.itemsize
    ram = window.state_bytes + size
    return _StreamingNeeds(
        tuple(_field_runs(samples)), size, window.state_bytes, ram, POSITION.size + size
    )


_STREAMING_NEEDS: dict[ExtractorName, Callable[[Model], _StreamingNeeds]] = {
    "table": lambda model: _StreamingNeeds(),
    "window": _window_needs,
}


def harness_sources(
    model: Model,
    optimize: str = "size",
    *,
    ram: int | None = None,
    outputs: Output | None = None,
    header: Header | None = None,
    interface: Interface = NO_INTERFACE,
) -> dict[str, str]:
    """All that a port needs to become the firmware, by file name. `ram` is the board's."""
    header = header or Header.generated(model, optimize)
    subject = subject_source(model, header, "model.h", ram, outputs, interface)
    return shared_sources([header.prefix]) | firmware_files(MAIN_FILE) | subject | header.files


def firmware_files(*names: str) -> dict[str, str]:
    """Files of firmware/, by their names without any folder."""
    return {Path(name).name: (FIRMWARE / name).read_text(encoding="utf-8") for name in names}


def shared_sources(prefixes: Iterable[str]) -> dict[str, str]:
    """The part of the harness that all the models on one line have in common."""
    sharing = render("verify/harness.c.j2", prefixes=sorted(prefixes))
    return firmware_files(*FIXED_FILES) | {"id3gen_harness.c": sharing}


def subject_source(
    model: Model,
    header: Header,
    include: str,
    ram: int | None,
    outputs: Output | None,
    interface: Interface,
) -> dict[str, str]:
    """The file that joins the harness to one model, whose header it includes as `include`."""
    outputs = outputs or all_outputs(model)
    record_size, result = model.schema.record_dtype.itemsize, result_dtype(model, outputs)
    streaming = _STREAMING_NEEDS[model.extractor.name](model)
    spare = (ASSUMED_RAM if ram is None else ram) - RESERVED_RAM - streaming.ram
    label_sizes = [len(label) + LABEL_MARGIN for label in labels(model.schema)]
    if f"{header.prefix}_self_test(" not in header.text:  # It may be from an earlier release.
        interface &= ~Interface.SELF_TEST
    has_calls = Interface.CALLS in interface
    subject = render(
        "verify/subject.c.j2",
        include=include,
        fingerprint=model.fingerprint,
        code_crc=header.crc,
        prefix=header.prefix,
        for_speed=header.optimize == "speed",
        answer_type=task_format(model).c_type(header.prefix),
        fixed_function=fixed_function(model.link),
        score_count=model.score_count,
        outputs=outputs,
        runs=_field_runs(model.schema),
        record_size=record_size,
        result={name: result[name].itemsize for name in result.names or ()},
        result_size=result.itemsize,
        batch_bytes=max(min(spare - RAM_PER_CLASS * model.score_count, BATCH_BYTES), 0),
        least_batch=-(-streaming.least_request_bytes // record_size),
        sample_runs=streaming.sample_runs,
        sample_size=streaming.sample_size,
        interface=interface,
        claims=interface_claims(model, header.prefix),
        has_self_test=Interface.SELF_TEST in interface,
        label_room=has_calls and max(label_sizes, default=0),
        array_type=has_calls and c_names(model.schema, header.prefix).array_type,
    )
    return {SUBJECT_FILE.format(header.prefix): subject}


def build_harness(
    model: Model,
    build_firmware: Callable[[dict[str, str]], Built],
    optimize: str = "size",
    ram: int | None = None,
    header: Header | None = None,
    interface: Interface = NO_INTERFACE,
) -> Built:
    """As `build_largest_harness`, with a warning if the board has no room for something."""
    header = header or Header.generated(model, optimize)
    if Interface.CALLS in interface:
        with suppress(TooLarge):
            return build_firmware(
                harness_sources(model, ram=ram, header=header, interface=interface)
            )
        log.warning(NO_ROOM_FOR_CALLS)
    names = interface & Interface.NAMES
    built, kept = build_largest_harness(model, build_firmware, ram, header, names)
    if left_out := " or the ".join(output_names(model, all_outputs(model) ^ kept)):
        log.warning("the board has no room for the %s, so the firmware goes without.", left_out)
    return built


def build_largest_harness(
    model: Model,
    build_firmware: Callable[[dict[str, str]], Built],
    ram: int | None,
    header: Header,
    interface: Interface = NO_INTERFACE,
) -> tuple[Built, Output]:
    """Build the harness with as many outputs as fit, that is, do not raise TooLarge."""
    record_size = model.schema.record_dtype.itemsize
    if ram and record_size > ram:  # Some compilers would reject the struct itself.
        raise TooLarge(
            f"the model's inputs alone need {record_size:,} bytes of RAM, but the board has "
            f"{ram:,}. Train on fewer or narrower columns."
        )
    state_bytes = _STREAMING_NEEDS[model.extractor.name](model).state_bytes
    if ram and state_bytes > ram:
        raise TooLarge(
            f"the model's window alone needs {state_bytes:,} bytes of RAM, but the board "
            f"has {ram:,}. Train with --ram, or with a shorter --window."
        )

    def attempt(outputs: Output, ram: int | None) -> Built:
        return build_firmware(
            harness_sources(model, ram=ram, outputs=outputs, header=header, interface=interface)
        )

    wanted, kept = all_outputs(model), Output.ANSWER
    with suppress(TooLarge):
        return attempt(wanted, ram), wanted
    built = attempt(kept, ram=0)
    for output in wanted ^ kept:
        with suppress(TooLarge):
            built = attempt(kept | output, ram=0)
            kept |= output
    with suppress(TooLarge):
        built = attempt(kept, ram)
    return built, kept


def _field_runs(schema: Schema) -> list[_FieldRun]:
    names, record = c_names(schema, Header.prefix), schema.record_dtype
    runs, offset = [], 0
    for _, group in groupby(range(len(names.fields)), key=names.types.__getitem__):
        columns = list(group)
        width = record[columns[0]].itemsize
        runs.append(_FieldRun(names.fields[columns[0]], offset, width, len(columns)))
        offset += width * len(columns)
    return runs
