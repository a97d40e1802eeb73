import dataclasses
import logging
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

SHARED_DATA = Path(os.environ.get("SARJAX_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))

os.environ["JAX_PLATFORMS"] = os.environ.get("SARJAX_TEST_PLATFORM", "cpu")

# Workers that share cores spend much of their time waiting for each other's threads.
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and sys.platform == "linux":
    cores, workers = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
    os.sched_setaffinity(0, cores[int(worker.removeprefix("gw")) :: workers] or cores)


def pytest_xdist_setupnodes():
    """A worker loads NumPy before it keeps to its cores, and must simulate the same bits as its children."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the tests out of the user's cache."""
    os.environ["SARJAX_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds mstar/, phoenix/, sample/, opensarship/ and label-lists/."""
    if not SHARED_DATA.is_dir():
        pytest.skip("no real SAR chips: set SARJAX_TEST_DATA to their folder")
    return SHARED_DATA


@pytest.fixture(scope="session")
def quick_run():
    """Arguments of `sarjax train` for a GAN that compiles in seconds: 32 steps, with a checkpoint at 16."""
    return ["--config=holdout:method=dcgan,scale=smoke", "--config.data.size=32", "--no-evaluate"]


@pytest.fixture(autouse=True)
def plain_logging():
    """The command line takes over sarjax's logger, which would hide later tests' messages from `caplog`."""
    logger = logging.getLogger("sarjax")
    logger.handlers, logger.propagate = [], True


@pytest.fixture(scope="session")
def tanks():
    """A simulated tank at 48 azimuths, in the 8-bit levels of an image."""
    from sarjax.data.simulation import simulate_chips

    chips = simulate_chips(["tank"] * 48, np.arange(48) * 7.5, 17)
    return dataclasses.replace(chips, images=np.float32(np.round(255 * chips.images)) / 255)


@pytest.fixture
def saved(tmp_path, tanks):
    """Writes the tanks as a user's data set. `pixels` changes each uint8 chip, and `columns` the labels."""

    def save(name="chips", pixels=lambda chip: chip, rows=slice(None), **columns):
        folder, chips = tmp_path / name, tanks[rows]
        folder.mkdir(parents=True)
        labels = {"class": chips.classes, "azimuth_deg": chips.azimuths_deg} | columns
        lines = [",".join(["path", *labels])]
        for row, image in enumerate(chips.images):
            tifffile.imwrite(folder / f"{row}.tif", pixels(np.uint8(np.round(255 * image))))
            lines.append(",".join([f"{row}.tif", *(str(column[row]) for column in labels.values())]))
        (folder / "manifest.csv").write_text("\n".join(lines))
        return folder

    return save
