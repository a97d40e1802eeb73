"""scatter3d as a method: its budget, its layers, and its tables of scatterers and confidence."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from ml_collections import ConfigDict

from sarjax.methods.contract import Columns, Condition, Labeller, Task, Trees, Variables
from sarjax.methods.scatter3d import body as bodies
from sarjax.methods.scatter3d.fit import Fit
from sarjax.methods.scatter3d.imaging import nearest_depression, row_of
from sarjax.methods.scatter3d.labelling import BodyLabeller
from sarjax.methods.scatter3d.options import Scatter3DOptions
from sarjax.methods.scatter3d.sampling import Sampler
from sarjax.options import Changes, Options
from sarjax.physics import aspect, scene
from sarjax.physics.geometry import rotate
from sarjax.physics.sensor import Sensor

HALF_CONFIDENCE_DEG = 15.0  # this far from any training depression, confidence is halved


class Scatter3D(Fit, Sampler):
    """Each class has a body of its own. The tone curve and the clutter's grain are shared."""

    follows_depression = has_confidence = True

    @classmethod
    def sections(cls) -> Sequence[type[Options]]:
        return (Scatter3DOptions,)

    @classmethod
    def preset(cls, scale: str) -> Changes:
        return {"train.batch_size": 16, "train.checkpoints": 2}

    @classmethod
    def fitted_defaults(cls, config: ConfigDict, task: Task) -> Changes:
        options = Scatter3DOptions.of(config)
        budgets = options.kimg_per_class * len(task.class_names), options.epochs * task.num_chips / 1000
        return {"train.kimg": min(budgets)}

    def weights(self, variables: Variables) -> Trees:
        kept = {name: variables.stats[name] for name in ("survey", "views", "site")}
        return kept | {
            "bodies": variables.params["scene"]["bodies"],
            "slopes": self.depression_slopes(variables),
        }

    def labeller(self, weights: Trees) -> Labeller:
        return BodyLabeller(self, weights)

    def scatterers(self, weights: Trees, label: int) -> dict[str, np.ndarray]:
        """A class's scatterers as columns, strongest first, in the body frame (x across, y forward, z up).

        `power_db` is the peak over the clutter, from `brightest_deg`, the azimuth where it shines most.
        `visible_deg` is the width of all the azimuths where it is within 3 dB of that.
        """
        points, log_power = jax.device_get(self._all_round(weights["bodies"], label))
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
        seen, asked = Condition(**weights["views"]), self.complete(condition)
        support = jax.lax.map(aspect.support, self.views(seen).sums())
        nearness = 0.5 ** (
            jnp.abs(asked.depression_deg - nearest_depression(seen, asked)) / HALF_CONFIDENCE_DEG
        )
        return support[asked.label, aspect.azimuth_bin(asked.azimuth_deg)] * nearness

    @functools.partial(jax.jit, static_argnums=0)
    def _all_round(self, fitted: bodies.Body, label: int) -> tuple[scene.Scatterers, Float[Array, "360 k"]]:
        """A class's scatterers as they lie at a labelled 0°, and their log powers at each whole degree."""
        body = row_of(fitted, label)

        def log_powers(azimuth_deg: Array) -> Array:
            look = scene.Look(azimuth_deg, self.usual_depression(jnp.asarray(label)), jnp.zeros(2))
            return bodies.log_powers(body, bodies.aim(body, look), self.options)

        points = bodies.scatterers(body, self.options)
        turned = points.position.at[:, :2].set(rotate(points.position[:, :2], body["heading"]))
        azimuths = jnp.arange(self.task.azimuth_period_deg)
        return points._replace(position=turned), jax.lax.map(log_powers, azimuths)

    def tables(self, weights: Trees) -> Mapping[str, Sequence[Columns]]:
        labels, turn = np.arange(self.classes), np.arange(self.task.azimuth_period_deg)
        views = Condition._make(grid.ravel() for grid in np.meshgrid(labels, turn, np.nan, indexing="ij"))
        support = np.asarray(jax.jit(self.confidence)(weights, views)).reshape(len(labels), -1)
        return {
            "scatterers": [self.scatterers(weights, label) for label in labels.tolist()],
            "confidence": [{"azimuth_deg": turn, "confidence": each} for each in support],
        }

    def figures(self, weights: Trees, tables: Mapping[str, Sequence[Columns]]) -> Iterator[Any]:
        from sarjax.methods.scatter3d import figures  # generating need not wait for Matplotlib

        seen = Condition(**jax.device_get(weights["views"]))
        yield figures.scatterers(self.task, tables["scatterers"])
        yield figures.confidence(self.task, tables["confidence"], seen)
