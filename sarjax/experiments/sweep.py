"""The runs behind some tables: which there are, how far each has come, and how to finish it."""

import dataclasses
import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ml_collections import ConfigDict

from sarjax.data.loading import load_split
from sarjax.errors import InputError
from sarjax.experiments.checks import check_config
from sarjax.experiments.settings import reads, with_former_defaults
from sarjax.experiments.sweep_launch import Job
from sarjax.experiments.sweep_results import Result, config_hash, read_result, runs_in, write_record
from sarjax.experiments.tables import DATA_PROTOCOLS, DATA_TABLES, FIVE, LAYOUTS
from sarjax.methods.registry import takes_side
from sarjax.reports.provenance import describe_data
from sarjax.reports.results_table import Row
from sarjax.reports.sheet import sheet_views
from sarjax.reports.views import Views
from sarjax.training.checkpoints import Checkpoints

LoadConfig = Callable[[str, Mapping[str, Any]], ConfigDict]
Status = Literal["done", "to score", "to train", "no data"]

RECOGNITION = "auxiliary.recognition.enabled"


@dataclasses.dataclass(frozen=True)
class Request:
    tables: Sequence[str]
    workdir: Path
    scale: str
    data: Mapping[str, str]  # the path of each protocol whose chips are at hand; "" for simulated ones
    seeds: int = 1
    overrides: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # of every run
    results: Path | None = None  # where records are read and written


@dataclasses.dataclass
class Run:
    hash: str
    label: str
    spec: str  # as --config takes it
    overrides: dict[str, Any]
    config: ConfigDict
    folder: Path
    tables: list[str] = dataclasses.field(default_factory=list)


class Data(NamedTuple):
    """The little that is kept of a protocol's chips."""

    facts: dict[str, Any]
    views: tuple[Views, Views]


class Sweep:
    """Reads the folders and the data, and refuses what cannot work, before anything is trained."""

    def __init__(self, request: Request, load_config: LoadConfig) -> None:
        self.request, self.load_config = request, load_config
        self.workdir = request.workdir.expanduser().resolve()
        self.folders = runs_in(self.workdir / "runs")
        self.records = runs_in(request.results) if request.results else {}
        self._by_hash: dict[str, Run] = {}
        self._seeds: dict[tuple[str, str], list[Run]] = {}
        for table in request.tables:
            self._add(table)
        self.runs = sorted(self._by_hash.values(), key=lambda run: (run.config.seed, run.config.name == FIVE))
        protocols = [run.config.name for run in self.runs]
        protocols += DATA_PROTOCOLS if DATA_TABLES.keys() & request.tables else ()
        self.data = {name: self._load(name) for name in dict.fromkeys(protocols) if name in request.data}
        self._check_same_data()

    def _add(self, table: str) -> None:
        if table in DATA_TABLES:
            return
        layout = LAYOUTS[table]
        for protocol in dict.fromkeys(column.protocol for column in layout.columns):
            for row, _ in layout.rows:
                for run in self.seeds(row, protocol):
                    run.tables.append(table)
                    if layout.columns[0].kind == "recognition":
                        run.overrides[RECOGNITION] = run.config.auxiliary.recognition.enabled = True

    def _overrides(self, protocol: str) -> dict[str, Any]:
        return {**self.request.overrides, "data.path": self.request.data.get(protocol, "")}

    def seeds(self, row: Row, protocol: str) -> list[Run]:
        """A row's runs. Rows that come to the same config, in whatever table, share them."""
        key = repr((row.method, row.switches)), protocol
        if key not in self._seeds:
            self._seeds[key] = [self._run(row, protocol, number) for number in range(self.request.seeds)]
        return self._seeds[key]

    def _run(self, row: Row, protocol: str, number: int) -> Run:
        spec = f"{protocol}:method={row.method},scale={self.request.scale}"
        common = {
            field: value for field, value in self._overrides(protocol).items() if reads(row.method, field)
        }
        overrides = common | dict(row.switches)
        if row.method == "scatter3d":  # a common budget is for the adversarial methods
            overrides = {field: value for field, value in overrides.items() if not field.startswith("train.")}
        config = self.load_config(spec, overrides)
        overrides["seed"] = config.seed = config.seed + number
        check_config(config)
        digest, former = config_hash(config), config_hash(with_former_defaults(config, overrides))
        stored = self.folders | self.records
        digest = former if former in stored and digest not in stored else digest
        folder = self.folders.get(digest, self.workdir / "runs" / f"{protocol}-{row.method}-{digest}")
        return self._by_hash.setdefault(digest, Run(digest, row.label, spec, overrides, config, folder))

    def _load(self, protocol: str) -> Data:
        config = self.load_config(f"{protocol}:scale={self.request.scale}", self._overrides(protocol))
        split = load_split(config.data)
        side = split.train.images.shape[1]
        if not config.data.size and not all(takes_side(run.config, side) for run in self.runs):
            raise InputError(
                f"some of these methods cannot take {side}-pixel chips: set data.size to 32, 64 or 128"
            )
        return Data(describe_data(split), sheet_views(split))

    def _check_same_data(self) -> None:
        """A protocol's results share their chips, or one could replace the record of another."""
        first = {name: ("those given", data.facts["fingerprint"]) for name, data in self.data.items()}
        for run in self.runs:
            for result in self._found(run):
                facts = result.metrics["data"]
                own = f"those of {result.folder}", facts["fingerprint"]
                source, fingerprint = first.setdefault(run.config.name, own)
                if facts["fingerprint"] != fingerprint:
                    raise InputError(
                        f"{result.folder} was run on other chips than {source}"
                        f"{' (simulated ones)' * facts['simulated']}: give its data, or choose another folder"
                    )

    def _found(self, run: Run) -> list[Result]:
        """Its own folder's result and its record's. That of an earlier checkpoint does not count."""
        results = filter(None, map(read_result, (run.folder, self.records.get(run.hash))))
        return [result for result in results if result.metrics["run"]["finished"]]

    def result(self, run: Run) -> Result | None:
        """From the run's own folder, or else from its record, unless only that has all that is needed."""
        return max(self._found(run), key=functools.partial(_is_complete, run), default=None)

    def status(self, run: Run) -> Status:
        if (result := self.result(run)) and _is_complete(run, result):
            return "done"
        if run.config.name not in self.data:
            return "no data"
        return "to score" if is_trained(run) else "to train"

    def job(self, run: Run, evaluate: bool) -> Job:
        """`sarjax train` trains what is left of the budget, which may be nothing, and then scores."""
        command = [
            sys.executable,
            "-m",
            "sarjax.main",
            "train",
            f"--config={run.spec}",
            f"--workdir={run.folder}",
        ]
        command += [f"--config.{field}={value}" for field, value in run.overrides.items()]
        if (result := self.result(run)) and "recognition" in result.metrics:  # or scoring would lose it
            command.append(f"--config.{RECOGNITION}=True")
        command += [] if evaluate else ["--no-evaluate"]
        return Job(run.folder.name, command, self.workdir / "logs" / f"{run.folder.name}.log")

    def record(self, run: Run) -> None:
        result = self.result(run)
        if self.request.results and result and result.folder == run.folder and result.sheet.is_file():
            write_record(self.records.setdefault(run.hash, self.request.results / run.hash), result)


def _is_complete(run: Run, result: Result) -> bool:
    tried = "recognition" in result.metrics | result.metrics["missing_validations"]
    return result.sheet.is_file() and (tried or not run.config[RECOGNITION])


def is_trained(run: Run) -> bool:
    checkpoints = Checkpoints(run.folder)
    return any(map(checkpoints.ends_a_budget, checkpoints.steps()[-1:]))
