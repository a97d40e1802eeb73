"""`sarjax scatterers`"""

import argparse
import functools
from pathlib import Path

from sarjax.configs.baselines import hqs_config
from sarjax.errors import InputError
from sarjax.physics.peaks import COUNT
from sarjax.reports.extraction import extract, write_extractions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("chips", nargs="+", metavar="CHIP", help="a chip in any format that sarjax reads; it needs no labels")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for each chip's CSV and figure")
    add("--against", metavar="CHIP", help="a reference chip, for the residual in dB")
    add("--method", choices=("peaks", "hqs"), default="peaks", help="amplitude peaks, or Φ-GAN's HQS module")
    add("--count", type=int, default=COUNT, help="peaks: how many to keep (default: %(default)s)")
    add(
        "--threshold",
        type=float,
        default=hqs_config().threshold,
        help="hqs: the weakest scatterer, over the clutter's mean amplitude (default: %(default)s)",
    )
    add("--size", type=int, default=128, help="larger chips are cropped to this side (default: %(default)s)")
    add("--scaling", default="auto", help="of chips that are not 8-bit, as data.scaling in a config")
    add("--units", default="auto", help="of the numbers in the files: amplitude, power or db")


def run(args: argparse.Namespace) -> None:
    if not 0 < args.threshold < float("inf"):
        raise InputError(f"--threshold is {args.threshold}, and must be a positive number")
    hqs = hqs_config() if args.method == "hqs" else None
    if hqs is not None:
        hqs.threshold = args.threshold
    read = functools.partial(
        extract, hqs=hqs, count=args.count, size=args.size, scaling=args.scaling, units=args.units
    )
    against = read(args.against) if args.against else None
    found = [read(path) for path in args.chips]
    for each, path in zip(found, write_extractions(args.out, found, against), strict=True):
        print(f"{path}: {len(each.x)} centres")
