"""What a check found, in plain words, with what to do next."""

from collections.abc import Sequence

import msgspec

MAX_LISTED = 5


class Finding(msgspec.Struct, frozen=True):
    kind: str  # the name of the check, for programs
    text: str
    advice: str

    def __str__(self) -> str:
        return f"{self.text} {self.advice}"


def listed(items: Sequence[str]) -> str:
    """Such as "a, b and c", or "a, b, c, d, e and 7 more"."""
    shown = list(items[:MAX_LISTED])
    if len(items) > MAX_LISTED:
        shown.append(f"{len(items) - MAX_LISTED:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def amount(weight: float) -> str:
    """A number of rows, which weights may make fractional."""
    return f"{weight:,.1f}".removesuffix(".0")


def percent(share: float) -> str:
    """A percentage that is 0% or 100% only if it is exactly so."""
    if 0 < share < 0.0005:
        return "under 0.1%"
    return "over 99.9%" if 0.9995 <= share < 1 else f"{share:.1%}".replace(".0%", "%")
