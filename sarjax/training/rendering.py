"""Runs a method's `sample` and `layers` on any number of views, with one compilation."""

import collections
import functools
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from sarjax.methods.contract import Condition, GenerativeMethod, Trees
from sarjax.training.placement import fft_options

CHUNK = 16
THREADS = min(os.cpu_count() or 1, 4)  # on a CPU, a chunk keeps to about one core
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
        """Yields (n, H, W) arrays in order. The next few are drawn while the caller takes each."""
        count = len(views.label)
        seeds = np.array([seed, seed if noise_seed is None else noise_seed], np.uint32)

        def drawn(start: int) -> np.ndarray:
            rows = np.arange(start, start + CHUNK, dtype=np.int32)
            chosen = jax.tree.map(functools.partial(np.take, indices=rows, mode="clip"), views)
            return np.asarray(self._chunk(layer, weights, chosen, rows, seeds))[: count - start]

        if count:
            yield drawn(0)  # alone, since it compiles
        coming: collections.deque[Future[np.ndarray]] = collections.deque()
        with ThreadPoolExecutor(THREADS) as pool:
            for start in range(CHUNK, count, CHUNK):
                coming.append(pool.submit(drawn, start))
                if len(coming) > THREADS:
                    yield coming.popleft().result()
            yield from (chunk.result() for chunk in coming)

    def _draw(self, layer: str, weights: Trees, views: Condition, rows: Array, seeds: Array) -> Array:
        keys, noise_keys = (
            jax.vmap(jax.random.fold_in, (None, 0))(jax.random.key(seed), rows) for seed in seeds
        )
        singly = jax.tree.map(lambda column: column[:, None], views)
        if layer != CHIPS:
            return jax.vmap(self.method.layers, (None, 0, 0))(weights, singly, keys)[layer][:, 0]
        images = jax.vmap(self.method.sample_with_noise, (None, 0, 0, 0))(weights, singly, keys, noise_keys)
        return jnp.clip((images[:, 0, :, :, 0].astype(jnp.float32) + 1) / 2, 0, 1)
