"""Trains from a state to the end of the budget: logs, saves on schedule, and saves before stopping."""

import contextlib
import logging
import math
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from sarjax.heap import retire_holes
from sarjax.training.checkpoints import Checkpoints
from sarjax.training.loop import State, Trainer
from sarjax.training.monitor import Monitor

log = logging.getLogger(__name__)

KEEP_ONE_IN = 4


@contextlib.contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Notes SIGTERM and Ctrl-C in a list. After either, Ctrl-C acts at once.

    SIGTERM never does: a sweep passes one on to runs that the terminal or Slurm has signalled already.
    """
    received: list[int] = []
    main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if main}

    def note(number: int, frame: object) -> None:
        received.append(number)
        signal.signal(signal.SIGINT, previous[signal.SIGINT])

    for number in previous:
        signal.signal(number, note)
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _on_any_host(*values: int) -> list[int]:
    """The largest of each value over the hosts, which must save and stop together."""
    if jax.process_count() == 1:
        return list(values)
    return multihost_utils.process_allgather(np.array(values, np.int32)).max(0).tolist()


def train(
    trainer: Trainer,
    state: State,
    start: int,
    monitor: Monitor,
    checkpoints: Checkpoints,
    about: Mapping[str, Any],
) -> None:
    """Trains to the end of the budget. Each checkpoint gets `about`, with its `train_seconds` updated."""
    method, options, every = monitor.method, monitor.method.train, trainer.check_every
    interval = every * math.ceil(method.steps / max(options.checkpoints, 1) / every)
    # Milestones from before a resume stay, and so does the end of a shorter budget.
    earlier = checkpoints.steps()
    keep = [*earlier[:-2], *range(0, method.steps, KEEP_ONE_IN * interval)]
    keep += [step for step in earlier[-2:] if checkpoints.ends_a_budget(step)]
    began = saved = time.monotonic()
    upkeep = 0.0
    with checkpoints.saving(keep) as save, _deferred_signals() as signals:
        for progress in trainer.run(state, start):
            paused = time.monotonic()
            monitor.update(progress)
            overdue = paused - saved > 60 * options.checkpoint_minutes
            late, stop = _on_any_host(overdue, signals[0] if signals else 0)
            if stop or late or progress.step % interval == 0 or progress.step == method.steps:
                weights = method.weights(progress.state.variables)
                seconds = about["train_seconds"] + time.monotonic() - began
                save(progress.step, {**about, "train_seconds": seconds}, weights, progress.state)
                if stop:
                    break
                monitor.show(progress.step, jax.device_put(jax.device_get(weights)))
                if saved == began:  # the first pictures were compiled
                    retire_holes()
                saved = time.monotonic()
            upkeep += time.monotonic() - paused
    if signals or stop:
        log.info("Stopped and saved at step %d. The same command carries on.", progress.step)
        number = stop or signals[0]
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)
    seconds = time.monotonic() - began
    log.info("Trained for %.0f s, %.1f%% of it on logs and checkpoints.", seconds, 100 * upkeep / seconds)
