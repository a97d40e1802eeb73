import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sarjax.configs.loading import check_config, load_config
from sarjax.errors import InputError
from sarjax.methods.contract import Batch, Condition, Step, Task
from sarjax.methods.gan.cvaegan import kl_divergence, mean_feature_error
from sarjax.methods.registry import build_method
from sarjax.models.hqs import INITIAL

FROZEN = {"hqs": {"log_mu_t_rho": np.log(np.array(INITIAL, np.float32))}}
KEY = jax.random.key(0)
GAME = {"generator": {"adversarial"}, "discriminator": {"real", "fake"}}
LABELS = {"class", "angle"}
FAKE_LABELS = {"fake_class", "fake_angle"}
PHI = {"phi_image", "phi_features"}
VARIATIONAL = {"kl", "pixels", "features", "mean_features"}


def game_and_batch(method, scale="smoke", size=32, **overrides):
    overrides = {name.replace("__", "."): value for name, value in overrides.items()}
    config = load_config(f"mstar_10pct:method={method},scale={scale}", overrides)
    check_config(config)
    images = np.random.default_rng(0).uniform(-1, 1, (4, size, size, 1)).astype(np.float32)
    views = Condition(np.arange(4), np.float32([0, 50, 170, 300]), np.full(4, 17, np.float32))
    return build_method(config, Task(tuple("abcdefghij"), size, 4, 17.0)), Batch(images, np.arange(4), views)


def parameter_counts(method):
    game, batch = game_and_batch(method, "paper", 128)
    params = jax.eval_shape(game.init, KEY, batch, FROZEN).params
    return tuple(sum(x.size for x in jax.tree.leaves(params[group])) for group in GAME)


@pytest.mark.parametrize(
    ("method", "counts"),
    [
        ("phigan", (12_454_305, 73_151_894)),  # those of the released code
        ("acgan", (12_454_305, 73_151_894 - 36_310_977)),  # less one tower
        ("dcgan", (12_458_209, 11_185_857)),
        ("cvaegan", (48_916_961, 72_641_429)),
        ("cae", (48_850_357, 67_585)),
    ],
)
def test_paper_scale_parameter_counts(method, counts):
    assert parameter_counts(method) == counts


@pytest.mark.parametrize(
    ("method", "overrides", "generator", "discriminator"),
    [
        ("dcgan", {"lecam__enabled": True, "diggan__enabled": True}, set(), {"lecam"}),
        (
            "acgan",
            {"diffaugment__enabled": True, "acgan__heads_learn_from_fakes": True},
            LABELS,
            LABELS | FAKE_LABELS,
        ),
        ("cae", {}, LABELS | {"pixels", "cycle_class", "cycle_angle", "cycle_z"}, set()),
        ("stylegan2", {"phi__enabled": True, "phi__feature_loss": False}, {"phi_image"}, {"phi_features"}),
        (
            "cvaegan",
            {"phi__enabled": True, "phi__recipe": "released", "phi__discriminator_loss": False},
            LABELS | VARIATIONAL | PHI | {"phi_pixels"},
            LABELS,
        ),
        (
            "phigan",
            {"phi__estimator": "harris", "phi__image_loss": False, "acgan__heads_learn_from_fakes": False},
            LABELS | {"phi_features"},
            LABELS | {"phi_features"},
        ),
    ],
)
def test_switches_choose_the_terms_and_bfloat16_stays_inside(method, overrides, generator, discriminator):
    game, batch = game_and_batch(method, train__precision="bfloat16", **overrides)
    variables = jax.eval_shape(game.init, KEY, batch, FROZEN)
    phases = {phase.name: phase for phase in game.phases()}
    for name, extra in (("generator", generator), ("discriminator", discriminator)):
        outcome = jax.eval_shape(phases[name].loss, variables, Step(0, batch, batch, KEY))
        assert set(outcome.terms) == GAME[name] | extra
        assert {(term.shape, term.dtype) for term in outcome.terms.values()} == {((), np.dtype("float32"))}
        assert all(value == variables.stats[entry] for entry, value in outcome.stats.items())


def random_variables(game, batch):
    """Compiling `init` would take longer than the test."""
    rng, shapes = np.random.default_rng(0), jax.eval_shape(game.init, KEY, batch, FROZEN)
    return jax.tree.map(lambda x: rng.uniform(-1.7, 1.7, x.shape).astype(x.dtype), shapes)


@pytest.mark.parametrize("method", ["cvaegan", "cae"])
def test_every_weight_of_encoder_and_decoder_gets_a_gradient(method):
    game, batch = game_and_batch(method, acgan__dropout=0.0, dcgan__discriminator_widths=(4,))
    variables = random_variables(game, batch)

    def loss(generator):
        changed = variables._replace(params=variables.params | {"generator": generator})
        return sum(game.generator_loss(changed, Step(0, batch, batch, KEY)).terms.values())

    gradients = jax.device_get(jax.jit(jax.grad(loss))(variables.params["generator"]))
    assert set(gradients) == {"encoder", "decoder"}
    assert all(np.isfinite(leaf).all() and leaf.any() for leaf in jax.tree.leaves(gradients))


def test_phi_changes_acgan_through_its_logit_and_its_losses_alone():
    narrow = {"dcgan__discriminator_widths": (4,)}
    off = {f"phi__{name}_loss": False for name in ("image", "feature", "discriminator")}
    inert, batch = game_and_batch("phigan", phi__alpha=1.0, **off, **narrow)
    variables, step = random_variables(inert, batch), Step(0, batch, batch, KEY)

    def terms(game):
        both = jax.jit(
            lambda v: [loss(v, step).terms for loss in (game.generator_loss, game.discriminator_loss)]
        )
        return jax.tree.map(float, both(variables))

    for ours, plain in zip(terms(inert), terms(game_and_batch("acgan", **narrow)[0]), strict=True):
        assert ours == pytest.approx(plain, rel=1e-5)


def test_dcgan_is_conditional_and_samples_each_chip_alone():
    game, batch = game_and_batch("dcgan")
    variables = random_variables(game, batch)
    variables.stats["generator"] = jax.tree.map(np.abs, variables.stats["generator"])
    turned = batch.condition._replace(azimuth_deg=batch.condition.azimuth_deg + np.float32([90, 0, 0, 0]))

    @jax.jit
    def respond(views):
        chips = game.sample(game.weights(variables), views, KEY)
        return chips, game.discriminate(variables, batch.images, KEY).logits(views)

    for before, after in zip(respond(batch.condition), respond(turned), strict=True):
        assert not np.allclose(before[0], after[0])
        np.testing.assert_array_equal(before[1:], after[1:])


def test_kl_and_mean_features_against_their_definitions():
    kl = kl_divergence(np.float32([[1, 0]]), np.log(np.float32([[1, 4]])))
    assert kl == pytest.approx(0.5 + (np.log(1 / 2) + 4 / 2 - 0.5))
    real, fake = jnp.array([[0.0], [2.0], [5.0]]), jnp.array([[2.0], [0.0], [2.0]])
    assert jax.jit(mean_feature_error)(real, fake, np.array([0, 0, 1])) == pytest.approx(9 / 3)


@pytest.mark.parametrize(
    ("method", "arguments", "cause"),
    [
        ("acgan", {"size": 48}, "multiple of 32"),
        ("cae", {"lecam__enabled": True}, "lecam.enabled does not apply to cae"),
        ("phigan", {"phi__estimator": "sift"}, "hqs or harris"),
        ("phigan", {"phi__recipe": "mine"}, "paper or released"),
        ("phigan", {"phi__alpha": 1.5}, "from 0 to 1"),
        ("acgan", {"diffaugment__enabled": True, "diffaugment__policy": ("flip",)}, "'flip'"),
    ],
)
def test_bad_settings_are_named(method, arguments, cause):
    with pytest.raises(InputError, match=cause):
        game_and_batch(method, **arguments)[0].phases()
