"""Holding a build to the flash and time that its model was trained for, or that the user gives."""

from msgspec.structs import replace

from id3gen.common.errors import DeviceError
from id3gen.device.boards import get_board
from id3gen.device.verify.options import VerifyOptions
from id3gen.device.verify.verdict import Limit, Verdict
from id3gen.model.model import Model


def check_budget(model: Model, options: VerifyOptions, verdict: Verdict) -> list[Limit]:
    """A limit that the user gives replaces that of training, and must be measurable."""
    cost, bound = verdict.cost, verdict.bound
    if options.cycles is not None and bound and bound.time is None:
        raise DeviceError(
            f"--cycles cannot be proven: {bound.obstacle}. "
            "Leave out --worst-case to check the time that is observed."
        )
    time = (bound.time, bound.unit) if bound and bound.time else (cost.worst, cost.unit)
    measured = {"flash": (cost.flash, "bytes"), "cycles": time}
    limits = []
    for option, (taken, unit) in measured.items():
        if (given := getattr(options, option)) is None:
            limits += _trained_limit(model, option, options.board, taken, unit)
        elif taken is None or unit is None:
            raise DeviceError(
                f"--{option} cannot be checked, since it is not measured on {verdict.where}. "
                "Check it in an emulator."
            )
        else:
            limits.append(Limit(option, given, unit, taken))
    return limits


def _trained_limit(
    model: Model, option: str, board: str | None, taken: int | None, unit: str | None
) -> list[Limit]:
    if model.origin != "budget":
        return []
    frontier = model.about["frontier"]
    limits = frontier["limits"]
    limit, trained_unit = (
        (limits["flash"], "bytes") if option == "flash" else (limits["cycles"], frontier["unit"])
    )
    if limit is None:
        return []
    if frontier["board"] != get_board(board).name:
        return [Limit(option, limit, trained_unit, None, f"it is for --board {frontier['board']}")]
    if taken is None or unit != trained_unit:
        return [Limit(option, limit, trained_unit, None, f"no {trained_unit} are measured here")]
    return [Limit(option, limit, trained_unit, taken)]


def judged(model: Model, options: VerifyOptions, verdict: Verdict) -> Verdict:
    return replace(verdict, budget=check_budget(model, options, verdict))
