"""Writes a sweep's tables and figures from whatever has finished."""

from collections.abc import Mapping, Sequence

from sarjax.canvas import save_plates
from sarjax.configs.stored import SCORING
from sarjax.model import history, load
from sarjax.ownership import Ledger, write_text
from sarjax.reports import figures
from sarjax.reports.dynamics import write_dynamics
from sarjax.reports.provenance import caveats
from sarjax.reports.sheet import SHEET_NAME, read_sheet, sheet_views
from sarjax.tables.definitions import DATA_PROTOCOLS, DATA_TABLES, LAYOUTS
from sarjax.tables.records import Stored, without_folder
from sarjax.tables.results import results_table
from sarjax.tables.sweep import Sweep, is_trained
from sarjax.tables.views import SUFFIXES, FullTable, files
from sarjax.training.workdir import adopt_figures


def check_tables(sweep: Sweep) -> None:
    """Refuses to overwrite other people's files. Tables that have no ledger are known by their title."""
    ledger = Ledger(folder := sweep.workdir / "tables", "table")
    for page in () if ledger.digests else sorted(folder.glob("*.md")):
        if page.read_bytes().startswith(f"**{page.stem}. ".encode()):
            ledger.adopt(f"{page.stem}.{suffix}" for suffix in SUFFIXES)
            for figures_folder in folder.glob(f"{page.stem}-*/"):
                adopt_figures(figures_folder)
    for name in sweep.tables:
        for suffix in SUFFIXES:
            ledger.check(f"{name}.{suffix}")


def write_tables(sweep: Sweep) -> dict[str, FullTable]:
    tables = {name: _table(sweep, name) for name in sweep.tables}
    for name, table in tables.items():
        for suffix, text in files(table).items():
            write_text(sweep.workdir / "tables" / f"{name}.{suffix}", text, "table")
    return tables


def _table(sweep: Sweep, name: str) -> FullTable:
    if name in DATA_TABLES:
        facts = sweep.known_data()
        return DATA_TABLES[name](
            name, {protocol: facts[protocol] for protocol in DATA_PROTOCOLS if protocol in facts}
        )
    found = {
        (row.label, protocol): sweep.finished(sweep.run(row, protocol))
        for row, protocol in LAYOUTS[name].cells()
    }
    setting = _setting(sweep, [each for seeds in found.values() for each in seeds])
    return results_table(
        name,
        LAYOUTS[name],
        lambda row, at: [each.metrics for each in found[row.label, at]],
        setting,
        sweep.outside,
    )


def _setting(sweep: Sweep, shown: Sequence[Stored]) -> str:
    """The command's overrides. A run counts as done however it was scored, so some may not hold for all."""
    changes = []
    for field, value in sweep.overrides.items():
        used = [
            each.metrics["run"].get("rescored", {}).get(field, each.recipe.config[field]) for each in shown
        ]
        scoring = field.startswith(SCORING)
        mixed = (
            scoring and len({without_folder(str(x)) for x in (*used, sweep.runs[0].recipe.config[field])}) > 1
        )
        changes.append(f"{field}={without_folder(str(value))}{' (not in every run)' * mixed}")
    return f"Scale: {', '.join([sweep.scale, *changes])}."


def write_figures(sweep: Sweep) -> None:
    """The first seed of each row, side by side, for each protocol whose real chips are at hand."""
    for name in (name for name in sweep.tables if name in LAYOUTS and LAYOUTS[name].figures):
        for protocol in sweep.facts.keys() & {column.protocol for column in LAYOUTS[name].columns}:
            seeds = {row.label: sweep.finished(sweep.run(row, protocol)) for row, _ in LAYOUTS[name].rows}
            if shown := {label: found[0] for label, found in seeds.items() if found}:
                _compare(sweep, name, protocol, shown)


def _compare(sweep: Sweep, name: str, protocol: str, shown: Mapping[str, Stored]) -> None:
    split, facts = sweep.split(protocol), sweep.facts[protocol]
    folder = sweep.workdir / "tables" / f"{name}-{protocol}"
    aided = [label for label, each in shown.items() if each.metrics["run"]["aids"]]
    aids = [f"Short-budget aids are on for {'; '.join(aided)}."] if aided else []
    note = " ".join(
        [f"Data, {facts['description']}.", _setting(sweep, list(shown.values())), *caveats(facts), *aids]
    )
    sheets = [read_sheet(each.folder / SHEET_NAME) for each in shown.values()]
    generated, in_gap = (dict(zip(shown, chips, strict=True)) for chips in zip(*sheets, strict=True))
    samples, sequence = sheet_views(split)
    save_plates(folder, figures.plates(samples, generated, sequence, in_gap), note)
    # Φ-GAN's figures 2 and 3 need the runs' events and checkpoints, which a record lacks.
    runs = {row.label: sweep.run(row, protocol) for row in LAYOUTS[name].dynamics}
    if runs and all(is_trained(run.folder) for run in runs.values()):
        histories = {label: (run.folder, history(run.folder)) for label, run in runs.items()}
        write_dynamics(
            histories, split.train, load([*runs.values()][-1].folder).method.needs["hqs"], folder, note
        )
