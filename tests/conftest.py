import os
from pathlib import Path

import pytest

SHARED_DATA = Path(os.environ.get("SARJAX_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))

os.environ["JAX_PLATFORMS"] = os.environ.get("SARJAX_TEST_PLATFORM", "cpu")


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
