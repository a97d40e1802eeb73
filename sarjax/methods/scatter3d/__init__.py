"""scatter3d: 3-D scatterers with layover, shadow and speckle, fitted to the chips by likelihood."""
