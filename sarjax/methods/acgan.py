"""ACGAN as Φ-GAN has it (section 4.1): spectral normalisation, and an angle head beside the class head."""

from collections.abc import Sequence

import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.methods.addon import Addon, Round, Start, Verdict
from sarjax.methods.contract import (
    Batch,
    Condition,
    Images,
    Outcome,
    Scalars,
    Task,
    Tree,
    Trees,
    Variables,
    named_key,
)
from sarjax.methods.dcgan import Convolutional
from sarjax.models.dcgan import Perceptron
from sarjax.models.strided import Weighting
from sarjax.physics.geometry import angle_code


def label_terms(
    part: Addon, options: ConfigDict, readings: Sequence[Float[Array, "n d"]], views: Condition
) -> Scalars:
    """Cross-entropy of the class logits, and squared error of the angle code, which are the two readings."""
    logits, code = readings
    wanted = angle_code(views.azimuth_deg, part.config.train.harmonics, part.task.azimuth_period_deg)
    entropy = optax.softmax_cross_entropy_with_integer_labels(logits, views.label)
    return {
        "class": options.class_weight * jnp.mean(entropy),
        "angle": options.angle_weight * jnp.mean(jnp.square(code - wanted)),
    }


def prefixed(prefix: str, terms: Scalars) -> Scalars:
    return {f"{prefix}_{name}": value for name, value in terms.items()}


class ACGAN(Convolutional):
    """The generator and the unconditional tower. `AuxiliaryHeads` tie them to the condition."""

    conditional = False

    def __init__(self, config: ConfigDict, task: Task) -> None:
        super().__init__(config, task)
        self.critic = self.tower(1, spectral=True, dropout=config.acgan.dropout)

    def init(self, key: PRNGKeyArray, batch: Batch, frozen: Trees) -> Start:
        critic = self.critic.init(named_key(key, "critic"), batch.images)
        generator = {"decoder": self.init_decoder(key, batch)}
        return Start(generator, critic["params"], {self.name: critic["spectral"]})

    def discriminate(self, variables: Variables, images: Images, key: PRNGKeyArray) -> Verdict:
        state = {
            "params": variables.params["discriminator"][self.name],
            "spectral": variables.stats[self.name],
        }
        (logits, hidden, maps), new = self.critic.apply(state, images, rngs=key, mutable=["spectral"])
        return Verdict(lambda views: logits[:, 0], maps, {"hidden": hidden}, {self.name: new["spectral"]})


class AuxiliaryHeads(Addon):
    """Reads class and angle from the image tower's hidden layer. Both players try to get them right."""

    name = "heads"

    def __init__(self, config: ConfigDict, task: Task) -> None:
        super().__init__(config, task)
        weighting = Weighting(config.dcgan.equalised, spectral=True)
        outputs = {"class": len(task.class_names), "angle": 2 * config.train.harmonics}
        self.heads = {name: Perceptron(config.acgan.head_width, n, weighting) for name, n in outputs.items()}

    def init(self, key: PRNGKeyArray, batch: Batch, frozen: Trees) -> Start:
        hidden = jnp.zeros((1, self.config.dcgan.hidden))
        states = {name: head.init(named_key(key, name), hidden) for name, head in self.heads.items()}
        params, vectors = ({name: states[name][part] for name in states} for part in ("params", "spectral"))
        return Start(discriminator=params, stats={self.name: vectors})

    def revise(self, variables: Variables, images: Images, verdict: Verdict, key: PRNGKeyArray) -> Verdict:
        params, readings, vectors = variables.params["discriminator"][self.name], {}, {}
        for name, head in self.heads.items():
            state: Tree = {"params": params[name], "spectral": variables.stats[self.name][name]}
            readings[name], new = head.apply(state, verdict.extras["hidden"], mutable=["spectral"])
            vectors[name] = new["spectral"]
        extras = {**verdict.extras, "readings": (readings["class"], jnp.tanh(readings["angle"]))}
        return verdict._replace(extras=extras, stats={**verdict.stats, self.name: vectors})

    def terms(self, verdict: Verdict, played: Round) -> Scalars:
        return label_terms(self, self.config.acgan, verdict.extras["readings"], played.step.batch.condition)

    def generator_terms(self, played: Round) -> Outcome:
        return Outcome(self.terms(played.on_fake, played))

    def discriminator_terms(self, played: Round) -> Outcome:
        terms = self.terms(played.on_real, played)
        if self.config.acgan.heads_learn_from_fakes:
            terms |= prefixed("fake", self.terms(played.on_fake, played))
        return Outcome(terms)
