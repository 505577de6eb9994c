"""File names for cassettes: one for each test, on any file system."""

import hashlib
import re
from pathlib import Path

_LONGEST_STEM = 120
_RESERVED_ON_WINDOWS = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")
ASIDE_FOLDER = ".aside"


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:10]


def folder_name(test_file: Path) -> Path:
    """For a file's path from the rootdir, which may lead out of it."""
    return Path(*(part.replace("..", "__") for part in test_file.parent.joinpath(test_file.stem).parts))


def file_name(classes: list[str], test: str) -> str:
    """The test's own name where that is safe. Where cleaning or letter case would lose something, a digest follows."""
    name = ".".join([*classes, test])
    safe = re.sub(r"[^A-Za-z0-9_.\[\]=,+-]", "_", name)
    if (
        safe == name
        and test == test.lower()
        and len(name) <= _LONGEST_STEM
        and not _RESERVED_ON_WINDOWS.fullmatch(name)
    ):
        return f"{name}.yaml"
    return f"{safe[:_LONGEST_STEM].replace('.', '_')}-{short_digest(name)}.yaml"


def beside(path: Path) -> Path:
    """Where we record when another recorder's cassette has the usual place."""
    return path.with_name(f"{path.stem}.agentcost.yaml")
