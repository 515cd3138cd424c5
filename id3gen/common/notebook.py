"""A notebook's view of a model. The package's root sets it, so a model imports no view."""

from collections.abc import Callable
from typing import Any

model_html: Callable[[Any], str] | None = None
