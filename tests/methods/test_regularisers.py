from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sarjax.configs.loading import load_config
from sarjax.methods.contract import Batch, Outcome, Step, Task, Variables
from sarjax.methods.gan import diffaugment
from sarjax.methods.gan.diggan import DigGAN
from sarjax.methods.gan.game import DiscriminatorOutput
from sarjax.methods.gan.lecam import LeCam
from sarjax.methods.gan.losses import merged

CONFIG = load_config(
    "mstar_10pct:method=acgan,scale=smoke", {"lecam.weight": 0.5, "lecam.decay": 0.9, "diggan.weight": 10.0}
)
BACKBONE = SimpleNamespace(pixel_unit=1.0, config=CONFIG, task=Task(("a",), 16, 2, 17.0))
KEY = jax.random.key(0)
IMAGES = np.random.default_rng(0).uniform(0.1, 1, (32, 16, 16, 1)).astype(np.float32)


def test_lecam_by_hand():
    variables = Variables({}, {"lecam": {"real": 1.0, "fake": -1.0}}, {})
    forward = SimpleNamespace(
        variables=variables, real_logits=np.float32([5, -3]), fake_logits=np.float32([-4, 2])
    )
    outcome = jax.jit(lambda: LeCam(BACKBONE).discriminator_terms(forward))()
    assert outcome.terms["lecam"] == pytest.approx(0.5 * (6**2 / 2 + 5**2 / 2))
    forward.real_logits += 10
    anchors = jax.jit(lambda: LeCam(BACKBONE).discriminator_terms(forward))().stats["lecam"]
    assert (anchors["real"], anchors["fake"]) == (pytest.approx(2.0), pytest.approx(-1.0))


def test_diggan_on_a_critic_whose_gradient_is_the_image():
    real, fake, stored = IMAGES[:2], 3 * IMAGES[2:4], np.float32([[1, 2], [3, 5]])
    game = SimpleNamespace(
        discriminate=lambda variables, x, key: DiscriminatorOutput(
            lambda views: jnp.sum(x * x, (1, 2, 3)) / 2
        ),
        generate=lambda variables, step: fake,
        optimizers={"discriminator": None},
    )
    (phase,) = DigGAN(BACKBONE).schedule(game, [])
    outcome = jax.jit(phase.loss)(Variables({}, {"diggan": stored}, {}), Step(0, Batch(real, 0, 0), 0, KEY))
    norms = (np.linalg.norm(np.reshape([real, fake], (2, 2, -1)), axis=-1) + stored) / 2
    np.testing.assert_allclose(outcome.stats["diggan"], norms, rtol=1e-5)
    assert outcome.terms["penalty"] == pytest.approx(10 * np.mean((norms[0] - norms[1]) ** 2), rel=1e-4)
    assert [n for n in range(9) if phase.runs_on(n)] == [0, 4, 8]


@pytest.fixture(scope="module")
def augmented():
    return jax.device_get(jax.jit(lambda: {n: f(IMAGES, KEY) for n, f in diffaugment.TRANSFORMS.items()})())


def test_brightness_and_contrast_have_their_published_ranges(augmented):
    offsets = (augmented["brightness"] - IMAGES).reshape(32, -1)
    assert np.ptp(offsets, 1).max() < 1e-5
    assert -0.5 <= offsets.min() < -0.3 and 0.3 < offsets.max() <= 0.5
    gains = augmented["contrast"].std((1, 2, 3)) / IMAGES.std((1, 2, 3))
    assert 0.5 <= gains.min() < 0.7 and 1.3 < gains.max() <= 1.5
    np.testing.assert_allclose(augmented["contrast"].mean((1, 2, 3)), IMAGES.mean((1, 2, 3)), rtol=1e-5)


def test_translation_is_a_crop_of_the_zero_padded_image(augmented):
    seen = set()
    for before, after in zip(IMAGES[..., 0], augmented["translation"][..., 0], strict=True):
        crops = np.lib.stride_tricks.sliding_window_view(np.pad(before, 2), (16, 16))
        ((row, _),) = np.argwhere((crops == after).all((2, 3)))
        seen.add(row)
    assert seen == set(range(5))


def test_cutout_zeroes_a_square_that_may_overhang(augmented):
    holes = augmented["cutout"] == 0
    np.testing.assert_array_equal(augmented["cutout"][~holes], IMAGES[~holes])
    areas = holes.sum((1, 2, 3))
    assert areas.max() == 64 and 16 <= areas.min() < 64


def test_no_term_replaces_another():
    assert merged([Outcome({"a": 1}), Outcome({"b": 2}, logs={"a": 3})]) == ({"a": 1, "b": 2}, {}, {"a": 3})
    with pytest.raises(ValueError, match="both define a"):
        merged([Outcome({"a": 1}), Outcome({"a": 2})])
