"""Another depression: all the chips at 17° train, and all those at 30° test.

launch/run.sh --config=configs/depression.py:method=scatter3d,scale=cpu --config.data.path=MSTAR
"""

from functools import partial

from sarjax.configs.loading import protocol_config

get_config = partial(protocol_config, "depression")
