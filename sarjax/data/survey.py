"""Opens every chip of a data set, and describes what is there."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np

from sarjax.data import checks
from sarjax.data.conventions import findings
from sarjax.data.options import Preprocessing
from sarjax.data.pixels import read_pixels
from sarjax.data.preparation import azimuths_of, prepare
from sarjax.data.records import Catalogue, Record
from sarjax.errors import InputError
from sarjax.physics.angles import widest_gap
from sarjax.physics.location import sampled_rows

COVERAGE_CELLS = 36
_EXAMPLES = 3


@dataclasses.dataclass(frozen=True)
class Survey:
    catalogue: Catalogue  # the usable chips, with every other one among its faults
    formats: collections.Counter[str]  # chips by size and type of pixel
    doubts: list[str]
    azimuth_period_deg: float
    azimuths_deg: np.ndarray  # in our convention

    def groups(self) -> dict[tuple[str, str], list[int]]:
        """The rows of each class and depression."""
        groups = collections.defaultdict(list)
        for row, record in enumerate(self.catalogue.records):
            groups[record.class_name, np.nan_to_num(np.round(record.depression_deg), nan=np.inf)].append(row)
        return {
            (name, f"{angle:g}°" if angle < np.inf else ""): groups[name, angle]
            for name, angle in sorted(groups)
        }


def survey(catalogue: Catalogue, options: Preprocessing) -> Survey:
    usable, faults, digests = [], list(catalogue.faults), []
    formats = collections.Counter[str]()
    period = 360.0
    for record in catalogue.records:
        try:
            pixels = read_pixels(record.path)
        except InputError as error:
            faults.append(str(error))
            continue
        values = pixels.values
        if (values == values.flat[0]).all():
            faults.append(f"{record.path}: {checks.CONSTANT}")
            continue
        usable.append(record)
        digests.append(checks.digest(values))
        formats["{}×{} {}".format(*values.shape, values.dtype.name)] += 1
        period = min(period, (record.provenance or pixels).azimuth_period_deg)
    if not usable:
        raise InputError(faults[0])
    doubts = [*checks.doubts(usable, digests), *_doubts_of_pixels(usable, options)]
    period = options.azimuth_period_deg or period
    azimuths = azimuths_of(usable, options) % period
    return Survey(
        dataclasses.replace(catalogue, records=usable, faults=faults), formats, doubts, period, azimuths
    )


def _doubts_of_pixels(records: list[Record], options: Preprocessing) -> list[str]:
    """What training would say of these chips, from a sample of them."""
    try:
        chips = prepare([records[row] for row in sampled_rows(len(records))], options)
    except InputError as error:
        return [str(error)]
    return [finding.words for finding in findings(chips, options)]


def describe(found: Survey, every_file: bool = False) -> Iterator[str]:
    """The lines that `sarjax data` prints."""
    catalogue, limit = found.catalogue, None if every_file else _EXAMPLES
    classes = {record.class_name for record in catalogue.records}
    yield f"Chips: {len(catalogue.records):,}   Classes: {len(classes)}"
    yield "Files: " + _some((f"{count:,} of {name}" for name, count in found.formats.most_common()), 6)
    written = collections.Counter(record.provenance for record in catalogue.records if record.provenance)
    for provenance, count in written.items():
        source = ", from simulated vehicles" * provenance.simulated
        yield f"Written by sarjax: {count:,}, in scaling {provenance.scaling}{source}"
    if marks := collections.Counter(record.split for record in catalogue.records if record.split):
        yield "Split: " + ", ".join(f"{count:,} {mark}" for mark, count in marks.most_common())
    if blank := np.isnan(found.azimuths_deg).sum():
        yield f"With no azimuth: {blank:,}. --manifest writes a manifest in which to fill them in."
    yield ""
    yield from _aligned([_headings(found), *_rows(found)])
    by_reason = collections.defaultdict(list)
    for path, reason in sorted(catalogue.skipped.items()):
        by_reason[reason].append(path)
    for reason, paths in by_reason.items():
        yield from _listing(f"Skipped {len(paths):,}: {reason}", paths, limit)
    yield from _listing(
        f"Unusable, and left out above: {len(catalogue.faults):,}", catalogue.faults, limit and 20
    )
    yield from _listing("Check:", found.doubts, None)


def _headings(found: Survey) -> list[str]:
    return [
        "class",
        "depression",
        "chips",
        "widest gap",
        f"coverage, 0° to {found.azimuth_period_deg:g}°",
        "serials",
    ]


def _rows(found: Survey) -> Iterator[list[str]]:
    period = found.azimuth_period_deg
    for (name, depression), rows in found.groups().items():
        known = found.azimuths_deg[rows][np.isfinite(found.azimuths_deg[rows])]
        gap = "{1:.0f}° from {0:.0f}°".format(*widest_gap(known, period)) if len(known) else "-"
        cells = np.histogram(known, COVERAGE_CELLS, (0, period))[0]
        serials = sorted({found.catalogue.records[row].serial for row in rows} - {""})
        coverage = "".join("#" if count else "." for count in cells)
        yield [
            name,
            depression or "-",
            f"{len(rows):,}",
            gap,
            coverage,
            _some(serials, 3),
        ]


def _some(items: Iterable[str], limit: int) -> str:
    names = list(items)
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def _listing(heading: str, lines: list[str], limit: int | None) -> Iterator[str]:
    if lines:
        yield from ("", heading, *(f"  {line}" for line in lines[:limit]))
    if limit and len(lines) > limit:
        yield f"  and {len(lines) - limit:,} more (--all lists them)"
