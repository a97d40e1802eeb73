"""Simulated chips, from the attributed scattering centre model. They need no download and no JAX."""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Bool, Complex, Float
from numpy.typing import ArrayLike
from scipy import fft

from sarjax.data.chips import Chips
from sarjax.data.scaling import scale
from sarjax.data.vehicles import VEHICLES, Box, Vehicle, build_vehicle
from sarjax.errors import InputError
from sarjax.physics.asc import Centres, spectrum
from sarjax.physics.band import band_window
from sarjax.physics.sensor import Sensor

SENSOR = Sensor()
SCALING = "clipped"
NOISE_AMPLITUDE = 0.4  # of the receiver, which is all that a shadow holds; the clutter's is 1
TEXTURE = 0.35  # standard deviation of the ground's log amplitude, in patches of 2×2 pixels
JITTER_M = 0.08  # standard deviation of a target's distance from the centre


def _is_hidden(
    vehicle: Vehicle, points: Sequence[np.ndarray], azimuth_deg: float, depression_deg: float
) -> Bool[np.ndarray, "*n"]:
    """Whether the ray to the radar from each body-frame (x, y, z) passes through a box."""
    azimuth, depression = np.deg2rad([azimuth_deg, depression_deg])
    ray = np.array([np.sin(azimuth), np.cos(azimuth), np.tan(depression)])
    slowness = (1 / np.where(abs(ray) < 1e-6, 1e-6, ray)).astype(np.float32)
    hidden = np.zeros(points[0].shape, bool)
    for box in vehicle.boxes.astype(np.float32):
        enter, leave = np.float32(0), np.float32(np.inf)
        for planes, start, rate in zip(box, points, slowness, strict=True):
            near, far = planes if rate > 0 else planes[::-1]
            enter, leave = np.maximum(enter, (near - start) * rate), np.minimum(leave, (far - start) * rate)
        hidden |= enter < leave
    return hidden


def visible_centres(vehicle: Vehicle, azimuth_deg: float, depression_deg: float) -> Centres:
    """The scatterers that the radar sees from here, laid over toward it by their height."""
    x, y, z = vehicle.positions_m.T
    turned = (x + 1j * y) * np.exp(1j * np.deg2rad(azimuth_deg))
    depression = np.deg2rad(depression_deg)
    tilt = azimuth_deg - vehicle.facings_deg
    amplitudes = vehicle.amplitudes * np.exp(vehicle.sharpness * (np.cos(np.deg2rad(tilt)) - 1) / 2)
    ranges = turned.imag * np.cos(depression) + z * np.sin(depression)
    seen = ~_is_hidden(vehicle, (x, y, z), azimuth_deg, depression_deg)
    columns = turned.real, ranges, amplitudes, vehicle.alphas, vehicle.lengths_m, tilt
    return Centres(*(column[seen] for column in columns))


def shadow(
    vehicle: Vehicle, azimuth_deg: float, depression_deg: float, size: int
) -> Bool[np.ndarray, "size size"]:
    """The pixels whose ground the vehicle hides."""
    pixels = np.arange(size) - size // 2
    ground_range = pixels[:, None] * SENSOR.range_spacing_m / np.cos(np.deg2rad(depression_deg))
    ground = (pixels * SENSOR.cross_range_spacing_m + 1j * ground_range).astype(np.complex64)
    body = ground * np.complex64(np.exp(-1j * np.deg2rad(azimuth_deg)))
    return _is_hidden(vehicle, (body.real, body.imag, np.zeros(1, np.float32)), azimuth_deg, depression_deg)


def _look(
    centres: Centres, shaded: np.ndarray, window: np.ndarray, rng: np.random.Generator
) -> Complex[np.ndarray, "size size"]:
    """One coherent image: clutter has an RMS amplitude of about 1, and a scatterer peaks at its own."""
    size = len(window)
    patches = np.exp(TEXTURE * rng.standard_normal(((size + 1) // 2,) * 2, np.float32))
    ground = np.where(shaded, NOISE_AMPLITUDE, patches.repeat(2, 0).repeat(2, 1)[:size, :size])
    clutter = ground * rng.standard_normal((size, 2 * size), np.float32).view(np.complex64)
    echoes = fft.fft2(clutter) / np.sqrt(2 * np.mean(window**2))
    return fft.ifft2(window * (echoes + spectrum(centres, size, SENSOR) / window.mean()))


def simulate_chips(
    classes: Sequence[str],
    azimuths_deg: ArrayLike,
    depressions_deg: ArrayLike,
    seed: int = 0,
    size: int = 128,
    vehicles: Mapping[str, Vehicle] = VEHICLES,
) -> Chips:
    """One chip for each row, each on its own clutter. A single angle stands for every row."""
    if unknown := sorted(set(map(str, classes)) - set(vehicles)):
        raise InputError(f"no simulated vehicle is called {unknown[0]}: choose from {', '.join(vehicles)}")
    azimuths = np.full(len(classes), azimuths_deg, float) % 360
    depressions = np.full(len(classes), depressions_deg, float)
    if not np.all(np.isfinite(azimuths) & (depressions > 0) & (depressions < 90)):
        raise InputError("simulated chips need finite azimuths, and depressions between 0° and 90°")
    window = band_window(size, SENSOR)
    images = np.empty((len(classes), size, size), np.float32)
    for row, (name, azimuth, depression) in enumerate(zip(classes, azimuths, depressions, strict=True)):
        rng = np.random.default_rng([seed, row])
        centres = _moved(visible_centres(vehicles[name], azimuth, depression), rng.normal(0, JITTER_M, 2))
        image = _look(centres, shadow(vehicles[name], azimuth, depression, size), window, rng)
        images[row] = scale(abs(image), SCALING)
    return Chips(
        images, np.array(classes, str), azimuths, depressions, scaling=SCALING, sensor=SENSOR, simulated=True
    )


def _moved(centres: Centres, shift_m: np.ndarray) -> Centres:
    across, along = shift_m
    return centres._replace(cross_range_m=centres.cross_range_m + across, range_m=centres.range_m + along)


def _random_vehicle(rng: np.random.Generator) -> Vehicle:
    x, y, height = rng.uniform([0.9, 2.0, 0.8], [1.8, 4.0, 2.0])
    (left, right), (back, front) = [np.sort(rng.uniform(-half, half, 2)).tolist() for half in (x, y)]
    hull = Box((-x, x), (-y, y), (0, height))
    top = Box((left, right), (back, front), (height, height + rng.uniform(0.3, 1.2)))
    return build_vehicle([hull, top], int(rng.integers(2**31)), symmetric=False)


def _amplitude_map(centres: Centres, size: int) -> Float[np.ndarray, "size size"]:
    """Each scatterer at its nearest pixel. Those that share a pixel add in power."""
    places = centres.range_m / SENSOR.range_spacing_m, centres.cross_range_m / SENSOR.cross_range_spacing_m
    edges = np.arange(size + 1) - size // 2 - 0.5
    return np.sqrt(np.histogram2d(*places, bins=(edges, edges), weights=centres.amplitude**2)[0])


def simulate_scatterer_chips(
    count: int, seed: int, size: int = 64
) -> tuple[Float[np.ndarray, "count size size"], Float[np.ndarray, "count size size"]]:
    """Chips of random targets made of localised scatterers, and the sparse maps of those scatterers.

    A map is scaled and clipped like its chip, so a lone scatterer has the same value in both.
    """
    window = band_window(size, SENSOR)
    images, maps = np.empty((2, count, size, size), np.float32)
    rng = np.random.default_rng(seed)
    for row in range(count):
        if row % 8 == 0:  # building a vehicle costs more than looking at it
            vehicle = _random_vehicle(rng)
        view = rng.uniform(0, 360), rng.uniform(12, 35)
        centres = _moved(visible_centres(vehicle, *view), rng.normal(0, 4 * JITTER_M, 2))
        centres = centres._replace(amplitude=centres.amplitude * rng.lognormal(0, 0.3))
        kept = (centres.length_m == 0) & (centres.amplitude > 2)  # anything weaker is lost in the clutter
        centres = Centres(*(column[kept] for column in centres))
        image = _look(centres, shadow(vehicle, *view, size), window, rng)
        both = np.stack([abs(image), np.minimum(_amplitude_map(centres, size), abs(image).max())])
        images[row], maps[row] = scale(both, SCALING)
    return images, maps
