"""Tests, classes, files and folders as users name them on the command line."""

import os
from pathlib import Path


def as_key(argument: str, root: Path) -> str:
    """As for pytest, the path is from the current folder. In a key it is from the rootdir."""
    path, separator, name = argument.partition("::")
    return Path(os.path.relpath(path or ".", root)).as_posix() + separator + name
