"""Φ-GAN: ACGAN with the physical regulariser of `phi.py`."""

from ml_collections import ConfigDict

from sarjax.methods.contract import Task
from sarjax.methods.gan.acgan import ACGAN
from sarjax.options import Changes


class PhiGAN(ACGAN):
    @classmethod
    def preset(cls, scale: str) -> Changes:
        return {**super().preset(scale), "phi.enabled": True}

    @classmethod
    def fitted_defaults(cls, config: ConfigDict, task: Task) -> Changes:
        """Five harmonics are part of the method (its eq. 1), whatever the gaps."""
        return {}
