"""Inception's weights, from Hugging Face or a file, and the features behind FID and KID."""

import functools
import hashlib
import io
import logging
from pathlib import Path
from typing import Any

import huggingface_hub
import jax
import numpy as np
import safetensors
import safetensors.numpy
from huggingface_hub.file_download import http_get
from jaxtyping import Float
from ml_collections import ConfigDict

from sarjax.auxiliary.cache import cached_array, digest
from sarjax.auxiliary.supervised import Amplitude
from sarjax.errors import InputError
from sarjax.models.inception import SIDE, InceptionV3, folded_parameters
from sarjax.progress import progress_bar
from sarjax.storage import optional_cache
from sarjax.training.fitting import stop_if_abandoned

logger = logging.getLogger(__name__)

CLASSES = {"torchvision": 1000, "2015": 1008}  # of each graph's classifier, which tells their weights apart
PICKLES = (".pth", ".pt", ".pkl")
HUB_FILE = "model.safetensors"
HUB_TIMEOUT_S = 5


class DownloadError(OSError):
    """Hugging Face did not supply the weights."""


class Inception:
    """The network that `config.evaluation` names."""

    def __init__(self, config: ConfigDict) -> None:
        check_inception(config)
        source, graph = config.inception_weights, config.inception_graph
        path = Path(source).expanduser()
        content = path.read_bytes() if _is_file(source) else _downloaded(source)
        self._apply = jax.jit(InceptionV3(graph_2015=graph == "2015").apply)
        self._variables = jax.device_put({"params": _parameters(content, path, graph)})
        self.record: dict[str, Any] = {
            "name": path.stem if _is_file(source) else source.split("/")[-1].split(".")[-1],
            "weights": path.name if _is_file(source) else source,
            "sha256": hashlib.sha256(content).hexdigest(),
            "graph": graph,
            "resize": f"bilinear to {SIDE} × {SIDE}, without antialiasing",
            "standard": graph == "2015",
        }

    def features(self, images: Amplitude) -> Float[np.ndarray, "n 2048"]:
        """Each distinct chip goes through by itself: on a CPU, that is faster than any batch."""
        _, first, position = np.unique(list(map(digest, images)), return_index=True, return_inverse=True)
        features = []
        with progress_bar("Inception features", len(first), "chip") as bar:
            for row in first:
                stop_if_abandoned()
                features.append(
                    np.asarray(self._apply(self._variables, 2 * images[row, None, ..., None] - 1))
                )
                bar.update()
        return np.concatenate(features)[position]

    def remembered_features(self, images: Amplitude) -> Float[np.ndarray, "n 2048"]:
        """The same, kept on disk: for real chips, which every run on a split meets again."""
        return cached_array(digest(self.record, images), functools.partial(self.features, images))


def check_inception(config: ConfigDict) -> None:
    """Refuses weights that could never work, without using the network."""
    source = config.inception_weights
    if _is_file(source):
        if not Path(source).expanduser().is_file():
            raise InputError(f"evaluation.inception_weights: there is no file {source}")
    elif source.count("/") != 1 or source.startswith(("/", ".", "~")) or source.endswith(PICKLES):
        raise InputError(
            f"evaluation.inception_weights: {source} is neither OWNER/NAME nor a .safetensors file"
        )


def _is_file(source: str) -> bool:
    return source.endswith(".safetensors")


def _downloaded(name: str) -> bytes:
    try:
        if isinstance(cached := huggingface_hub.try_to_load_from_cache(name, HUB_FILE), str):
            return Path(cached).read_bytes()
        token = _token()
        # A download retries for minutes on a machine with no network, so ask once first.
        remote = huggingface_hub.get_hf_file_metadata(
            huggingface_hub.hf_hub_url(name, HUB_FILE), token=token, timeout=HUB_TIMEOUT_S
        )
        logger.info("Downloading %s from Hugging Face", name)
        with optional_cache():
            return Path(huggingface_hub.hf_hub_download(name, HUB_FILE, token=token)).read_bytes()
        http_get(remote.location, content := io.BytesIO(), expected_size=remote.size)
        return content.getvalue()
    except Exception as error:  # the hub passes on those of whichever HTTP library it uses
        raise DownloadError(
            f"{name} could not be had from Hugging Face ({type(error).__name__}): "
            "evaluate again online, or set evaluation.inception_weights to a .safetensors file"
        ) from error


def _token() -> bool | None:
    """None leaves the token to the hub. False does without, in a home where looking for one would fail."""
    try:
        huggingface_hub.get_token()
    except OSError:
        return False
    return None


def _parameters(content: bytes, path: Path, graph: str) -> dict[str, dict[str, np.ndarray]]:
    try:
        tensors = safetensors.numpy.load(content)
        parameters, classes = folded_parameters(tensors), len(tensors["fc.bias"])
    except (safetensors.SafetensorError, KeyError) as error:
        raise InputError(f"{path} is not Inception v3 in torchvision's layout: {error!r}") from error
    if "Mixed_7c.branch_pool" not in parameters:
        raise InputError(f"{path} holds some other network than Inception v3")
    if classes != CLASSES[graph]:
        raise InputError(
            f"{path} has {classes} classes, but evaluation.inception_graph={graph} needs {CLASSES[graph]}"
        )
    return parameters
