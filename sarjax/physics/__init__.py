"""Pure functions of SAR geometry, scattering and speckle."""
