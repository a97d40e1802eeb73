"""The parameters of one class's 3-D model: where they start, what they show, and their prior.

Every Gaussian has a twin, mirrored in the body's axis. A pair is stored as what the two share and half their
difference. The prior on the difference is sparse, so the data decide which pairs stay symmetric.
Stored values are scaled so that one learning rate suits them all.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sarjax.methods.scatter3d.options import MIN_WIDTH, Scatter3DOptions
from sarjax.physics import scene
from sarjax.physics.gaussians import blur_matrix
from sarjax.physics.scene import Look, Occluders, Scatterers

Body = dict[str, Any]
Pairs = dict[str, Float[Array, "2 p"]]  # by field: the shared value, then half the difference

_STEP = 2.0  # pixels in a unit of stored position
_TURN_DEG = 30.0  # degrees in a unit of stored facing
_FLASH_DEG = 5.0  # the half-width of the flash of a side that is square to the radar
_HEADING_DEG = 0.15  # the deviation of a class's error of heading; small, since pixels count as independent
_PARTED = 0.3  # the difference between twins at which a further one costs half as much
_POWER_SKEW = 0.3  # twins differ in power more readily than in anything else
_CORNER = 6.0  # the squared distance to the corner of an evenly filled box, in its standard deviations

# Deviations at another depression, for each unit of the ground's log gain.
_POWER_DOUBT = 1.0  # of each pair's log power
_HEIGHT_DOUBT = 0.7  # of each pair's stored height
_STRETCH_DOUBT = 0.15  # of the log of all heights

# The mean and standard deviation of each stored field that has a Gaussian prior.
_PRIORS = {
    "scatterers": {
        "z": (2.0, 2.0),
        "width": (-3.0, 1.5),
        "power": (0.5, 3.0),
        "sharpness": (3.6, 2.0),  # lobes about 55° wide at half power
        "flash": (1.0, 0.7),
    },
    "occluders": {"z": (2.0, 2.0), "width": (-1.0, 2.0), "height": (-2.0, 2.0), "opacity": (-3.0, 3.0)},
}


class Maps(NamedTuple):
    """A view's mean intensity, in units of the open ground's."""

    target: Float[Array, "h w"]
    clutter: Float[Array, "h w"]  # 1 in the open, and the noise floor in full shadow
    lit: Float[Array, "h w"]  # the share of the ground that the radar sees
    echo: Float[Array, "h w"]  # the target without its sidelobes


def _twins(pairs: Pairs, axis: Float[Array, ""]) -> tuple[Float[Array, "k 3"], dict[str, Array]]:
    """The positions of all the Gaussians, and their other fields."""
    fields = {}
    for name, (shared, skew) in pairs.items():
        mirror = -1 if name in ("x", "facing") else 1
        fields[name] = jnp.concatenate([shared + skew, mirror * (shared - skew)])
    return _STEP * jnp.stack([fields["x"] + axis / 4, fields["y"], fields["z"]], -1), fields


def _width(stored: Array, most: float) -> Array:
    """Bounded, or a few huge Gaussians would take on the clutter's job."""
    return MIN_WIDTH + (most - MIN_WIDTH) * jax.nn.sigmoid(stored / 2)


def scatterers(body: Body, options: Scatter3DOptions) -> Scatterers:
    position, f = _twins(body["scatterers"], body["axis"])
    width, sharpness = _width(f["width"], options.max_width), jnp.exp(f["sharpness"] / 2)
    return Scatterers(position, width, f["power"], _TURN_DEG * f["facing"], sharpness, f["flash"])


def occluders(body: Body, options: Scatter3DOptions) -> Occluders:
    position, f = _twins(body["occluders"], body["axis"])
    width, height = (_width(f[name], 1.5 * options.max_width) for name in ("width", "height"))
    return Occluders(position, width, height, jnp.exp(f["opacity"] / 3))


def calibration(body: Body) -> Float[Array, ""]:
    """The likelihood's scale over the mean intensity."""
    return jnp.exp(body["calibration"] / 10)


def aim(body: Body, look: Look) -> Look:
    """Corrects a look for the class's own errors of heading and centring."""
    return Look(look.azimuth_deg + body["heading"], look.depression_deg, look.shift + body["origin"] / 2)


def steepened(body: Body, usual_deg: Float[Array, ""], depression_deg: Float[Array, ""]) -> Body:
    """The body as a chip from another depression shows it: against brighter ground, and centred again."""
    brighter, angles = (
        scene.ground_gain(usual_deg, depression_deg),
        jnp.deg2rad(jnp.array([usual_deg, depression_deg])),
    )
    layover = _STEP * body["occluders"]["z"][0].mean() * jnp.diff(jnp.sin(angles))[0]
    return body | {
        "scatterers": body["scatterers"] | {"power": body["scatterers"]["power"].at[0].add(-brighter)},
        "floor": body["floor"] - brighter,
        "origin": body["origin"].at[1].add(-2 * layover),
    }


def log_powers(body: Body, look: Look, options: Scatter3DOptions) -> Float[Array, " k"]:
    """Each scatterer's log peak intensity, less what the body hides of it."""
    points = scatterers(body, options)
    hidden = scene.point_depth(points.position, occluders(body, options), look)
    return scene.log_powers(points, look.azimuth_deg, _FLASH_DEG) - hidden


def render(
    body: Body, look: Look, log_gain: Float[Array, ""], size: int, side: int, options: Scatter3DOptions
) -> Maps:
    """The view in a chip of `size`, with scatterers in its central `side`."""
    grid, start = scene.pixel_grid(size), (size - side) // 2
    log_power = log_powers(body, look, options) + log_gain
    echo = scene.echo(scatterers(body, options), log_power, look, grid[start : start + side])
    lit = jnp.exp(-scene.ground_depth(occluders(body, options), look, grid))
    floor = jax.nn.sigmoid(body["floor"])
    target = scene.sidelobes(echo, jnp.exp(body["sidelobes"]), grid)
    return Maps(target, floor + (1 - floor) * lit, lit, jnp.pad(echo, (start, size - side - start)))


def thinned(body: Body, key: PRNGKeyArray) -> Body:
    """A random half of the pairs of scatterers, at twice the power.

    No scatterer can then count on another, so none fits one chip's speckle. It also halves the work.
    """
    first = jax.random.bernoulli(key, shape=(body["scatterers"]["x"].shape[1] // 2,))
    kept: dict = jax.tree.map(lambda pairs: jnp.where(first, *jnp.split(pairs, 2, 1)), body["scatterers"])
    return body | {"scatterers": kept | {"power": kept["power"].at[0].add(jnp.log(2))}}


def shaken(body: Body, doubt: Float[Array, ""], key: PRNGKeyArray) -> Body:
    """With random changes, in proportion to `doubt`, to what only other depressions would show."""
    points, blobs, keys = body["scatterers"], body["occluders"], jax.random.split(key, 3)
    power, z = doubt * jax.random.normal(keys[0], (2, points["z"].shape[1]))
    floor, tall = doubt * jax.random.normal(keys[1], (2,))
    return body | {
        "scatterers": points
        | {
            "power": points["power"].at[0].add(_POWER_DOUBT * power - jnp.square(_POWER_DOUBT * doubt) / 4),
            "z": points["z"].at[0].add(_HEIGHT_DOUBT * z) * jnp.exp(_STRETCH_DOUBT * tall),
        },
        "occluders": blobs | {"z": blobs["z"] * jnp.exp(_STRETCH_DOUBT * tall)},
        "floor": body["floor"] + floor,
    }


def _straying(pairs: Pairs, cloud: Pairs) -> Float[Array, ""]:
    """A soft wall round the cloud, which keeps Gaussians off bright ground.

    It follows the cloud, so it must push on nothing inside: a class with few chips would shrink to a line.
    """
    x, y = jax.lax.stop_gradient((cloud["x"][0], cloud["y"][0]))
    across = pairs["x"][0] ** 2 / (jnp.mean(x**2) + 0.1)
    along = (pairs["y"][0] - y.mean()) ** 2 / (y.var() + 0.1)
    return jnp.sum(jax.nn.relu(across + along - _CORNER) ** 2) / 8


def _asymmetry(pairs: Pairs) -> Float[Array, ""]:
    """Each pair's difference, all fields together: steep near zero, and flatter once twins have parted."""
    squares = sum((_POWER_SKEW if name == "power" else 1) * skew**2 for name, (_, skew) in pairs.items())
    return jnp.sum(_PARTED * jnp.log1p(jnp.sqrt(squares + 0.01) / _PARTED))


def penalty(body: Body, options: Scatter3DOptions) -> Float[Array, ""]:
    """The negative log prior."""
    total = jnp.square(body["heading"] / _HEADING_DEG) / 2
    for part, priors in _PRIORS.items():
        pairs = body[part]
        gaussian = (jnp.sum(((pairs[name][0] - mean) / sd) ** 2) / 2 for name, (mean, sd) in priors.items())
        total += options.prior * (sum(gaussian) + _straying(pairs, body["scatterers"]))
        total += options.symmetry * _asymmetry(pairs)
    return total


def bright_point(key: PRNGKeyArray, intensity: Float[Array, "side side"]) -> Float[Array, " 2"]:
    """A random bright pixel among bright neighbours, which speckle alone seldom makes."""
    grid, capped = scene.pixel_grid(len(intensity)), jnp.minimum(intensity, 12)
    blur = blur_matrix(len(grid), 1.5)
    odds = capped * jnp.maximum(blur @ capped @ blur.T - 3.5, 0) + 1e-6
    return jax.random.choice(key, scene.pixel_points(grid), p=odds.ravel() / odds.sum())


def initial_body(
    key: PRNGKeyArray, points: Float[Array, "p 2"], looks: Look, options: Scatter3DOptions
) -> Body:
    """A pair behind each of these image points, at a random height, facing the look that saw it."""
    height, turn = jax.random.uniform(key, (2, len(points)))
    x, y = jax.vmap(scene.unproject)(points[:, None], 8 * height, looks)[:, 0].T / _STEP
    z, few = 8 * height / _STEP, slice(options.occluder_pairs)
    starts = {
        "scatterers": {"x": x, "y": y, "z": z, "facing": looks.azimuth_deg / _TURN_DEG + 2 * turn - 1},
        "occluders": {"x": 0.8 * x[few], "y": 0.8 * y[few], "z": z[few]},
    }
    body: Body = {
        "axis": jnp.zeros(()),  # how far the mirror plane is from the centre of rotation
        "heading": jnp.zeros(()),
        "origin": jnp.zeros(2),
        "floor": jnp.array(-2.0),  # the logit of the receiver's noise, over the clutter
        "sidelobes": jnp.full(2, -8.0),
        "calibration": jnp.array(-1.3),  # of the likelihood's scale, which is not quite its mean
    }
    for part, start in starts.items():
        means = {name: jnp.full(len(start["x"]), mean) for name, (mean, _) in _PRIORS[part].items()}
        body[part] = {name: jnp.stack([value, 0 * value]) for name, value in (means | start).items()}
    return body
