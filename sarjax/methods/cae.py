"""A CAE-style adversarial autoencoder. Guo et al.'s has no public code, so this is our reading of it.

The encoder splits a chip into class, angle code and a residual z. The game is played on z, not on images:
a critic tells the real chips' z from N(0, I), so this backbone replaces the game's three logistic terms.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.errors import InputError
from sarjax.methods.acgan import label_terms, prefixed
from sarjax.methods.addon import Logits, Round, Start, Verdict
from sarjax.methods.adversarial import Game
from sarjax.methods.contract import (
    Batch,
    Images,
    Outcome,
    Phase,
    Scalars,
    Step,
    Task,
    Tree,
    Trees,
    Variables,
    named_key,
)
from sarjax.methods.cvaegan import squared_error
from sarjax.methods.dcgan import Convolutional
from sarjax.methods.losses import called_fake, called_real
from sarjax.models.dcgan import Perceptron


class CAE(Convolutional):
    conditional = False

    def __init__(self, config: ConfigDict, task: Task) -> None:
        super().__init__(config, task)
        self.options, classes = config.cae, len(task.class_names)
        self.cuts = (classes, classes + 2 * config.train.harmonics)
        self.encoder = self.tower(self.cuts[-1] + self.sizes.latent_size)
        self.critic = Perceptron(self.sizes.hidden, 1, self.weighting)

    def init(self, key: PRNGKeyArray, batch: Batch, frozen: Trees) -> Start:
        encoder = self.encoder.init(named_key(key, "encoder"), batch.images)
        critic = self.critic.init(named_key(key, "critic"), self.latents(1, key))
        return Start({"decoder": self.init_decoder(key, batch), "encoder": encoder}, critic)

    def read(self, encoder: Tree, images: Images) -> list[Float[Array, "n d"]]:
        """Class logits, angle code and z."""
        return jnp.split(self.encoder.apply(encoder, images)[0], self.cuts, -1)

    def criticise(self, variables: Variables, z: Float[Array, "n z"]) -> Logits:
        logits: Tree = self.critic.apply(variables.params["discriminator"][self.name], z)
        return logits[:, 0]

    def discriminate(self, variables: Variables, images: Images, key: PRNGKeyArray) -> Verdict:
        """The logit that the images' z is a draw from the prior."""
        *readings, z = self.read(variables.params["generator"]["encoder"], images)
        return Verdict(lambda views: self.criticise(variables, z), extras={"readings": readings, "z": z})

    def cycle(self, params: Tree, step: Step) -> Scalars:
        """Decodes a random z and azimuth, and asks the encoder for them back. Only the decoder learns."""
        count = len(step.batch.index)
        azimuths = jax.random.uniform(step.key("cycle"), (count,), maxval=360.0)
        z, views = self.latents(count, step.key("cycle")), step.batch.condition._replace(azimuth_deg=azimuths)
        *readings, again = self.read(jax.lax.stop_gradient(params["encoder"]), self.decode(params, z, views))
        terms = label_terms(self, self.options, readings, views) | {"z": squared_error(again, z)}
        return {name: self.options.cycle_weight * value for name, value in prefixed("cycle", terms).items()}

    def generator_terms(self, played: Round) -> Outcome:
        params, views = played.variables.params["generator"], played.step.batch.condition
        redrawn = self.decode(params, played.on_real.extras["z"], views)
        terms = {
            "adversarial": called_real(played.real_logits),
            "pixels": self.options.pixel_weight * jnp.mean(jnp.abs(redrawn - played.real)),
        }
        terms |= label_terms(self, self.options, played.on_real.extras["readings"], views)
        return Outcome(terms | self.cycle(params, played.step))

    def discriminator_terms(self, played: Round) -> Outcome:
        prior = self.criticise(played.variables, self.latents(len(played.real), played.step.key("prior")))
        terms = {"real": called_real(prior), "fake": called_fake(played.real_logits)}
        return Outcome(terms, logs={"real_logit": prior.mean(), "fake_logit": played.real_logits.mean()})

    def phases(self, game: Game) -> Sequence[Phase]:
        if others := [part.name for part in game.parts if part not in (self, game.aids)]:
            raise InputError(f"cae has no discriminator of images, so it cannot take {' or '.join(others)}")
        return ()
