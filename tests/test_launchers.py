"""The launchers, in a copy of the checkout whose Python, driver and Slurm are stubs."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sarjax.tables.launch import Job, slurm_array

ROOT = Path(__file__).parents[1]

# A run that ends with $ENDS_WITH, or else on SIGTERM: once a file `disk` lets it save, with $STOPS_WITH.
PYTHON = """
case "$1 $2" in
  "--version ") "$PYTHON" --version ;;
  "-m pip") echo "${*: -1}" >installed ;;
  "-c import jax"*) [[ $GPUS ]] && echo "$GPUS" || { echo Traceback >&2; exit 1; } ;;
  "-m sarjax.main")
    echo "$CUDA_VISIBLE_DEVICES ${*:3}" >arguments
    [[ $ENDS_WITH ]] && exit "$ENDS_WITH"
    trap 'touch saving' TERM
    echo $$ >task && touch training
    until [[ -e saving && -e disk ]]; do sleep 0.01; done
    echo saved >>events
    exit "${STOPS_WITH:-143}" ;;
esac
"""
STUBS = {
    "python": PYTHON,
    "nvidia-smi": """
        [[ $1 == *driver_version ]] && answer=$DRIVER || answer=$CAPABILITY
        [[ $answer ]] && printf '%s\\n' $answer || { echo "Not a valid field, or no device"; exit 2; }
    """,
    "srun": '"$@"; exit',
    "scancel": '[[ $1 == --signal=TERM ]] && kill -TERM "$(<task)"',
    "scontrol": 'echo "$*" >>events',
}


@pytest.fixture
def start(tmp_path):
    """Starts bash in the copy, with these variables."""
    shutil.copytree(ROOT / "launch", tmp_path / "launch")
    for name in ("pyproject.toml", "constraints.txt", "events"):
        (tmp_path / name).touch()
    shutil.copy(ROOT / ".python-version", tmp_path)
    (stubs := tmp_path / ".venv" / "bin").mkdir(parents=True)
    for name, body in STUBS.items():
        (stubs / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
        (stubs / name).chmod(0o755)
    base = {"PATH": f"{stubs}:{os.environ['PATH']}", "PYTHON": sys.executable, "SLURM_JOB_ID": "7"}
    shells = []

    def start(*arguments, **variables):
        options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        shells.append(subprocess.Popen(["bash", *arguments], env=base | variables, **options))
        return shells[-1]

    yield start
    for shell in shells:
        if shell.poll() is None:
            os.killpg(shell.pid, signal.SIGKILL)
        shell.stderr.close()


@pytest.mark.parametrize(
    ("driver", "capability", "extra"),
    [
        ("580.65.06", "7.5", "[cuda13]"),
        ("590.44 590.44", "9.0 12.0", "[cuda13]"),
        ("580.65.06", "7.0", "[cuda12]"),
        ("580.65.06 580.65.06", "8.0 7.0", "[cuda12]"),
        ("580.65.06", "N/A", "[cuda12]"),
        ("580.65.06", "", "[cuda12]"),
        ("575.57.08", "9.0", "[cuda12]"),
        ("", "", ""),
    ],
)
def test_the_cuda_build_suits_the_driver_and_every_gpu(driver, capability, extra, start, tmp_path):
    assert start("launch/run.sh", DRIVER=driver, CAPABILITY=capability, ENDS_WITH="0").wait(60) == 0
    assert (tmp_path / "installed").read_text() == f"{tmp_path}{extra}\n"


@pytest.mark.parametrize(("gpus", "found"), [("", "finds 0"), ("1", "finds 1")])
def test_two_gpus_stops_without_them(gpus, found, start, tmp_path):
    shell = start("launch/two_gpus.sh", GPUS=gpus, ENDS_WITH="0")
    assert shell.wait(60) == 1
    _installing, line = shell.stderr
    assert found in line
    assert not (tmp_path / "arguments").exists()


@pytest.mark.parametrize(("chosen", "used"), [({}, "0,1"), ({"CUDA_VISIBLE_DEVICES": "2,5"}, "2,5")])
def test_two_gpus_trains_on_two(chosen, used, start, tmp_path):
    assert start("launch/two_gpus.sh", "--config=holdout", GPUS="2", ENDS_WITH="0", **chosen).wait(60) == 0
    assert (tmp_path / "arguments").read_text() == f"{used} --config=holdout\n"


@pytest.fixture(params=["launch/slurm.sh", "array.sh"])
def sbatch(request, start, tmp_path, monkeypatch):
    """Starts a batch script, as task 0 of array 7."""
    monkeypatch.chdir(tmp_path)
    job = Job("a", ["python", "-m", "sarjax.main"], tmp_path / "a.log")
    Path("array.sh").write_text(slurm_array([job], gpu=True))
    assert "#SBATCH --signal=B:USR1@120\n" in Path(request.param).read_text()
    task = {"SLURM_ARRAY_JOB_ID": "7", "SLURM_ARRAY_TASK_ID": "0"}
    return lambda **variables: start(request.param, **task, **variables)


def await_file(path, shell):
    while not path.exists():
        assert shell.poll() is None
        time.sleep(0.01)


def reach_time_limit(shell, folder):
    await_file(folder / "training", shell)
    shell.send_signal(signal.SIGUSR1)
    await_file(folder / "saving", shell)


def outcome(shell, folder):
    (folder / "disk").touch()
    shell.communicate(timeout=60)
    return shell.returncode, (folder / "events").read_text().splitlines()


def test_at_its_time_limit_a_task_saves_and_then_requeues_only_itself(sbatch, tmp_path):
    reach_time_limit(shell := sbatch(), tmp_path)
    assert outcome(shell, tmp_path) == (143, ["saved", "requeue Incomplete 7_0"])


def test_a_job_that_is_no_array_is_requeued_by_its_id(start, tmp_path):
    reach_time_limit(shell := start("launch/slurm.sh"), tmp_path)
    assert outcome(shell, tmp_path) == (143, ["saved", "requeue Incomplete 7"])


@pytest.mark.parametrize(("status", "restarts"), [(0, 0), (1, 0), (143, 20)])
def test_no_requeue_at_the_limit_if_finished_failed_or_often_restarted(status, restarts, sbatch, tmp_path):
    reach_time_limit(shell := sbatch(STOPS_WITH=str(status), SLURM_RESTART_COUNT=str(restarts)), tmp_path)
    assert outcome(shell, tmp_path) == (status, ["saved"])


@pytest.mark.parametrize("status", [0, 1, 143])
def test_a_run_that_ends_earlier_gives_the_job_its_status(status, sbatch, tmp_path):
    assert outcome(sbatch(ENDS_WITH=str(status)), tmp_path) == (status, [])


@pytest.mark.parametrize("at_limit", [False, True])
def test_a_cancelled_job_is_not_requeued(at_limit, sbatch, tmp_path):
    await_file(tmp_path / "training", shell := sbatch())
    if at_limit:
        reach_time_limit(shell, tmp_path)
    os.killpg(shell.pid, signal.SIGTERM)
    assert outcome(shell, tmp_path)[1] == ["saved"]
