"""A notebook's views. The package's root sets them, so what is shown imports no view."""

from collections.abc import Callable
from typing import Any

model_html: Callable[[Any], str] | None = None
to_html: Callable[[Any], str] | None = None  # of a Model, Scores or a Verdict
