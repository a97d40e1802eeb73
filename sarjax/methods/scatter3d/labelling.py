"""Reads the class and azimuth of chips with fitted bodies, and says how well they explain each."""

import functools
import math
import os
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from sarjax.errors import InputError
from sarjax.methods.contract import Condition, Labeller, Matches, Trees
from sarjax.methods.scatter3d import body as bodies
from sarjax.methods.scatter3d import clutter, search
from sarjax.methods.scatter3d.imaging import Imaging, row_of
from sarjax.methods.scatter3d.likelihood import FISHER, Echo
from sarjax.physics import scene, speckle
from sarjax.physics.gaussians import blur_matrix
from sarjax.physics.tone import Tone, fit_tone

CHUNK = 16  # chips that are searched at a time
MOST_THREADS = 8
CANDIDATES = 6  # poses that are refined for each
GAIN_SPREAD = 0.5  # of the log of a target's power, at a depression that was trained on
SMOOTHING = 1.0  # pixels: σ of the blur that leaves a residual's structure, and little of its speckle
LEAST_EXPLAINED = 0.2, 0.42  # of a chip of the right class, from a view with no support and with all
UNLIKE = 0.12  # chips whose clutter's contrast differs by this share were processed in another way

_ONE_CORE = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner", "xla_cpu_multi_thread_eigen": False}


class BodyLabeller(Labeller):
    """It keeps the templates of the last side and depression that it met."""

    def __init__(self, method: Imaging, weights: Trees) -> None:
        self.method, self.weights = method, weights
        self.tone, grain = Tone(**weights["survey"]["tone"]), speckle.Grain(**weights["survey"]["grain"])
        self.bank = functools.lru_cache(1)(functools.partial(jax.jit(self._bank, static_argnums=1), weights))
        self.search = jax.jit(self._search, compiler_options=_ONE_CORE)
        self.speckle_left = FISHER * speckle.blurred_share(grain, SMOOTHING)

    def match(
        self,
        images: Float[np.ndarray, "n s s"],
        depression_deg: float,
        labels: Int[np.ndarray, " n"] | None = None,
        resampled: bool = False,
    ) -> Matches:
        size, reach = images.shape[1], self.method.task.target_reach
        if size < min(max(2 * reach, 16), self.method.size):
            raise InputError(
                f"chips of {size} pixels cannot hold targets that are {2 * reach:.0f} long: "
                "if they were shrunk, data.resize=true enlarges them again"
            )
        tone, white = self._exposure(images, resampled)
        *bank, support = self.bank(size, math.nan if math.isnan(depression_deg) else depression_deg)

        def searched(start: int) -> tuple[np.ndarray, ...]:
            rows = np.arange(start, start + CHUNK).clip(max=len(images) - 1)
            pixels = np.minimum(images[rows] / np.float32(white), 1)
            return jax.device_get(self.search(*bank, tone, pixels, None if labels is None else labels[rows]))

        parts = [searched(0)]  # alone, since it compiles
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:  # one search uses one core
            parts += pool.map(searched, range(CHUNK, len(images), CHUNK))
        label, azimuth, *rest, explained = (
            np.concatenate(x)[: len(images)] for x in zip(*parts, strict=True)
        )
        supported = np.asarray(support)[label, (azimuth // search.STEP_DEG).astype(int) % support.shape[1]]
        least = np.interp(supported, (0, 1), LEAST_EXPLAINED)
        rescaled = np.full(len(images), tone is not self.tone)
        return Matches._make([label, azimuth, *rest, explained, ~(explained >= least), rescaled])

    def _window(self, size: int) -> tuple[slice, slice]:
        """Where scatterers show, and the shadow behind them, in whole cells."""
        side = min(self.method.side, size)
        left = (size - side) // 2
        rows, columns = (length - length % search.CELL for length in (size - left, side))
        return np.s_[:rows, left : left + columns]

    def _exposure(self, images: Float[np.ndarray, "n s s"], resampled: bool) -> tuple[Tone, float]:
        """The chips' tone curve, the model's unless their clutter says otherwise, and their white."""
        some = images[:: math.ceil(len(images) / clutter.POOLED_CHIPS)]
        ground = self.method.open_ground(images.shape[1])
        white = self.method.task.white if some.max() < 2 * self.method.task.white else 1.0
        pixels = np.minimum(some[:, ground] / white, 1)
        shown = np.asarray(self.tone.black) + (1 - np.asarray(self.tone.black)) * pixels
        contrast = np.median(shown.std(1) / (shown.mean(1) + 1e-9))
        texture = np.median(self.weights["survey"]["texture"]["mean"])
        if resampled or abs(contrast / float(speckle.contrast(self.tone, texture)) - 1) < UNLIKE:
            return self.tone, white
        return jax.jit(fit_tone)(pixels[:, ::7]), white

    def _bank(
        self, weights: Trees, size: int, depression_deg: Array
    ) -> tuple[search.Templates, Array, Array]:
        """The templates, their coarse form, and how well the training views support each."""
        method, margin = self.method, 2 * (search.REACH + 1)
        rows, columns = (slice(part.start, part.stop + margin) for part in self._window(size))

        def maps(view: Condition) -> Array:
            body = row_of(weights["bodies"], view.label)
            shown = method.render(body, view, method.usual_nuisances(weights, view), size + margin)
            return bodies.calibration(body) * jnp.stack([shown.target, shown.clutter])[:, rows, columns]

        turn = np.arange(0, method.task.azimuth_period_deg, search.STEP_DEG)
        labels, azimuths = jnp.meshgrid(jnp.arange(method.classes), turn, indexing="ij")
        views = method.complete(Condition(labels, azimuths, jnp.full(labels.shape, depression_deg)))
        gain = method.ground_gain(views).mean()
        templates = search.Templates(
            jax.lax.map(functools.partial(jax.lax.map, maps), views),
            jnp.hypot(GAIN_SPREAD, scene.GROUND_GAIN_DOUBT * gain),
        )
        support = method.confidence(weights, jax.tree.map(jnp.ravel, views)).reshape(labels.shape)
        return templates, search.coarse_templates(templates), support

    def _search(
        self,
        templates: search.Templates,
        coarse: Array,
        tone: Tone,
        pixels: Float[Array, "n s s"],
        labels: Int[Array, " n"] | None,
    ) -> tuple[Array, ...]:
        size, classes = pixels.shape[1], jnp.arange(self.method.classes)
        levels = tone.level(jnp.mean(pixels, (1, 2), where=self.method.open_ground(size)))
        echoes = jax.vmap(Echo.of, (0, None, 0))(pixels[:, *self._window(size)], tone, levels)
        misfits, poses = search.coarse_search(echoes, coarse, templates)
        if labels is not None:
            misfits = jnp.where((labels[:, None] == classes)[..., None], misfits, jnp.inf)
        count = min(CANDIDATES, 2 * len(classes)) if labels is None else 1

        def read(chip: tuple[Echo, Array, Array]) -> tuple[Array, ...]:
            echo, misfits, poses = chip
            misfits, poses = search.refine_best(echo, templates, misfits, poses, count)
            label, peak = jnp.divmod(misfits.argmin(), 2)
            best, pose = misfits[label, peak], poses[label, peak]
            others = jnp.where(classes == label, jnp.inf, misfits.min(1))
            runner_up = jnp.where(jnp.isfinite(others.min()), others.argmin(), -1)
            margins = (jnp.array([others.min(), misfits[label, 1 - peak]]) - best) / search.OVERCOUNT
            azimuth = pose[0] * search.STEP_DEG % self.method.task.azimuth_period_deg
            return label, azimuth, runner_up, *margins, self._explained(echo, templates.at(label, pose)[0])

        return jax.lax.map(read, (echoes, misfits, poses))

    def _explained(self, echo: Echo, scale: search.Window) -> Float[Array, ""]:
        """The share of the smoothed residual on the target and its shadow that is mere speckle."""
        rows, columns = (blur_matrix(side, SMOOTHING) for side in scale.shape)
        weight = jnp.minimum(jnp.abs(jnp.log(scale)), 1) ** 2
        left = jnp.sum(weight * jnp.square(rows @ echo.pull(scale) @ columns.T)) / weight.sum()
        return jnp.minimum(self.speckle_left / left, 1)
