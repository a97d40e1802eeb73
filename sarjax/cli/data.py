"""`sarjax data PATH`: what a data set holds, before anything is trained on it."""

import argparse
import functools
import sys
from pathlib import Path

import numpy as np

from sarjax.data import manifest
from sarjax.data.discovery import find_chips
from sarjax.data.options import Preprocessing
from sarjax.data.preparation import prepare
from sarjax.data.scaling import SCALINGS
from sarjax.data.survey import Survey, describe, survey
from sarjax.errors import InputError
from sarjax.options import declared
from sarjax.ownership import check_replaceable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", help="a manifest, a folder, a zip archive or one chip")
    add("--manifest", type=Path, metavar="OUT.csv", help="list the usable chips, with labels as found")
    add("--contact-sheet", type=Path, metavar="OUT.png", help="draw chips with their headings marked")
    add("--coverage", type=Path, metavar="OUT.png", help="plot the azimuths of each class")
    add("--overwrite", action="store_true", help="replace those files, if sarjax wrote them")
    add("--all", action="store_true", help="name every skipped file")

    add = functools.partial(
        parser.add_argument_group("reading, as in the config's data section").add_argument,
        default=argparse.SUPPRESS,
    )
    add("--azimuth-list", metavar="LIST", help="the azimuths of images in class folders")
    add("--size", help="the side that chips are cropped or padded to; default: their own, up to 128")
    add("--resize", action="store_true", help="resize chips instead")
    add("--units", help="of the numbers in the files: amplitude, power or db")
    add("--scaling", help=f"of amplitude to [0, 1]: {', '.join(SCALINGS)}")
    add("--centre", action="store_true", help="shift each chip so that its target is in the middle")
    add("--shadow", help="where shadows point: up, right, down or left")
    add("--azimuth-sense", help="the way targets turn: clockwise or counterclockwise")
    add("--azimuth-offset-deg", metavar="DEG", help="the heading of a chip at 0°")
    add("--azimuth-period-deg", metavar="DEG", help="180 if front and back are alike")


def run(args: argparse.Namespace) -> None:
    options = Preprocessing.given(
        **{name: x for name, x in vars(args).items() if name in declared(Preprocessing)}
    )
    _check_outputs(args)
    found = survey(find_chips(args.path, options.azimuth_list), options)
    for line in describe(found, args.all):
        print(_printable(line))
    if args.manifest:
        manifest.write_records(args.manifest, found.catalogue.records)
    if args.contact_sheet or args.coverage:
        _draw(args, found, options)


def _draw(args: argparse.Namespace, found: Survey, options: Preprocessing) -> None:
    from sarjax.canvas import save_figure  # Matplotlib is slow to import
    from sarjax.data.plotting import MAX_CLASSES, contact_sheet, coverage_plot

    records, angles = found.catalogue.records, (found.azimuths_deg, found.azimuth_period_deg)
    if args.contact_sheet:
        classes = np.array([record.class_name for record in records])
        figure = contact_sheet(
            classes, *angles, lambda rows: prepare([records[i] for i in rows], options).images
        )
        note = "Shadows should point up, and each target should lie along its orange line."
        note += f" The first {MAX_CLASSES} classes are shown." * (len(set(classes)) > MAX_CLASSES)
        save_figure(figure, args.contact_sheet, "Contact sheet", note, note)
    if args.coverage:
        caption = "One stroke a chip, by class and depression."
        save_figure(coverage_plot(found.groups(), *angles), args.coverage, "Azimuth coverage", caption)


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
