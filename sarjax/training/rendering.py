"""Runs a method's `sample` and `layers` on any number of views, with one compilation."""

import functools
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from sarjax.methods.contract import Condition, GenerativeMethod, Trees
from sarjax.training.placement import fft_options

CHUNK = 16
CHIPS = "chips"  # the layer that is the samples themselves


class Renderer:
    """Row i's noise depends on the seed and on i, and on nothing else in the request."""

    def __init__(self, method: GenerativeMethod) -> None:
        self.method = method
        self._chunk = jax.jit(self._draw, static_argnums=0, compiler_options=fft_options())

    def layer_names(self, weights: Trees) -> tuple[str, ...]:
        view = Condition(jnp.zeros(1, int), jnp.zeros(1), jnp.zeros(1))
        return tuple(jax.eval_shape(self.method.layers, weights, view, jax.random.key(0)))

    def chunks(
        self, weights: Trees, views: Condition, seed: int, layer: str = CHIPS, noise_seed: int | None = None
    ) -> Iterator[np.ndarray]:
        """Yields (n, H, W) arrays in order. The device works on the next while the caller takes each."""
        count, ready = len(views.label), None
        seeds = np.array([seed, seed if noise_seed is None else noise_seed], np.uint32)
        for start in range(0, count, CHUNK):
            rows = np.arange(start, start + CHUNK, dtype=np.int32)
            chosen = jax.tree.map(functools.partial(np.take, indices=rows, mode="clip"), views)
            coming = self._chunk(layer, weights, chosen, rows, seeds)
            if ready is not None:
                yield np.asarray(ready)
            ready = coming
        if ready is not None:
            yield np.asarray(ready)[: count - start]

    def _draw(self, layer: str, weights: Trees, views: Condition, rows: Array, seeds: Array) -> Array:
        keys, noise_keys = (
            jax.vmap(jax.random.fold_in, (None, 0))(jax.random.key(seed), rows) for seed in seeds
        )
        singly = jax.tree.map(lambda column: column[:, None], views)
        if layer != CHIPS:
            return jax.vmap(self.method.layers, (None, 0, 0))(weights, singly, keys)[layer][:, 0]
        images = jax.vmap(self.method.sample_with_noise, (None, 0, 0, 0))(weights, singly, keys, noise_keys)
        return jnp.clip((images[:, 0, :, :, 0].astype(jnp.float32) + 1) / 2, 0, 1)
