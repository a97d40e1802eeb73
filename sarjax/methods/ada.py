"""Adaptive discriminator augmentation (Karras et al., 2020)."""

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.errors import InputError
from sarjax.methods.addon import Addon, Round, Start
from sarjax.methods.contract import Batch, Images, Outcome, Task, Trees, Variables
from sarjax.models.augmentation import PIPELINES

UPDATE_EVERY = 4


class Ada(Addon):
    """Raises the chance p of each transform while the discriminator is too sure of the real chips."""

    name = "ada"

    def __init__(self, config: ConfigDict, task: Task) -> None:
        super().__init__(config, task)
        if config.ada.transforms not in PIPELINES:
            raise InputError(f"ada.transforms is {config.ada.transforms!r}: use {' or '.join(PIPELINES)}")

    def init(self, key: PRNGKeyArray, batch: Batch, frozen: Trees) -> Start:
        return Start(stats={"ada": {"p": jnp.zeros(()), "signs": jnp.zeros(()), "count": jnp.zeros((), int)}})

    def augment(self, variables: Variables, images: Images, key: PRNGKeyArray) -> Images:
        return PIPELINES[self.config.ada.transforms](images, variables.stats["ada"]["p"], key)

    def discriminator_terms(self, played: Round) -> Outcome:
        options, old = self.config.ada, played.variables.stats["ada"]
        signs, count = old["signs"] + jnp.mean(jnp.sign(played.real_logits)), old["count"] + 1
        due = count == UPDATE_EVERY
        stride = UPDATE_EVERY * self.config.train.batch_size / (1000 * options.kimg)
        p = jnp.clip(old["p"] + due * stride * jnp.sign(signs / count - options.target), 0, options.max_p)
        new = {"p": p, "signs": jnp.where(due, 0, signs), "count": jnp.where(due, 0, count)}
        return Outcome({}, {"ada": new}, {"ada_p": p})
