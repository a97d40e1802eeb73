"""`sarjax tables` from end to end, with a stand-in for the processes that train."""

import csv
import functools
import json
import re
import shutil
from pathlib import Path

import pytest

from sarjax.cli import main
from sarjax.cli import tables as command
from sarjax.configs.loading import load_config, parse_overrides
from sarjax.configs.stored import Recipe
from sarjax.data.loading import load_split
from sarjax.methods.contract import TrainOptions
from sarjax.ownership import LEDGER_NAME, write_json
from sarjax.reports.provenance import SIMULATED, describe_data
from sarjax.reports.sheet import write_sheet
from sarjax.tables import sweep
from sarjax.tables.definitions import LAYOUTS, PAPER_TABLES, TABLES

SMALL = ["--scale=smoke", "--config.data.classes=tank", "--config.data.size=32"]
SPLITS = {}  # simulated once for all the tests
SSIM = {"stylegan2": 0.2, "phigan": 0.3, "ascgan": 0.4}


class Trainer:
    """Leaves what `sarjax train` would, with an SSIM that tells the method and the seed."""

    def __init__(self, stand_in):
        self.stand_in, self.started, self.failing = stand_in, [], ()

    def load_split(self, config):
        key = config.protocol, config.path, config.holdout_deg
        if key not in SPLITS:
            SPLITS[key] = load_split(config)
        return SPLITS[key]

    def launch(self, jobs, places):
        for job in jobs:
            job.log.parent.mkdir(parents=True, exist_ok=True)
            job.log.write_text("its last words\n")
            yield job, self.train(*job.command[4:])

    def train(self, spec, workdir, *options):
        overrides = parse_overrides([option for option in options if option != "--no-evaluate"])
        config, folder = load_config(spec.partition("=")[2], overrides), Path(workdir.partition("=")[2])
        self.started.append((config.name, config.method, config.seed))
        if config.method in self.failing:
            return False
        (folder / "checkpoints").mkdir(parents=True, exist_ok=True)
        config.data.path = "/home/somebody/my data/mstar"
        write_json(folder / "config.json", Recipe.asked(config, overrides).to_json(folder), "run")
        config.data.path = ""
        if "--no-evaluate" not in options:
            self.score(config, folder)
        return True

    def score(self, config, folder):
        split = self.load_split(config.data)
        metrics = self.stand_in.metrics(split, SSIM.get(config.method, 0.1) + config.seed / 50)
        metrics["data"] = describe_data(split)
        metrics["run"] |= {"precision": "float32"}
        metrics["missing_references"] = {"blurred": "no file /home/somebody/weights.bin"}
        if config.auxiliary.recognition.enabled:
            rows = {row: {"accuracy": 0.9} for row in ("real", "generated", "both")}
            metrics["recognition"] = {"description": "A classifier.", "rows": rows}
        write_json(folder / "metrics.json", metrics, "run")
        write_sheet(folder / "sheet.png", split, functools.partial(self.stand_in.render, size=32))


@pytest.fixture
def trainer(stand_in, monkeypatch, tmp_path):
    trainer = Trainer(stand_in)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(command, "launch", trainer.launch)
    monkeypatch.setattr(sweep, "load_split", trainer.load_split)
    for module in (command, sweep):
        monkeypatch.setattr(module, "is_trained", lambda folder: (folder / "checkpoints").is_dir())
    return trainer


def tables(*arguments, workdir="work"):
    return main(["tables", f"--workdir={workdir}", *SMALL, *arguments])


def read(name, workdir="work"):
    with Path(workdir, "tables", f"{name}.csv").open(encoding="utf-8") as file:
        return {row["Method"]: row for row in csv.DictReader(file)}


def test_shared_runs_train_once_and_a_failed_one_is_tried_again(trainer, capsys):
    trainer.failing = ["phigan"]
    assert tables("--only=asc-5,asc-6", "--methods=stylegan2,phigan,ascgan") == 1
    assert [method for _, method, _ in trainer.started] == ["stylegan2", "phigan", "ascgan"]
    output = capsys.readouterr()
    assert (
        output.out.count("to train") == 6
        and "the 3 marked *" in output.out
        and "its last words" in output.err
    )
    rows = read("asc-5")
    assert [rows[name]["SSIM ↑"] for name in ("StyleGAN2", "Φ-GAN", "ASC-GAN")] == [
        "0.200",
        "not run",
        "0.400",
    ]
    assert rows["Φ-GAN"]["SSIM ↑, quoted from the paper"] == "0.261"
    assert (rows["ASC-GAN"]["FID ↓"], rows["The nearest training chip"]["SSIM ↑"]) == ("n/a", "0.200")
    for words in (
        SIMULATED,
        "Scale: smoke, data.classes=tank",
        "Budget: 2 kimg",
        "Seeds: 1",
        "abc1234",
        "aids: on",
        "Precision: float32.",
    ):
        assert words in rows["ASC-GAN"]["Notes"]
    assert "| **0.400** *[0.308]* |" in Path("work/tables/asc-5.md").read_text("utf-8")
    assert read("asc-6")["ASC-GAN"]["tank ↑"] == "0.400"
    assert len(list(Path("work/tables/asc-5-holdout").glob("*.png"))) == 5

    trainer.failing, trainer.started = [], []
    assert tables("--only=asc-6", "--methods=stylegan2,phigan,ascgan") == 0
    assert trainer.started == [("holdout", "phigan", 0)]


def test_seeds_give_mean_and_spread(trainer):
    tables("--only=asc-6", "--methods=stylegan2,phigan")
    tables("--only=asc-6", "--methods=ascgan", "--seeds=3")
    row = read("asc-6")["ASC-GAN"]
    assert row["AFS ↑"] == "0.420 ± 0.020"
    assert "Seeds: 1 (3 for ASC-GAN)" in row["Notes"]

    page = Path("page.md")
    page.write_text("<!-- table asc-6 smoke -->\n<!-- end table -->\n")
    for seeds in (3, 1):  # asking for fewer must not wipe the spread
        tables("--only=asc-6", "--no-run", "--docs=page.md", f"--seeds={seeds}")
        assert "0.420 ± 0.020" in page.read_text("utf-8")


def test_records_stand_when_a_default_changes(trainer, monkeypatch):
    tables("--only=asc-6", "--methods=ascgan", "--seeds=2", "--results=results")
    monkeypatch.setitem(TrainOptions.scales, "smoke", TrainOptions.scales["smoke"] | {"batch_size": 2})
    tables("--only=asc-6", "--no-run", "--results=results", workdir="later")
    assert read("asc-6", "later")["ASC-GAN"]["AFS ↑"] == "0.410 ± 0.014"
    tables("--only=asc-6", "--methods=ascgan", "--results=results", workdir="later")
    assert read("asc-6", "later")["ASC-GAN"]["AFS ↑"] == "0.400", "seeds of two recipes are never pooled"
    assert len(list(Path("results").iterdir())) == 3


def test_the_record_with_the_nearest_defaults_stands_in(trainer, monkeypatch):
    smoke = TrainOptions.scales["smoke"]
    for batch, seeds in (4, 2), (2, 1):
        monkeypatch.setitem(TrainOptions.scales, "smoke", smoke | {"batch_size": batch})
        tables("--only=asc-6", "--methods=ascgan", f"--seeds={seeds}", "--results=results")
    for batch, cell in (4, "0.410 ± 0.014"), (2, "0.400"):
        monkeypatch.setitem(TrainOptions.scales, "smoke", smoke | {"batch_size": batch, "ema_kimg": 1.0})
        tables("--only=asc-6", "--no-run", "--results=results", workdir="later")
        assert read("asc-6", "later")["ASC-GAN"]["AFS ↑"] == cell


def test_a_run_trained_elsewhere_is_only_scored(trainer, capsys):
    tables("--only=asc-6", "--methods=ascgan", "--no-evaluate", workdir="far")
    assert read("asc-6", "far")["ASC-GAN"]["AFS ↑"] == "not run"
    shutil.copytree(next(Path("far/runs").iterdir()), "work/runs/any name")
    tables("--only=asc-6", "--no-train")
    assert re.findall(r"^\* \w+  (to \w+)", capsys.readouterr().out, re.MULTILINE)[-1] == "to score"
    assert Path("work/runs/any name/metrics.json").exists()
    assert read("asc-6")["ASC-GAN"]["AFS ↑"] == "0.400"


def test_a_finished_run_is_scored_again_for_recognition(trainer, capsys):
    tables("--only=asc-7", "--methods=ascgan", "--protocols=interpolation")
    tables("--only=asc-9", "--no-run")
    assert read("asc-9")["ASC-GAN"]["Real only ↑"] == "not run"
    tables("--only=asc-9", "--methods=ascgan")
    assert re.findall(r"^\* \w+  (to \w+)", capsys.readouterr().out, re.MULTILINE)[-1] == "to score"
    tables("--only=asc-7", "--rescore", "--no-train")
    tables("--only=asc-9", "--no-run")
    assert len(trainer.started) == 3
    assert read("asc-9")["ASC-GAN"]["Real only ↑"] == "90.0%"


def test_records_move_between_machines_and_fill_the_docs(trainer):
    tables("--only=asc-6", "--methods=ascgan", "--results=results")
    (record,) = Path("results").iterdir()
    assert sorted(path.name for path in record.glob("[!.]*")) == ["config.json", "metrics.json", "sheet.png"]
    assert not any("somebody" in path.read_text("utf-8") for path in record.glob("*.json"))
    tables("--only=asc-6", "--methods=ascgan", "--results=results", workdir="other")
    assert len(trainer.started) == 1

    page, rest = Path("page.md"), "<!-- table asc-6 gpu -->\nkept\n<!-- end table -->\nWords.\n"
    page.write_text("<!-- table asc-6 smoke -->\nold\n<!-- end table -->\n" + rest)
    for options in (["--results=results"], []):  # finding no runs must not wipe the table
        tables("--only=asc-6", "--no-run", "--docs=page.md", *options, workdir="third")
        table = Path("work/tables/asc-6.md").read_text("utf-8")
        assert page.read_text("utf-8") == f"<!-- table asc-6 smoke -->\n{table}\n<!-- end table -->\n{rest}"


@pytest.mark.parametrize(("source", "status"), [("", 0), ("exported", 2)])
def test_only_the_built_in_chips_may_differ_in_their_last_bits(source, status, trainer):
    tables("--only=asc-6", "--methods=ascgan", "--results=results")
    for name, changes in (("metrics", {"fingerprint": "0"}), ("config", {"path": source})):
        (path,) = Path("results").glob(f"*/{name}.json")
        content = json.loads(path.read_bytes())
        content["data"] |= changes
        path.write_text(json.dumps(content))
    assert tables("--only=asc-6", "--methods=ascgan", "--results=results", workdir="other") == status


def test_results_of_other_chips_are_refused(trainer, capsys):
    tables("--only=asc-6", "--methods=ascgan", "--results=results")
    (path,) = Path("results").glob("*/metrics.json")
    metrics = json.loads(path.read_bytes())
    metrics["data"] |= {"fingerprint": "0", "simulated": False}
    path.write_text(json.dumps(metrics))
    assert tables("--only=asc-6", "--results=results") == 2
    assert "other chips" in capsys.readouterr().err
    assert tables("--only=asc-6", "--results=results", "--no-run") == 2
    assert json.loads(path.read_bytes()) == metrics


def edit_metrics(change):
    (path,) = Path("work/runs").glob("*/metrics.json")
    metrics = json.loads(path.read_bytes())
    change(metrics)
    path.write_text(json.dumps(metrics))


def test_an_earlier_checkpoint_fills_no_cell(trainer):
    tables("--only=asc-6", "--methods=ascgan")
    edit_metrics(lambda metrics: metrics["run"].update(finished=False))
    tables("--only=asc-6", "--no-run")
    assert read("asc-6")["ASC-GAN"]["AFS ↑"] == "not run"


def test_a_recognition_study_that_cannot_run_gives_its_reason(trainer):
    tables("--only=asc-9", "--methods=ascgan")
    refusal = {"recognition": None, "missing_validations": {"recognition": "no chips are left"}}
    edit_metrics(lambda metrics: metrics.update(refusal))
    tables("--only=asc-9", "--no-run")
    row = read("asc-9")["ASC-GAN"]
    assert row["Real only ↑"] == "n/a" and "no chips are left" in row["Notes"]


def test_notes_say_how_the_runs_were_really_scored(trainer):
    option = "--config.evaluation.samples_per_chip=10"
    tables("--only=asc-6", "--methods=ascgan", option)
    edit_metrics(lambda metrics: metrics["comparison"].update(samples_per_chip=10))
    assert "samples_per_chip=10." in read("asc-6")["ASC-GAN"]["Notes"]
    tables("--only=asc-6", "--methods=stylegan2,phigan")
    tables("--only=asc-6", "--no-run", option)
    notes = read("asc-6")["ASC-GAN"]["Notes"]
    assert "samples_per_chip=10 (not in every run)" in notes and "Samples a chip: 1 (10 for ASC-GAN)" in notes


def test_every_table_is_written_even_when_nothing_was_run(trainer):
    assert tables("--no-run", f"--only={','.join(TABLES)}") == 0
    assert len(PAPER_TABLES) == 14 and not trainer.started
    assert len(list(Path("work/tables").glob("[!.]*"))) == 3 * len(TABLES)
    for name in LAYOUTS:
        cells = {
            v for row in read(name).values() for heading, v in row.items() if heading.endswith(("↑", "↓"))
        }
        assert cells == {"not run"}


def test_the_data_tables_need_no_run(trainer):
    assert tables("--only=asc-1,asc-2") == 0
    assert "| tank | 72 | 0°–355° | 5° |" in Path("work/tables/asc-1.md").read_text("utf-8")
    assert "| Hold-out | 60 *[300]* | 12 *[60]* |" in Path("work/tables/asc-2.md").read_text("utf-8")


def test_simulated_figures_never_replace_measured_ones(trainer, capsys):
    text = "<!-- table asc-1 smoke -->\n| Class | Chips |\n| T62 | 72 |\n<!-- end table -->\n"
    Path("page.md").write_text(text)
    assert tables("--only=asc-1", "--docs=page.md") == 2
    assert "was measured" in capsys.readouterr().err and Path("page.md").read_text() == text


@pytest.mark.parametrize("name", ["work/tables/asc-6.tex", "array.sh"])
def test_somebody_elses_files_are_kept(trainer, name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("mine")
    assert tables("--only=asc-6", "--slurm=array.sh") == 2
    assert Path(name).read_text() == "mine"


def test_tables_that_have_no_ledger_are_known_by_their_title(trainer):
    tables("--only=asc-6", "--no-run")
    Path("work/tables", LEDGER_NAME).unlink()
    assert tables("--only=asc-6", "--methods=ascgan") == 0
    assert read("asc-6")["ASC-GAN"]["AFS ↑"] == "0.400"


def test_slurm_gets_what_is_left(trainer):
    tables("--only=asc-6", "--methods=ascgan")
    assert tables("--only=asc-6", "--slurm=array.sh") == 0
    assert "--array=0-2" in Path("array.sh").read_text() and len(trainer.started) == 1


@pytest.mark.parametrize(
    "option",
    [
        "--only=asc-3",
        "--seeds=0",
        "--methods=gan",
        "--config.data.path=x",
        "--config.train.kimg=0",
        "--data=absent",
    ],
)
def test_bad_requests_start_nothing(trainer, capsys, option):
    assert tables("--only=asc-6", option) == 2
    assert capsys.readouterr().err.splitlines()[-1].startswith("sarjax: ")
    assert not trainer.started and not Path("work").exists()


def test_six_sectors_are_averaged_and_the_papers_is_run_once(trainer, monkeypatch):
    def by_sector(split, value, metrics=trainer.stand_in.metrics):
        return metrics(split, float(len(split.test) + split.test.azimuths_deg[0]))

    monkeypatch.setattr(trainer.stand_in, "metrics", by_sector)
    assert tables("--only=sectors,asc-7", "--methods=scatter3d", "--protocols=holdout") == 0
    assert len(trainer.started) == 7
    cells = [text for name, text in read("sectors")["scatter3d"].items() if "CMAE" in name]
    assert cells == ["42.0", "102.0", "162.0", "222.0", "282.0", "12.0", "137.0", "114.0"]
    assert read("sectors")["ACGAN"]["Mean: CMAE (°) ↓"] == "not run"


def test_a_run_from_an_earlier_evaluator_is_named_and_scored_again(trainer, monkeypatch):
    def judged(*arguments, metrics=trainer.stand_in.metrics):
        return metrics(*arguments) | {"judges": {"recognizer": {"identity": "new"}}}

    monkeypatch.setattr(trainer.stand_in, "metrics", judged)
    command = "--only=asc-5", "--methods=stylegan2,ascgan"
    assert tables(*command) == 0
    (path,) = Path("work/runs").glob("*stylegan2*/metrics.json")
    write_json(path, {key: x for key, x in json.loads(path.read_text()).items() if key != "judges"}, "run")
    assert tables(*command, "--no-run") == 0
    assert "scored StyleGAN2 on CMAE" in read("asc-5")["ASC-GAN"]["Notes"]
    assert tables(*command) == 0
    assert [method for _, method, _ in trainer.started] == ["stylegan2", "ascgan", "stylegan2"]
    assert "Other networks" not in read("asc-5")["ASC-GAN"]["Notes"]


def written(name):
    return Path("work/tables", name).read_text("utf-8")


def test_only_the_csv_keeps_what_was_not_measured(trainer):
    tables("--only=phi-3", "--methods=phigan", "--protocols=mstar_10pct")
    sentence = (
        "Table phi-3 has no results for 1% OpenSARShip or 14% SAR-Airplane; "
        "a run with --opensarship and --sar-airplane would fill those columns."
    )
    page, tex, rows = written("phi-3.md"), written("phi-3.tex"), read("phi-3")
    assert ": 10% MSTAR**\n\n| Method | FID ↓ | KID ↓ |\n" in page and page.endswith(f"- {sentence}\n")
    assert "| scatter3d | not run | not run |\n" in page
    assert "{tabular}{lrr}" in tex and "with -{}-opensarship" in tex
    assert rows["Φ-GAN"]["1% OpenSARShip: FID ↓"] == "not run"
    for row in ("The real chips themselves", "The mirrored training chip"):  # all n/a, and all not run
        assert row in rows and row not in page + tex


def test_a_wide_table_has_a_grid_for_each_protocol(trainer):
    tables("--only=phi-1,phi-6", "--methods=phigan")
    page = written("phi-1.md")
    assert re.findall(r"^\*\*phi-1.*: (.*)\*\*$", page, re.MULTILINE) == ["10% MSTAR", "5% MSTAR"]
    assert page.count("| Method | SSIM ↑ | VIF ↑ | FSIM ↑ | GMSD ↓ | FID ↓ | KID ↓ |\n") == 2
    assert page.count("Budget: 2 kimg") == 1
    assert "| 10% MSTAR: KID ↓ | 5% MSTAR: FID ↓ |" in written("phi-6.md")


def test_aids_are_named_only_if_they_are_on(trainer):
    tables("--only=asc-6", "--methods=ascgan")
    edit_metrics(lambda metrics: metrics["run"].update(aids=False))
    tables("--only=asc-6", "--methods=stylegan2", "--no-evaluate")
    assert "aids" not in written("asc-6.md")
    tables("--only=asc-6", "--methods=stylegan2,phigan")
    assert "Short-budget aids: on (off for ASC-GAN)." in written("asc-6.md")


def marked(*names):
    places = "".join(f"<!-- table {name} smoke -->\n<!-- end table -->\n" for name in names)
    return f"<!-- notes -->\n<!-- end notes -->\n{places}"


def test_a_document_has_each_general_note_once_in_any_order(trainer):
    commands = [
        ("--only=asc-6", "--methods=ascgan", "--seeds=2"),
        ("--only=asc-8", "--methods=ascgan", "--config.train.kimg=3"),
    ]
    page, texts = Path("page.md"), set()
    for order in (commands, commands[::-1], commands * 2):
        page.write_text(marked("asc-6", "asc-8"))
        assert not any(tables(*each, "--docs=page.md") for each in order)
        texts.add(page.read_text("utf-8"))
    (text,) = texts
    notes, rest = text.split("<!-- end notes -->")
    for words in ("Bold marks", "± is the", "Figures in brackets", "Data, holdout", "Data, interpolation"):
        assert (
            notes.count(words) == 1
            and words not in rest
            and words in written("asc-6.md") + written("asc-8.md")
        )
    assert re.findall(r"^- .*", rest, re.MULTILINE)[0] == (
        f"- {SIMULATED} Scale: smoke, data.classes=tank, data.size=32. Budget: 2 kimg. "
        "Short-budget aids: on. Seeds: 2. Device: cpu. Precision: float32. Commit: abc1234. "
        "Samples a chip: 1."
    )

    shutil.rmtree(next(Path("work/runs").glob("holdout-*")))
    tables("--only=asc-6", "--no-run", "--docs=page.md")
    assert "± is the" not in page.read_text("utf-8"), "no table needs it now"


def test_a_table_with_no_result_is_one_sentence_in_a_document(trainer):
    Path("page.md").write_text(marked("asc-1", "asc-9"))
    tables("--only=asc-1,asc-9", "--no-run", "--docs=page.md")
    assert [line for line in Path("page.md").read_text("utf-8").splitlines() if line[:1] not in "<"] == [
        "Table asc-1 has no results; a run with --data would fill it.",
        "Table asc-9 has no results for Interpolation; a run with --data would fill those columns.",
    ]


def test_a_document_keeps_a_protocol_whose_runs_are_not_found(trainer):
    page = Path("page.md")
    page.write_text(marked("asc-7"))
    tables("--only=asc-7", "--methods=ascgan", "--docs=page.md")
    before = page.read_text("utf-8")
    shutil.rmtree(next(Path("work/runs").glob("holdout-*")))
    tables("--only=asc-7", "--no-run", "--docs=page.md")
    assert "Hold-out: BVE" in before and page.read_text("utf-8") == before
