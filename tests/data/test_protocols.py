import dataclasses
import itertools

import numpy as np
import pytest

from sarjax import Chips, InputError
from sarjax.configs.loading import load_config
from sarjax.data.discovery import find_chips
from sarjax.data.options import DataOptions
from sarjax.data.protocols import in_sectors, shares, split_chips
from sarjax.data.records import Record
from sarjax.physics.angles import assign_slots, circular_distance


def views(records) -> Chips:
    paths, *labels = map(np.array, zip(*(record[:5] for record in records), strict=True))
    return Chips(np.zeros((len(records), 0, 0)), *labels, paths)


def turntable(step=2.0, depressions=(15, 17), serials=("x",), stop=360):
    rows = itertools.product("ab", np.arange(0.3, stop, step), depressions, serials)
    return views([Record(str(i), *row) for i, row in enumerate(rows)])


def divide(chips, protocol, marks=None, **fields):
    config = load_config(f"{protocol}:scale=smoke").data
    config.update(fields)
    split = split_chips(
        dataclasses.replace(chips, splits=marks), DataOptions.of({"data": config}), np.unique(chips.classes)
    )
    used = [*split.train.paths, *split.test.paths, *split.unused.paths]
    assert len(set(used)) == len(used)
    assert not set(split.test.paths) & set(split.reference.paths)
    return split


@pytest.fixture(scope="module")
def mstar(real_data):
    return views(find_chips(real_data / "mstar").records)


@pytest.mark.parametrize("seed", range(5))
def test_slots_are_filled_as_brute_force_would(seed):
    azimuths, slots = np.random.default_rng(seed).uniform(0, 360, 6), np.arange(0, 360, 90)

    def cost(rows):
        return np.sum(circular_distance(azimuths[list(rows)], slots) ** 2)

    assert tuple(assign_slots(azimuths, slots)) == min(itertools.permutations(range(6), 4), key=cost)


def test_sectors_include_their_ends_and_wrap():
    azimuths = np.array([0, 10, 11, 89.9, 90, 145, 350])
    assert azimuths[in_sectors(azimuths, (90, 145))].tolist() == [90, 145]
    assert azimuths[in_sectors(azimuths, ((350, 10), (90, 91)))].tolist() == [0, 10, 90, 350]
    assert azimuths[in_sectors(azimuths, (-10, 10, 90, 91))].tolist() == [0, 10, 90, 350]
    assert in_sectors(azimuths, (0, 360)).all() and not in_sectors(azimuths, ()).any()


def test_shares_add_up():
    assert shares(np.array([44, 12]), 46).tolist() == [36, 10]


@pytest.mark.parametrize(("depression", "other", "sector"), [(15, 17, (90, 145)), (17, 15, (200, 255))])
def test_the_main_papers_protocols_on_mstar(mstar, depression, other, sector):
    five = mstar[np.isin(mstar.classes, load_config("holdout").data.protocol_classes)]
    holdout = divide(five, "holdout", depression_deg=depression, holdout_deg=sector)
    interpolation = divide(five, "interpolation", depression_deg=depression)
    assert not ((holdout.train.azimuths_deg >= sector[0]) & (holdout.train.azimuths_deg <= sector[1])).any()
    assert np.median(circular_distance(interpolation.train.azimuths_deg, 0, 10)) < 1
    assert np.median(circular_distance(interpolation.test.azimuths_deg, 5, 10)) < 1
    for split, counts in ((holdout, (60, 12)), (interpolation, (36, 36))):
        for chips, count in zip((split.train, split.test), counts, strict=True):
            assert np.unique(chips.classes, return_counts=True)[1].tolist() == [count] * 5
            assert set(chips.depressions_deg) == {depression}
        assert set(split.reference.depressions_deg) == {other}
        assert len(split.unused) == {15: 1009, 17: 1134}[depression]


@pytest.mark.parametrize(
    ("protocol", "count"), [("mstar_10pct", 237), ("mstar_5pct", 121), ("few_shot", 120)]
)
def test_the_ten_class_protocols_on_mstar(mstar, protocol, count):
    split = divide(mstar, protocol)
    assert (len(split.train), len(split.test)) == (count, 2425)
    assert set(split.train.depressions_deg) == set(split.reference.depressions_deg) == {17}
    for name in split.class_names:
        azimuths = np.sort(split.train.azimuths_deg[split.train.classes == name])
        assert np.abs(np.diff(azimuths) - 360 / len(azimuths)).max() < 8
    development = divide(mstar, protocol, test_depression_deg=17)
    assert development.train.paths.tolist() == split.train.paths.tolist()
    assert len(development.test) == 2747 - count


def test_a_gap_beside_the_sector_is_never_filled_from_inside_it():
    chips = turntable(1.0)
    split = divide(chips[(chips.azimuths_deg < 78) | (chips.azimuths_deg > 90)], "holdout")
    assert not in_sectors(split.train.azimuths_deg, (90, 145)).any()


def test_holdout_can_test_at_another_depression():
    split = divide(turntable(), "holdout", test_depression_deg=17)
    assert set(split.test.depressions_deg) == {17} and len(split.test) == 24


@pytest.mark.parametrize(
    ("chips", "source"),
    [
        (turntable(depressions=(15, 45, 17.1)), "360 chips at 17° depression"),
        (turntable(depressions=(np.nan,)), "216 chips that neither train nor test"),
        (turntable(5.0, depressions=(15,)), "the 72 training chips"),
    ],
)
def test_reference_chips(chips, source):
    assert divide(chips, "interpolation").reference_source == source


def test_users_own_protocols():
    chips = turntable(30.0, serials=("x", "Y"))
    everything = divide(chips, "custom")
    assert (len(everything.train), len(everything.test)) == (len(chips), 0)
    marks = np.resize(["train", "test", "unused"], len(chips))
    for fields, held in (
        ({"holdout_deg": ((0, 40), (300, 310))}, np.isin(chips.azimuths_deg.round(), [0, 30, 300])),
        ({"test_serials": ("y",)}, chips.serials == "Y"),
        ({"test_depression_deg": 17}, chips.depressions_deg == 17),
    ):
        split = divide(chips, "custom", **fields)
        assert split.test.paths.tolist() == chips.paths[held].tolist()
        assert split.train.paths.tolist() == chips.paths[~held].tolist()
    split = divide(chips, "custom", marks)
    assert (split.train.paths.tolist(), split.test.paths.tolist()) == (
        chips.paths[::3].tolist(),
        chips.paths[1::3].tolist(),
    )


@pytest.mark.parametrize(
    ("chips", "protocol", "fields", "message"),
    [
        (turntable(10.0), "holdout", {}, "class a at 15° depression has 36 chips, and the protocol needs 72"),
        (turntable(1.0, stop=180), "interpolation", {}, "no chip to spare near azimuth"),
        (turntable(1.0, stop=90), "few_shot", {}, "no chip to spare near azimuth"),
        (turntable(depressions=(17, 30)), "holdout", {}, "no chips at 15° depression, only at 17°, 30°"),
        (turntable(depressions=(np.nan,)), "few_shot", {}, "no chip states one"),
        (turntable(30.0), "mstar_10pct", {}, "train_chips is 237, but there are 24"),
        (turntable(), "holdout", {"holdout_deg": (90,)}, "must be pairs"),
        (turntable(), "holdout", {"holdout_deg": ()}, "no chip is left to test"),
        (turntable(), "custom", {"holdout_deg": (0, 360)}, "class a has no training chip"),
        (turntable(), "custom", {"test_serials": ("z",)}, "no chips to hold out for serial z"),
    ],
)
def test_a_protocol_that_cannot_be_filled_is_named(chips, protocol, fields, message):
    with pytest.raises(InputError, match=message):
        divide(chips, protocol, **fields)


def test_the_depression_protocol_trains_at_one_and_tests_at_another():
    chips = turntable(10.0, (15, 17, 30, 45))
    for tested in (30, 45):
        split = divide(chips, "depression", test_depression_deg=tested)
        assert (set(split.train.depressions_deg), set(split.test.depressions_deg)) == ({17}, {tested})
        assert len(split.train) == len(split.test) == 72
    with pytest.raises(InputError, match="two different depressions"):
        divide(chips, "depression", test_depression_deg=17)


def test_each_draw_of_a_few_shots_is_another_set_of_evenly_spaced_chips():
    draws = [divide(turntable(), "few_shot", chips_per_class=4, draw=draw).train for draw in range(3)]
    assert len({path for train in draws for path in train.paths}) == 24
    for train in draws:
        np.testing.assert_allclose(np.diff(np.sort(train.azimuths_deg[train.classes == "a"])), 90, atol=2)
