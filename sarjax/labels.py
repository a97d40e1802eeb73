"""What a model reads in chips: from files or arrays, a block at a time, to a manifest."""

import copy
import dataclasses
import itertools
import logging
import math
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int
from ml_collections import ConfigDict

from sarjax.configs.loading import apply_overrides, flatten
from sarjax.data import spreadsheet
from sarjax.data.checks import check_conventions, check_depressions
from sarjax.data.chips import ESTIMATED, UNSURE, Chips
from sarjax.data.manifest import records_of, write_records
from sarjax.data.options import DataOptions, Preprocessing
from sarjax.data.preparation import prepare, prepare_arrays
from sarjax.data.reading import select
from sarjax.data.records import Record
from sarjax.errors import InputError
from sarjax.methods.contract import Labeller, Matches, Task
from sarjax.options import Changes, as_path, declared, read
from sarjax.physics.regions import centre_crop
from sarjax.progress import progress_bar

log = logging.getLogger(__name__)

BLOCK = 1024  # chips that are in memory at a time
CHECKED = 64  # of which this many are looked at for their shadows and centring
SPACING_TOLERANCE = 0.05  # by which the chips' pixels may differ in size from the model's

_FIELDS = {f"data.{name}" for name in (*declared(Preprocessing), "check_conventions")} - {"data.size"}

Reader = Callable[[Int[np.ndarray, " k"]], Chips]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Labels:
    """A row for each chip, in the order given. Margins are log odds."""

    classes: np.ndarray
    azimuths_deg: Float[np.ndarray, " n"]
    runners_up: np.ndarray  # the next best class; "" if the model has one class
    class_margins: Float[np.ndarray, " n"]  # over that class
    azimuth_margins: Float[np.ndarray, " n"]  # over the same class at a far azimuth
    explained: Float[np.ndarray, " n"]  # from 0 to 1, where the match leaves only speckle
    unexplained: Bool[np.ndarray, " n"]  # no class explains the chip, so its labels are only the least bad
    azimuth_sources: np.ndarray  # "estimated", or "unsure"
    depressions_deg: Float[np.ndarray, " n"]  # as stated or given; NaN if neither
    records: Sequence[Record]  # the chips as their source lists them
    read: Reader  # some of the chips again, by their rows

    def __len__(self) -> int:
        return len(self.classes)

    def __repr__(self) -> str:
        doubts = f"{self.unexplained.sum():,} unexplained, {np.sum(self.azimuth_sources == UNSURE):,} unsure"
        return f"Labels({len(self):,} chips in {len(set(self.classes))} classes, {doubts})"

    def save(self, path: str | os.PathLike) -> None:
        """Writes a manifest. Unexplained chips are marked as unused, so that nothing trains on them."""
        records = [
            record._replace(
                class_name=str(self.classes[row]),
                azimuth_deg=round(float(self.azimuths_deg[row]), 1),
                depression_deg=self.depressions_deg[row],
                split="unused" if self.unexplained[row] else _own_split(record),
                converted=True,
                azimuth_source=str(self.azimuth_sources[row]),
            )
            for row, record in enumerate(self.records)
        ]
        more = {
            "runner_up": [spreadsheet.text_cell(name) for name in self.runners_up],
            "class_margin": [f"{x:.1f}" if math.isfinite(x) else "" for x in self.class_margins],
            "azimuth_margin": [f"{x:.1f}" for x in self.azimuth_margins],
            "explained": [f"{x:.3f}" for x in self.explained],
            "unexplained": [str(bool(x)).lower() for x in self.unexplained],
        }
        write_records(as_path(path, "path"), records, "labels", more)


def _own_split(record: Record) -> str:
    """A chip that an earlier model set aside gets another chance."""
    return "" if (record.split, record.azimuth_source) == ("unused", UNSURE) else record.split


def label_chips(
    labeller: Labeller,
    task: Task,
    fitted: ConfigDict,
    source: Any,
    depression_deg: float | None,
    config: Changes,
) -> Labels:
    """See `Model.label`."""
    options = _options(fitted, task, config)
    records, reader = _opened(source, options, flatten(config))
    depressions = np.array([record.depression_deg for record in records])
    if (depression_deg := read(float | None, depression_deg, "depression_deg")) is not None:
        depressions[np.isnan(depressions)] = depression_deg
    check_depressions(depressions)
    _check(reader(np.arange(len(records))[:: math.ceil(len(records) / CHECKED)]), task, options)
    found = match_all(labeller, reader, depressions, resampled=options.resize)
    if np.mean(found.rescaled & found.unexplained) > 0.5:
        raise InputError(
            "the chips' speckle is not like that of the training chips, and no class explains most. "
            "If they were resized, resize them back: data.resize=true does so for whole chips"
        )
    if found.unexplained.mean() > 0.5:
        log.warning("No class explains most of the chips: are they other targets, or at another depression?")
    doubtful = found.doubtful | (task.sources_of(found.label) == UNSURE)
    names = np.array([*task.class_names, ""])
    return Labels(
        names[found.label],
        found.azimuth_deg,
        names[found.runner_up],
        found.class_margin,
        found.azimuth_margin,
        found.explained,
        found.unexplained,
        np.where(doubtful, UNSURE, ESTIMATED),
        depressions,
        records,
        reader,
    )


def match_all(
    labeller: Labeller,
    reader: Reader,
    depressions_deg: Float[np.ndarray, " n"],
    labels: Int[np.ndarray, " n"] | None = None,
    resampled: bool = False,
) -> Matches:
    """Takes chips of one depression together. Unless they were `resampled`, padding is cut off them again."""
    order, parts = [], []
    with progress_bar("Labelling", len(depressions_deg), "chip") as bar:
        for depression, block in _blocks(depressions_deg):
            chips = reader(block)
            sides = np.minimum(chips.file_sides + resampled * chips.images.shape[1], chips.images.shape[1])
            for side in np.unique(sides).tolist():
                rows, images = block[sides == side], centre_crop(chips[sides == side].images, side)
                parts.append(
                    labeller.match(images, depression, None if labels is None else labels[rows], resampled)
                )
                order.append(rows)
            bar.update(len(block))
    places = np.argsort(np.concatenate(order))
    return Matches._make(np.concatenate(column)[places] for column in zip(*parts, strict=True))


def _blocks(depressions_deg: Float[np.ndarray, " n"]) -> Iterator[tuple[float, Int[np.ndarray, " k"]]]:
    angles, groups = np.unique(np.round(depressions_deg), return_inverse=True)
    for group, angle in enumerate(angles.tolist()):
        rows = np.flatnonzero(groups == group)
        yield from zip(itertools.repeat(angle), np.array_split(rows, math.ceil(len(rows) / BLOCK)))


def _options(fitted: ConfigDict, task: Task, changes: Changes) -> DataOptions:
    """Files are read as the training chips were, but none is left out."""
    config = copy.deepcopy(fitted)
    config.data.update(classes=(), azimuth_list="")
    apply_overrides(config, changes)
    if others := flatten(changes).keys() - _FIELDS:
        raise InputError(f"{min(others)} has no part in labelling chips")
    return dataclasses.replace(DataOptions.of(config), size=task.image_size)


def _opened(source: Any, options: DataOptions, given: Changes) -> tuple[list[Record], Reader]:
    """The chips' records, and a way to read them at the model's size."""
    if isinstance(source, str | os.PathLike):
        records = select(source, options, unlabelled=True)
        return records, lambda rows: prepare([records[row] for row in rows], options, options.size or 0)
    if not isinstance(source, Chips):
        source = Chips(np.asarray(source)[None] if np.ndim(source) == 2 else source)
    if not len(source):
        raise InputError("there are no chips to label")
    source = dataclasses.replace(source, file_sides=np.full(len(source), min(source.images.shape[1:])))
    scaled = {name: "auto" for name in ("units", "scaling") if f"data.{name}" not in given}
    options = dataclasses.replace(options, classes=(), **scaled)  # type: ignore[arg-type]
    return records_of(source), lambda rows: prepare_arrays(source[rows], options)


def _check(some: Chips, task: Task, options: DataOptions) -> None:
    check_conventions(dataclasses.replace(some, azimuths_deg=np.full(len(some), np.nan)), options, "chips")
    if some.sensor and task.sensor:
        ours, theirs = ((x.range_spacing_m, x.cross_range_spacing_m) for x in (task.sensor, some.sensor))
        if not np.allclose(theirs, ours, rtol=SPACING_TOLERANCE):
            raise InputError(
                "the chips' pixels are {:.2f} × {:.2f} m, and the model's {:.2f} × {:.2f} m: "
                "resample them first".format(*theirs, *ours)
            )
