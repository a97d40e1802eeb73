"""Trained auxiliary networks on disk, so that each is trained once."""

import hashlib
import json
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import jax
import numpy as np
import safetensors
import safetensors.numpy
from filelock import FileLock
from flax import traverse_util
from ml_collections import ConfigDict

from sarjax.data.chips import Chips
from sarjax.methods.contract import Trees
from sarjax.storage import cache_dir, replacing

logger = logging.getLogger(__name__)

# Raise it when a change to the code alters what the same settings and chips would train.
REVISION = 1

Settings: TypeAlias = ConfigDict | Mapping[str, Any]


def cached(name: str, settings: Settings, chips: Chips | None, train: Callable[[], Trees]) -> Trees:
    """The nested dicts of arrays that `train` returns, from the cache if they are there.

    `settings` must hold all that the result depends on besides the chips. Nothing of the machine
    enters an entry or its name, so entries can be copied between machines.
    """
    path = entry_path(name, settings, chips)
    with FileLock(path.with_suffix(".lock")):
        arrays = _read(path) if path.exists() else None
        if arrays is None:
            logger.info("Training the %s, once: it will be kept as %s", name, path)
            arrays = _write(path, train())
    return traverse_util.unflatten_dict(arrays, sep="/")


def entry_path(name: str, settings: Settings, chips: Chips | None) -> Path:
    fingerprint = None if chips is None else chips.fingerprint()
    recipe = json.dumps([REVISION, name, fingerprint, ConfigDict(settings).to_dict()], sort_keys=True)
    digest = hashlib.sha256(recipe.encode()).hexdigest()[:16]
    return cache_dir("auxiliary") / f"{name.replace(' ', '-')}-{digest}.safetensors"


def _checksum(arrays: Mapping[str, np.ndarray]) -> dict[str, str]:
    return {"sha256": hashlib.sha256(safetensors.numpy.save(dict(arrays))).hexdigest()}


def _write(path: Path, variables: Trees) -> dict[str, np.ndarray]:
    flat = traverse_util.flatten_dict(jax.device_get(variables), sep="/")
    arrays = {name: np.array(array, order="C") for name, array in flat.items()}
    with replacing(path) as scratch:
        safetensors.numpy.save_file(arrays, scratch, _checksum(arrays))
    return arrays


def _read(path: Path) -> dict[str, np.ndarray] | None:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
            if file.metadata() == _checksum(arrays):
                return arrays
    except safetensors.SafetensorError:
        pass
    logger.warning("%s is damaged, and will be replaced", path)
    return None
