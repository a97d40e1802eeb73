"""sarjax replaces or deletes a file only if it can show that it wrote it.

Each folder that it writes in has a ledger, with a line for each file: its kind, its name and its SHA-256.
A file that is not listed, that has changed since, or that is of another kind, is left alone.
"""

import collections
import contextlib
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal

from sarjax.errors import InputError
from sarjax.storage import replacing

LEDGER_NAME = ".sarjax-written"

Kind = Literal["chips", "figure", "labels", "manifest", "record", "run", "scores", "script", "table"]


class Ledger:
    """The files of one kind that sarjax wrote in one folder."""

    def __init__(self, folder: Path, kind: Kind) -> None:
        self.folder, self.kind = folder, kind
        self.digests: dict[str, set[str]] = collections.defaultdict(set)
        path = folder / LEDGER_NAME
        for line in path.read_bytes().splitlines() if path.is_file() else ():
            with contextlib.suppress(ValueError):  # a line that a full disk cut short
                its_kind, name, digest = json.loads(line)
                if its_kind == kind and name == Path(name).name:
                    self.digests[name].add(digest)

    def owns(self, name: str) -> bool:
        path = self.folder / name
        return name in self.digests and path.is_file() and _digest(path) in self.digests[name]

    def check(self, name: str) -> None:
        """Refuses a name that something else has taken."""
        if os.path.lexists(path := self.folder / name) and not self.owns(name):
            cause = (
                "has changed since sarjax wrote it"
                if name in self.digests
                else "was not written by sarjax for this command"
            )
            raise InputError(f"{path} {cause}, and will not be overwritten: move it, or choose another place")

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yields a scratch path, which becomes the file if the block succeeds."""
        self.check(name)
        self.folder.mkdir(parents=True, exist_ok=True)
        with replacing(self.folder / name) as scratch:
            yield scratch
            self._enter(name, _digest(scratch))  # first, so that no crash leaves a file unlisted

    def remove(self, names: Iterable[str]) -> None:
        for name in filter(self.owns, names):
            (self.folder / name).unlink()

    def adopt(self, names: Iterable[str]) -> None:
        """Lists files that the caller has shown, by their content, to be sarjax's."""
        for name in names:
            if (self.folder / name).is_file() and not self.owns(name):
                self._enter(name, _digest(self.folder / name))

    def _enter(self, name: str, digest: str) -> None:
        """Only ever appends, so that commands may share a folder."""
        with (self.folder / LEDGER_NAME).open("a", encoding="ascii") as ledger:
            ledger.write("\n" + json.dumps([self.kind, name, digest]))
        self.digests[name].add(digest)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_replaceable(path: Path, kind: Kind) -> None:
    """Refuses now what `writing` would refuse after the work is done."""
    Ledger(path.parent, kind).check(path.name)


def writing(path: Path, kind: Kind) -> contextlib.AbstractContextManager[Path]:
    return Ledger(path.parent, kind).writing(path.name)


def write_text(path: Path, text: str, kind: Kind) -> None:
    with writing(path, kind) as scratch:
        scratch.write_text(text, "utf-8", newline="\n")


def write_json(path: Path, content: Mapping, kind: Kind) -> None:
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n", kind)


def has_keys(path: Path, *keys: str) -> bool:
    """Whether the file is a JSON object with all these keys, by which it can be told for sarjax's."""
    try:
        return json.loads(path.read_bytes()).keys() >= set(keys)
    except (OSError, ValueError, AttributeError):
        return False
