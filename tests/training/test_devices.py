import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import sarjax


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


def test_two_hosts_give_the_one_host_run(tmp_path, quick_run):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        coordinator = f"--coordinator=127.0.0.1:{probe.getsockname()[1]}"
    # A low rate, since a GAN amplifies rounding.
    options = [
        "--config.train.kimg=0.064",
        "--config.train.learning_rate=1e-4",
        "--config.aids.warm_start_kimg=0",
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
