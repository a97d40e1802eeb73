"""Writes a sweep's tables and figures from whatever has finished."""

import logging
import re
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from sarjax.data.loading import load_split
from sarjax.errors import InputError
from sarjax.experiments.dynamics import write_dynamics
from sarjax.experiments.settings import SCORING_FIELDS
from sarjax.experiments.sweep import Sweep, is_trained
from sarjax.experiments.sweep_results import Result, read_result, without_folder
from sarjax.experiments.tables import ACGAN, DATA_PROTOCOLS, DATA_TABLES, FIVE, LAYOUTS, PHIGAN, TEN
from sarjax.experiments.workdir import adopt_figures, read_config
from sarjax.ownership import Ledger
from sarjax.reports import figures
from sarjax.reports.provenance import SIMULATED, caveats
from sarjax.reports.results_table import NOT_RUN, Row, results_table
from sarjax.reports.sheet import read_sheet
from sarjax.reports.table import FORMS, Table, markdown, write_table
from sarjax.storage import replacing

log = logging.getLogger(__name__)

_SECTION = re.compile(
    r"(<!-- table (\S+) (\S+) -->\n)((?:(?!<!-- table ).)*?)(<!-- end table -->)", re.DOTALL
)


def check_tables(sweep: Sweep) -> None:
    """Refuses to overwrite other people's files. Tables that have no ledger are known by their title."""
    ledger = Ledger(folder := sweep.workdir / "tables", "table")
    if not ledger.digests:
        for page in folder.glob("*.md"):
            if page.read_bytes().startswith(f"**{page.stem}. ".encode()):
                ledger.adopt(f"{page.stem}.{suffix}" for suffix in FORMS)
                for figures_folder in folder.glob(f"{page.stem}-*/"):
                    adopt_figures(figures_folder)
    for name in sweep.request.tables:
        for suffix in FORMS:
            ledger.check(f"{name}.{suffix}")


def write_tables(sweep: Sweep) -> dict[str, Table]:
    tables = {name: _table(sweep, name) for name in sweep.request.tables}
    for name, table in tables.items():
        write_table(sweep.workdir / "tables", name, table)
    return tables


def _table(sweep: Sweep, name: str) -> Table:
    if name in DATA_TABLES:
        return DATA_TABLES[name](name, _data_facts(sweep))
    results = {run.hash: result for run in sweep.runs if name in run.tables and (result := sweep.result(run))}

    def finished(row: Row, protocol: str) -> list[dict[str, Any]]:
        return [results[run.hash].metrics for run in sweep.seeds(row, protocol) if run.hash in results]

    return results_table(name, LAYOUTS[name], finished, _setting(sweep, results.values()))


def _setting(sweep: Sweep, results: Collection[Result]) -> str:
    changes = []
    for field, value in sweep.request.overrides.items():
        caveat = " (not in every run)" if _scored_otherwise(sweep, results, field) else ""
        changes.append(f"{field}={without_folder(str(value))}{caveat}")
    return f"Scale: {', '.join([sweep.request.scale, *changes])}."


def _scored_otherwise(sweep: Sweep, results: Collection[Result], field: str) -> bool:
    """A run counts as done however it was scored, so a scoring option may not hold for all of them."""
    if not field.startswith(SCORING_FIELDS):
        return False
    configs = [sweep.runs[0].config, *(read_config(result.folder) for result in results)]
    return len({without_folder(str(config[field])) for config in configs}) > 1


def _data_facts(sweep: Sweep) -> dict[str, Any]:
    """From the chips if they are at hand, or else as a finished run saw them."""
    facts = {name: data.facts for name, data in sweep.data.items()}
    for run in sweep.runs:
        if result := sweep.result(run):
            facts.setdefault(run.config.name, result.metrics["data"])
    return {name: facts[name] for name in DATA_PROTOCOLS if name in facts}


def write_figures(sweep: Sweep) -> None:
    """The first seed of each row, side by side, for each protocol whose real chips are at hand."""
    for name in sweep.request.tables:
        if name in LAYOUTS and LAYOUTS[name].figures:
            for protocol in sweep.data.keys() & {column.protocol for column in LAYOUTS[name].columns}:
                _compare(sweep, name, protocol)
    if "phi-1" in sweep.request.tables:
        for protocol in sweep.data.keys() & {TEN, FIVE}:
            _compare_training(sweep, protocol)


def _compare(sweep: Sweep, name: str, protocol: str) -> None:
    found = {row.label: sweep.result(sweep.seeds(row, protocol)[0]) for row, _ in LAYOUTS[name].rows}
    results = {label: result for label, result in found.items() if result and result.sheet.is_file()}
    if not results:
        return
    sheets = {label: read_sheet(result.sheet) for label, result in results.items()}
    samples, sequence = sweep.data[protocol].views
    folder, note = sweep.workdir / "tables" / f"{name}-{protocol}", _note(sweep, protocol, results)
    figures.write_sample_figures(folder, samples, {label: sheet[0] for label, sheet in sheets.items()}, note)
    figures.write_sequence_figure(
        folder, sequence, {label: sheet[1] for label, sheet in sheets.items()}, note
    )


def _compare_training(sweep: Sweep, protocol: str) -> None:
    """Φ-GAN's figures 2 and 3. They need the runs' events and checkpoints, which a record lacks."""
    runs = {row.label: sweep.seeds(row, protocol)[0] for row in (ACGAN, PHIGAN)}
    results = {label: result for label, run in runs.items() if (result := read_result(run.folder))}
    if len(results) == len(runs) and all(map(is_trained, runs.values())):
        train = load_split(runs[ACGAN.label].config.data).train
        folder, note = sweep.workdir / "tables" / f"phi-1-{protocol}", _note(sweep, protocol, results)
        write_dynamics({label: run.folder for label, run in runs.items()}, train, folder, note)


def _note(sweep: Sweep, protocol: str, results: Mapping[str, Result]) -> str:
    facts = sweep.data[protocol].facts
    aided = [label for label, result in results.items() if result.metrics["run"]["aids"]]
    aids = [f"Short-budget aids are on for {'; '.join(aided)}."] if aided else []
    setting = _setting(sweep, results.values())
    return " ".join([f"Data, {facts['description']}.", setting, *caveats(facts), *aids])


def check_document(path: Path, sweep: Sweep) -> None:
    """The page must mark where tables go, and simulated figures never take the place of measured ones."""
    scale = sweep.request.scale
    sections = [section for section in _SECTION.finditer(path.read_text("utf-8")) if section[3] == scale]
    if not sections:
        raise InputError(
            f"{path} has no lines <!-- table NAME {scale} --> and <!-- end table --> to write between"
        )
    facts = [data.facts for data in sweep.data.values()]
    facts += [result.metrics["data"] for result in map(sweep.result, sweep.runs) if result]
    for _, name, _, old, _ in (section.groups() for section in sections):
        measured = re.search(r"\| *[*]*-?\d", old) and SIMULATED not in old
        if name in sweep.request.tables and measured and any(each["simulated"] for each in facts):
            raise InputError(f"{name} in {path} was measured, and these chips are simulated: give --data")


def update_document(path: Path, tables: Mapping[str, Table], scale: str) -> None:
    """Rewrites the marked tables of this scale. None gives way to a table of fewer runs."""

    def refill(section: re.Match) -> str:
        opening, name, its_scale, old, closing = section.groups()
        if name not in tables or its_scale != scale:
            return section[0]
        new = markdown(tables[name])
        if "|" in old and (new.count(NOT_RUN) > old.count(NOT_RUN) or new.count("±") < old.count("±")):
            log.warning(
                "Left %s in %s as it was, since some of its runs were not found. Empty it to go on.",
                name,
                path,
            )
            return section[0]
        return f"{opening}{new}\n{closing}"

    with replacing(path.resolve()) as scratch:
        scratch.write_text(_SECTION.sub(refill, path.read_text("utf-8")), "utf-8")
        shutil.copymode(path, scratch)
