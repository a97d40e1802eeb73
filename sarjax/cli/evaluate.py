"""`sarjax evaluate`: score a run again, or score anybody's chips."""

import argparse
from pathlib import Path

import sarjax
from sarjax.errors import InputError
from sarjax.ownership import Ledger, has_keys
from sarjax.reports.terminal import summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("workdir", nargs="?", type=Path, metavar="DIR", help="a run's folder")
    parser.add_argument("--step", type=int, help="score an earlier checkpoint of the run")
    files = parser.add_argument_group("anybody's chips, in place of DIR; each PATH is a manifest or a folder")
    files.add_argument("--generated", type=Path, metavar="PATH", help="the chips to score")
    files.add_argument("--real", type=Path, metavar="PATH", help="the real chips that they should resemble")
    files.add_argument("--reference", type=Path, metavar="PATH", help="other real chips, to train the judges")
    files.add_argument("--training", type=Path, metavar="PATH", help="the generator's, to check for copies")
    files.add_argument("--out", type=Path, metavar="FILE.json", help="gets the scores; FILE.html, the report")
    parser.epilog = "Both forms take --config.FIELD=VALUE, such as --config.evaluation.inception=False."
    parser.set_defaults(overrides=[])


def run(args: argparse.Namespace) -> None:
    _check_form(args)
    from sarjax.configs.loading import parse_overrides

    overrides = parse_overrides(args.overrides)
    if args.workdir:
        from sarjax.run import assess

        metrics = assess(args.workdir, overrides, args.step)
    else:
        _check_output(args.out)
        sets = args.generated, args.real, args.reference, args.training
        metrics = sarjax.evaluate(*sets, overrides, report=args.out.with_suffix(".html"), out=args.out)
    print(summary(metrics))


def _check_form(args: argparse.Namespace) -> None:
    given = [name for name in ("generated", "real", "reference", "training", "out") if getattr(args, name)]
    absent = [f"--{name}" for name in ("generated", "real", "out") if name not in given]
    if args.workdir and given:
        raise InputError(f"--{given[0]} does not go with a run's folder ({args.workdir})")
    if not args.workdir and absent:
        raise InputError(f"give a run's folder, or chips to score: {', '.join(absent)} missing")


def _check_output(out: Path) -> None:
    if out.suffix != ".json" or out.is_dir():
        raise InputError(f"{out} is not the name of a .json file")
    if has_keys(out, "intervals", "references", "unpaired"):
        Ledger(out.parent, "scores").adopt([out.name])
