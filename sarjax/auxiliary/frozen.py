"""The pretrained networks that a method may ask for in `needs`. Each sees the training split only."""

import functools
from collections.abc import Callable, Mapping

from ml_collections import ConfigDict

from sarjax.auxiliary.extractor import pretrained_extractor
from sarjax.auxiliary.hqs import pretrained_hqs
from sarjax.data.chips import Chips
from sarjax.methods.contract import Trees

NETWORKS: dict[str, Callable[[Chips, ConfigDict], Trees]] = {
    "extractor": functools.partial(pretrained_extractor, role="guide"),
    "hqs": pretrained_hqs,
}


def frozen_networks(needs: Mapping[str, ConfigDict], train: Chips) -> Trees:
    return {name: NETWORKS[name](train, settings) for name, settings in needs.items()}
