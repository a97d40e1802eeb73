"""Runs commands on this machine's devices, or writes them as a Slurm array."""

import contextlib
import logging
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Generator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2
USUAL_CPU_JOBS = 4  # at most, since a container may have far less memory than it shows
JOB_BYTES = 6 * 2**30

# `$!` is a Slurm task's run. Slurm sends USR1 before the time limit, and TERM to cancel or pre-empt. It kills
# what is left once the shell has gone, so the shell waits for the run to save.
_SLURM_SIGNALS = """\
save() { kill -TERM $! 2>/dev/null; wait $!; }
save_and_requeue() {
  save; status=$?
  if ((status == 128 + 15 && ${SLURM_RESTART_COUNT:-0} < 20)); then
    scontrol requeue Incomplete "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
  fi
  exit $status
}
trap save_and_requeue USR1
trap 'save; exit $?' TERM"""


class Slot(NamedTuple):
    """Where one process may run."""

    environment: Mapping[str, str] = {}  # added to this process's
    cores: Sequence[int] = ()  # () for any


class Job(NamedTuple):
    name: str
    command: Sequence[str]
    log: Path


def local_gpus() -> list[str]:
    """Values for CUDA_VISIBLE_DEVICES. Asking JAX would take the GPUs' memory from the runs."""
    if os.environ.get("JAX_PLATFORMS") == "cpu":
        return []
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return [gpu for gpu in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if gpu not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    query = subprocess.run(
        ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True
    )
    return [] if query.returncode else query.stdout.split()


def slots(gpus: Sequence[str], jobs: int | None, runs: int) -> list[Slot]:
    """Room for `jobs` of these runs at once on each device. By default that is one for a GPU.

    Runs on a CPU get cores of their own. One run cannot keep several cores busy, and runs that share them
    spend much of their time waiting for each other's threads.
    """
    if gpus:
        shared = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} if (jobs or 1) > 1 else {}
        return [Slot({"CUDA_VISIBLE_DEVICES": gpu} | shared) for gpu in gpus] * (jobs or 1)
    if sys.platform != "linux":
        return [Slot()] * (jobs or 1)
    cores, memory = sorted(os.sched_getaffinity(0)), os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    count = max(min(jobs or min(len(cores), memory // JOB_BYTES, USUAL_CPU_JOBS), runs), 1)
    return [
        Slot(cores=part.tolist()) for part in np.array_split(np.resize(cores, max(len(cores), count)), count)
    ]


def launch(jobs: Sequence[Job], free: Sequence[Slot]) -> Generator[tuple[Job, bool], None, None]:
    """Yields each job as it ends, and whether it succeeded. Leaving early ends those that are running."""
    waiting, idle = list(jobs), list(free)
    running: dict[subprocess.Popen, tuple[Job, Slot]] = {}
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while waiting or running:
            while waiting and idle:
                job, slot = waiting.pop(0), idle.pop(0)
                running[_start(job, slot)] = job, slot
            time.sleep(POLL_SECONDS)
            for process in [process for process in running if process.poll() is not None]:
                job, slot = running.pop(process)
                idle.append(slot)
                yield job, process.returncode == 0
    finally:
        signal.signal(signal.SIGTERM, previous)
        for process in running:
            process.terminate()
        for process in running:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(30)
            process.kill()


def _start(job: Job, slot: Slot) -> subprocess.Popen:
    log.info("Starting %s, with its log in %s.", job.name, job.log)
    job.log.parent.mkdir(parents=True, exist_ok=True)
    with job.log.open("ab") as output:
        process = subprocess.Popen(
            job.command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            env={**os.environ, **slot.environment},
        )
    if slot.cores:
        os.sched_setaffinity(process.pid, slot.cores)
    return process


def slurm_array(jobs: Sequence[Job], gpu: bool) -> str:
    """A script for sbatch, which takes partition, account and time limit on its own command line."""
    options = ["job-name=sarjax-tables", f"array=0-{len(jobs) - 1}", "cpus-per-task=4"]
    options += ["signal=B:USR1@120", "requeue", "open-mode=append"]
    cases = (
        f"  {number}) {shlex.join(job.command)} >>{shlex.quote(str(job.log))} 2>&1 & ;;"
        for number, job in enumerate(jobs)
    )
    lines = [
        "#!/bin/bash",
        *(f"#SBATCH --{option}" for option in options + ["gres=gpu:1"] * gpu),
        "# Two minutes before its time limit a task saves and requeues itself, up to 20 restarts.",
        "# A task that is started again resumes. When all have ended, `sarjax tables` writes the tables.",
        f"cd {shlex.quote(str(Path.cwd()))} && mkdir -p {shlex.quote(str(jobs[0].log.parent))} || exit",
        _SLURM_SIGNALS,
        'case "$SLURM_ARRAY_TASK_ID" in',
        *cases,
        '  *) echo "no task $SLURM_ARRAY_TASK_ID" >&2; exit 2 ;;',
        "esac",
        "wait $!",
    ]
    return "\n".join(lines) + "\n"
