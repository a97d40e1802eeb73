"""Real chips against generated ones: the main paper's figures 3 to 6, and Φ-GAN's 4."""

from collections.abc import Iterator, Mapping

import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from sarjax import canvas
from sarjax.canvas import Plate, panels, show_chip, tag, themed
from sarjax.evaluation.xfake import Explanation
from sarjax.physics.peaks import COUNT, find_peaks, residual_db, scattering_map
from sarjax.physics.regions import centre_crop, target_mask, target_side
from sarjax.reports.scatterers import mark_centres, show_residuals, zoom_to_target
from sarjax.reports.views import Views

Generated = Mapping[str, Float[np.ndarray, "n h w"]]  # by method, a chip for each view

REAL = "Real"
TARGET_COLOUR, BACKGROUND_COLOUR = "#ffb020", "#35c4e8"


def _chip_grid(views: Views, generated: Generated, headings: list[str]) -> tuple[Figure, np.ndarray]:
    sources = {REAL: views.real, **generated}
    figure, grid = panels(list(sources), headings)
    for row, chips in zip(grid, sources.values(), strict=True):
        for axes, chip in zip(row, chips, strict=True):
            show_chip(axes, chip)
    return figure, grid


@themed
def samples(views: Views, generated: Generated) -> Plate:
    """Figure 4."""
    figure, _ = _chip_grid(views, generated, views.headings())
    caption = (
        "Each column is one class at one azimuth. The views follow from the split: none is picked by eye."
        if any(views.headings())
        else "The chips have no labels, so those in a column show different views."
    )
    return Plate("samples", figure, "Real against generated", caption)


@themed
def sequence(views: Views, generated: Generated) -> Plate:
    """Figure 5."""
    figure, grid = _chip_grid(views, generated, [f"{azimuth:.0f}°" for azimuth in views.azimuths_deg])
    for column, axes in enumerate(grid[0]):
        tag(axes, f"{views.real_azimuths_deg[column]:.0f}°, {views.real_parts[column]}")
        if views.unseen[column]:
            axes.title.set(text=f"{axes.get_title()} unseen", color=canvas.UNSEEN, weight="bold")
    caption = (
        f"{views.classes[0]}, across the widest gap in its training azimuths. "
        "The top row holds the nearest real chips, each with its own azimuth."
    )
    return Plate("sequence", figure, "Through the gap", caption)


@themed
def scattering(views: Views, generated: Generated) -> Plate:
    """Figure 3a and 3b: each target's scattering centres, and the residual of eq. 47."""
    size = views.real.shape[-1]
    rows = [REAL, *(row for name in generated for row in (name, "Residual"))]
    figure, grid = panels(rows, views.headings())

    def show_centres(row: np.ndarray, chips: np.ndarray) -> np.ndarray:
        peaks = find_peaks(chips)
        for axes, chip, centres, amplitudes in zip(row, chips, *map(np.asarray, peaks), strict=True):
            show_chip(axes, chip)
            mark_centres(axes, centres, amplitudes)
        return np.asarray(scattering_map(peaks, size))

    real_maps = show_centres(grid[0], views.real)
    maps = [show_centres(row, chips) for row, chips in zip(grid[1::2], generated.values(), strict=True)]
    show_residuals(grid[2::2], np.concatenate([residual_db(each, real_maps) for each in maps]))
    for axes in grid.flat:
        zoom_to_target(axes, size)
    caption = (
        f"Circles mark the {COUNT} strongest peaks of each target. The residual compares the maps drawn from "
        "them: red where the generated chip scatters too much, blue where too little."
    )
    return Plate("scattering", figure, "Scattering centres", caption)


def _clutter_patch(size: int) -> tuple[slice, slice]:
    """The lower left corner: on the radar's side, so that no shadow falls in it."""
    side = (size - target_side(size)) // 2
    return slice(size - side, size), slice(0, side)


def _clutter(chips: np.ndarray) -> np.ndarray:
    return chips[:, ~target_mask(*chips.shape[1:])].ravel()


def _clutter_white(real: np.ndarray) -> float:
    """The amplitude to draw as white so that speckle shows, a whole number of 8-bit levels."""
    return float(max(np.ceil(255 * np.quantile(_clutter(real), 0.998)), 8) / 255)


def _histogram(axes: Axes, chips: np.ndarray, real: np.ndarray, colour: str) -> None:
    # Bins hold whole 8-bit levels. Otherwise those of a JPEG source would show as a comb.
    levels = 255 * _clutter_white(real)
    edges = (np.arange(0, levels + 1, np.ceil(levels / 40)) - 0.5) / 255
    real_share, share = (np.histogram(x, edges)[0] / x.size for x in (_clutter(real), _clutter(chips)))
    plot = axes.inset_axes((0.1, 0.16, 0.9, 0.8))
    plot.stairs(real_share, edges, fill=True, color=canvas.RULE)
    plot.stairs(share, edges, color=colour, linewidth=1.1)
    plot.set(yticks=[], xlim=(0, edges[-1]), ylim=(0, 1.6 * real_share.max() + 1e-3))
    plot.spines["left"].set_visible(False)
    plot.tick_params(labelsize=6, length=2, pad=1.5)
    plot.locator_params("x", nbins=3, prune="upper")
    moments = f"mean {_clutter(chips).mean():.3f}\ns.d. {_clutter(chips).std():.3f}"
    plot.text(1, 1, moments, transform=plot.transAxes, size=6, ha="right", va="top")


@themed
def background(views: Views, generated: Generated) -> Plate:
    """Figure 3c: patches of clutter, and the histogram of all background pixels."""
    sources, headings = {REAL: views.real, **generated}, views.headings()[:6]
    figure, grid = panels(list(sources), [*headings, "Amplitude"])
    patch, white = _clutter_patch(views.real.shape[-1]), _clutter_white(views.real)
    for row, chips, colour in zip(grid, sources.values(), canvas.colours(canvas.MUTED), strict=False):
        for axes, chip in zip(row[:-1], chips, strict=False):
            show_chip(axes, chip[patch], white)
        _histogram(row[-1], chips, views.real, colour)
    caption = (
        "The lower left corner of each chip, all brightened alike. The histograms are of every background "
        "pixel in the sample views, with the real one shaded."
    )
    return Plate("background", figure, "Background", caption)


def _frame(axes: Axes, left: float, top: float, side: int, colour: str, width: float) -> None:
    axes.add_patch(Rectangle((left - 0.5, top - 0.5), side, side, fill=False, color=colour, linewidth=width))


@themed
def close_ups(views: Views, generated: Generated) -> Plate:
    """Figure 6, for the first two views."""
    sources, size = {REAL: views.real, **generated}, views.real.shape[-1]
    columns = [heading for view in views.headings()[:2] for heading in (view, "Target", "Background")]
    figure, grid = panels(list(sources), columns)
    (rows, across), side, white = _clutter_patch(size), target_side(size), _clutter_white(views.real)
    for row, chips in zip(grid, sources.values(), strict=True):
        for (whole, target, clutter), chip in zip(row.reshape(-1, 3), chips, strict=False):
            show_chip(whole, chip)
            _frame(whole, (size - side) // 2, (size - side) // 2, side, TARGET_COLOUR, 0.7)
            _frame(whole, across.start, rows.start, across.stop, BACKGROUND_COLOUR, 0.7)
            show_chip(target, centre_crop(chip[None], side)[0])
            _frame(target, 0, 0, side, TARGET_COLOUR, 2)
            show_chip(clutter, chip[rows, across], white)
            _frame(clutter, 0, 0, across.stop, BACKGROUND_COLOUR, 2)
    caption = (
        "The target square and a patch of clutter, enlarged. The clutter is brightened, all of it alike."
    )
    return Plate("close-ups", figure, "Close-ups", caption)


@themed
def counterfactuals(name: str, views: Views, explanation: Explanation) -> Plate:
    """Φ-GAN's figure 4: what an X-Fake-style explainer finds missing in generated chips."""
    figure, grid = panels([REAL, name, "Counterfactual", "Difference"], views.headings())
    real = centre_crop(views.real, explanation.images.shape[-1])
    reach = max(float(np.abs(explanation.differences).max()), 0.1)
    for view, (truth, before, after, difference) in enumerate(grid.T):
        show_chip(truth, real[view])
        show_chip(before, explanation.images[view])
        show_chip(after, explanation.counterfactuals[view])
        for axes, assessed in ((before, explanation.before), (after, explanation.after)):
            tag(axes, f"p {assessed['probability'][view]:.2f}, u {assessed['uncertainty'][view]:.2f}")
        difference.imshow(explanation.differences[view], cmap="RdBu_r", vmin=-reach, vmax=reach)
    canvas.colour_bar(grid[-1, -1], reach, "{:+.2f}")
    caption = (
        "Each generated chip is changed a little, towards one whose class and azimuth a Bayesian classifier "
        "is sure of. Red is scattering that was added, blue scattering that was taken away. "
        "p is the probability of the right class, and u the uncertainty."
    )
    return Plate("counterfactuals", figure, "X-Fake-style counterfactuals", caption)


def plates(
    views: Views, generated: Generated, through_gap: Views | None, in_gap: Generated
) -> Iterator[Plate]:
    """The main paper's figures, for one method or several."""
    for draw in (samples, scattering, background, close_ups):
        yield draw(views, generated)
    if through_gap:
        yield sequence(through_gap, in_gap)
