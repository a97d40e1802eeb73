"""Run by test_devices.py, in a process with two simulated devices. Prints what it finds as JSON."""

import json
import sys
from pathlib import Path

import jax
import numpy as np
from jax.sharding import Mesh

from sarjax.auxiliary.frozen import frozen_networks
from sarjax.bench import bench_chips
from sarjax.configs.loading import load_config
from sarjax.methods.registry import build_method
from sarjax.training.checkpoints import Checkpoints
from sarjax.training.loop import Trainer
from sarjax.training.placement import replicated
from sarjax.training.task import describe_task, training_set

config = load_config("holdout:scale=smoke", {"data.size": 32})
chips, names = bench_chips(8, 2, 32), ("class0", "class1")
method = build_method(config, describe_task(chips, names))
frozen = frozen_networks(method.needs, chips)
one, two = (
    Trainer(method, training_set(chips, names), 0, Mesh(np.array(jax.devices()[:count]), ("data",)))
    for count in (1, 2)
)
start = jax.device_get(one.init(frozen))
start.variables.stats["ada"]["p"] = np.float32(0.5)

errors = {}
for name in one.compiled:
    results = []
    for trainer in (one, two):
        state = jax.device_put(start, replicated(trainer.mesh))
        state, _ = trainer.compiled[name](state, *trainer.inputs(0))
        # After one step from zero, Adam's first moment is the gradient.
        results.append(np.concatenate([moments[0].mu for moments in state.optimizers.values()]))
    errors[name] = float(np.linalg.norm(results[0] - results[1]) / np.linalg.norm(results[0]))

checkpoints = Checkpoints(Path(sys.argv[1]))
with checkpoints.saving([]) as save:
    save(1, {}, method.weights(state.variables), state)
restored = checkpoints.state(1, one.abstract_state(frozen))
found = {
    "errors": errors,
    "saved_on": len(jax.tree.leaves(state)[0].devices()),
    "restored_on": len(jax.tree.leaves(restored)[0].devices()),
    "restored_equal": jax.tree.all(jax.tree.map(np.array_equal, state, restored)),
}
print(json.dumps(found))
