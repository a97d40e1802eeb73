import json

from benchmarks.features import bench_metrics, bench_readers
from sarjax.bench import bench_chips
from sarjax.cli import main
from sarjax.methods.registry import METHODS


def test_every_method_has_a_case(capsys):
    assert main(["bench", "--list"]) == 0
    assert {"stylegan2-small", *(f"step-{method}" for method in METHODS)} <= set(
        capsys.readouterr().out.split()
    )
    assert main(["bench", "--case=nothing"]) == 2


def test_a_step_case_prints_json(capsys):
    assert main(["bench", "--case=step-scatter3d", "--json", "--config.scatter3d.pairs=32"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert all(figures[key] > 0 for key in ("seconds_per_kimg", "gflops", "first_step_seconds"))


def test_readers_and_metrics_are_each_timed():
    chips = bench_chips(6, 2, 64)
    assert {"phoenix_seconds", "png_command_seconds"} <= set(bench_readers(chips))
    assert {"ssim_seconds", "kid_seconds"} <= set(bench_metrics(chips))
