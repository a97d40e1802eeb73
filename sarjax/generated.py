"""A generated set as `sarjax generate` writes it: chips, the layers behind them, boxes and confidence."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Int

from sarjax.data.writing import Beside, write_chips
from sarjax.model import Model
from sarjax.options import one_of
from sarjax.training.rendering import CHIPS, CHUNK

log = logging.getLogger(__name__)

LEAST_CONFIDENCE = 0.3  # below this, most of what a chip shows is a guess
BOXED = "target_mask"
BOX = ("x_min", "y_min", "x_max", "y_max")


def write_set(
    model: Model,
    folder: str,
    views: tuple[Any, Any, Any],
    seed: int,
    layers: Sequence[str],
    file_format: str | None,
    overwrite: bool,
) -> int:
    """`views` are the first arguments of `Model.render`."""
    first, *others = sorted(layers, key=lambda layer: layer != CHIPS)
    formats = {layer: file_format or ("png" if layer == CHIPS else "npy") for layer in layers}
    for layer in set(layers) - {CHIPS}:
        one_of("layer", layer, model.layers)
    drawn = list(dict.fromkeys(others + [BOXED] * bool(others and BOXED in model.layers)))
    confidence = model.support(*views) if model.method.has_confidence else None

    def beside() -> Iterator[Beside]:
        streams = {layer: model.stream(*views, seed, layer=layer) for layer in drawn}
        for start in range(0, len(views[0]), CHUNK):
            maps = {layer: next(stream).images for layer, stream in streams.items()}
            columns = (
                dict(zip(BOX, boxes(maps[BOXED]).T.astype(str).tolist(), strict=True))
                if BOXED in maps
                else {}
            )
            if confidence is not None:
                columns["confidence"] = [f"{x:.2f}" for x in confidence[start : start + CHUNK]]
            yield Beside({layer: (maps[layer], formats[layer]) for layer in others}, columns)

    count = write_chips(folder, model.stream(*views, seed, layer=first), formats[first], overwrite, beside())
    if confidence is not None and (weak := confidence < LEAST_CONFIDENCE).any():
        log.warning(
            "The training chips hardly support %d of these views, such as %s at %g°: "
            "see the manifest's confidence.",
            weak.sum(),
            *(column[confidence.argmin()] for column in views[:2]),
        )
    return count


def boxes(masks: Bool[np.ndarray, "n h w"]) -> Int[np.ndarray, "n 4"]:
    """Each mask's edges, as in `BOX`: the far ones lie past its last pixel. All 0 if it is empty."""
    lines = masks.any(1), masks.any(2)
    starts, ends = [x.argmax(1) for x in lines], [x.shape[1] - x[:, ::-1].argmax(1) for x in lines]
    return np.stack(starts + ends, 1) * masks.any((1, 2))[:, None]
