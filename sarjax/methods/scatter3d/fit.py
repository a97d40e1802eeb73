"""Fits the bodies to the chips by likelihood, then measures what they leave unexplained."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from sarjax.methods.contract import Batch, Condition, Optimizer, Outcome, Phase, Step, Trees, Variables
from sarjax.methods.scatter3d import body as bodies
from sarjax.methods.scatter3d import clutter
from sarjax.methods.scatter3d.imaging import NUISANCES, Imaging, row_of
from sarjax.methods.scatter3d.likelihood import Echo
from sarjax.physics import aspect, scene
from sarjax.physics.regions import centre_crop
from sarjax.physics.tone import Tone


class Fit(Imaging):
    small_arrays = True

    def init(self, key: PRNGKeyArray, data: Batch, frozen: Trees) -> Variables:
        def pixels(rows: Int[Array, " k"]) -> Float[Array, "k h w"]:
            return self.pixels(jnp.asarray(data.images)[rows])

        count, views = len(data.index), self.complete(data.condition)
        found, levels = clutter.survey(pixels, self.views(views), self.side, self.ground)
        tone = Tone(**found["tone"])

        def start(label: Int[Array, ""]) -> bodies.Body:
            keys = jax.random.split(jax.random.fold_in(key, label), 3)
            members = (views.label == label) * 1.0
            rows = jax.random.choice(keys[0], count, (self.options.pairs,), p=members)
            intensity = jax.vmap(tone.to_intensity)(centre_crop(pixels(rows), self.side), levels[rows])
            points = jax.vmap(bodies.bright_point)(jax.random.split(keys[1], len(rows)), intensity)
            looks = scene.Look(views.azimuth_deg[rows], views.depression_deg[rows], jnp.zeros_like(points))
            return bodies.initial_body(keys[2], points, looks, self.options)

        params = {
            "bodies": jax.lax.map(start, jnp.arange(self.classes)),
            "nuisances": jnp.zeros((count, len(NUISANCES))),
        }
        flat = {"mean": jnp.zeros((self.classes, aspect.BINS)), "spread": jnp.zeros(())}
        ground = jnp.zeros((self.classes, clutter.SECTORS, self.size, self.size))
        site = {**dict.fromkeys(NUISANCES, flat), "ground": ground}  # blank until the last step
        stats = {"survey": found, "levels": levels, "views": views._asdict(), "site": site}
        return Variables({"scene": params}, stats, {})

    def phases(self) -> Sequence[Phase]:
        rate = optax.warmup_cosine_decay_schedule(0, self.options.learning_rate, self.steps // 20, self.steps)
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

    def _loss(self, variables: Variables, step: Step) -> Outcome:
        params, batch, options = variables.params["scene"], step.batch, self.options
        tone, nuisances = Tone(**variables.stats["survey"]["tone"]), params["nuisances"][batch.index]

        def misfit(pixels: Array, level: Array, view: Condition, own: Array, key: PRNGKeyArray) -> Array:
            body = bodies.thinned(row_of(params["bodies"], view.label), key)
            maps, _ = self.render(body, view, own)
            scale = (maps.target + maps.clutter) * bodies.calibration(body)
            return Echo.of(pixels, tone, level).misfit(scale).sum()

        levels, views = variables.stats["levels"][batch.index], self.complete(batch.condition)
        keys = jax.random.split(step.key("thinning"), len(levels))
        misfits = jax.vmap(misfit)(self.pixels(batch.images), levels, views, nuisances, keys)
        prior = jax.vmap(lambda body: bodies.penalty(body, options))(params["bodies"]).sum()
        wander = jnp.sum((nuisances / np.array(list(NUISANCES.values()))) ** 2, 1).mean() / 2
        return Outcome({"misfit": misfits.mean(), "prior": prior / self.task.num_chips + wander})

    def _measure_site(self, variables: Variables, step: Step) -> Trees:
        """How the nuisances vary with azimuth, and the pattern on the ground if it will be drawn."""
        views = self.views(self.complete(step.data.condition))
        nuisances = variables.params["scene"]["nuisances"]
        trends = jax.lax.map(lambda x: aspect.trend(x, views, 0.0, 1.5), nuisances.T)
        site = variables.stats["site"] | {name: row_of(trends, row) for row, name in enumerate(NUISANCES)}
        if self.options.keep_ground:
            contrast = functools.partial(self._ground_contrast, variables, step.data)
            site["ground"] = clutter.map_ground(functools.partial(jax.lax.map, contrast), views)
        return {"site": site}

    def _ground_contrast(self, variables: Variables, data: Batch, row: Int[Array, ""]) -> Float[Array, "h w"]:
        """What the body leaves unexplained in the open parts of a training chip, laid on the ground."""
        params, tone = variables.params["scene"], Tone(**variables.stats["survey"]["tone"])
        view = self.complete(row_of(data.condition, row))
        maps, look = self.render(row_of(params["bodies"], view.label), view, params["nuisances"][row])
        intensity = tone.to_intensity(self.pixels(data.images[row]), variables.stats["levels"][row])
        shown = (intensity / (maps.target + maps.clutter)) ** (tone.exponent / 2) / tone.speckle_moment(1)
        in_the_open = maps.lit / (1 + maps.target)
        return scene.image_to_ground(in_the_open * jnp.minimum(shown - 1, 3), look)
