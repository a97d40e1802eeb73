"""The runs behind some tables: which there are, how far each has come, and how to finish it."""

import dataclasses
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from sarjax.auxiliary.cache import digest
from sarjax.configs.loading import check_config, load_config, sections
from sarjax.configs.stored import Recipe
from sarjax.data.chips import Split
from sarjax.data.loading import load_split
from sarjax.errors import InputError
from sarjax.evaluation.catalogue import REFERENCE_ROWS
from sarjax.methods.registry import METHODS
from sarjax.options import Changes
from sarjax.reports.provenance import describe_data
from sarjax.tables.definitions import DATA_PROTOCOLS, DATA_TABLES, FIVE, LAYOUTS, PAPER_SECTOR, protocol_of
from sarjax.tables.launch import Job
from sarjax.tables.layout import Row
from sarjax.tables.notes import recognition_note
from sarjax.tables.outside import Addition, placed
from sarjax.tables.records import Stored, stored_in, write_record
from sarjax.tables.results import is_outdated
from sarjax.training.checkpoints import Checkpoints

Status = Literal["done", "to score", "to train", "no data"]

RECOGNITION = "auxiliary.recognition.enabled"


@dataclasses.dataclass
class Run:
    """One seed of a row. Rows that come to the same config, in whatever table, share it."""

    label: str
    protocol: str  # as the columns name it
    spec: str  # as --config takes it
    overrides: dict[str, Any]
    recipe: Recipe
    key: str  # a hash of the fields that shape its weights
    folder: Path
    tables: list[str] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Sweep:
    """Reads the folders and the data, and refuses what cannot work, before anything is trained."""

    tables: Sequence[str]
    workdir: Path
    scale: str
    data: Mapping[str, str]  # the path of each protocol whose chips are at hand; "" for simulated ones
    seeds: int
    overrides: Changes  # of every run
    results: Path | None  # where records are read and written
    additions: Sequence[Addition] = ()

    def __post_init__(self) -> None:
        self.refresh()
        runs: dict[str, Run] = {}
        for table in (name for name in self.tables if name in LAYOUTS):
            for row, protocol in LAYOUTS[table].cells():
                for run in (self.run(row, protocol, number) for number in range(self.seeds)):
                    (run := runs.setdefault(run.key, run)).tables.append(table)
                    if LAYOUTS[table].columns[0].kind == "recognition":
                        run.overrides[RECOGNITION] = run.recipe.config.auxiliary.recognition.enabled = True
        self.runs = sorted(
            runs.values(), key=lambda run: (run.recipe.config.seed, run.recipe.config.name == FIVE)
        )
        protocols = [
            protocol for name in self.tables if name in LAYOUTS for _, protocol in LAYOUTS[name].cells()
        ]
        protocols += DATA_PROTOCOLS if DATA_TABLES.keys() & self.tables else ()
        self.facts = {
            name: describe_data(self.split(name))
            for name in dict.fromkeys(protocols)
            if protocol_of(name)[0] in self.data
        }
        self._check_same_data()
        labels = [row.label for layout in LAYOUTS.values() for row, _ in layout.rows]
        self.outside = placed(self.additions, self.known_data(), [*labels, *REFERENCE_ROWS.values()])

    def known_data(self) -> dict[str, Any]:
        """Each protocol's facts: from its chips if they are at hand, or as a finished run saw them."""
        cells = (cell for name in self.tables if name in LAYOUTS for cell in LAYOUTS[name].cells())
        seen = [(at, each.metrics) for row, at in cells for each in self.finished(self.run(row, at))]
        seen.sort(key=lambda pair: not is_outdated(pair[1]))
        return {protocol: metrics["data"] for protocol, metrics in seen} | self.facts

    def refresh(self) -> None:
        self.records = stored_in(self.results) if self.results else []
        self.stored = stored_in(self.workdir / "runs") + self.records

    def run(self, row: Row, protocol: str, number: int = 0) -> Run:
        name, changes = protocol_of(protocol)
        spec = f"{name}:method={row.method},scale={self.scale}"
        ignored = sections().keys() - sections(row.method).keys() | ({"train"} if row.own_training else set())
        overrides = {
            field: x for field, x in self.overrides.items() if field.partition(".")[0] not in ignored
        }
        overrides |= {"data.path": self.data.get(name, ""), **changes, **row.switches}
        if protocol in (
            *DATA_PROTOCOLS,
            PAPER_SECTOR,
        ):  # the main paper's tables have its estimator's CMAE too
            overrides.setdefault("evaluation.paper_cmae", True)
        config = load_config(spec, overrides)
        overrides["seed"] = config.seed = config.seed + number
        check_config(config)
        recipe = Recipe.asked(config, overrides)
        key = digest(recipe.shaping)[:12]
        own = (
            each.folder
            for each in self.stored
            if each not in self.records and each.recipe.is_same_run(recipe)
        )
        folder = next(own, self.workdir / "runs" / f"{name}-{row.method}-{key}")
        return Run(row.label, protocol, spec, overrides, recipe, key, folder)

    def split(self, protocol: str) -> Split:
        name, changes = protocol_of(protocol)
        config = load_config(
            f"{name}:scale={self.scale}", {**self.overrides, **changes, "data.path": self.data[name]}
        )
        split = load_split(config.data)
        side = split.train.images.shape[1]
        if not config.data.size and not all(
            METHODS[run.recipe.config.method].takes_side(side) for run in self.runs
        ):
            raise InputError(
                f"some of these methods cannot take {side}-pixel chips: set data.size to 32 or 64"
            )
        return split

    def finished(self, run: Run) -> list[Stored]:
        """Every scored seed of its row. If there is none, the runs with the nearest defaults stand in."""
        alike = [
            each
            for each in self.stored
            if each.recipe.differences(run.recipe).keys() <= {"seed"} and each.metrics
        ]
        alike.sort(key=lambda each: _distance(each.recipe, run.recipe))
        model = next(
            (each for each in alike if each.recipe.is_same_run(run.recipe, "seed")),
            alike[0] if alike else run,
        )
        by_seed: dict[int, Stored] = {}
        for each in sorted(alike, key=_lack):
            if each.recipe.is_same_run(model.recipe, "seed"):
                by_seed.setdefault(each.recipe.config.seed, each)
        return [by_seed[seed] for seed in sorted(by_seed)]

    def _check_same_data(self) -> None:
        """A protocol's results share their chips, or one could replace the record of another."""
        first = {
            name: ("those given", facts["fingerprint"], self.data[protocol_of(name)[0]])
            for name, facts in self.facts.items()
        }
        for run in self.runs:
            for each in (*self._scored(run), *self.finished(run)):
                facts, path = each.metrics["data"], each.recipe.config.data.path
                own = f"those of {each.folder}", facts["fingerprint"], path
                source, fingerprint, first_path = first.setdefault(run.protocol, own)
                # The config fixes the built-in chips, but their last bits vary with the machine.
                built_in = facts["simulated"] and not (path or first_path)
                if facts["fingerprint"] != fingerprint and not built_in:
                    raise InputError(
                        f"{each.folder} was run on other chips than {source}"
                        f"{' (simulated ones)' * facts['simulated']}: give its data, or choose another folder"
                    )

    def _scored(self, run: Run) -> list[Stored]:
        return [each for each in self.stored if each.recipe.is_same_run(run.recipe) and each.metrics]

    def status(self, run: Run) -> Status:
        """A run that an earlier evaluator scored is scored again, if its weights and chips are at hand."""
        config = run.recipe.config
        scored = [
            each for each in self._scored(run) if recognition_note(each.metrics) or not config[RECOGNITION]
        ]
        outdated = all(is_outdated(each.metrics) for each in scored)
        if scored and not (outdated and config.name in self.data and is_trained(run.folder)):
            return "done"
        if run.recipe.config.name not in self.data:
            return "no data"
        return "to score" if is_trained(run.folder) else "to train"

    def job(self, run: Run, evaluate: bool) -> Job:
        """`sarjax train` trains what is left of the budget, which may be nothing, and then scores."""
        studied = any("recognition" in each.metrics for each in self._scored(run))  # scoring must not lose it
        overrides = run.overrides | ({RECOGNITION: True} if studied else {})
        command = [
            sys.executable,
            "-m",
            "sarjax.main",
            "train",
            f"--config={run.spec}",
            f"--workdir={run.folder}",
        ]
        command += [f"--config.{field}={value}" for field, value in overrides.items()]
        command += [] if evaluate else ["--no-evaluate"]
        return Job(run.folder.name, command, self.workdir / "logs" / f"{run.folder.name}.log")

    def record(self, run: Run) -> None:
        scored = sorted(self._scored(run), key=_lack)
        if self.results and scored and scored[0].folder == run.folder:
            folders = (each.folder for each in scored if each in self.records)
            write_record(next(folders, self.results / run.key), scored[0])


def _distance(stored: Recipe, asked: Recipe) -> tuple[int, int]:
    """The fields that only its user chose, and then all that differ."""
    differing = sum(value != stored.shaping.get(field) for field, value in asked.shaping.items())
    return len(stored.chosen & stored.shaping.keys() - asked.chosen), differing


def _lack(run: Stored) -> tuple[bool, bool]:
    """Sorts the scorings of one run, fullest first."""
    return not recognition_note(run.metrics), is_outdated(run.metrics)


def is_trained(folder: Path) -> bool:
    checkpoints = Checkpoints(folder)
    return any(map(checkpoints.ends_a_budget, checkpoints.steps()[-1:]))
