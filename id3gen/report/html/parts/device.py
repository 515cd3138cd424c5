"""The verdict of the check on a device."""

from typing import Any

from id3gen.report.html.evidence import Evidence


def context(evidence: Evidence) -> dict[str, Any] | None:
    return {"unverified": evidence.unverified}
