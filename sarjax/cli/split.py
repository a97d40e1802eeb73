"""`sarjax split`: a protocol's chips, for a generator outside sarjax."""

import argparse
import shlex
from pathlib import Path

from sarjax.configs.evaluation import EvaluationOptions
from sarjax.configs.loading import check_config, load_config, parse_overrides
from sarjax.data.export import PARTS, check_export, export_split
from sarjax.data.loading import load_split
from sarjax.data.writing import FORMATS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "--config.FIELD=VALUE overrides any field, such as --config.data.path=DIR."
    add = parser.add_argument
    add("--config", required=True, metavar="NAME", help="a protocol such as holdout, or a config file")
    add("--out", type=Path, required=True, metavar="DIR", help="gets train.csv, test.csv and reference.csv")
    add("--format", choices=FORMATS, help="also copy the chips there, cropped and scaled as for training")
    add("--overwrite", action="store_true", help="replace an earlier export")
    parser.set_defaults(overrides=[])


def run(args: argparse.Namespace) -> None:
    config, folder = load_config(args.config, parse_overrides(args.overrides)), args.out.expanduser()
    check_config(config)
    check_export(folder, args.overwrite)
    split = load_split(config.data)
    copied = export_split(split, folder, args.format, args.overwrite)
    train, test, reference = (shlex.quote(str(folder / f"{part}.csv")) for part in PARTS)
    side, samples = split.train.images.shape[1], EvaluationOptions.of(config).samples(len(split.test))
    print(
        f"{split.description}.",
        f"{train}: train on these{'' if copied else f', centre-cropped to {side} pixels'}.",
        f"{test}: generate {samples} chip{'s' * (samples > 1)} of {side}×{side} for each of these views.",
        f"{reference}: {split.reference_source}, for the judges.",
        f"Then: sarjax evaluate --generated CHIPS --real {test} --reference {reference} --training {train} "
        "--out scores.json",
        sep="\n",
    )
