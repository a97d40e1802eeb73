"""The figures of docs/labelling.md: `python -m benchmarks.labelling STUDY DATA [--develop]`.

DATA is MSTAR with its azimuths, or for `depression` a set that also has chips at 30° and 45°.
"""

import argparse
import dataclasses
import json
import time
from collections.abc import Iterator

import numpy as np
from scipy.stats import mannwhitneyu

import sarjax
from sarjax.auxiliary.objectives import AugmentedClassOnly, ClassOnly
from sarjax.auxiliary.supervised import predict
from sarjax.configs.loading import load_config
from sarjax.data.chips import UNSURE, Chips, Split
from sarjax.data.loading import load_split
from sarjax.heap import keep_freed_memory
from sarjax.models.classifier import central_view
from sarjax.physics.angles import circular_distance, flipped
from sarjax.training.task import training_set

LEFT_OUT = (("2S1", "BTR70", "T72"), ("BMP2", "BTR60", "ZIL131"), ("BRDM2", "D7", "ZSU234"))
SETTINGS = load_config("few_shot:scale=cpu").auxiliary.recognition


def split(protocol: str, path: str, **fields: object) -> Split:
    changes = {f"data.{name}": value for name, value in fields.items()}
    return load_split(load_config(protocol, {"data.path": path, **changes}).data)


def network_logits(
    train: Chips, names: tuple[str, ...], *tests: Chips, real: bool = True
) -> list[np.ndarray]:
    """By the few-shot CNN. All chips are shifted, and real ones are also mirrored and turned."""
    method = (AugmentedClassOnly if real else ClassOnly)(SETTINGS, len(names))
    network = method.trained(training_set(train, names, method.targets(train)), 0, "CNN")
    return [np.asarray(predict(method.network, network, central_view(test.images))) for test in tests]


def accuracy(logits: np.ndarray, names: tuple[str, ...], test: Chips) -> float:
    return float(np.mean(logits.argmax(1) == test.labels(names)))


def generated(model: sarjax.Model, depression_deg: float | None = None) -> Chips:
    turn = np.arange(360.0)
    images = model.generate(model.classes, turn, depression_deg=depression_deg)
    return Chips(images, np.repeat(model.classes, 360), np.tile(turn, len(model.classes)), scaling="as-is")


def reading(model: sarjax.Model, test: Chips) -> dict[str, float]:
    began, labels = time.perf_counter(), model.label(test)
    errors = circular_distance(labels.azimuths_deg, test.azimuths_deg)
    return {
        "accuracy": np.mean(labels.classes == test.classes),
        "azimuth_error_deg": errors.mean(),
        "median_deg": np.median(errors),
        "flips": flipped(errors).mean(),
        "unexplained": labels.unexplained.mean(),
        "chips_per_second": len(test) / (time.perf_counter() - began),
    }


def few_shot(path: str, develop: bool, count: int) -> Iterator[dict]:
    for draw in range(3):
        parts = split("few_shot", path, chips_per_class=count, draw=draw)
        model, test = sarjax.fit(parts.train), parts.unused if develop else parts.test
        sets = {"cnn": (parts.train, True), "cnn_on_generated": (generated(model), False)}
        yield {"draw": draw, **reading(model, test)} | {
            name: accuracy(network_logits(chips, model.classes, test, real=real)[0], model.classes, test)
            for name, (chips, real) in sets.items()
        }


def depression(path: str, develop: bool) -> Iterator[dict]:
    splits = {
        angle: split("depression", path, test_depression_deg=angle) for angle in (30, 45)[: 2 - develop]
    }
    model = sarjax.fit(train := splits[30].train)
    on_real = network_logits(train, model.classes, *(parts.test for parts in splits.values()))
    for (angle, parts), logits in zip(splits.items(), on_real, strict=True):
        (on_generated,) = network_logits(generated(model, angle), model.classes, parts.test, real=False)
        yield {"depression_deg": angle, **reading(model, parts.test)} | {
            "cnn": accuracy(logits, model.classes, parts.test),
            "cnn_on_generated": accuracy(on_generated, model.classes, parts.test),
        }


def unknown_classes(path: str, develop: bool) -> Iterator[dict]:
    parts = split("few_shot", path)
    test = parts.unused if develop else parts.test
    for names in LEFT_OUT:
        train, unknown = parts.train[~np.isin(parts.train.classes, names)], np.isin(test.classes, names)
        labels = (model := sarjax.fit(train)).label(test)
        scores = {
            "auroc": labels.explained,
            "cnn_auroc": network_logits(train, model.classes, test)[0].max(1),
        }
        yield {
            "left_out": names,
            "unknown_marked": labels.unexplained[unknown].mean(),
            "known_marked": labels.unexplained[~unknown].mean(),
        } | {
            name: mannwhitneyu(x[~unknown], x[unknown])[0] / unknown.sum() / (~unknown).sum()
            for name, x in scores.items()
        }


def no_azimuths(path: str, develop: bool, count: int) -> Iterator[dict]:
    chips = split("custom", path, depression_deg=17, standard_serials=True).train
    rng, names = np.random.default_rng(int(develop)), np.unique(chips.classes)
    chips = chips[
        np.concatenate([rng.permutation(np.flatnonzero(chips.classes == name))[:count] for name in names])
    ]
    began = time.perf_counter()
    model = sarjax.fit(dataclasses.replace(chips, azimuths_deg=np.full(len(chips), np.nan)))
    yield {"seconds": time.perf_counter() - began}
    found = sarjax.read_chips(model.workdir / "split.csv")
    for name in names:
        ours, theirs = (each[each.classes == name] for each in (found, chips))
        errors = (
            circular_distance(ours.azimuths_deg + turn, theirs.azimuths_deg).mean() for turn in (0, 180)
        )
        yield {
            "class": name,
            "azimuth_error_deg": min(errors),
            "unsure": np.mean(ours.azimuth_sources == UNSURE),
        }


STUDIES = {
    "12-shot": lambda *given: few_shot(*given, 12),
    "4-shot": lambda *given: few_shot(*given, 4),
    "depression": depression,
    "unknown-classes": unknown_classes,
    "no-azimuths": lambda *given: no_azimuths(*given, 1000),
    "no-azimuths-100": lambda *given: no_azimuths(*given, 100),
}

if __name__ == "__main__":
    keep_freed_memory()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("data")
    parser.add_argument("--develop", action="store_true", help="leave the chips at 15° and 45° unseen")
    args = parser.parse_args()
    for figures in STUDIES[args.study](args.data, args.develop):
        print(json.dumps(figures, default=float), flush=True)
