"""Fits the bodies to the chips by likelihood, then measures what they leave unexplained."""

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

LEAST_LEVERAGE = 0.1  # a deviation of the ground's log gain, below which the chips' depressions teach little


class Fit(Imaging):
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
        site = dict.fromkeys(NUISANCES, flat)  # blank until the last step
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
            maps = self.render(body, view, own)
            scale = (maps.target + maps.clutter) * bodies.calibration(body)
            return Echo.of(pixels, tone, level).misfit(scale).sum()

        levels, views = variables.stats["levels"][batch.index], self.complete(batch.condition)
        keys = jax.random.split(step.key("thinning"), len(levels))
        misfits = jax.vmap(misfit)(self.pixels(batch.images), levels, views, nuisances, keys)
        prior = jax.vmap(lambda body: bodies.penalty(body, options))(params["bodies"]).sum()
        wander = jnp.sum((nuisances / np.array(list(NUISANCES.values()))) ** 2, 1).mean() / 2
        return Outcome({"misfit": misfits.mean(), "prior": prior / self.task.num_chips + wander})

    def depression_slopes(self, variables: Variables) -> Float[Array, " 3"]:
        """How each nuisance follows the ground's gain: the chips' own correction to the law of depression."""
        views = Condition(**variables.stats["views"])
        members = jax.nn.one_hot(views.label, self.classes)
        gains = self.ground_gain(views)
        gains -= members @ (gains @ members / members.sum(0))
        variance = jnp.mean(gains**2)
        covariance = gains @ variables.params["scene"]["nuisances"] / len(gains)
        return covariance * variance / (variance**2 + LEAST_LEVERAGE**4)

    def _measure_site(self, variables: Variables, step: Step) -> Trees:
        """How the nuisances vary with azimuth, at each class's usual depression."""
        views = Condition(**variables.stats["views"])
        sloped = self.ground_gain(views)[:, None] * self.depression_slopes(variables)
        nuisances = variables.params["scene"]["nuisances"] - sloped
        trends = jax.lax.map(lambda x: aspect.trend(x, self.views(views), 0.0, 1.5), nuisances.T)
        return {"site": {name: row_of(trends, row) for row, name in enumerate(NUISANCES)}}
