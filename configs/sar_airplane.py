"""Φ-GAN's 14% SAR-Airplane: 20 chips from a manifest, tested on the rest.

launch/run.sh --config=configs/sar_airplane.py:method=phigan,scale=cpu --config.data.path=MANIFEST
"""

from functools import partial

from sarjax.configs.loading import protocol_config

get_config = partial(protocol_config, "sar_airplane")
