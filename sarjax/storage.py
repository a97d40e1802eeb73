"""Where sarjax keeps what it can recompute, and how it writes a file that is never seen half-written."""

import contextlib
import logging
import os
import tempfile
import threading
import uuid
from collections.abc import Iterator
from pathlib import Path

log = logging.getLogger(__name__)

_warned = threading.Event()


@contextlib.contextmanager
def optional_cache() -> Iterator[None]:
    """No cache is needed: a block that fails to use one is left, and the first such failure is logged."""
    try:
        yield
    except (OSError, RuntimeError) as error:  # the second for no home folder, or no file locks
        if not _warned.is_set():
            _warned.set()
            log.warning("Running without a cache (SARJAX_CACHE and HF_HOME say where to keep one): %s", error)


def cache_dir(name: str) -> Path:
    """A folder under `$SARJAX_CACHE`, by default `~/.cache/sarjax`. It need not exist, nor be writable."""
    with optional_cache():
        return Path(os.environ.get("SARJAX_CACHE") or "~/.cache/sarjax").expanduser().resolve() / name
    return Path(os.devnull, name)


def is_writable_cache(folder: Path) -> bool:
    """Makes the folder and tries a write, since permissions do not show a full disk."""
    with optional_cache():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(2**16))
        return True
    return False


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path, with the same suffix, that becomes `path` if the block succeeds."""
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
