import numpy as np
import pytest

from sarjax.configs.loading import load_config
from sarjax.data.loading import load_split
from sarjax.evaluation.comparison import Comparison
from sarjax.evaluation.references import reference_samples
from sarjax.metrics.background import looks_and_variance
from sarjax.metrics.similarity import ssim


def test_the_rows_give_mstars_known_floors(real_data):
    """The expected SSIM and ΔENL were measured apart from this package, on the hold-out protocol."""
    config = load_config("holdout:scale=cpu").data
    config.path = str(real_data / "mstar")
    split = load_split(config)
    comparison = Comparison("test", "", split.class_names, split.test, split.train, split.reference, "")
    for name, floors in {"second_look": (0.295, 0.16), "nearest_training": (0.189, 0.13)}.items():
        images = reference_samples(name, comparison, 2.5).images
        similarity = np.mean(
            [ssim(real, image[None]) for real, image in zip(split.test.images, images, strict=True)]
        )
        looks = looks_and_variance(images)[0] - looks_and_variance(split.test.images)[0]
        assert similarity == pytest.approx(floors[0], abs=0.001)
        assert np.abs(looks).mean() == pytest.approx(floors[1], abs=0.006)
