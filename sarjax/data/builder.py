"""Chips as a TFDS data set for other training loops, kept under a hash of the files and the options."""

import contextlib
import dataclasses
import functools
import hashlib
import importlib.util
import io
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import tensorflow_datasets as tfds

from sarjax.data.chips import Chips
from sarjax.data.files import read_bytes
from sarjax.data.options import Preprocessing
from sarjax.data.preparation import prepare
from sarjax.data.reading import select
from sarjax.data.records import Provenance, Record
from sarjax.storage import cache_dir

# TFDS installs array-record on Linux alone, and Parquet's library everywhere.
FILE_FORMAT = "array_record" if importlib.util.find_spec("array_record") else "parquet"


class _LocalInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """TFDS would ask its public bucket about a data set that is not prepared yet."""


class SarChips(tfds.core.GeneratorBasedBuilder):
    """Labelled SAR chips in the order of their source, as the one split "chips"."""

    VERSION = tfds.core.Version("2.0.0")  # raise it when the same files would be prepared differently

    def __init__(
        self, records: list[Record], options: Preprocessing, data_dir: str | Path | None = None
    ) -> None:
        self._records, self._options = records, options
        self._class_names = sorted({record.class_name for record in records})
        config = tfds.core.BuilderConfig(name=_content_hash(records, options))
        super().__init__(data_dir=data_dir or cache_dir("tfds"), config=config, file_format=FILE_FORMAT)
        # The arguments from which TFDS rebuilds it in a data loader's worker process.
        self._original_state = {"records": records, "options": options, "data_dir": self.data_dir_root}

    @functools.cached_property
    def _chips(self) -> Chips:
        return prepare(self._records, self._options)

    @classmethod
    def from_path(cls, path: str | Path, *, data_dir: str | Path | None = None, **options: Any) -> "SarChips":
        """A builder that is prepared already. It takes what `read_chips` takes."""
        preprocessing = Preprocessing.given(**options)
        builder = cls(select(path, preprocessing), preprocessing, data_dir)
        with builder._lock():
            builder._build()
        builder.__dict__.pop("_chips", None)  # from here on they are read from the data set
        return builder

    def _create_builder_config(self, builder_config: Any, version: Any) -> Any:
        return builder_config  # every config here is custom, so TFDS need not warn of it

    def _info(self) -> tfds.core.DatasetInfo:
        features, side = tfds.features, self._options.size or self._chips.images.shape[1]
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
        provenance = dataclasses.asdict(Provenance.of(self._chips))
        self.info.metadata.update(provenance=provenance, fingerprint=self._chips.fingerprint())
        return {"chips": self._generate_examples(self._chips)}

    def _generate_examples(self, chips: Chips) -> Iterator[tuple[int, dict[str, Any]]]:
        labels = chips.labels(self._class_names)
        for row, record in enumerate(self._records):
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
            shards = -(-len(self._records) // 100) if FILE_FORMAT == "parquet" else None
            settings = tfds.download.DownloadConfig(try_download_gcs=False, num_shards=shards)
            with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                self.download_and_prepare(download_config=settings)


def _content_hash(records: Sequence[Record], options: Preprocessing) -> str:
    digest = hashlib.sha256(repr((records, options)).encode())
    for record in records:
        digest.update(hashlib.sha256(read_bytes(record.path)).digest())
    return f"{FILE_FORMAT}_{digest.hexdigest()[:24]}"
