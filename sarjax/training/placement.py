"""Devices: the mesh, the hosts, and the compilation cache."""

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from sarjax.errors import InputError
from sarjax.storage import cache_dir


def use_compilation_cache() -> None:
    """Keeps compiled steps between runs, unless the user has chosen a place for them."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(cache_dir("compiled")))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


def compiler_options(calls: int) -> dict[str, int]:
    """Trades compilation time against speed, for code that will be called this often.

    On a CPU, LLVM's level 1 runs as fast as the default and compiles in two thirds of the time; level 0
    compiles in 40% and runs 2.5 times slower. On a GPU, tuning a Triton kernel for each of a GAN's hundreds
    of small matrix products takes minutes, and cuBLAS needs no tuning.
    """
    options: dict[str, dict[str, int]] = {
        "cpu": {"xla_backend_optimization_level": int(calls > 64)},
        "gpu": {"xla_gpu_enable_triton_gemm": False},
    }
    return options.get(jax.default_backend(), {})


def join_hosts(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """With no coordinator, JAX reads the arrangement from Slurm or MPI."""
    if coordinator is None:
        jax.distributed.initialize()
    elif processes is None or process_id is None:
        raise InputError("--coordinator needs --processes and --process-id")
    else:
        jax.distributed.initialize(
            coordinator,
            processes,
            process_id,
            cluster_detection_method="deactivate",
            coordinator_bind_address=coordinator,  # JAX's default is every interface
        )


def data_mesh(batch_size: int) -> Mesh:
    """Every device of every host, along one `data` axis."""
    count = jax.device_count()
    if batch_size % count:
        raise InputError(
            f"a batch of {batch_size} does not divide among {count} devices: "
            f"set train.batch_size to a multiple of {count}, or show fewer devices to the run"
        )
    return Mesh(np.array(jax.devices()), ("data",))


def local_mesh() -> Mesh:
    """One device of this host, for small networks."""
    return Mesh(np.array(jax.local_devices()[:1]), ("data",))


def replicated(mesh: Mesh) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec())


def by_chip(mesh: Mesh) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec("data"))
