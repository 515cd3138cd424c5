"""Differential testing of a device against the host predictor."""

import logging
from collections.abc import Iterator
from time import monotonic
from typing import Any

import numpy as np
from msgspec.structs import replace

from id3gen.analysis.coverage import coverage
from id3gen.analysis.vectors import model_vectors
from id3gen.common.errors import DeviceError, Id3genError, InputError
from id3gen.common.files import StrPath, write_atomically
from id3gen.common.options import parse_options
from id3gen.common.outputs import JUNIT, check_output
from id3gen.common.progress import progress
from id3gen.data.dataset import Dataset
from id3gen.data.options import FileOptions
from id3gen.device.link.outputs import all_outputs, expected_results, output_names
from id3gen.device.link.session import Session
from id3gen.device.toolchain.shipped_code import candidate_headers, read_code, stated_board
from id3gen.device.verify.budget import judged
from id3gen.device.verify.counts import as_generated, inputs_as_counts
from id3gen.device.verify.early_exit_vectors import early_exit_edges
from id3gen.device.verify.interface import InterfaceCheck, check_code, check_interface
from id3gen.device.verify.mismatches import MISMATCHES_KEPT, Mismatch, explain_mismatch
from id3gen.device.verify.options import VerifyOptions
from id3gen.device.verify.stream_vectors import derived_streams
from id3gen.device.verify.streaming import stream
from id3gen.device.verify.targets import DeviceUnderTest, check_options, connect
from id3gen.device.verify.verdict import MeasuredCost, MismatchError, Traffic, Verdict, junit
from id3gen.model.load import as_model
from id3gen.model.model import Model
from id3gen.model.windows.features import Samples

log = logging.getLogger(__name__)

SLOW_BYTES = 2_000_000


def verify(
    model: Model | StrPath, data: Any = None, *, force: bool = False, **options: Any
) -> Verdict:
    """Check a model on an emulator or a port, with derived vectors and the rows of `data`.

    Returns the verdict if all agree. Raises MismatchError, which holds it, if any differ or
    the build is over budget, and DeviceError if there is no verdict.
    """
    verdict = compare(model, data, *parse_options(options, VerifyOptions, FileOptions), force=force)
    if not verdict.ok:
        raise MismatchError(verdict)
    return verdict


def compare(
    model: Model | StrPath,
    data: Any,
    options: VerifyOptions,
    reading: FileOptions,
    *,
    force: bool = False,
) -> Verdict:
    """As `verify`, but a mismatch is returned like any other verdict."""
    name = "model" if isinstance(model, Model) else str(model)
    check_output(options.junit, JUNIT, model, data, options.code, force=force)
    start = monotonic()

    def write_junit(outcome: Verdict | Id3genError) -> None:
        if options.junit:
            title = f"{name} on {options.port or options.board or 'its default board'}"
            write_atomically(options.junit, junit(outcome, title, monotonic() - start))

    try:
        verdict = _check(as_model(model), data, options, reading)
    except Id3genError as error:
        write_junit(error)  # So that a CI job does not read the report of an earlier run.
        raise
    write_junit(verdict)
    return verdict


def _check(model: Model, data: Any, options: VerifyOptions, reading: FileOptions) -> Verdict:
    check_options(options)
    trained, (model, units) = model, as_generated(model, candidate_headers(options.code))
    rows, samples = inputs_as_counts(trained, model, units, *_user_inputs(trained, data, reading))
    shipped = read_code(options.code, model) if options.code else None
    if shipped and not (options.board or options.port):
        options = replace(options, board=stated_board(shipped))
    interface = check_code(model, options, shipped) if shipped else InterfaceCheck()
    if interface.faults:
        return interface.verdict(model)
    with connect(model, options, shipped) as target:
        if options.port:
            interface = check_interface(model, target.session, options.vectors)
            if interface.faults:
                return interface.verdict(model)
        edges = early_exit_edges(model) if target.session.optimize == "speed" else ()
        derived = model_vectors(model, options.vectors, edges)
        verdict = check_vectors(model, target, rows, derived)
        if model.extractor.is_streaming:
            verdict = check_windows(model, target, samples, verdict)
    if verdict.ok and interface.self_test_fault:
        return interface.verdict(model)
    code = [str(path) for path in shipped.paths] if shipped else []
    if shipped and verdict.ok and shipped.crc != target.session.greeting.code_crc:
        raise DeviceError(
            f"wrong firmware on {target.where}: its answers agree, but its harness was not made "
            f"from {' and '.join(code)} as of now. Flash or export it again, with the same --code."
        )
    verdict = replace(verdict, code=code, checked=[*verdict.checked, *interface.checked])
    return judged(model, options, verdict)


def check_vectors(
    model: Model, target: DeviceUnderTest, rows: np.ndarray, derived: np.ndarray
) -> Verdict:
    """Send the user's records and then the derived ones to a target."""
    session, records = target.session, np.concatenate([rows, derived])
    matrix = model.schema.from_records(records)
    expected = expected_results(model, session.outputs, matrix)
    if derived.nbytes > SLOW_BYTES:
        log.info(
            f"This model needs {derived.nbytes / 1e6:,.0f} MB of vectors, which can take minutes. "
            "--vectors N checks a sample."
        )
    typical = len(rows) or len(records)
    differing: list[tuple[int, np.void]] = []
    start = monotonic()
    with progress(f"Checking {len(records):,} vectors on {target.where}", len(records)) as advance:
        differing += session.differences(records, expected, range(typical), advance)
        mean_ticks = session.total_ticks / typical
        differing += session.differences(records, expected, range(typical, len(records)), advance)
    seconds = max(monotonic() - start, 1e-6)
    return Verdict(
        where=target.where,
        fingerprint=f"{model.fingerprint:08x}",
        optimize=session.optimize,
        agreed=len(records) - len(differing),
        rows=len(rows),
        derived=len(derived),
        checked=output_names(model, session.outputs),
        unchecked=output_names(model, all_outputs(model) ^ session.outputs),
        coverage=coverage(model, matrix),
        cost=_cost(target, mean_ticks, session.worst_ticks, stack=session.finish()),
        bound=target.bound,
        link=_traffic(session, len(records), seconds),
        mismatches=list(_explain_mismatches(model, records, len(rows), expected, differing)),
    )


def check_windows(
    model: Model, target: DeviceUnderTest, user_samples: Samples | None, tree_verdict: Verdict
) -> Verdict:
    """Add to the verdict on the trees: stream extreme samples, and the user's, through `push`."""
    schema, session = model.schema, target.session
    assert schema.window
    sources = [derived_streams(model)]
    if user_samples:
        sources.append((schema.of_samples.to_records(user_samples.readings), user_samples))
    total, start = sum(len(each.starts(schema.window)) for _, each in sources), monotonic()
    with progress(f"Streaming {total:,} windows to {target.where}", total) as advance:
        outcomes = [stream(session, model, *source, advance) for source in sources]
    seconds, typical = tree_verdict.link.seconds + monotonic() - start, outcomes[-1]
    rows = typical.windows if user_samples else 0
    mismatches = [replace(each, row=None) for each in outcomes[0].mismatches]
    mismatches = [
        *(typical.mismatches if user_samples else ()),
        *mismatches,
        *tree_verdict.mismatches,
    ]
    worst = max(outcome.worst_ticks for outcome in outcomes)
    cost = _cost(target, typical.ticks / typical.samples, worst, stack=session.finish())
    return replace(
        tree_verdict,
        agreed=tree_verdict.agreed + total - sum(outcome.differing for outcome in outcomes),
        rows=tree_verdict.rows + rows,
        derived=tree_verdict.derived + total - rows,
        samples=sum(outcome.samples for outcome in outcomes),
        checked=[f"every feature of a window ({len(schema.features):,})", *tree_verdict.checked],
        cost=replace(cost, per="sample"),
        link=_traffic(session, tree_verdict.vectors + total, seconds),
        mismatches=mismatches[:MISMATCHES_KEPT],
    )


def _user_inputs(
    model: Model, data: Any, reading: FileOptions
) -> tuple[np.ndarray, Samples | None]:
    """The user's data as the device takes it: as records to predict, or as samples to stream."""
    schema, no_records = model.schema, np.empty(0, model.schema.record_dtype)
    if data is None:
        return no_records, None
    if isinstance(data, Dataset):
        matrix, samples = data.X, data.samples if model.extractor.is_streaming else None
        if not samples and data.schema.record_dtype != schema.record_dtype:
            raise InputError("the dataset does not have the model's features.")
    else:
        from id3gen.data.loading import load_extracted

        extracted = load_extracted(data, schema, reading)
        matrix, samples = extracted.matrix, extracted.samples
    return (no_records, samples) if samples else (schema.to_records(matrix), None)


def _cost(target: DeviceUnderTest, mean_ticks: float, worst: int, stack: int) -> MeasuredCost:
    size = target.footprint
    unit = target.unit if worst else None  # A port that cannot measure gives zeros.
    return MeasuredCost(
        flash=size.flash if size else None,
        ram=size.ram if size else None,
        stack=max(stack, size.stack if size else 0) if stack or unit else None,
        unit=unit,
        mean=round(target.count(mean_ticks), 1) if unit else None,
        worst=round(target.count(worst)) if unit else None,
    )


def _traffic(session: Session, vectors: int, seconds: float) -> Traffic:
    link = session.link
    return Traffic(round(seconds, 3), round(vectors / seconds, 1), link.repeats, link.restarts)


def _explain_mismatches(
    model: Model,
    records: np.ndarray,
    rows: int,
    expected: np.ndarray,
    differing: list[tuple[int, np.void]],
) -> Iterator[Mismatch]:
    """Wrong answers come before differences in the other outputs."""
    ranked = sorted(differing, key=lambda pair: pair[1]["answer"] == expected[pair[0]]["answer"])
    for index, result in ranked[:MISMATCHES_KEPT]:
        row = index + 1 if index < rows else None
        yield explain_mismatch(model, row, records[index : index + 1], expected[index], result)
