"""StyleGAN2 and the main paper's E, T and B."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from sarjax.bench import bench_chips
from sarjax.configs.loading import load_config
from sarjax.methods.contract import Step
from sarjax.methods.registry import build_method
from sarjax.models.extractor import ASCExtractor
from sarjax.physics.regions import target_mask
from sarjax.training.loop import Trainer
from sarjax.training.placement import local_mesh
from sarjax.training.task import describe_task, training_set

KEY = jax.random.key(0)


def filled(shapes):
    rng = np.random.default_rng(0)
    return jax.tree.map(lambda leaf: rng.standard_normal(leaf.shape, np.float32), shapes)


FROZEN = {"extractor": filled(jax.eval_shape(ASCExtractor().init, KEY, np.zeros((1, 16, 16, 1)))["params"])}


def build(spec="holdout:scale=smoke", size=32, **overrides):
    chips = bench_chips(5, 5, size)
    names = tuple(chips.classes.tolist())
    config = load_config(spec, overrides)
    return build_method(config, describe_task(chips, names)), jax.tree.map(
        jnp.asarray, training_set(chips, names)
    )


def count(tree):
    return sum(leaf.size for leaf in jax.tree.leaves(tree))


@pytest.fixture(scope="module")
def full():
    method, data = build()
    trainer = Trainer(method, data, 0, local_mesh())
    return trainer, jax.device_get(trainer.init(FROZEN)), Step(0, data, data, KEY)


@pytest.mark.parametrize(("e", "t", "b"), np.eye(3, dtype=bool).tolist())
def test_each_switch_adds_its_own_part_and_no_other(e, t, b):
    method, data = build(**{"ascgan.structure": e, "ascgan.target": t, "ascgan.background": b})
    variables = jax.eval_shape(method.init, KEY, data, FROZEN)
    terms = jax.eval_shape(method.generator_loss, variables, Step(0, data, data, KEY)).terms
    layers = variables.params["generator"]["synthesis"]["params"]
    assert ("prior" in layers, "target" in terms, "background" in terms) == (e, t, b)
    assert ("target" in variables.params["discriminator"], "extractor" in method.needs) == (t, t)


def test_t_acts_on_the_target_alone_and_b_on_the_background_alone(full):
    trainer, state, step = full

    def terms(fake):
        forward = trainer.method.forward(state.variables, step, fake)
        return {
            name: value
            for part in trainer.method.parts
            for name, value in part.generator_terms(forward).terms.items()
        }

    gradients = jax.jit(jax.jacrev(terms))(step.batch.images[::-1] / 2)
    moved = {name: np.any(gradient != 0, axis=(0, 3)) for name, gradient in gradients.items()}
    np.testing.assert_array_equal(moved["target"], target_mask(32, 32))
    np.testing.assert_array_equal(moved["background"], ~target_mask(32, 32))


def test_a_step_moves_the_prior_and_the_injection_and_leaves_the_extractor(full):
    trainer, before, _ = full
    after, _ = trainer.step(jax.device_put(before), 1)
    moved = jax.tree.map(lambda a, b: bool(np.any(a != b)), before.variables, jax.device_get(after.variables))
    layers = moved.params["generator"]["synthesis"]["params"]
    assert jax.tree.all([layers[name] for name in ("prior", "inject4", "inject8", "inject16")])
    blocks = moved.params["discriminator"]["target"]["params"]
    assert jax.tree.all([blocks[name]["injection"] for name in ("block16", "block8")])
    assert not any(jax.tree.leaves(moved.frozen))


def test_the_extractor_shapes_the_target_discriminator(full):
    trainer, state, step = full
    (target,) = (part for part in trainer.method.parts if part.name == "target")
    logits = jax.jit(lambda variables: target.logits(trainer.method, variables, step.batch.images, KEY))
    other = state.variables._replace(frozen=jax.tree.map(np.negative, FROZEN))
    assert np.abs(logits(state.variables) - logits(other)).min() > 1e-4


def test_ada_follows_the_real_logits_up_to_its_cap(full):
    trainer, state, step = full
    (ada,) = (part for part in trainer.method.parts if part.name == "ada")

    @jax.jit
    def updated(stats, logit):
        forward = trainer.method.forward(state.variables, step, step.batch.images)
        forward = forward._replace(
            variables=state.variables._replace(stats=stats), real_logits=jnp.full(4, logit)
        )
        return ada.discriminator_terms(forward).stats

    stats, history = {"ada": state.variables.stats["ada"]}, []
    for logit in [1.0] * 400 + [-1.0] * 400:
        stats = updated(stats, logit)
        history.append(float(stats["ada"]["p"]))
    assert history[:4] == pytest.approx([0, 0, 0, 4 * 4 / 1000])
    assert (max(history), history[399], history[-1]) == pytest.approx((0.8, 0.8, 0))


def test_the_crossed_projection_has_weights_of_its_own_for_each_class_and_harmonic():
    method, data = build("holdout:method=stylegan2,scale=smoke")
    views, classes = data.condition, len(method.task.class_names)
    code, opposite = (
        np.asarray(method.backbone.crossed(views._replace(azimuth_deg=views.azimuth_deg + turn), 5, 3.0))
        for turn in (0, 180)
    )
    np.testing.assert_allclose(np.linalg.norm(code, axis=1), 1, rtol=1e-5)
    products = code[:, classes + 10 :].reshape(len(code), classes, 10)
    np.testing.assert_array_equal(products.any(2), np.eye(classes)[views.label])
    # The class has a power of 9, and each harmonic of 10. A half turn reverses the three odd ones.
    np.testing.assert_allclose(np.sum(code * opposite, 1), (9 + 10 * (2 - 3)) / (9 + 10 * 5), atol=1e-4)


def test_the_rates_fall_in_the_last_half_and_t_has_its_own():
    method, _ = build()
    ones = {"backbone": jnp.ones(()), "target": jnp.ones(())}
    paces = [method.paced(ones, number) for number in (0, 16, 24, 31)]
    assert [float(pace["backbone"]) for pace in paces] == [1, 1, 0.5, 1 / 16]
    assert paces[2]["target"] == pytest.approx(0.15)
    assert build("holdout")[0].paced(ones, 46_000) == {"backbone": 1, "target": 1}


def test_parameter_counts_equal_nvidias():
    method, data = build("holdout:method=stylegan2", 128)
    params = jax.eval_shape(method.init, KEY, data, {}).params
    assert (count(params["generator"]), count(params["discriminator"])) == (23_210_641, 26_249_600)


def test_the_paper_width_networks_take_a_step():
    method, data = build("holdout", 128, **{"train.batch_size": 2, "train.kimg": 0.004})
    trainer = Trainer(method, data, 0, local_mesh())
    state = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), trainer.abstract_state(FROZEN))
    before = filled(state.variables.params)  # quicker than compiling the initialisers
    state = state._replace(variables=state.variables._replace(params=before, frozen=FROZEN))
    (progress,) = trainer.run(jax.tree.map(jnp.array, state), 1)
    change = jax.tree.map(np.subtract, jax.device_get(progress.state.variables.params), before)
    assert all(0 < optax.tree.norm(group) < np.inf for group in change.values())
    assert progress.scalars["generator/target"] > 0


def test_bounded_pixels_start_at_the_mean_and_stop_just_past_black_and_white():
    method, _ = build()
    pixels = method.backbone.pixels(jnp.array([-100.0, 0.0, 100.0]))
    np.testing.assert_allclose(pixels, [-1.02, method.task.pixel_mean, 1.02], rtol=1e-5)
