"""From a class's body and a view to its mean image: what fitting and sampling share."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from ml_collections import ConfigDict

from sarjax.errors import InputError
from sarjax.methods.contract import Condition, GenerativeMethod, Images, Task, Tree
from sarjax.methods.scatter3d import body as bodies
from sarjax.methods.scatter3d.options import Scatter3DOptions
from sarjax.physics import aspect, scene, speckle

# What each chip has of its own, by the standard deviation of its prior: half-pixels of shift, and twice the
# log of the target's power.
NUISANCES = {"across": 1.4, "along": 1.4, "glint": 0.4}
# Multiples of the targets' measured reach, which is that of their bright outline.
SCATTERER_REACH = 1.4  # faint parts, such as a gun, show this far out
GROUND_REACH = 1.15  # and open ground begins here


class Imaging(GenerativeMethod):
    def __init__(self, config: ConfigDict, task: Task) -> None:
        super().__init__(config, task)
        for depression in task.depression_range_deg:
            if not 0 < depression < 90:
                raise InputError(
                    f"a training chip states a depression of {depression:g}°, and scatter3d needs one "
                    "above 0° and below 90° to place layover and shadow: "
                    "correct it, or leave it blank if it is unknown"
                )
        self.options, self.classes = Scatter3DOptions.of(config), len(task.class_names)
        self.size, self.side = task.image_size, _side(self.options.extent, task)
        self.ground = self.open_ground(self.size)
        usual = task.usual_depressions(np.arange(self.classes))
        self.depressions_deg = np.nan_to_num(usual, nan=self.options.depression_deg).astype(np.float32)

    def open_ground(self, size: int) -> speckle.Ground:
        return speckle.open_ground(size, GROUND_REACH * self.task.target_reach)

    def complete(self, views: Condition) -> Condition:
        """Folds azimuths into their period, and gives unknown depressions their class's usual one."""
        azimuths = views.azimuth_deg % self.task.azimuth_period_deg
        usual = self.usual_depression(views.label)
        depressions = jnp.where(jnp.isnan(views.depression_deg), usual, views.depression_deg)
        return Condition(views.label, azimuths, jnp.clip(depressions, 1, 89))  # a shadow needs an end

    def pixels(self, images: Images) -> Float[Array, "n h w"]:
        """In [0, 1], where 1 is the set's own white."""
        return jnp.minimum((images[..., 0] + 1) / (2 * self.task.white), 1)

    def views(self, views: Condition) -> aspect.Views:
        return aspect.Views(views.label, views.azimuth_deg, self.classes)

    def usual_depression(self, label: Int[Array, "*n"]) -> Float[Array, "*n"]:
        return jnp.asarray(self.depressions_deg)[label]

    def ground_gain(self, views: Condition) -> Float[Array, "*n"]:
        """From each class's usual depression to these."""
        return scene.ground_gain(self.usual_depression(views.label), views.depression_deg)

    def usual_nuisances(self, weights: Tree, view: Condition) -> Float[Array, " 3"]:
        at = view.label, aspect.azimuth_bin(view.azimuth_deg)
        means = jnp.stack([weights["site"][name]["mean"][at] for name in NUISANCES])
        return means + weights.get("slopes", 0.0) * self.ground_gain(view)

    def render(
        self, body: bodies.Body, view: Condition, nuisances: Float[Array, " 3"], size: int = 0
    ) -> bodies.Maps:
        """In a chip of the training chips' size, unless another is given."""
        size = size or self.size
        body = bodies.steepened(body, self.usual_depression(view.label), view.depression_deg)
        look = bodies.aim(body, scene.Look(view.azimuth_deg, view.depression_deg, nuisances[:2] / 2))
        return bodies.render(body, look, nuisances[2] / 2, size, min(self.side, size), self.options)


def _side(extent: float, task: Task) -> int:
    """Of the central square in which scatterers show: the least share, or more for targets that need it."""
    margin = max(math.floor(task.image_size / 2 - SCATTERER_REACH * task.target_reach), 0)
    return max(1, round(extent * task.image_size), task.image_size - 2 * margin)


def row_of(columns: Tree, row: Int[Array, ""] | int) -> Tree:
    return jax.tree.map(lambda column: column[row], columns)


def nearest_depression(seen: Condition, asked: Condition) -> Float[Array, "*n"]:
    """For each view that is asked for, among those that its class was seen from."""
    apart = jnp.abs(asked.depression_deg[..., None] - seen.depression_deg)
    return jnp.asarray(seen.depression_deg)[
        jnp.where(asked.label[..., None] == seen.label, apart, jnp.inf).argmin(-1)
    ]
