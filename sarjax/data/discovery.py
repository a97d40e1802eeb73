"""Finds the chips behind a path, each once, and says why every other file was passed over."""

import functools
import os
import re
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path

from sarjax.data import arrays, azimuth_lists, manifest, opensarship, phoenix, sample
from sarjax.data.files import blaming, members, parts, read_bytes, split_member, suffix
from sarjax.data.names import chip_name, folder_class, folder_depression
from sarjax.data.pixels import DECODERS
from sarjax.data.records import Catalogue, Record
from sarjax.data.spreadsheet import NoHeaderError
from sarjax.errors import InputError

LIST_SUFFIXES = (".csv", ".tsv", ".txt")
NO_AZIMUTH = "an image with no azimuth"
_NOT_A_CHIP = "not a chip"
_NO_LIST = "not a table with columns headed path and azimuth_deg"
_HOW_TO_LABEL = (
    "put a manifest.csv with the columns path,class,azimuth_deg in the folder, "
    "or name a list of file names and azimuths (--azimuth-list, or data.azimuth_list)"
)
_ATRNET_NAME = re.compile(r"([a-z]+_[hv]{2})_(\d+(?:\.\d+)?)_(\d+(?:\.\d+)?)_\w+\.tiff?", re.IGNORECASE)


def find_chips(path: str | Path, azimuth_list: str | Path = "") -> Catalogue:
    """`path` is a manifest, a folder, a zip archive or one chip. Files are opened only for their labels."""
    if not str(path):
        raise InputError("the path to the chips is empty")
    path = Path(path).expanduser()
    path = path.parent.resolve() / path.name if path.is_file() else path.resolve()
    if not Path(split_member(str(path))[0]).exists():
        raise InputError(f"{path}: no such file or folder")
    if not azimuth_list and (path / manifest.MANIFEST_NAME).is_file():
        path /= manifest.MANIFEST_NAME
    if path.is_file() and path.suffix.lower() in LIST_SUFFIXES:
        if azimuth_list:
            raise InputError(f"{path} has its own azimuths: an azimuth list goes with a folder of images")
        return Catalogue(azimuth_lists.read_list(str(path)), provenance=manifest.read_provenance(path))
    if path.is_file() and path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f'{path} is a workbook: save it as "CSV UTF-8"')
    catalogue = _Search(str(path)).run(str(azimuth_list))
    if not catalogue.records:
        raise InputError(_why_empty(path, catalogue))
    return catalogue


def _why_empty(path: Path, catalogue: Catalogue) -> str:
    if catalogue.faults:
        return catalogue.faults[0]
    if count := sum(reason == NO_AZIMUTH for reason in catalogue.skipped.values()):
        lists = [(why, file) for file, why in catalogue.skipped.items() if suffix(file) in LIST_SUFFIXES]
        if broken := [why for why, _ in lists if why not in (_NO_LIST, _NOT_A_CHIP)]:
            return broken[0]
        tried = f" ({Path(lists[0][1]).name} is {lists[0][0]})" if lists else ""
        return f"{path}: no azimuth for any of {count:,} images{tried}; {_HOW_TO_LABEL}"
    example = next((f"; {Path(file).name} is {why}" for file, why in catalogue.skipped.items()), "")
    return f"{path}: no chips and no {manifest.MANIFEST_NAME}{example}"


def _walk(root: str) -> Iterator[str]:
    """Files in a fixed order. Linked folders are followed, each once."""
    seen = set()

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    for folder, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        fresh = (real := Path(folder).resolve()) not in seen
        seen.add(real)
        folders[:] = sorted(name for name in folders if fresh and not name.startswith("."))
        yield from (f"{folder}{os.sep}{name}" for name in sorted(names) if fresh)


class _Search:
    """One pass over a folder. Chips that carry their labels come first, then images that need a list."""

    def __init__(self, root: str) -> None:
        self.catalogue = Catalogue()
        self.chips: dict[Hashable, Record] = {}  # by whatever makes two files the same chip
        self.images: list[str] = []
        self.lists: list[str] = []
        self.samples: list[str] = []
        self.files: list[str] = []
        for file in _walk(root) if Path(root).is_dir() else [root]:
            self._noting_faults(self._expand, file)
        self.ship_lists = {tuple(parts(f)[:-1]): f for f in self.files if f.lower().endswith("ship.xml")}
        self.ships = functools.cache(_read_ships)

    def run(self, azimuth_list: str) -> Catalogue:
        for file in self.files:
            self._noting_faults(self._classify, file)
        self._add_samples()
        self._drop_renderings()
        self.catalogue.records = list(self.chips.values()) + self._label_images(azimuth_list)
        self.catalogue.records.sort(key=lambda record: record.path)
        self.catalogue.faults = list(dict.fromkeys(self.catalogue.faults))
        return self.catalogue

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
            self._add((record.class_name, name.lower()), record)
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
        if not arrays.has_array(data, "comp"):
            self.catalogue.skipped[file] = "an .npz with no array named comp"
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

    def _label_images(self, azimuth_list: str) -> list[Record]:
        entries = {}
        if azimuth_list:
            file = str(Path(azimuth_list).expanduser().absolute())
            entries[file] = azimuth_lists.read_list(file, azimuth_lists.COLUMNS)
        for file in self.lists if self.images and not azimuth_list else []:
            try:
                entries[file] = self._found_list(file)
                del self.catalogue.skipped[file]
            except NoHeaderError:
                self.catalogue.skipped[file] = _NO_LIST
            except InputError as error:
                self.catalogue.skipped[file] = str(error)
        records = azimuth_lists.label_images(self.images, entries)
        labelled = {record.path for record in records}
        twins = {(*parts(path)[:-1], chip_name(path)) for path in labelled}
        for file in set(self.images) - labelled:
            copy = (*parts(file)[:-1], chip_name(file)) in twins
            self.catalogue.skipped[file] = "another copy of a chip" if copy else NO_AZIMUTH
        return records

    def _found_list(self, file: str) -> list[Record]:
        if manifest.provenance_path(Path(file)).exists():
            raise InputError(f"{file}: lists chips that sarjax wrote, which are read only when it is named")
        return azimuth_lists.read_list(file, azimuth_lists.COLUMNS)


def _read_ships(file: str) -> opensarship.Ships:
    with blaming(file):
        return opensarship.parse_ships(read_bytes(file))
