"""Do generated chips help a classifier? (Main paper, section 3.6 and table 9.)"""

import itertools
import logging
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from jaxtyping import Bool, Float
from ml_collections import ConfigDict

from sarjax.auxiliary.objectives import AugmentedClassOnly, ClassOnly
from sarjax.auxiliary.supervised import predict
from sarjax.data.chips import Chips, Split
from sarjax.errors import InputError
from sarjax.evaluation.comparison import Render
from sarjax.evaluation.pairing import nearest_view
from sarjax.methods.contract import Batch
from sarjax.models.classifier import central_view
from sarjax.training.task import training_set

logger = logging.getLogger(__name__)

GAP_EDGES_DEG = (0.0, 2.5, 5.0, 10.0, 20.0, 180.0)  # distances to the nearest real training azimuth


def validate_recognition(render: Render, split: Split, config: ConfigDict) -> dict[str, Any]:
    """Accuracy on real chips of classifiers trained on real chips, generated chips, and both.

    The real chips are those that the generator saw. The rows share their network, steps, shifts and seeds,
    and one more has the real chips mirrored and turned.
    """
    settings, names = config.auxiliary.recognition, split.class_names
    tested = split.test if settings.tested_on == "test" else split.unused
    if not len(tested):
        raise InputError(f"recognition is tested on the {settings.tested_on} chips, and there are none")
    generated = _generated(render, split, settings.azimuth_step_deg, config.evaluation.seed)
    views, labels = central_view(tested.images), tested.labels(names)
    _, gaps = nearest_view(tested, split.train)
    plain, rows = ClassOnly(settings, len(names)), {}
    sets = (training_set(chips, names, plain.targets(chips)) for chips in (split.train, generated))
    for row, data in training_sets(*sets).items():
        method = AugmentedClassOnly(settings, len(names)) if row == "augmented" else plain
        seeds = range(settings.seed, settings.seed + settings.seeds)
        networks = (method.trained(data, seed, f"classifier on {row} chips") for seed in seeds)
        right = np.array([predict(method.network, n, views).argmax(1) == labels for n in networks])
        rows[row] = summarise(right, gaps)
        logger.info("Recognition, %s: %.1f%% of %d real chips", row, 100 * right.mean(), len(tested))
    return {
        "network": settings.network,
        "description": _description(settings, len(split.train), len(generated), len(tested)),
        "n_test": len(tested),
        "n_real": len(split.train),
        "n_generated": len(generated),
        "steps": settings.steps,
        "seeds": settings.seeds,
        "rows": rows,
        "gain": gain(rows),
    }


def training_sets(real: Batch, generated: Batch) -> dict[str, Batch]:
    """The rows, repeated to one length: the plain ones compile once, and "both" is half real."""
    half = max(len(real.index), len(generated.index))

    def repeated(data: Batch, count: int) -> Batch:
        return jax.tree.map(lambda column: column[np.arange(count) % len(column)], data)

    both = jax.tree.map(lambda *parts: np.concatenate(parts), repeated(real, half), repeated(generated, half))
    real = repeated(real, 2 * half)
    return {"real": real, "augmented": real, "generated": repeated(generated, 2 * half), "both": both}


def gain(rows: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """What adding generated chips to the real ones gains over the strongest row that needs no generator."""
    strongest = max(("real", "augmented"), key=lambda name: rows[name]["accuracy"])
    return {"over": strongest, "accuracy": rows["both"]["accuracy"] - rows[strongest]["accuracy"]}


def summarise(right: Bool[np.ndarray, "seeds n"], gaps_deg: Float[np.ndarray, " n"]) -> dict[str, Any]:
    """Mean accuracy, its spread over seeds, and its fall with distance from the training azimuths."""
    by_seed, bins = right.mean(1), np.digitize(gaps_deg, GAP_EDGES_DEG[1:-1])
    by_gap = [
        {"gap_deg": list(edges), "n": int(inside.sum()), "accuracy": float(right[:, inside].mean())}
        for number, edges in enumerate(itertools.pairwise(GAP_EDGES_DEG))
        if (inside := bins == number).any()
    ]
    return {
        "accuracy": float(by_seed.mean()),
        "std": float(by_seed.std(ddof=1)) if len(by_seed) > 1 else None,
        "by_seed": by_seed.tolist(),
        "by_gap": by_gap,
    }


def _generated(render: Render, split: Split, step_deg: float, seed: int) -> Chips:
    """Every class, all the way round, at the training depression."""
    turn = np.arange(0, split.train.azimuth_period_deg, step_deg)
    classes, azimuths = np.repeat(split.class_names, len(turn)), np.tile(turn, len(split.class_names))
    return Chips(render(classes, azimuths, seed=seed), classes, azimuths, scaling=split.train.scaling)


def _description(settings: ConfigDict, real: int, generated: int, tested: int) -> str:
    network = {"resnet18": "ResNet-18", "small": "A small CNN"}[settings.network]
    return (
        f"{network} of widths {'-'.join(map(str, settings.widths))} on the chips' centres, trained for "
        f"{settings.steps} steps on {real} real chips, {generated} generated chips or both, and tested on "
        f"{tested} other real chips. Every row shifts its chips, and the augmented one also mirrors them and "
        f"turns them by up to {settings.turn_deg:g}°. Seeds: {settings.seeds}."
    )
