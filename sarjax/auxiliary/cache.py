"""Auxiliary networks and the scores of real chips, kept on disk under a hash of all that went into them."""

import contextlib
import hashlib
import json
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors
import safetensors.numpy
from filelock import FileLock
from flax import traverse_util
from ml_collections import ConfigDict

from sarjax.data.chips import Chips
from sarjax.methods.contract import Trees
from sarjax.storage import cache_dir, optional_cache, replacing

logger = logging.getLogger(__name__)

# Raise these when a change to the code alters what the same settings and chips would train, or score.
NETWORK_REVISION = 2
SCORE_REVISION = 2

type Settings = ConfigDict | Mapping[str, Any]
type Arrays = dict[str, np.ndarray]

_unwritten: dict[Path, Arrays] = {}  # what the disk would not take, so that a process computes it only once


def cached(name: str, settings: Settings, chips: Chips | None, train: Callable[[], Trees]) -> Trees:
    """The nested dicts of arrays that `train` returns, from the cache if they are there.

    `settings` must hold all that the result depends on besides the chips. Nothing of the machine
    enters an entry or its name, so entries can be copied between machines.
    """
    path = entry_path(name, settings, chips)

    def trained() -> Arrays:
        logger.info("Training the %s, which is not in the cache as %s", name, path)
        return traverse_util.flatten_dict(jax.device_get(train()), sep="/")

    return traverse_util.unflatten_dict(_entry(path, trained), sep="/")


def cached_array(key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    path = cache_dir("evaluation") / f"{digest(SCORE_REVISION, key)}.safetensors"
    return _entry(path, lambda: {"array": compute()})["array"]


def cached_json(key: str, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    text = cached_array(key, lambda: np.frombuffer(json.dumps(compute()).encode(), np.uint8))
    return json.loads(text.tobytes())


def entry_path(name: str, settings: Settings, chips: Chips | None) -> Path:
    fingerprint = None if chips is None else chips.fingerprint()
    key = digest([NETWORK_REVISION, name, fingerprint, ConfigDict(settings).to_dict()])
    return cache_dir("auxiliary") / f"{name.replace(' ', '-')}-{key}.safetensors"


def digest(*parts: Any) -> str:
    """A hash of numeric arrays and of anything that JSON can hold."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).data)
        else:
            state.update(json.dumps(part, sort_keys=True).encode())
    return state.hexdigest()[:16]


def _entry(path: Path, compute: Callable[[], Arrays]) -> Arrays:
    """Of the processes that need an entry at once, one computes it while the others wait."""
    with contextlib.ExitStack() as stack:
        with optional_cache():
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        if (arrays := _unwritten.get(path) or _read(path)) is not None:
            return arrays
        arrays = _unwritten[path] = {name: np.array(array, order="C") for name, array in compute().items()}
        with optional_cache():
            with replacing(path) as scratch:
                scratch.write_bytes(safetensors.numpy.save(arrays, _checksum(arrays)))
            del _unwritten[path]
        return arrays


def _checksum(arrays: Arrays) -> dict[str, str]:
    return {"sha256": hashlib.sha256(safetensors.numpy.save(arrays)).hexdigest()}


def _read(path: Path) -> Arrays | None:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
            if file.metadata() == _checksum(arrays):
                return arrays
    except OSError:  # absent, or out of reach
        return None
    except safetensors.SafetensorError:
        pass
    logger.warning("%s is damaged, and will be computed again", path)
    return None
