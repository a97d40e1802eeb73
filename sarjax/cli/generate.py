"""`sarjax generate`."""

import argparse
import logging
import math

import numpy as np

from sarjax.data.manifest import read_manifest
from sarjax.data.options import DataOptions
from sarjax.data.preparation import azimuths_of
from sarjax.data.spreadsheet import MAX_ROWS
from sarjax.data.writing import FORMATS
from sarjax.errors import InputError

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("workdir", metavar="DIR", help="a run's work folder")
    parser.add_argument("--out", required=True, help="the folder for the chips and their manifest.csv")
    parser.add_argument("--classes", metavar="A,B", help="default: all")
    parser.add_argument("--azimuths", metavar="0:360:5", help="angles and FROM:TO:STEP ranges, with commas")
    parser.add_argument("--like", metavar="MANIFEST", help="one chip for each row of this manifest instead")
    parser.add_argument("--depression", type=float, metavar="DEG", help="for a method that can change it")
    parser.add_argument(
        "--layer", default="chips", metavar="A,B", help="chips, or maps behind them such as target_mask"
    )
    parser.add_argument("--format", choices=FORMATS, help="default: png for chips, npy for other layers")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--step", type=int, help="an earlier checkpoint")
    parser.add_argument("--overwrite", action="store_true", help="replace chips written there before")


def parse_azimuths(text: str) -> np.ndarray:
    """Reads "95,100" and "0:360:5". A range leaves out its end, as Python's does."""
    angles: list[float] = []
    for item in text.split(","):
        try:
            start, *rest = map(float, item.split(":"))
            stop, step = (*rest, 1.0) if len(rest) == 1 else rest or (start + 1, 1.0)
            count = math.ceil(round((stop - start) / step, 9))
        except (ValueError, ZeroDivisionError, OverflowError):
            raise InputError(
                f"--azimuths takes angles and ranges such as 95,100 or 0:360:5, not {item!r}"
            ) from None
        if count < 1:
            raise InputError(f"the range {item} is empty; to pass through 0°, write one such as 350:370:5")
        _check_count(len(angles) + count)
        angles += [start + step * i for i in range(count)]
    return np.array(angles)


def _check_count(chips: int) -> None:
    if chips > MAX_ROWS:
        raise InputError(f"{chips:,} chips are past the limit of {MAX_ROWS:,} in one set")


def run(args: argparse.Namespace) -> None:
    if args.like and (args.classes or args.azimuths):
        raise InputError("--like takes the place of --classes and --azimuths")
    azimuths, depressions = parse_azimuths(args.azimuths or "0:360:5"), args.depression
    rows = read_manifest(args.like, required=("class", "azimuth_deg")) if args.like else []

    from sarjax.generated import write_set
    from sarjax.model import every_view, load

    model = load(args.workdir, args.step)
    model.check_depression(args.depression)
    if args.like:
        classes = np.array([row.class_name for row in rows])
        azimuths = azimuths_of(rows, DataOptions.of(model.config))
        depressions = [row.depression_deg for row in rows] if depressions is None else depressions
    else:
        names = [name.strip() for name in args.classes.split(",")] if args.classes else model.classes
        _check_count(len(names) * len(azimuths))
        classes, azimuths = every_view(names, azimuths)
    layers = list(dict.fromkeys(name.strip() for name in args.layer.split(",")))
    count = write_set(
        model, args.out, (classes, azimuths, depressions), args.seed, layers, args.format, args.overwrite
    )
    log.info("Wrote %d chips%s to %s.", count, " of simulated vehicles" * model.task.simulated, args.out)
