import jax
import numpy as np
import pytest
import scipy.ndimage

from sarjax.models import augmentation
from sarjax.models.style_discriminator import minibatch_deviation
from sarjax.models.style_generator import StyledConv

rng = np.random.default_rng(0)
IMAGES = rng.uniform(-1, 1, (8, 16, 16, 1)).astype(np.float32)


def test_modulation_equals_a_demodulated_kernel_for_each_chip():
    x, w, noise = (
        rng.normal(size=shape).astype(np.float32) for shape in [(2, 4, 4, 3), (2, 5), (2, 4, 4, 1)]
    )
    layer = StyledConv(2, initial_noise=0.3)
    variables = jax.jit(layer.init)(jax.random.key(0), x, w, noise)
    params, slow = jax.device_get(variables["params"]), np.zeros((2, 4, 4, 2))
    for n, out in np.ndindex(2, 2):
        kernel = params["kernel"][..., out] * (w[n] @ params["affine"]["kernel"] / np.sqrt(5) + 1)
        kernel /= np.linalg.norm(kernel)
        slow[n, ..., out] = scipy.ndimage.correlate(x[n], kernel, mode="constant")[..., 1]
    slow += 0.3 * noise
    with jax.default_matmul_precision("highest"):
        fast = jax.jit(layer.apply)(variables, x, w, noise)
    np.testing.assert_allclose(fast, np.sqrt(2) * np.maximum(slow, 0.2 * slow), atol=1e-5)


def test_minibatch_deviation_is_by_groups_of_four():
    wanted = np.repeat([IMAGES[:4].std(0).mean(), IMAGES[4:].std(0).mean()], 4)
    np.testing.assert_allclose(minibatch_deviation(IMAGES)[:, 0, 0, 0], wanted, rtol=1e-5)


def test_shift_reflects_at_the_edges():
    wanted = np.pad(IMAGES[0, ..., 0], 3, "reflect")[1:17, 6:22]
    np.testing.assert_array_equal(augmentation.shift(IMAGES[:1], np.array([[2], [-3]]))[0, ..., 0], wanted)


@pytest.mark.parametrize("name", augmentation.PIPELINES)
def test_a_pipeline_acts_only_with_chance_p(name):
    smooth = scipy.ndimage.gaussian_filter(IMAGES, 1.5, axes=(1, 2))
    augment = jax.jit(augmentation.PIPELINES[name])
    np.testing.assert_allclose(augment(smooth, 0.0, jax.random.key(0)), smooth, atol=0.01)
    assert np.abs(augment(smooth, 1.0, jax.random.key(0)) - smooth).max((1, 2, 3)).min() > 0.1


def test_the_default_pipeline_never_flips_or_turns():
    arrow = np.zeros((64, 32, 32, 1), np.float32)
    arrow[:, 14, 14], arrow[:, 17, 15] = 2, 1
    images = np.asarray(augmentation.azimuth_safe(arrow, 1.0, jax.random.key(0)))
    second, first = np.argsort(images.reshape(64, -1))[:, -2:].T
    assert (second - first == 3 * 32 + 1).all()
