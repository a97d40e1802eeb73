"""The main paper's hold-out protocol: five classes at 15°, tested on 90-145° (300 and 60 chips).

launch/run.sh --config=configs/holdout.py:scale=cpu --config.data.path=MSTAR
"""

from functools import partial

from sarjax.configs.loading import protocol_config

get_config = partial(protocol_config, "holdout")
