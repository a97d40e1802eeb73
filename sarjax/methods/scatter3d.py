"""scatter3d: 3-D scatterers with layover, shadow and speckle, fitted to the chips by likelihood."""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.methods.contract import *
from sarjax.models import scatter3d as model
from sarjax.physics import aspect, scene, speckle
from sarjax.physics.regions import centre_crop
from sarjax.physics.tone import Tone, fit_tone

WHITE = 0.97


class Scatter3D(GenerativeMethod):
    def __init__(self, config: ConfigDict, task: Task) -> None:
        self.config, self.task = config.scatter3d, task
        self.classes = len(task.class_names)
        self.batch_size = self.config.batch_size
        self.steps = math.ceil(1000 * self.config.kimg_per_class * self.classes / self.batch_size)
        self.side = round(self.config.extent * task.image_size)

    def _grid(self):
        return jnp.arange(self.task.image_size) - (self.task.image_size - 1) / 2

    def _window(self):
        start = (self.task.image_size - self.side) // 2
        return self._grid()[start : start + self.side]

    def _known(self, condition):
        usual = (
            self.task.depression_deg
            if math.isfinite(self.task.depression_deg)
            else self.config.depression_deg
        )
        return condition._replace(
            azimuth_deg=condition.azimuth_deg % self.task.azimuth_period_deg,
            depression_deg=jnp.nan_to_num(condition.depression_deg, nan=usual),
        )

    def init(self, key, data, frozen):
        images, views = (data.images[..., 0] + 1) / 2, self._known(data.condition)
        ground = speckle.open_ground(self.task.image_size)
        some = images[:: math.ceil(len(images) / 128)]
        tone = fit_tone(some[:, ground][:, ::7])
        levels = tone.level(jnp.mean(images, (1, 2), where=ground))
        stats = {
            "tone": tone._asdict(),
            "grain": speckle.fit_grain(some, tone)._asdict(),
            "levels": levels,
            "views": views._asdict(),
        }
        stats["level"], stats["level_spread"] = aspect.trend(
            levels, views.label, views.azimuth_deg, self.classes, 0.5, 0.7
        )
        stats["texture"], stats["texture_spread"] = aspect.trend(
            speckle.texture_variance(images, tone), views.label, views.azimuth_deg, self.classes, 0.0, 0.7
        )

        def start(label, key):
            keys = jax.random.split(key, 3)
            rows = jax.random.choice(
                keys[0], len(images), (self.config.pairs,), p=(views.label == label) * 1.0
            )
            intensity = jax.vmap(tone.to_intensity)(centre_crop(images, self.side)[rows], levels[rows])
            near = jnp.exp(-0.5 * ((self._window()[:, None] - self._window()) / 1.5) ** 2) / 3.76
            odds = jnp.maximum(near @ jnp.minimum(intensity, 12) @ near - 3.5, 0) * jnp.minimum(intensity, 12)
            odds = jnp.cumsum((odds + 1e-6).reshape(len(rows), -1), 1)
            pixel = jnp.sum(odds < odds[:, -1:] * jax.random.uniform(keys[1], (len(rows), 1)), 1)
            points = self._window()[jnp.stack([pixel % self.side, pixel // self.side], -1)]
            return model.initial_body(
                keys[2], points, views.azimuth_deg[rows], views.depression_deg[rows], self.config
            )

        bodies = jax.lax.map(
            lambda a: start(*a), (jnp.arange(self.classes), jax.random.split(key, self.classes))
        )
        return Variables({"scene": {"bodies": bodies, "shifts": jnp.zeros((len(images), 2))}}, stats, frozen)

    def phases(self):
        rate = optax.warmup_cosine_decay_schedule(
            0.0, self.config.learning_rate, self.steps // 20, self.steps
        )
        return [Phase("fit", self._loss, Optimizer("scene", "scene", optax.adam(rate, 0.9, 0.99)))]

    def _maps(self, stats, bodies, view, shift, level, key=None, scint=None):
        c = self.config
        body = jax.tree.map(lambda x: x[view.label], bodies)
        points, blocks = model.scatterers(body), model.occluders(body)
        azimuth = view.azimuth_deg
        log_power = scene.log_powers(points, azimuth, c.flash_deg)
        if key is not None:
            k = jax.random.split(key, 3)
            log_power = scene.log_powers(
                points, azimuth + c.azimuth_jitter_deg * jax.random.normal(k[0]), c.flash_deg
            )
            log_power += jnp.where(
                jax.random.uniform(k[1], log_power.shape) < c.dropout, -30, -jnp.log1p(-c.dropout)
            )
            points = points._replace(
                position=points.position
                + c.position_jitter
                * jax.random.uniform(k[2], points.position.shape, minval=-1.73, maxval=1.73)
            )
        if scint is not None:
            log_power += (
                c.scintillation * jax.random.normal(scint, log_power.shape) - c.scintillation**2 / 2 + c.boost
            )
        look = scene.Look(azimuth + body["axis"][1], view.depression_deg, shift + body["origin"] / 2)
        if not isinstance(c.occlusion, float) or c.occlusion:
            log_power -= c.occlusion * scene.point_depth(points.position, blocks, look)
        log_power -= 2 * jax.nn.sigmoid(body["exposure"]) * (level - stats["level"][view.label].mean())
        target = scene.sidelobes(
            scene.echo(points, log_power, look, self._window()), jnp.exp(body["sidelobes"]), self._grid()
        )
        lit = jnp.exp(-scene.ground_depth(blocks, look, self._grid()))
        floor = jax.nn.sigmoid(body["floor"])
        return target, floor + (1 - floor) * lit, lit

    def _loss(self, variables, step):
        params, stats, batch = variables.params["scene"], variables.stats, step.batch
        tone = Tone(**stats["tone"])

        def misfit(pixels, view, index, key):
            level = stats["levels"][index]
            target, clutter, _ = self._maps(
                stats, params["bodies"], view, params["shifts"][index] / 2, level, key
            )
            return speckle.negative_log_likelihood(
                tone.to_intensity(jnp.minimum(pixels, WHITE), level),
                pixels >= WHITE,
                target + clutter * jnp.exp(params["bodies"]["ground"][view.label] / 10),
                self.config.tail,
            ).sum()

        keys = jax.random.split(step.key("dropout"), len(batch.index))
        misfits = jax.vmap(misfit)(
            (batch.images[..., 0] + 1) / 2, self._known(batch.condition), batch.index, keys
        )
        prior = (
            self.config.prior
            * jax.vmap(lambda body: model.penalty(body, self.config))(params["bodies"]).sum()
        )
        centring = jnp.sum((params["shifts"][batch.index] / 2 / self.config.shift) ** 2, 1).mean() / 2
        return Outcome({"misfit": misfits.mean(), "prior": prior / self.task.num_chips + centring})

    def weights(self, variables):
        params, stats = variables.params["scene"], variables.stats
        views = Condition(**stats["views"])
        shift = jnp.stack(
            [
                aspect.trend(s, views.label, views.azimuth_deg, self.classes, 0.0, 1.5)[0]
                for s in params["shifts"].T / 2
            ],
            -1,
        )
        return {"bodies": params["bodies"], "shift": shift} | stats

    def _draw(self, weights, view, key):
        c = self.config
        keys = jax.random.split(key, 4)
        tone, grain = Tone(**weights["tone"]), speckle.Grain(**weights["grain"])
        at = view.label, aspect.azimuth_bin(view.azimuth_deg)
        level = weights["level"][at] + c.level_spread * weights["level_spread"] * jax.random.normal(keys[0])
        target, clutter, lit = self._maps(
            weights, weights["bodies"], view, c.shift_trend * weights["shift"][at], level, scint=keys[3]
        )
        variance = jnp.maximum(weights["texture"][at], 0)
        texture = jnp.exp(
            2 * jnp.sqrt(variance) * speckle.draw_texture(keys[1], grain) - tone.exponent * variance
        )
        field = speckle.draw_speckle(keys[2], grain)
        other = jnp.roll(field, self.task.image_size // 2, 0)
        steady = c.steadiness * target * target / (target + 4.0)
        field = field * jnp.sqrt(clutter * texture + target - steady) + jnp.sqrt(steady) * other / jnp.abs(
            other
        )
        return {
            "chip": tone.to_pixels(field.real**2 + field.imag**2, level),
            "mean": tone.to_pixels(0.785 * (target + clutter), level),
        }

    def layers(self, weights, condition, key):
        keys = jax.random.split(key, len(condition.label))
        return jax.vmap(lambda view, key: self._draw(weights, view, key))(self._known(condition), keys)

    def sample(self, weights, condition, key):
        return 2 * self.layers(weights, condition, key)["chip"][..., None] - 1
