"""Bytes from files and from zip members, within stated limits."""

import contextlib
import functools
import io
import os
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from sarjax.errors import InputError

MAX_SIDE = 2048
MAX_FILE_BYTES = 128 * 2**20
MAX_ARCHIVE_BYTES = 64 * 2**30  # unpacked
MAX_ARCHIVE_MEMBERS = 500_000
SPLIT_THE_STACK = (
    "save each in a file of its own, such as np.save(f'{i}.npy', stack[i]), and list the files in a manifest"
)


class MeteredStream(io.BytesIO):
    """Stops a parser that reads the same bytes again and again, as thousands of TIFF tags can ask it to."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._allowance = 4 * len(data) + 2**20

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        self._allowance -= len(data)
        if self._allowance < 0:
            raise InputError("damaged: its header points at the same bytes many times over")
        return data


@contextlib.contextmanager
def blaming(path: str | Path) -> Iterator[None]:
    """Turns whatever a decoder raises on a damaged file into one line that names the file."""
    try:
        yield
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        cause = " ".join(cause.split()).removeprefix(f"{path}: ")
        raise InputError(f"{path}: {cause}") from error


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuses a header's claim before anything is allocated for it."""
    sides = sorted(shape)
    if len(sides) < 2 or sides[0] < 1:
        raise InputError(f"an array of shape {shape} is not one chip: save it with rows and columns")
    if len(sides) > 3 or (len(sides) == 3 and sides[0] > 4):
        raise InputError(f"a stack of shape {shape} is not one chip: {SPLIT_THE_STACK}")
    if sides[-1] > MAX_SIDE:
        raise InputError(f"claims {'×'.join(map(str, shape))} pixels, and the limit is {MAX_SIDE} a side")


def split_member(path: str) -> tuple[str, str]:
    """`scene.zip!member` as (scene.zip, member), and any other path as (path, "")."""
    match = re.fullmatch(r"(.*?\.zip)!(.+)", path, re.IGNORECASE)
    return (match[1], match[2]) if match else (path, "")


def parts(path: str) -> list[str]:
    """The folders and name in a path, with an archive counted as the folder that it unpacks to."""
    file, member = split_member(path)
    return (f"{file[:-4]}/{member}" if member else file).replace(os.sep, "/").split("/")


def folder_of(path: str) -> str:
    """Where a list's relative paths start."""
    return str(Path("/".join(parts(path))).parent.resolve())


def suffix(path: str) -> str:
    return "." + path.rpartition(".")[2].lower()


def stamp(path: str) -> tuple[int, ...]:
    """Numbers that change whenever the file does. The change time cannot be set back, as `cp -p` does."""
    with blaming(path):
        status = Path(split_member(path)[0]).stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.lru_cache(maxsize=4)
def _open_archive(path: str, stamp: tuple[int, ...], process: int) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(path)
    members = archive.infolist()
    if len(members) > MAX_ARCHIVE_MEMBERS or sum(m.file_size for m in members) > MAX_ARCHIVE_BYTES:
        raise InputError(
            f"past the limit of {MAX_ARCHIVE_MEMBERS:,} files or {MAX_ARCHIVE_BYTES >> 30} GiB in an archive"
        )
    return archive


def _archive(path: str) -> zipfile.ZipFile:
    return _open_archive(path, stamp(path), os.getpid())


def members(path: str) -> list[str]:
    """The files in an archive, as `archive.zip!member`."""
    with blaming(path):
        return sorted(f"{path}!{m.filename}" for m in _archive(path).infolist() if not m.is_dir())


def read_member(archive: zipfile.ZipFile, name: str, first: int | None = None) -> bytes:
    info = archive.getinfo(name)
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("only stored and deflated archives can be read in bounded memory: unpack this one")
    with archive.open(info) as stream:
        return stream.read(first or _checked_length(info.file_size))


def read_bytes(path: str, first: int | None = None) -> bytes:
    """A whole file, or its `first` bytes."""
    file, member = split_member(path)
    with blaming(path):
        if member:
            return read_member(_archive(file), member, first)
        length = Path(file).stat().st_size
        if not Path(file).is_file():
            raise InputError("not a regular file")
        with Path(file).open("rb") as stream:
            return stream.read(first or _checked_length(length))


def _checked_length(length: int) -> int:
    if length > MAX_FILE_BYTES:
        raise InputError(
            f"{length >> 20} MiB is past the limit of {MAX_FILE_BYTES >> 20} MiB a file: "
            f"if it is a stack of chips, {SPLIT_THE_STACK}"
        )
    return length
