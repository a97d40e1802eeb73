"""Prepared chips as a TFDS data set, cached under a hash of the files and the preprocessing."""

import contextlib
import dataclasses
import hashlib
import importlib.util
import io
import json
import logging
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import tensorflow_datasets as tfds

from sarjax.data.chips import Chips
from sarjax.data.files import read_bytes
from sarjax.data.manifest import parse_provenance
from sarjax.data.preprocessing import Preprocessing
from sarjax.data.reading import labelled, prepare, select
from sarjax.data.records import Catalogue, Provenance
from sarjax.errors import InputError
from sarjax.storage import cache_dir

log = logging.getLogger(__name__)

# array-record is published for Linux alone. TFDS installs Parquet's library everywhere.
FILE_FORMAT = "array_record" if importlib.util.find_spec("array_record") else "parquet"


class _LocalInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """TFDS would ask its public bucket about a data set that is not prepared yet."""


class SarChips(tfds.core.GeneratorBasedBuilder):
    """Labelled SAR chips in the order of their source, as the one split "chips"."""

    VERSION = tfds.core.Version("1.0.0")  # raise it when the same files would be prepared differently

    def __init__(
        self, catalogue: Catalogue, options: Preprocessing, data_dir: str | Path | None = None
    ) -> None:
        self._catalogue, self._options = catalogue, options.of(catalogue)
        self._class_names = sorted({record.class_name for record in catalogue.records})
        config = tfds.core.BuilderConfig(name=_content_hash(catalogue, options))
        super().__init__(data_dir=data_dir or cache_dir("tfds"), config=config, file_format=FILE_FORMAT)
        # The arguments from which TFDS rebuilds it in a data loader's worker process.
        self._original_state = {"catalogue": catalogue, "options": options, "data_dir": self.data_dir_root}

    @classmethod
    def from_path(
        cls,
        path: str | Path,
        *,
        classes: Sequence[str] = (),
        azimuth_list: str | Path = "",
        data_dir: str | Path | None = None,
        **options: Any,
    ) -> "SarChips":
        """A builder that is prepared already. It takes what `read_chips` takes."""
        builder = cls(select(path, classes, azimuth_list), Preprocessing(**options), data_dir)
        with builder._lock():
            builder._build()
        return builder

    def _create_builder_config(self, builder_config: Any, version: Any) -> Any:
        return builder_config  # every config here is custom, so TFDS need not warn of it

    def _info(self) -> tfds.core.DatasetInfo:
        features, side = tfds.features, self._options.size
        return _LocalInfo(
            builder=self,
            description="SAR chips as amplitude in [0, 1], with azimuths in degrees clockwise from up.",
            features=features.FeaturesDict(
                {
                    "image": features.Tensor(shape=(side, side, 1), dtype=np.float32, encoding="bytes"),
                    "label": features.ClassLabel(names=self._class_names),
                    "azimuth_deg": np.float32,
                    "depression_deg": np.float32,
                    **{name: features.Text() for name in ("serial", "split", "path")},
                }
            ),
            supervised_keys=("image", "label"),
            metadata=tfds.core.MetadataDict(),
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: object) -> dict[str, Iterator]:
        chips = prepare(self._catalogue, self._options)
        provenance = dataclasses.asdict(Provenance.of(chips))
        self.info.metadata.update(provenance=provenance, fingerprint=chips.fingerprint())
        return {"chips": self._generate_examples(chips)}

    def _generate_examples(self, chips: Chips) -> Iterator[tuple[int, dict[str, Any]]]:
        labels = chips.labels(self._class_names)
        for row, record in enumerate(self._catalogue.records):
            example = {
                "image": chips.images[row, ..., None],
                "label": labels[row],
                "azimuth_deg": chips.azimuths_deg[row],
                "depression_deg": record.depression_deg,
                "serial": record.serial,
                "split": record.split,
                "path": record.path.encode(errors="replace"),
            }
            yield row, example

    def _lock(self) -> filelock.BaseFileLock:
        return filelock.FileLock(f"{self.data_path.parent}.lock")

    def _build(self) -> None:
        """TFDS renames a finished folder into place, so anything else there was left by a killed run."""
        if self.data_path.exists():  # perhaps built by another process, while this one waited for the lock
            self.info.read_from_directory(self.data_dir)
        else:
            shutil.rmtree(self.data_path.parent, ignore_errors=True)
            # TFDS 4.9's Parquet writer loses examples after the first hundred of a shard.
            shards = -(-len(self._catalogue.records) // 100) if FILE_FORMAT == "parquet" else None
            settings = tfds.download.DownloadConfig(try_download_gcs=False, num_shards=shards)
            with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                self.download_and_prepare(download_config=settings)

    def _chips(self) -> Chips:
        records, side = self._catalogue.records, self._options.size
        images = np.empty((len(records), side, side), np.float32)
        for image, example in zip(images, self.as_data_source("chips"), strict=True):
            image[:] = example["image"][..., 0]
        chips = labelled(images, records, parse_provenance(self.info.metadata["provenance"]), self._options)
        if chips.fingerprint() != self.info.metadata["fingerprint"]:
            raise ValueError("the chips differ from those that were saved")
        return chips


def _content_hash(catalogue: Catalogue, options: Preprocessing) -> str:
    digest = hashlib.sha256(
        json.dumps([catalogue.records, repr(catalogue.provenance), repr(options)]).encode()
    )
    for record in catalogue.records:
        digest.update(hashlib.sha256(read_bytes(record.path)).digest())
    return f"{FILE_FORMAT}_{digest.hexdigest()[:24]}"


def cached_chips(catalogue: Catalogue, options: Preprocessing) -> Chips:
    """The chips by way of the builder. A cache that is damaged or cannot be written never stops a run."""
    try:
        builder = SarChips(catalogue, options)
        with builder._lock():
            builder._build()
            return builder._chips()
    except InputError:
        raise
    except Exception as error:  # TFDS and the file formats raise many kinds
        log.warning(
            "Reading the chips from their files, as their cache failed: %s", str(error).partition("\n")[0]
        )
    with contextlib.suppress(OSError):
        shutil.rmtree(cache_dir("tfds") / SarChips.name / _content_hash(catalogue, options))
    return prepare(catalogue, options)
