"""Results that depend on real chips alone, kept on disk under a hash of all that went into them."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from sarjax.storage import cache_dir, replacing

# Raise it when a change to the code alters a score.
REVISION = 1


def digest(*parts: Any) -> str:
    """A hash of numeric arrays and of anything that JSON can hold."""
    state = hashlib.sha256(str(REVISION).encode())
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).data)
        else:
            state.update(json.dumps(part, sort_keys=True).encode())
    return state.hexdigest()[:24]


def remembered_array(key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    path = cache_dir("evaluation") / f"{key}.npy"
    try:
        return np.load(path)
    except (FileNotFoundError, EOFError, ValueError):  # absent or damaged
        pass
    array = compute()
    with replacing(path) as scratch:
        np.save(scratch, array)
    return array


def remembered_json(key: str, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    path = cache_dir("evaluation") / f"{key}.json"
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        pass
    value = compute()
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(value))
    return value
