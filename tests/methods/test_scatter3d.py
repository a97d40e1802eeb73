"""One small fit, to a target that is not symmetric, with a sector held out."""

import csv
import dataclasses
from pathlib import Path

import jax
import numpy as np
import optax
import pytest
from scipy import ndimage

from sarjax.configs.loading import load_config
from sarjax.configs.stored import Recipe
from sarjax.data.simulation import SENSOR, shadow, simulate_chips
from sarjax.data.vehicles import Vehicle
from sarjax.errors import InputError
from sarjax.methods.contract import Condition, Task
from sarjax.methods.scatter3d.body import initial_body, penalty
from sarjax.methods.scatter3d.method import Scatter3D
from sarjax.model import Model
from sarjax.physics.enl import enl
from sarjax.physics.scene import Look, ground_gain
from sarjax.reports.report import write_extras
from sarjax.training.fitting import fit
from sarjax.training.loop import Trainer
from sarjax.training.placement import local_mesh
from sarjax.training.task import describe_task, training_set

SIZE, DEPRESSION = 48, 30.0
PLANTED = np.array([[1.2, 1.8, 0.2], [-0.8, 0.4, 1.7], [0.5, -1.9, 1.3], [-1.4, -1.2, 0.4]])
TARGET = Vehicle(
    np.array([[[-0.7, 0.7], [-1.0, 1.0], [0, 1.0]]]), PLANTED, np.full(4, 12.0), *np.zeros((4, 4))
)
SMALL = {"pairs": 32, "occluder_pairs": 8, "kimg_per_class": 4.0}
HELD_OUT = np.arange(100.0, 150, 6)


def looks(azimuths, depression=DEPRESSION, seed=0):
    return simulate_chips(["mast"] * len(azimuths), azimuths, depression, seed, SIZE, {"mast": TARGET})


def configured(**fields):
    overrides = {f"scatter3d.{name}": value for name, value in (SMALL | fields).items()}
    return load_config("custom:method=scatter3d,scale=smoke", overrides | {"train.batch_size": 8})


def fitted(chips, config):
    names = tuple(np.unique(chips.classes))
    task = describe_task(chips, names)
    recipe = Recipe.asked(config).for_task(task)
    method = Scatter3D(recipe.config, task)
    weights = method.weights(fit(method, training_set(chips, names), 0, "scatter3d"))
    return Model(
        Path(), method.steps, {"config": recipe.to_json(Path()), "task": dataclasses.asdict(task)}, weights
    )


@pytest.fixture(scope="module")
def model():
    return fitted(looks(np.r_[0:90:8, 160:360:8]), configured())


@pytest.fixture(scope="module")
def layers(model):
    """Every layer and the chips, for held-out views at the training depression and then at 45°."""
    views = Condition(np.zeros(18, int), np.tile(HELD_OUT, 2), np.repeat([DEPRESSION, 45], 9))

    @jax.jit
    def draw(weights, key):
        chips = (model.method.sample(weights, views, key)[..., 0] + 1) / 2
        return model.method.layers(weights, views, key) | {"chips": chips}

    return jax.device_get(draw(model.weights, jax.random.key(0)))


def likeness(a, b):
    a, b = (ndimage.gaussian_filter(x / x.mean((1, 2), keepdims=True), (0, 1, 1)).ravel() for x in (a, b))
    return np.corrcoef(a, b)[0, 1]


def test_planted_scatterers_are_recovered_and_their_mirror_images_are_not(model):
    table = model.scatterers("mast")
    found, power = np.c_[table["x_m"], table["y_m"], table["z_m"]], 10 ** (table["power_db"] / 10)
    assert np.all(np.diff(table["power_db"]) <= 0)
    near = np.linalg.norm(found[:, None, :2] - PLANTED[:, :2], axis=-1) < 0.4
    mirrored = np.linalg.norm(found[:, None, :2] - PLANTED[:, :2] * [-1, 1], axis=-1) < 0.4
    assert np.all(power @ near > 30) and np.all(power @ mirrored < 0.2 * power @ near)
    errors = (power[:, None] * near).T @ found / (power @ near)[:, None] - PLANTED
    assert np.abs(errors[:, :2]).max() < 0.15 and np.abs(errors[:, 2]).max() < 0.4


def test_held_out_views_show_the_target_and_not_its_mirror_image(layers):
    chips = layers["chips"][:9]
    real, mirrored = looks(HELD_OUT, seed=1).images, looks(-HELD_OUT, seed=1).images[..., ::-1]
    second_look = likeness(looks(HELD_OUT, seed=2).images, real)
    assert likeness(chips, real) > 0.8 * second_look > likeness(chips, mirrored)
    assert abs(enl(chips).mean() - enl(real).mean()) < 0.3


def test_shadows_follow_the_depression(layers):
    halves = (np.split(layers[name], 2) for name in ("shadow_mask", "target_mask"))
    for masks, targets, depression in zip(*halves, (DEPRESSION, 45), strict=True):
        true = np.array([shadow(TARGET, azimuth, depression, SIZE) for azimuth in HELD_OUT]) & ~targets
        assert np.sum(masks & true) / np.sum(masks | true) > 0.6
    assert layers["shadow_mask"][9:].sum() < 0.85 * layers["shadow_mask"][:9].sum()


def test_each_mask_is_one_piece_and_no_shadow_lies_in_front(layers):
    for target, dark in zip(layers["target_mask"], layers["shadow_mask"], strict=True):
        assert ndimage.label(target)[1] == ndimage.label(dark)[1] == 1
        assert not np.any(dark & np.logical_or.accumulate(target))


def test_steeper_ground_is_brighter_by_the_law_and_the_samples_vary_more(model):
    def contrasts(depression):
        field = (
            np.abs(model.generate("mast", np.full(48, 40.0), depression_deg=depression, layer="complex")) ** 2
        )
        return np.log(np.sort(field.reshape(48, -1))[:, -20:].mean(1) / np.median(field, (1, 2)))

    seen, steep = contrasts(DEPRESSION), contrasts(60)
    assert float(ground_gain(DEPRESSION, 60.0)) == pytest.approx(np.log(3), rel=1e-5)
    assert steep.mean() < seen.mean() - 0.2  # by less than the law, since the variety raises the peaks
    assert steep.std() > 1.5 * seen.std()


def test_several_depressions_correct_the_law():
    """The simulator's ground is as bright at any depression, so the chips must undo much of the law."""
    azimuths = np.arange(0, 360, 10.0)
    model = fitted(looks(azimuths, np.tile([20.0, 45.0], 18)), configured())
    assert 0.4 < model.weights["slopes"][2] / 2 < 1.2


def test_the_layers_are_those_behind_the_chips(layers):
    assert set(layers) == {"chips", "mean", "complex", "target_mask", "shadow_mask"}
    np.testing.assert_allclose(np.minimum(abs(layers["complex"]), 1), layers["chips"], atol=0.02)
    assert layers["mean"].mean() == pytest.approx(layers["chips"].mean(), rel=0.05)
    assert layers["mean"][:, -4:].std(2).max() < 0.1 * layers["chips"][:, -4:].std()
    assert not np.any(layers["target_mask"] & layers["shadow_mask"])
    assert layers["target_mask"][layers["mean"] > 0.8].mean() > 0.9
    assert layers["chips"][layers["shadow_mask"]].mean() < 0.8 * layers["chips"][:, -4:].mean()


def test_confidence_falls_in_the_gap_and_at_another_depression(model):
    seen, unseen = model.confidence("mast", [40, 125])
    assert 1 > seen > unseen + 0.2 > 0.2
    assert model.confidence("mast", [40, 125], depression_deg=45)[0] == pytest.approx(seen / 2)


def test_tables_and_figures_are_written(model, tmp_path):
    write_extras(tmp_path, model.method, model.weights, "Simulated.")
    rows = list(csv.DictReader((tmp_path / "scatterers.csv").read_text().splitlines()))
    assert len(rows) == 64 and rows[0]["class"] == "mast"
    assert float(rows[0]["width_m"]) >= 0.6 * SENSOR.cross_range_spacing_m
    assert len((tmp_path / "confidence.csv").read_text().splitlines()) == 361
    assert {path.name for path in (tmp_path / "figures").glob("*.png")} == {"bodies.png", "confidence.png"}


def test_the_prior_alone_does_not_shrink_a_body():
    """A class with few chips has many scatterers that the data hardly hold in place."""
    config = configured(pairs=256).scatter3d
    points = np.random.default_rng(0).uniform((-8, -16), (8, 16), (256, 2)).astype("f")
    look = Look(np.zeros(256, "f"), np.full(256, DEPRESSION, "f"), np.zeros((256, 2), "f"))
    start, adam = initial_body(jax.random.key(0), points, look, config), optax.adam(0.05)

    def step(_, carried):
        body, moments = carried
        updates, moments = adam.update(jax.grad(penalty)(body, config), moments)
        return optax.apply_updates(body, updates), moments

    end, _ = jax.lax.fori_loop(0, 300, step, (start, adam.init(start)))
    for axis in "xy":
        assert end["scatterers"][axis][0].std() > 0.7 * start["scatterers"][axis][0].std()


def test_poor_data_give_finite_chips():
    """No depression, no sensor, no front or back, a class of one black chip, and zero padding."""
    chips = looks([0.0, 50, 100])
    images = (
        np.pad(chips.images[:, 16:31, 16:31], ((0, 0), (8, 8), (8, 8))) * np.float32([1, 1, 0])[:, None, None]
    )
    blind = {"depressions_deg": np.full(3, np.nan), "sensor": None, "azimuth_period_deg": 180.0}
    chips = dataclasses.replace(chips, images=images, classes=np.array(["a", "a", "b"]), **blind)
    model = fitted(chips, configured(kimg_per_class=0.05))
    drawn = model.generate(["a", "b"], [30.0])
    assert np.isfinite(drawn).all() and drawn[0].mean() > drawn[1].mean()
    np.testing.assert_array_equal(drawn, model.generate(["a", "b"], [210.0]))


def test_a_dim_set_with_a_hot_pixel_is_drawn_like_the_bright_one(model):
    chips = looks(np.r_[0:90:8, 160:360:8])
    chips.images[:] *= 0.015
    chips.images[:, 2, 3] = 0.12
    dim, bright = (m.generate("mast", HELD_OUT) for m in (fitted(chips, configured()), model))
    assert dim.mean() == pytest.approx(0.015 * bright.mean(), rel=0.03)
    assert float(enl(dim / 0.015).mean() / enl(bright).mean()) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("size", "reach", "side"),
    [(128, 0, 80), (128, 26, 80), (128, 50, 128), (64, 0, 40), (64, 20, 56), (75, 20, 57)],
)
def test_the_square_of_the_scatterers_grows_to_hold_the_targets(size, reach, side):
    assert Scatter3D(configured(), Task(("a",), size, 1, 17.0, target_reach=reach)).side == side


def test_the_clutter_of_a_small_chip_is_measured_off_its_target():
    azimuths = np.arange(0, 360, 15.0)
    chips = simulate_chips(["tank"] * 24, azimuths, 17.0)

    def survey(chips):
        method = Scatter3D(configured(), describe_task(chips, ("tank",)))
        return jax.device_get(
            Trainer(method, training_set(chips, ("tank",)), 0, local_mesh()).init({}).variables.stats
        )

    whole, small = survey(chips), survey(dataclasses.replace(chips, images=chips.images[:, 36:93, 36:93]))
    assert np.mean(small["levels"] - whole["levels"]) == pytest.approx(0, abs=0.05)
    texture = [stats["survey"]["texture"]["mean"].mean() for stats in (small, whole)]
    assert texture[0] == pytest.approx(texture[1], abs=0.02)


def test_no_phase_holds_a_copy_of_a_large_set():
    chips = looks(np.arange(0, 360, 45.0))[np.arange(8000) % 8]
    method = Scatter3D(configured(), describe_task(chips, ("mast",)))
    trainer = Trainer(method, training_set(chips, ("mast",)), 0, local_mesh())
    start = jax.jit(method.init).lower(jax.random.key(0), trainer.data, {})
    for lowered in start, trainer.lower(trainer.phases[-1], trainer.abstract_state({})):
        assert lowered.compile().memory_analysis().temp_size_in_bytes < chips.images.nbytes / 2


def test_a_view_with_no_depression_gets_that_of_its_class():
    task = Task(("a", "b"), SIZE, 2, 15.0, class_depressions_deg=(15.0, 45.0))
    seen = Condition(np.arange(2), np.zeros(2), np.float32([15, 45]))
    method, weights = Scatter3D(configured(), task), {"views": seen._asdict()}
    unstated = seen._replace(depression_deg=np.full(2, np.nan))
    np.testing.assert_array_equal(method.confidence(weights, unstated), method.confidence(weights, seen))


@pytest.mark.parametrize("depression", [0.0, 90.0])
def test_an_impossible_depression_is_refused_in_a_new_fit_but_not_in_a_stored_one(depression):
    chips = dataclasses.replace(looks([0.0, 90, 180]), depressions_deg=np.array([17, 17, depression]))
    with pytest.raises(InputError, match=f"depression of {depression:g}°"):
        Scatter3D(configured(), describe_task(chips, ("mast",)))
    Scatter3D(configured(), Task(("mast",), SIZE, 3, depression))


@pytest.mark.parametrize(
    ("field", "value"),
    [("epochs", 0.0), ("extent", 0.0), ("occluder_pairs", 99), ("kimg_per_class", 0.0)],
)
def test_impossible_settings_are_refused(field, value):
    with pytest.raises(InputError, match=f"scatter3d.{field}"):
        Scatter3D(configured(**{field: value}), describe_task(looks([0.0]), ("mast",)))
