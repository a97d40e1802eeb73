from types import SimpleNamespace

import jax
import numpy as np
import pytest
from scipy.special import expit, logit

from sarjax.configs.baselines import hqs_config
from sarjax.configs.loading import load_config
from sarjax.data.simulation import simulate_chips
from sarjax.methods.contract import Phase, Task, Variables
from sarjax.methods.gan.acgan import ACGANBackbone
from sarjax.methods.gan.game import DiscriminatorOutput
from sarjax.methods.gan.phi import Phi, feature_distance, mixed_probabilities, physical_maps
from sarjax.models.hqs import INITIAL

HQS = {"log_mu_t_rho": np.log(np.array(INITIAL, np.float32))}
VARIABLES = Variables({}, {}, {"hqs": HQS})
CHIPS = 2 * simulate_chips(["tank", "truck"], np.array([30.0, 120.0]), 15.0, size=64).images[..., None] - 1


def phi(**overrides):
    config = load_config("mstar_10pct:method=phigan,scale=smoke", {"phi.hqs.side": 48} | overrides)
    return Phi(ACGANBackbone(config, Task(("tank", "truck"), 64, 2, 15.0)))


@pytest.mark.parametrize("hqs", [HQS, None], ids=["hqs", "harris"])
def test_maps_keep_a_scatterer_in_its_place_and_drop_the_clutter(hqs):
    amplitude = np.random.default_rng(0).rayleigh(0.03, (1, 96, 96, 1)).astype(np.float32)
    amplitude[0, 39:42, 59:62, 0] = np.outer([0.55, 1, 0.55], [0.55, 1, 0.55])
    maps = np.array(jax.jit(lambda x: physical_maps(x, hqs, hqs_config(), None))(2 * amplitude - 1))[0]
    assert np.unravel_index(maps.argmax(), (80, 80)) == (40 - 8, 60 - 8)
    assert 0.5 < maps.max() < 1.2
    assert np.median(maps) < 1e-3


@pytest.mark.parametrize("recipe", ["paper", "released"])
def test_image_loss_is_zero_on_a_copy_and_pulls_on_anything_else(recipe):
    addon = phi(**{"phi.recipe": recipe})
    distance = jax.jit(
        jax.value_and_grad(
            lambda x: addon.map_distance(SimpleNamespace(variables=VARIABLES, real=CHIPS, fake=x))
        )
    )
    assert distance(CHIPS)[0] < 1e-5
    value, gradient = distance(CHIPS[::-1])
    assert 0.3 < value < 3, "it must be of the size of the adversarial loss"
    assert distance(CHIPS[::-1] - 0.1 * np.asarray(gradient))[0] < value
    assert np.isfinite(distance(np.full_like(CHIPS, -1))[1]).all()


def test_the_logit_is_equation_3_of_the_chip_and_its_own_map():
    addon = phi()
    addon.twin.discriminate = lambda variables, maps, key: DiscriminatorOutput(
        lambda views: maps.sum((1, 2, 3)), (maps,)
    )

    @jax.jit
    def discriminate(images):
        output = addon.revise(VARIABLES, images, DiscriminatorOutput(lambda views: np.float32([1, -2])), None)
        return output.logits(None), output.twin_features[0], addon.maps(VARIABLES, images)

    score, shown, maps = jax.device_get(discriminate(CHIPS))
    np.testing.assert_allclose(shown[:, 8:56, 8:56, 0], maps)
    np.testing.assert_allclose(score, 0.6 * np.array([1, -2]) + 0.4 * maps.sum((1, 2)), rtol=1e-4)


def test_feature_distance_is_equation_14():
    a = [np.random.default_rng(0).normal(size=shape) for shape in ((3, 4, 4, 2), (3, 2, 2, 5))]
    b = [np.ones_like(x) for x in a]
    distance = jax.jit(feature_distance, static_argnums=2)
    each = np.mean([sum(np.linalg.norm(x[n] - 1) / x[n].size for x in a) for n in range(3)])
    assert distance(a, b, False) == pytest.approx(each, rel=1e-5)
    assert distance(a, b, True) == pytest.approx(sum(np.linalg.norm(x - 1) / x[0].size for x in a), rel=1e-5)


def test_probabilities_are_mixed_without_saturating():
    image, physics = np.float32([0.3, -4, 200]), np.float32([-1, 2, 200])
    mixed = jax.jit(mixed_probabilities)(image, physics, 0.6)
    np.testing.assert_allclose(mixed[:2], logit(0.6 * expit(image) + 0.4 * expit(physics))[:2], atol=1e-5)
    assert mixed[2] == pytest.approx(200)


def test_the_generator_takes_five_steps_for_one_in_the_first_four_percent():
    addon = phi(**{"train.kimg": 2.0, "train.batch_size": 4})
    phases = [Phase(name, None, None) for name in ("generator", "discriminator")]
    generator, discriminator = addon.schedule(None, phases)
    assert all(map(generator.runs_on, range(23)))
    assert [n for n in range(23) if discriminator.runs_on(n)] == [0, 5, 10, 15, 20, 21, 22]
