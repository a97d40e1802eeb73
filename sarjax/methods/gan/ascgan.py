"""ASC-GAN: StyleGAN2 with a structural prior (E), a target discriminator (T) and an ENL loss (B)."""

import itertools
from collections.abc import Iterator, Sequence

import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from sarjax.methods.contract import Batch, Condition, Images, Outcome, Step, Trees, Variables
from sarjax.methods.gan.game import GAN, Addon, Forward, Initial, Logits
from sarjax.methods.gan.losses import called_fake, called_real
from sarjax.methods.gan.regularisers import REGULARISERS
from sarjax.methods.gan.stylegan2 import StyleBackbone, StyleOptions, stage_widths
from sarjax.models.extractor import WIDTHS, encoder_kernels, target_patch
from sarjax.models.style_discriminator import StyleDiscriminator
from sarjax.options import Changes, Count, Options, Positive, Weight
from sarjax.physics.enl import enl


class ASCOptions(Options):
    section = "ascgan"
    scales = {scale: {"target_rate": 0.3} for scale in ("gpu", "cpu", "smoke")}

    structure: bool = False  # E: the structural prior in the generator
    target: bool = False  # T: the target discriminator
    background: bool = False  # B: the ENL loss
    centres: Count = 16  # K
    stages: Count = 4  # of the generator that E guides: the finest ones below the output's size
    target_weight: Weight = 1.0  # λ_t
    target_rate: Positive = 1.0  # on T's learning rate
    background_weight: Weight = 0.1  # λ_b

    def shaping(self) -> Iterator[str]:
        yield from (*super().shaping(), *["auxiliary.extractor"] * self.target)


class StructuredBackbone(StyleBackbone):
    """E (eq. 8-14): scattering centres, turned to the azimuth, guide the generator's stages."""

    asc: ASCOptions

    def setup(self) -> None:
        super().setup()
        if self.asc.structure:
            self.synthesis = self.synthesis.clone(centres=self.asc.centres, guided_stages=self.asc.stages)


class TargetConsistency(Addon):
    """T (eq. 16-19): an unconditional discriminator of the target, on the frozen extractor's kernels."""

    name, switch = "target", "ascgan.target"
    options: ASCOptions
    style: StyleOptions
    backbone: StructuredBackbone

    def setup(self) -> None:
        self.weight, self.needs = self.options.target_weight, {"extractor": self.config.auxiliary}
        self.rate = self.options.target_rate
        self.network = StyleDiscriminator(stage_widths(self.style, self.task.image_size)[:-1], 1, self.dtype)

    def init(self, key: PRNGKeyArray, batch: Batch) -> Initial:
        kernels = [jnp.ones((3, 3, *pair)) for pair in itertools.pairwise((1, *WIDTHS))]  # only shapes count
        return Initial(discriminator=self.network.init(key, target_patch(batch.images), kernels))

    def logits(self, game: GAN, variables: Variables, images: Images, key: PRNGKeyArray) -> Logits:
        blank = self.backbone.pixel_mean  # what is 0 to the network
        patch = self.backbone.standardised(game.augment(variables, target_patch(images - blank) + blank, key))
        kernels = encoder_kernels(variables.frozen["extractor"])
        return self.network.apply(variables.params["discriminator"][self.name], patch, kernels)[0][:, 0]

    def generator_terms(self, forward: Forward) -> Outcome:
        fake = self.logits(forward.game, forward.variables, forward.fake, forward.step.key("fake target"))
        return Outcome({"target": self.weight * called_real(fake)})  # eq. 29

    def discriminator_terms(self, forward: Forward) -> Outcome:
        real = self.logits(forward.game, forward.variables, forward.real, forward.step.key("real target"))
        fake = self.logits(forward.game, forward.variables, forward.fake, forward.step.key("fake target"))
        return Outcome({"target": self.weight * (called_real(real) + called_fake(fake))})  # eq. 28

    def gradient_penalties(self, game: GAN, variables: Variables, step: Step) -> Outcome:
        def critic(images: Images) -> Logits:
            return self.logits(game, variables, images, step.key("target r1"))

        return Outcome({"target": self.weight * self.backbone.r1_penalty(critic, step.batch.images)})


class BackgroundConsistency(Addon):
    """B (eq. 23 and 30): the generated clutter has the real clutter's equivalent number of looks."""

    name, switch = "background", "ascgan.background"
    options: ASCOptions

    def generator_terms(self, forward: Forward) -> Outcome:
        real, fake = (enl((images[..., 0] + 1) / 2) for images in (forward.real, forward.fake))
        return Outcome({"background": self.options.background_weight * jnp.mean(jnp.abs(real - fake))})


class StyleGAN2(GAN):
    """The paper's baseline: E, T and B are off until they are switched on."""

    backbone_type, addon_types = StructuredBackbone, (TargetConsistency, BackgroundConsistency, *REGULARISERS)
    backbone: StructuredBackbone
    switched_on: Sequence[str] = ("ada.enabled",)
    monitored_layers = ("structure",)

    @classmethod
    def preset(cls, scale: str) -> Changes:
        return {**super().preset(scale), "train.harmonics": 1 if scale == "paper" else 4}

    @classmethod
    def takes_side(cls, side: int) -> bool:
        return side >= 32 and not side & (side - 1)

    def sample_with_noise(
        self, weights: Trees, condition: Condition, key: PRNGKeyArray, noise_key: PRNGKeyArray
    ) -> Images:
        ws = self.backbone.styles(weights["params"], condition, key, False)
        return self.backbone.draw(weights["params"], ws, condition, noise_key)[0]

    def layers(self, weights: Trees, condition: Condition, key: PRNGKeyArray) -> dict[str, Array]:
        ws = self.backbone.styles(weights["params"], condition, key, False)
        _, structure = self.backbone.draw(weights["params"], ws, condition, key)
        return {} if structure is None else {"structure": structure[..., 0]}


class ASCGAN(StyleGAN2):
    switched_on = ("ada.enabled", "ascgan.structure", "ascgan.target", "ascgan.background")
