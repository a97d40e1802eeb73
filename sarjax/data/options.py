"""The `data` section: where the chips are, how their files are read, and the protocol that divides them."""

from typing import Annotated, Literal

from sarjax.data.files import MAX_SIDE
from sarjax.options import FREE, Count, Options, Rule, Whole

Side = Annotated[int, Rule(lambda side: 1 <= side <= MAX_SIDE, f"from 1 to {MAX_SIDE}")]
Period = Annotated[float, Rule(lambda period: period in (180, 360), "180 or 360")]
Sectors = Annotated[tuple[float, ...], Rule(lambda ends: len(ends) % 2 == 0, "pairs, such as 90,145")]
Scaling = Literal["auto", "clipped", "percentile", "linear", "db", "quarter-power", "as-is", "signed"]


class Preprocessing(Options):
    """Also the keywords of `read_chips`, and the options of `sarjax data`."""

    size: Side | None = None  # chips are centre-cropped or padded to it; None for their own, up to 128
    resize: bool = False  # resize each chip's central square instead, which changes scale and speckle
    units: Literal["auto", "amplitude", "power", "db"] = "auto"  # of real numbers in the files
    scaling: Scaling = "auto"  # of amplitude to [0, 1]; never applied to 8 bits
    centre: bool = False  # shift each chip so that its target is in the middle
    shadow: Literal["up", "right", "down", "left"] = "up"  # where shadows point in the files
    azimuth_sense: Literal["clockwise", "counterclockwise"] = "clockwise"  # as the stated azimuth grows
    azimuth_offset_deg: float = 0.0  # the heading, clockwise from the shadow, of a target stated at 0°
    azimuth_period_deg: Period | None = None  # 180 if front and back are alike; None asks the source
    classes: tuple[str, ...] = ()  # the classes to use; () for the protocol's, or all
    azimuth_list: Annotated[str, FREE] = ""  # a file with the azimuths of images in class folders
    follow_layout: bool = True  # train and test folders, and lists such as train.txt, divide the chips


class DataOptions(Preprocessing):
    section = "data"
    scales = {"smoke": {"simulated_views": 12}}

    path: Annotated[str, FREE] = ""  # a manifest, folder or archive; "" for the simulated vehicles
    check_conventions: Annotated[bool, FREE] = True  # stop if the chips contradict the settings above
    serials: tuple[str, ...] = ()  # a class that has one of these serials loses its others
    standard_serials: bool = False  # without serials, keep the BMP2 and T72 of MSTAR's ten-class split
    simulated_views: Count = 120  # spare views a simulated class and depression

    protocol: str = "custom"  # the rule that divides the chips
    protocol_classes: tuple[str, ...] = ()  # the classes that the protocol takes from real data; () for all
    depression_deg: float | None = None  # of the training chips; None for any
    test_depression_deg: float | None = None  # of the test chips; None for the same
    holdout_deg: Sectors = ()  # sectors never trained on: (from, to), or several such pairs
    test_serials: tuple[str, ...] = ()  # custom: the vehicles to hold out
    grid_step_deg: float = 5.0  # holdout and interpolation: the spacing of the grid
    train_chips: Whole = 0  # Φ-GAN's protocols: training chips, shared among classes by their sizes
    chips_per_class: Whole = 0  # few_shot: training chips of each class, in place of train_chips
    draw: Whole = 0  # in both, which such set: each has its azimuths turned by another part of their spacing
