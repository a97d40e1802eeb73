"""The one training loop."""

import functools
import math
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Int

from sarjax.errors import DivergenceError
from sarjax.heap import retire_holes
from sarjax.methods.contract import Batch, Method, Phase, Scalars, Step, Tree, Trees, Variables, named_key
from sarjax.training.placement import compiler_options, replicated

# Steps between looks at the losses. A look waits for the device: that idles an accelerator, but not a CPU.
CHECK_EVERY = 16
_LONG_RUN = 100_000  # steps: beyond this, compilation takes no time worth saving
_LEAST_ROWS = 4096  # that are shuffled at a time: a small set gets many passes at once


class State(NamedTuple):
    variables: Variables
    optimizers: Trees  # by `Optimizer.name`


class Progress(NamedTuple):
    """The state after `step` steps. The next step reuses its memory."""

    step: int
    state: State
    scalars: dict[str, float]  # means since the last report, as "phase/term"


class Shuffle:
    """An endless series of shuffled passes over a set. Each is shuffled once, not at every step."""

    def __init__(self, count: int, seed: int) -> None:
        self.count, self.seed = count, seed
        self.passes = math.ceil(_LEAST_ROWS / count)
        self._block = functools.lru_cache(2)(self._shuffled)

    def batch(self, step: int, size: int) -> Int[np.ndarray, " size"]:
        """The rows of batch number `step`."""
        blocks, places = np.divmod(step * size + np.arange(size), self.passes * self.count)
        return np.concatenate([self._block(block)[places[blocks == block]] for block in np.unique(blocks)])

    def _shuffled(self, block: int) -> Int[np.ndarray, " rows"]:
        numbers = np.arange(block * self.passes, (block + 1) * self.passes, dtype=np.int32)
        return np.asarray(_permutations(np.uint32(self.seed), numbers, self.count)).ravel()


@functools.partial(jax.jit, static_argnums=2)
def _permutations(seed: Array, numbers: Int[Array, " passes"], count: int) -> Int[Array, "passes count"]:
    key = named_key(jax.random.key(seed), "batches")
    return jax.vmap(lambda number: jax.random.permutation(jax.random.fold_in(key, number), count))(numbers)


class Trainer:
    """A method's phases, compiled for a mesh. A step depends only on the state, the seed and its number."""

    def __init__(
        self, method: Method, data: Batch, seed: int, mesh: Mesh, check_every: int | None = None
    ) -> None:
        self.method, self.mesh = method, mesh
        self.phases = tuple(method.phases())
        self.check_every = check_every or (1 if jax.default_backend() == "cpu" else CHECK_EVERY)
        self.data, self.seed = jax.tree.map(self._replicate, (data, jnp.uint32(seed)))
        self.shuffle = Shuffle(len(data.index), seed)
        jit = functools.partial(jax.jit, out_shardings=replicated(mesh))
        self.compiled = {}
        for phase in self.phases:
            calls = sum(map(phase.runs_on, range(min(method.steps, _LONG_RUN))))
            self.compiled[phase.name] = jit(
                functools.partial(self._update, phase),
                donate_argnums=0,
                compiler_options=compiler_options(calls),
            )
        self._init = jit(self._initial_state, compiler_options=compiler_options(1))

    def init(self, frozen: Trees) -> State:
        return self._init(self.seed, self.data, jax.tree.map(self._replicate, frozen))

    def abstract_state(self, frozen: Trees) -> State:
        """The shapes and shardings of `init`, to restore a checkpoint into."""
        return self._init.eval_shape(self.seed, self.data, frozen)

    def inputs(self, number: int) -> tuple[Batch, Array, int, Int[np.ndarray, " size"]]:
        """What a compiled phase takes after the state, at this step."""
        return self.data, self.seed, number, self.shuffle.batch(number, self.method.batch_size)

    def lower(self, phase: Phase, state: State) -> jax.stages.Lowered:
        return self.compiled[phase.name].lower(state, *self.inputs(0))

    def compile(self, state: State) -> None:
        """Compiles the phases side by side, since XLA does most of that work on one core."""
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for job in [pool.submit(self.lower(phase, state).compile) for phase in self.phases]:
                job.result()
        retire_holes()

    def step(self, state: State, number: int) -> tuple[State, Scalars]:
        scalars: Scalars = {}
        inputs = self.inputs(number)
        for phase in self.phases:
            if phase.runs_on(number):
                state, logs = self.compiled[phase.name](state, *inputs)
                scalars |= logs
        return state, scalars

    def run(self, state: State, start: int = 0) -> Iterator[Progress]:
        """Trains to the end, and reports at multiples of `check_every`, but never a diverged state."""
        pending = []
        for number in range(start, self.method.steps):
            state, scalars = self.step(state, number)
            pending.append(scalars)
            if (number + 1) % self.check_every == 0 or number + 1 == self.method.steps:
                yield Progress(number + 1, state, _checked_means(jax.device_get(pending), number + 1))
                pending = []

    def _replicate(self, array: Array) -> Array:
        return jax.make_array_from_process_local_data(replicated(self.mesh), jax.device_get(array))

    def _initial_state(self, seed: Array, data: Batch, frozen: Trees) -> State:
        variables = self.method.init(named_key(jax.random.key(seed), "init"), data, frozen)
        optimizers = {phase.optimizer.name: phase.optimizer for phase in self.phases}
        moments = {name: o.transform.init(variables.params[o.group]) for name, o in optimizers.items()}
        # Weak types would be lost in the first update, and every phase would compile twice.
        return jax.tree.map(lambda x: jnp.asarray(x, jnp.result_type(x)), State(variables, moments))

    def _update(
        self, phase: Phase, state: State, data: Batch, seed: Array, number: Array, rows: Int[Array, " size"]
    ) -> tuple[State, Scalars]:
        key = jax.random.key(seed)
        batch = jax.tree.map(lambda column: column[rows], data)
        batch = jax.lax.with_sharding_constraint(batch, NamedSharding(self.mesh, PartitionSpec("data")))
        step = Step(number, batch, data, jax.random.fold_in(named_key(key, phase.name), number))
        variables, (name, group, transform, paced) = state.variables, phase.optimizer

        def total(params: Tree) -> tuple[Array, Tree]:
            outcome = phase.loss(variables._replace(params=variables.params | {group: params}), step)
            return sum(outcome.terms.values(), jnp.float32(0)), tuple(map(dict, outcome))

        grads, (terms, stats, logs) = jax.grad(total, has_aux=True)(variables.params[group])
        updates, moments = transform.update(grads, state.optimizers[name], variables.params[group])
        params = variables.params | {
            group: optax.apply_updates(variables.params[group], paced(updates, number))
        }
        variables = Variables(params, variables.stats | stats, variables.frozen)
        variables = variables._replace(stats=variables.stats | phase.after(variables, step))
        logs = terms | logs | {"gradient_norm": optax.tree.norm(grads)}
        scalars = {f"{phase.name}/{term}": value for term, value in logs.items()}
        return State(variables, state.optimizers | {name: moments}), scalars


def _checked_means(steps: list[Scalars], last: int) -> dict[str, float]:
    series: dict[str, list[float]] = {}
    for number, scalars in enumerate(steps, last - len(steps) + 1):
        for name, value in scalars.items():
            series.setdefault(name, []).append(float(value))
        if bad := [name for name in scalars if not math.isfinite(series[name][-1])]:
            raise DivergenceError(f"training diverged at step {number}: {', '.join(bad)} not finite")
    return {name: sum(values) / len(values) for name, values in series.items()}
