"""A CVAE-GAN-style method, after Bao et al. (2017), with an angle head.

Hu et al.'s SAR version has no public code, so this is our reading of it. The discriminator is ACGAN's tower.
The heads are on a classifier of their own, which learns from real chips alone.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from sarjax.methods.contract import Batch, Images, Outcome, Tree, Variables, named_key
from sarjax.methods.gan.acgan import LabelWeights, TowerBackbone, label_terms
from sarjax.methods.gan.dcgan import DCGAN
from sarjax.methods.gan.game import REAL_KEY, Addon, Forward, Initial
from sarjax.methods.gan.regularisers import REGULARISERS
from sarjax.models.bayesian import gaussian_divergence
from sarjax.options import Weight

Rows = Float[Array, "n d"]


class CVAEGANOptions(LabelWeights):
    """The weights of class and angle are those of the classifier's two heads."""

    section = "cvaegan"

    kl_weight: Weight = 0.01  # for each nat of a chip
    pixel_weight: Weight = 20.0  # squared error of the reconstruction
    feature_weight: Weight = 1.0  # the same, in the discriminator's and the classifier's features
    mean_feature_weight: Weight = 1.0  # mean-feature matching, for chips from the prior


def kl_divergence(mean: Rows, log_variance: Rows) -> Float[Array, ""]:
    """From N(0, I), in nats for each chip."""
    return jnp.mean(jnp.sum(gaussian_divergence(mean, log_variance / 2), -1))


def squared_error(a: Array, b: Array) -> Float[Array, ""]:
    return jnp.mean(jnp.square(a.astype(jnp.float32) - b.astype(jnp.float32)))


def mean_feature_error(real: Array, fake: Array, groups: Int[Array, " n"]) -> Float[Array, ""]:
    """The squared distance between the mean features of each group, weighted by the group's size."""
    same = (groups[:, None] == groups).astype(jnp.float32)
    average = same / same.sum(1, keepdims=True)
    return squared_error(average @ real.reshape(len(real), -1), average @ fake.reshape(len(fake), -1))


class CVAEGANBackbone(TowerBackbone):
    """Adds an encoder to the generator's parameters. `VariationalTerms` trains it."""

    def setup(self) -> None:
        super().setup()
        self.encoder = self.tower(2 * self.sizes.latent_size)

    def init(self, key: PRNGKeyArray, batch: Batch) -> Initial:
        start = super().init(key, batch)
        encoder = self.encoder.init(named_key(key, "encoder"), batch.images, self.encode(batch.condition))
        return start._replace(generator=start.generator | {"encoder": encoder})

    def reconstruct(self, params: Tree, batch: Batch, key: PRNGKeyArray) -> tuple[Images, Float[Array, ""]]:
        """The chips decoded from a draw of their posterior, and its KL divergence."""
        moments = self.encoder.apply(
            params["encoder"], self.standardised(batch.images), self.encode(batch.condition)
        )[0]
        mean, log_variance = jnp.split(moments, 2, -1)
        z = mean + jnp.exp(log_variance / 2) * jax.random.normal(key, mean.shape)
        return self.decode(params, z, batch.condition), kl_divergence(mean, log_variance)


class VariationalTerms(Addon):
    """The classifier, and every loss of CVAE-GAN but the game's own."""

    name = "classifier"
    options: CVAEGANOptions
    backbone: CVAEGANBackbone

    def setup(self) -> None:
        self.classifier = self.backbone.tower(len(self.task.class_names) + 2 * self.train.harmonics)

    def init(self, key: PRNGKeyArray, batch: Batch) -> Initial:
        return Initial(discriminator=self.classifier.init(key, batch.images))

    def classify(self, variables: Variables, images: Images) -> tuple[list[Rows], Tree]:
        """Class logits and angle code, and the features behind them."""
        outputs, hidden = self.classifier.apply(
            variables.params["discriminator"][self.name], self.backbone.standardised(images)
        )[:2]
        return jnp.split(outputs, [len(self.task.class_names)], -1), hidden

    def generator_terms(self, forward: Forward) -> Outcome:
        options, variables, step = self.options, forward.variables, forward.step
        params, views = variables.params["generator"], step.batch.condition
        redrawn, kl = self.backbone.reconstruct(params, step.batch, step.key("posterior"))
        (_, real), (readings, fake), (_, again) = (
            self.classify(variables, images) for images in (forward.real, forward.fake, redrawn)
        )
        # Under the real chips' key, so that augmentation and dropout treat both alike.
        on_redrawn = forward.game.discriminate(variables, redrawn, step.key(REAL_KEY))
        real_maps, fake_maps = forward.on_real.features[-1], forward.on_fake.features[-1]
        features = squared_error(on_redrawn.features[-1], real_maps) + squared_error(again, real)
        means = mean_feature_error(real_maps, fake_maps, 0 * views.label)
        means += mean_feature_error(real, fake, views.label)
        terms = {
            "kl": options.kl_weight * kl,
            "pixels": options.pixel_weight * squared_error(redrawn, forward.real),
            "features": options.feature_weight * features,
            "mean_features": options.mean_feature_weight * means,
        }
        return Outcome(terms | label_terms(self, options, readings, views))

    def discriminator_terms(self, forward: Forward) -> Outcome:
        readings, _ = self.classify(forward.variables, forward.real)
        return Outcome(label_terms(self, self.options, readings, forward.step.batch.condition))


class CVAEGAN(DCGAN):
    backbone_type, addon_types = CVAEGANBackbone, (VariationalTerms, *REGULARISERS)
