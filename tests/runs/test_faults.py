"""Whatever happens to a run, the same command carries on from the last good state."""

import errno
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import sarjax
from sarjax.cli import main
from sarjax.training import checkpoints
from sarjax.training.checkpoints import Checkpoints
from sarjax.training.monitor import Monitor
from sarjax.training.workdir import claimed


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, quick_run):
    folder = tmp_path_factory.mktemp("faults") / "run"
    assert main(["train", *quick_run, f"--workdir={folder}"]) == 0
    return folder


@pytest.fixture
def workdir(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def train(workdir, quick_run):
    return lambda *options: main(["train", *quick_run, f"--workdir={workdir}", *options])


@pytest.fixture
def carries_on(train, workdir, unbroken, monkeypatch):
    def check():
        monkeypatch.undo()
        assert train() == 0
        return Checkpoints(workdir).about(32)["checksums"] == Checkpoints(unbroken).about(32)["checksums"]

    return check


def at_step(monkeypatch, step, action):
    monkeypatch.setattr(Monitor, "update", lambda self, progress: progress.step == step and action())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_first(number, train, workdir, carries_on, monkeypatch):
    def stop_twice():  # as the terminal and then a sweep do
        signal.raise_signal(number)
        signal.raise_signal(signal.SIGTERM)

    at_step(monkeypatch, 21, stop_twice)
    with pytest.raises(SystemExit) as stop:
        sys.exit(train())
    assert stop.value.code == 128 + number
    assert Checkpoints(workdir).steps() == [16, 21]
    assert carries_on()


def test_kill_in_the_middle_of_a_save(workdir, quick_run, carries_on):
    process = subprocess.Popen([sys.executable, "-m", "sarjax.main", *quick_run, f"--workdir={workdir}"])
    while process.poll() is None and not list(workdir.glob("checkpoints/32*")):
        pass
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert carries_on()
    assert sorted(path.name for path in (workdir / "checkpoints").iterdir()) == ["16", "32"]


def test_a_full_disk(train, workdir, carries_on, monkeypatch, capsys):
    def refuse(*args, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    at_step(monkeypatch, 30, lambda: monkeypatch.setattr(checkpoints.ocp.CheckpointManager, "save", refuse))
    assert train() == 1
    assert "No space left" in capsys.readouterr().err.splitlines()[-1]
    assert carries_on()


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data[::-1]])
def test_a_damaged_newest_checkpoint(damage, workdir, unbroken, carries_on):
    shutil.copytree(unbroken, workdir)
    files = filter(Path.is_file, (workdir / "checkpoints" / "32" / "weights").rglob("d/*"))
    for path in files:
        path.write_bytes(damage(path.read_bytes()))
    assert sarjax.load(workdir).step == 16
    assert carries_on()
    assert len(list(workdir.glob("checkpoints/damaged-32-*"))) == 1


def test_divergence_keeps_the_last_good_checkpoint(train, workdir, capsys):
    warm_start = "--config.aids.enabled=true", "--config.aids.warm_start_kimg=0.064"
    assert train("--config.train.learning_rate=1e30", *warm_start) == 1
    assert "diverged at step 17" in capsys.readouterr().err
    assert sarjax.load(workdir).step == 16


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--config.seed=1", "seed was 0 and is now 1"),
        ("--config.ada.enabled=true", "ada.enabled was False and is now True"),
        ("--config.train.kimg=0.1", "past this budget"),
    ],
)
def test_another_config_is_refused(option, message, train, workdir, unbroken, capsys):
    shutil.copytree(unbroken, workdir)
    assert train(option) == 2
    assert message in capsys.readouterr().err
    assert (workdir / "config.json").read_bytes() == (unbroken / "config.json").read_bytes()


def test_other_chips_are_refused(workdir, saved, capsys):
    def train(chips):
        options = "--config=custom:method=dcgan,scale=smoke", "--config.data.size=64", "--no-evaluate"
        return main(["train", *options, f"--config.data.path={chips}", f"--workdir={workdir}"])

    assert train(saved()) == 0
    assert train(saved("darker", lambda chip: chip - chip // 8)) == 2
    assert "other chips" in capsys.readouterr().err


def test_simulated_chips_may_differ_in_their_last_bits(train, workdir, unbroken, monkeypatch):
    shutil.copytree(unbroken, workdir)
    monkeypatch.setattr(sarjax.Chips, "fingerprint", lambda chips: "from another number of cores")
    assert train() == 0


def test_a_longer_budget_carries_on_and_keeps_the_shorter_run(train, workdir, unbroken):
    shutil.copytree(unbroken, workdir)
    assert train("--config.train.kimg=0.208", "--config.train.checkpoints=6") == 0
    assert Checkpoints(workdir).steps() == [32, 36, 45, 52]


def test_a_second_run_is_refused(train, workdir, capsys):
    with claimed(workdir):
        assert train() == 2
    assert "another run is using" in capsys.readouterr().err


@pytest.mark.parametrize(
    "name", ["config.json", "sheet.png", "checkpoints/7/best.pt", "figures/a.png", ".lock"]
)
def test_somebody_elses_folder_is_refused(train, workdir, name):
    for path in (workdir / name, workdir / "notes.txt"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text('{"mine": 1}')
    (workdir / "checkpoints").mkdir(exist_ok=True)
    before = sorted(workdir.rglob("*"))
    assert train() == 2
    assert (workdir / name).read_text() == '{"mine": 1}' and sorted(workdir.rglob("*")) == before


def test_a_users_file_in_a_run_is_kept(train, workdir, unbroken, capsys):
    shutil.copytree(unbroken, workdir)
    (workdir / "metrics.json").write_text("mine")
    assert train("--config.train.kimg=0.208") == 2
    assert "metrics.json was not written by sarjax" in capsys.readouterr().err
    assert (workdir / "metrics.json").read_text() == "mine"


def test_a_run_that_was_copied_without_its_ledger_carries_on(workdir, unbroken, carries_on):
    shutil.copytree(unbroken, workdir, ignore=shutil.ignore_patterns(".*", "32"))
    assert carries_on()


def test_generating_from_an_unfinished_run_says_so(workdir, unbroken, tmp_path, capsys):
    shutil.copytree(unbroken, workdir, ignore=shutil.ignore_patterns("32"))
    assert main(["generate", str(workdir), f"--out={tmp_path / 'out'}", "--azimuths=0"]) == 0
    assert "unfinished, at step 16 of 32" in capsys.readouterr().err
