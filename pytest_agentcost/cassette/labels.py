"""A cassette's `test:` key, which says whose it is. Read and changed without parsing the rest."""

import glob
import re
from contextlib import suppress
from pathlib import Path

from ..core.errors import InputError
from . import files, yamltext

_OURS = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?agentcost:")
_LABEL = re.compile(rb"(?m)^test:[^\r\n]*(?:(?:\r?\n)+ [^\r\n]*)*(?=(?:\r?\n)+[^ \r\n])")
_HEAD_BYTES = 4096


def in_folder(folder: Path) -> dict[Path, str]:
    """Those of our cassettes. Hidden folders hold what was set aside."""
    paths = (folder / name for name in sorted(glob.glob("**/*.y*ml", root_dir=folder, recursive=True)))
    return {path: label for path in paths if (label := read(path))}


def is_ours(text: bytes) -> bool:
    return bool(_OURS.search(text[:_HEAD_BYTES]))


def read(path: Path) -> str:
    """Empty for any other file."""
    with suppress(OSError, InputError), path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        if is_ours(head) and (found := _LABEL.search(head) or _LABEL.search(head + file.read())):
            return str(yamltext.load(found[0] + b"\n")["test"] or "")
    return ""


def relabelled(path: Path, test: str) -> bytes:
    """The file's bytes, with no other change."""
    with files.naming(path):
        data, count = _LABEL.subn(lambda _: b"test: " + yamltext.on_one_line(test), path.read_bytes())
        if count != 1:
            raise InputError("it should have one `test:` line")
    return data
