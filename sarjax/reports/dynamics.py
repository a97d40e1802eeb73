"""How training went: Φ-GAN's figure 2, the discriminator's output, and figure 3, one view as it is learnt."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from matplotlib.figure import Figure
from ml_collections import ConfigDict
from scipy.special import expit
from tensorboard.backend.event_processing.event_accumulator import SCALARS, EventAccumulator

from sarjax.auxiliary.hqs import find_scatterers, pretrained_hqs
from sarjax.canvas import DPI, MUTED, Plate, panels, save_plates, show_chip, tag, themed
from sarjax.data.chips import Chips

History = tuple[Path, Iterable[tuple[float, Callable]]]  # a work folder, and its checkpoints' kimg and render


class Outputs(NamedTuple):
    """The discriminator's mean logits through a run."""

    kimg: Float[np.ndarray, " points"]
    real: Float[np.ndarray, " points"]
    generated: Float[np.ndarray, " points"]


class Snapshot(NamedTuple):
    label: str
    chip: Float[np.ndarray, "h w"]
    reconstruction: Float[np.ndarray, "h w"]


def read_outputs(workdir: Path) -> Outputs | None:
    """From a run's TensorBoard events, or None if they hold no logits. A repeated step counts once."""
    events = EventAccumulator(str(workdir), {SCALARS: 0}, purge_orphaned_data=False).Reload()
    tags = ("progress/kimg", "discriminator/real_logit", "discriminator/fake_logit")
    if not set(tags) <= set(events.Tags()[SCALARS]):
        return None
    series = [{event.step: event.value for event in events.Scalars(name)} for name in tags]
    steps = sorted(series[1])
    return Outputs(*(np.array([values[step] for step in steps]) for values in series))


@themed
def draw_outputs(runs: Mapping[str, Outputs]) -> Plate:
    figure = Figure(figsize=(3.2 * len(runs), 2.2), dpi=DPI, layout="constrained")
    row = figure.subplots(1, len(runs), sharey=True, squeeze=False)[0]
    for axes, (name, outputs) in zip(row, runs.items(), strict=True):
        axes.axhline(0.5, color=MUTED, linewidth=0.6, linestyle=":")
        for label, logits in (("real", outputs.real), ("generated", outputs.generated)):
            axes.plot(outputs.kimg, expit(logits), label=label, marker=".", markersize=2)
        axes.set(title=name, xlabel="kimg", ylim=(-0.02, 1.02))
    row[0].set_ylabel("Chance of being real")
    row[0].legend()
    caption = (
        "The sigmoid of the mean logit on real and on generated chips. "
        "Curves that part toward 1 and 0 are those of a discriminator that has memorised the training chips."
    )
    return Plate("discriminator", figure, "Discriminator output", caption)


@themed
def draw_progress(runs: Mapping[str, list[Snapshot]], real: Snapshot) -> Plate:
    """Two rows for each run. The reconstructions share the real one's grey scale."""
    columns = max(map(len, runs.values())) + 1
    figure, grid = panels([row for name in runs for row in (name, "its scatterers")], [""] * columns)
    white = float(real.reconstruction.max()) or 1.0
    for pair, snapshots in zip(grid.reshape(len(runs), 2, columns), runs.values(), strict=True):
        for column, snapshot in [*enumerate(snapshots), (-1, real)]:
            show_chip(pair[0, column], snapshot.chip)
            show_chip(pair[1, column], snapshot.reconstruction, white)
            tag(pair[0, column], snapshot.label)
    caption = (
        "One training view from the same noise at each kept checkpoint, and under it the reconstruction from "
        "its point scatterers. The real chip is on the right."
    )
    return Plate("progress", figure, "Training progress", caption)


def write_dynamics(
    runs: Mapping[str, History], train: Chips, hqs: ConfigDict, folder: Path, note: str
) -> None:
    """Writes `progress.png` and `discriminator.png` for named runs that trained on these chips."""
    params, view = pretrained_hqs(train, hqs), train[len(train) // 8]

    def snapshot(label: str, chips: np.ndarray) -> Snapshot:
        return Snapshot(label, chips[0], find_scatterers(chips, hqs, train.sensor, params)[0].reconstruction)

    asked = view.classes, view.azimuths_deg
    rows = {
        name: [snapshot(f"{kimg:g} kimg", render(*asked)) for kimg, render in checkpoints]
        for name, (_, checkpoints) in runs.items()
    }
    plates = [draw_progress(rows, snapshot("real", view.images))]
    if outputs := {name: curves for name, (workdir, _) in runs.items() if (curves := read_outputs(workdir))}:
        plates.append(draw_outputs(outputs))
    save_plates(folder, plates, note)
