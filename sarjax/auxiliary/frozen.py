"""The pretrained networks that a method may ask for in `needs`. Each sees the training split only."""

from collections.abc import Callable, Iterable

from ml_collections import ConfigDict

from sarjax.auxiliary.extractor import pretrained_extractor
from sarjax.auxiliary.hqs import pretrained_hqs
from sarjax.data.chips import Chips
from sarjax.methods.contract import Trees

NETWORKS: dict[str, Callable[[Chips, ConfigDict], Trees]] = {
    "extractor": lambda chips, config: pretrained_extractor(chips, config.auxiliary, "guide"),
    "hqs": lambda chips, config: pretrained_hqs(chips, config.phi.hqs),
}


def frozen_networks(needs: Iterable[str], train: Chips, config: ConfigDict) -> Trees:
    return {name: NETWORKS[name](train, config) for name in needs}
