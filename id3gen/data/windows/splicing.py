"""Splicing clips of one event each into background, to give streams such as a device sees."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from id3gen.common.errors import InputError
from id3gen.data.dataset import Dataset
from id3gen.data.windows.runs import Runs
from id3gen.model.schema import Schema
from id3gen.model.table.table import counted

log = logging.getLogger(__name__)

GAP_WINDOWS = 0.75, 2  # the least and the most background between two clips
POOLED_STREAMS = 6  # where groups have no background of their own
# Of the gaps, this share is tilted to meet the clips on both sides. The others keep their steps, so
# that neither a step nor the lack of one gives an event away.
TILTED_SHARE = 0.5


class _Material(NamedTuple):
    """What one stream is spliced from."""

    group: int
    clips: Runs
    background: np.ndarray  # rows


def spliced(
    inputs: Dataset, is_start: np.ndarray, background: int, window_size: int
) -> tuple[Dataset, np.ndarray]:
    """The samples with every clip spliced into background, and which of them start a recording.

    A clip is a recording that is all one event. `inputs` has groups, which no stream mixes up.
    The same data give the same streams, so that a model knows them again.
    """
    assert inputs.groups is not None
    runs = Runs.of(inputs.y, is_start)
    is_whole = is_start[runs.starts] & np.append(is_start, True)[runs.ends]
    is_clip = is_whole & (runs.classes != background)
    if not is_clip.any():
        return inputs, is_start
    is_background, is_alone = inputs.y == background, is_whole.repeat(runs.lengths)
    if is_background.sum() < window_size:
        raise InputError(
            f"clips need at least {window_size:,} samples of background to be spliced into. "
            f"Add recordings of {str(inputs.schema.classes[background])!r}."
        )
    materials = list(_materials(runs.take(is_clip), is_background, inputs.groups, window_size))
    is_used = is_alone & ~is_background
    for material in materials:
        is_used[material.background] = is_alone[material.background]
    kept, rng = np.flatnonzero(~is_used), np.random.default_rng(0)
    rows, readings, groups = [kept], [inputs.X[kept]], [inputs.groups[kept]]
    starts = [is_start[kept]]
    for material in materials:
        pieces = _pieces(material, window_size, rng)
        rows.append(np.concatenate(pieces))
        readings.append(_joined([inputs.X[piece] for piece in pieces], inputs.schema, rng))
        groups.append(np.full(len(rows[-1]), material.group, np.int32))
        starts.append(np.arange(len(rows[-1])) == 0)
    log.info(
        f"  Clips: {is_clip.sum():,}, spliced into background to make "
        f"{counted(len(materials), 'stream')}."
    )
    stream = inputs.take(np.concatenate(rows))
    stream = replace(stream, X=np.concatenate(readings), groups=np.concatenate(groups))
    return stream, np.concatenate(starts)


def _materials(
    clips: Runs, is_background: np.ndarray, groups: np.ndarray, window_size: int
) -> Iterator[_Material]:
    """A stream for each group, if each has background. Else the groups are dealt to a few."""
    rows, owners = np.flatnonzero(is_background), groups[clips.starts]
    names, first_clip, which = np.unique(owners, return_index=True, return_inverse=True)
    if (np.bincount(groups[rows], minlength=names[-1] + 1)[names] >= window_size).all():
        for name in names.tolist():
            yield _Material(name, clips.take(owners == name), rows[groups[rows] == name])
        return
    count = min(POOLED_STREAMS, len(names), len(rows) // window_size)
    dealt = np.argsort(np.argsort(clips.classes[first_clip], kind="stable"))[which] % count
    for number, share in enumerate(np.array_split(rows, count)):
        yield _Material(int(groups.max()) + 1 + number, clips.take(dealt == number), share)


def _pieces(material: _Material, window_size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The rows of a gap, a clip, a gap, and so on. The last gap takes any background left over."""
    clips, background = material.clips, material.background
    least, most = (round(windows * window_size) for windows in GAP_WINDOWS)
    gaps = np.r_[most, rng.integers(least, most + 1, len(clips.starts) - 1), most]
    rows = np.resize(background, max(gaps.sum(), len(background)))
    first, *others = np.split(rows, np.cumsum(gaps[:-1]))
    pieces = [first]
    for clip, gap in zip(rng.permutation(len(others)), others, strict=True):
        pieces += np.arange(clips.starts[clip], clips.ends[clip]), gap
    return pieces


def _joined(pieces: list[np.ndarray], schema: Schema, rng: np.random.Generator) -> np.ndarray:
    """The readings of gaps and clips in turn, some gaps tilted, as their types can hold them."""
    is_float = [channel.is_float for channel in schema.features]
    low, high = np.transpose([channel.bounds for channel in schema.features])
    for index in range(2, len(pieces) - 1, 2):
        if rng.random() < TILTED_SHARE:
            gap, wanted = pieces[index], [pieces[index - 1][-1], pieces[index + 1][0]]
            with np.errstate(invalid="ignore", over="ignore"):
                steps = np.nan_to_num(np.subtract(wanted, gap[[0, -1]]), posinf=0, neginf=0)
                tilted = gap + np.linspace(steps[0], steps[1], len(gap))
            pieces[index] = np.where(is_float, tilted, np.rint(tilted).clip(low, high))
    return np.concatenate(pieces, dtype=pieces[0].dtype)
