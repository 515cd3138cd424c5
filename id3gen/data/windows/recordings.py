"""Raw samples as they were read, before they are cut into windows."""

from dataclasses import dataclass

import numpy as np

from id3gen.data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Recordings:
    """Labelled samples at one rate, from which windows of any size can be cut."""

    inputs: Dataset  # a row for each sample
    is_start: np.ndarray
    rate: float | None
