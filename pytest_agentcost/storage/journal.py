"""Writes each paid call to disk as it completes, so that even a killed recording loses nothing."""

import secrets
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ..wire.exchange import Exchange
from . import cassette, files
from .naming import ASIDE_FOLDER


class Journal:
    """A whole cassette after every call, in a folder that git ignores."""

    def __init__(self, cassette_dir: Path, name: str, head: cassette.Cassette) -> None:
        stamp = f"{head.recorded_at or datetime.min:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        self.path = cassette_dir / ASIDE_FOLDER / f"{name[:130]}.{stamp}.yaml"
        self._writer = cassette.Writer()
        self._head = self._writer.head(head)
        self.entries: list[bytes] = []
        self._end = 0  # where the tail begins

    def append(self, exchange: Exchange) -> None:
        entry = self._writer.entry(exchange)
        self.entries.append(entry)
        if self._end:
            with self.path.open("r+b", buffering=0) as file:
                file.seek(self._end)
                file.write(entry + self._writer.tail())
        else:
            files.write_whole(self.path.with_name(".gitignore"), b"*\n", durable=False)
            files.write_whole(self.path, self._head + entry + self._writer.tail(), durable=False)
            self._end = len(self._head)
        self._end += len(entry)

    def under(self, head: cassette.Cassette) -> bytes:
        """The entries as they stand, as a cassette with another head."""
        return b"".join([self._writer.head(head), *self.entries, self._writer.tail()])

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)


def tidy(cassette_dir: Path) -> None:
    """Removes the folder if nothing is kept in it. For when no test is recording."""
    folder = cassette_dir / ASIDE_FOLDER
    with suppress(OSError):
        if [path.name for path in folder.iterdir()] == [".gitignore"]:
            (folder / ".gitignore").unlink()
            folder.rmdir()


def kept_since(cassette_dir: Path, moment: float) -> list[Path]:
    # File times are coarser than the clock.
    return [
        path for path in sorted((cassette_dir / ASIDE_FOLDER).glob("*.yaml")) if path.stat().st_mtime >= moment - 0.05
    ]
