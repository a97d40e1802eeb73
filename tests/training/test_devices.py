import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest

import sarjax
from sarjax.training.checkpoints import Checkpoints


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    command = [sys.executable, Path(__file__).with_name("two_devices.py"), tmp_path_factory.mktemp("run")]
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    return json.loads(subprocess.check_output(command, env=environment))


def test_two_devices_give_the_one_device_update(found):
    assert set(found["errors"]) == {"generator", "path_length", "discriminator", "r1"}
    assert max(found["errors"].values()) < 1e-4


def test_a_checkpoint_restores_on_another_device_count(found):
    assert (found["saved_on"], found["restored_on"], found["restored_equal"]) == (2, 1, True)


@pytest.fixture
def coordinator():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"--coordinator=127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def two_hosts(tmp_path, quick_run, coordinator):
    """Two processes of a run too long to finish, once both have joined."""
    train = [sys.executable, "-m", "sarjax.main", *quick_run, "--config.train.kimg=1000"]
    train += ["--config.train.checkpoint_minutes=0.01"]
    train += [f"--workdir={tmp_path}", coordinator, "--processes=2"]
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    hosts = [
        subprocess.Popen([*train, f"--process-id={i}"], env=environment, stderr=subprocess.PIPE, text=True)
        for i in range(2)
    ]
    try:
        assert all(any("on 2 × cpu" in line for line in host.stderr) for host in hosts)
        yield hosts
    finally:
        for host in hosts:
            host.kill()
            host.communicate()


def test_sigterm_stops_the_hosts_before_their_first_step(two_hosts, tmp_path):
    for host in two_hosts:
        host.terminate()
    assert [host.wait(600) for host in two_hosts] == [-signal.SIGTERM] * 2
    assert Checkpoints(tmp_path).steps() == []


def test_sigterm_to_one_host_in_training_saves_and_stops_both(two_hosts, tmp_path):
    while two_hosts[0].poll() is None and not Checkpoints(tmp_path).steps():
        time.sleep(0.05)
    two_hosts[1].terminate()
    assert [host.wait(600) for host in two_hosts] == [128 + signal.SIGTERM] * 2
    step = Checkpoints(tmp_path).steps()[-1]
    assert all(f"saved at step {step}." in host.stderr.read() for host in two_hosts)


def test_two_hosts_give_the_one_host_run(tmp_path, quick_run, coordinator):
    # A low rate, since a GAN amplifies rounding.
    options = [
        "--config.train.kimg=0.064",
        "--config.train.learning_rate=1e-4",
    ]
    train = [sys.executable, "-m", "sarjax.main", *quick_run, *options]
    both = [*train, f"--workdir={tmp_path / 'two'}", coordinator, "--processes=2"]
    both.remove("--no-evaluate")
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    hosts = [subprocess.Popen([*both, f"--process-id={i}"], env=environment) for i in range(2)]
    try:
        assert [host.wait(600) for host in hosts] == [0, 0]
    finally:
        for host in hosts:
            host.kill()
    environment["JAX_NUM_CPU_DEVICES"] = "2"
    subprocess.run([*train, f"--workdir={tmp_path / 'one'}"], check=True, env=environment)

    one, two, early = (
        sarjax.load(tmp_path / "one"),
        sarjax.load(tmp_path / "two"),
        sarjax.load(tmp_path / "one", 8),
    )
    assert (two.step, two.about["device"]) == (16, "2 × cpu")

    def distance(a, b):
        return np.linalg.norm(
            jax.flatten_util.ravel_pytree(jax.tree.map(np.subtract, a.weights, b.weights))[0]
        )

    assert distance(one, two) < 1e-3 * distance(one, early)
    assert (tmp_path / "two" / "report.html").is_file()
    assert len(list((tmp_path / "two").glob("events.*"))) == 1
