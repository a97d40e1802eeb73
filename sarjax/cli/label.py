"""`sarjax label`."""

import argparse
import collections
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import sarjax
from sarjax.data.chips import UNSURE
from sarjax.errors import InputError
from sarjax.ownership import check_replaceable

if TYPE_CHECKING:
    from sarjax.labels import Labels
    from sarjax.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Chips are read as the model's were, but for options such as --config.data.shadow=left."
    parser.add_argument("workdir", metavar="DIR", help="a work folder of `sarjax fit`")
    parser.add_argument(
        "path", metavar="PATH", help="a folder of images, a manifest, a zip archive or one chip"
    )
    parser.add_argument(
        "--out", required=True, type=Path, metavar="LABELS.csv", help="LABELS.png shows some matches"
    )
    parser.add_argument("--depression", type=float, metavar="DEG", help="for chips that state none")
    parser.set_defaults(overrides=[])


def run(args: argparse.Namespace) -> None:
    if args.out.suffix.lower() != ".csv":
        raise InputError(f"{args.out} must end in .csv")
    check_replaceable(args.out, "labels")
    check_replaceable(sheet := args.out.with_suffix(".png"), "figure")

    from sarjax.configs.loading import parse_overrides

    model = sarjax.load(args.workdir)
    labels = model.label(args.path, args.depression, parse_overrides(args.overrides))
    labels.save(args.out)
    _draw(model, labels, sheet)
    print(*_summary(labels), f"Wrote {args.out} and {sheet}.", sep="\n")


def _draw(model: "Model", labels: "Labels", path: Path) -> None:
    from sarjax import canvas
    from sarjax.reports import matches

    def pairs(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[str]]:
        views = labels.classes[rows], labels.azimuths_deg[rows]
        words = [
            f"{canvas.short(name, 14)} {azimuth:.0f}°\nexplained {share:.2f}{', too little' * bool(bad)}"
            for name, azimuth, share, bad in zip(
                *views, labels.explained[rows], labels.unexplained[rows], strict=True
            )
        ]
        return (
            labels.read(rows).images,
            model.render(*views, labels.depressions_deg[rows], layer="mean"),
            words,
        )

    groups = matches.chosen_rows(labels.explained, np.minimum(labels.class_margins, labels.azimuth_margins))
    canvas.save_figure(matches.match_sheet(groups, pairs), path, "Matches", matches.CAPTION, matches.CAPTION)


def _summary(labels: "Labels") -> Iterator[str]:
    counts = collections.Counter(labels.classes[~labels.unexplained].tolist())
    yield f"Labelled {len(labels):,} chips" + "".join(
        f"\n  {name}: {counts[name]:,}" for name in sorted(counts)
    )
    if unexplained := labels.unexplained.sum():
        yield f"  explained by no class, and marked as unused: {unexplained:,}"
    if unsure := np.sum((labels.azimuth_sources == UNSURE) & ~labels.unexplained):
        yield f"{unsure:,} explained chips have an azimuth that is marked as unsure."
