"""`sarjax data PATH`: what a data set holds, before anything is trained on it."""

import argparse
import sys
from pathlib import Path

from sarjax.data import manifest
from sarjax.data.discovery import find_chips
from sarjax.data.preprocessing import SENSES, Preprocessing
from sarjax.data.scaling import SCALINGS, UNITS
from sarjax.data.survey import describe, survey
from sarjax.errors import InputError
from sarjax.ownership import check_replaceable
from sarjax.physics.location import SIDES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", help="a manifest, a folder, a zip archive or one chip")
    add("--azimuth-list", default="", metavar="LIST", help="the azimuths of images in class folders")
    add("--manifest", type=Path, metavar="OUT.csv", help="list the usable chips, with labels as found")
    add("--contact-sheet", type=Path, metavar="OUT.png", help="draw chips with their headings marked")
    add("--coverage", type=Path, metavar="OUT.png", help="plot the azimuths of each class")
    add("--overwrite", action="store_true", help="replace those files, if sarjax wrote them")
    add("--all", action="store_true", help="name every skipped file")

    add = parser.add_argument_group("preprocessing, as in the config's data section").add_argument
    add(
        "--size", type=int, help="the side that chips are cropped or padded to; default: their own, up to 128"
    )
    add("--resize", action="store_true", help="resize chips instead")
    add(
        "--scaling", choices=("auto", *SCALINGS), default=Preprocessing.scaling, help="of amplitude to [0, 1]"
    )
    add("--units", choices=("auto", *UNITS), default=Preprocessing.units, help="of the numbers in the files")
    add("--centre", action="store_true", help="shift each chip so that its target is in the middle")
    add("--shadow", choices=SIDES, default=Preprocessing.shadow, help="where shadows point")
    add("--azimuth-sense", choices=SENSES, default=Preprocessing.azimuth_sense, help="the way targets turn")
    add("--azimuth-offset-deg", type=float, default=0.0, metavar="DEG", help="the heading of a chip at 0°")
    add("--azimuth-period-deg", type=float, metavar="DEG", help="180 if front and back are alike")


def run(args: argparse.Namespace) -> None:
    options = Preprocessing.from_fields(vars(args))
    _check_outputs(args)
    found = survey(find_chips(args.path, args.azimuth_list), options)
    for line in describe(found, args.all):
        print(_printable(line))
    if args.manifest:
        manifest.write_records(args.manifest, found.catalogue.records)
    if args.contact_sheet or args.coverage:
        from sarjax.reports.survey import contact_sheet, coverage_plot  # matplotlib is slow to import

        if args.contact_sheet:
            contact_sheet(found, options, args.contact_sheet)
        if args.coverage:
            coverage_plot(found, args.coverage)


def _printable(line: str) -> str:
    """File names may hold control characters, and letters that the terminal lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    line = "".join(letter if letter.isprintable() else "?" for letter in line)
    return line.encode(encoding, "replace").decode(encoding)


def _check_outputs(args: argparse.Namespace) -> None:
    for path, suffix in ((args.manifest, ".csv"), (args.contact_sheet, ".png"), (args.coverage, ".png")):
        if path and path.suffix.lower() != suffix:
            raise InputError(f"{path} must end in {suffix}")
        if path:
            check_replaceable(path, "manifest" if suffix == ".csv" else "figure")
        if path and path.exists() and not args.overwrite:
            raise InputError(f"{path} exists: choose another name, or add --overwrite")
