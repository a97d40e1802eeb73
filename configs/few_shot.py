"""Few-shot recognition: 12 chips of each of ten classes at 17°, tested on all those at 15°.

launch/run.sh --config=configs/few_shot.py:method=scatter3d,scale=cpu --config.data.path=MSTAR
"""

from functools import partial

from sarjax.configs.loading import protocol_config

get_config = partial(protocol_config, "few_shot")
