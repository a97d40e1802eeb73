"""The `data` section: where the chips are, how they are prepared, and the protocol that divides them."""

from typing import Any

from ml_collections import ConfigDict
from ml_collections.config_dict import placeholder

from sarjax.data.names import MSTAR_CLASSES
from sarjax.errors import InputError

_MSTAR = {"standard_serials": True}
_FIVE_CLASSES = _MSTAR | {"protocol_classes": ("2S1", "BRDM2", "D7", "T62", "ZIL131"), "depression_deg": 15.0}
_TEN_CLASSES = _MSTAR | {
    "protocol_classes": MSTAR_CLASSES,
    "depression_deg": 17.0,
    "test_depression_deg": 15.0,
}

PROTOCOLS: dict[str, dict[str, Any]] = {
    "holdout": _FIVE_CLASSES | {"holdout_deg": (90.0, 145.0)},
    "interpolation": _FIVE_CLASSES,
    "custom": {},
    "few_shot": _TEN_CLASSES | {"chips_per_class": 12},
    "mstar_10pct": _TEN_CLASSES | {"train_chips": 237},
    "mstar_5pct": _TEN_CLASSES | {"train_chips": 121},
    "opensarship": {"protocol_classes": ("Cargo", "Tanker"), "train_chips": 46, "azimuth_period_deg": 180.0},
    "sar_airplane": {"train_chips": 20},
}


def data_config(protocol: str, scale: str) -> ConfigDict:
    if protocol not in PROTOCOLS:
        raise InputError(f"unknown protocol {protocol!r}: choose from {', '.join(PROTOCOLS)}")
    config = ConfigDict()

    config.path = ""  # a manifest, folder or archive; "" for the built-in simulated vehicles
    config.azimuth_list = ""  # a file with the azimuths of images in class folders
    config.follow_layout = True  # train and test folders, and lists such as train.txt, divide the chips
    config.classes = ()  # the classes to use; () for the protocol's
    config.serials = ()  # a class that has one of these serials loses its others
    config.standard_serials = False  # without serials, keep the one BMP2 and T72 of MSTAR's ten-class split
    config.simulated_views = 12 if scale == "smoke" else 120  # spare views a simulated class and depression

    config.size = placeholder(int)  # chips are centre-cropped or padded to it; None for their own, up to 128
    config.resize = False  # resize each chip's central square instead, which changes scale and speckle
    config.units = "auto"  # of real numbers in the files: amplitude, power or db
    config.scaling = "auto"  # or a name in sarjax.data.scaling; never applied to 8 bits
    config.centre = False  # shift each chip so that its target is in the middle
    config.shadow = "up"  # where shadows point in the files: up, down, left or right
    config.azimuth_sense = "clockwise"  # the way the target turns as the stated azimuth grows
    config.azimuth_offset_deg = 0.0  # the heading, clockwise from the shadow, of a target stated at 0°
    config.azimuth_period_deg = placeholder(float)  # 180 if front and back are alike; None asks the source
    config.check_conventions = True  # stop if the chips plainly contradict the settings above

    config.protocol = protocol  # the rule that divides the chips
    config.protocol_classes = ()  # the classes that the protocol takes from real data; () for all
    config.depression_deg = placeholder(float)  # of the training chips; None for any
    config.test_depression_deg = placeholder(float)  # of the test chips; None for the same
    config.holdout_deg = ()  # sectors never trained on: (from, to), or several such pairs
    config.test_serials = ()  # custom: the vehicles to hold out
    config.grid_step_deg = 5.0  # holdout and interpolation: the spacing of the grid
    config.train_chips = 0  # Φ-GAN's protocols: training chips, shared among classes by their sizes
    config.chips_per_class = 0  # few_shot: training chips of each class, in place of train_chips

    config.update(PROTOCOLS[protocol])
    return config
