"""Adaptive discriminator augmentation (Karras et al., 2020)."""

from typing import Literal

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from sarjax.methods.contract import Batch, Images, Outcome, Variables
from sarjax.methods.gan.game import Addon, Forward, Initial
from sarjax.models.augmentation import PIPELINES
from sarjax.options import Options, Positive, Weight

UPDATE_EVERY = 4


class AdaOptions(Options):
    section = "ada"
    scales = {"smoke": {"kimg": 1.0}}

    enabled: bool = False
    transforms: Literal["azimuth_safe", "published"] = "azimuth_safe"  # the second flips, turns and scales
    target: Weight = 0.6  # the mean sign of the real logits that p steers for
    kimg: Positive = 500.0  # the least time in which p can go from 0 to 1
    max_p: Weight = 0.8  # above this, transforms leak into the samples


class Ada(Addon):
    """Raises the chance p of each transform while the discriminator is too sure of the real chips."""

    name, switch = "ada", "ada.enabled"
    options: AdaOptions

    def init(self, key: PRNGKeyArray, batch: Batch) -> Initial:
        state = {"p": jnp.zeros(()), "signs": jnp.zeros(()), "count": jnp.zeros((), int)}
        return Initial(stats={"ada": state})

    def augment(self, variables: Variables, images: Images, key: PRNGKeyArray) -> Images:
        return PIPELINES[self.options.transforms](images, variables.stats["ada"]["p"], key)

    def discriminator_terms(self, forward: Forward) -> Outcome:
        options, old = self.options, forward.variables.stats["ada"]
        signs, count = old["signs"] + jnp.mean(jnp.sign(forward.real_logits)), old["count"] + 1
        due = count == UPDATE_EVERY
        stride = UPDATE_EVERY * self.train.batch_size / (1000 * options.kimg)
        p = jnp.clip(old["p"] + due * stride * jnp.sign(signs / count - options.target), 0, options.max_p)
        new = {"p": p, "signs": jnp.where(due, 0, signs), "count": jnp.where(due, 0, count)}
        return Outcome({}, {"ada": new}, {"ada_p": p})
