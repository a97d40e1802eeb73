"""The scattering centres of any chip on disk, as arrays, a CSV and a figure."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from matplotlib.figure import Figure
from ml_collections import ConfigDict

from sarjax import canvas
from sarjax.auxiliary.hqs import SMALLEST_SIDE, find_scatterers
from sarjax.data.framing import centre_square
from sarjax.data.pixels import read_pixels
from sarjax.data.reading import read_image
from sarjax.errors import InputError
from sarjax.ownership import check_replaceable, write_text, writing
from sarjax.physics.peaks import COUNT, Peaks, find_peaks, residual_db, scattering_map
from sarjax.physics.sensor import Sensor
from sarjax.reports.scatterers import mark_centres, show_residuals, zoom_to_target
from sarjax.reports.table import csv_text


@dataclasses.dataclass(frozen=True, eq=False)
class Extraction:
    """A chip's scattering centres, strongest first."""

    name: str
    chip: Float[np.ndarray, "size size"]  # the central square, in [0, 1]
    x: Int[np.ndarray, " k"]  # column of `chip`
    y: Int[np.ndarray, " k"]  # row of `chip`
    amplitude: Float[np.ndarray, " k"]  # unclipped, in [0, 1]; from HQS on a complex chip, in its units
    map: Float[np.ndarray, "size size"]  # eq. 46
    sensor: Sensor | None

    def residual_db(self, reference: "Extraction") -> Float[np.ndarray, "size size"]:
        """Eq. 47. Positive where this chip scatters more than `reference`."""
        if self.map.shape != reference.map.shape:
            sizes = f"{self.name} is {len(self.map)} pixels wide and {reference.name} {len(reference.map)}"
            raise InputError(f"{sizes}: set the size to the smaller")
        return np.asarray(residual_db(self.map, reference.map))


def extract(
    path: str | Path,
    *,
    hqs: ConfigDict | None = None,
    count: int = COUNT,
    size: int = 128,
    scaling: str = "auto",
    units: str = "auto",
) -> Extraction:
    """Reads one chip of any format, which needs no labels, and finds its centres.

    Args:
        path: the chip.
        hqs: `sarjax.configs.baselines.hqs_config()` for Φ-GAN's point scatterers, which uses the phase
            where the file has it. With None, the centres are the main paper's peaks (eq. 45).
        count: the most peaks to keep. HQS keeps whatever is over its threshold.
        size: a larger chip is cropped to this side.
        scaling: of the chip that is shown, as for `sarjax.read_chips`. Centres are found before it.
        units: of the numbers in the file, as for `sarjax.read_chips`.
    """
    values = read_pixels(str(Path(path).expanduser().absolute())).values
    side = min(size, *values.shape)
    if side < SMALLEST_SIDE:
        raise InputError(f"{path}: {side} pixels a side is too few; at least {SMALLEST_SIDE} are needed")
    if not 1 <= count <= side**2:
        raise InputError(f"count is {count}, and must be from 1 to the number of pixels")
    chips = read_image(path, side, scaling=scaling, units=units)
    scaled = chips.scaling in ("as-is", "signed") or values.dtype == np.uint8
    linear = (chips if scaled else read_image(path, side, scaling="linear", units=units)).images  # unclipped
    if hqs is None:
        centres, heights = (np.asarray(column[0]) for column in find_peaks(linear, count))
        (x, y), heights = centres[heights > 0].T.astype(int), heights[heights > 0]
        strengths = heights
    else:
        field = centre_square(values, side) if np.iscomplexobj(values) else linear[0]
        x, y, strengths, _ = find_scatterers(field[None], hqs, chips.sensor)[0]
        heights = chips.images[0, y, x]
    peaks = Peaks(np.stack([x, y], axis=-1).astype(np.float32), heights)  # type: ignore[arg-type]
    blobs = np.asarray(scattering_map(peaks, side))
    return Extraction(Path(path).name, chips.images[0], x, y, strengths, blobs, chips.sensor)


def _csv(found: Extraction) -> str:
    level_db = 20 * np.log10(np.maximum(found.amplitude / found.amplitude.max(initial=1e-30), 1e-10))
    columns = {"x": found.x, "y": found.y, "amplitude": found.amplitude, "level_db": level_db}
    if found.sensor:
        middle = (len(found.chip) - 1) / 2
        columns["cross_range_m"] = (found.x - middle) * found.sensor.cross_range_spacing_m
        columns["range_m"] = (middle - found.y) * found.sensor.range_spacing_m
    rows = ([f"{value:.5g}" for value in row] for row in zip(*columns.values(), strict=True))
    return csv_text([columns, *rows])


@canvas.themed
def _figure(found: Extraction, against: Extraction | None) -> Figure:
    shown = [against, found] if against else [found]
    columns = ["Chip", "Centres", "Map", *(["Residual"] if against else [])]
    figure, grid = canvas.panels([canvas.short(each.name, 18) for each in shown], columns)
    for row, each in zip(grid, shown, strict=True):
        for axes, image in zip(row, (each.chip, each.chip, each.map), strict=False):
            canvas.show_chip(axes, image)
        mark_centres(row[1], np.stack([each.x, each.y], axis=-1), each.amplitude)
        canvas.tag(row[1], f"{len(each.x)} found")
    if against:
        show_residuals(grid[-1, -1:], found.residual_db(against)[None])
    side = len(found.chip)
    positions = np.concatenate([coordinate for each in shown for coordinate in (each.x, each.y)])
    for axes in grid[:, 1:].flat:
        zoom_to_target(axes, side, np.abs(positions - (side - 1) / 2).max(initial=0))
    return figure


def write_extractions(
    folder: Path, found: Sequence[Extraction], against: Extraction | None = None
) -> list[Path]:
    """NAME.centres.csv and NAME.centres.png for each chip, and with `against` NAME.residual.npy.

    Returns the CSV files. Chips that share a name are numbered.
    """
    residuals = [each.residual_db(against) if against else None for each in found]
    names = [each.name for each in found]
    stems = [f"{number}-{name}" if names.count(name) > 1 else name for number, name in enumerate(names, 1)]
    for stem in stems:
        check_replaceable(folder / f"{stem}.centres.csv", "table")
        check_replaceable(folder / f"{stem}.centres.png", "figure")
    for stem, each, residual in zip(stems, found, residuals, strict=True):
        write_text(folder / f"{stem}.centres.csv", _csv(each), "table")
        figure = _figure(each, against)
        canvas.save_figure(figure, folder / f"{stem}.centres.png", "Scattering centres", each.name)
        if residual is not None:
            with writing(folder / f"{stem}.residual.npy", "table") as scratch:
                np.save(scratch, residual)
    return [folder / f"{stem}.centres.csv" for stem in stems]
