"""Dropping the private helpers that nothing calls, so that templates need not track them."""

import re
from collections import Counter


def without_unused_helpers(code: str, prefix: str) -> str:
    """A helper is a static function with no prototype. Its comment goes with it."""
    calls = re.compile(rf"\b{prefix}_\w+(?=\()")
    uses = Counter(calls.findall(code))
    starts = list(
        re.finditer(rf"(?m)^(?:{prefix.upper()}_INLINE|static) [\w *]*?\b({prefix}_\w+)\(", code)
    )
    kept, end_of_kept = [], len(code)
    for helper in reversed(starts):  # Callers come after what they call.
        if uses[helper[1]] > 1:
            continue
        start, end = helper.start(), code.index("\n}\n", helper.start()) + 3
        uses.subtract(calls.findall(code, start, end))
        if code.endswith("*/\n", 0, start):
            start = code.rindex("\n/*", 0, start) + 1
        kept.append(code[end:end_of_kept])
        end_of_kept = start - code.endswith("\n\n", 0, start)
    return code[:end_of_kept] + "".join(reversed(kept))
