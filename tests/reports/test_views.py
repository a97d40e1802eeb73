import dataclasses

import numpy as np

from sarjax.reports import sheet, turn
from sarjax.reports.azimuth_errors import sector_start
from sarjax.reports.provenance import JPEG, SIMULATED, caveats, describe_data
from sarjax.reports.views import sample_views, sequence_views, views_at


def test_a_view_gets_the_nearest_real_chip_of_its_class(stand_in):
    split = stand_in.split()
    views = views_at(split, ["b", "a", "a"], [101, 359, 446])
    assert views.real_parts == ["test", "training", "training"]
    assert views.real_azimuths_deg.tolist() == [100, 0, 85]
    assert views.unseen.tolist() == [True, False, False]
    wanted = (split.test.classes == "b") & (split.test.azimuths_deg == 100)
    np.testing.assert_array_equal(views.real[0], split.test.images[wanted][0])


def test_samples_are_distinct_test_chips_of_each_class_in_turn(stand_in):
    views = sample_views(stand_in.split(), 5)
    assert views.classes == ["a", "b", "a", "b", "a"]
    assert set(views.real_parts) == {"test"}
    assert len(set(views.headings())) == 5


def test_the_sequence_crosses_a_gap_even_at_north(stand_in):
    for held_out in ((90, 145), (0, 55)):
        views = sequence_views(stand_in.split(held_out=held_out))
        assert views.unseen.tolist() == [False, False, True, True, True, False, False]
        assert abs(views.azimuths_deg[3] - np.mean(held_out)) <= 1


def test_a_sector_through_north_is_plotted_in_one_piece():
    assert sector_start(np.array([5.0, 20, 340, 355])) == 340
    assert sector_start(np.arange(5.0, 360, 10)) == 0


def test_many_classes_turn_in_coarser_steps(stand_in):
    few, many = (turn.all_round(stand_in.split(list("abcdefghij"[:n]))) for n in (2, 10))
    assert [len(few[0].classes), len(many[0].classes), len(many)] == [72, 36, 10]


def test_a_sheet_gives_its_chips_back(stand_in, tmp_path):
    split = stand_in.split()
    sheet.write_sheet(tmp_path / "sheet.png", split, stand_in.render)
    for chips, views in zip(sheet.read_sheet(tmp_path / "sheet.png"), sheet.sheet_views(split), strict=True):
        np.testing.assert_allclose(chips, views.generate(stand_in.render), atol=0.51 / 255)


def test_the_views_of_a_sheet_stay_as_they_are(stand_in):
    """The sheets in results/ hold these views and no labels. Changing the choice voids them."""
    samples, sequence = sheet.sheet_views(stand_in.split())
    assert samples.azimuths_deg.tolist() == [95, 115, 140, 100, 125]
    assert sequence.azimuths_deg.tolist() == [52, 74, 96, 118, 140, 162, 184]


def test_the_data_are_described_without_their_paths(stand_in):
    split = stand_in.split()
    files = dataclasses.replace(split.train, simulated=False, paths=np.full(len(split.train), "/mine/1.JPG"))
    simulated, measured = describe_data(split), describe_data(dataclasses.replace(split, train=files))
    assert (caveats(simulated), caveats(measured)) == ([SIMULATED], [JPEG])
    assert measured["classes"]["a"] == {"chips": 72, "first_deg": 0, "last_deg": 355, "step_deg": 5}
    assert "mine" not in str(measured)
