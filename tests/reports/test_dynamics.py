from types import SimpleNamespace

import numpy as np
from PIL import Image

from sarjax import model
from sarjax.configs.baselines import hqs_config
from sarjax.data.simulation import simulate_chips
from sarjax.models.hqs import INITIAL
from sarjax.reports import dynamics
from sarjax.training.events import EventWriter


def log(folder, rows):
    writer = EventWriter(str(folder))
    for step, real in rows:
        logits = {} if real is None else {"discriminator/real_logit": real, "discriminator/fake_logit": -real}
        writer.write_scalars(step, {"progress/kimg": step / 4} | logits)
    writer.close()


def test_outputs_skip_the_warm_start_and_take_a_resumed_steps_last_value(tmp_path):
    log(tmp_path, [(1, None), (2, 1.0), (3, 9.0), (3, 2.0), (4, 3.0)])
    outputs = dynamics.read_outputs(tmp_path)
    np.testing.assert_array_equal(outputs, [[0.5, 0.75, 1], [1, 2, 3], [-1, -2, -3]])
    real_curve = dynamics.draw_outputs({"acgan": outputs}).figure.axes[0].lines[1]
    np.testing.assert_allclose(real_curve.get_ydata(), 1 / (1 + np.exp(-outputs.real)))


def test_both_figures_are_written_from_checkpoints_spread_over_the_run(tmp_path, monkeypatch):
    chips, loaded = simulate_chips(["tank"], np.array([40.0]), 15.0, size=32), []

    def load(workdir, step):
        loaded.append(step)
        return SimpleNamespace(kimg=step / 250, render=lambda *view: chips.images)

    monkeypatch.setattr(model, "load", load)
    monkeypatch.setattr(dynamics, "pretrained_hqs", lambda *_: {"log_mu_t_rho": np.log(np.float32(INITIAL))})
    for step in range(10, 120, 10):
        (tmp_path / "a" / "checkpoints" / str(step)).mkdir(parents=True)
    (tmp_path / "b" / "checkpoints" / "5").mkdir(parents=True)
    log(tmp_path / "a", [(10, 1.0), (20, 2.0)])
    assert dynamics.read_outputs(tmp_path / "b") is None

    runs = {name: (tmp_path / name, model.history(tmp_path / name)) for name in "ab"}
    dynamics.write_dynamics(runs, chips, hqs_config("smoke"), tmp_path, "")
    assert loaded == [10, 30, 50, 70, 90, 110, 5]
    for name, title in (("progress", "Training progress"), ("discriminator", "Discriminator output")):
        with Image.open(tmp_path / f"{name}.png") as image:
            assert image.info["Title"] == title
