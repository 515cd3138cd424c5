"""The C sources of the firmware that answers `verify` for one model."""

import logging
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeVar

from id3gen.codegen.c.header import render_header
from id3gen.codegen.c.names import c_names, fixed_function
from id3gen.common.errors import InputError
from id3gen.common.rendering import render
from id3gen.device.boards import TooLarge
from id3gen.device.link.outputs import all_outputs, output_names, result_dtype
from id3gen.device.link.protocol import POSITION, Output
from id3gen.device.link.task_formats import task_format
from id3gen.device.toolchain.tools import FIRMWARE
from id3gen.model.extractors import ExtractorName
from id3gen.model.model import Model
from id3gen.model.schema import Schema

log = logging.getLogger(__name__)

FIXED_FILES = ("id3gen_harness.c", "id3gen_harness.h", "id3gen_frames.c", "id3gen_frames.h")
# A batch takes what RAM is left after the port, the stack and the results, up to a size at which
# waiting for replies no longer matters.
BATCH_BYTES = 2_048
RESERVED_RAM, RAM_PER_CLASS = 800, 20
ASSUMED_RAM = 1_300

Built = TypeVar("Built")


@dataclass(frozen=True)
class Header:
    text: str
    optimize: str
    prefix: str = "model"

    @classmethod
    def generated(cls, model: Model, optimize: str) -> "Header":
        return cls(render_header(model, cls.prefix, optimize), optimize)

    @classmethod
    def read(cls, path: str, model: Model) -> "Header":
        """Read a header that `generate` wrote for this model, even if it was edited since."""
        try:
            text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
        found = re.search(r"^#define (\w+)_FINGERPRINT\s.*?0x([0-9a-fA-F]+)", text, re.MULTILINE)
        if not found:
            raise InputError(f"{path} is not an id3gen header. Make one with `id3gen generate`.")
        if int(found[2], 16) != model.fingerprint:
            raise InputError(
                f"{path} was generated from model {found[2].lower()}, and this is model "
                f"{model.fingerprint:08x}. Update it with `id3gen generate`."
            )
        prefix = found[1].lower()
        return cls(text, "size" if f"{prefix}_trees_nodes[" in text else "speed", prefix)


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
    least_request_bytes: int = 1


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
) -> dict[str, str]:
    """All that a port needs to become the firmware, by file name. `ram` is the board's."""
    header = header or Header.generated(model, optimize)
    outputs = outputs or all_outputs(model)
    record_size, result = model.schema.record_dtype.itemsize, result_dtype(model, outputs)
    streaming = _STREAMING_NEEDS[model.extractor.name](model)
    spare = (ASSUMED_RAM if ram is None else ram) - RESERVED_RAM - streaming.ram
    batch_bytes = min(spare - RAM_PER_CLASS * model.score_count, BATCH_BYTES)
    subject = render(
        "verify/subject.h.j2",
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
        batch=max(batch_bytes // record_size, -(-streaming.least_request_bytes // record_size)),
        sample_runs=streaming.sample_runs,
        sample_size=streaming.sample_size,
    )
    fixed = {name: (FIRMWARE / name).read_text(encoding="utf-8") for name in FIXED_FILES}
    return fixed | {"id3gen_subject.h": subject, "model.h": header.text}


def build_harness(
    model: Model,
    build_firmware: Callable[[dict[str, str]], Built],
    optimize: str = "size",
    ram: int | None = None,
    header: Header | None = None,
) -> Built:
    """As `build_largest_harness`, with a warning if the board has no room for some output."""
    built, kept = build_largest_harness(
        model, build_firmware, ram, header or Header.generated(model, optimize)
    )
    if left_out := " or the ".join(output_names(model, all_outputs(model) ^ kept)):
        log.warning("the board has no room for the %s, so the firmware goes without.", left_out)
    return built


def build_largest_harness(
    model: Model, build_firmware: Callable[[dict[str, str]], Built], ram: int | None, header: Header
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
        return build_firmware(harness_sources(model, ram=ram, outputs=outputs, header=header))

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
