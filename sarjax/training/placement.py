"""Devices: the mesh, the hosts, and the compilation cache."""

import os
import re
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from sarjax.errors import InputError
from sarjax.storage import cache_dir, is_writable_cache

# What a launcher sets in each task, under JAX's name for it. `mpirun` may run inside a Slurm job.
CLUSTER_VARIABLES = {
    "ompi": {"OMPI_MCA_orte_hnp_uri"},
    "slurm": {"SLURM_JOB_ID", "SLURM_STEP_NODELIST", "SLURM_NTASKS", "SLURM_PROCID", "SLURM_LOCALID"},
}


def use_compilation_cache() -> None:
    """Keeps compiled steps between runs, unless the user has chosen a place for them."""
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    if is_writable_cache(folder := cache_dir("compiled")):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


def compiler_options(calls: int) -> dict[str, Any]:
    """Trades compilation time against speed, for code that will be called this often.

    On a CPU, LLVM's level 1 runs as fast as the default and compiles in two thirds of the time; level 0
    compiles in 40% and runs 2.5 times slower. On a GPU, tuning a Triton kernel for each of a GAN's hundreds
    of small matrix products takes minutes, and cuBLAS needs no tuning.
    """
    cpu: dict[str, Any] = {"xla_backend_optimization_level": int(calls > 64), **fft_options()}
    return {"cpu": cpu, "gpu": {"xla_gpu_enable_triton_gemm": False}}.get(jax.default_backend(), {})


def fft_options() -> dict[str, Any]:
    """A CPU's FFT waits for the other threads, and two at once can deadlock."""
    return {"xla_cpu_multi_thread_eigen": False} if jax.default_backend() == "cpu" else {}


def join_hosts(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """With no coordinator, JAX reads the arrangement from Slurm or Open MPI."""
    # That service would swallow SIGTERM until training begins. From then on, the hosts agree on when to stop.
    jax.config.update("jax_enable_preemption_service", False)
    if coordinator is None:
        jax.distributed.initialize(cluster_detection_method=_cluster())
        return
    _check_arrangement(coordinator, processes, process_id)
    loopback = re.fullmatch(r"(127(\.\d+){3}|\[::1\]):\d+", coordinator)
    jax.distributed.initialize(
        coordinator,
        processes,
        process_id,
        cluster_detection_method="deactivate",
        coordinator_bind_address=coordinator if loopback else None,  # JAX's default is every interface
    )


def _cluster() -> str:
    """Left to find the cluster itself, JAX would go on to ask a cloud's metadata server."""
    for name, variables in CLUSTER_VARIABLES.items():
        if variables <= os.environ.keys():
            return name
    raise InputError(
        "--distributed works in a task of srun, or of Open MPI 4's mpirun: "
        "elsewhere give --coordinator, --processes and --process-id"
    )


def _check_arrangement(coordinator: str, processes: int | None, process_id: int | None) -> None:
    address = re.fullmatch(r"(?:[\w.-]+|\[[\w:.%]+\]):(\d{1,5})", coordinator, re.ASCII)
    if not address or not 0 < int(address[1]) < 2**16:
        raise InputError(f"--coordinator is {coordinator!r}, not HOST:PORT with a port from 1 to 65535")
    if processes is None or process_id is None:
        raise InputError("--coordinator needs --processes and --process-id")
    if not 0 < processes < 2**16:
        raise InputError(f"--processes is {processes}, and must be from 1 to 65535")
    if not 0 <= process_id < processes:
        raise InputError(f"--process-id is {process_id}, and must be from 0 to {processes - 1}")


def data_mesh(batch_size: int) -> Mesh:
    """Every device of every host, along one `data` axis."""
    count = jax.device_count()
    if batch_size % count:
        raise InputError(
            f"a batch of {batch_size} does not divide among {count} devices: "
            f"set train.batch_size to a multiple of {count}, or show fewer devices to the run"
        )
    return Mesh(np.array(jax.devices()), ("data",))


def describe_devices() -> str:
    return f"{jax.device_count()} × {jax.devices()[0].device_kind}"


def local_mesh() -> Mesh:
    """One device of this host, for small networks."""
    return Mesh(np.array(jax.local_devices()[:1]), ("data",))


def replicated(mesh: Mesh) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec())
