"""A sheet of labelled chips beside their best matches."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float, Int
from matplotlib.figure import Figure

from sarjax import canvas

PAIRS = 4  # in a row
GROUPS = {"Typical": 2, "Closest calls": 1, "Least explained": 1}  # and the rows that each gets
CAPTION = "Each chip is followed by the model's mean image of the class and azimuth that it was given."

Images = Float[np.ndarray, "n h w"]


def chosen_rows(
    explained: Float[np.ndarray, " n"], margins: Float[np.ndarray, " n"]
) -> dict[str, np.ndarray]:
    """The chips of each group, none twice."""
    typical = np.linspace(0, len(explained) - 1, PAIRS * GROUPS["Typical"]).round().astype(int)
    shown: dict[int, str] = {}
    for group, order in zip(GROUPS, (typical, np.argsort(margins), np.argsort(explained)), strict=True):
        fresh = [row for row in dict.fromkeys(order.tolist()) if row not in shown]
        shown |= dict.fromkeys(fresh[: PAIRS * GROUPS[group]], group)
    return {
        group: np.array([row for row in shown if shown[row] == group])
        for group in dict.fromkeys(shown.values())
    }


@canvas.themed
def match_sheet(
    groups: dict[str, np.ndarray],
    pairs: Callable[[Int[np.ndarray, " k"]], tuple[Images, Images, Sequence[str]]],
) -> Figure:
    """`pairs` gives some rows' chips, their matches, and a few words on each."""
    lines = [
        (group, rows[i : i + PAIRS]) for group, rows in groups.items() for i in range(0, len(rows), PAIRS)
    ]
    figure, grid = canvas.panels([group for group, _ in lines], ["chip", "match"] * len(lines[0][1]))
    for axes, (_, rows) in zip(grid, lines, strict=True):
        for left, right, chip, match, words in zip(axes[::2], axes[1::2], *pairs(rows), strict=False):
            canvas.show_chip(left, chip)
            canvas.show_chip(right, match)
            canvas.tag(right, words)
    return figure
