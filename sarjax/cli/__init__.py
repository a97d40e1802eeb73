"""The `sarjax` command: flags in, one call out.

Each command is a module here with `add_arguments(parser)` and `run(args)`. Only the chosen one is imported.
"""

import argparse
import contextlib
import gc
import importlib
import logging
import sys
from collections.abc import Sequence
from typing import NoReturn

from sarjax.errors import DivergenceError, InputError
from sarjax.heap import keep_freed_memory

COMMANDS = {
    "fit": "fit a model to your chips, estimating any azimuths that they lack",
    "label": "read the class and azimuth of chips with a fitted model",
    "train": "train, evaluate and report; the same command again resumes",
    "data": "list the classes, azimuth coverage and skipped files of a data set",
    "split": "export a protocol's chips, for a generator of your own",
    "generate": "write chips from a trained run",
    "evaluate": "score a run, or anybody's chips",
    "scatterers": "extract the scattering centres of chips",
    "tables": "run what is missing and write the papers' tables",
    "bench": "time a training step",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="sarjax", description="Generate the SAR aspect angles that nobody collected.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in argv[:1]:
            module = importlib.import_module(f"sarjax.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    args, extra = parser.parse_known_args(argv)
    if hasattr(args, "overrides"):  # the command takes --config.FIELD=VALUE
        args.overrides = extra
    elif extra:
        parser.error(f"unknown option {extra[0]}")
    return args


def _beside_bars(log: logging.Logger) -> contextlib.AbstractContextManager:
    """In a terminal, keeps lines of the log from breaking into a progress bar."""
    if not sys.stderr.isatty():
        return contextlib.nullcontext()
    from tqdm.contrib.logging import logging_redirect_tqdm

    return logging_redirect_tqdm([log])


def main(argv: Sequence[str] | None = None) -> int:
    keep_freed_memory()
    gc.set_threshold(100_000)  # at the default, collections take a quarter of importing JAX and tracing
    log = logging.getLogger("sarjax")
    log.setLevel(logging.INFO)
    log.handlers, log.propagate = [logging.StreamHandler()], False
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it does without a cache by itself
    try:
        args = _parse(sys.argv[1:] if argv is None else argv)
        with _beside_bars(log):
            args.run(args)
    except (InputError, DivergenceError, OSError) as error:
        print(f"sarjax: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130
    return 0
