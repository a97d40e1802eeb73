"""A tiny GAN, on its published objective, learns a tiny task."""

import numpy as np

from sarjax.configs.loading import load_config
from sarjax.data.chips import Chips
from sarjax.methods.registry import build_method
from sarjax.physics.angles import circular_distance
from sarjax.training.fitting import fit
from sarjax.training.rendering import Renderer
from sarjax.training.task import describe_task, training_set

NAMES, SIDE = ("bare", "masted"), 16
Y, X = np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2


def beacons(azimuths_deg, seed):
    """A bright spot at the azimuth, and for one class another in the middle, on clutter of any level."""
    rng, labels = np.random.default_rng(seed), np.arange(len(azimuths_deg)) % 2
    sin, cos = (f(np.deg2rad(azimuths_deg))[:, None, None] for f in (np.sin, np.cos))
    spots = np.exp(-((X - 5 * sin) ** 2 + (Y + 5 * cos) ** 2) / 4) + labels[:, None, None] * np.exp(
        -(X**2 + Y**2) / 4
    )
    clutter = rng.uniform(0.05, 0.25, (len(labels), 1, 1)) * rng.uniform(0.8, 1.2, spots.shape)
    return Chips(np.float32(0.7 * spots + clutter), np.array(NAMES)[labels], azimuths_deg, scaling="as-is")


def test_it_learns_class_and_azimuth_and_varies_with_z():
    chips, unseen = beacons(np.arange(0.0, 360, 1.8), 0), beacons(np.arange(1.0, 360, 9), 1)
    widths = {"stylegan2.channel_max": 16, "stylegan2.latent_size": 32, "stylegan2.latent_gain": 1.0}
    budget = {"train.kimg": 12, "train.batch_size": 8, "train.learning_rate": 5e-3, "train.ema_kimg": 0.5}
    fields = {"ada.enabled": False, **widths, **budget}
    method = build_method(
        load_config("custom:method=stylegan2,scale=smoke", fields), describe_task(chips, NAMES)
    )
    weights = method.weights(fit(method, training_set(chips, NAMES), 0, "GAN"))
    views, renderer = training_set(unseen, NAMES).condition, Renderer(method)
    images, other_z = (
        np.concatenate(list(renderer.chunks(weights, views, seed, noise_seed=0))) for seed in (0, 1)
    )

    level = np.median(images, (1, 2))
    bright = np.maximum(images - level[:, None, None] - 0.15, 0)
    read = np.rad2deg(np.arctan2((bright * X).sum((1, 2)), -(bright * Y).sum((1, 2))))
    assert circular_distance(read, unseen.azimuths_deg).mean() < 15  # chance is 90
    assert np.mean((bright[:, 7:9, 7:9].mean((1, 2)) > 0.2) == views.label) > 0.9
    assert np.std(level - np.median(other_z, (1, 2))) > 0.03  # two real chips differ by 0.08
