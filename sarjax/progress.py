"""The progress of a long stage: a bar in a terminal, and a line of the log now and then anywhere else."""

import io
import logging
import sys

from tqdm import tqdm

log = logging.getLogger(__name__)

LONGEST_SILENCE_S = 15.0


class _Log(io.TextIOBase):
    def write(self, text: str) -> int:
        if line := text.strip():
            log.info("%s", line)
        return len(text)


def progress_bar(stage: str, total: int, unit: str, done: int = 0, hidden: bool = False) -> tqdm:
    shared = {"desc": stage, "total": total, "unit": unit, "initial": done, "leave": False, "disable": hidden}
    if sys.stderr.isatty():
        return tqdm(**shared, smoothing=0.05)
    line = "{desc}: {n} of {total} {unit}s, {remaining} left at this pace."
    quiet = {"delay": LONGEST_SILENCE_S, "mininterval": LONGEST_SILENCE_S, "miniters": 1}
    return tqdm(**shared, **quiet, file=_Log(), bar_format=line, position=0)
