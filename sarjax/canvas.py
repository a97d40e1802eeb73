"""What every figure shares: the theme, a grid of chips, and a PNG that carries its own caption."""

import io
import itertools
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib.rcsetup
import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from sarjax.ownership import writing

INK, MUTED, RULE = "#1c2430", "#66707f", "#d9dde3"
UNSEEN = "#d9600b"  # marks azimuths that were not trained on
COLOURS = ("#1f66c1", "#c2357b", "#14866d", "#7a4fc4", "#a07d00", "#4aa3c7")  # one a method
DPI = 200
PANEL_INCHES = 256 / DPI  # a whole number of dots for each pixel of a 128 × 128 chip keeps speckle crisp
GAP_INCHES = 10 / DPI

_THEME = {
    "text.parse_math": False,  # a class may be called "$x"
    "text.usetex": False,
    "text.color": INK,
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
}

themed = matplotlib.rc_context(_THEME)  # type: ignore[arg-type]
"""Decorates each function that draws."""


class ShownFigure(Figure):
    """A figure that a notebook shows by itself, without pyplot."""

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png", dpi=DPI // 2)
        return png.getvalue()


def colours(*first: str) -> Iterator[str]:
    """The colours given, then those of the methods without end."""
    return itertools.chain(first, itertools.cycle(COLOURS))


def short(name: str, width: int = 20) -> str:
    """A name as one printable line that fits over a chip."""
    line = "".join(character if character.isprintable() else " " for character in name)
    return line if len(line) <= width else line[: width - 1] + "…"


@themed
def panels(rows: Sequence[str], columns: Sequence[str]) -> tuple[Figure, np.ndarray]:
    """A figure and its bare square axes, by row and column, with these headings."""
    width, height = (len(names) * (PANEL_INCHES + GAP_INCHES) - GAP_INCHES for names in (columns, rows))
    left, top = 0.3 * any(rows), 0.2 * any(columns)  # inches for the headings
    figure, gap = ShownFigure(figsize=(left + width, height + top), dpi=DPI), GAP_INCHES / PANEL_INCHES
    spacing = {"left": left / (left + width), "right": 1, "bottom": 0, "top": height / (height + top)}
    spacing |= {"wspace": gap, "hspace": gap}
    grid = figure.subplots(len(rows), len(columns), squeeze=False, gridspec_kw=spacing)
    for axes in grid.flat:
        axes.set_axis_off()
    for axes, name in zip(grid[0], columns, strict=True):
        axes.set_title(name, y=1, pad=4)
    for axes, name in zip(grid[:, 0], rows, strict=True):
        wrapped = textwrap.fill(name, 18)
        axes.text(
            -0.04, 0.5, wrapped, transform=axes.transAxes, rotation=90, ha="right", va="center", ma="center"
        )
    return figure, grid


def show_chip(axes: Axes, amplitude: Float[np.ndarray, "h w"], white: float = 1.0) -> None:
    axes.imshow(amplitude, cmap="gray", vmin=0, vmax=white, interpolation="nearest")


def eight_bit(amplitude: Float[np.ndarray, "h w"]) -> Image.Image:
    return Image.fromarray(np.round(255 * np.clip(amplitude, 0, 1)).astype(np.uint8))


def tag(axes: Axes, text: str) -> None:
    """A few words in a chip's lower left corner."""
    box = {"facecolor": "black", "alpha": 0.6, "linewidth": 0, "pad": 1.5}
    axes.text(0.035, 0.035, text, transform=axes.transAxes, color="white", size=6.5, va="bottom", bbox=box)


def colour_bar(axes: Axes, reach: float, spelling: str) -> None:
    """The scale, from -reach to reach, to the right of the image in `axes`."""
    bar = axes.figure.colorbar(axes.images[0], cax=axes.inset_axes((1.05, 0.04, 0.06, 0.92)))
    bar.set_ticks([-reach, 0, reach], labels=[spelling.format(-reach), "0", spelling.format(reach)], size=6.5)
    bar.ax.spines[:].set_visible(False)


class Plate(NamedTuple):
    """A figure of a report."""

    name: str  # of its file
    figure: Figure
    title: str
    caption: str


@themed
def save_figure(figure: Figure, path: Path, title: str, caption: str, note: str = "") -> None:
    """Writes a PNG with `note`, which says what the data are, printed under the drawing.

    The title and the caption go in the file's metadata, where the report finds them.
    """
    with warnings.catch_warnings(), writing(path, "figure") as scratch:
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        if note:
            wrapped = textwrap.fill(note, max(40, int(19 * figure.get_figwidth())))
            figure.text(0, -0.07 / figure.get_figheight(), wrapped, color=MUTED, size=6.5, va="top")
        metadata = {"Title": title, "Description": caption, "Software": None}
        figure.savefig(scratch, dpi=DPI, bbox_inches="tight", pad_inches=0.06, metadata=metadata)


def save_plates(folder: Path, plates: Iterable[Plate], note: str) -> None:
    for name, figure, title, caption in plates:
        save_figure(figure, folder / f"{name}.png", title, caption, note)
