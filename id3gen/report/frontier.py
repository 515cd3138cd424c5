"""The outcome of a budget search as text: what fits, what more would buy, and what goes unused."""

from id3gen.device.target import microseconds, own_clock_hz
from id3gen.model.about import RESOURCES, BudgetLimits, Frontier, FrontierPoint, Resource
from id3gen.model.model import Model
from id3gen.report.metrics import columns

MAX_NAMES = 40


def frontier_text(model: Model) -> str:
    frontier = model.about["frontier"]
    chosen = next(point for point in frontier["points"] if point["chosen"])
    lines = [_fit_line(frontier, chosen), columns(frontier_table(frontier))]
    if frontier["unit"] == "cycles" and (clock_hz := own_clock_hz(model)):
        time = microseconds(chosen["cycles"], clock_hz)
        lines.insert(1, f"At {clock_hz / 1e6:g} MHz, that is {time:,.1f} microseconds.")
    if chosen is frontier["points"][-1] and not frontier["interrupted"]:
        lines.append("No larger model that was tried scored better.")
    return "\n".join([*lines, _unused_line(model)])


def frontier_table(frontier: Frontier) -> list[list[str]]:
    """A heading, and a row for each point."""
    has_linear = any(point.get("linear_inputs") for point in frontier["points"])
    parts = ["trees", "splits", *["linear inputs"] * has_linear]
    table = [["", "flash", f"worst {frontier['unit']}", *parts, metric_name(frontier)]]
    table += [
        [
            _remark(point, frontier["limits"]),
            *(f"{n:,}" for n in (point["flash"], point["cycles"], point["trees"], point["splits"])),
            *[f"{point.get('linear_inputs', 0):,}"] * has_linear,
            f"{point['score']:.4f}",
        ]
        for point in frontier["points"]
    ]
    return table


def metric_name(frontier: Frontier) -> str:
    return f"validation {'R2' if frontier['metric'] == 'r2' else frontier['metric']}"


def _fit_line(frontier: Frontier, chosen: FrontierPoint) -> str:
    def amount(key: Resource) -> str:
        limit = frontier["limits"][key]
        return f"{chosen[key]:,}" + ("" if limit is None else f" of {limit:,}")

    flash = f"{amount('flash')} bytes of flash"
    if frontier["linked"]:
        flash += ", linked with its code"
    else:
        flash = f"at most {flash} (an upper bound from tested builds, not linked)"
    time = f"at most {amount('cycles')} {frontier['unit']}"
    time += ", proven from that code" if frontier.get("proven") else " by a count, not proven"
    return f"On {frontier['board']}: {flash}; {time}."


def _remark(point: FrontierPoint, limits: BudgetLimits) -> str:
    if point["chosen"]:
        return "chosen"
    is_over = any((limit := limits[key]) is not None and point[key] > limit for key in RESOURCES)
    return "over budget" if is_over else ""


def _unused_line(model: Model) -> str:
    names, used = model.schema.names, set(model.used_features)
    unused = [name for index, name in enumerate(names) if index not in used]
    if not unused:
        return "The model uses every input."
    listed = ", ".join(unused[:MAX_NAMES])
    if len(unused) > MAX_NAMES:
        listed += f", and {len(unused) - MAX_NAMES:,} more"
    return f"Inputs not used ({len(unused):,} of {len(names):,}): {listed}."
