import dataclasses
import itertools
import re

import numpy as np
import pytest
from scipy import ndimage

from sarjax import InputError, read_chips
from sarjax.configs.loading import load_config
from sarjax.data.conventions import findings
from sarjax.data.loading import load_split
from sarjax.data.options import Preprocessing
from sarjax.data.simulation import VEHICLES, simulate_chips
from sarjax.physics.location import locate_target


def load(path, **fields):
    config = load_config("custom:scale=smoke").data
    config.update({"path": str(path)} | fields)
    return load_split(config).train


def advice(path, **fields):
    with pytest.raises(InputError) as refusal:
        load(path, **fields)
    return dict(re.findall(r"data\.(\w+)=([\w-]+)", str(refusal.value).partition("To go on")[0]))


@pytest.mark.parametrize(("quarters", "mirrored"), list(itertools.product(range(4), (False, True)))[1:])
def test_the_named_settings_fit(saved, tanks, quarters, mirrored):
    azimuths = -tanks.azimuths_deg if mirrored else tanks.azimuths_deg
    path = saved(pixels=lambda chip: np.rot90(chip, quarters), azimuth_deg=azimuths)
    chips = load(path, **advice(path))
    np.testing.assert_array_equal(chips.images, tanks.images)
    np.testing.assert_allclose(chips.azimuths_deg, tanks.azimuths_deg)


def test_settings_that_are_wrong_for_sound_chips_are_taken_back(saved):
    wrong = {"shadow": "left", "azimuth_sense": "counterclockwise"}
    assert advice(saved(), **wrong) == {"shadow": "up", "azimuth_sense": "clockwise"}


def test_azimuths_from_the_x_axis_get_their_offset(saved, tanks):
    found = advice(saved(azimuth_deg=90 - tanks.azimuths_deg))
    assert found["azimuth_sense"] == "counterclockwise"
    assert abs(float(found["azimuth_offset_deg"])) == pytest.approx(90, abs=5)


def test_an_offset_alone_is_a_warning_since_wings_may_be_the_long_axis(saved, tanks, caplog):
    load(saved(azimuth_deg=tanks.azimuths_deg - 45))
    assert "data.azimuth_offset_deg=45" in caplog.text


def test_one_class_that_turns_the_other_way_is_named(saved, tanks):
    odd = np.arange(48) % 2 == 1
    path = saved(azimuth_deg=np.where(odd, -1, 1) * tanks.azimuths_deg, **{"class": np.where(odd, "b", "a")})
    with pytest.raises(InputError, match=r"class b is not like the others.*counterclockwise"):
        load(path)
    assert len(load(path, check_conventions=False)) == 48


def test_targets_off_centre_are_refused_until_they_are_centred(saved):
    rng = np.random.default_rng(0)
    path = saved(pixels=lambda chip: np.roll(chip, rng.integers(-22, 23, 2), (0, 1)))
    assert advice(path) == {"centre": "true"}
    assert max(np.abs(locate_target(image).centre).max() for image in load(path, centre=True).images) < 1


def test_a_crop_that_cuts_the_target_is_refused(saved):
    path = saved(pixels=lambda chip: ndimage.zoom(chip, 2, order=1), rows=slice(None, None, 4))
    assert advice(path) == {"size": "256", "resize": "true"}
    assert load(path, resize=True).images.shape[1] == 128


def faults(chips, size=None):
    return [found.words for found in findings(chips, Preprocessing(size)) if found.certain]


@pytest.mark.parametrize(("depression", "size"), [(15, 128), (45, 128), (30, 64), (15, 32)])
def test_it_never_fires_on_simulated_vehicles(depression, size):
    for name in VEHICLES:
        chips = simulate_chips([name] * 24, np.arange(24) * 15, depression, size=size)
        assert not faults(chips) and not faults(chips[:6])


def test_many_looks_at_a_few_views_are_no_evidence_against_their_azimuths(tanks):
    """These three views' axes would suit the other sense of rotation."""
    chips = tanks[np.tile([0, 4, 8], 16)]
    assert not faults(dataclasses.replace(chips, azimuths_deg=-chips.azimuths_deg))


@pytest.mark.parametrize("name", ["mstar", "mstar-steep", "opensarship", "phoenix", "sample"])
def test_it_never_fires_on_the_public_sets(real_data, name):
    chips = read_chips(real_data / name)
    assert not faults(chips)
    for own in np.unique(chips.classes):
        rows = np.flatnonzero(chips.classes == own)
        assert not faults(chips[rows[:: len(rows) // 24 + 1]]) and not faults(chips[rows[:12]])
