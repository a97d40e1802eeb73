"""Draws speckled chips from fitted bodies, and the layers behind them."""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sarjax.methods.contract import Condition, Images, Trees, named_key
from sarjax.methods.scatter3d import body as bodies
from sarjax.methods.scatter3d import clutter, masks
from sarjax.methods.scatter3d.imaging import Imaging, nearest_depression, row_of
from sarjax.physics import aspect, scene, speckle
from sarjax.physics.regions import centre_crop
from sarjax.physics.tone import Tone

SHIFT_DOUBT = 2.0  # half-pixels, for each unit of the ground's log gain


class Sampler(Imaging):
    """Its z is what a chip has one of: glint and exposure. Texture and speckle are its noise."""

    separates_noise = True

    def sample(self, weights: Trees, condition: Condition, key: PRNGKeyArray) -> Images:
        return self.sample_with_noise(weights, condition, key, key)

    def sample_with_noise(
        self, weights: Trees, condition: Condition, key: PRNGKeyArray, noise_key: PRNGKeyArray
    ) -> Images:
        return 2 * self._draws(weights, condition, key, noise_key)["chip"][..., None] - 1

    def layers(self, weights: Trees, condition: Condition, key: PRNGKeyArray) -> dict[str, Array]:
        return {name: x for name, x in self._draws(weights, condition, key, key).items() if name != "chip"}

    def _draws(self, weights: Trees, condition: Condition, *keys: PRNGKeyArray) -> dict[str, Array]:
        each = (jax.random.split(key, len(condition.label)) for key in keys)
        return jax.vmap(functools.partial(self._draw, weights))(self.complete(condition), *each)

    def _draw(
        self, weights: Trees, view: Condition, key: PRNGKeyArray, noise: PRNGKeyArray
    ) -> dict[str, Array]:
        """One chip, and the layers behind it."""
        found, site = weights["survey"], weights["site"]
        at, tone = (view.label, aspect.azimuth_bin(view.azimuth_deg)), Tone(**found["tone"])
        nuisances = self.usual_nuisances(weights, view)
        glint = site["glint"]["spread"] * jax.random.normal(named_key(key, "glint"))
        body, nuisances = self._varied(weights, view, nuisances.at[2].add(glint), named_key(key, "variety"))
        maps = self.render(body, view, nuisances)
        ground = clutter.reflectivity(found, at, named_key(noise, "texture"))
        diffuse = maps.clutter * (1 + maps.lit * (ground - 1)) + maps.target  # noise has no texture
        field = jnp.sqrt(diffuse) * speckle.draw_speckle(
            named_key(noise, "speckle"), speckle.Grain(**found["grain"])
        )
        intensity = field.real**2 + field.imag**2
        middle = centre_crop(intensity[None], self.side)[0]
        level = clutter.expose(middle, found, at, named_key(key, "exposure"))
        mean = tone.speckle_moment(1) ** (2 / tone.exponent) * (maps.target + maps.clutter)
        target, white = masks.target_mask(maps.echo), self.task.white
        return {
            "chip": white * tone.to_pixels(intensity, level),
            "mean": white * tone.to_pixels(mean, level),
            "complex": white * field * jnp.exp(level),
            "target_mask": target,
            "shadow_mask": masks.shadow_mask(maps.lit, target),
        }

    def _varied(
        self, weights: Trees, view: Condition, nuisances: Float[Array, " 3"], key: PRNGKeyArray
    ) -> tuple[bodies.Body, Float[Array, " 3"]]:
        """One guess at what the model cannot know of a depression that it never saw."""
        seen = nearest_depression(Condition(**weights["views"]), view)
        doubt = jnp.abs(scene.ground_gain(seen, view.depression_deg))
        spreads = doubt * jnp.array([SHIFT_DOUBT, SHIFT_DOUBT, 2 * scene.GROUND_GAIN_DOUBT])
        body = bodies.shaken(row_of(weights["bodies"], view.label), doubt, named_key(key, "body"))
        return body, nuisances + spreads * jax.random.normal(key, (3,))
