"""Which chips sarjax wrote, wherever they are listed, and the scaling and constants that lie beside them."""

import dataclasses
import functools
import json
import re
from collections.abc import Sequence
from pathlib import Path

from sarjax.data.files import blaming
from sarjax.data.records import Provenance, Record
from sarjax.ownership import Ledger
from sarjax.physics.sensor import Sensor

SIDECAR_NAME = "manifest.sarjax.json"
CHIP_NAME = re.compile(r"(\d{6,})_[\w-]*_\d{3}\.\d\d-*\.(?:png|npy)")


def provenance_text(provenance: Provenance) -> str:
    return json.dumps(dataclasses.asdict(provenance), indent=2) + "\n"


def read_provenance(sidecar: Path) -> Provenance | None:
    if not sidecar.is_file():
        return None
    with blaming(sidecar):
        fields = json.loads(sidecar.read_bytes())
        return Provenance(**fields | {"sensor": fields["sensor"] and Sensor(**fields["sensor"])})


def with_provenance(records: Sequence[Record], manifest: Path | None = None) -> list[Record]:
    """Marks the rows whose chips sarjax wrote: they are scaled, upright, and labelled in our convention."""

    @functools.cache
    def written_in(folder: Path) -> tuple[Provenance | None, Ledger]:
        found = read_provenance(folder / SIDECAR_NAME)
        moved = manifest and not found and read_provenance(manifest.with_suffix(".sarjax.json"))
        return found or moved or None, Ledger(folder, "chips")

    def marked(record: Record) -> Record:
        if not record.path.endswith((".png", ".npy")) or not CHIP_NAME.fullmatch(Path(record.path).name):
            return record
        provenance, ledger = written_in(Path(record.path).parent)
        if provenance is None or (ledger.digests and Path(record.path).name not in ledger.digests):
            return record
        return record._replace(converted=True, provenance=provenance)

    return list(map(marked, records))
