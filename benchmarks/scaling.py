"""How each command's time and memory grow with its input: python -m benchmarks.scaling FOLDER [SIZE ...].

A size is CHIPSxSIDExCLASSES. Every figure is of a new process, on simulated chips in PNG files.
"""

import argparse
import dataclasses
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from sarjax.bench import bench_chips
from sarjax.data.writing import write_chips

SIZES = ("30x128x5", "3000x128x5", "30000x128x5", "3000x64x5", "3000x256x5", "3000x128x50")
SIMULATED = 200  # chips at most; the others are copies, with a little noise in pixels and azimuth
FIT = {"train.kimg": 2}  # whatever the size, so that the steps do not hide the rest
# These cost the same for every chip, and would hide whatever does not.
SCORES = {"evaluation.inception": False, "evaluation.afs": False, "evaluation.image_quality": False}


def flags(config: dict[str, object]) -> str:
    return " ".join(f"--config.{field}={value}" for field, value in config.items())


def tasks(views: int) -> dict[str, tuple[str, str]]:
    """Each as a command and as Python, in the order in which they need each other's files."""
    azimuths = f"[360 * view / {views} for view in range({views})]"
    return {
        "data": ("data chips", "sarjax.read_chips('chips')"),
        "split": (
            "split --config=custom --config.data.path=chips --config.data.holdout_deg=90,150 --out split",
            "",
        ),
        "fit": (f"fit chips --out run {flags(FIT)}", f"sarjax.fit('chips', config={FIT})"),
        "generate": (
            "generate run --out generated --like chips/manifest.csv",
            f"model = sarjax.load('run'); model.generate(model.classes, {azimuths})",
        ),
        "label": ("label run chips --out labels.csv", "sarjax.load('run').label('chips')"),
        "evaluate": (
            f"evaluate --generated generated --real chips --out scores.json {flags(SCORES)}",
            f"sarjax.evaluate('generated', 'chips', config={SCORES})",
        ),
    }


def write_set(folder: Path, count: int, side: int, classes: int) -> None:
    few = bench_chips(min(count, SIMULATED), classes, side)
    chips = few[np.arange(count) % len(few)]
    rng = np.random.default_rng(0)
    images = chips.images * (0.9 + 0.1 * rng.random(chips.images.shape, np.float32))
    write_chips(
        folder, dataclasses.replace(chips, images=images, azimuths_deg=chips.azimuths_deg + rng.random(count))
    )


def cost(folder: Path, *arguments: str) -> str:
    """Of Python with these arguments. Its output goes to a log in the folder."""
    began = time.perf_counter()
    with (folder / "log").open("ab") as log:
        process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=log, stderr=log)
    _, status, usage = os.wait4(process.pid, 0)
    return "failed" if status else f"{time.perf_counter() - began:.1f} s, {usage.ru_maxrss / 2**20:.1f} GB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new one, for the chips and all that is made of them")
    parser.add_argument("sizes", nargs="*", default=SIZES)
    args = parser.parse_args()
    for size in args.sizes:
        count, side, classes = map(int, size.split("x"))
        folder = args.folder / size
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's
            pool.submit(write_set, folder / "chips", count, side, classes).result()
        for name, (command, code) in tasks(count // classes).items():
            line = cost(folder, "-m", "sarjax.main", *command.split())
            python = cost(folder, "-c", f"import sarjax; {code}") if code else ""
            print(size, name, line, python, sep=" | ", flush=True)
