"""Where a verification runs: in an emulator that is started for it, or on the user's port."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from msgspec import structs

from id3gen.common.errors import DeviceError, InputError
from id3gen.common.options import flag
from id3gen.common.progress import progress
from id3gen.device.boards import Board, TooLarge, get_board
from id3gen.device.code_form import choose_form
from id3gen.device.emulators.registry import choose_emulator, emulate
from id3gen.device.link.ports import open_port
from id3gen.device.link.protocol import Interface, Output
from id3gen.device.link.session import Session
from id3gen.device.target import board_for, calls_for
from id3gen.device.toolchain import footprint
from id3gen.device.toolchain.elf import Firmware, Footprint, footprint_of
from id3gen.device.toolchain.harness import (
    NO_ROOM_FOR_CALLS,
    WHOLE_INTERFACE,
    Header,
    build_harness,
    harness_sources,
)
from id3gen.device.toolchain.sketches import build_sketch
from id3gen.device.toolchain.toolchains import build
from id3gen.device.verify.options import VerifyOptions
from id3gen.device.verify.verdict import Bound
from id3gen.model.model import Model

log = logging.getLogger(__name__)

# Opening the port resets many boards, and speaking to a bootloader can keep it running.
BOOT_SECONDS = 2.5


@dataclass(frozen=True)
class DeviceUnderTest:
    session: Session
    where: str
    footprint: Footprint | None
    unit: str | None = "cycles"
    count: Callable[[float], float] = float  # from ticks to that unit
    bound: Bound | None = None


@contextmanager
def connect(
    model: Model, options: VerifyOptions, shipped: Header | None = None
) -> Iterator[DeviceUnderTest]:
    """Connect to a running harness for the model. Firmware on a port is never replaced."""
    if options.port:
        yield from _on_port(model, options.port, options, shipped)
    else:
        header = shipped or Header.generated(model, choose_form(model, options, must_fit=False))
        yield from _emulated(model, options, header)


@contextmanager
def emulated_interface(model: Model, options: VerifyOptions, header: Header) -> Iterator[Session]:
    """A harness of its own: these calls would change what is inlined, and so the cost."""
    board = board_for(options, model)
    emulator = choose_emulator(board, options.emulator)

    def attempt(interface: Interface) -> Firmware:
        sources = harness_sources(
            model, ram=0, outputs=Output.ANSWER, header=header, interface=interface
        )
        return build(sources, board, header.optimize)

    try:
        firmware = attempt(WHOLE_INTERFACE)
    except TooLarge:
        firmware = attempt(Interface.NAMES)
        log.warning(NO_ROOM_FOR_CALLS)
    with emulate(firmware, emulator) as running, open_port(running.url, board.baud) as port:
        yield Session(port, running.where, model)


def check_options(options: VerifyOptions) -> None:
    for name in ("emulator", "sketch", "worst_case", "portable"):
        if options.port and getattr(options, name):
            raise InputError(
                f"{flag(name)} is for firmware that verify builds, and --port checks what is "
                "already on the board. Give one of them."
            )
    for name in ("cc", "cflags", "calls"):
        if options.port and not options.board and getattr(options, name) is not None:
            raise InputError(f"with --port, {flag(name)} is for the footprint. Give --board too.")
    if options.baud and not options.port:
        raise InputError("--baud is the speed of --port. Give both or neither.")
    if options.code and options.optimize:
        raise InputError("the code of --code has its back end already. Leave out --optimize.")
    if options.code and options.portable:
        raise InputError("the code of --code has its form already. Leave out --portable.")


def _emulated(model: Model, options: VerifyOptions, header: Header) -> Iterator[DeviceUnderTest]:
    board = board_for(options, model)
    emulator = choose_emulator(board, options.emulator, options.sketch)
    optimize = header.optimize

    def make(sources: dict[str, str]) -> Firmware:
        return build_sketch(sources, board) if options.sketch else build(sources, board, optimize)

    firmware = build_harness(model, make, optimize, board.ram, header)
    with progress("Measuring the model"):
        alone, size = _linked(model, board, header, options)
        bound = _bound(model, board, alone, firmware) if options.worst_case else None
    with emulate(firmware, emulator) as running, open_port(running.url, board.baud) as port:
        session = Session(port, running.where, model)
        yield DeviceUnderTest(session, running.where, size, running.unit, running.count, bound)


def _linked(
    model: Model, board: Board, header: Header, options: VerifyOptions
) -> tuple[bytes, Footprint]:
    """The model with only the calls that the user makes, and its size."""
    calls = calls_for(options.calls, model)
    footprint.check_calls(calls, header.text, header.prefix)
    linked = footprint.link_calls(model, board, header.whole, header.optimize, header.prefix, calls)
    return linked.elf, replace(footprint_of(linked.elf), stack=linked.stack)


def _bound(model: Model, board: Board, alone: bytes, firmware: Firmware) -> Bound:
    from id3gen.device.wcet.prove import prove

    return prove(model, board, alone, firmware.elf)


def _on_port(
    model: Model, url: str, options: VerifyOptions, shipped: Header | None
) -> Iterator[DeviceUnderTest]:
    board = board_for(options, model) if options.board else get_board()
    with open_port(url, options.baud or board.baud) as port:
        with progress(f"Waiting for {url}"):
            listen_seconds = 0 if "://" in url else BOOT_SECONDS
            session = Session(port, url, model, listen_seconds, shipped.prefix if shipped else None)
        flashed = structs.replace(options, flash=None)  # as `flash` would have built it
        if options.optimize and choose_form(model, flashed, False).optimize != session.optimize:
            raise DeviceError(
                f"wrong firmware on {url}: it is optimized for {session.optimize}. Replace it "
                f"with `id3gen flash --optimize {options.optimize}`."
            )
        if options.board:
            flashed = structs.replace(flashed, optimize=session.optimize)
            header = shipped or Header.generated(model, choose_form(model, flashed, must_fit=False))
            size = _footprint_if_possible(model, board, header, options)
            yield DeviceUnderTest(session, f"{board.name} ({url})", size)
        else:
            yield DeviceUnderTest(session, url, None)


def _footprint_if_possible(
    model: Model, board: Board, header: Header, options: VerifyOptions
) -> Footprint | None:
    """Checking a board that is already flashed needs no compiler; only these figures do."""
    try:
        return _linked(model, board, header, options)[1]
    except DeviceError as error:
        log.info("Flash and RAM are not measured: %s", error)
        return None
