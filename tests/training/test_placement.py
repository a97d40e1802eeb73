import jax
import pytest

from sarjax.cli import main
from sarjax.training.placement import CLUSTER_VARIABLES, join_hosts, use_compilation_cache

SRUN = ["SLURM_JOB_ID", "SLURM_STEP_NODELIST", "SLURM_NTASKS", "SLURM_PROCID", "SLURM_LOCALID"]


@pytest.fixture
def settings(monkeypatch):
    """What is asked of JAX's config, which stays as it was."""
    asked = {}
    monkeypatch.setattr(jax.config, "update", asked.__setitem__)
    return asked


@pytest.fixture
def joined(monkeypatch, settings):
    """The options of each attempt to join, outside any cluster. None opens a socket."""
    calls = []
    monkeypatch.setattr(jax.distributed, "initialize", lambda *_, **options: calls.append(options))
    for name in set().union(*CLUSTER_VARIABLES.values()):
        monkeypatch.delenv(name, raising=False)
    return calls


@pytest.mark.parametrize(
    ("coordinator", "bound"),
    [("node-1.lab:80", None), ("10.0.0.1:80", None), ("127.lab:80", None), ("[fd00::1]:80", None)]
    + [(loopback, loopback) for loopback in ("127.0.0.1:80", "[::1]:80")],
)
def test_only_a_loopback_address_narrows_where_the_coordinator_listens(coordinator, bound, joined):
    join_hosts(coordinator, 2, 0)
    assert joined == [{"cluster_detection_method": "deactivate", "coordinator_bind_address": bound}]


@pytest.mark.parametrize(("variables", "name"), [(SRUN, "slurm"), ([*SRUN, "OMPI_MCA_orte_hnp_uri"], "ompi")])
def test_jax_is_told_which_cluster_it_is_in(variables, name, joined, monkeypatch):
    for variable in variables:
        monkeypatch.setenv(variable, "1")
    join_hosts(None, None, None)
    assert joined == [{"cluster_detection_method": name}]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--distributed", "a task of srun"),
        *(
            (f"--coordinator={address} --processes=2 --process-id=0", "not HOST:PORT")
            for address in ("", "node", "node:", ":80", "node:http", "node:0", "node:65536", "tcp://node:80")
        ),
        ("--coordinator=node:80 --processes=2", "needs --processes and --process-id"),
        ("--coordinator=node:80 --processes=0 --process-id=0", "--processes is 0"),
        ("--coordinator=node:80 --processes=9999999999 --process-id=0", "--processes is 9999999999"),
        ("--coordinator=node:80 --processes=two --process-id=0", "--processes"),
        ("--coordinator=node:80 --processes=2 --process-id=2", "from 0 to 1"),
        ("--coordinator=node:80 --processes=2 --process-id=-1", "from 0 to 1"),
    ],
)
def test_hosts_that_cannot_be_joined_give_one_line(options, cause, joined, capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "1")  # as in a batch script, outside srun
    assert main(["train", "--config=holdout:scale=smoke", f"--workdir={tmp_path}", *options.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert joined == []


@pytest.mark.parametrize("usable", [True, False])
def test_compiled_code_is_cached_only_where_it_can_be_written(usable, settings, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SARJAX_CACHE", str(tmp_path if usable else tmp_path / "file"))
    monkeypatch.setattr(type(jax.config), "values", {"jax_compilation_cache_dir": None})
    use_compilation_cache()
    assert settings.get("jax_compilation_cache_dir") == (str(tmp_path / "compiled") if usable else None)
