"""Φ-GAN's 1% OpenSARShip: 46 cargo ships and tankers, tested on the rest.

launch/run.sh --config=configs/opensarship.py:method=phigan,scale=cpu --config.data.path=SCENES
"""

from functools import partial

from sarjax.configs.loading import protocol_config

get_config = partial(protocol_config, "opensarship")
