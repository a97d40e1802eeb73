import jax
import numpy as np
import pytest

from sarjax.auxiliary import hqs
from sarjax.auxiliary.hqs import find_scatterers, pretrained_hqs, psc_loss, train_hqs
from sarjax.configs.baselines import hqs_config
from sarjax.data.pixels import read_pixels
from sarjax.data.simulation import simulate_chips
from sarjax.errors import InputError
from sarjax.models.hqs import INITIAL, Estimate, UnrolledHQS
from sarjax.physics.band import band_window
from sarjax.physics.point_scatterers import PointScatterers, in_clutter_units
from sarjax.physics.regions import target_mask
from sarjax.physics.sensor import Sensor

SIZE = 80
UNTRAINED = {"log_mu_t_rho": np.log(np.array(INITIAL, np.float32))}


def planted(count, seed):
    """Chips of 16 scatterers, off the pixel grid, whose peaks are 20 dB over band-limited clutter."""
    rng = np.random.default_rng(seed)
    window, frequency = band_window(SIZE, Sensor()), np.fft.fftfreq(SIZE)
    lattice = np.stack(np.meshgrid(14 + 16 * np.arange(4), 20 + 11 * np.arange(4)), -1).reshape(-1, 2)
    centres = lattice + rng.uniform(-2, 2, (count, 16, 2))
    x, y = centres[..., 0, None, None], centres[..., 1, None, None]
    turns = rng.random(x.shape) - x * frequency - y * frequency[:, None]
    points = np.fft.ifft2(window * np.exp(2j * np.pi * turns).sum(1)) / window.mean()
    clutter = np.fft.ifft2(window * (rng.normal(size=(*points.shape, 2)) @ [1, 1j]))
    return (points + 0.1 * clutter / clutter.std()).astype(np.complex64), centres


def total_loss(params, chips):
    psi, fields = PointScatterers.of(Sensor(), SIZE, SIZE), in_clutter_units(chips, hqs_config().threshold)[0]
    estimate = UnrolledHQS().apply({"params": params}, psi, fields)
    return sum(psc_loss(psi, fields, estimate, hqs_config()).values())


def detection_rates(found, centres):
    gaps = [
        np.hypot(f.x[:, None] - c[:, 0], f.y[:, None] - c[:, 1]) for f, c in zip(found, centres, strict=True)
    ]
    hits = sum(np.count_nonzero(gap.min(0) <= 1) for gap in gaps)
    return hits / centres[..., 0].size, 1 - hits / sum(map(len, gaps))


def test_loss_is_equation_11_of_brighter_chips():
    psi = PointScatterers.of(Sensor(), 8, 8)
    r, o, p = np.asarray(jax.random.normal(jax.random.key(0), (3, 1, 8, 8), np.complex64))
    gain = float(100 * psi.peak / psi.energy)
    printed = np.sum(abs(gain * r - psi.image(gain * o)) ** 2 + 100 * abs(gain * (o - p)) ** 2)
    printed += 200 * np.sum(abs(gain * p))
    terms = jax.jit(lambda: psc_loss(psi, r, Estimate(o, p), hqs_config()))()
    np.testing.assert_allclose(sum(terms.values()) * 64 * gain**2, printed, rtol=1e-5)


@pytest.mark.parametrize("view", [np.asarray, np.abs], ids=["complex", "magnitude"])
def test_pretraining_lowers_the_loss_and_finds_planted_scatterers(view):
    config = hqs_config()
    config.steps = 300
    training, (chips, centres) = view(planted(8, seed=0)[0]), planted(16, seed=1)
    params = train_hqs(training, config)
    loss = jax.jit(jax.value_and_grad(total_loss))
    before, gradient = loss(UNTRAINED, training)
    assert np.all(np.abs(gradient["log_mu_t_rho"]) > 1e-8), "a scalar gets no gradient"
    assert loss(params, training)[0] < before

    found = find_scatterers(1000 * view(chips), config, params=params)
    detected, false_alarms = detection_rates(found, centres)
    assert detected >= 0.95
    assert false_alarms <= 0.10
    assert np.all(np.diff(found[0].amplitude) <= 0)
    assert np.median(found[0].amplitude) == pytest.approx(1000, rel=0.15)


def test_blank_and_oblong_chips():
    chips = np.zeros((2, 20, 31), np.float32)
    chips[1, 8, 22] = 1
    blank, lone = find_scatterers(chips, hqs_config(), params=UNTRAINED)
    assert not len(blank.x) and not blank.reconstruction.any()
    assert (lone.x[0], lone.y[0]) == (22, 8)


@pytest.mark.parametrize(
    ("chips", "cause"),
    [
        (np.ones((16, 16)), r"\(N, H, W\)"),
        (np.ones((1, 4, 16)), "at least 8"),
        (np.full((1, 16, 16), np.nan), "NaN"),
        (-np.ones((1, 16, 16)), "negative"),
    ],
)
def test_refuses_what_is_not_a_chip(chips, cause):
    with pytest.raises(InputError, match=cause):
        find_scatterers(chips, hqs_config())


def test_pretrained_module_is_cached(monkeypatch):
    chips, config = simulate_chips(["tank"] * 2, np.array([0.0, 50.0]), 15.0, size=32), hqs_config("smoke")
    first = pretrained_hqs(chips, config)
    monkeypatch.setattr(hqs, "train_hqs", None)
    np.testing.assert_array_equal(pretrained_hqs(chips, config)["log_mu_t_rho"], first["log_mu_t_rho"])
    assert np.all(first["log_mu_t_rho"] != UNTRAINED["log_mu_t_rho"])


def test_scatterers_of_raw_mstar_chips_lie_on_the_target(real_data):
    files = [read_pixels(str(path)) for path in sorted((real_data / "phoenix").iterdir())]
    found = find_scatterers(np.stack([file.values for file in files]), hqs_config(), files[0].sensor)
    for scatterers in found:
        on_target = target_mask(128, 128)[scatterers.y, scatterers.x]
        assert 20 <= len(on_target) <= 200
        assert on_target.mean() >= 0.8
        assert on_target[:10].all(), "the strongest must all be on the vehicle"
