"""A run's dozen chips in one lossless PNG, from which methods are compared without their checkpoints."""

from pathlib import Path

import numpy as np
from jaxtyping import Float
from PIL import Image

from sarjax.canvas import eight_bit
from sarjax.data.chips import Split
from sarjax.evaluation.comparison import Render
from sarjax.ownership import writing
from sarjax.reports.views import Views, sample_views, sequence_views

SHEET_NAME = "sheet.png"
SAMPLES = 5


def sheet_views(split: Split) -> tuple[Views, Views]:
    """The sample views and the sequence, in the order in which a sheet holds them."""
    return sample_views(split, SAMPLES), sequence_views(split)


def write_sheet(path: Path, split: Split, render: Render) -> None:
    chips = np.concatenate([views.generate(render) for views in sheet_views(split)])
    with writing(path, "run") as scratch:
        eight_bit(np.hstack(list(chips))).save(scratch, optimize=True)


def read_sheet(path: Path) -> tuple[Float[np.ndarray, "samples h w"], Float[np.ndarray, "sequence h w"]]:
    with Image.open(path) as image:
        chips = np.stack(np.hsplit(np.asarray(image, np.float32) / 255, image.width // image.height))
    return chips[:SAMPLES], chips[SAMPLES:]
