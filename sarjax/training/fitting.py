"""Trains small networks from start to finish, on one device and with no checkpoints."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor

import jax

from sarjax.methods.contract import Batch, Method, Trees, Variables
from sarjax.progress import progress_bar
from sarjax.training.loop import CHECK_EVERY, Trainer
from sarjax.training.placement import local_mesh

_abandoned: contextvars.ContextVar[threading.Event | None] = contextvars.ContextVar("abandoned", default=None)


def fit(method: Method, data: Batch, seed: int, name: str, frozen: Trees | None = None) -> Variables:
    trainer = Trainer(method, data, seed, local_mesh(), CHECK_EVERY)
    state = trainer.init(frozen or {})
    trainer.compile(state)
    with progress_bar(f"Training the {name}", method.steps, "step") as bar:
        for progress in trainer.run(state):
            stop_if_abandoned()
            bar.update(progress.step - bar.n)
            state = progress.state
    return state.variables


def stop_if_abandoned() -> None:
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise CancelledError


def side_by_side[First, Second](
    first: Callable[[], First], second: Callable[[], Second]
) -> tuple[First, Second]:
    """Runs two jobs at once, since one small network leaves much of a device idle.

    If `first` fails or is interrupted, `second` stops too, at its next `stop_if_abandoned`.
    """
    abandoned = threading.Event()
    with ThreadPoolExecutor(1, initializer=_abandoned.set, initargs=(abandoned,)) as pool:
        try:
            other = pool.submit(second)
            return first(), other.result()
        finally:
            abandoned.set()


def beside_generator[First, Second](
    first: Callable[[], First], second: Callable[[], Second]
) -> tuple[First, Second]:
    """`side_by_side` for jobs that run a generator, and so may take FFTs.

    An FFT on a CPU can deadlock with any other computation. There the jobs take turns.
    """
    if jax.default_backend() == "cpu":
        return first(), second()
    return side_by_side(first, second)
