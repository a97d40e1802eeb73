import numpy as np
import pytest

from sarjax.evaluation.memory import digest, remembered_array, remembered_json
from sarjax.storage import cache_dir


def test_the_digest_sees_values_shapes_and_settings():
    zeros = np.zeros((2, 3))
    parts = [(zeros, 1), (zeros + 1, 1), (zeros.T, 1), (zeros, 2)]
    assert len({digest(*part) for part in parts}) == len(parts)


@pytest.mark.parametrize("kept", [0, 0.5, 0.95])
@pytest.mark.parametrize(
    ("remembered", "value"), [(remembered_array, np.arange(9)), (remembered_json, {"a": 1})]
)
def test_an_entry_is_computed_once_and_again_if_damaged(remembered, value, kept):
    key = digest(remembered.__name__, kept)
    remembered(key, lambda: value)
    np.testing.assert_equal(remembered(key, lambda: pytest.fail("computed twice")), value)
    (path,) = cache_dir("evaluation").glob(f"{key}.*")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    np.testing.assert_equal(remembered(key, lambda: value), value)
