import flax.linen as nn
import jax
import numpy as np
import pytest
import scipy.integrate
import scipy.stats

from sarjax.models.bayesian import gaussian_divergence
from sarjax.models.classifier import Classifier, central_view
from sarjax.models.estimator import PaperEstimator
from sarjax.models.extractor import ASCExtractor, encoder_kernels, target_patch
from sarjax.models.ops.pooling import max_pool
from sarjax.models.resnet import ResNet18


def shapes(network, side):
    images = jax.ShapeDtypeStruct((2, side, side, 1), np.float32)
    output, variables = jax.eval_shape(network.init_with_output, jax.random.key(0), images)
    return output.shape, variables["params"]


def count(params):
    return sum(leaf.size for leaf in jax.tree.leaves(params))


def test_pooling_equals_flax():
    x = np.random.default_rng(0).normal(size=(2, 7, 10, 3)).astype(np.float32)
    np.testing.assert_array_equal(max_pool(x), nn.max_pool(x, (2, 2), (2, 2)))


def test_pooling_sends_each_gradient_to_one_pixel_even_on_a_tie():
    x = np.float32([[1, 1, 0, 2], [1, 1, 3, 1]])[None, ..., None]
    gradient = jax.jit(jax.grad(lambda x: max_pool(x).sum()))(x)
    np.testing.assert_array_equal(gradient[0, ..., 0], [[1, 0, 0, 0], [0, 0, 1, 0]])


def test_resnet_has_the_published_parameter_count():
    _, params = shapes(Classifier(ResNet18((64, 128, 256, 512), 64), 1000), 64)
    assert count(params) == 11_689_512 - 2 * 7 * 7 * 64  # one input channel, not three


def test_the_papers_estimator_has_its_four_blocks():
    output, params = shapes(PaperEstimator(), 100)
    kernels = [params[f"ConvNorm_{block}"]["Conv_0"]["kernel"].shape for block in range(4)]
    assert output == (2, 2)
    assert kernels == [(3, 3, 1, 16), (3, 3, 16, 32), (3, 3, 32, 64), (3, 3, 64, 128)]


@pytest.mark.parametrize("side", [16, 25, 128])
def test_the_extractor_maps_any_patch_with_the_same_kernels(side):
    output, params = shapes(ASCExtractor(), side)
    assert output == (2, side, side)
    assert [k.shape for k in encoder_kernels(params)] == [
        (3, 3, 1, 8),
        (3, 3, 8, 16),
        (3, 3, 16, 32),
        (3, 3, 32, 32),
    ]


def test_the_patch_holds_the_whole_target_square_and_nothing_else():
    patch = target_patch(np.ones((1, 128, 128, 1)))
    assert patch.shape == (1, 64, 64, 1)
    assert patch.sum() == 51 * 51


@pytest.mark.parametrize(("size", "side"), [(32, 32), (96, 64), (128, 64), (256, 128)])
def test_the_central_view(size, side):
    assert central_view(np.zeros((1, size, size))).shape == (1, side, side)


def test_the_divergence_equals_its_integral():
    q, p = scipy.stats.norm(0.7, 0.4), scipy.stats.norm()
    integral, _ = scipy.integrate.quad(lambda x: q.pdf(x) * (q.logpdf(x) - p.logpdf(x)), -5, 5)
    assert gaussian_divergence(0.7, np.log(0.4)) == pytest.approx(integral, rel=1e-5)
