import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest

from sarjax.cli import main
from sarjax.data.simulation import simulate_chips
from sarjax.data.writing import write_chips
from sarjax.evaluation.catalogue import METRICS
from sarjax.ownership import write_json, write_text

QUICK = [
    "--config.evaluation.inception=False",
    "--config.data.size=64",
    "--config.auxiliary.extractor.steps=100",
    "--config.auxiliary.extractor.batch_size=8",
    "--config.auxiliary.extractor.simulated_chips=8",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two sets that spell a class differently. Two generated chips and one real chip have no partner."""
    folder = tmp_path_factory.mktemp("chips")
    for seed, (name, classes, azimuths) in enumerate(
        [
            ("real", ["BRDM_2"] * 4, [359.0, 90.0, 180.0, 270.0]),
            ("generated", ["BRDM2"] * 5 + ["ship"], [1.5, 90.0, 90.0, 180.0, 273.0, 90.0]),
            ("strangers", ["ship"], [0.0]),
        ]
    ):
        chips = simulate_chips(["tank"] * len(classes), azimuths, 15, seed, 64)
        write_chips(folder / name, dataclasses.replace(chips, classes=np.array(classes)))
    return folder


def command(folder, out, generated="generated"):
    return [
        "evaluate",
        "--generated",
        str(folder / generated),
        "--real",
        str(folder / "real"),
        "--out",
        str(out),
    ]


def test_anybodys_chips_are_paired_and_scored_without_a_reference(folder, tmp_path, capsys):
    out = tmp_path / "new" / "scores.json"
    assert main([*command(folder, out), *QUICK]) == 0
    metrics = json.loads(out.read_text(), parse_constant=pytest.fail)
    assert metrics["n"] == 3 and metrics["chips"]["azimuth_deg"] == [359, 90, 180]
    assert [metrics["unpaired"][side]["count"] for side in ("generated", "real")] == [2, 1]
    assert all(
        name.startswith(str(folder / "generated")) for name in metrics["unpaired"]["generated"]["chips"]
    )
    assert all(metrics[key] > 0 for key in ("ssim", "vif", "afs", "delta_enl", "diversity"))
    assert metrics["cmae_deg"] is None and "reference" in metrics["missing"]["cmae_deg"]
    assert metrics["references"].keys() == {"real"}
    assert f"{metrics['ssim']:.3f}" in capsys.readouterr().out


def test_only_its_own_scores_are_replaced(folder, tmp_path):
    scores, config = tmp_path / "scores.json", tmp_path / "config.json"
    write_json(config, {"seed": 0}, "run")
    assert [main([*command(folder, out), *QUICK]) for out in (scores, scores, config)] == [0, 0, 2]
    assert json.loads(config.read_text()) == {"seed": 0}


@pytest.mark.parametrize(
    ("generated", "out", "message"),
    [
        ("strangers", "scores.json", "no generated chip (ship) has a real chip (BRDM_2)"),
        ("absent", "scores.json", "absent"),
        ("generated", "manifest.csv", "not the name of a .json file"),
    ],
)
def test_a_fault_is_one_line_and_loses_nothing(folder, tmp_path, capsys, generated, out, message):
    write_text(tmp_path / out, "earlier", "scores")
    assert main([*command(folder, tmp_path / out, generated), *QUICK]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert (tmp_path / out).read_text() == "earlier"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--generated", "a"], "--real, --out missing"), (["run", "--real", "a"], "--real does not go with")],
)
def test_the_two_forms_do_not_mix(arguments, message, capsys):
    assert main(["evaluate", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_a_run_is_assessed_with_its_overrides_and_printed_beside_the_judges_error(monkeypatch, capsys):
    calls, row = [], dict.fromkeys(METRICS, 0.5) | {"intervals": {"fid": [0.2, 0.8]}, "missing": {}}
    metrics = row | {
        "inception": {"name": "mine", "standard": False},
        "chips": {},
        "references": {"real": row | {"cmae_deg": 1.2}, "mirrored": row | {"fid": 31.4}, "second_look": row},
        "judges": {"recognizer": {"on_real": {"cmae_deg": 1.2}, "held_out": True}},
        "comparison": {"judges": "9 chips"},
    }
    monkeypatch.setattr("sarjax.run.assess", lambda *call: calls.append(call) or metrics)
    assert main(["evaluate", "runs/a", "--config.evaluation.seed=3"]) == 0
    assert calls == [(Path("runs/a"), {"evaluation.seed": "3"}, None)]
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"FID (mine) ↓ 0.5 0.2 to 0.8 0.5 31.4 0.5", "CMAE (°) ↓ 0.5 1.2 0.5 0.5"} <= set(lines)
    assert lines[-1].endswith("Their own scores on the real chips: CMAE (°) 1.2.")
