"""Where sarjax keeps what it can recompute, and how it writes a file that is never seen half-written."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path


def cache_dir(name: str) -> Path:
    """A folder under `$SARJAX_CACHE`, by default `~/.cache/sarjax`. It is always safe to delete."""
    folder = Path(os.environ.get("SARJAX_CACHE", "~/.cache/sarjax")).expanduser().resolve() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path, with the same suffix, that becomes `path` if the block succeeds."""
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
