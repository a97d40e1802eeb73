"""The main paper's interpolation protocol: five classes at 15°, every other 5° (180 and 180 chips).

launch/run.sh --config=configs/interpolation.py:scale=cpu --config.data.path=MSTAR
"""

from functools import partial

from sarjax.configs.loading import protocol_config

get_config = partial(protocol_config, "interpolation")
