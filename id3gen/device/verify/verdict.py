"""The outcome of a verification, as text, JSON and JUnit XML."""

import re
from typing import Any

import msgspec

from id3gen.analysis.coverage import Coverage, Tally
from id3gen.common import notebook
from id3gen.common.errors import Id3genError
from id3gen.common.rendering import render
from id3gen.device.target import microseconds
from id3gen.device.verify.mismatches import Mismatch

MISMATCHES_PRINTED = 3
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


class MeasuredCost(msgspec.Struct, frozen=True):
    """Of the predict function, apart from the harness. None is what could not be measured."""

    flash: int | None
    ram: int | None
    stack: int | None
    unit: str | None
    mean: float | None  # over the user's rows if there are any, else over the derived vectors
    worst: int | None
    per: str = "prediction"  # or, for the push function of a window model, sample

    def __str__(self) -> str:
        sizes = {"flash": self.flash, "RAM": self.ram, "stack": self.stack}
        parts = [f"{name} {size:,} bytes" for name, size in sizes.items() if size is not None]
        if self.unit:
            parts.append(f"{self.mean:,.0f} {self.unit} per {self.per} (worst {self.worst:,})")
        return ", ".join(parts)


class Bound(msgspec.Struct, frozen=True):
    """The longest that any input can take, by the linked machine code."""

    time: int | None  # None if it could not be proven
    unit: str
    obstacle: str | None = None

    def __str__(self) -> str:
        if self.time is None:
            return f"Unproven  {self.obstacle}, so there is no bound on the time"
        return f"Proven    at most {self.time:,} {self.unit}, whatever the input"


class Limit(msgspec.Struct, frozen=True):
    """One limit of the budget, and what this build takes."""

    option: str  # flash, ram or cycles
    limit: int
    unit: str
    taken: int | None
    obstacle: str | None = None  # why it is not checked, if `taken` is None

    @property
    def is_exceeded(self) -> bool:
        return self.taken is not None and self.taken > self.limit

    def __str__(self) -> str:
        if self.taken is None:
            return f"Budget    --{self.option} {self.limit} is not checked: {self.obstacle}"
        taken = f"Budget    {self.taken:,} {self.unit}"
        if not self.is_exceeded:
            return f"{taken}, within --{self.option} {self.limit}"
        return (
            f"{taken}, over --{self.option} {self.limit}. Make the model smaller, or allow it with "
            f"`verify --{self.option} {self.taken}`"
        )


class Traffic(msgspec.Struct, frozen=True):
    seconds: float  # from the first vector to the last
    vectors_per_second: float
    repeats: int  # requests that were lost and sent again
    restarts: int  # of the device


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """True, as is `ok`, only if host and device agree on every vector, within the budget."""

    where: str
    fingerprint: str
    optimize: str
    code: list[str] = []  # the files of --code
    agreed: int
    rows: int  # the user's
    derived: int
    samples: int = 0  # streamed to a window model, each of whose windows counts as a vector
    checked: list[str]
    unchecked: list[str]  # outputs that the firmware was built without
    coverage: Coverage
    cost: MeasuredCost
    bound: Bound | None = None  # if --worst-case asked for it
    link: Traffic
    mismatches: list[Mismatch]  # the first few
    header_faults: list[str] = []  # in the interface of --code; with any, no vector is sent
    budget: list[Limit] = []
    compiler: str | None = None  # with its flags, unless they are the defaults
    calls: list[str] = []  # the functions that flash, RAM and stack cover, besides predict or push
    clock_hz: int | None = None

    @property
    def microseconds(self) -> dict[str, float]:
        """The mean, worst and proven times, of those that are in cycles, not instructions."""
        cycles: dict[str, float | None] = {}
        if self.cost.unit == "cycles":
            cycles |= {"mean": self.cost.mean, "worst": self.cost.worst}
        if self.bound and self.bound.unit == "cycles":
            cycles["proven"] = self.bound.time
        if not self.clock_hz:
            return {}
        return {name: microseconds(n, self.clock_hz) for name, n in cycles.items() if n is not None}

    @property
    def vectors(self) -> int:
        return self.rows + self.derived

    @property
    def ok(self) -> bool:
        return self.agreed == self.vectors and not (self.header_faults or self._exceeded)

    @property
    def _exceeded(self) -> list[Limit]:
        return [limit for limit in self.budget if limit.is_exceeded]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"<{self.headline}>"

    def _repr_html_(self) -> str | None:
        return notebook.model_html(self) if notebook.model_html else None

    @property
    def headline(self) -> str:
        if self.header_faults:
            return f"MISMATCH: the header's interface is not the model's, on {self.where}"
        count = f"{self.agreed:,} of {self.vectors:,} agree on {self.where}"
        if self.agreed != self.vectors:
            return f"MISMATCH: only {count}"
        if self._exceeded:
            count = f"OVER BUDGET, though {count}"
        return f"{count}; {self.cost}" if str(self.cost) else count

    def __str__(self) -> str:
        if self.header_faults:
            return "\n".join([*(f"Header    {each}" for each in self.header_faults), self.headline])
        rows = f"{self.rows:,} from the data and " if self.rows else ""
        checked = ", ".join(self.checked)
        if self.unchecked:
            checked += f" (not in this firmware: {', '.join(self.unchecked)})"
        branches = _share(self.coverage.branches, "branches")
        lines = [
            *map(str, self.mismatches[:MISMATCHES_PRINTED]),
            f"Model     {self.fingerprint}, optimized for {self.optimize}",
            *([f"Code      {', '.join(self.code)}"] if self.code else []),
            f"Vectors   {rows}{self.derived:,} derived from the model",
            f"Checked   {checked}",
            f"Coverage  {branches}, {_share(self.coverage.leaves, 'leaves')}",
        ]
        if self.samples:
            lines.insert(-2, f"Streamed  {self.samples:,} raw samples, extreme ones included")
        if self.compiler:
            lines.append(f"Compiler  {self.compiler}")
        if self.calls:
            lines.append(f"Calls     flash, RAM and stack also cover {', '.join(self.calls)}")
        if self.bound:
            lines.append(str(self.bound))
        if self.clock_hz and self.microseconds:
            times = ", ".join(f"{name} {time:,.1f}" for name, time in self.microseconds.items())
            clock = f"{self.clock_hz / 1e6:g} MHz"
            lines.append(f"Time      microseconds per {self.cost.per} at {clock}: {times}")
        lines += map(str, self.budget)
        if self.link.repeats or self.link.restarts:
            lines.append(
                f"Link      recovered from {self.link.repeats:,} lost request(s) and "
                f"{self.link.restarts:,} restart(s)"
            )
        return "\n".join([*lines, self.headline])

    def to_dict(self) -> dict[str, Any]:
        derived = {"ok": self.ok, "vectors": self.vectors, "microseconds": self.microseconds}
        return derived | msgspec.to_builtins(self)

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self.to_dict())).decode()


class MismatchError(Id3genError):
    """Host and device disagree, or the build is over budget. `verdict` says how."""

    exit_code = 1

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict)
        self.verdict = verdict


def junit(
    outcome: Verdict | Id3genError | str, name: str, seconds: float, command: str = "verify"
) -> str:
    """One test case. It fails where the command exits with 1, and is in error on any other error.

    An outcome that is text has passed.
    """
    if isinstance(outcome, Verdict):
        problem, message = None if outcome.ok else "failure", outcome.headline
    elif isinstance(outcome, str):
        problem, message = None, outcome
    else:
        problem = "failure" if outcome.exit_code == 1 else "error"
        message = str(outcome).splitlines()[0]
    xml = render(
        "verify/junit.xml.j2",
        command=command,
        name=name,
        seconds=seconds,
        problem=problem,
        message=message,
        text=str(outcome),
    )
    return _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", xml)


def _share(tally: Tally, what: str) -> str:
    text = f"{tally.covered:,} of {tally.reachable:,} reachable {what}"
    dead = tally.total - tally.reachable
    return f"{text} ({dead:,} more that no input reaches)" if dead else text
