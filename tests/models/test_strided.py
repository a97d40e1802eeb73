import jax
import numpy as np

from sarjax.models.dcgan import low_passed
from sarjax.models.ops.convolution import LAYOUT
from sarjax.models.strided import Linear, TransposedConv, Weighting, strided_conv, transposed_conv

RNG = np.random.default_rng(0)
KERNEL = RNG.normal(size=(4, 4, 3, 5)).astype(np.float32)
FINE = RNG.normal(size=(2, 8, 6, 3)).astype(np.float32)


def plain(x, kernel=KERNEL):
    return jax.lax.conv_general_dilated(x, kernel, (2, 2), ((1, 1), (1, 1)), dimension_numbers=LAYOUT)


def test_halving_is_the_strided_convolution():
    np.testing.assert_allclose(jax.jit(strided_conv)(FINE, KERNEL), plain(FINE), atol=1e-4)


def test_a_gradient_penalty_has_the_same_gradients_through_both():
    def gradients(conv):
        def penalty(x, kernel):
            return (jax.grad(lambda x: jax.numpy.sin(conv(x, kernel) / 7).sum())(x) ** 2).sum()

        return jax.jit(jax.grad(penalty, (0, 1)))(FINE, KERNEL)

    for ours, expected in zip(gradients(strided_conv), gradients(plain), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-3)


def test_doubling_is_its_transpose():
    coarse = RNG.normal(size=(2, 4, 3, 5)).astype(np.float32)
    (expected,) = jax.linear_transpose(plain, FINE)(coarse)
    np.testing.assert_allclose(jax.jit(transposed_conv)(coarse, KERNEL.swapaxes(2, 3)), expected, atol=1e-4)


def test_spectral_normalisation_converges_to_the_largest_singular_value():
    layer, identity = Linear(4, Weighting(spectral=True)), np.eye(6, dtype=np.float32)
    state = jax.jit(layer.init)(jax.random.key(0), identity)
    step = jax.jit(lambda state: layer.apply(state, identity, mutable=["spectral"]))
    for _ in range(100):
        normalised, moved = step(state)
        state |= moved
    kernel = np.asarray(state["params"]["kernel"])
    np.testing.assert_allclose(normalised, kernel / np.linalg.norm(kernel, 2), atol=1e-4)

    gradient = jax.jit(jax.grad(lambda p: layer.apply(state | {"params": p}, identity).sum()))(
        state["params"]
    )
    exact = jax.grad(lambda k: (k / jax.numpy.linalg.norm(k, 2)).sum())(kernel)
    np.testing.assert_allclose(gradient["kernel"], exact, atol=1e-2, rtol=1e-3)


def test_a_centred_layer_draws_no_grid_or_frame_from_an_even_map():
    maps = np.broadcast_to(np.float32([1, 2, 3]), (1, 4, 4, 3))
    plain, centred = (TransposedConv(2, Weighting(True, centred=each)) for each in (False, True))
    params = centred.init(jax.random.key(0), maps)
    rough, even = plain.apply(params, maps), centred.apply(params, maps)
    assert np.ptp(rough[:, 2:-2, 2:-2], (1, 2)).min() > 0.1 and np.ptp(even, (1, 2)).max() < 1e-5
    np.testing.assert_allclose(even[:, 0, 0], rough[:, 2:-2, 2:-2].mean((1, 2)), atol=1e-5)


def test_wrapped_doubling_is_the_middle_of_that_of_tiled_maps():
    tiled = transposed_conv(np.tile(FINE, (1, 3, 3, 1)), KERNEL)
    np.testing.assert_allclose(transposed_conv(FINE, KERNEL, wrapped=True), tiled[:, 16:32, 12:24], atol=1e-4)


def test_the_spectral_gain_is_the_largest_singular_value():
    layer, identity = Linear(1, Weighting(spectral=True, spectral_gain=1.5)), np.eye(6, dtype=np.float32)
    kernel, _ = layer.init_with_output(jax.random.key(0), identity)
    np.testing.assert_allclose(np.linalg.norm(kernel, 2), 1.5, rtol=1e-5)


def test_the_low_pass_removes_patterns_of_period_two_and_keeps_the_variance_of_noise():
    cell = RNG.normal(size=(1, 2, 2, 1))
    assert np.ptp(low_passed(np.tile(cell, (1, 4, 4, 1)))) < 1e-5
    np.testing.assert_allclose(low_passed(RNG.normal(size=(8, 128, 128, 1))).var(), 1, rtol=0.03)
