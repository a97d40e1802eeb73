"""`sarjax train`."""

import argparse
import os
import sys

from sarjax.errors import InputError
from sarjax.reports.terminal import summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "--config.FIELD=VALUE overrides any field, such as --config.data.path=DIR."
    parser.add_argument(
        "--config",
        required=True,
        metavar="NAME[:method=M,scale=S]",
        help="a built-in config such as holdout, or a file such as configs/holdout.py",
    )
    parser.add_argument(
        "--workdir", metavar="DIR", help="default: a folder under runs/, named after the config"
    )
    parser.add_argument(
        "--no-evaluate", action="store_true", help="only train; `sarjax evaluate` scores later"
    )
    hosts = parser.add_argument_group("several hosts")
    hosts.add_argument(
        "--distributed", action="store_true", help="join the other tasks of a Slurm or Open MPI job"
    )
    hosts.add_argument("--coordinator", metavar="HOST:PORT", help="or join by hand: where process 0 listens,")
    hosts.add_argument("--processes", type=int, metavar="N", help="how many processes there are,")
    hosts.add_argument("--process-id", type=int, metavar="I", help="and which one this is")
    parser.set_defaults(overrides=[])


def run(args: argparse.Namespace) -> None:
    if args.coordinator is None and (args.processes, args.process_id) != (None, None):
        raise InputError("--processes and --process-id need --coordinator")

    import jax

    from sarjax.configs.loading import load_config, parse_overrides
    from sarjax.run import run
    from sarjax.training.placement import join_hosts
    from sarjax.training.workdir import default_workdir

    config = load_config(args.config, overrides := parse_overrides(args.overrides))
    if args.distributed or args.coordinator is not None:
        join_hosts(args.coordinator, args.processes, args.process_id)

    workdir = str(args.workdir or default_workdir(config))
    scored = not args.no_evaluate
    if metrics := run(config, workdir, score=scored, report=scored, given=overrides):
        print(summary(metrics))
    elif scored and jax.process_index() == 0:
        # The first of several hosts scores alone, in a new process: the others would not wait that long.
        jax.distributed.shutdown()
        os.execv(sys.executable, [sys.executable, "-m", "sarjax.main", "evaluate", workdir])
