"""Times what surrounds training: readers, metrics, generation and the report."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from ml_collections import ConfigDict
from PIL import Image

from benchmarks.timing import median_seconds
from sarjax.data.chips import Chips
from sarjax.data.loading import load_split
from sarjax.data.manifest import records_of, write_records
from sarjax.data.reading import read_chips
from sarjax.metrics import background, distribution, novelty, similarity
from sarjax.model import load
from sarjax.reports.report import write_report
from sarjax.run import assess, run

Figures = dict[str, float]


def _write_phoenix(path: Path, image: np.ndarray) -> None:
    fields = {"PhoenixHeaderLength": "#####", "native_header_length": 0, "TargetType": "bench", "TargetAz": 0}
    fields |= {"NumberOfRows": image.shape[0], "NumberOfColumns": image.shape[1]}
    lines = "".join(f"{key}= {value}\n" for key, value in fields.items())
    header = f"\n[PhoenixHeaderVer01.04]\n{lines}[EndofPhoenixHeader]\n"
    planes = np.stack([image, np.zeros_like(image)]).astype(">f4")
    path.write_bytes(header.replace("#####", f"{len(header):05d}").encode() + planes.tobytes())


def _write_picture(path: Path, image: np.ndarray) -> None:
    Image.fromarray(np.uint8(255 * image)).save(path)


_WRITERS: dict[str, Callable[[Path, np.ndarray], object]] = {
    "png": _write_picture,
    "jpeg": _write_picture,
    "tif": tifffile.imwrite,
    "npy": np.save,
    "000": _write_phoenix,
}


def _command_seconds(*arguments: object) -> float:
    command = [sys.executable, "-m", "sarjax.main", *map(str, arguments)]
    return median_seconds(partial(subprocess.run, command, check=True, capture_output=True), 1)


def bench_readers(chips: Chips) -> Figures:
    figures = {"chips": float(len(chips))}
    with tempfile.TemporaryDirectory() as folder:
        manifest = Path(folder, "manifest.csv")
        for suffix, write in _WRITERS.items():
            paths = [Path(folder, f"{index}.{suffix}") for index in range(len(chips))]
            for path, image in zip(paths, chips.images, strict=True):
                write(path, image)
            records = zip(records_of(chips), paths, strict=True)
            write_records(manifest, [record._replace(path=str(path)) for record, path in records])
            name = "phoenix" if suffix == "000" else suffix
            figures[f"{name}_seconds"] = median_seconds(
                partial(read_chips, manifest, chips.images.shape[1]), 1
            )
            figures[f"{name}_command_seconds"] = _command_seconds("data", manifest)
    return figures


def bench_metrics(chips: Chips) -> Figures:
    """The metrics' own arithmetic, without the networks that give some of them their features."""
    real, other = chips.images, chips.images[::-1]
    features = np.random.default_rng(0).random((2, len(chips), 2048))

    def pairs(metric: Callable) -> Callable[[], object]:
        return lambda: [metric(chip, draw[None]) for chip, draw in zip(real, other, strict=True)]

    jobs = {name: pairs(getattr(similarity, name)) for name in ("ssim", "vif", "fsim", "gmsd")} | {
        "enl_and_variance": partial(background.looks_and_variance, real),
        "autocorrelation": partial(background.autocorrelation, real),
        "diversity": partial(novelty.target_distance, real, other),
        "frechet": partial(distribution.frechet_distance, *features),
        "kid": partial(distribution.kernel_distance, *features),
    }
    return {"pairs": len(chips)} | {f"{name}_seconds": median_seconds(job, 1) for name, job in jobs.items()}


def bench_model(config: ConfigDict, count: int) -> Figures:
    """Trains `config`, which should be brief, and times what users then do with the run."""
    with tempfile.TemporaryDirectory() as folder:
        workdir = Path(folder, "run")
        run(config, workdir, given=["train.kimg"])
        model, split = load(workdir), load_split(config.data)
        metrics = json.loads((workdir / "metrics.json").read_bytes())
        azimuths = np.arange(count) * 360 / count
        generate = [
            "generate",
            workdir,
            "--out",
            Path(folder, "out"),
            "--overwrite",
            "--classes",
            model.classes[0],
        ]
        return {
            "chips": count,
            "chips_per_second": count / median_seconds(lambda: model.generate(model.classes[0], azimuths), 3),
            "generate_one_command_seconds": _command_seconds(*generate, "--azimuths=0"),
            "generate_command_seconds": _command_seconds(*generate, f"--azimuths=0:360:{360 / count}"),
            "report_seconds": median_seconds(
                partial(write_report, workdir, config, split, metrics, model.render), 1
            ),
            "evaluate_and_report_seconds": median_seconds(partial(assess, workdir), 1),
            "evaluate_command_seconds": _command_seconds("evaluate", workdir),
        }
