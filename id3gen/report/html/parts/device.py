"""The verdict of the check on a device."""

import re
from typing import Any

from id3gen.device.verify.verdict import Verdict
from id3gen.report.html.evidence import Evidence

_LABELLED_LINE = re.compile(r" *(?:(\w+(?: \d+)?) {2,})?(.*)")


def context(evidence: Evidence) -> dict[str, Any] | None:
    verdict = evidence.verdict
    return {
        "rows": [] if verdict is None else verdict_rows(verdict),
        "reason": evidence.verdict_note,
    }


def verdict_rows(verdict: Verdict) -> list[tuple[str, str]]:
    """What `verify` prints above its headline, in two columns."""
    lines = str(verdict).removesuffix(verdict.headline).splitlines()
    return [_LABELLED_LINE.findall(line)[0] for line in lines]
