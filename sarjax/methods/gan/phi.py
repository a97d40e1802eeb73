"""Φ-GAN's physical regularisation (eq. 3 and 12-15), over any backbone that has a discriminator of images."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sarjax.methods.contract import Batch, Condition, Images, Outcome, Phase, Tree, Trees, Variables
from sarjax.methods.gan.game import GAN, Addon, DiscriminatorOutput, Forward, Initial, Logits
from sarjax.models.hqs import UnrolledHQS
from sarjax.options import Count, Options, Positive, Share, Weight, Whole
from sarjax.physics.harris import harris_laplace
from sarjax.physics.point_scatterers import PointScatterers, in_clutter_units
from sarjax.physics.regions import centre_crop
from sarjax.physics.sensor import Sensor

EPSILON = 1e-12
LEAST_ENERGY = 4e-4  # the mean square that real maps are taken to have when they hold next to nothing

Maps = Float[Array, "n side side"]


class HQSOptions(Options):
    scales = {"smoke": {"steps": 20}}

    side: Count = 80  # pixels: the central square that is trained on, and that Φ looks at
    threshold: Positive = 5.0  # the weakest lone scatterer to keep, over the clutter's mean amplitude
    splitting_weight: Weight = 100.0  # λ₁ of eq. 11
    sparsity_weight: Weight = 200.0  # λ₂
    learning_rate: Weight = 2e-3  # of AdamW
    weight_decay: Weight = 5e-3
    batch_size: Count = 4  # chips
    steps: Whole = 1000


class PhiWeights(Options):
    image: Weight = 1.0  # β
    generator_features: Weight = 10.0  # γ of eq. 13
    discriminator_features: Weight = 10.0  # γ of eq. 15
    pixels: Weight = 0.0  # L1 to the real chip of the same view, on [0, 1]; it is not in the paper
    fixed_teacher: bool = True  # eq. 15 moves the image discriminator alone


class PhiOptions(Options):
    section = "phi"
    scales = {"smoke": {"hqs": HQSOptions.scales["smoke"]}}

    enabled: bool = False  # the second discriminator, the early schedule, and the losses switched on below
    image_loss: bool = True  # the generator's, on the physical maps (eq. 14, first line)
    feature_loss: bool = True  # the generator's, on features (eq. 14, second line)
    discriminator_loss: bool = True  # eq. 15
    estimator: Literal["hqs", "harris"] = "hqs"  # the second is the Harris-Laplace detector
    alpha: Share = 0.6  # the image discriminator's share of the logit (eq. 3)
    early_ratio: Count = 5  # generator steps for each discriminator step, early on
    early_share: Weight = 0.04  # of the budget: 80 epochs of 2,000
    recipe: Literal["paper", "released"] = "paper"  # which of the two sets of weights below, and its norms
    paper: PhiWeights = PhiWeights()
    released: PhiWeights = PhiWeights(
        generator_features=1.0, discriminator_features=0.5, pixels=1.0, fixed_teacher=False
    )
    hqs: HQSOptions = HQSOptions(threshold=3.0)  # training chips are clipped, some at five times the clutter


def physical_maps(images: Images, hqs: Trees | None, options: HQSOptions, sensor: Sensor | None) -> Maps:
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

    name, switch = "phi", "phi.enabled"
    options: PhiOptions

    def setup(self) -> None:
        options = self.options
        self.released = options.recipe == "released"
        self.weights = options.released if self.released else options.paper
        self.needs = {"hqs": self.config.phi.hqs} if options.estimator == "hqs" else {}
        self.twin = type(self.backbone)(self.config, self.task)
        self.twin.name = self.name

    def init(self, key: PRNGKeyArray, batch: Batch) -> Initial:
        start = self.twin.init(key, batch)
        own = {name: value for name, value in start.stats.items() if name == self.name}
        return Initial(discriminator=start.discriminator, stats=own)

    def maps(self, variables: Variables, images: Images) -> Maps:
        hqs: Tree = variables.frozen["hqs"] if self.needs else None
        maps = physical_maps(images, hqs, self.options.hqs, self.task.sensor)
        if self.released:  # those of chips scaled to unit norm
            return maps / _norms(centre_crop((images + 1) / 2, maps.shape[1]))[:, None, None]
        return 2 * maps  # on the scale of [-1, 1]

    def revise(
        self, variables: Variables, images: Images, output: DiscriminatorOutput, key: PRNGKeyArray
    ) -> DiscriminatorOutput:
        """Eq. 3. The maps reach D_phy at the chips' size, and 0 where there is no scatterer."""
        maps, alpha = self.maps(variables, images), self.options.alpha
        margin = images.shape[1] - maps.shape[1]
        padded = jnp.pad(maps, ((0, 0), *2 * [(margin // 2, margin - margin // 2)]))
        physics = self.twin.discriminate(variables, padded[..., None], key)

        def logits(views: Condition) -> Logits:
            if self.released:
                return mixed_probabilities(output.logits(views), physics.logits(views), alpha)
            return alpha * output.logits(views) + (1 - alpha) * physics.logits(views)

        stats = {**output.stats, **physics.stats}
        return output._replace(
            logits=logits,
            twin_features=physics.features,
            twin_logits=(output.logits, physics.logits),
            stats=stats,
        )

    def shown_to_generator(self, forward: Forward) -> Forward:
        """The released code shows D_phy the real chip's map here, as eq. 12 does in print."""
        if not self.released:
            return forward
        views = forward.step.batch.condition
        image, physics = forward.on_fake.twin_logits[0](views), forward.on_real.twin_logits[1](views)
        return forward._replace(fake_logits=mixed_probabilities(image, physics, self.options.alpha))

    def map_distance(self, forward: Forward) -> Float[Array, ""]:
        """Eq. 14's first line. The real maps are scaled to a mean square of 1, so that β = 1 acts."""
        real, fake = self.maps(forward.variables, forward.real), self.maps(forward.variables, forward.fake)
        if self.released:
            return _norms(real - fake, batch_wide=True)[0]
        energy = jnp.maximum(jnp.mean(jnp.square(real)), LEAST_ENERGY)
        return jnp.mean(jnp.square(real - fake)) / energy

    def generator_terms(self, forward: Forward) -> Outcome:
        """Eq. 13."""
        terms, weights = {}, self.weights
        if self.options.image_loss:
            terms["phi_image"] = weights.image * self.map_distance(forward)
        if self.options.feature_loss:
            real, fake = forward.on_real.twin_features, forward.on_fake.features
            terms["phi_features"] = weights.generator_features * feature_distance(real, fake, self.released)
        if weights.pixels:
            terms["phi_pixels"] = weights.pixels * jnp.mean(jnp.abs(forward.real - forward.fake)) / 2
        return Outcome(terms)

    def discriminator_terms(self, forward: Forward) -> Outcome:
        """Eq. 15. If both discriminators may move, it is least when all their features are zero."""
        if not self.options.discriminator_loss:
            return Outcome({})
        taught = jax.lax.stop_gradient if self.weights.fixed_teacher else tuple
        real, fake = (
            feature_distance(output.features, taught(output.twin_features), self.released)
            for output in (forward.on_real, forward.on_fake)
        )
        return Outcome({"phi_features": self.weights.discriminator_features * (real + fake)})

    def schedule(self, game: GAN, phases: list[Phase]) -> list[Phase]:
        """Early on, the discriminator skips most steps."""
        generator, discriminator, *others = phases
        early, ratio = math.ceil(self.options.early_share * self.planned_steps), self.options.early_ratio
        resting = dataclasses.replace(discriminator, runs_on=lambda step: step >= early or step % ratio == 0)
        return [generator, resting, *others]
