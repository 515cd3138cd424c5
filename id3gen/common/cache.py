"""Where id3gen keeps what it can build again."""

import atexit
import functools
import tempfile
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """id3gen's part of the user's cache or, if that cannot be written, a folder for this run."""
    try:
        folder = platformdirs.user_cache_path("id3gen")
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"\0")
    except (OSError, RuntimeError):  # The second is for a user who has no home.
        return Path(_temporary_cache().name)
    return folder


@functools.cache
def _temporary_cache() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="id3gen-", ignore_cleanup_errors=True)
    atexit.register(folder.cleanup)
    return folder
