"""Your own chips, with any class names and azimuths. All of them are trained on.

launch/run.sh --config=configs/custom.py:scale=cpu --config.data.path=MANIFEST
"""

from functools import partial

from sarjax.configs.loading import protocol_config

get_config = partial(protocol_config, "custom")
