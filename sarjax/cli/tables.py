"""`sarjax tables`."""

import argparse
import contextlib
import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import jax

from sarjax.configs.data import PROTOCOLS
from sarjax.configs.loading import load_config, parse_overrides
from sarjax.configs.presets import METHODS
from sarjax.configs.scales import SCALES
from sarjax.errors import InputError
from sarjax.experiments import sweep_output
from sarjax.experiments.sweep import Request, Run, Status, Sweep, is_trained
from sarjax.experiments.sweep_launch import Environment, launch, local_gpus, slots, slurm_array
from sarjax.experiments.sweep_plan import describe_plan
from sarjax.experiments.tables import PAPER_TABLES, PLANES, SHIPS, TABLES
from sarjax.ownership import write_text

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "--config.FIELD=VALUE changes every run, as in --config.train.kimg=50, and the tables say so. "
        "scatter3d keeps its own train section."
    )
    parser.set_defaults(overrides=[])
    add = parser.add_argument_group("data; with none, simulated vehicles stand in for all three").add_argument
    add("--data", metavar="PATH", help="MSTAR, as a manifest or a folder")
    add("--opensarship", metavar="PATH")
    add("--sar-airplane", metavar="PATH")
    add = parser.add_argument_group("tables").add_argument
    add("--workdir", type=Path, required=True, metavar="DIR", help="gets runs/, logs/ and tables/")
    add("--scale", choices=SCALES, default="paper", help="default: %(default)s")
    add("--only", metavar="A,B", help=f"of {', '.join(TABLES)} (default: those of the papers)")
    add("--seeds", type=int, default=1, metavar="N", help="for each row (default: 1)")
    add("--results", type=Path, metavar="DIR", help="count the records in DIR as done, and add new ones")
    add("--docs", type=Path, metavar="FILE.md", help="also rewrite the marked tables in this file")
    add = parser.add_argument_group("running").add_argument
    add("--jobs", type=int, default=1, metavar="N", help="runs at once on each device (default: 1)")
    add("--methods", metavar="A,B", help="start the runs of these methods only")
    add("--protocols", metavar="A,B", help="start the runs of these protocols only")
    add("--rescore", action="store_true", help="score trained runs again, as with other evaluation options")
    add = parser.add_argument_group("doing less").add_mutually_exclusive_group().add_argument
    add("--no-evaluate", action="store_true", help="only train; the same command without it scores later")
    add("--no-train", action="store_true", help="only score the runs that are trained")
    add("--no-run", action="store_true", help="only write the tables, from what exists; needs no data")
    add = parser.add_argument_group("in place of running").add_mutually_exclusive_group().add_argument
    add("--plan", action="store_true", help="list the runs and the time that they need")
    add("--slurm", type=Path, metavar="FILE", help="write the runs as a Slurm array")


def run(args: argparse.Namespace) -> None:
    jax.config.update("jax_platforms", "cpu")  # the accelerators are for the runs, which are other processes
    request = _request(args)
    methods, protocols = (
        _names("method", args.methods, METHODS),
        _names("protocol", args.protocols, PROTOCOLS),
    )
    sweep, gpus = Sweep(request, load_config), local_gpus()
    sweep_output.check_tables(sweep)
    if args.docs:
        sweep_output.check_document(args.docs, sweep)
    places = slots(gpus, args.jobs)
    statuses = {run.hash: sweep.status(run) for run in sweep.runs}
    chosen = [run for run in sweep.runs if run.config.method in methods and run.config.name in protocols]
    pending = _pending(args, [run for run in chosen if run.config.name in sweep.data], statuses)
    print(describe_plan(sweep, statuses, pending, len(places), on_cpu=not gpus), flush=True)
    if args.slurm and pending:
        jobs = [sweep.job(run, not args.no_evaluate) for run in pending]
        write_text(args.slurm, slurm_array(jobs, gpu=args.scale in ("paper", "gpu")), "script")
        print(f"Wrote {args.slurm}. Submit it with sbatch, then run this command again without --slurm.")
    if args.plan or args.slurm:
        return
    failed = _finish(sweep, pending, places, evaluate=not args.no_evaluate)
    tables = sweep_output.write_tables(sweep)
    if args.docs:
        sweep_output.update_document(args.docs, tables, args.scale)
    sweep_output.write_figures(sweep)
    print(f"Wrote {', '.join(tables)} to {sweep.workdir / 'tables'}.")
    if failed:
        raise ChildProcessError(
            f"{len(failed)} of {len(pending)} runs failed; the first one's log is {failed[0]}"
        )


def _names(kind: str, text: str | None, known: Collection[str]) -> list[str]:
    """Those of `known` that a list such as A,B names, or all of them."""
    asked = known if text is None else [name.strip() for name in text.split(",")]
    if unknown := [name for name in asked if name not in known]:
        raise InputError(f"unknown {kind} {unknown[0]!r}: choose from {', '.join(known)}")
    return [name for name in known if name in asked]


def _request(args: argparse.Namespace) -> Request:
    overrides = parse_overrides(args.overrides)
    if fixed := overrides.keys() & {"name", "data.path", "data.protocol"}:
        raise InputError(
            f"{min(fixed)} differs from run to run: --data gives the chips, and --only the tables"
        )
    if min(args.seeds, args.jobs) < 1:
        raise InputError("--seeds and --jobs must be at least 1")
    paths = dict.fromkeys(PROTOCOLS, args.data) | {SHIPS: args.opensarship, PLANES: args.sar_airplane}
    data = {name: str(Path(path).expanduser().resolve()) for name, path in paths.items() if path}
    if not data and not args.no_run:
        log.info("No data were given, so the runs use simulated vehicles.")
        data = dict.fromkeys(PROTOCOLS, "")
    tables = PAPER_TABLES if args.only is None else _names("table", args.only, TABLES)
    return Request(tables, args.workdir, args.scale, data, args.seeds, overrides, args.results)


def _pending(args: argparse.Namespace, runs: Sequence[Run], statuses: Mapping[str, Status]) -> list[Run]:
    def is_due(run: Run) -> bool:
        if statuses[run.hash] == "to train":
            return not args.no_train
        return not args.no_evaluate and (
            statuses[run.hash] == "to score" or (args.rescore and is_trained(run))
        )

    return [] if args.no_run else list(filter(is_due, runs))


def _finish(
    sweep: Sweep, pending: Sequence[Run], places: Sequence[Environment], evaluate: bool
) -> list[Path]:
    """Keeps the records and tables current as runs end. Returns the logs of those that failed."""
    for run in sweep.runs:
        sweep.record(run)
    runs, failed = {run.folder.name: run for run in pending}, []
    with contextlib.closing(launch([sweep.job(run, evaluate) for run in pending], places)) as ending:
        for number, (job, succeeded) in enumerate(ending, 1):
            last_words = "".join(job.log.read_text("utf-8", "replace").splitlines()[-1:])
            log.info(
                "[%d/%d] %s %s",
                number,
                len(runs),
                job.name,
                "finished." if succeeded else f"failed: {last_words}",
            )
            failed += [] if succeeded else [job.log]
            sweep.record(runs[job.name])
            sweep_output.write_tables(sweep)
    return failed
