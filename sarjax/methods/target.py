"""T, target-region scattering consistency (main paper, eq. 16-19, 28 and 29)."""

from jaxtyping import PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.methods.addon import Addon, Logits, Round, Start
from sarjax.methods.adversarial import Game
from sarjax.methods.contract import Batch, Images, Outcome, Scalars, Step, Task, Trees, Variables
from sarjax.methods.losses import called_fake, called_real
from sarjax.methods.stylegan2 import r1_penalty, stage_widths
from sarjax.models.extractor import encoder_kernels, target_patch
from sarjax.models.style_discriminator import StyleDiscriminator


class TargetConsistency(Addon):
    """A second, unconditional discriminator of the target alone, built on the frozen extractor's kernels."""

    name = "target"
    needs = ("extractor",)

    def __init__(self, config: ConfigDict, task: Task) -> None:
        super().__init__(config, task)
        self.weight = config.ascgan.target_weight
        self.network = StyleDiscriminator(stage_widths(config.stylegan2, task.image_size)[:-1], 1, self.dtype)

    def init(self, key: PRNGKeyArray, batch: Batch, frozen: Trees) -> Start:
        kernels = encoder_kernels(frozen["extractor"])
        return Start(discriminator=self.network.init(key, target_patch(batch.images), kernels))

    def logits(self, game: Game, variables: Variables, images: Images, key: PRNGKeyArray) -> Logits:
        patch = game.augment(variables, target_patch(images), key)
        kernels = encoder_kernels(variables.frozen["extractor"])
        return self.network.apply(variables.params["discriminator"][self.name], patch, kernels)[0][:, 0]

    def generator_terms(self, played: Round) -> Outcome:
        fake = self.logits(played.game, played.variables, played.fake, played.step.key("fake target"))
        return Outcome({"target": self.weight * called_real(fake)})  # eq. 29

    def discriminator_terms(self, played: Round) -> Outcome:
        real = self.logits(played.game, played.variables, played.real, played.step.key("real target"))
        fake = self.logits(played.game, played.variables, played.fake, played.step.key("fake target"))
        return Outcome({"target": self.weight * (called_real(real) + called_fake(fake))})  # eq. 28

    def gradient_penalties(self, game: Game, variables: Variables, step: Step) -> Scalars:
        def critic(images: Images) -> Logits:
            return self.logits(game, variables, images, step.key("target r1"))

        return {"target": self.weight * r1_penalty(self.config, critic, step.batch.images)}
