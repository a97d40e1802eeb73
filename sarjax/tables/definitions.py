"""The papers' tables as data. The string beside a row is what its paper published, one figure a column."""

from sarjax.evaluation.catalogue import METRICS, TRAINING_SETS
from sarjax.options import Changes
from sarjax.tables.datasets import PAPER_CLASSES, classes_table, protocols_table
from sarjax.tables.layout import GAIN, Column, Layout, Row

ASC_SCORES = "fid ssim afs delta_enl bve cmae_deg"
CHECKS = (
    "class_accuracy paper_cmae_deg median_angle_error_deg flip_rate target_ssim speckle_acf_error diversity"
)
TEN, FIVE, SHIPS, PLANES = "mstar_10pct", "mstar_5pct", "opensarship", "sar_airplane"

_SECTORS = [(start, (start + 55) % 360) for start in range(30, 360, 60)]
# Protocols that only these tables use: the hold-out, with other sectors.
SECTORS = {f"{start}°–{end}°": (start, end) for start, end in _SECTORS}
PAPER_SECTOR = "90°–145°"
HOLDOUTS = SECTORS | {f"{PAPER_SECTOR} and its mirror": (90, 145, 215, 270)}


def protocol_of(name: str) -> tuple[str, Changes]:
    """The built-in config behind a column, and what the column changes in it."""
    return ("holdout", {"data.holdout_deg": HOLDOUTS[name]}) if name in HOLDOUTS else (name, {})


def _columns(keys: str, *protocols: str) -> list[Column]:
    return [Column(protocol, key) for protocol in protocols for key in keys.split()]


def _recognition(protocol: str) -> list[Column]:
    return [Column(protocol, "class_accuracy", "recognition", part) for part in (*TRAINING_SETS, GAIN)]


def _ablation(parts: str) -> Row:
    switches = {"E": "ascgan.structure", "T": "ascgan.target", "B": "ascgan.background"}
    return Row(" + ".join(["StyleGAN2", *parts]), "stylegan2", {switches[part]: True for part in parts})


def _phi_losses(*kept: str) -> Row:
    losses = {"G image": "phi.image_loss", "G feature": "phi.feature_loss", "D": "phi.discriminator_loss"}
    switches = {field: name in kept for name, field in losses.items()}
    return Row(f"Φ-GAN, {' and '.join(kept)} loss only", "phigan", switches)


def _one_harmonic(row: Row) -> Row:
    """With the main paper's angle code. Higher harmonics cannot be carried across a held-out sector."""
    return Row(f"{row.label}, one harmonic", row.method, {"train.harmonics": 1})


def _aids(row: Row, on: bool) -> Row:
    return Row(f"{row.label}, {'with' if on else 'without'} aids", row.method, {"aids.enabled": on})


def _checks(table: str, protocol: str) -> Layout:
    """A comparison's rows, under the scores that show what its own columns miss."""
    layout = LAYOUTS[table]
    rows = [(row, "") for row, _ in layout.rows]
    return Layout(f"{layout.title}, by scores that the paper lacks", _columns(CHECKS, protocol), rows)


def _sectors(key: str) -> Layout:
    title = f"{METRICS[key].meaning}, in each held-out sector"
    return Layout(title, _columns(key, *HOLDOUTS), [(ACGAN, ""), (SCATTER3D, "")], averaged=len(SECTORS))


DCGAN = Row("DCGAN", "dcgan")
ACGAN = Row("ACGAN", "acgan")
STYLEGAN2 = Row("StyleGAN2", "stylegan2")
PHIGAN = Row("Φ-GAN", "phigan")
ASCGAN = Row("ASC-GAN", "ascgan")
SCATTER3D = Row("scatter3d", "scatter3d", own_training=True)
ADA = Row("ACGAN + ADA", "acgan", {"ada.enabled": True, "ada.transforms": "published"})
DIFFAUGMENT = Row("ACGAN + DiffAugment", "acgan", {"diffaugment.enabled": True})
LECAM = Row("ACGAN + LeCam", "acgan", {"lecam.enabled": True})
DIGGAN = Row("ACGAN + DigGAN", "acgan", {"diggan.enabled": True})
RELEASED = Row("Φ-GAN, released recipe", "phigan", {"phi.recipe": "released"})
HARRIS = Row("Φ-GAN, Harris-Laplace", "phigan", {"phi.estimator": "harris"})
STYLE = Row("StyleGAN2", "stylegan2", {"train.harmonics": 5})  # with Φ-GAN's azimuth code
STYLE_PHI = Row("StyleGAN2 + Φ", "stylegan2", {"train.harmonics": 5, "phi.enabled": True})
CAE = Row("CAE-style", "cae")
CVAEGAN = Row("CVAE-GAN-style", "cvaegan")
CVAEGAN_PHI = Row("CVAE-GAN-style + Φ", "cvaegan", {"phi.enabled": True})

DATA_TABLES = {"asc-1": classes_table, "asc-2": protocols_table}
DATA_PROTOCOLS = ("interpolation", "holdout")

# In the order in which they are run.
LAYOUTS = {
    "asc-4": Layout(
        "Interpolation",
        _columns(ASC_SCORES, "interpolation"),
        [
            (DCGAN, "284.73 0.214 0.521 1.87 0.0215 24.8"),
            (ACGAN, "231.42 0.219 0.548 1.63 0.0189 21.4"),
            (STYLEGAN2, "165.95 0.223 0.612 1.21 0.0142 16.7"),
            (PHIGAN, "84.96 0.356 0.742 0.58 0.0087 9.4"),
            (ASCGAN, "72.51 0.361 0.801 0.43 0.0081 6.8"),
            (SCATTER3D, ""),
        ],
        figures=True,
    ),
    "asc-5": Layout(
        "Hold-out",
        _columns(ASC_SCORES, "holdout"),
        [
            (_one_harmonic(DCGAN), "318.45 0.156 0.487 2.03 0.0241 31.6"),
            (_one_harmonic(ACGAN), "276.18 0.193 0.513 1.79 0.0214 27.9"),
            (STYLEGAN2, "186.72 0.224 0.576 1.36 0.0165 21.8"),
            (PHIGAN, "143.57 0.261 0.631 1.08 0.0137 17.4"),
            (ASCGAN, "132.93 0.308 0.701 0.81 0.0102 15.6"),
            (SCATTER3D, ""),
        ],
        figures=True,
    ),
    "asc-6": Layout(
        "AFS by class, hold-out",
        [*(Column("holdout", "afs", "class", name) for name in PAPER_CLASSES), Column("holdout", "afs")],
        [
            (STYLEGAN2, "0.595 0.565 0.583 0.541 0.592 0.576"),
            (PHIGAN, "0.644 0.618 0.629 0.636 0.628 0.631"),
            (ASCGAN, "0.709 0.693 0.701 0.712 0.688 0.701"),
            (SCATTER3D, ""),
        ],
    ),
    "asc-7": Layout(
        "Background statistics",
        _columns("delta_enl bve", "interpolation", "holdout"),
        [
            (STYLEGAN2, "1.21 0.0142 1.36 0.0165"),
            (PHIGAN, "0.58 0.0087 1.08 0.0137"),
            (ASCGAN, "0.43 0.0081 0.81 0.0102"),
            (SCATTER3D, ""),
        ],
    ),
    "asc-9": Layout(
        "Recognition accuracy, by what the classifier was trained on",
        _recognition("interpolation"),
        [(ASCGAN, "85.13% - 79.63% 88.29% -"), (SCATTER3D, "")],
    ),
    "asc-8": Layout(
        "Ablation of structure (E), target discriminator (T) and background loss (B), interpolation",
        _columns(ASC_SCORES, "interpolation"),
        [
            (STYLEGAN2, "165.95 0.223 0.612 1.21 0.0142 16.7"),
            (_ablation("E"), "83.20 0.344 0.754 0.63 0.0109 8.2"),
            (_ablation("T"), "138.64 0.271 0.658 1.02 0.0121 14.5"),
            (_ablation("B"), "109.43 0.301 0.631 0.49 0.0114 13.8"),
            (_ablation("ET"), "83.09 0.351 0.772 0.55 0.0103 7.9"),
            (_ablation("EB"), "80.65 0.363 0.763 0.42 0.0086 7.3"),
            (_ablation("TB"), "108.95 0.309 0.671 0.46 0.0097 12.9"),
            (ASCGAN._replace(label="ASC-GAN (E + T + B)"), "72.51 0.361 0.801 0.43 0.0081 6.8"),
        ],
        figures=True,
    ),
    "phi-1": Layout(
        "Regularisers of ACGAN on MSTAR",
        _columns("ssim vif fsim gmsd fid kid", TEN, FIVE),
        [
            (
                ACGAN,
                "0.3224 0.0386 0.7432 0.1510 290.0484 0.4548 0.3007 0.0315 0.7291 0.1583 340.2440 0.4713",
            ),
            (ADA, "0.2606 0.0243 0.7171 0.1643 320.5937 0.4240 0.2786 0.0235 0.7095 0.1667 364.5610 0.5304"),
            (
                DIFFAUGMENT,
                "0.2168 0.0188 0.6570 0.2018 1089.4734 1.8056 0.2025 0.0188 0.6620 0.1980 976.1112 1.6584",
            ),
            (
                LECAM,
                "0.3137 0.0349 0.7362 0.1527 286.7148 0.4315 0.2905 0.0293 0.7303 0.1573 375.5049 0.5698",
            ),
            (
                DIGGAN,
                "0.3279 0.0311 0.7283 0.1570 373.0722 0.6243 0.3279 0.0267 0.7166 0.1598 438.7845 0.7002",
            ),
            (
                PHIGAN,
                "0.3583 0.0781 0.7622 0.1385 87.2719 0.0414 0.3141 0.0547 0.7441 0.1485 130.2311 0.0861",
            ),
            (RELEASED, ""),
            (SCATTER3D, ""),
        ],
        figures=True,
        dynamics=(ACGAN, PHIGAN),
    ),
    "phi-5": Layout(
        "Ablation of Φ-GAN's losses, 10% MSTAR",
        _columns("ssim fsim gmsd fid kid", TEN),
        [
            (ACGAN, "0.3224 0.7432 0.1510 290.0484 0.4548"),
            (_phi_losses("G image"), "0.3514 0.7611 0.1392 97.4472 0.0671"),
            (_phi_losses("G feature"), "0.3477 0.7525 0.1414 99.9256 0.0568"),
            (_phi_losses("D"), "0.3467 0.7526 0.1422 92.7562 0.0471"),
            (_phi_losses("G feature", "D"), "0.3489 0.7515 0.1418 95.9290 0.0493"),
            (_phi_losses("G image", "G feature"), "0.3357 0.7586 0.1419 177.1856 0.2238"),
            (PHIGAN, "0.3583 0.7622 0.1385 87.2719 0.0414"),
        ],
    ),
    "phi-6": Layout(
        "HQS against a corner detector",
        _columns("fid kid", TEN, FIVE),
        [
            (ACGAN, "290.0484 0.4548 340.2440 0.4713"),
            (HARRIS, "263.2789 0.4146 428.3364 0.6817"),
            (PHIGAN, "87.2719 0.0414 130.2311 0.0861"),
        ],
    ),
    "phi-2": Layout(
        "Φ on StyleGAN",
        _columns("fid kid", TEN, FIVE, SHIPS),
        [
            (STYLE, "290.6406 0.3641 339.2788 0.4286 45.0999 0.0326"),
            (STYLE_PHI, "174.8329 0.1752 305.0540 0.3894 44.7829 0.0293"),
        ],
    ),
    "phi-3": Layout(
        "SAR generators",
        _columns("fid kid", SHIPS, PLANES, TEN),
        [
            (CAE, "41.2370 0.0269 34.4476 0.0180 134.8619 0.1526"),
            (CVAEGAN, "23.9480 0.0112 34.7448 0.0137 495.9682 0.5147"),
            (CVAEGAN_PHI, "15.0530 0.0039 17.0494 0.0021 104.8976 0.0662"),
            (PHIGAN, "14.7987 0.0046 19.1492 0.0046 87.2719 0.0414"),
            (SCATTER3D, ""),
        ],
        figures=True,
    ),
    "phi-4": Layout(
        "Regularisers of ACGAN on ships and aircraft",
        _columns("fid kid", SHIPS, PLANES),
        [
            (ACGAN, "18.2855 0.0081 25.2219 0.0090"),
            (ADA, "25.0931 0.0136 36.7829 0.0198"),
            (DIFFAUGMENT, "37.0723 0.0203 47.8409 0.0253"),
            (LECAM, "20.5735 0.0106 31.4813 0.0157"),
            (DIGGAN, "23.5985 0.0135 21.8573 0.0066"),
            (PHIGAN, "14.7987 0.0046 19.1492 0.0046"),
            (SCATTER3D, ""),
        ],
    ),
}

# These are in neither paper, and are run only when named.
LAYOUTS |= {
    "checks-4": _checks("asc-4", "interpolation"),
    "checks-5": _checks("asc-5", "holdout"),
    "aids": Layout(
        "The short-budget aids, interpolation",
        _columns(f"{ASC_SCORES} class_accuracy", "interpolation"),
        [(_aids(row, on), "") for on in (False, True) for row in (STYLEGAN2, ASCGAN)],
        figures=True,
    ),
    "sectors": _sectors("cmae_deg"),
    "sectors-fid": _sectors("fid"),
    "sectors-class": _sectors("class_accuracy"),
    "few-shot": Layout(
        "Recognition accuracy from 12 chips a class, by what the classifier was trained on",
        _recognition("few_shot"),
        [(ASCGAN, ""), (SCATTER3D, "")],
    ),
}

TABLES = (*DATA_TABLES, *LAYOUTS)
PAPER_TABLES = tuple(name for name in TABLES if name.startswith(("asc-", "phi-")))
