"""Draws Φ-GAN's figures 2 and 3 from the events and checkpoints of finished runs."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sarjax.auxiliary.hqs import find_scatterers, pretrained_hqs
from sarjax.data.chips import Chips
from sarjax.experiments.model import load
from sarjax.reports import dynamics
from sarjax.reports.canvas import save_figure
from sarjax.training.checkpoints import Checkpoints

MOST_SNAPSHOTS = 6


def _generated(workdir: Path, view: Chips) -> dict[str, np.ndarray]:
    """The view from checkpoints spread evenly over the run, by their kimg."""
    steps, chips = Checkpoints(workdir).steps(), {}
    for index in np.unique(np.linspace(0, len(steps) - 1, MOST_SNAPSHOTS).round().astype(int)):
        model = load(workdir, steps[index])
        label = f"{model.step * model.method.batch_size / 1000:g} kimg"
        chips[label] = model.render(view.classes, view.azimuths_deg)[0]
    return chips


def write_dynamics(runs: Mapping[str, Path], train: Chips, folder: Path, note: str = "") -> None:
    """Writes `discriminator.png` and `progress.png` for named work folders that trained on these chips."""
    config = load(next(iter(runs.values()))).config.phi.hqs
    params, view = pretrained_hqs(train, config), train[np.array([len(train) // 8])]

    def snapshot(label: str, chip: np.ndarray) -> dynamics.Snapshot:
        (found,) = find_scatterers(chip[None], config, train.sensor, params)
        return dynamics.Snapshot(label, chip, found.reconstruction)

    rows = {name: [snapshot(*item) for item in _generated(run, view).items()] for name, run in runs.items()}
    figure = dynamics.draw_progress(rows, snapshot("real", view.images[0]))
    save_figure(figure, folder / "progress.png", dynamics.PROGRESS_TITLE, dynamics.PROGRESS_CAPTION, note)
    if outputs := {name: curves for name, run in runs.items() if (curves := dynamics.read_outputs(run))}:
        figure = dynamics.draw_outputs(outputs)
        save_figure(
            figure, folder / "discriminator.png", dynamics.OUTPUTS_TITLE, dynamics.OUTPUTS_CAPTION, note
        )
