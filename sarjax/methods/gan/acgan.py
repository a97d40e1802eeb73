"""ACGAN as Φ-GAN has it (section 4.1): spectral normalisation, and an angle head beside the class head."""

import math
from collections.abc import Sequence
from typing import Literal

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from sarjax.methods.contract import Batch, Condition, Images, Outcome, Scalars, Variables, named_key
from sarjax.methods.gan.dcgan import DCGAN, Convolutional, NetworkOptions
from sarjax.methods.gan.game import Addon, DiscriminatorOutput, Forward, Initial, Part
from sarjax.methods.gan.regularisers import REGULARISERS
from sarjax.models.dcgan import Perceptron
from sarjax.options import Count, Options, Weight
from sarjax.physics.geometry import angle_code


class LabelWeights(Options):
    class_weight: Weight = 1.0
    angle_weight: Weight = 4.0


class ACGANOptions(LabelWeights):
    section = "acgan"
    scales = {
        scale: {"head_width": width, "dropout": 0.05}
        for scale, width in (("gpu", 256), ("cpu", 128), ("smoke", 16))
    }

    # The paper gives none of the next four. They are those of Φ-GAN's code.
    class_weight: Weight = 5.0
    class_scores: Literal["probabilities", "logits"] = "probabilities"  # what the cross-entropy is given
    angle_weight: Weight = 20.0
    adversarial_weight: Weight = 0.5  # of the discriminator's two logistic terms
    dropout: Weight = 0.3  # in the discriminator, which cvaegan shares
    head_width: Count = 256  # of the hidden layer of each head
    heads_learn_from_fakes: bool = True  # as published


def label_terms(
    part: Part, options: LabelWeights, readings: Sequence[Float[Array, "n d"]], views: Condition
) -> Scalars:
    """Cross-entropy of the class logits, and squared error of the angle code, which are the two readings."""
    logits, code = readings
    wanted = angle_code(views.azimuth_deg, part.train.harmonics, part.task.azimuth_period_deg)
    entropy = optax.softmax_cross_entropy_with_integer_labels(logits, views.label)
    return {
        "class": options.class_weight * jnp.mean(entropy),
        "angle": options.angle_weight * jnp.mean(jnp.square(code - wanted)),
    }


def prefixed(prefix: str, terms: Scalars) -> Scalars:
    return {f"{prefix}_{name}": value for name, value in terms.items()}


class TowerBackbone(Convolutional):
    """The generator and an unconditional tower."""

    options: ACGANOptions

    def setup(self) -> None:
        super().setup()
        self.critic = self.tower(1, spectral=True, dropout=self.options.dropout)

    def init(self, key: PRNGKeyArray, batch: Batch) -> Initial:
        critic = self.critic.init(named_key(key, "critic"), batch.images)
        generator = {"decoder": self.init_decoder(key, batch)}
        return Initial(generator, critic["params"], {self.name: critic["spectral"]})

    def discriminate(self, variables: Variables, images: Images, key: PRNGKeyArray) -> DiscriminatorOutput:
        params, vectors = variables.params["discriminator"][self.name], variables.stats[self.name]
        state = {"params": params, "spectral": vectors}
        (logits, hidden, maps), new = self.critic.apply(state, images, rngs=key, mutable=["spectral"])
        return DiscriminatorOutput(lambda _: logits[:, 0], maps, hidden, stats={self.name: new["spectral"]})


class ACGANBackbone(TowerBackbone):
    """`AuxiliaryHeads` tie it to the condition."""

    def discriminator_terms(self, forward: Forward) -> Outcome:
        outcome, weight = super().discriminator_terms(forward), self.options.adversarial_weight
        return outcome._replace(terms={name: weight * term for name, term in outcome.terms.items()})


class AuxiliaryHeads(Addon):
    """Reads class and angle from the image tower's hidden layer. Both players try to get them right."""

    name = "heads"
    options: ACGANOptions
    sizes: NetworkOptions

    def setup(self) -> None:
        weighting = self.sizes.weighting._replace(spectral=True)
        outputs = {"class": len(self.task.class_names), "angle": 2 * self.train.harmonics}
        self.heads = {name: Perceptron(self.options.head_width, n, weighting) for name, n in outputs.items()}

    def init(self, key: PRNGKeyArray, batch: Batch) -> Initial:
        hidden = jnp.zeros((1, self.sizes.hidden))
        states = {name: head.init(named_key(key, name), hidden) for name, head in self.heads.items()}
        params, vectors = ({name: states[name][part] for name in states} for part in ("params", "spectral"))
        return Initial(discriminator=params, stats={self.name: vectors})

    def losses(self, forward: Forward, output: DiscriminatorOutput) -> Outcome:
        """The heads' errors, and their new spectral vectors."""
        variables, readings, vectors = forward.variables, {}, {}
        for name, head in self.heads.items():
            params = variables.params["discriminator"][self.name][name]
            state = {"params": params, "spectral": variables.stats[self.name][name]}
            readings[name], new = head.apply(state, output.hidden, mutable=["spectral"])
            vectors[name] = new["spectral"]
        if self.options.class_scores == "probabilities":  # a softmax twice over, which bounds the loss
            readings["class"] = jax.nn.softmax(readings["class"])
        both, views = (readings["class"], jnp.tanh(readings["angle"])), forward.step.batch.condition
        return Outcome(label_terms(self, self.options, both, views), {self.name: vectors})

    def generator_terms(self, forward: Forward) -> Outcome:
        return Outcome(self.losses(forward, forward.on_fake).terms)

    def discriminator_terms(self, forward: Forward) -> Outcome:
        terms, stats, _ = self.losses(forward, forward.on_real)
        if self.options.heads_learn_from_fakes:
            terms |= prefixed("fake", self.losses(forward, forward.on_fake).terms)
        return Outcome(terms, stats)


class ACGAN(DCGAN):
    backbone_type, addon_types = ACGANBackbone, (AuxiliaryHeads, *REGULARISERS)


class PhiGAN(ACGAN):
    """Φ-GAN: ACGAN with the physical regulariser of `phi.py`."""

    switched_on = ("phi.enabled",)
    widest_crossed_deg = math.inf  # five harmonics are part of the method (its eq. 1), whatever the gaps
