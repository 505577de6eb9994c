"""Reads a data file with clear errors, and replaces one so that it is always whole."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core import compression, jsontext
from ..core.errors import InputError
from . import formatters, yamltext

MAX_FILE_BYTES = 512 * 2**20
_TRIAL_BYTES = 4096  # one block: a full disk may still take an empty file


class MergeConflict(InputError):
    """A file has git's conflict markers in it."""


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Whatever goes wrong with a file's content becomes one sentence that names the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except KeyError as error:
        raise InputError(f"{path}: {error} is missing, so the file is damaged or cut short") from None
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: the file is damaged ({error})") from None


def read_data(path: Path) -> Any:
    """YAML or JSON, gzipped or not, as inert data."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    return parse_data(path.read_bytes())


def parse_data(data: bytes) -> Any:
    if data.startswith(compression.GZIP_MAGIC):
        data = compression.decompress(data, "gzip")
    data = data.removeprefix(b"\xef\xbb\xbf")
    if data.isspace() or not data:
        raise InputError("the file is empty")
    if data.startswith(b"version https://git-lfs"):
        raise InputError("this is a Git LFS pointer, not the file itself; run `git lfs pull`")
    if line := conflict_line(data):
        raise MergeConflict(f"line {line} has an unresolved merge conflict")
    return (re.match(rb"\s*{", data) and jsontext.parse(data)) or _parse_yaml(data)


def conflict_line(data: bytes) -> int | None:
    conflict = re.search(rb"(?m)^<{7,} ", data) if b"<<<<<<< " in data else None
    return data.count(b"\n", 0, conflict.start()) + 1 if conflict else None


def _parse_yaml(data: bytes) -> Any:
    try:
        return yamltext.load(data)
    except InputError:
        if (repaired := formatters.with_frame_headers_quoted(data)) == data:
            raise
    return yamltext.load(repaired)


def check_version(found: object, ours: int) -> None:
    if type(found) is not int or found < 1:
        raise InputError(f"{found!r} is not a format version")
    if found > ours:
        raise InputError(f"format version {found} is newer than this release reads ({ours}); upgrade pytest-agentcost")


def write_whole(path: Path, data: bytes, *, durable: bool = True) -> None:
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = _temporary_in(path.parent)
    try:
        with temporary.open("wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Tries a file in the nearest folder that exists, so that there is no new folder to remove afterwards."""
    real = Path(os.path.realpath(path))
    try:
        if real.is_dir():
            raise InputError(f"cannot write to {path.parent}: {path.name} is a folder")
        nearest = next(folder for folder in real.parents if os.path.lexists(folder))
        if not nearest.is_dir():
            raise InputError(f"cannot write to {path.parent}: {nearest} is not a folder")
        trial = _temporary_in(nearest)
        try:
            trial.write_bytes(bytes(_TRIAL_BYTES))
        finally:
            trial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {path.parent}: {error.strerror or error}") from None


def _temporary_in(folder: Path) -> Path:
    return folder / f".{secrets.token_hex(6)}.tmp"
