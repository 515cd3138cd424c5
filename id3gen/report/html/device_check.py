"""The report's own check on an emulator. For a large model or table it is of a sample."""

import logging
from dataclasses import replace

import numpy as np

from id3gen.common.errors import DeviceError
from id3gen.common.options import parse_options
from id3gen.data.dataset import Dataset
from id3gen.data.options import FileOptions
from id3gen.device.boards import TooLarge
from id3gen.device.verify.options import VerifyOptions
from id3gen.device.verify.verdict import Verdict
from id3gen.model.model import Model
from id3gen.model.windows.features import Samples
from id3gen.report.options import ReportOptions

# The work for the derived vectors, and again for the rows, in walks of a tree: about half a second.
WALKS = 160_000
WALKS_TO_SEND = 16  # one vector
WEIGHTS_PER_WALK = 4  # of a linear term
MIN_VECTORS = 1_000
MAX_WINDOWS, MAX_SAMPLES = 100, 20_000

log = logging.getLogger(__name__)


def quick_verdict(
    model: Model, rows: Dataset | np.ndarray | None, wanted: ReportOptions
) -> tuple[Verdict | None, str]:
    """The verdict and a note on it, or why there is none: the page is worth having without it."""
    from id3gen.device.verify.verification import compare  # `--no-verify` loads no device tools.

    weights = model.linear.weights.size if model.linear else 0
    most = WALKS // (len(model.roots) + weights // WEIGHTS_PER_WALK + WALKS_TO_SEND)
    most = max(most, MIN_VECTORS)
    device = {
        key: getattr(wanted, key) for key in ("board", "cc", "cflags", "emulator", "optimize")
    }
    (checking,) = parse_options(device | {"vectors": most}, VerifyOptions)
    if isinstance(rows, np.ndarray):
        rows = Dataset(model.schema, rows, np.zeros(len(rows)))
    first = rows and _first_rows(rows, most)
    try:
        verdict = compare(model, first, checking, FileOptions())
    except (DeviceError, TooLarge) as error:
        log.warning("the report has no device verdict: %s", error)
        return None, no_verdict(error)
    # Vectors that repeat are dropped, so a sample ends a little short of its limit.
    is_sample = first is not rows or verdict.derived > most // 2
    return verdict, "This is a quick check. id3gen verify checks more." * is_sample


def no_verdict(error: Exception) -> str:
    return f"There is no verdict: {error}"


def _first_rows(rows: Dataset, most: int) -> Dataset:
    """The first ones, so that a mismatch has its row's true number."""
    window, samples = rows.schema.window, rows.samples
    if not window or not samples or rows.starts is None:
        return rows if len(rows) <= most else rows.take(np.arange(most))
    count = min(max(MAX_SAMPLES // window.hop, 2), MAX_WINDOWS)
    if len(rows) <= count:
        return rows
    end = rows.starts[count - 1] + window.size
    first_samples = Samples(samples.readings[:end], samples.firsts[samples.firsts < end])
    return replace(rows.take(np.arange(count)), samples=first_samples)
