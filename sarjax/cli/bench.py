"""`sarjax bench`."""

import argparse
import json

from sarjax.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "--config.FIELD=VALUE changes the config of the cases that have one."
    parser.add_argument("--case", metavar="NAME", help="default: all, less the paper-width ones on a CPU")
    parser.add_argument("--list", action="store_true", help="name the cases")
    parser.add_argument("--large", action="store_true", help="ten times the chips, ten classes, 256×256")
    parser.add_argument("--json", action="store_true", help="print JSON: one case's figures, or all by case")
    parser.set_defaults(overrides=[])


def run(args: argparse.Namespace) -> None:
    from sarjax.configs.benchmarks import CASES, LARGE, SMALL
    from sarjax.configs.loading import parse_overrides
    from sarjax.models.convolution import on_cpu

    if args.list:
        print("\n".join(CASES))
        return
    if args.case not in (None, *CASES):
        raise InputError(f"unknown case {args.case!r}: choose from {', '.join(CASES)}")
    names = (
        [args.case] if args.case else [name for name in CASES if not (on_cpu() and name.endswith("-paper"))]
    )
    results = {}
    for name in names:
        results[name] = figures = CASES[name](LARGE if args.large else SMALL, parse_overrides(args.overrides))
        if not args.json:
            print(
                name, *(f"  {key:<32}{value:>10.4g}" for key, value in figures.items()), sep="\n", flush=True
            )
    if args.json:
        print(json.dumps(results[args.case] if args.case else results))
