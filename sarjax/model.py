"""A trained generator, as users hold it."""

import functools
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from sarjax.configs.stored import stored_run
from sarjax.data.checks import check_depressions
from sarjax.data.chips import Chips, column, listed
from sarjax.data.names import find_class
from sarjax.errors import InputError
from sarjax.labels import Labels, label_chips
from sarjax.methods.contract import Columns, Condition, Labeller, Trees
from sarjax.methods.registry import build_method
from sarjax.options import Changes, Seed, as_path, one_of, read
from sarjax.training.checkpoints import Checkpoints
from sarjax.training.placement import use_compilation_cache
from sarjax.training.rendering import CHIPS, Renderer
from sarjax.training.workdir import copy_run

log = logging.getLogger(__name__)

_SUPPORT_ROWS = 8192  # at a time, since each is compared with every training view

Names = str | Sequence[str] | np.ndarray


class Model:
    """Makes chips of the classes that it was trained on, at any azimuth. `sarjax.fit` and `load` give one."""

    scratch: Any = None  # keeps a temporary work folder for as long as the model lives

    def __init__(self, workdir: Path, step: int, about: Mapping[str, Any], weights: Trees) -> None:
        self.workdir, self.step, self.about = workdir, step, about
        self.recipe, self.task = stored_run(about, workdir)
        self.config, self.classes = self.recipe.config, self.task.class_names
        self.method = build_method(self.config, self.task)
        self.kimg = step * self.method.batch_size / 1000
        self.weights = jax.device_put(weights)
        self._renderer = Renderer(self.method)

    def __repr__(self) -> str:
        side = self.task.image_size
        return f"Model({self.config.method}, {self.kimg:g} kimg, {side}×{side}, {listed(self.classes)})"

    @functools.cached_property
    def layers(self) -> tuple[str, ...]:
        """What `layer` may name: "chips", and any maps that the method has behind them."""
        return (CHIPS, *self._renderer.layer_names(self.weights))

    def generate(
        self,
        classes: Names,
        azimuths_deg: ArrayLike,
        seed: int = 0,
        *,
        depression_deg: ArrayLike | None = None,
        layer: str = CHIPS,
    ) -> np.ndarray:
        """Every class at every azimuth, class by class, as float32 (N, H, W) in [0, 1]."""
        self.check_depression(depression_deg)
        return self.render(*every_view(classes, azimuths_deg), depression_deg, seed, layer=layer)

    def render(
        self,
        classes: Names,
        azimuths_deg: ArrayLike,
        depression_deg: ArrayLike | None = None,
        seed: int = 0,
        *,
        layer: str = CHIPS,
        noise_seed: int | None = None,
    ) -> np.ndarray:
        """One chip for each row of the arguments, each from its own noise. One depression may serve all.

        With a `noise_seed`, that draws the speckle or the layer noise, and `seed` draws only z.
        """
        stream = self.stream(classes, azimuths_deg, depression_deg, seed, layer=layer, noise_seed=noise_seed)
        parts = [chips.images for chips in stream]
        return np.concatenate(parts or [np.empty((0, *2 * [self.task.image_size]), np.float32)])

    def stream(
        self,
        classes: Names,
        azimuths_deg: ArrayLike,
        depression_deg: ArrayLike | None = None,
        seed: int = 0,
        *,
        layer: str = CHIPS,
        noise_seed: int | None = None,
    ) -> Iterator[Chips]:
        """The chips of `render`, labelled, a few at a time."""
        seed, noise_seed = read(Seed, seed, "seed"), read(Seed | None, noise_seed, "noise_seed")
        if noise_seed is not None and not (self.method.separates_noise and layer == CHIPS):
            raise InputError(f"{self.config.method} cannot draw the noise of its {layer} by itself")
        layer = layer if layer == CHIPS else one_of("layer", layer, self.layers)
        labels, azimuths, depressions = views = self._views(classes, azimuths_deg, depression_deg)
        facts = {
            name: getattr(self.task, name)
            for name in ("scaling", "sensor", "azimuth_period_deg", "simulated")
        }
        start = 0
        for images in self._renderer.chunks(self.weights, _condition(*views), seed, layer, noise_seed):
            rows, sides = slice(start, start + len(images)), np.full(len(images), images.shape[1])
            names = np.array(self.classes)[labels[rows]]
            own: dict[str, Any] = {"file_sides": sides, "azimuth_sources": self.task.sources_of(labels[rows])}
            yield Chips(images, names, azimuths[rows], depressions[rows], **own, **facts)
            start = rows.stop

    def label(
        self,
        chips: Chips | ArrayLike | str | os.PathLike,
        depression_deg: float | None = None,
        config: Changes | None = None,
    ) -> Labels:
        """The class and azimuth of each chip, and how sure they are. Labels that the chips have play no part.

        Args:
            chips: images of shape (N, H, W), `Chips`, or the path of anything that `read_chips` reads.
            depression_deg: for chips that state none; by default, that of the training chips.
            config: how the chips are read, where it is not as in the fit, such as {"data.shadow": "left"}.
        """
        return label_chips(self._labeller, self.task, self.config, chips, depression_deg, config or {})

    @functools.cached_property
    def _labeller(self) -> Labeller:
        return self.method.labeller(self.weights)

    def scatterers(self, name: str) -> Columns:
        """One class's scatterers as columns in metres, dB and degrees, strongest first."""
        return self.method.scatterers(self.weights, self._label(name))

    def confidence(
        self, classes: Names, azimuths_deg: ArrayLike, *, depression_deg: ArrayLike | None = None
    ) -> np.ndarray:
        """How well the training views support each chip that `generate` makes of these, from 0 to 1."""
        return self.support(*every_view(classes, azimuths_deg), depression_deg)

    def support(
        self, classes: Names, azimuths_deg: ArrayLike, depression_deg: ArrayLike | None = None
    ) -> np.ndarray:
        """`confidence` for each row of the arguments, as `render` takes them."""
        views = _condition(*self._views(classes, azimuths_deg, depression_deg))
        confidence = jax.jit(self.method.confidence)
        starts = range(0, max(len(views.label), 1), _SUPPORT_ROWS)
        blocks = (
            Condition._make(column[start : start + _SUPPORT_ROWS] for column in views) for start in starts
        )
        return np.concatenate([confidence(self.weights, block) for block in blocks])

    def save(self, folder: str | os.PathLike) -> None:
        """Writes a work folder with this checkpoint alone, which `sarjax.load` and every command take."""
        copy_run(self.workdir, self.step, as_path(folder, "folder"))

    def check_depression(self, depression_deg: ArrayLike | None) -> None:
        """Refuses a depression that the method would ignore."""
        if depression_deg is not None and not self.method.follows_depression:
            raise InputError(f"{self.config.method} cannot change the depression")

    def _label(self, name: str) -> int:
        return self.classes.index(find_class(str(name), self.classes))

    def _views(
        self, classes: Names, azimuths_deg: ArrayLike, depression_deg: ArrayLike | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        asked, rows = np.unique(column(classes, str, "classes"), return_inverse=True)
        known = [self._label(name) for name in asked]
        labels, azimuths = np.array(known, np.int32)[rows], column(azimuths_deg, float, "azimuths_deg")
        if len(labels) != len(azimuths):
            raise InputError(f"there are {len(labels)} classes for {len(azimuths)} azimuths")
        if np.isnan(azimuths).any():
            raise InputError("an azimuth is NaN")
        stated = column(depression_deg, float, "depression_deg")
        if len(stated) not in (1, len(azimuths)):
            raise InputError(f"give one depression, or one for each of the {len(azimuths)} chips")
        # A method that cannot change the depression labels its chips with the one that it learnt.
        followed = ~np.isnan(stated) & self.method.follows_depression
        check_depressions(stated[followed])
        return labels, azimuths % 360, np.where(followed, stated, self.task.usual_depressions(labels))


def _condition(labels: np.ndarray, azimuths: np.ndarray, depressions: np.ndarray) -> Condition:
    return Condition(labels, azimuths.astype(np.float32), depressions.astype(np.float32))  # type: ignore[arg-type]


def every_view(classes: Names, azimuths_deg: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Rows for every class at every azimuth, class by class."""
    names, azimuths = column(classes, str, "classes"), column(azimuths_deg, float, "azimuths_deg")
    return np.repeat(names, len(azimuths)), np.tile(azimuths, len(names))


def load(workdir: str | os.PathLike, step: int | None = None) -> Model:
    """The generator of a run's newest intact checkpoint, or of `step`. It needs no training data."""
    checkpoints = Checkpoints(folder := as_path(workdir, "workdir"))
    if not (steps := checkpoints.steps()):
        raise InputError(f"{workdir} is not the work folder of a trained run: it has no checkpoint")
    if step is not None and step not in steps:
        raise InputError(f"{workdir} has no checkpoint {step!r}: choose from {', '.join(map(str, steps))}")
    use_compilation_cache()
    found, weights = checkpoints.newest_intact(checkpoints.weights, steps if step is None else [step])
    model = Model(folder.resolve(), found, checkpoints.about(found), weights)
    if step is None and found < (steps_in_all := model.method.steps):
        log.warning(
            "%s is unfinished, at step %d of %d. Its command carries on.", workdir, found, steps_in_all
        )
    return model


def history(workdir: Path, most: int = 6) -> Iterator[tuple[float, Any]]:
    """The kimg and the `render` of checkpoints that are spread evenly over a run."""
    steps = Checkpoints(workdir).steps()
    for index in np.unique(np.linspace(0, len(steps) - 1, most).round().astype(int)):
        yield (model := load(workdir, steps[index])).kimg, model.render
