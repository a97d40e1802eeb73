"""clu's metric writers without TensorFlow.

`clu.metric_writers` imports a TensorFlow writer unconditionally. This module puts one built on TensorBoard's
own event files in its place, so it is the only place that may import `clu.metric_writers`.
"""

import io
import sys
import time
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.event_file_writer import EventFileWriter


class EventWriter:
    """The part of clu's `MetricWriter` that sarjax uses."""

    def __init__(self, logdir: str) -> None:
        self._file = EventFileWriter(logdir, flush_secs=10)

    def write_scalars(self, step: int, scalars: Mapping[str, float]) -> None:
        self._add(step, Summary(value=[Summary.Value(tag=tag, simple_value=x) for tag, x in scalars.items()]))

    def write_images(self, step: int, images: Mapping[str, np.ndarray]) -> None:
        """Each is (H, W) in [0, 1]."""
        for tag, image in images.items():
            png = io.BytesIO()
            Image.fromarray(np.round(255 * image).astype(np.uint8)).save(png, "PNG", compress_level=1)
            height, width = image.shape
            encoded = Summary.Image(height=height, width=width, encoded_image_string=png.getvalue())
            self._add(step, Summary(value=[Summary.Value(tag=tag, image=encoded)]))

    def write_texts(self, step: int, texts: Mapping[str, str]) -> None:
        for tag, text in texts.items():
            self._add(step, text_pb(tag, text))

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()

    def _add(self, step: int, summary: Summary) -> None:
        self._file.add_event(Event(wall_time=time.time(), step=step, summary=summary))


def create_writer(logdir: Path, silent: bool = False) -> Any:
    """clu's asynchronous default writer. A silent one, for all hosts but the first, makes no file."""
    stand_in = types.ModuleType("clu.metric_writers.summary_writer")
    vars(stand_in)["SummaryWriter"] = EventWriter
    sys.modules.setdefault(stand_in.__name__, stand_in)
    from clu import metric_writers

    return metric_writers.create_default_writer(logdir, just_logging=silent)
