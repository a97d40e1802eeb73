"""scatter3d: 3-D scatterers with layover, shadow and speckle, fitted to the chips by likelihood."""

import functools
import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.errors import InputError
from sarjax.methods.contract import (
    Batch,
    Condition,
    GenerativeMethod,
    Images,
    Optimizer,
    Outcome,
    Phase,
    Step,
    Task,
    Trees,
    Variables,
    named_key,
)
from sarjax.models import clutter
from sarjax.models import scatter3d as model
from sarjax.physics import aspect, scene, speckle
from sarjax.physics.geometry import rotate
from sarjax.physics.regions import centre_crop
from sarjax.physics.sensor import Sensor
from sarjax.physics.tone import Tone

WHITE = 0.97  # pixels above this count as clipped: JPEG leaves them a little short of 1
TAIL = 6.0  # of the likelihood: the lower, the less a pixel far above its mean pulls on the fit
# What each chip has of its own, by the standard deviation of its prior: half-pixels of shift, and twice the
# log of the target's power.
NUISANCES = {"across": 1.4, "along": 1.4, "glint": 0.4}
STEADY_DEG = (10.0, 25.0)  # views this close fix the target's fine structure; this far apart, none of it
HALVING_DEG = 15.0  # this far from any training depression, confidence is halved
# Multiples of the targets' measured reach, which is that of their bright outline.
SCATTERER_REACH = 1.4  # faint parts, such as a gun, show this far out
GROUND_REACH = 1.15  # and open ground begins here
TARGET_THRESHOLD = 2.0  # the target mask is where the target is this much brighter than open ground


class Scatter3D(GenerativeMethod):
    """Each class has a body of its own. The tone curve and the clutter's grain are shared."""

    follows_depression = True

    def __init__(self, config: ConfigDict, task: Task) -> None:
        _check(config.scatter3d, task.image_size)
        _check_depressions(task)
        self.config, self.task, self.classes = config.scatter3d, task, len(task.class_names)
        self.batch_size, kimg = config.train.batch_size, config.train.kimg
        self.steps = math.ceil(1000 * (kimg or self.config.kimg_per_class * self.classes) / self.batch_size)
        self.size, self.side = task.image_size, _side(self.config.extent, task)
        self.ground = speckle.open_ground(self.size, GROUND_REACH * task.target_reach)
        usual = task.usual_depressions(np.arange(self.classes))
        self.depressions_deg = np.nan_to_num(usual, nan=self.config.depression_deg).astype(np.float32)

    def init(self, key: PRNGKeyArray, data: Batch, frozen: Trees) -> Variables:
        def pixels(rows: Int[Array, " k"]) -> Float[Array, "k h w"]:
            return self._pixels(jnp.asarray(data.images)[rows])

        count, views = len(data.index), self._complete(data.condition)
        found, levels = clutter.survey(pixels, self._views(views), self.side, self.ground)
        tone = Tone(**found["tone"])

        def start(label: Int[Array, ""]) -> model.Body:
            keys = jax.random.split(jax.random.fold_in(key, label), 3)
            members = (views.label == label) * 1.0
            rows = jax.random.choice(keys[0], count, (self.config.pairs,), p=members)
            intensity = jax.vmap(tone.to_intensity)(centre_crop(pixels(rows), self.side), levels[rows])
            points = jax.vmap(model.bright_point)(jax.random.split(keys[1], len(rows)), intensity)
            looks = scene.Look(views.azimuth_deg[rows], views.depression_deg[rows], jnp.zeros_like(points))
            return model.initial_body(keys[2], points, looks, self.config)

        bodies = jax.lax.map(start, jnp.arange(self.classes))
        params = {"bodies": bodies, "nuisances": jnp.zeros((count, len(NUISANCES)))}
        stats = {"survey": found, "levels": levels, "views": views._asdict(), "site": self._blank_site()}
        return Variables({"scene": params}, stats, frozen)

    def phases(self) -> Sequence[Phase]:
        rate = optax.warmup_cosine_decay_schedule(0, self.config.learning_rate, self.steps // 20, self.steps)
        return [
            Phase("fit", self._loss, Optimizer("scene", "scene", optax.adam(rate, 0.9, 0.99))),
            Phase(  # no gradient step: it measures what the fitted bodies leave unexplained
                "site",
                lambda variables, step: Outcome({}),
                Optimizer("still", "scene", optax.set_to_zero()),
                runs_on=lambda step: step == self.steps - 1,
                after=self._measure_site,
            ),
        ]

    def weights(self, variables: Variables) -> Trees:
        kept = {name: variables.stats[name] for name in ("survey", "views", "site")}
        return kept | {"bodies": variables.params["scene"]["bodies"]}

    def sample(self, weights: Trees, condition: Condition, key: PRNGKeyArray) -> Images:
        return 2 * self._draws(weights, condition, key)["chip"][..., None] - 1

    def layers(self, weights: Trees, condition: Condition, key: PRNGKeyArray) -> dict[str, Array]:
        return {name: maps for name, maps in self._draws(weights, condition, key).items() if name != "chip"}

    def scatterers(self, weights: Trees, label: int) -> dict[str, np.ndarray]:
        """A class's scatterers as columns, strongest first, in the body frame (x across, y forward, z up).

        `power_db` is the peak over the clutter, from `brightest_deg`, the azimuth where it shines most.
        `visible_deg` is the width of all the azimuths where it is within 3 dB of that.
        """
        points, log_power = jax.device_get(self._sweep(weights["bodies"], label))
        peak, metres = log_power.max(0), (self.task.sensor or Sensor()).cross_range_spacing_m
        columns = {f"{axis}_m": metres * points.position[:, index] for index, axis in enumerate("xyz")} | {
            "width_m": metres * points.width,
            "power_db": 10 * peak / np.log(10),
            "brightest_deg": log_power.argmax(0) * 1.0,
            "visible_deg": np.sum(log_power > peak - np.log(2), 0) * 1.0,
        }
        return {name: column[np.argsort(-peak)] for name, column in columns.items()}

    def confidence(self, weights: Trees, condition: Condition) -> Float[Array, " n"]:
        """How well the training views support each view, from 0 to 1. A mirrored view counts for less."""
        seen, asked = Condition(**weights["views"]), self._complete(condition)
        support = jax.lax.map(aspect.support, self._views(seen).sums())
        apart = jnp.abs(asked.depression_deg[:, None] - seen.depression_deg)
        apart = jnp.min(apart, 1, where=asked.label[:, None] == seen.label, initial=90)
        return support[asked.label, aspect.azimuth_bin(asked.azimuth_deg)] * 0.5 ** (apart / HALVING_DEG)

    @functools.partial(jax.jit, static_argnums=0)
    def _sweep(self, bodies: model.Body, label: int) -> tuple[scene.Scatterers, Float[Array, "360 k"]]:
        """A class's scatterers as they lie at a labelled 0°, and their log powers at each whole degree."""
        body = _row(bodies, label)

        def log_powers(azimuth_deg: Array) -> Array:
            look = scene.Look(azimuth_deg, jnp.asarray(self.depressions_deg)[label], jnp.zeros(2))
            return model.log_powers(body, model.aim(body, look), self.config)

        points = model.scatterers(body, self.config)
        turned = points.position.at[:, :2].set(rotate(points.position[:, :2], body["heading"]))
        azimuths = jnp.arange(self.task.azimuth_period_deg)
        return points._replace(position=turned), jax.lax.map(log_powers, azimuths)

    def _complete(self, views: Condition) -> Condition:
        """Folds azimuths into their period, and gives unknown depressions their class's usual one."""
        azimuths = views.azimuth_deg % self.task.azimuth_period_deg
        usual = jnp.asarray(self.depressions_deg)[views.label]
        depressions = jnp.where(jnp.isnan(views.depression_deg), usual, views.depression_deg)
        return Condition(views.label, azimuths, jnp.clip(depressions, 1, 89))  # a shadow needs an end

    def _pixels(self, images: Images) -> Float[Array, "n h w"]:
        """In [0, 1], where 1 is the set's own white."""
        return jnp.minimum((images[..., 0] + 1) / (2 * self.task.white), 1)

    def _views(self, views: Condition) -> aspect.Views:
        return aspect.Views(views.label, views.azimuth_deg, self.classes)

    def _render(
        self, body: model.Body, view: Condition, nuisances: Float[Array, " 3"]
    ) -> tuple[model.Maps, scene.Look]:
        look = model.aim(body, scene.Look(view.azimuth_deg, view.depression_deg, nuisances[:2] / 2))
        return model.render(body, look, nuisances[2] / 2, self.size, self.side, self.config), look

    def _loss(self, variables: Variables, step: Step) -> Outcome:
        params, batch, config = variables.params["scene"], step.batch, self.config
        tone, nuisances = Tone(**variables.stats["survey"]["tone"]), params["nuisances"][batch.index]

        def misfit(
            pixels: Array, level: Array, view: Condition, nuisances: Array, key: PRNGKeyArray
        ) -> Array:
            body = model.thinned(_row(params["bodies"], view.label), key)
            maps, _ = self._render(body, view, nuisances)
            scale = (maps.target + maps.clutter) * jnp.exp(body["calibration"] / 10)
            intensity = tone.to_intensity(jnp.minimum(pixels, WHITE), level)
            return speckle.negative_log_likelihood(intensity, pixels >= WHITE, scale, TAIL).sum()

        levels, views = variables.stats["levels"][batch.index], self._complete(batch.condition)
        keys = jax.random.split(step.key("thinning"), len(levels))
        misfits = jax.vmap(misfit)(self._pixels(batch.images), levels, views, nuisances, keys)
        prior = jax.vmap(lambda body: model.penalty(body, config))(params["bodies"]).sum()
        wander = jnp.sum((nuisances / np.array(list(NUISANCES.values()))) ** 2, 1).mean() / 2
        return Outcome({"misfit": misfits.mean(), "prior": prior / self.task.num_chips + wander})

    def _blank_site(self) -> Trees:
        trends = {
            name: {"mean": jnp.zeros((self.classes, aspect.BINS)), "spread": jnp.zeros(())}
            for name in NUISANCES
        }
        return trends | {"ground": jnp.zeros((self.classes, clutter.SECTORS, self.size, self.size))}

    def _measure_site(self, variables: Variables, step: Step) -> Trees:
        """How the nuisances vary with azimuth, and the pattern on the ground if it will be drawn."""
        views, nuisances = (
            self._views(self._complete(step.data.condition)),
            variables.params["scene"]["nuisances"],
        )
        trends = jax.lax.map(lambda x: aspect.trend(x, views, 0.0, 1.5), nuisances.T)
        site = variables.stats["site"] | {name: _row(trends, column) for column, name in enumerate(NUISANCES)}
        if self.config.keep_ground:
            contrast = functools.partial(self._ground_contrast, variables, step.data)
            site["ground"] = clutter.map_ground(functools.partial(jax.lax.map, contrast), views)
        return {"site": site}

    def _ground_contrast(self, variables: Variables, data: Batch, row: Int[Array, ""]) -> Float[Array, "h w"]:
        """What the body leaves unexplained in the open parts of a training chip, laid on the ground."""
        params, tone = variables.params["scene"], Tone(**variables.stats["survey"]["tone"])
        view = self._complete(jax.tree.map(lambda column: column[row], data.condition))
        maps, look = self._render(_row(params["bodies"], view.label), view, params["nuisances"][row])
        intensity = tone.to_intensity(self._pixels(data.images[row]), variables.stats["levels"][row])
        shown = (intensity / (maps.target + maps.clutter)) ** (tone.exponent / 2) / tone.speckle_moment(1)
        in_the_open = maps.lit / (1 + maps.target)
        return scene.image_to_ground(in_the_open * jnp.minimum(shown - 1, 3), look)

    def _draws(self, weights: Trees, condition: Condition, key: PRNGKeyArray) -> dict[str, Array]:
        keys = jax.random.split(key, len(condition.label))
        return jax.vmap(functools.partial(self._draw, weights))(self._complete(condition), keys)

    def _draw(self, weights: Trees, view: Condition, key: PRNGKeyArray) -> dict[str, Array]:
        """One chip, and the layers behind it."""
        found, site = weights["survey"], weights["site"]
        at, tone = (view.label, aspect.azimuth_bin(view.azimuth_deg)), Tone(**found["tone"])
        nuisances = jnp.stack([site[name]["mean"][at] for name in NUISANCES])
        glint = site["glint"]["spread"] * jax.random.normal(named_key(key, "glint"))
        maps, look = self._render(_row(weights["bodies"], view.label), view, nuisances.at[2].add(glint))
        known = scene.ground_to_image(clutter.ground_at(site["ground"], view.label, view.azimuth_deg), look)
        ground = clutter.reflectivity(self.config.keep_ground * known, found, at, named_key(key, "texture"))
        steady = self._steady(maps.target, found["spacing_deg"][view.label], named_key(key, "steadiness"))
        diffuse = maps.clutter * ground + maps.target - steady
        grain = speckle.Grain(**found["grain"])
        field = speckle.draw_rician(named_key(key, "speckle"), grain, steady, diffuse)
        intensity = field.real**2 + field.imag**2
        middle = centre_crop(intensity[None], self.side)[0]
        level = clutter.expose(middle, found, at, named_key(key, "exposure"))
        mean = tone.speckle_moment(1) ** (2 / tone.exponent) * (maps.target + maps.clutter)
        target, white = maps.target > TARGET_THRESHOLD, self.task.white
        return {
            "chip": white * tone.to_pixels(intensity, level),
            "mean": white * tone.to_pixels(mean, level),
            "complex": white * field * jnp.exp(level),
            "target_mask": target,
            "shadow_mask": (maps.lit < 0.5) & ~target,
        }

    def _steady(
        self, target: Float[Array, "h w"], spacing_deg: Array, key: PRNGKeyArray
    ) -> Float[Array, "h w"]:
        """The part of the target's intensity that is not speckle. Its share differs from chip to chip."""
        mean = self.config.steadiness * jnp.interp(spacing_deg, jnp.array(STEADY_DEG), jnp.array([1.0, 0.0]))
        share = 1 - jax.random.uniform(key) ** (mean / (1 - mean))
        return target * (share * target / (target + self.config.dominance))


def _check(config: ConfigDict, size: int) -> None:
    rules = {
        "kimg_per_class": (config.kimg_per_class > 0, "above 0"),
        "pairs": (config.pairs > 0 and config.pairs % 2 == 0, "even and above 0"),
        "occluder_pairs": (0 < config.occluder_pairs <= config.pairs, "from 1 to scatter3d.pairs"),
        "extent": (1 / size <= config.extent <= 1, "from one pixel's share to 1"),
        "max_width": (config.max_width > model.MIN_WIDTH, f"above {model.MIN_WIDTH}"),
        "depression_deg": (0 < config.depression_deg < 90, "between 0 and 90"),
        "dominance": (config.dominance > 0, "above 0"),
        "steadiness": (0 <= config.steadiness < 1, "at least 0 and below 1"),
    }
    for name, (kept, rule) in rules.items():
        if not kept:
            raise InputError(f"scatter3d.{name} must be {rule}, not {getattr(config, name)}")


def _check_depressions(task: Task) -> None:
    """A stored task passed this when it was new, or has no range to check."""
    for depression in task.depression_range_deg:
        if not 0 < depression < 90:
            raise InputError(
                f"a training chip states a depression of {depression:g}°, and scatter3d needs one above "
                "0° and below 90° to place layover and shadow: correct it, or leave it blank if it is unknown"
            )


def _side(extent: float, task: Task) -> int:
    """Of the central square in which scatterers show: the least share, or more for targets that need it."""
    margin = max(math.floor(task.image_size / 2 - SCATTERER_REACH * task.target_reach), 0)
    return max(round(extent * task.image_size), task.image_size - 2 * margin)


def _row(columns: Trees, row: Int[Array, ""] | int) -> Trees:
    return jax.tree.map(lambda column: column[row], columns)
