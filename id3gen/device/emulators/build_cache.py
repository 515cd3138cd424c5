"""The emulators' C glue, compiled for the host on first use and kept in the user's cache."""

import hashlib
import platform
import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path

from id3gen.common.cache import cache_folder
from id3gen.common.errors import DeviceError


def cached_build(source: Path, name: str, build: Callable[[Path], None]) -> Path:
    """The file `name`, as `build` writes it from `source`. It is there whole or not at all."""
    host = f"{sysconfig.get_platform()} {platform.machine()}"  # Hosts may share a home folder.
    version = hashlib.sha256(source.read_bytes() + host.encode()).hexdigest()[:16]
    folder = cache_folder() / version
    output = folder / name
    try:
        if not _is_intact(output):
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                build(draft := Path(scratch) / name)
                # Windows cannot replace what another process has built and loaded meanwhile.
                if not _is_intact(output):
                    _seal(output, draft.read_bytes()).touch()
                    draft.replace(output)
    except OSError as error:
        raise DeviceError(
            f"cannot write {output}: {error.strerror}. Make that cache folder writable."
        ) from None
    return output


def _is_intact(output: Path) -> bool:
    """Loading a library that was cut short would crash the process."""
    return output.is_file() and _seal(output, output.read_bytes()).exists()


def _seal(output: Path, content: bytes) -> Path:
    """An empty file whose name vouches for this content."""
    return output.with_name(f"{hashlib.sha256(content).hexdigest()[:16]}.built")
