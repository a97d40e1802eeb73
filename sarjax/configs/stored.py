"""A run's config as it is stored: what makes it the same run, and the migration of older formats."""

import collections
import copy
import dataclasses
import functools
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Self

from ml_collections import ConfigDict

from sarjax.configs.loading import flatten, protocol_config, sections
from sarjax.methods.contract import Task
from sarjax.methods.registry import METHODS
from sarjax.options import Changes
from sarjax.physics.sensor import Sensor

_IDENTITY = frozenset({"method", "scale", "seed", "data.protocol"})

# The fields that older runs lack, with the values that those runs stand for.
_ADDED = {
    "data.follow_layout": False,
    "data.units": "amplitude",
    "data.centre": False,
    "data.draw": 0,
    "gan.standardise": False,
    "gan.decay": 0.0,
    "stylegan2.crossed": False,
    "stylegan2.bounded": False,
    "ascgan.target_rate": 1.0,
    "dcgan.centred": False,
    "dcgan.wrapped": False,
    "dcgan.low_pass": False,
    "dcgan.spectral_gain": 1.0,
    "scatter3d.epochs": 1e9,
    "acgan.class_scores": "logits",
    "acgan.adversarial_weight": 1.0,
    "phi.paper.fixed_teacher": False,
}
# Format 1 does not say which fields its user chose, so it is told by the defaults: (field, then, now).
_CHANGED_DEFAULTS = (
    ("data.size", 128, None),
    ("aids.enabled", True, False),
    *(("train.learning_rate", then, 5e-3) for then in (2.5e-3, 3e-3)),
    ("train.learning_rate", 1e-2, 7.5e-3),
    *(("ada.kimg", then, 500.0) for then in (50.0, 100.0, 500.0)),
    *(("train.ema_kimg", then, 0.3) for then in (0.01, 2.0, 10.0)),
    ("train.harmonics", 1, 4),
    ("train.betas", (0.0, 0.99), (0.5, 0.99)),
    ("stylegan2.r1_scale", 0.0002, 0.001),
    *(("stylegan2.projection_layers", then, 8) for then in (2, 8)),
    *(("dcgan.latent_gain", then, 1.0) for then in (0.1, 1.0)),
    *(("dcgan.condition_gain", then, 1.0) for then in (3.0, 1.0)),
    ("acgan.dropout", 0.3, 0.05),
    ("scatter3d.prior", 0.5, 0.25),
    ("evaluation.samples_per_chip", 1, None),
    ("auxiliary.extractor.batch_size", 16, 8),
    ("auxiliary.recognizer.steps", 2000, 1200),
    ("auxiliary.recognizer.weight_decay", 0.05, 0.3),
    ("auxiliary.recognizer.augmentation.texture", 0.5, 0.3),
    ("auxiliary.recognizer.widths", (16, 32, 64, 128), (32, 32, 64, 64)),
    ("auxiliary.recognizer.augmentation.shift", 1 / 32, 1 / 64),
)
SCORING = ("evaluation.", "auxiliary.")
_OWN_BUDGET = "train.kimg", None  # how format 1 left the budget to the method


@dataclasses.dataclass(frozen=True, eq=False)
class Recipe:
    """A config, and which of its fields the user chose. The others are the defaults of its own day."""

    config: ConfigDict
    chosen: frozenset[str]
    fitted: frozenset[str] = frozenset()  # the fields whose defaults came from the chips

    @classmethod
    def asked(cls, config: ConfigDict, given: Collection[str] = ()) -> Self:
        """`given` are fields that the user set, even if to their defaults."""
        defaults = flatten(_defaults(config))
        changed = {field for field, value in flatten(config).items() if value != defaults.get(field)}
        return cls(copy.deepcopy(config), frozenset({*changed, *given}))

    @classmethod
    def stored(cls, fields: Mapping[str, Any], folder: Path) -> Self:
        """The inverse of `to_json`, for any format. A field that is younger than the run gets its default."""
        values = {field: _tuples(value) for field, value in flatten(fields).items()}
        chosen = values.pop("chosen", None)
        values = _ADDED | values
        config = _defaults(ConfigDict(fields))
        defaults = flatten(config)
        values = {
            field: value
            for field, value in values.items()
            if field in defaults and (field, value) != _OWN_BUDGET
        }
        config.update_from_flattened_dict(values)
        config.data.path = config.data.path and str(folder.resolve() / config.data.path)
        if chosen is None:
            former = collections.defaultdict(list, {field: [then] for field, then in _ADDED.items()})
            for field, then, now in _CHANGED_DEFAULTS:
                former[field] += [then] * (defaults[field] == now)
            chosen = [
                field for field, value in values.items() if value not in (former[field] or [defaults[field]])
            ]
        return cls(config, frozenset(chosen), frozenset(fields.get("fitted", ())))

    def to_json(self, folder: Path) -> dict[str, Any]:
        """Chips that lie inside the run's folder are found from there, so that it can be moved."""
        fields = self.config.to_dict()
        if (path := Path(self.config.data.path)).is_relative_to(folder.resolve()):
            fields["data"]["path"] = str(path.relative_to(folder.resolve()))
        return fields | {"chosen": sorted(self.chosen), "fitted": sorted(self.fitted)}

    @functools.cached_property
    def shaping(self) -> Changes:
        """The fields that shape the weights. Tuning one method must not void the results of another."""
        paths = {
            path for kind in sections(self.config.method).values() for path in kind.of(self.config).shaping()
        }
        return {
            field: value
            for field, value in flatten(self.config).items()
            if field in _IDENTITY or field in paths or ".".join(field.split(".")[:2]) in paths
        }

    def differences(self, other: "Recipe") -> dict[str, tuple[Any, Any]]:
        """What makes the two different runs. A field that both left at its default does not."""
        ours, theirs = self.shaping, other.shaping
        fields = sorted(self.chosen | other.chosen | _IDENTITY)
        return {f: (ours[f], theirs[f]) for f in fields if f in ours and f in theirs and ours[f] != theirs[f]}

    def is_same_run(self, other: "Recipe", *but_for: str) -> bool:
        """With the same defaults too. Those of the data are left to the chips' fingerprint."""
        if self.differences(other).keys() - but_for:
            return False
        fields = self.shaping.keys() & other.shaping.keys() - self.fitted - other.fitted - set(but_for)
        return all(
            self.shaping[field] == other.shaping[field] for field in fields if not field.startswith("data.")
        )

    def for_task(self, task: Task, among: Collection[str] | None = None) -> "Recipe":
        """With the method's defaults for these chips: in the fields not chosen, or else `among` these."""
        config = copy.deepcopy(self.config)
        fitted = METHODS[self.config.method].fitted_defaults(self.config, task)
        free = set(fitted) - self.chosen if among is None else set(fitted) & set(among)
        config.update_from_flattened_dict({field: fitted[field] for field in free})
        return Recipe(config, self.chosen, self.fitted | free)

    def for_scoring(self) -> ConfigDict:
        """With today's evaluator, wherever its user chose no setting: old and new runs are scored alike."""
        config, kept = copy.deepcopy(self.config), self.chosen | self.shaping.keys()
        defaults = flatten(_defaults(config))
        config.update_from_flattened_dict(
            {field: x for field, x in defaults.items() if field.startswith(SCORING) and field not in kept}
        )
        return config

    def carrying_on(self, stored: "Recipe") -> "Recipe":
        """With the stored run's values wherever neither chose one."""
        chosen, config = self.chosen | stored.chosen, copy.deepcopy(self.config)
        config.update_from_flattened_dict({f: v for f, v in stored.shaping.items() if f not in chosen})
        return Recipe(config, chosen, stored.fitted - chosen)


def stored_run(about: Mapping[str, Any], folder: Path) -> tuple[Recipe, Task]:
    """From a checkpoint of any format."""
    recipe, facts, train = Recipe.stored(about["config"], folder), about["task"], about["config"]["train"]
    facts = {"planned_kimg": train.get("first_kimg") or 0.0} | facts
    task = Task(**facts | {"sensor": facts["sensor"] and Sensor(**facts["sensor"])})
    return recipe.for_task(task, ["train.kimg"] * (train["kimg"] is None)), task


def _defaults(config: ConfigDict) -> ConfigDict:
    return protocol_config(config.data.protocol, f"method={config.method},scale={config.scale}")


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
