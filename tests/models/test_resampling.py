"""Each fast form equals the plain one: in value, in gradient, and in the gradient of a gradient penalty."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sarjax.models.ops import convolution, resampling

TAPS = np.outer([1, 3, 3, 1], [1, 3, 3, 1]).astype(np.float32) / 64


def conv(x, kernel, pad, stride=1, dilation=1):
    return jax.lax.conv_general_dilated(
        x, kernel, (stride,) * 2, (pad,) * 2, (dilation,) * 2, dimension_numbers=("NHWC", "HWIO", "NHWC")
    )


def fir(x, pad, **options):
    return conv(x, TAPS[..., None, None] * np.eye(x.shape[-1], dtype=np.float32), pad, **options)


FORMS = {
    "conv": (convolution.conv2d, lambda x, k: conv(x, k, (1, 1))),
    "valid": (lambda x, k: convolution.conv2d(x, k[:2, :2], 0), lambda x, k: conv(x, k[:2, :2], (0, 0))),
    "full": (lambda x, k: convolution.conv2d(x, k[:2, :2], 1), lambda x, k: conv(x, k[:2, :2], (1, 1))),
    "pointwise": (lambda x, k: convolution.conv2d(x, k[:1, :1]), lambda x, k: conv(x, k[:1, :1], (0, 0))),
    "up conv": (resampling.upsampling_conv, lambda x, k: 4 * fir(conv(x, k, (2, 2), dilation=2), (1, 1))),
    "down conv": (resampling.downsampling_conv, lambda x, k: conv(fir(x, (2, 2)), k, (0, 0), stride=2)),
    "up": (
        lambda x, k: resampling.upsample(x @ k[0, 0]),
        lambda x, k: 4 * fir(x @ k[0, 0], (2, 2), dilation=2),
    ),
    "down": (
        lambda x, k: resampling.downsample(x @ k[0, 0]),
        lambda x, k: fir(x @ k[0, 0], (1, 1), stride=2),
    ),
}


def derivatives(form, x, kernel):
    def loss(x, kernel):
        return jnp.sin(form(x, kernel)).sum()

    def penalty(x, kernel):
        return jnp.square(jax.grad(loss)(x, kernel)).sum()

    def everything(x, kernel):
        return form(x, kernel), *jax.grad(loss, (0, 1))(x, kernel), *jax.grad(penalty, (0, 1))(x, kernel)

    with jax.default_matmul_precision("highest"):
        return jax.jit(everything)(x, kernel)


@pytest.mark.parametrize(
    ("name", "cpu_form", "channels"),
    [(name, True, (3, 20)) for name in FORMS]
    + [(name, True, (20, 3)) for name in ("conv", "valid", "full", "pointwise")]
    + [(name, False, (3, 20)) for name in ("conv", "full", "up conv", "down conv")],
)
def test_fast_form_equals_the_plain_one(name, cpu_form, channels, monkeypatch):
    monkeypatch.setattr(convolution, "CACHED_VALUES", 100)  # kernel gradients go chip by chip, or tap by tap
    monkeypatch.setattr(convolution, "WIDE", 16)
    monkeypatch.setattr(convolution, "on_cpu", lambda: cpu_form)
    jax.clear_caches()
    rng = np.random.default_rng(0)
    # Three channels are thin and twenty are not, so the two directions take different paths.
    x, kernel = rng.normal(size=(2, 6, 4, channels[0])), 0.3 * rng.normal(size=(3, 3, *channels))
    fast, plain = (derivatives(form, x.astype("f"), kernel.astype("f")) for form in FORMS[name])
    for got, wanted in zip(fast, plain, strict=True):
        np.testing.assert_allclose(got, wanted, atol=2e-5 * np.abs(wanted).max())
