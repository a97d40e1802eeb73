"""Conditional DCGAN (Radford et al., 2016), and what the other methods on its networks share with it."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.errors import InputError
from sarjax.methods.addon import Backbone, Start, Verdict
from sarjax.methods.contract import Batch, Condition, Images, Task, Tree, Trees, Variables, named_key
from sarjax.models.dcgan import ConditionalHead, Generator, Pyramid, Tower
from sarjax.models.strided import Weighting


class Convolutional(Backbone):
    """A backbone whose generator decodes [z, class, angle code]. Its parameters are under "decoder"."""

    batch_norm = False

    def __init__(self, config: ConfigDict, task: Task) -> None:
        super().__init__(config, task)
        self.sizes = sizes = config.dcgan
        factor = 2 ** max(len(sizes.generator_widths), len(sizes.discriminator_widths) + 1)
        if task.image_size % factor:
            raise InputError(
                f"{config.method} cannot take {task.image_size}-pixel images: "
                f"set data.size to a multiple of {factor}"
            )
        self.weighting = Weighting(sizes.equalised)
        widths = tuple(sizes.generator_widths)
        self.decoder = Generator(widths, task.image_size, self.weighting, self.batch_norm, self.dtype)

    def tower(self, outputs: int, spectral: bool = False, dropout: float = 0.0) -> Tower:
        weighting, widths = self.weighting._replace(spectral=spectral), tuple(self.sizes.discriminator_widths)
        return Tower(Pyramid(widths, weighting, False, dropout, self.dtype), self.sizes.hidden, outputs)

    def latents(self, count: int, key: PRNGKeyArray) -> Float[Array, "count z"]:
        return jax.random.normal(named_key(key, "z"), (count, self.sizes.latent_size))

    def code(self, z: Float[Array, "n z"], condition: Condition) -> Float[Array, "n d"]:
        gains = self.sizes.latent_gain, self.sizes.condition_gain
        return jnp.concatenate([gains[0] * z, gains[1] * self.encode(condition)], -1)

    def init_decoder(self, key: PRNGKeyArray, batch: Batch) -> Tree:
        code = self.code(self.latents(len(batch.index), key), batch.condition)
        return self.decoder.init(named_key(key, "decoder"), code)

    def decode(self, params: Tree, z: Float[Array, "n z"], condition: Condition) -> Images:
        return self.decoder.apply(params["decoder"], self.code(z, condition))  # type: ignore[return-value]

    def generate(
        self, params: Tree, stats: Tree, condition: Condition, key: PRNGKeyArray, training: bool
    ) -> tuple[Images, Tree]:
        return self.decode(params, self.latents(len(condition.label), key), condition), stats


class DCGAN(Convolutional):
    """Batch normalisation in both networks, and the condition as an input of each."""

    batch_norm = True

    def __init__(self, config: ConfigDict, task: Task) -> None:
        super().__init__(config, task)
        self.pyramid = Pyramid(tuple(self.sizes.discriminator_widths), self.weighting, True, 0.0, self.dtype)
        self.head = ConditionalHead(self.sizes.hidden, self.weighting)

    def init(self, key: PRNGKeyArray, batch: Batch, frozen: Trees) -> Start:
        decoder = self.init_decoder(key, batch)
        maps, pyramid = self.pyramid.init_with_output(named_key(key, "pyramid"), batch.images)
        head = self.head.init(named_key(key, "head"), maps[-1], self.encode(batch.condition))
        stats = {"generator": {"batch_stats": decoder["batch_stats"]}}
        return Start({"decoder": {"params": decoder["params"]}}, {"pyramid": pyramid, "head": head}, stats)

    def generate(
        self, params: Tree, stats: Tree, condition: Condition, key: PRNGKeyArray, training: bool
    ) -> tuple[Images, Tree]:
        code = self.code(self.latents(len(condition.label), key), condition)
        return self.decoder.apply(params["decoder"] | stats, code, training, mutable=["batch_stats"])

    def discriminate(self, variables: Variables, images: Images, key: PRNGKeyArray) -> Verdict:
        params: Tree = variables.params["discriminator"][self.name]
        maps: Tree = self.pyramid.apply(params["pyramid"], images)

        def score(views: Condition) -> Tree:
            return self.head.apply(params["head"], maps[-1], self.encode(views))

        return Verdict(score, maps)
