import hashlib
import http.server
import threading
import zlib
from pathlib import Path

import huggingface_hub
import jax
import numpy as np
import pytest
import safetensors.numpy

from sarjax.configs.loading import load_config
from sarjax.errors import InputError
from sarjax.evaluation.catalogue import label
from sarjax.evaluation.inception import DownloadError, Inception
from sarjax.models.inception import InceptionV3

# Sums of each eighth of the features of `chips()`, from timm 1.0.32 and pytorch-fid 0.3.0.
TIMM = [
    [93.9991, 34.8771, 37.6374, 34.6467, 38.2369, 42.028, 47.3859, 66.3938],
    [89.3112, 66.14, 79.669, 69.7821, 53.8227, 53.7981, 39.5821, 69.9622],
]
PYTORCH_FID = [
    [114.3421, 104.3244, 96.3575, 99.8158, 103.1454, 100.8775, 96.0021, 110.975],
    [134.8323, 121.8288, 112.5468, 116.9231, 122.7185, 121.3332, 115.0281, 132.3096],
]


def chips():
    speckle = np.random.RandomState(0).rayleigh(0.15, (2, 128, 128))
    speckle[1, 50:80, 40:70] *= 4
    return speckle.clip(0, 1).astype(np.float32)


def eighths(features):
    return features.reshape(2, 8, -1).sum(2)


def random_state_dict():
    """The 2015 network's tensors in torchvision's layout, each seeded by its name."""
    shapes = jax.eval_shape(InceptionV3().init, jax.random.key(0), np.zeros((1, 8, 8, 1)))["params"]
    tensors = {"fc.bias": np.zeros(1008)}
    for name, layer in shapes.items():
        rng = np.random.RandomState(zlib.crc32(name.encode()))
        rows, columns, inputs, outputs = layer["kernel"].shape
        bound = np.sqrt(6 / (rows * columns * inputs))
        tensors[f"{name}.conv.weight"] = rng.uniform(-bound, bound, (outputs, inputs, rows, columns))
        for part, centre in (("weight", 1), ("running_var", 1), ("bias", 0), ("running_mean", 0)):
            tensors[f"{name}.bn.{part}"] = centre + rng.uniform(-0.1, 0.1, outputs)
    return {name: tensor.astype(np.float32) for name, tensor in tensors.items()}


def settings(**changes):
    return load_config("custom:scale=cpu", {"evaluation": changes}).evaluation


@pytest.fixture(scope="module")
def weights_2015(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "random.safetensors"
    safetensors.numpy.save_file(random_state_dict(), path)
    return str(path)


def test_the_hub_weights_give_timms_features_and_are_named_in_the_label():
    try:
        network = Inception(settings())
    except DownloadError as error:
        pytest.skip(str(error))
    features = network.features(chips()[[1, 0, 1]])
    np.testing.assert_allclose(eighths(features[1:]), TIMM, rtol=1e-4)
    np.testing.assert_array_equal(features[0], features[2])
    assert label("fid", {"inception": network.record}) == "FID (tv_in1k)"
    assert label("kid", {"inception": network.record}) == "KID (tv_in1k)"


def test_the_2015_graph_equals_pytorch_fids_on_random_weights(weights_2015, monkeypatch):
    network = Inception(settings(inception_weights=weights_2015, inception_graph="2015"))
    features = network.remembered_features(chips())
    np.testing.assert_allclose(eighths(features), PYTORCH_FID, rtol=1e-4)
    assert label("fid", {"inception": network.record}) == "FID"
    monkeypatch.setattr(network, "features", lambda images: pytest.fail("computed twice"))
    np.testing.assert_array_equal(network.remembered_features(chips()), features)


def test_weights_for_the_other_graph_are_refused(weights_2015):
    with pytest.raises(InputError, match="has 1008 classes"):
        Inception(settings(inception_weights=weights_2015))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"inception_graph": "v4"}, "'v4'"),
        ({"inception_weights": "absent.safetensors"}, "no file absent.safetensors"),
        ({"inception_weights": "weights/pt_inception.pth"}, "neither"),
    ],
)
def test_settings_that_cannot_work_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        Inception(settings(**changes))


@pytest.mark.parametrize(
    "content", [b"cut short", safetensors.numpy.save({"fc.bias": np.zeros(1000)})], ids=["damaged", "other"]
)
def test_a_file_that_is_not_inception_is_named(tmp_path, content):
    path = tmp_path / "other.safetensors"
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"other\.safetensors"):
        Inception(settings(inception_weights=str(path)))


def test_an_unreachable_hub_is_asked_once_and_not_retried(monkeypatch):
    requests = []

    class HangsUp(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), HangsUp) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(
            huggingface_hub, "hf_hub_url", lambda *_: f"http://127.0.0.1:{server.server_port}/w"
        )
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 10)
        monkeypatch.setattr(
            huggingface_hub, "hf_hub_download", lambda *_, **__: pytest.fail("went on to download")
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with pytest.raises(DownloadError, match="nobody/nothing could not be had"):
            Inception(settings(inception_weights="nobody/nothing"))
        server.shutdown()
    assert requests == ["/w"]


def test_without_a_home_the_weights_are_downloaded_into_memory(weights_2015, tmp_path, monkeypatch):
    content = Path(weights_2015).read_bytes()

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for header in [("Content-Length", len(content)), ("ETag", "1"), ("X-Repo-Commit", "0" * 40)]:
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content)

    (home := tmp_path / "file").touch()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/w"
        for module in (huggingface_hub, huggingface_hub.file_download):
            monkeypatch.setattr(module, "hf_hub_url", lambda *_, **__: url)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 10)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(home / "hub"))
        monkeypatch.setattr(huggingface_hub.constants, "HF_TOKEN_PATH", str(home / "token"))
        network = Inception(settings(inception_weights="somebody/weights", inception_graph="2015"))
        server.shutdown()
    assert network.record["sha256"] == hashlib.sha256(content).hexdigest()
