"""A trained generator, as users hold it."""

import logging
import numbers
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from sarjax.data.chips import Chips
from sarjax.data.names import find_class
from sarjax.errors import InputError
from sarjax.experiments.settings import from_stored
from sarjax.methods.contract import Condition, Task, Trees
from sarjax.methods.registry import build_method
from sarjax.physics.sensor import Sensor
from sarjax.training.checkpoints import Checkpoints
from sarjax.training.placement import use_compilation_cache
from sarjax.training.rendering import CHIPS, Renderer

log = logging.getLogger(__name__)

Names = str | Sequence[str] | np.ndarray


def stored_task(about: Mapping[str, Any]) -> Task:
    task = about["task"]
    return Task(**task | {"sensor": task["sensor"] and Sensor(**task["sensor"])})


class Model:
    """Makes chips of the classes that it was trained on, at any azimuth. `sarjax.load` builds one."""

    def __init__(self, step: int, about: Mapping[str, Any], weights: Trees) -> None:
        self.step, self.about = step, about
        self.config = from_stored(about["config"])
        self.task = stored_task(about)
        self.method = build_method(self.config, self.task)
        self.weights = jax.device_put(weights)
        self._renderer = Renderer(self.method)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.task.class_names

    @property
    def layers(self) -> tuple[str, ...]:
        """What `layer` may name: "chips", and any maps that the method has behind them."""
        return (CHIPS, *self._renderer.layer_names(self.weights))

    def generate(
        self,
        classes: Names,
        azimuths_deg: ArrayLike,
        seed: int = 0,
        *,
        depression_deg: float | None = None,
        layer: str = CHIPS,
    ) -> np.ndarray:
        """Every class at every azimuth, class by class, as float32 (N, H, W) in [0, 1]."""
        self.check_depression(depression_deg)
        return self.render(*every_view(classes, azimuths_deg), depression_deg, seed, layer=layer)

    def render(
        self,
        classes: Names,
        azimuths_deg: ArrayLike,
        depressions_deg: ArrayLike | None = None,
        seed: int = 0,
        *,
        layer: str = CHIPS,
    ) -> np.ndarray:
        """One chip for each row of the arguments, each from its own noise."""
        parts = [
            chips.images for chips in self.stream(classes, azimuths_deg, depressions_deg, seed, layer=layer)
        ]
        return np.concatenate(
            parts or [np.empty((0, self.task.image_size, self.task.image_size), np.float32)]
        )

    def stream(
        self,
        classes: Names,
        azimuths_deg: ArrayLike,
        depressions_deg: ArrayLike | None = None,
        seed: int = 0,
        *,
        layer: str = CHIPS,
    ) -> Iterator[Chips]:
        """The chips of `render`, labelled, a few at a time."""
        if not isinstance(seed, numbers.Integral) or not 0 <= seed < 2**32:
            raise InputError(f"the seed must be a whole number from 0 to 2³² - 1, not {seed!r}")
        if layer != CHIPS and layer not in self.layers:
            raise InputError(
                f"{self.config.method} has no layer {layer!r}: choose from {', '.join(self.layers)}"
            )
        labels, azimuths, depressions = self._rows(classes, azimuths_deg, depressions_deg)
        task, start = self.task, 0
        for images in self._renderer.chunks(
            self.weights, _condition(labels, azimuths, depressions), seed, layer
        ):
            rows, blank = slice(start, start + len(images)), np.full(len(images), "")
            columns = np.array(self.classes)[labels[rows]], azimuths[rows], depressions[rows], blank, blank
            yield Chips(images, *columns, task.scaling, task.sensor, task.azimuth_period_deg, task.simulated)
            start = rows.stop

    def check_depression(self, depression_deg: float | None) -> None:
        """Refuses a depression that the method would ignore."""
        if depression_deg is not None and not self.method.follows_depression:
            raise InputError(f"{self.config.method} cannot change the depression; scatter3d can")

    def views(
        self, classes: Names, azimuths_deg: ArrayLike, depressions_deg: ArrayLike | None = None
    ) -> Condition:
        """Rows of names and angles, checked, as the method takes them."""
        return _condition(*self._rows(classes, azimuths_deg, depressions_deg))

    def _rows(
        self, classes: Names, azimuths_deg: ArrayLike, depressions_deg: ArrayLike | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        asked, rows = np.unique(np.asarray(classes, str).ravel(), return_inverse=True)
        known = [self.classes.index(find_class(str(name), self.classes)) for name in asked]
        labels, azimuths = np.array(known, np.int32)[rows], _angles(azimuths_deg)
        if len(labels) != len(azimuths):
            raise InputError(f"there are {len(labels)} classes for {len(azimuths)} azimuths")
        if not np.isfinite(azimuths).all():
            raise InputError("an azimuth is NaN or infinite")
        depressions = _angles(np.nan if depressions_deg is None else depressions_deg)
        if len(depressions) not in (1, len(azimuths)):
            raise InputError("give one depression, or one for each azimuth")
        # A method that cannot change the depression labels its chips with the one that it learnt.
        followed = ~np.isnan(depressions) & self.method.follows_depression
        if (impossible := followed & ~((depressions > 0) & (depressions < 90))).any():
            raise InputError(
                f"the depression must be above 0° and below 90°, not {depressions[impossible][0]:g}"
            )
        depressions = np.where(followed, depressions, self.task.usual_depressions(labels))
        return labels, azimuths % 360, depressions


def _angles(values: ArrayLike) -> np.ndarray:
    try:
        return np.asarray(values, float).ravel()
    except (TypeError, ValueError):
        raise InputError(f"angles must be numbers of degrees, not {values!r}") from None


def _condition(labels: np.ndarray, azimuths: np.ndarray, depressions: np.ndarray) -> Condition:
    return Condition(labels, azimuths.astype(np.float32), depressions.astype(np.float32))  # type: ignore[arg-type]


def every_view(classes: Names, azimuths_deg: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Rows for every class at every azimuth, class by class."""
    names, azimuths = np.asarray(classes, str).ravel(), _angles(azimuths_deg)
    return np.repeat(names, len(azimuths)), np.tile(azimuths, len(names))


def load(workdir: str | Path, step: int | None = None) -> Model:
    """The generator of a run's newest intact checkpoint, or of `step`. It needs no training data."""
    checkpoints = Checkpoints(Path(workdir).expanduser())
    if not (steps := checkpoints.steps()):
        raise InputError(f"{workdir} is not the work folder of a trained run: it has no checkpoint")
    if step is not None and step not in steps:
        raise InputError(f"{workdir} has no checkpoint {step}: choose from {', '.join(map(str, steps))}")
    use_compilation_cache()
    found, weights = checkpoints.newest_intact(checkpoints.weights, steps if step is None else [step])
    model = Model(found, checkpoints.about(found), weights)
    if step is None and found < model.method.steps:
        log.warning(
            "%s is unfinished, at step %d of %d. The command that began it carries on.",
            workdir,
            found,
            model.method.steps,
        )
    return model
