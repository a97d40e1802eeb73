"""The HQS module's settings by themselves, for use without a run."""

from ml_collections import ConfigDict

from sarjax.methods.gan.phi import HQSOptions
from sarjax.options import defaults


def hqs_config(scale: str = "paper") -> ConfigDict:
    return defaults(HQSOptions, scale)
