"""`sarjax tables`."""

import argparse
import contextlib
import logging
from collections.abc import Collection, Sequence
from pathlib import Path

import jax

from sarjax.configs.loading import SCALES, parse_overrides
from sarjax.configs.protocols import PROTOCOLS
from sarjax.errors import InputError
from sarjax.methods.registry import METHODS
from sarjax.options import one_of
from sarjax.ownership import write_text
from sarjax.tables import document, output
from sarjax.tables.definitions import PAPER_TABLES, PLANES, SHIPS, TABLES
from sarjax.tables.launch import launch, local_gpus, slots, slurm_array
from sarjax.tables.outside import Addition
from sarjax.tables.sweep import Run, Sweep, is_trained

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "--config.FIELD=VALUE changes every run, as in --config.train.kimg=50, and the tables say so."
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
    add("--seeds", type=int, default=1, metavar="N", help="to run for each row (default: 1)")
    add("--results", type=Path, metavar="DIR", help="count the records in DIR as done, and add new ones")
    add("--docs", type=Path, metavar="FILE.md", help="also rewrite the marked tables in this file")
    add("--add", action="append", default=[], metavar="NAME=SCORES.json", help="a row for another generator")
    add = parser.add_argument_group("running").add_argument
    add(
        "--jobs",
        type=int,
        metavar="N",
        help="runs at once on each device (default: 1 a GPU, up to 4 on a CPU)",
    )
    add("--methods", metavar="A,B", help="start the runs of these methods only")
    add("--protocols", metavar="A,B", help="start the runs of these protocols only")
    add("--rescore", action="store_true", help="score trained runs again, as with other evaluation options")
    add = parser.add_argument_group("doing less").add_mutually_exclusive_group().add_argument
    add("--no-evaluate", action="store_true", help="only train; the same command without it scores later")
    add("--no-train", action="store_true", help="only score the runs that are trained")
    add("--no-run", action="store_true", help="only write the tables, from what exists; needs no data")
    add = parser.add_argument_group("in place of running").add_mutually_exclusive_group().add_argument
    add("--plan", action="store_true", help="list the runs")
    add("--slurm", type=Path, metavar="FILE", help="write the runs as a Slurm array")


def run(args: argparse.Namespace) -> None:
    jax.config.update("jax_platforms", "cpu")  # the accelerators are for the runs, which are other processes
    methods, protocols = (
        _names("method", args.methods, METHODS),
        _names("protocol", args.protocols, PROTOCOLS),
    )
    sweep = _sweep(args)
    output.check_tables(sweep)
    if args.docs and any(
        each.metrics["data"]["simulated"] for run in sweep.runs for each in sweep.finished(run)
    ):
        document.check_document(args.docs, sweep.tables, args.scale, simulated=True)
    pending = []
    for run in sweep.runs:
        config, status = run.recipe.config, sweep.status(run)
        due = (
            config.method in methods
            and config.name in protocols
            and config.name in sweep.data
            and _is_due(args, run, status)
        )
        pending += [run] * due
        row = f"{run.protocol:<13} seed {config.seed}  {run.label} ({', '.join(run.tables)})"
        print(f"{' *'[due]} {run.key}  {status:<8}  {row}")
    print(f"{len(sweep.runs)} runs, of which the {len(pending)} marked * are due.", flush=True)
    if args.slurm and pending:
        jobs = [sweep.job(run, not args.no_evaluate) for run in pending]
        write_text(args.slurm, slurm_array(jobs, gpu=args.scale in ("paper", "gpu")), "script")
        print(f"Wrote {args.slurm}. Submit it with sbatch, then run this command again without --slurm.")
    if args.plan or args.slurm:
        return
    failed = _finish(sweep, pending, args.jobs, evaluate=not args.no_evaluate)
    tables = output.write_tables(sweep)
    if args.docs:
        document.update_document(args.docs, tables, args.scale)
    output.write_figures(sweep)
    print(f"Wrote {', '.join(tables)} to {sweep.workdir / 'tables'}.")
    if failed:
        raise ChildProcessError(
            f"{len(failed)} of {len(pending)} runs failed; the first one's log is {failed[0]}"
        )


def _names(kind: str, text: str | None, known: Collection[str]) -> list[str]:
    """Those of `known` that a list such as A,B names, or all of them."""
    asked = known if text is None else [one_of(kind, name.strip(), known) for name in text.split(",")]
    return [name for name in known if name in asked]


def _sweep(args: argparse.Namespace) -> Sweep:
    overrides = parse_overrides(args.overrides)
    if fixed := overrides.keys() & {"name", "data.path", "data.protocol"}:
        raise InputError(
            f"{min(fixed)} differs from run to run: --data gives the chips, and --only the tables"
        )
    if args.seeds < 1 or (args.jobs is not None and args.jobs < 1):
        raise InputError("--seeds and --jobs must be at least 1")
    paths = dict.fromkeys(PROTOCOLS, args.data) | {SHIPS: args.opensarship, PLANES: args.sar_airplane}
    data = {name: str(Path(path).expanduser().resolve()) for name, path in paths.items() if path}
    if not data and not args.no_run:
        log.info("No data were given, so the runs use simulated vehicles.")
        data = dict.fromkeys(PROTOCOLS, "")
    tables = PAPER_TABLES if args.only is None else _names("table", args.only, TABLES)
    if args.docs:
        document.check_document(args.docs, tables, args.scale, "" in data.values())
    workdir, additions = args.workdir.expanduser().resolve(), [*map(Addition.parse, args.add)]
    return Sweep(tables, workdir, args.scale, data, args.seeds, overrides, args.results, additions)


def _is_due(args: argparse.Namespace, run: Run, status: str) -> bool:
    if args.no_run:
        return False
    if status == "to train":
        return not args.no_train
    return not args.no_evaluate and (status == "to score" or (args.rescore and is_trained(run.folder)))


def _finish(sweep: Sweep, pending: Sequence[Run], jobs: int | None, evaluate: bool) -> list[Path]:
    """Keeps the records and tables current as runs end. Returns the logs of those that failed."""
    for run in sweep.runs:
        sweep.record(run)
    runs, failed = {run.folder.name: run for run in pending}, []
    free = slots(local_gpus(), jobs, len(pending))
    with contextlib.closing(launch([sweep.job(run, evaluate) for run in pending], free)) as ending:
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
            sweep.refresh()
            sweep.record(runs[job.name])
            output.write_tables(sweep)
    return failed
