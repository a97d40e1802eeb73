"""Draws scattering centres, and the residual between two sets of them."""

import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm

from sarjax.canvas import colour_bar
from sarjax.physics.regions import target_side

RESIDUAL_RANGE_DB = 20
MARKER_COLOUR = "#ff3b30"


def mark_centres(axes: Axes, centres: Float[np.ndarray, "k 2"], amplitudes: Float[np.ndarray, " k"]) -> None:
    """A circle at each centre, with an area in proportion to its amplitude."""
    found = amplitudes > 0
    areas = 18 * amplitudes[found] / amplitudes.max(initial=1e-12)
    x, y = centres[found].T
    axes.scatter(x, y, s=areas, facecolors="none", edgecolors=MARKER_COLOUR, linewidths=0.7)


def zoom_to_target(axes: Axes, size: int, reach: float = 0.0) -> None:
    """Shows a little more than the target square, and at least `reach` pixels round the centre."""
    middle, reach = (size - 1) / 2, min(max(target_side(size) / 2, reach) + 4, size / 2)
    axes.set(xlim=(middle - reach, middle + reach), ylim=(middle + reach, middle - reach))


def show_residuals(panels: np.ndarray, residuals_db: Float[np.ndarray, "n h w"]) -> None:
    """One in each panel, with the scale beside the last."""
    norm = CenteredNorm(halfrange=RESIDUAL_RANGE_DB)
    for axes, image in zip(panels.flat, residuals_db, strict=True):
        axes.imshow(image, cmap="RdBu_r", interpolation="bilinear", interpolation_stage="data", norm=norm)
    colour_bar(axes, RESIDUAL_RANGE_DB, "{:+.0f} dB")
