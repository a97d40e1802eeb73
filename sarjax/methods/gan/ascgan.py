"""ASC-GAN: StyleGAN2 with a structural prior (E), a target discriminator (T) and an ENL loss (B)."""

from collections.abc import Iterator

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.methods.contract import Batch, Images, Outcome, Scalars, Step, Task, Trees, Variables
from sarjax.methods.gan.game import GAN, REGULARISERS
from sarjax.methods.gan.losses import called_fake, called_real
from sarjax.methods.gan.parts import Addon, Backbone, Forward, Initial, Logits, Players
from sarjax.methods.gan.stylegan2 import StyleBackbone, StyleOptions, r1_penalty, stage_widths
from sarjax.models.extractor import encoder_kernels, target_patch
from sarjax.models.style_discriminator import StyleDiscriminator
from sarjax.options import Changes, Count, Options, Weight
from sarjax.physics.enl import enl


class ASCOptions(Options):
    section = "ascgan"

    structure: bool = False  # E: the structural prior in the generator
    target: bool = False  # T: the target discriminator
    background: bool = False  # B: the ENL loss
    centres: Count = 16  # K
    stages: Count = 4  # of the generator that E guides: the finest ones below the output's size
    target_weight: Weight = 1.0  # λ_t
    background_weight: Weight = 0.1  # λ_b

    def shaping(self) -> Iterator[str]:
        yield from (*super().shaping(), *["auxiliary.extractor"] * self.target)


class StructuredBackbone(StyleBackbone):
    """E (eq. 8-14): scattering centres, turned to the azimuth, guide the generator's stages."""

    sections = (StyleOptions, ASCOptions)

    def __init__(self, config: ConfigDict, task: Task, name: str = "backbone") -> None:
        super().__init__(config, task, name)
        if (options := ASCOptions.of(config)).structure:
            self.synthesis = self.synthesis.clone(centres=options.centres, guided_stages=options.stages)


class TargetConsistency(Addon):
    """T (eq. 16-19): an unconditional discriminator of the target, on the frozen extractor's kernels."""

    name, switch = "target", "ascgan.target"

    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone)
        self.weight, self.needs = (
            ASCOptions.of(self.config).target_weight,
            {"extractor": self.config.auxiliary},
        )
        widths = stage_widths(StyleOptions.of(self.config), self.task.image_size)
        self.network = StyleDiscriminator(widths[:-1], 1, self.dtype)

    def init(self, key: PRNGKeyArray, batch: Batch, frozen: Trees) -> Initial:
        kernels = encoder_kernels(frozen["extractor"])
        return Initial(discriminator=self.network.init(key, target_patch(batch.images), kernels))

    def logits(self, players: Players, variables: Variables, images: Images, key: PRNGKeyArray) -> Logits:
        patch = players.augment(variables, target_patch(images), key)
        kernels = encoder_kernels(variables.frozen["extractor"])
        return self.network.apply(variables.params["discriminator"][self.name], patch, kernels)[0][:, 0]

    def generator_terms(self, forward: Forward) -> Outcome:
        fake = self.logits(forward.players, forward.variables, forward.fake, forward.step.key("fake target"))
        return Outcome({"target": self.weight * called_real(fake)})  # eq. 29

    def discriminator_terms(self, forward: Forward) -> Outcome:
        real = self.logits(forward.players, forward.variables, forward.real, forward.step.key("real target"))
        fake = self.logits(forward.players, forward.variables, forward.fake, forward.step.key("fake target"))
        return Outcome({"target": self.weight * (called_real(real) + called_fake(fake))})  # eq. 28

    def gradient_penalties(self, players: Players, variables: Variables, step: Step) -> Scalars:
        def critic(images: Images) -> Logits:
            return self.logits(players, variables, images, step.key("target r1"))

        return {"target": self.weight * r1_penalty(self.config, critic, step.batch.images)}


class BackgroundConsistency(Addon):
    """B (eq. 23 and 30): the generated clutter has the real clutter's equivalent number of looks."""

    name, switch = "background", "ascgan.background"

    def generator_terms(self, forward: Forward) -> Outcome:
        real, fake = (enl((images[..., 0] + 1) / 2) for images in (forward.real, forward.fake))
        weight = ASCOptions.of(self.config).background_weight
        return Outcome({"background": weight * jnp.mean(jnp.abs(real - fake))})


class StyleGAN2(GAN):
    """The paper's baseline: E, T and B are off until they are switched on."""

    backbone_type, addon_types = StructuredBackbone, (TargetConsistency, BackgroundConsistency, *REGULARISERS)
    monitored_layers = ("structure",)

    @classmethod
    def preset(cls, scale: str) -> Changes:
        return {**super().preset(scale), "ada.enabled": True}

    @classmethod
    def takes_side(cls, side: int) -> bool:
        return side >= 32 and not side & (side - 1)


class ASCGAN(StyleGAN2):
    @classmethod
    def preset(cls, scale: str) -> Changes:
        return {
            **super().preset(scale),
            "ascgan.structure": True,
            "ascgan.target": True,
            "ascgan.background": True,
        }
