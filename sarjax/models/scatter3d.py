"""The parameters of one class's 3-D model: where they start, what they mean, and their prior.

Every Gaussian has a twin, mirrored in the body's axis. A pair is stored as what the two share and half their
difference. The prior on the difference is sparse, so the data decide which pairs stay symmetric.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.physics.geometry import rotate
from sarjax.physics.scene import Occluders, Scatterers

Body = dict[str, Array]

MIN_WIDTH = 0.6  # pixels: σ of a point's intensity, in a chip sampled a little finer than its resolution
POSITION_STEP = 2.0  # pixels to a unit of the stored position, which sets how fast positions learn
_MIRROR = jnp.array([-1.0, 1.0, 1.0])


def _unpair(pairs: Float[Array, "2 p"]) -> Float[Array, " 2*p"]:
    shared, skew = pairs
    return jnp.concatenate([shared + skew, shared - skew])


def _side(pairs: Float[Array, "2 p"]) -> Float[Array, " 2*p"]:
    return jnp.repeat(jnp.array([1.0, -1.0]), pairs.shape[1])


def _positions(body: Body, part: str) -> Float[Array, "k 3"]:
    x, y, z = (_unpair(body[f"{part}_{axis}"]) for axis in "xyz")
    return POSITION_STEP * jnp.stack([x * _side(body[f"{part}_x"]) + body["axis"][0] / 4, y, z], -1)


def scatterers(body: Body) -> Scatterers:
    return Scatterers(
        position=_positions(body, "scatterer"),
        width=MIN_WIDTH + jnp.exp(_unpair(body["width"]) / 2),
        log_power=_unpair(body["power"]),
        facing_deg=30 * _unpair(body["facing"]) * _side(body["facing"]),
        sharpness=jnp.exp(_unpair(body["sharpness"]) / 2),
        flash=_unpair(body["flash"]),
    )


def occluders(body: Body) -> Occluders:
    width, height, opacity = (
        jnp.exp(_unpair(body[f"occluder_{n}"]) / 3) for n in ("width", "height", "opacity")
    )
    return Occluders(_positions(body, "occluder"), MIN_WIDTH + width, height, opacity)


def _priors(config: ConfigDict) -> dict[str, tuple[float, float]]:
    """The mean and standard deviation of each stored field that has a Gaussian prior."""
    return {
        "scatterer_z": (2.0, 2.0),
        "width": (2 * jnp.log(config.width), 2 * config.width_spread),
        "sharpness": (2 * jnp.log(config.sharpness), 2 * config.sharpness_spread),
        "flash": (0.0, config.flash_spread),
        "power": (config.power, config.power_spread),
        "occluder_width": (1.0, 2.0),
        "occluder_height": (1.0, 2.0),
        "occluder_opacity": (-3.0, 3.0),
        "occluder_z": (2.0, 2.0),
    }


def penalty(body: Body, config: ConfigDict) -> Float[Array, ""]:
    """The negative log prior."""
    gaussian = sum(jnp.sum(((body[n][0] - mean) / sd) ** 2) / 2 for n, (mean, sd) in _priors(config).items())
    return gaussian + config.symmetry * sum(_skew(body, part, config).sum() for part in (False, True))


def _skew(body: Body, occluder: bool, config: ConfigDict) -> Float[Array, " p"]:
    squares = sum(
        (config.power_skew if n == "power" else 1.0) * v[1] ** 2
        for n, v in body.items()
        if v.ndim == 2 and n.startswith("occluder") == occluder
    )
    return jnp.sqrt(squares + 0.01)


def initial_body(
    key: PRNGKeyArray,
    points: Float[Array, "p 2"],
    azimuths_deg: Float[Array, " p"],
    depressions_deg: Float[Array, " p"],
    config: ConfigDict,
) -> Body:
    """Puts a pair behind each of these bright image points, at a random height, facing the radar that saw it."""
    keys = jax.random.split(key, 3)
    z = jax.random.uniform(keys[0], azimuths_deg.shape, maxval=8.0)
    depression = jnp.deg2rad(depressions_deg)
    ground = points.at[:, 1].set((points[:, 1] - z * jnp.sin(depression)) / jnp.cos(depression))
    x, y = rotate(ground[:, None], -azimuths_deg)[:, 0].T / POSITION_STEP
    count = config.occluder_pairs
    shared = {
        name: jnp.full(count if "occluder" in name else len(z), mean)
        for name, (mean, _) in _priors(config).items()
    }
    shared |= {"scatterer_x": x, "scatterer_y": y, "scatterer_z": z / POSITION_STEP}
    shared |= {
        "occluder_x": 0.8 * x[:count],
        "occluder_y": 0.8 * y[:count],
        "occluder_z": z[:count] / POSITION_STEP,
    }
    shared["facing"] = azimuths_deg / 30 + 0.5 * jax.random.normal(keys[1], z.shape)
    body = {name: jnp.stack([value, jnp.zeros_like(value)]) for name, value in shared.items()}
    return body | {
        "axis": jnp.zeros(2),
        "origin": jnp.zeros(2),
        "ground": jnp.array(0.0),
        "floor": jnp.array(-1.5),
        "sidelobes": jnp.full(2, -8.0),
        "exposure": jnp.array(0.0),
    }
