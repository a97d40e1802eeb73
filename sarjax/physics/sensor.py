"""The radar's constants."""

import dataclasses

SPEED_OF_LIGHT = 299_792_458.0


@dataclasses.dataclass(frozen=True)
class Sensor:
    """The defaults are those in MSTAR's headers."""

    range_spacing_m: float = 0.202148  # between rows
    cross_range_spacing_m: float = 0.203125  # between columns
    centre_frequency_hz: float = 9.6e9
    bandwidth_hz: float = 591e6
    sidelobe_db: float = 35.0  # of the Taylor window, below the peak
