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
from sarjax.physics.regions import centre_crop
from sarjax.physics.sensor import Sensor
from sarjax.physics.tone import Tone

WHITE = 0.97  # pixels above this count as clipped: JPEG leaves them a little short of 1
NUISANCES = ("across", "along", "glint")  # of each chip: its shift, and its target's log power, all doubled
HALVING_DEG = 15.0  # this far from any training depression, confidence is halved
TARGET_THRESHOLD = 2.0  # the target mask is where the target is this much brighter than open ground


class Scatter3D(GenerativeMethod):
    """Each class has a body of its own. The tone curve and the clutter's grain are shared."""

    follows_depression = True

    def __init__(self, config: ConfigDict, task: Task) -> None:
        self.config, self.task, self.classes = config.scatter3d, task, len(task.class_names)
        self.batch_size = self.config.batch_size
        self.steps = math.ceil(1000 * self.config.kimg_per_class * self.classes / self.batch_size)
        self.size, self.side = task.image_size, round(self.config.extent * task.image_size)
        known = math.isfinite(task.depression_deg)
        self.depression_deg = task.depression_deg if known else self.config.depression_deg

    def init(self, key: PRNGKeyArray, data: Batch, frozen: Trees) -> Variables:
        images, views = _amplitude(data), self._complete(data.condition)
        found = clutter.survey(images, self._views(views), self.side)
        tone = Tone(**found["tone"])
        levels = clutter.levels(images, tone)

        def start(label: Int[Array, ""]) -> model.Body:
            keys = jax.random.split(jax.random.fold_in(key, label), 3)
            rows = jax.random.choice(
                keys[0], len(images), (self.config.pairs,), p=(views.label == label) * 1.0
            )
            intensity = jax.vmap(tone.to_intensity)(centre_crop(images, self.side)[rows], levels[rows])
            points = jax.vmap(model.bright_point)(jax.random.split(keys[1], len(rows)), intensity)
            looks = scene.Look(views.azimuth_deg[rows], views.depression_deg[rows], jnp.zeros_like(points))
            return model.initial_body(keys[2], points, looks, self.config)

        bodies = jax.lax.map(start, jnp.arange(self.classes))
        params = {"bodies": bodies, "nuisances": jnp.zeros((len(images), len(NUISANCES)))}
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
        """A class's scatterers, and their log powers at every whole degree of the usual depression."""
        body = _body(bodies, label)

        def log_powers(azimuth_deg: Array) -> Array:
            look = scene.Look(azimuth_deg, jnp.array(self.depression_deg), jnp.zeros(2))
            return model.log_powers(body, model.aim(body, look), self.config)

        return model.scatterers(body, self.config), jax.lax.map(
            log_powers, jnp.arange(self.task.azimuth_period_deg)
        )

    def _complete(self, views: Condition) -> Condition:
        """Folds azimuths into their period, and gives unknown depressions the usual one."""
        azimuths = views.azimuth_deg % self.task.azimuth_period_deg
        return Condition(views.label, azimuths, jnp.nan_to_num(views.depression_deg, nan=self.depression_deg))

    def _views(self, views: Condition) -> aspect.Views:
        return aspect.Views(views.label, views.azimuth_deg, self.classes)

    def _render(
        self,
        bodies: model.Body,
        view: Condition,
        nuisances: Float[Array, " 3"],
        log_gain: Array | float = 0.0,
    ) -> tuple[model.Maps, scene.Look]:
        body = _body(bodies, view.label)
        look = model.aim(body, scene.Look(view.azimuth_deg, view.depression_deg, nuisances[:2] / 2))
        return model.render(body, look, log_gain + nuisances[2] / 2, self.size, self.side, self.config), look

    def _loss(self, variables: Variables, step: Step) -> Outcome:
        params, batch, config = variables.params["scene"], step.batch, self.config
        tone, nuisances = Tone(**variables.stats["survey"]["tone"]), params["nuisances"][batch.index]

        def misfit(pixels: Array, level: Array, view: Condition, nuisances: Array, log_gain: Array) -> Array:
            maps, _ = self._render(params["bodies"], view, nuisances, log_gain)
            mean = (maps.target + maps.clutter) * jnp.exp(params["bodies"]["calibration"][view.label] / 10)
            intensity = tone.to_intensity(jnp.minimum(pixels, WHITE), level)
            return speckle.negative_log_likelihood(intensity, pixels >= WHITE, mean, config.tail).sum()

        kept = jax.random.uniform(step.key("dropout"), (len(nuisances), 2 * config.pairs)) >= config.dropout
        log_gains = jnp.where(kept, -jnp.log1p(-config.dropout), -30.0)
        levels = variables.stats["levels"][batch.index]
        misfits = jax.vmap(misfit)(
            _amplitude(batch), levels, self._complete(batch.condition), nuisances, log_gains
        )
        prior = config.prior * jax.vmap(lambda body: model.penalty(body, config))(params["bodies"]).sum()
        spreads = 2 * jnp.array([config.shift_spread, config.shift_spread, config.glint_spread])
        wander = jnp.sum((nuisances / spreads) ** 2, 1).mean() / 2
        return Outcome({"misfit": misfits.mean(), "prior": prior / self.task.num_chips + wander})

    def _blank_site(self) -> Trees:
        trends = {
            name: {"mean": jnp.zeros((self.classes, aspect.BINS)), "spread": jnp.zeros(())}
            for name in NUISANCES
        }
        return trends | {"ground": jnp.zeros((self.classes, clutter.SECTORS, self.size, self.size))}

    def _measure_site(self, variables: Variables, step: Step) -> Trees:
        """How the nuisances vary with azimuth, and the pattern on the ground round each target."""
        params, views = variables.params["scene"], self._complete(step.data.condition)
        tone = Tone(**variables.stats["survey"]["tone"])

        def contrast(row: tuple[Array, Array, Condition, Array]) -> Array:
            pixels, level, view, nuisances = row
            maps, look = self._render(params["bodies"], view, nuisances)
            mean = maps.target + maps.clutter
            shown = (tone.to_intensity(pixels, level) / mean) ** (tone.exponent / 2) / tone.speckle_moment(1)
            return scene.image_to_ground(
                jnp.minimum(shown - 1, 3) * maps.lit / (mean + 1 - maps.clutter), look
            )

        rows = _amplitude(step.data), variables.stats["levels"], views, params["nuisances"]
        site: Trees = {"ground": clutter.map_ground(jax.lax.map(contrast, rows), self._views(views))}
        trends = jax.lax.map(lambda x: aspect.trend(x, self._views(views), 0.0, 1.5), params["nuisances"].T)
        return {"site": site | {name: _body(trends, column) for column, name in enumerate(NUISANCES)}}

    def _draws(self, weights: Trees, condition: Condition, key: PRNGKeyArray) -> dict[str, Array]:
        keys = jax.random.split(key, len(condition.label))
        return jax.vmap(functools.partial(self._draw, weights))(self._complete(condition), keys)

    def _draw(self, weights: Trees, view: Condition, key: PRNGKeyArray) -> dict[str, Array]:
        """One chip, and the layers behind it."""
        found, site, config = weights["survey"], weights["site"], self.config
        at, tone = (view.label, aspect.azimuth_bin(view.azimuth_deg)), Tone(**found["tone"])
        nuisances = jnp.stack([site[name]["mean"][at] for name in NUISANCES])
        glint = config.glint * site["glint"]["spread"] / 2 * jax.random.normal(named_key(key, "glint"))
        glint += (
            config.scintillation * jax.random.normal(named_key(key, "scint"), (2 * config.pairs,))
            - config.scintillation**2 / 2
        )
        maps, look = self._render(weights["bodies"], view, nuisances, glint)
        known = config.keep_ground * scene.ground_to_image(
            clutter.ground_at(site["ground"], view.label, view.azimuth_deg), look
        )
        ground = maps.clutter * clutter.reflectivity(known, found, at, named_key(key, "texture"))
        steady = config.steadiness * maps.target**2 / (maps.target + config.knee)
        field = speckle.draw_rician(
            named_key(key, "speckle"), speckle.Grain(**found["grain"]), steady, ground + maps.target - steady
        )
        intensity = field.real**2 + field.imag**2
        level = clutter.expose(
            centre_crop(intensity[None], self.side)[0], found, at, named_key(key, "exposure")
        )
        mean = tone.speckle_moment(1) ** (2 / tone.exponent) * (maps.target + maps.clutter)
        target = maps.target > TARGET_THRESHOLD
        return {
            "chip": tone.to_pixels(intensity, level),
            "mean": tone.to_pixels(mean, level),
            "complex": field * jnp.exp(level),
            "target_mask": target,
            "shadow_mask": (maps.lit < 0.5) & ~target,
        }


def _amplitude(batch: Batch) -> Float[Array, "n h w"]:
    return (batch.images[..., 0] + 1) / 2


def _body(bodies: model.Body, label: Int[Array, ""] | int) -> model.Body:
    return jax.tree.map(lambda column: column[label], bodies)
