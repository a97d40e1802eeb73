"""Orbax checkpoints. Each step has `about` (JSON), `weights` (to generate) and `state` (to resume)."""

import contextlib
import logging
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from etils import epath
from orbax.checkpoint import checkpoint_managers as policies

from sarjax.errors import InputError
from sarjax.methods.contract import Tree, Trees
from sarjax.training.loop import State

log = logging.getLogger(__name__)

FORMAT_VERSION = 2


class Checkpoints:
    """Reads a run's checkpoints, and changes nothing unless asked to."""

    def __init__(self, workdir: Path) -> None:
        self.folder = workdir.resolve() / "checkpoints"

    def steps(self) -> list[int]:
        """Orbax gives a folder its number only once it is whole."""
        return sorted(int(path.name) for path in self.folder.glob("*") if path.name.isdecimal())

    def about(self, step: int) -> dict[str, Any]:
        about = ocp.JsonCheckpointHandler().restore(epath.Path(self.folder / str(step) / "about"))
        if (version := about["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{self.folder} has format {version}, from a newer sarjax: upgrade")
        return dict(about)

    def newest_about(self) -> dict[str, Any] | None:
        """None if the run has no checkpoint yet."""
        return self.newest_intact(self.about, steps)[1] if (steps := self.steps()) else None

    def is_intact(self, step: int) -> bool:
        with contextlib.suppress(InputError):
            return bool(self.newest_intact(self.weights, [step]))
        return False

    def ends_a_budget(self, step: int) -> bool:
        with contextlib.suppress(OSError, ValueError):  # a damaged one is not worth keeping
            return bool(self.about(step)["budget_steps"] == step)
        return False

    def weights(self, step: int) -> Trees:
        """As NumPy arrays, whatever devices wrote them."""
        handler, path = ocp.PyTreeCheckpointHandler(), epath.Path(self.folder / str(step) / "weights")
        wanted = jax.tree.map(lambda _: ocp.RestoreArgs(restore_type=np.ndarray), handler.metadata(path).tree)
        weights = handler.restore(path, args=ocp.args.PyTreeRestore(restore_args=wanted))
        return self._verified(weights, step, "weights")

    def state(self, step: int, abstract: State) -> State:
        """With the shardings of `abstract`, whatever devices wrote it. Stats that it lacks are dropped."""

        def with_stats(state: State, stats: Trees) -> State:
            return state._replace(variables=state.variables._replace(stats=stats))

        path, wanted = self.folder / str(step) / "state", abstract.variables.stats
        with ocp.StandardCheckpointer() as checkpointer:
            stored = checkpointer.metadata(path).item_metadata.tree["variables"]["stats"]
            sharding = jax.tree.leaves(abstract)[0].sharding
            stored = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), stored)
            state = checkpointer.restore(path, with_stats(abstract, _filled(wanted, stored)))
        return with_stats(state, _pruned(self._verified(state, step, "state").variables.stats, wanted))

    def newest_intact[Restored](
        self, read: Callable[[int], Restored], steps: list[int]
    ) -> tuple[int, Restored]:
        """The last of `steps` at which `read` succeeds, and what it gave."""
        for step in reversed(steps):
            try:
                return step, read(step)
            except InputError:
                raise
            except Exception as error:  # Orbax and TensorStore raise many kinds, bare Exception among them
                log.warning("Checkpoint %d cannot be read: %s", step, str(error).partition("\n")[0][:200])
        raise InputError(f"{self.folder} holds no checkpoint that can be read")

    def set_aside_after(self, step: int) -> None:
        """Makes room for the steps that will be trained again, and deletes nothing."""
        for later in self.steps():
            if later > step and jax.process_index() == 0:
                (self.folder / str(later)).rename(self.folder / f"damaged-{later}-{int(time.time())}")

    @contextlib.contextmanager
    def saving(self, keep: Sequence[int]) -> Iterator[Callable[[int, Mapping, Trees, Tree], None]]:
        """Yields `save(step, about, weights, state)`. Of the steps not in `keep`, the newest two stay."""
        policy = policies.AnyPreservationPolicy([policies.LatestN(2), policies.CustomSteps(keep)])
        options = ocp.CheckpointManagerOptions(preservation_policy=policy, cleanup_tmp_directories=True)
        with ocp.CheckpointManager(self.folder, options=options) as manager:

            def save(step: int, about: Mapping, weights: Trees, state: Tree) -> None:
                trees = {"weights": weights, "state": state}
                checksums = {name: _checksum(tree) for name, tree in trees.items()}
                json = ocp.args.JsonSave({"format_version": FORMAT_VERSION, "checksums": checksums, **about})
                arrays = {name: ocp.args.StandardSave(tree) for name, tree in trees.items()}
                manager.save(step, args=ocp.args.Composite(about=json, **arrays), force=True)

            yield save

    def _verified(self, tree: Tree, step: int, item: str) -> Tree:
        if _checksum(tree) != self.about(step)["checksums"][item]:
            raise ValueError(f"the checksum of its {item} is wrong")
        return tree


def _filled(wanted: Tree, stored: Tree) -> Tree:
    if not (isinstance(wanted, dict) and wanted):
        return wanted
    return stored | {name: _filled(each, stored.get(name, {})) for name, each in wanted.items()}


def _pruned(tree: Tree, wanted: Tree) -> Tree:
    return (
        {name: _pruned(tree[name], each) for name, each in wanted.items()}
        if isinstance(wanted, dict)
        else tree
    )


def _checksum(tree: Tree) -> int:
    """A flipped bit inside an array would otherwise restore without complaint."""
    total = 0
    for leaf in jax.device_get(jax.tree.leaves(tree)):
        total = zlib.crc32(np.ascontiguousarray(leaf).view(np.uint8).data, total)
    return total
