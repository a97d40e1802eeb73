"""Times what surrounds the training step: python -m benchmarks CASE [--large]."""

import argparse
import json

from benchmarks.features import bench_metrics, bench_model, bench_readers
from benchmarks.hqs import bench_hqs
from benchmarks.timing import matmul_rate
from sarjax.bench import bench_chips
from sarjax.configs.loading import load_config


def _model(method: str, chips: int, side: int) -> dict[str, float]:
    """The networks of scale=cpu, barely trained, with the judges of scale=smoke."""
    brief = {"train.kimg": 0.016, "ascgan.target": False, "data.size": side}
    config, smoke = (
        load_config(f"interpolation:method={method},scale=cpu", brief),
        load_config("custom:scale=smoke"),
    )
    config.auxiliary, config.evaluation = smoke.auxiliary, smoke.evaluation
    config.data.simulated_views = smoke.data.simulated_views
    return bench_model(config, chips)


CASES = {
    "readers": lambda size: bench_readers(bench_chips(*size)),
    "metrics": lambda size: bench_metrics(bench_chips(*size)),
    "hqs": lambda size: bench_hqs(),
    "matmul": lambda size: {"gflops": matmul_rate() / 1e9},
    "model-ascgan": lambda size: _model("ascgan", size[0], size[2]),
    "model-scatter3d": lambda size: _model("scatter3d", size[0], size[2]),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--large", action="store_true", help="ten times the chips, ten classes, 256×256")
    args = parser.parse_args()
    print(json.dumps(CASES[args.case]((1800, 10, 256) if args.large else (180, 5, 128)), indent=1))
