"""Value tests of the terms that the GANs' objectives are made of."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from sarjax.configs.loading import load_config
from sarjax.data.chips import Chips
from sarjax.methods.contract import Batch, Condition, Step, Task, Variables
from sarjax.methods.gan.game import DiscriminatorOutput
from sarjax.methods.registry import build_method
from sarjax.models.hqs import INITIAL
from sarjax.training.task import describe_task

KEY, SIDE, COUNT = jax.random.key(0), 32, 4
TASK = Task(("a", "b"), SIDE, COUNT, 17.0, pixel_mean=-0.75, pixel_deviation=0.25)
IMAGES = np.random.default_rng(0).uniform(-1, 1, (COUNT, SIDE, SIDE, 1)).astype(np.float32)
VIEWS = Condition(np.arange(COUNT) % 2, np.float32([0, 50, 170, 300]), np.full(COUNT, 17, np.float32))
BATCH = Batch(IMAGES, np.arange(COUNT), VIEWS)
STEP = Step(0, BATCH, BATCH, KEY)
FROZEN = {"hqs": {"log_mu_t_rho": np.log(np.array(INITIAL, np.float32))}}


def game(method, overrides=None):
    return build_method(load_config(f"custom:method={method},scale=smoke", overrides or {}), TASK)


def random_variables(method):
    rng, shapes = np.random.default_rng(0), jax.eval_shape(method.init, KEY, BATCH, FROZEN)
    return jax.tree.map(
        lambda x: rng.uniform(0.1, 1, x.shape).astype(x.dtype) * rng.choice([-1, 1], x.shape), shapes
    )


def part(method, name):
    return next(each for each in method.parts if each.name == name)


def test_the_task_holds_the_moments_of_the_training_pixels():
    chips = Chips((IMAGES[..., 0] + 1) / 8, "a", 0.0, scaling="as-is")
    task, signed = describe_task(chips, ("a",)), 2 * chips.images - 1
    assert (task.pixel_mean, task.pixel_deviation) == pytest.approx((signed.mean(), signed.std()), rel=1e-4)


def test_standardising_is_a_change_of_units_in_both_networks():
    linear = {"ada.enabled": False, "stylegan2.bounded": False}
    plain, standardised = (game("stylegan2", linear | {"gan.standardise": on}) for on in (False, True))
    variables = random_variables(plain)

    def outputs(method, images):
        logits = method.discriminate(variables, images, KEY).logits(VIEWS)
        return method.sample(method.weights(variables), VIEWS, KEY), logits

    (chips, logits), (scaled, same) = jax.jit(
        lambda: (outputs(plain, IMAGES), outputs(standardised, IMAGES / 4 - 0.75))
    )()
    np.testing.assert_allclose(scaled, chips / 4 - 0.75, atol=1e-4)
    np.testing.assert_allclose(same, logits, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("standardise", "unit"), [(False, 1), (True, 0.25)])
def test_r1_of_a_linear_critic(standardise, unit):
    backbone = game("stylegan2", {"gan.standardise": standardise}).backbone
    penalty = backbone.r1_penalty(lambda x: jnp.sum(x * IMAGES[0], (1, 2, 3)), IMAGES)
    gamma = 0.0002 * SIDE**2 / COUNT
    assert penalty == pytest.approx(16 * gamma / 2 * np.sum(np.square(unit * IMAGES[0])), rel=1e-5)


@pytest.mark.parametrize(("standardise", "unit"), [(False, 1), (True, 0.25)])
def test_the_path_length_of_a_linear_generator(standardise, unit):
    backbone = game("stylegan2", {"gan.standardise": standardise}).backbone
    basis = np.random.default_rng(1).normal(size=(3, 5, SIDE, SIDE, 1)).astype(np.float32)
    backbone.styles = lambda params, views, key, mix: jnp.ones((len(views.label), 3, 5))
    backbone.draw = lambda params, ws, views, key: (jnp.einsum("nsd,sdhwc->nhwc", ws, basis), None)
    outcome = backbone.path_length(Variables({"generator": {}}, {"path_length": 1.5}, {}), STEP)

    probes = np.asarray(jax.random.normal(STEP.key("probe"), (COUNT // 2, SIDE, SIDE, 1))) / SIDE
    lengths = np.array([np.sqrt(np.sum(np.sum(basis * y, (2, 3, 4)) ** 2) / 3) for y in probes]) / unit
    mean = 1.5 + 0.01 * (lengths.mean() - 1.5)
    assert outcome.stats["path_length"] == pytest.approx(mean, rel=1e-5)
    assert outcome.terms["penalty"] == pytest.approx(2 * 4 * np.mean((lengths - mean) ** 2), rel=1e-4)


def test_nine_batches_in_ten_switch_to_a_second_latent_at_a_random_layer():
    method = game("stylegan2")
    params, keys = random_variables(method).params["generator"], jax.random.split(KEY, 1000)
    mixed, unmixed = (
        np.asarray(
            jax.jit(jax.vmap(lambda key, mix=mix: method.backbone.styles(params, VIEWS, key, mix)))(keys)
        )
        for mix in (True, False)
    )
    switches = np.any(np.diff(mixed, axis=2) != 0, axis=3)
    assert not np.diff(unmixed, axis=2).any()
    assert (switches == switches[:, :1]).all() and switches[:, 0].sum(1).max() == 1
    np.testing.assert_allclose(switches[:, 0].mean(0), 0.9 / 7, atol=0.035)


@pytest.mark.parametrize(("number", "half_life"), [(10**6, 2000), (99, 0.05 * 400)])
def test_the_average_halves_its_past_in_its_half_life(number, half_life):
    variables = Variables({"generator": 1.0}, {"average": 0.0, "generator": {}}, {})
    average = game("stylegan2", {"train.ema_kimg": 2}).average(variables, STEP._replace(number=number))[
        "average"
    ]
    assert (1 - average) ** (half_life / COUNT) == pytest.approx(0.5, rel=1e-3)


def test_the_average_is_sampled_with_its_own_batch_statistics():
    method = game("dcgan", {"train.ema_kimg": 1e9})
    variables, step = random_variables(method), STEP._replace(number=10**9)
    other = variables._replace(params=jax.tree.map(lambda x: 3 * x, variables.params))
    stats, despite = (jax.jit(method.average)(each, step)["generator"] for each in (variables, other))
    assert not jax.tree.all(jax.tree.map(np.allclose, stats, variables.stats["generator"]))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-5), stats, despite)
    assert "generator" not in jax.eval_shape(method.generator_loss, variables, STEP).stats


@pytest.mark.parametrize("scores", ["probabilities", "logits"])
def test_acgans_discriminator_has_the_released_codes_weights(scores):
    method = game("acgan", {"acgan.class_scores": scores})
    heads, logits = part(method, "heads"), np.float32([[4, 0], [4, 0], [0, 1], [0, 9]])
    forward = method.forward(random_variables(method), STEP, IMAGES)._replace(real_logits=jnp.zeros(COUNT))
    heads.heads = {
        name: SimpleNamespace(apply=lambda *_, x=x, **__: (x, {"spectral": None}))
        for name, x in (("class", logits), ("angle", np.zeros((COUNT, 10))))
    }
    terms = heads.discriminator_terms(forward).terms | method.backbone.discriminator_terms(forward).terms
    given = softmax(logits, 1) if scores == "probabilities" else logits
    entropy = -log_softmax(given, 1)[np.arange(COUNT), VIEWS.label].mean()
    assert [terms["class"], terms["angle"], terms["real"]] == pytest.approx(
        [5 * entropy, 10, np.log(2) / 2], rel=1e-5
    )


@pytest.mark.parametrize(("recipe", "teacher_moves"), [("paper", False), ("released", True)])
def test_equation_15_moves_the_physics_tower_only_as_released(recipe, teacher_moves):
    phi = part(game("phigan", {"phi.recipe": recipe}), "phi")

    def loss(image, physics):
        output = DiscriminatorOutput(None, (image,), twin_features=(physics,))
        return phi.discriminator_terms(SimpleNamespace(on_real=output, on_fake=output)).terms["phi_features"]

    to_image, to_physics = jax.grad(loss, (0, 1))(IMAGES, 0 * IMAGES)
    assert np.vdot(to_image, IMAGES) > 0
    np.testing.assert_allclose(to_physics, -teacher_moves * to_image)


@pytest.mark.parametrize(("recipe", "reaches_generator"), [("paper", True), ("released", False)])
def test_the_physics_logit_reaches_the_generator_only_in_the_paper(recipe, reaches_generator):
    method = game("phigan", {"phi.recipe": recipe, "phi.alpha": 0})
    variables, sparse = random_variables(method), np.where(IMAGES > 0.98, 1, IMAGES / 50 - 0.95)

    def logit(fake):
        return part(method, "phi").shown_to_generator(method.forward(variables, STEP, fake)).fake_logits.sum()

    assert np.any(jax.jit(jax.grad(logit))(sparse) != 0) == reaches_generator
