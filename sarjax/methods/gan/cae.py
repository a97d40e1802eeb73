"""A CAE-style adversarial autoencoder. Guo et al.'s has no public code, so this is our reading of it.

The encoder splits a chip into class, angle code and a residual z. The game is played on z, not on images:
a critic tells the real chips' z from N(0, I), so this backbone has logistic terms of its own.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sarjax.methods.contract import Batch, Images, Outcome, Scalars, Step, Tree, Variables, named_key
from sarjax.methods.gan.acgan import LabelWeights, label_terms, prefixed
from sarjax.methods.gan.aids import Aids
from sarjax.methods.gan.cvaegan import squared_error
from sarjax.methods.gan.dcgan import DCGAN, Convolutional
from sarjax.methods.gan.game import DiscriminatorOutput, Forward, Initial, Logits
from sarjax.methods.gan.losses import called_fake, called_real
from sarjax.models.dcgan import Perceptron
from sarjax.options import Weight


class CAEOptions(LabelWeights):
    """The weights of class and angle are on what the encoder reads from a chip."""

    section = "cae"

    pixel_weight: Weight = 50.0  # absolute error of the reconstruction
    cycle_weight: Weight = 1.0  # of reading back the class, angle and z of a decoded random code


class CAEBackbone(Convolutional):
    options: CAEOptions

    def setup(self) -> None:
        super().setup()
        classes = len(self.task.class_names)
        self.cuts = (classes, classes + 2 * self.train.harmonics)
        self.encoder = self.tower(self.cuts[-1] + self.sizes.latent_size)
        self.critic = Perceptron(self.sizes.hidden, 1, self.weighting)

    def init(self, key: PRNGKeyArray, batch: Batch) -> Initial:
        encoder = self.encoder.init(named_key(key, "encoder"), batch.images)
        critic = self.critic.init(named_key(key, "critic"), self.latents(1, key))
        return Initial({"decoder": self.init_decoder(key, batch), "encoder": encoder}, critic)

    def read(self, encoder: Tree, images: Images) -> list[Float[Array, "n d"]]:
        """Class logits, angle code and z."""
        return jnp.split(self.encoder.apply(encoder, self.standardised(images))[0], self.cuts, -1)

    def criticise(self, variables: Variables, z: Float[Array, "n z"]) -> Logits:
        logits: Tree = self.critic.apply(variables.params["discriminator"][self.name], z)
        return logits[:, 0]

    def discriminate(self, variables: Variables, images: Images, key: PRNGKeyArray) -> DiscriminatorOutput:
        """The logit that the images' z is a draw from the prior."""
        code: Tree = self.encoder.apply(variables.params["generator"]["encoder"], images)[0]
        return DiscriminatorOutput(lambda _: self.criticise(variables, code[:, self.cuts[-1] :]), hidden=code)

    def cycle(self, params: Tree, step: Step) -> Scalars:
        """Decodes a random z and azimuth, and asks the encoder for them back. Only the decoder learns."""
        count = len(step.batch.index)
        azimuths = jax.random.uniform(step.key("cycle"), (count,), maxval=360.0)
        z, views = self.latents(count, step.key("cycle")), step.batch.condition._replace(azimuth_deg=azimuths)
        *readings, again = self.read(jax.lax.stop_gradient(params["encoder"]), self.decode(params, z, views))
        terms = label_terms(self, self.options, readings, views) | {"z": squared_error(again, z)}
        return {name: self.options.cycle_weight * value for name, value in prefixed("cycle", terms).items()}

    def generator_terms(self, forward: Forward) -> Outcome:
        params, views = forward.variables.params["generator"], forward.step.batch.condition
        *readings, z = jnp.split(forward.on_real.hidden, self.cuts, -1)  # type: ignore[arg-type]
        redrawn = self.decode(params, z, views)
        terms = {
            "adversarial": called_real(forward.real_logits),
            "pixels": self.options.pixel_weight * jnp.mean(jnp.abs(redrawn - forward.real)),
        }
        terms |= label_terms(self, self.options, readings, views)
        return Outcome(terms | self.cycle(params, forward.step))

    def discriminator_terms(self, forward: Forward) -> Outcome:
        prior = self.criticise(forward.variables, self.latents(len(forward.real), forward.step.key("prior")))
        terms = {"real": called_real(prior), "fake": called_fake(forward.real_logits)}
        return Outcome(terms, logs={"real_logit": prior.mean(), "fake_logit": forward.real_logits.mean()})


class CAE(DCGAN):
    """It has no discriminator of images, so it takes no regulariser of one."""

    backbone_type, addon_types = CAEBackbone, (Aids,)
