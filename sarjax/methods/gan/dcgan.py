"""Conditional DCGAN (Radford et al., 2016), and what the other methods on its networks share with it."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sarjax.errors import InputError
from sarjax.methods.contract import Batch, Condition, Images, Tree, Variables, named_key
from sarjax.methods.gan.game import GAN, Addon, Backbone, DiscriminatorOutput, Initial
from sarjax.methods.gan.regularisers import REGULARISERS
from sarjax.models.dcgan import ConditionalHead, Generator, Pyramid, Tower
from sarjax.models.strided import Weighting
from sarjax.options import Changes, Count, Options, Positive, Weight, Widths

_QUICK_START = {"equalised": True, "centred": True, "wrapped": True, "low_pass": True, "spectral_gain": 1.4}


class NetworkOptions(Options):
    """The networks of DCGAN and its descendants."""

    section = "dcgan"
    scales = {
        scale: _QUICK_START
        | {"generator_widths": generator, "discriminator_widths": critic, "hidden": hidden}
        for scale, generator, critic, hidden in (
            ("gpu", (512, 256, 128, 64, 32), (32, 64, 128, 256), 512),
            ("cpu", (256, 128, 64, 32, 16), (16, 32, 64, 64), 128),
            ("smoke", (16, 8, 8, 4, 4), (4, 4, 8, 8), 16),
        )
    }

    latent_size: Count = 64  # of z
    latent_gain: Weight = 1.0  # on z at the generator's input, where it drowns the rest
    condition_gain: Weight = 1.0  # on the class and the angle code there
    generator_widths: Widths = (1024, 512, 256, 128, 32)  # coarsest first; each layer doubles the side
    discriminator_widths: Widths = (64, 128, 256, 512)  # finest first; also of encoders and classifiers
    hidden: Count = 1024  # the layer after the strided ones
    equalised: bool = False  # weights scaled by fan-in; else N(0, 0.02), which needs full widths
    centred: bool = False  # the generator's layers pass each map's mean by, and so draw no grid or frame
    wrapped: bool = False  # they pad by wrapping round, and so draw no smooth border
    low_pass: bool = False  # a filter before the generator's tanh removes the last layer's checkerboard
    spectral_gain: Positive = 1.0  # on each spectrally normalised kernel

    @property
    def weighting(self) -> Weighting:
        return Weighting(self.equalised, False, self.centred, self.wrapped, self.spectral_gain)


class Convolutional(Backbone):
    """A backbone whose generator decodes [z, class, angle code]. Its parameters are under "decoder"."""

    sizes: NetworkOptions
    batch_norm = False

    def setup(self) -> None:
        sizes, side = self.sizes, self.task.image_size
        factor = 2 ** max(len(sizes.generator_widths), len(sizes.discriminator_widths) + 1)
        if side % factor:
            advice = f"set data.size to a multiple of {factor}"
            raise InputError(f"{self.config.method} cannot take {side}-pixel images: {advice}")
        self.weighting = sizes.weighting
        self.decoder = Generator(
            sizes.generator_widths, side, self.weighting, self.batch_norm, self.dtype, sizes.low_pass
        )

    def tower(self, outputs: int, spectral: bool = False, dropout: float = 0.0) -> Tower:
        weighting, widths = self.weighting._replace(spectral=spectral), self.sizes.discriminator_widths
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


class DCGANBackbone(Convolutional):
    """Batch normalisation in both networks, and the condition as an input of each."""

    batch_norm = True

    def setup(self) -> None:
        super().setup()
        self.pyramid = Pyramid(self.sizes.discriminator_widths, self.weighting, True, 0.0, self.dtype)
        self.head = ConditionalHead(self.sizes.hidden, self.weighting)

    def init(self, key: PRNGKeyArray, batch: Batch) -> Initial:
        decoder = self.init_decoder(key, batch)
        maps, pyramid = self.pyramid.init_with_output(named_key(key, "pyramid"), batch.images)
        head = self.head.init(named_key(key, "head"), maps[-1], self.encode(batch.condition))
        stats = {"generator": {"batch_stats": decoder["batch_stats"]}}
        return Initial({"decoder": {"params": decoder["params"]}}, {"pyramid": pyramid, "head": head}, stats)

    def generate(
        self, params: Tree, stats: Tree, condition: Condition, key: PRNGKeyArray, training: bool
    ) -> tuple[Images, Tree]:
        code = self.code(self.latents(len(condition.label), key), condition)
        return self.decoder.apply(params["decoder"] | stats, code, training, mutable=["batch_stats"])

    def discriminate(self, variables: Variables, images: Images, key: PRNGKeyArray) -> DiscriminatorOutput:
        params: Tree = variables.params["discriminator"][self.name]
        maps: Tree = self.pyramid.apply(params["pyramid"], images)

        def logits(views: Condition) -> Tree:
            return self.head.apply(params["head"], maps[-1], self.encode(views))

        return DiscriminatorOutput(logits, maps)


class DCGAN(GAN):
    backbone_type: type[Backbone] = DCGANBackbone
    addon_types: Sequence[type[Addon]] = REGULARISERS

    @classmethod
    def preset(cls, scale: str) -> Changes:
        """Equalised weights are 50 times as large as the published ones. A long average blurs the speckle."""
        published = {"train.learning_rate": 2e-4, "train.ema_kimg": 0.0}
        changes = {**super().preset(scale), "train.harmonics": 5, "train.betas": (0.5, 0.999)}
        return changes | (
            published if scale == "paper" else {"train.learning_rate": 7.5e-3, "train.ema_kimg": 0.3}
        )

    @classmethod
    def takes_side(cls, side: int) -> bool:
        return side % 32 == 0
