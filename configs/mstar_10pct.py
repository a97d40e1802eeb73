"""Φ-GAN's 10% MSTAR: 237 chips of ten classes at 17°, tested on all those at 15°.

launch/run.sh --config=configs/mstar_10pct.py:method=phigan,scale=cpu --config.data.path=MSTAR
"""

from functools import partial

from sarjax.configs.loading import protocol_config

get_config = partial(protocol_config, "mstar_10pct")
