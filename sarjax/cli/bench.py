"""`sarjax bench`."""

import argparse
import json

from sarjax.options import one_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "--config.FIELD=VALUE changes the config of every case."
    parser.add_argument("--case", metavar="NAME", help="default: all, less the paper-width ones on a CPU")
    parser.add_argument("--list", action="store_true", help="name the cases")
    parser.add_argument("--large", action="store_true", help="ten times the chips, ten classes, 256×256")
    parser.add_argument("--json", action="store_true", help="print JSON: one case's figures, or all by case")
    parser.set_defaults(overrides=[])


def run(args: argparse.Namespace) -> None:
    from sarjax.bench import STEADY, bench_chips, time_step
    from sarjax.configs.loading import load_config, parse_overrides
    from sarjax.methods.registry import BENCHMARKS
    from sarjax.models.ops.convolution import on_cpu

    if args.list:
        print("\n".join(BENCHMARKS))
        return
    usual = [name for name in BENCHMARKS if not (on_cpu() and name.endswith("-paper"))]
    results = {}
    for name in [one_of("case", args.case, BENCHMARKS)] if args.case else usual:
        options, changes = BENCHMARKS[name]
        config = load_config(
            f"interpolation:{options}", {**STEADY, **changes, **parse_overrides(args.overrides)}
        )
        results[name] = figures = time_step(
            config, bench_chips(1800, 10, 256) if args.large else bench_chips(180, 5)
        )
        if not args.json:
            print(
                name, *(f"  {key:<32}{value:>10.4g}" for key, value in figures.items()), sep="\n", flush=True
            )
    if args.json:
        print(json.dumps(results[args.case] if args.case else results))
