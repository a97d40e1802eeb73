import dataclasses

import numpy as np

from sarjax.data.chips import Chips
from sarjax.evaluation.pairing import nearest_view


def labelled(*rows):
    classes, azimuths, depressions = map(np.array, zip(*rows, strict=True))
    blank = np.full(len(rows), "")
    return Chips(np.zeros((len(rows), 1, 1), np.float32), classes, azimuths, depressions, blank, blank)


AMONG = labelled(("a", 359.0, 15), ("a", 10.0, 15), ("a", 10.0, 17), ("b", 1.0, 15), ("a", 200.0, np.nan))


def test_views_pair_within_their_class_across_north_and_by_depression_last():
    rows, gaps = nearest_view(labelled(("a", 1.0, 17), ("a", 9.0, 17), ("a", 9.0, 15), ("c", 1.0, 15)), AMONG)
    assert rows.tolist() == [0, 2, 1, -1]
    assert gaps.tolist() == [2, 1, 1, np.inf]


def test_rank_one_passes_over_the_chip_itself():
    rows, gaps = nearest_view(AMONG[np.array([1, 3, 4])], AMONG, rank=1)
    assert rows.tolist() == [2, -1, 0]
    assert gaps.tolist() == [0, np.inf, 159]


def test_ships_pair_modulo_half_a_turn():
    rows, gaps = nearest_view(dataclasses.replace(labelled(("a", 21.0, 15)), azimuth_period_deg=180.0), AMONG)
    assert (rows[0], gaps[0]) == (4, 1)
