"""Φ-GAN's physical regularisation (eq. 3 and 12-15), over any backbone that has a discriminator of images."""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.errors import InputError
from sarjax.methods.addon import Addon, Backbone, Logits, Round, Start, Verdict
from sarjax.methods.contract import Batch, Condition, Images, Outcome, Task, Tree, Trees, Variables
from sarjax.models.hqs import UnrolledHQS
from sarjax.physics.harris import harris_laplace
from sarjax.physics.point_scatterers import PointScatterers, in_clutter_units
from sarjax.physics.regions import centre_crop
from sarjax.physics.sensor import Sensor

ESTIMATORS = ("hqs", "harris")
RECIPES = ("paper", "released")
EPSILON = 1e-12
LEAST_ENERGY = 1e-4  # the mean square that real maps are taken to have when they hold next to nothing

Maps = Float[Array, "n side side"]


def physical_maps(images: Images, hqs: Trees | None, options: ConfigDict, sensor: Sensor | None) -> Maps:
    """s of eq. 3: the central square redrawn from its scatterers alone, in units of amplitude.

    With no HQS parameters, the scatterers are the Harris-Laplace corners, as bright as the chip is there.
    """
    fields, unit = in_clutter_units((images[..., 0] + 1) / 2, options.threshold)
    fields = centre_crop(fields, min(options.side, images.shape[1]))
    psi = PointScatterers.of(sensor or Sensor(), *fields.shape[1:])
    if hqs is None:
        sparse = harris_laplace(jax.lax.stop_gradient(fields)) * fields / psi.peak
    else:
        sparse = UnrolledHQS().apply({"params": hqs}, psi, fields).sparse  # type: ignore[union-attr]
    return unit * jnp.abs(psi.image(sparse))


def _norms(x: Array, batch_wide: bool = False) -> Float[Array, " n"]:
    """The L2 norm of each chip's values, or one for the whole batch."""
    rows = x.astype(jnp.float32).reshape(1 if batch_wide else len(x), -1)
    return jnp.sqrt(jnp.sum(jnp.square(rows), 1) + EPSILON)


def feature_distance(a: Sequence[Array], b: Sequence[Array], batch_wide: bool) -> Float[Array, ""]:
    """The sum of eq. 14 and 15: each layer's L2 distance, over its C H W."""
    layers = [jnp.mean(_norms(x - y, batch_wide)) / x[0].size for x, y in zip(a, b, strict=True)]
    return jnp.sum(jnp.stack(layers))


def mixed_probabilities(image: Logits, physics: Logits, alpha: float) -> Logits:
    """The logit of α σ(image) + (1 − α) σ(physics), without leaving the log domain."""
    logits, shares = jnp.stack([image, physics]), jnp.array([[alpha], [1 - alpha]])
    real, fake = (jax.nn.logsumexp(jax.nn.log_sigmoid(x), 0, b=shares) for x in (logits, -logits))
    return real - fake


class Phi(Addon):
    """D_phy is a second, unshared discriminator of the backbone's kind, so their features line up."""

    name = "phi"

    def __init__(self, config: ConfigDict, task: Task, backbone: type[Backbone]) -> None:
        super().__init__(config, task)
        self.options = options = config.phi
        for field, choices in (("estimator", ESTIMATORS), ("recipe", RECIPES)):
            if options[field] not in choices:
                raise InputError(f"phi.{field} is {options[field]!r}: use {' or '.join(choices)}")
        if not 0 <= options.alpha <= 1:
            raise InputError(f"phi.alpha is {options.alpha}: it is a share, from 0 to 1")
        self.released, self.weights = options.recipe == "released", options[options.recipe]
        self.needs = ("hqs",) if options.estimator == "hqs" else ()
        self.twin = backbone(config, task)
        self.twin.name = self.name
        self.early_steps = math.ceil(options.early_share * self.planned_steps)

    def init(self, key: PRNGKeyArray, batch: Batch, frozen: Trees) -> Start:
        start = self.twin.init(key, batch, frozen)
        own = {name: value for name, value in start.stats.items() if name == self.name}
        return Start(discriminator=start.discriminator, stats=own)

    def maps(self, variables: Variables, images: Images) -> Maps:
        hqs: Tree = variables.frozen["hqs"] if self.needs else None
        return physical_maps(images, hqs, self.options.hqs, self.task.sensor)

    def revise(self, variables: Variables, images: Images, verdict: Verdict, key: PRNGKeyArray) -> Verdict:
        """Eq. 3. The maps reach D_phy at the chips' size, and 0 where there is no scatterer."""
        maps, alpha = self.maps(variables, images), self.options.alpha
        margin = images.shape[1] - maps.shape[1]
        padded = jnp.pad(2 * maps, ((0, 0), *2 * [(margin // 2, margin - margin // 2)]))
        physics = self.twin.discriminate(variables, padded[..., None], key)

        def score(views: Condition) -> Logits:
            if self.released:
                return mixed_probabilities(verdict.score(views), physics.score(views), alpha)
            return alpha * verdict.score(views) + (1 - alpha) * physics.score(views)

        extras = {**verdict.extras, "physics": physics.features}
        return Verdict(score, verdict.features, extras, {**verdict.stats, **physics.stats})

    def map_distance(self, played: Round) -> Float[Array, ""]:
        """Eq. 14's first line. The real maps are scaled to a mean square of 1, so that β = 1 acts."""
        real, fake = self.maps(played.variables, played.real), self.maps(played.variables, played.fake)
        if self.released:
            real_norm, fake_norm = (
                _norms(centre_crop((images + 1) / 2, real.shape[1]))[:, None, None]
                for images in (played.real, played.fake)
            )
            return _norms(real / real_norm - fake / fake_norm, batch_wide=True)[0]
        energy = jnp.maximum(jnp.mean(jnp.square(real)), LEAST_ENERGY)
        return jnp.mean(jnp.square(real - fake)) / energy

    def generator_terms(self, played: Round) -> Outcome:
        """Eq. 13."""
        terms, weights = {}, self.weights
        if self.options.image_loss:
            terms["phi_image"] = weights.image * self.map_distance(played)
        if self.options.feature_loss:
            distance = feature_distance(
                played.on_real.extras["physics"], played.on_fake.features, self.released
            )
            terms["phi_features"] = weights.generator_features * distance
        if weights.pixels:
            terms["phi_pixels"] = weights.pixels * jnp.mean(jnp.abs(played.real - played.fake))
        return Outcome(terms)

    def discriminator_terms(self, played: Round) -> Outcome:
        """Eq. 15."""
        if not self.options.discriminator_loss:
            return Outcome({})
        real, fake = (
            feature_distance(verdict.features, verdict.extras["physics"], self.released)
            for verdict in (played.on_real, played.on_fake)
        )
        return Outcome({"phi_features": self.weights.discriminator_features * (real + fake)})

    def rests_discriminator(self, step: int) -> bool:
        return step < self.early_steps and step % self.options.early_ratio != 0
