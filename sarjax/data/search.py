"""Searches a folder or archive for chips, each once, and says why every other file was passed over."""

import functools
import logging
import math
import os
import re
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path

from sarjax.data import arrays, azimuth_lists, layout, manifest, opensarship, phoenix, sample
from sarjax.data.files import blaming, members, parts, read_bytes, split_member, suffix
from sarjax.data.names import chip_name, folder_class, folder_depression
from sarjax.data.pixels import DECODERS
from sarjax.data.provenance import with_provenance
from sarjax.data.records import Catalogue, Record
from sarjax.data.spreadsheet import NoHeaderError
from sarjax.errors import InputError
from sarjax.ownership import Kind, Ledger

log = logging.getLogger(__name__)

LIST_SUFFIXES = (".csv", ".tsv", ".txt")
NO_AZIMUTH = "an image with no azimuth"
_NOT_A_CHIP = "not a chip"
_GENERATED = "written by sarjax, and read only when its own folder is named"
_NO_LIST = "not a table with columns headed path and azimuth_deg"
_ATRNET_NAME = re.compile(r"([a-z]+_[hv]{2})_(\d+(?:\.\d+)?)_(\d+(?:\.\d+)?)_\w+\.tiff?", re.IGNORECASE)


def _walk(root: str) -> Iterator[str]:
    """Files in a fixed order. Linked folders are followed, each once, and runs' folders are passed by."""
    seen = set()

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    for folder, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        fresh = (real := Path(folder).resolve()) not in seen and not manifest.is_work_folder(folder)
        seen.add(real)
        folders[:] = sorted(name for name in folders if fresh and not name.startswith("."))
        yield from (f"{folder}{os.sep}{name}" for name in sorted(names) if fresh)


class Search:
    """One pass over a folder. Chips that carry their labels come first, then images that need a list."""

    def __init__(self, root: str) -> None:
        self.catalogue = Catalogue()
        self.chips: dict[Hashable, Record] = {}  # by whatever makes two files the same chip
        self.images: list[str] = []
        self.lists: list[str] = []
        self.samples: list[str] = []
        self.files: list[str] = []
        self.labelling: layout.Lists = {}  # the lists that gave azimuths
        self.blank_rows: dict[str, list[Record]] = {}  # and the tables' rows that gave none
        for file in _walk(root) if Path(root).is_dir() else [root]:
            self._noting_faults(self._expand, file)
        self.ship_lists = {tuple(parts(f)[:-1]): f for f in self.files if f.lower().endswith("ship.xml")}
        self.ledgers = functools.cache(Ledger)
        self.ships = functools.cache(_read_ships)

    def run(self, azimuth_list: str, follow_layout: bool) -> Catalogue:
        for file in self.files:
            self._noting_faults(self._classify, file)
        self._add_samples()
        self._drop_renderings()
        catalogue = self.catalogue
        if azimuth_list:
            self._apply_named_list(str(Path(azimuth_list).expanduser().absolute()), follow_layout)
        else:
            self._apply_found_lists()
        catalogue.records = with_provenance(sorted(catalogue.records, key=lambda record: record.path))
        catalogue.faults = list(dict.fromkeys(catalogue.faults))
        return catalogue

    def _noting_faults(self, action: Callable[[str], None], file: str) -> None:
        try:
            with blaming(file):
                action(file)
        except InputError as error:
            self.catalogue.faults.append(str(error))

    def _expand(self, file: str) -> None:
        is_archive = suffix(file) == ".zip" and not Path(file).name.startswith(".")
        self.files += members(file) if is_archive else [file]

    def _add(self, identity: Hashable, record: Record) -> None:
        if self.chips.setdefault(identity, record) is not record:
            self.catalogue.skipped[record.path] = "another copy of a chip"

    def _classify(self, file: str) -> None:
        name, kind, skipped = parts(file)[-1], suffix(file), self.catalogue.skipped
        if name.startswith("."):
            skipped[file] = "a hidden file"
        elif opensarship.is_chip(file):
            self._add_ship(file)
        elif opensarship.is_other_rendering(file):
            skipped[file] = "another rendering of a Patch_Cal chip"
        elif sample.is_chip(file) and kind in (".mat", *DECODERS):
            self.samples.append(file)
        elif labels := _ATRNET_NAME.fullmatch(name):
            record = Record(file, parts(file)[-2], float(labels[3]), float(labels[2]), labels[1].upper())
            part = layout.split_named(parts(file)[-3], strictly=True)
            self._add((part, record.class_name, name.lower()), record)
        elif kind == ".npz":
            self._add_npz(file)
        elif kind in DECODERS:
            self.images.append(file)
        elif kind in LIST_SUFFIXES:
            self.lists.append(file)
            skipped[file] = _NOT_A_CHIP
        else:
            self._add_raw(file)

    def _add_raw(self, file: str) -> None:
        readable = Path(split_member(file)[0]).is_file()
        head = read_bytes(file, phoenix.MAX_HEADER_BYTES) if readable else b""
        if phoenix.is_phoenix(head) and b"TargetType" not in head and b"[EndofPhoenixHeader]" in head:
            self.catalogue.skipped[file] = "a raw MSTAR scene with no target"
        elif phoenix.is_phoenix(head):
            record = phoenix.record(file, phoenix.parse_header(head))
            self._add((chip_name(file).stem, record.class_name, record.serial, record.azimuth_deg), record)
        elif chip_name(file).number is not None and suffix(file)[1:].isdigit():
            raise InputError("named like a raw MSTAR chip, but has no Phoenix header")
        else:
            self.catalogue.skipped[file] = _NOT_A_CHIP

    def _add_npz(self, file: str) -> None:
        """Φ-GAN's chips: `comp` is the complex image, and `TargetAz` the azimuth."""
        data = read_bytes(file)
        if not arrays.image_keys(data):
            self.catalogue.skipped[file] = "an .npz with no image"
        elif not arrays.has_array(data, "TargetAz"):
            self.images.append(file)
        else:
            azimuth = arrays.decode_number(data, "TargetAz")
            self._add(file, Record(file, folder_class(file), azimuth, folder_depression(file)))

    def _add_ship(self, file: str) -> None:
        *scene, _, name = parts(file)
        if tuple(scene) not in self.ship_lists:
            self.catalogue.skipped[file] = "a ship chip with no Ship.xml beside its Patch_Cal folder"
        elif record := opensarship.record(file, self.ships(self.ship_lists[tuple(scene)])):
            self._add((name, record.serial, record.azimuth_deg), record)
        else:
            self.catalogue.skipped[file] = "a ship chip with no direction in Ship.xml"

    def _add_samples(self) -> None:
        """One form of SAMPLE alone, the richest, so that neither sources nor scalings are mixed."""
        best = min(map(sample.form, self.samples), default=None)
        for file in self.samples:
            if sample.form(file) == best:
                self._add(chip_name(file).stem, sample.record(file))
            elif best and sample.form(file).synthetic != best.synthetic:
                self.catalogue.skipped[file] = "synthetic, among measured chips: name its folder to use it"
            else:
                self.catalogue.skipped[file] = "another rendering of SAMPLE: name its folder to use it"

    def _drop_renderings(self) -> None:
        """AFRL's archives have a JPEG beside each raw chip. Stems repeat across vehicles."""
        originals: dict[str, list[Record]] = {}
        for record in self.chips.values():
            originals.setdefault(chip_name(record.path).stem, []).append(record)
        for file in self.images:
            name = chip_name(file)
            for record in originals.get(name.stem, []):
                beside = (
                    parts(record.path)[:-1] == parts(file)[:-1] or folder_class(file) == record.class_name
                )
                if beside if name.number is None else name == chip_name(record.path):
                    self.catalogue.skipped[file] = "a picture of a raw chip that is read instead"
        self.images = [file for file in self.images if file not in self.catalogue.skipped]

    def _apply_named_list(self, file: str, follow_layout: bool) -> None:
        """It labels images, or else picks among the chips that have their own labels."""
        rows = self._rows(file)
        if self.images and azimuth_lists.has_azimuths(rows):
            self._label_images({file: rows})
            if not self.catalogue.records:
                raise InputError(f"{file} gives no azimuth for any of {len(self.images):,} images")
        else:
            self._label_images({})
            if follow_layout:
                layout.keep_listed(self.catalogue, file, rows)

    def _apply_found_lists(self) -> None:
        skipped, lists, broken = self.catalogue.skipped, {}, []
        if len(self.files) > 1:
            self._drop_generated()
        for file in self.lists:
            try:
                if (rows := self._found_list(file)) and self.images:
                    lists[file] = rows
                    del skipped[file]
                elif rows and self.chips and suffix(file) != ".txt":
                    log.warning(
                        "%s was not used, as the chips have their own labels: name it to use it.", file
                    )
            except NoHeaderError as error:
                skipped[file] = _NO_LIST
                if "path" in error.found:
                    log.warning("%s was not used, as it has no column headed azimuth_deg.", file)
            except InputError as error:
                skipped[file] = str(error)
                broken.append(error)
        self._label_images(lists)
        if broken and not azimuth_lists.has_azimuths(self.catalogue.records):
            raise broken[0]
        for fault in broken:
            log.warning("A list was not used: %s.", fault)

    def _drop_generated(self) -> None:
        """So that they never join the real chips around them. Nor do figures."""
        figures = {file for file in self.images if file.endswith(".png") and self._written(file, "figure")}
        self.catalogue.skipped |= dict.fromkeys(figures, "a figure that sarjax drew")
        self.images = [file for file in self.images if file not in figures]
        images = with_provenance([Record(file, "", math.nan) for file in self.images])
        if all(each.provenance for each in images) and len({Path(each.path).parent for each in images}) == 1:
            return
        self.catalogue.skipped |= {record.path: _GENERATED for record in images if record.provenance}
        self.images = [record.path for record in images if not record.provenance]

    def _found_list(self, file: str) -> list[Record]:
        if Path(file).with_suffix(".sarjax.json").exists() or self._written(file, "labels"):
            self.catalogue.skipped[file] = _GENERATED
            return []
        rows = self._rows(file)
        return rows if azimuth_lists.has_azimuths(rows) else []

    def _rows(self, file: str) -> list[Record]:
        rows = azimuth_lists.read_list(file, azimuth_lists.COLUMNS)
        if suffix(file) != ".txt":
            self.blank_rows[file] = [row for row in rows if math.isnan(row.azimuth_deg)]
        return rows

    def _written(self, file: str, kind: Kind) -> bool:
        return self.ledgers(Path(file).parent, kind).owns(Path(file).name)

    def _label_images(self, lists: layout.Lists) -> None:
        """Images with no azimuth are left out, unless no chip has one."""
        records = [*self.chips.values(), *azimuth_lists.label_images(self.images, lists)]
        if not records and not lists:
            records = [
                Record(file, folder_class(file), math.nan, folder_depression(file)) for file in self.images
            ]
        labelled = {record.path for record in records}
        twins = {(*parts(path)[:-1], chip_name(path)) for path in labelled}
        for file in sorted(set(self.images) - labelled):
            copy = (*parts(file)[:-1], chip_name(file)) in twins
            self.catalogue.skipped[file] = "another copy of a chip" if copy else NO_AZIMUTH
        self.catalogue.records, self.labelling = records, lists


def _read_ships(file: str) -> opensarship.Ships:
    with blaming(file):
        return opensarship.parse_ships(read_bytes(file))
