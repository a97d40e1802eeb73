"""Which floating-point type the convolutions run in. Parameters, losses and statistics stay in float32."""

import jax
import jax.numpy as jnp


def compute_dtype(precision: str) -> jnp.dtype:
    """Resolves "auto" to bfloat16 on TPUs and on GPUs from compute capability 8.0, else to float32."""
    if precision == "auto":
        device = jax.local_devices()[0]
        native = device.platform == "tpu" or (
            device.platform == "gpu" and float(device.compute_capability) >= 8.0
        )
        precision = "bfloat16" if native else "float32"
    return jnp.dtype(precision)
