import threading

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from sarjax.errors import DivergenceError, InputError
from sarjax.methods.contract import Batch, Condition, Method, Optimizer, Outcome, Phase, Variables, named_key
from sarjax.training import placement
from sarjax.training.fitting import beside_generator, fit, side_by_side
from sarjax.training.loop import Shuffle, Trainer


def numbered(count):
    index = np.arange(count)
    return Batch(np.float32(index)[:, None, None, None], index, Condition(index, None, None))


class Counting(Method):
    """Each phase takes one from its own parameter whenever it runs."""

    batch_size, steps = 2, 10

    def __init__(self, fails_at=None):
        self.fails_at = fails_at

    def init(self, key, data, frozen):
        return Variables({"often": jnp.zeros(()), "rarely": jnp.zeros(())}, {}, frozen)

    def phases(self):
        def loss(variables, step):
            fragile = jnp.where(step.number == (self.fails_at or -1), jnp.nan, 0.0)
            return Outcome({"sum": sum(variables.params.values()), "fragile": fragile})

        return [
            Phase("often", loss, Optimizer("a", "often", optax.sgd(1.0))),
            Phase("rarely", loss, Optimizer("b", "rarely", optax.sgd(1.0)), lambda step: step % 4 == 0),
        ]


def test_a_phase_updates_its_own_group_on_its_own_steps():
    assert fit(Counting(), numbered(5), 0, "test").params == {"often": -10, "rarely": -3}


def test_a_fit_on_the_side_stops_when_the_other_job_is_interrupted():
    def interrupted():
        raise KeyboardInterrupt

    endless = Counting()
    endless.steps = 10**9
    with pytest.raises(KeyboardInterrupt):
        side_by_side(interrupted, lambda: fit(endless, numbered(5), 0, "test"))
    name, variables = side_by_side(lambda: "first", lambda: fit(Counting(), numbered(5), 0, "test"))
    assert (name, variables.params["often"]) == ("first", -10)


def test_divergence_names_the_term_and_is_never_reported_as_progress():
    trainer = Trainer(Counting(fails_at=6), numbered(5), 0, placement.local_mesh())
    reported = [0]
    with pytest.raises(DivergenceError, match="step 7: often/fragile"):
        reported.extend(progress.step for progress in trainer.run(trainer.init({})))
    assert max(reported) < 7


@pytest.mark.parametrize(("count", "size"), [(7, 3), (3, 8), (5000, 48)])
def test_batches_are_shuffled_passes_over_the_data(count, size):
    """A resumed run needs the same order, so it is pinned to the seed's permutations."""
    shuffle, key = Shuffle(count, 5), named_key(jax.random.key(5), "batches")
    rows = np.concatenate([shuffle.batch(step, size) for step in range(12_000 // size)])
    keys = jax.vmap(jax.random.fold_in, (None, 0))(key, np.arange(12_000 // count + 1))
    passes = jax.vmap(lambda key: jax.random.permutation(key, count))(keys)
    np.testing.assert_array_equal(rows, passes.ravel()[:12_000])
    np.testing.assert_array_equal(Shuffle(count, 5).batch(200, size), rows[200 * size : 201 * size])


def test_named_keys_give_unrelated_streams():
    root = jax.random.key(0)
    a, b = named_key(root, "a"), named_key(root, "b")
    keys = [
        root,
        a,
        b,
        named_key(a, "a"),
        named_key(a, "b"),
        named_key(b, "a"),
        named_key(jax.random.key(1), "a"),
    ]
    correlation = np.corrcoef([jax.random.normal(key, (10_000,)) for key in keys])
    assert np.abs(correlation - np.eye(len(keys))).max() < 0.04


def test_a_batch_that_does_not_divide_is_explained(monkeypatch):
    monkeypatch.setattr(jax, "device_count", lambda: 3)
    with pytest.raises(InputError, match="8 does not divide among 3 devices"):
        placement.data_mesh(8)


@pytest.mark.parametrize(("backend", "threads"), [("gpu", 2), ("cpu", 1)])
def test_a_generator_runs_alone_where_an_fft_could_deadlock(monkeypatch, backend, threads):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    assert len(set(beside_generator(threading.get_ident, threading.get_ident))) == threads
