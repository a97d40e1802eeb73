"""Conditional StyleGAN2: style mixing, projection conditioning, and lazy R1 and path-length penalties."""

import functools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from sarjax.errors import InputError
from sarjax.methods.contract import Batch, Condition, Images, Outcome, Phase, Step, Tree, Variables, named_key
from sarjax.methods.gan.game import GAN, Backbone, DiscriminatorOutput, Initial, Logits
from sarjax.methods.gan.losses import merged, squared_gradient
from sarjax.models.equalised import Dense, Mapping
from sarjax.models.style_discriminator import StyleDiscriminator
from sarjax.models.style_generator import Synthesis
from sarjax.options import Count, Options, Positive, Weight, Whole
from sarjax.physics.geometry import angle_code

PATH_LENGTH_DECAY = 0.01
_QUICK_START = {
    "initial_noise": 0.1,
    "mapping_rate": 0.1,
    "latent_gain": 0.1,
    "crossed": True,
    "bounded": True,
}
_STEADIER = _QUICK_START | {"r1_scale": 0.001}
BOUND = 1.02  # of a bounded pixel: a little past white, which clipped scatterers reach
BOUNDED_GAIN = 0.4  # on the network's output, before the tanh
PROJECTED_HARMONICS = 5  # at least, in a crossed code for the discriminator
CLASS_GAINS = {"generator": 2.0, "discriminator": 3.0}  # in a crossed code, of all that depends on the class


class StyleOptions(Options):
    section = "stylegan2"
    scales = {
        "gpu": _STEADIER | {"channel_base": 4096, "channel_max": 128, "latent_size": 128},
        "cpu": _STEADIER | {"channel_base": 1024, "channel_max": 64, "latent_size": 64},
        "smoke": _QUICK_START | {"channel_base": 256, "channel_max": 8, "latent_size": 16},
    }

    channel_base: Count = 16384  # a stage has channel_base / resolution channels,
    channel_max: Count = 512  # or this many if that is fewer
    latent_size: Count = 512  # of z and w
    latent_gain: Weight = 1.0  # of z against the condition, where they enter the mapping network
    mapping_layers: Whole = 2  # from z to w
    projection_layers: Whole = 8  # from the condition to the discriminator's projection, unless it is crossed
    crossed: bool = False  # the code has each class's own harmonics, and the projection is linear in it
    bounded: bool = False  # the pixels pass through a tanh, so that the layers need not imitate clipping
    mapping_rate: Positive = 0.01  # on the learning rate of both
    initial_noise: Weight = 0.0  # the noise strengths before training
    mixing: Weight = 0.9  # the chance that a batch mixes two latents
    r1_scale: Weight = 0.0002  # R1's γ is this × resolution² / batch
    r1_every: Count = 16  # steps
    path_length_weight: Weight = 2.0  # of the path-length penalty
    path_length_every: Count = 4  # steps


def stage_widths(options: StyleOptions, size: int) -> tuple[int, ...]:
    """Channels at 4×4, 8×8, ... up to `size`."""
    if size < 16 or size & (size - 1):
        raise InputError(f"StyleGAN2 cannot take {size}-pixel images: set data.size to 32, 64, 128, 256, ...")
    sizes = (4 << stage for stage in range(size.bit_length() - 2))
    return tuple(max(1, min(options.channel_base // side, options.channel_max)) for side in sizes)


class StyleBackbone(Backbone):
    options: StyleOptions

    def setup(self) -> None:
        options, widths = self.options, stage_widths(self.options, self.task.image_size)
        self.mapping = Mapping(
            options.latent_size, options.mapping_layers, options.mapping_rate, options.latent_gain
        )
        self.synthesis = Synthesis(widths, options.initial_noise, dtype=self.dtype)
        self.trunk = StyleDiscriminator(widths, widths[0], self.dtype)
        self.projection = Mapping(widths[0], options.projection_layers, options.mapping_rate)
        self.harmonics = max(self.train.harmonics, PROJECTED_HARMONICS)
        self.by_view = Dense((len(self.task.class_names) + 1) * (2 * self.harmonics + 1) - 1)

    def crossed(self, condition: Condition, harmonics: int, gain: float) -> Float[Array, "n code"]:
        """The class, the harmonics and their products, as a unit vector."""
        classes = gain * jax.nn.one_hot(condition.label, len(self.task.class_names))
        angle = angle_code(condition.azimuth_deg, harmonics, self.task.azimuth_period_deg)
        code = jnp.concatenate([classes, angle, jax.lax.collapse(classes[..., None] * angle[:, None], 1)], -1)
        return code / jnp.linalg.norm(code, axis=-1, keepdims=True)

    def encode(self, condition: Condition) -> Float[Array, "n code"]:
        if not self.options.crossed:
            return super().encode(condition)
        code = self.crossed(condition, self.train.harmonics, CLASS_GAINS["generator"])
        return code * math.sqrt(code.shape[-1]) / 2  # as large, entry for entry, as the plain code

    def init(self, key: PRNGKeyArray, batch: Batch) -> Initial:
        keys, code = jax.random.split(key, 4), self.encode(batch.condition)
        z = jnp.zeros((len(code), self.options.latent_size))
        ws = jnp.zeros((len(code), self.synthesis.num_styles, self.options.latent_size))
        generator = {
            "mapping": self.mapping.init(keys[0], code, z),
            "synthesis": self.synthesis.init(keys[1], ws, batch.condition.azimuth_deg, key),
        }
        (embedding, _), trunk = self.trunk.init_with_output(keys[2], batch.images)
        if self.options.crossed:
            projection = self.by_view.init(keys[3], embedding)
        else:
            projection = self.projection.init(keys[3], code)
        discriminator = {"trunk": trunk, "projection": projection}
        return Initial(generator, discriminator, {"path_length": jnp.zeros(())})

    def styles(self, params: Tree, condition: Condition, key: PRNGKeyArray, mix: bool) -> Array:
        """A w for each layer. Mixing switches to a second latent from a random layer on."""
        code, count = self.encode(condition), self.synthesis.num_styles
        zs = jax.random.normal(named_key(key, "z"), (1 + mix, len(code), self.options.latent_size))
        mapped: Callable = functools.partial(self.mapping.apply, params["mapping"], code)
        ws = jax.vmap(mapped)(zs)[:, :, None]
        chance, place = jax.random.uniform(named_key(key, "mixing"), (2,))
        cutoff = jnp.where(chance < self.options.mixing, 1 + jnp.floor(place * (count - 1)), count)
        return jnp.where(jnp.arange(count)[:, None] < cutoff, ws[0], ws[-1])

    def pixels(self, output: Images) -> Images:
        """From the synthesis network's output, whose zero is the mean pixel."""
        if self.options.bounded:
            return BOUND * jnp.tanh(math.atanh(self.pixel_mean / BOUND) + BOUNDED_GAIN * output)
        return self.pixel_mean + self.pixel_unit * output

    def draw(self, params: Tree, ws: Array, condition: Condition, key: PRNGKeyArray) -> Tree:
        """The chips, and the structural map if there is one."""
        drawn: Tree = self.synthesis.apply(
            params["synthesis"], ws, condition.azimuth_deg, named_key(key, "noise")
        )
        return self.pixels(drawn[0]), drawn[1]

    def generate(
        self, params: Tree, stats: Tree, condition: Condition, key: PRNGKeyArray, training: bool
    ) -> tuple[Images, Tree]:
        return self.draw(params, self.styles(params, condition, key, training), condition, key)[0], stats

    def discriminate(self, variables: Variables, images: Images, key: PRNGKeyArray) -> DiscriminatorOutput:
        params = variables.params["discriminator"][self.name]
        embedding, features = self.trunk.bind(params["trunk"])(images)

        def logits(condition: Condition) -> Logits:
            if self.options.crossed:
                code = self.crossed(condition, self.harmonics, CLASS_GAINS["discriminator"])
                return jnp.sum(self.by_view.bind(params["projection"])(embedding) * code, -1)
            direction = self.projection.bind(params["projection"])(self.encode(condition))
            return jnp.sum(embedding * direction, -1) / math.sqrt(embedding.shape[-1])

        return DiscriminatorOutput(logits, features)

    def optimizer(self, group: str) -> optax.GradientTransformation:
        """Adam, slowed to make up for the extra step that the lazy penalty takes."""
        every = self.options.path_length_every if group == "generator" else self.options.r1_every
        share, train = every / (every + 1), self.train
        return optax.adam(share * train.learning_rate, *(beta**share for beta in train.betas))

    def r1_penalty(self, critic: Callable[[Images], Logits], real: Images) -> Float[Array, ""]:
        """γ/2 |∂D/∂x|² on real images, with γ in proportion to their area, times the steps it stands for."""
        gamma = self.options.r1_scale * real.shape[1] ** 2 / len(real)
        return (
            self.options.r1_every * gamma / 2 * self.pixel_unit**2 * jnp.mean(squared_gradient(critic, real))
        )

    def gradient_penalties(self, game: GAN, variables: Variables, step: Step) -> Outcome:
        def critic(images: Images) -> Logits:
            return game.discriminate(variables, images, step.key("r1")).logits(step.batch.condition)

        return Outcome({"penalty": self.r1_penalty(critic, step.batch.images)})

    def path_length(self, variables: Variables, step: Step) -> Outcome:
        """Keeps |Jᵀy| alike over w and random images y, on half the batch."""
        params, key = variables.params["generator"], step.key("path length")
        views = jax.tree.map(lambda column: column[::2], step.batch.condition)
        ws = self.styles(params, views, key, True)
        images, pull_back = jax.vjp(lambda ws: self.standardised(self.draw(params, ws, views, key)[0]), ws)
        (gradient,) = pull_back(jax.random.normal(step.key("probe"), images.shape) / images.shape[1])
        lengths = jnp.sqrt(jnp.square(gradient).sum(2).mean(1))
        mean = optax.incremental_update(lengths.mean(), variables.stats["path_length"], PATH_LENGTH_DECAY)
        weight = self.options.path_length_weight * self.options.path_length_every
        return Outcome({"penalty": weight * jnp.mean(jnp.square(lengths - mean))}, {"path_length": mean})

    def schedule(self, game: GAN, phases: list[Phase]) -> list[Phase]:
        def r1(variables: Variables, step: Step) -> Outcome:
            return merged([part.gradient_penalties(game, variables, step) for part in game.parts])

        def lazy(name: str, loss: Callable, group: str, interval: int) -> Phase:
            return Phase(name, loss, game.optimizers[group], lambda step: step % interval == 0)

        path_length = lazy("path_length", self.path_length, "generator", self.options.path_length_every)
        return [*phases, path_length, lazy("r1", r1, "discriminator", self.options.r1_every)]
