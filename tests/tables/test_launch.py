import os
import subprocess
import sys

import pytest

from sarjax.tables.launch import Job, Slot, launch, local_gpus, slots, slurm_array


def python_job(folder, name, code, *arguments):
    return Job(name, [sys.executable, "-c", code, *arguments], folder / "the logs" / f"{name}.log")


def test_each_job_gets_a_device_and_one_failure_stops_no_other(tmp_path):
    code = "import os, sys; print(os.environ['CUDA_VISIBLE_DEVICES']); sys.exit(sys.argv[1] == 'a')"
    jobs = [python_job(tmp_path, name, code, name) for name in "abc"]
    ended = {job.name: succeeded for job, succeeded in launch(jobs, slots(["3", "5"], None, 3))}
    assert ended == {"a": False, "b": True, "c": True}
    assert [job.log.read_text() for job in jobs[:2]] == ["3\n", "5\n"]


def test_leaving_early_ends_the_running_jobs(tmp_path):
    mark = str(tmp_path / "pid")
    sleeper = "import os, sys, time; os.symlink(str(os.getpid()), sys.argv[1]); time.sleep(600)"
    waiter = "import os, sys, time\nwhile not os.path.lexists(sys.argv[1]): time.sleep(0.01)"
    ending = launch(
        [python_job(tmp_path, "a", sleeper, mark), python_job(tmp_path, "b", waiter, mark)], [Slot()] * 2
    )
    assert next(ending)[0].name == "b"
    ending.close()
    with pytest.raises(ProcessLookupError):
        os.kill(int(str((tmp_path / "pid").readlink())), 0)


def test_jobs_that_share_a_gpu_do_not_take_all_its_memory(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,7")
    monkeypatch.setenv("JAX_PLATFORMS", "cuda")
    places = [slot.environment for slot in slots(local_gpus(), 2, 9)]
    assert [place["CUDA_VISIBLE_DEVICES"] for place in places] == ["2", "7", "2", "7"]
    assert all(place["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false" for place in places)
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    assert [slot.environment for slot in slots(local_gpus(), 2, 9)] == [{}, {}]


@pytest.mark.parametrize(
    ("cores", "gibibytes", "jobs", "runs", "shares"),
    [
        ({0, 1}, 24, None, 9, [[0], [1]]),
        ({0, 1}, 24, None, 1, [[0, 1]]),
        ({0, 1}, 4, None, 9, [[0, 1]]),
        ({2, 3, 4, 8, 9}, 512, None, 9, [[2, 3], [4], [8], [9]]),
        ({0, 1}, 4, 3, 9, [[0], [1], [0]]),
    ],
)
def test_runs_on_a_cpu_share_out_the_cores(monkeypatch, cores, gibibytes, jobs, runs, shares):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: cores, raising=False)
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": gibibytes, "SC_PAGE_SIZE": 2**30}.get)
    assert [slot.cores for slot in slots([], jobs, runs)] == shares


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ties a process to cores")
def test_a_job_keeps_to_its_cores(tmp_path):
    core = max(os.sched_getaffinity(0))
    job = python_job(tmp_path, "a", "import os, numpy; print(*os.sched_getaffinity(0))")
    assert list(launch([job], [Slot(cores=[core])])) == [(job, True)]
    assert job.log.read_text() == f"{core}\n"


def test_a_slurm_task_runs_its_own_command_with_its_arguments_intact(tmp_path):
    awkward = "it's $(echo a) b"
    jobs = [python_job(tmp_path, name, "import sys; print(sys.argv[1])", awkward) for name in "ab"]
    script = slurm_array(jobs, gpu=True)
    assert "#SBATCH --array=0-1\n" in script and "#SBATCH --gres=gpu:1\n" in script
    subprocess.run(["bash", "-c", script], env=os.environ | {"SLURM_ARRAY_TASK_ID": "1"}, check=True)
    assert not jobs[0].log.exists()
    assert jobs[1].log.read_text() == awkward + "\n"
