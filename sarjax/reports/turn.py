"""Each class turned through 360°: the frames of the report's slider, and an animation."""

import base64
import io
from pathlib import Path
from typing import Any

import matplotlib.font_manager
import numpy as np
from jaxtyping import Float
from PIL import Image, ImageDraw, ImageFont

from sarjax import canvas
from sarjax.data.chips import Split
from sarjax.ownership import writing
from sarjax.reports.views import Views, views_at

STEPS_DEG = (5, 10, 15, 30)
FRAME_BUDGET = 400  # over all classes: it bounds the report's size and the time spent generating
ANIMATED_CLASSES = 5
TILE, MARGIN, LINE = 128, 6, 18  # pixels of the animation

Turn = tuple[Views, Float[np.ndarray, "frames h w"]]  # of one class


def step_deg(split: Split) -> int:
    """The finest that keeps to the budget of frames."""
    return next((x for x in STEPS_DEG if len(split.class_names) * 360 / x <= FRAME_BUDGET), STEPS_DEG[-1])


def all_round(split: Split) -> list[Views]:
    azimuths = np.arange(0, 360, step_deg(split))
    return [views_at(split, [name] * len(azimuths), azimuths) for name in split.class_names]


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _jpeg_url(amplitude: np.ndarray) -> str:
    buffer = io.BytesIO()
    canvas.eight_bit(amplitude).save(buffer, "jpeg", quality=85, optimize=True)
    return data_url(buffer.getvalue(), "jpeg")


def slider_data(split: Split, turn: Turn) -> dict[str, Any]:
    """What report.js needs of one class. A real chip that is nearest to several frames is stored once."""
    views, generated = turn
    nearest = zip(views.real_parts, views.real_azimuths_deg, strict=True)
    captions = [f"{part} chip at {at:.1f}°" for part, at in nearest]
    real = dict(zip(captions, views.real, strict=True))
    frames = zip(
        views.azimuths_deg.astype(float).round(1).tolist(),
        views.unseen.tolist(),
        captions,
        generated,
        strict=True,
    )
    trained = split.train.azimuths_deg[split.train.classes == views.classes[0]]
    return {
        "name": views.classes[0],
        "step": step_deg(split),
        "trained": sorted({round(float(azimuth)) for azimuth in trained}),
        "real": {caption: _jpeg_url(chip) for caption, chip in real.items()},
        "frames": [
            {"azimuth": azimuth, "unseen": unseen, "real": caption, "chip": _jpeg_url(chip)}
            for azimuth, unseen, caption, chip in frames
        ],
    }


def _palette() -> Image.Image:
    """32 greys, which keep a GIF of speckle small, and the colour of unseen azimuths."""
    palette = Image.new("P", (1, 1))
    palette.putpalette([*np.repeat(np.linspace(0, 255, 32, dtype=int), 3), *bytes.fromhex(canvas.UNSEEN[1:])])
    return palette


def _animation_frame(shown: list[Turn], frame: int, note: str, font: ImageFont.FreeTypeFont) -> Image.Image:
    width = max(len(shown), 2) * (TILE + MARGIN) + MARGIN
    page = Image.new("RGB", (width, TILE + 3 * LINE), "white")
    pen = ImageDraw.Draw(page)
    for column, (views, generated) in enumerate(shown):
        left, unseen = MARGIN + column * (TILE + MARGIN), views.unseen[frame]
        tile = canvas.eight_bit(generated[frame]).resize((TILE, TILE), Image.Resampling.NEAREST)
        page.paste(tile, (left, LINE))
        pen.text((left, 3), canvas.short(views.classes[0], 15), "black", font)
        azimuth = f"{views.azimuths_deg[frame]:.0f}°{' unseen' if unseen else ''}"
        pen.text((left, LINE + TILE + 4), azimuth, canvas.UNSEEN if unseen else "black", font)
        if unseen:
            box = left - 2, LINE - 2, left + TILE + 1, LINE + TILE + 1
            pen.rectangle(box, outline=canvas.UNSEEN, width=2)
    pen.text((MARGIN, 2 * LINE + TILE + 2), note, "gray", font)
    return page.quantize(palette=_palette(), dither=Image.Dither.NONE)


def write_animation(path: Path, each: list[Turn], note: str) -> None:
    """A GIF of the first few classes turning. `note` must fit one short line."""
    font = ImageFont.truetype(matplotlib.font_manager.findfont("DejaVu Sans"), 11)
    shown = each[:ANIMATED_CLASSES]
    frames = [_animation_frame(shown, at, note, font) for at in range(min(len(chips) for _, chips in shown))]
    with writing(path, "figure") as scratch:
        frames[0].save(scratch, save_all=True, append_images=frames[1:], duration=7200 // len(frames), loop=0)
