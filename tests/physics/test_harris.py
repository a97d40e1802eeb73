import jax
import numpy as np

from sarjax.physics.harris import harris_laplace


def test_finds_points_and_corners_but_not_edges_or_flats():
    images = np.zeros((3, 40, 48), np.float32)
    images[0, [10, 28], [30, 12]] = [1.0, 0.7]
    images[1, 10:30, 12:36] = 1.0
    points, box, blank = (np.argwhere(found) for found in np.asarray(jax.jit(harris_laplace)(images)))
    assert points.tolist() == [[10, 30], [28, 12]]
    corners = np.array([[10, 12], [10, 35], [29, 12], [29, 35]])
    distances = np.linalg.norm(box[:, None] - corners, axis=-1)
    assert distances.min(0).max() < 3, "a corner was missed"
    assert distances.min(1).max() < 4, "something else was found"
    assert not len(blank)
