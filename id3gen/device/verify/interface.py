"""Checking what the vectors cannot: the constants, fields and labels of the code that ships.

The harness sends codes and reads class numbers, while a user's program goes by their names. It
therefore also reports what the compiler made of each name.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from id3gen.analysis.coverage import Coverage, Tally
from id3gen.analysis.vectors import model_vectors
from id3gen.codegen.c.names import c_names
from id3gen.common.errors import DeviceError
from id3gen.common.progress import progress
from id3gen.device.boards import get_board
from id3gen.device.link.protocol import NUMBER, Interface, Kind
from id3gen.device.link.session import Session
from id3gen.device.link.transport import FLASH_ADVICE
from id3gen.device.toolchain.claims import absent_names, interface_claims, labels
from id3gen.device.toolchain.harness import Header
from id3gen.device.verify.mismatches import MISMATCHES_KEPT
from id3gen.device.verify.options import VerifyOptions
from id3gen.device.verify.targets import emulated_interface
from id3gen.device.verify.verdict import MeasuredCost, Traffic, Verdict
from id3gen.model.model import Model

ARRAY_VECTORS = 200


@dataclass(frozen=True)
class InterfaceCheck:
    checked: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()
    where: str = ""
    optimize: str = ""
    self_test_fault: str | None = None  # A vector that differs says more, so those come first.

    def verdict(self, model: Model) -> Verdict:
        """On code that has faults."""
        faults = self.faults[:MISMATCHES_KEPT] or filter(None, [self.self_test_fault])
        return Verdict(
            where=self.where,
            fingerprint=f"{model.fingerprint:08x}",
            optimize=self.optimize,
            agreed=0,
            rows=0,
            derived=0,
            checked=[],
            unchecked=[],
            coverage=Coverage(Tally(0, 0, 0), Tally(0, 0, 0)),
            cost=MeasuredCost(None, None, None, None, None, None),
            link=Traffic(0, 0, 0, 0),
            mismatches=[],
            header_faults=list(faults),
        )


def check_code(model: Model, options: VerifyOptions, header: Header) -> InterfaceCheck:
    """The interface of --code. With --port only its text is read, as the device has the rest."""
    if faults := absent_names(model, header.prefix, header.text):
        where = options.port or get_board(options.board).name
        return InterfaceCheck((), tuple(faults), where, header.optimize)
    if options.port:
        return InterfaceCheck()
    with emulated_interface(model, options, header) as session:
        return check_interface(model, session, options.vectors)


def check_interface(model: Model, session: Session, vectors: int | None) -> InterfaceCheck:
    """As much as the firmware can tell. `vectors` limits those for predict_array."""
    told = session.greeting.interface
    checks: dict[str, Iterator[str]] = {}
    if told & Interface.NAMES.value:
        checks["names"] = _false_claims(model, session)
    if told & Interface.CALLS.value and model.schema.classes:
        checks["labels"] = _wrong_labels(model, session)
    if told & Interface.CALLS.value and c_names(model.schema, session.greeting.name).array_type:
        checks["predict_array"] = _array_faults(model, session, vectors or ARRAY_VECTORS)
    with progress("Checking the header's interface"):
        found = (tuple(islice(check, MISMATCHES_KEPT)) for check in checks.values())
        faults = next(filter(None, found), ())  # Wrong sizes would make the later calls unsafe.
        checked, failed = tuple(checks), None
        if told & Interface.SELF_TEST.value and not faults:
            checked += ("self_test",)
            if not session.ask(Kind.INTACT, b""):
                failed = f"{session.greeting.name}_self_test returns false"
    return InterfaceCheck(checked, faults, session.link.name, session.optimize, failed)


def _false_claims(model: Model, session: Session) -> Iterator[str]:
    claims, number = list(interface_claims(model, session.greeting.name)), 0
    while number := session.ask(Kind.CLAIM, NUMBER.pack(number)):
        if number > len(claims):
            raise DeviceError(f"wrong firmware on {session.link.name}. {FLASH_ADVICE}.")
        yield claims[number - 1].fault


def _wrong_labels(model: Model, session: Session) -> Iterator[str]:
    prefix = session.greeting.name
    for number, label in enumerate(labels(model.schema)):
        if session.ask(Kind.LABEL, NUMBER.pack(number)) != zlib.crc32(label):
            yield f"{prefix}_label does not give {label.decode()!r} for class {number}"


def _array_faults(model: Model, session: Session, limit: int) -> Iterator[str]:
    records = model_vectors(model, min(limit, ARRAY_VECTORS))
    if any(session.ask(Kind.ARRAY, record.tobytes()) for record in records):
        yield f"{session.greeting.name}_predict_array does not answer as predict does"
