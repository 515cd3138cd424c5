"""Holding a build to the flash, RAM and time that its model was trained for, or the user gives."""

from pathlib import Path

from msgspec.structs import replace

from id3gen.common.errors import DeviceError
from id3gen.device.boards import Board
from id3gen.device.target import board_for, calls_for, is_own_board, remembered
from id3gen.device.toolchain.toolchains import compiler_of
from id3gen.device.verify.options import VerifyOptions
from id3gen.device.verify.verdict import Limit, Verdict
from id3gen.model.model import Model

Amount = tuple[int | None, str | None]  # and its unit


def judged(model: Model, options: VerifyOptions, verdict: Verdict) -> Verdict:
    """The verdict with what the board adds to it: how it was built, its clock and the budget."""
    is_unknown = options.port and not options.board
    board, cost = None if is_unknown else board_for(options, model), verdict.cost
    if board and cost.flash is not None:
        board.check_fit(cost.flash, (cost.ram or 0) + (cost.stack or 0))  # A stand-in has more.
        compiler = f"{Path(compiler_of(board).name).name} {board.cflags}".strip()
        if options.port or options.sketch:
            compiler += ", for the footprint alone"
        verdict = replace(
            verdict,
            compiler=compiler if board.cc or board.cflags else None,
            calls=[f for f in calls_for(options.calls, model) if f != model.extractor.entry_point],
        )
    return replace(
        verdict,
        clock_hz=board.clock_hz if board else None,
        budget=check_budget(model, options, verdict, board),
    )


def check_budget(
    model: Model, options: VerifyOptions, verdict: Verdict, board: Board | None
) -> list[Limit]:
    """A limit that the user gives replaces that of training, and must be measurable."""
    cost, bound = verdict.cost, verdict.bound
    if options.cycles is not None and bound and bound.time is None:
        raise DeviceError(
            f"--cycles cannot be proven: {bound.obstacle}. "
            "Leave out --worst-case to check the time that is observed."
        )
    ram = None if cost.ram is None or cost.stack is None else cost.ram + cost.stack
    measured: dict[str, Amount] = {
        "flash": (cost.flash, "bytes"),
        "ram": (ram, "bytes of RAM and stack"),
        "cycles": (bound.time, bound.unit) if bound and bound.time else (cost.worst, cost.unit),
    }
    as_trained = measured | {"ram": (_state_bytes(model, cost.ram), "bytes of state")}
    limits = []
    for option, (taken, unit) in measured.items():
        if (given := getattr(options, option)) is None:
            limits += _trained_limit(model, option, board, as_trained[option])
        elif taken is None or unit is None:
            raise DeviceError(
                f"--{option} cannot be checked, since it is not measured on {verdict.where}. "
                "Check it in an emulator."
            )
        else:
            limits.append(Limit(option, given, unit, taken))
    return limits


def _state_bytes(model: Model, ram: int | None) -> int | None:
    """Training limits only static RAM, and knows nothing of the linker's padding to a word."""
    window = model.schema.window
    is_padded = window and ram is not None and 0 < ram - window.state_bytes < 4
    return window.state_bytes if window and is_padded else ram


def _trained_limits(model: Model) -> dict[str, tuple[int | None, str]]:
    limits = {"ram": (remembered(model).ram, "bytes of state")}
    if model.origin == "budget":
        frontier = model.about["frontier"]
        limits["flash"] = frontier["limits"]["flash"], "bytes"
        limits["cycles"] = frontier["limits"]["cycles"], frontier["unit"]
    return limits


def _trained_limit(model: Model, option: str, board: Board | None, amount: Amount) -> list[Limit]:
    limit, unit = _trained_limits(model).get(option, (None, ""))
    if limit is None:
        return []
    record, (taken, measured_unit) = remembered(model), amount
    if board is None or not is_own_board(board, record):
        return [Limit(option, limit, unit, None, f"it is for --board {record.board_name}")]
    if taken is None or measured_unit != unit:
        return [Limit(option, limit, unit, None, f"no {unit} are measured here")]
    return [Limit(option, limit, unit, taken)]
