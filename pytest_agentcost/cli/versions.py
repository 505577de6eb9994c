"""The folder of cassettes as a git commit has it, or as it is now."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ..cassette import files, labels
from ..cassette import format as cassette
from ..cassette.format import Cassette
from ..core.errors import InputError


@dataclass(frozen=True)
class Version:
    folder: Path
    commit: str = ""  # empty for the working tree

    def read(self, name: str) -> bytes:
        """Empty if it has no such file."""
        path = self.folder / name
        if not self.commit:
            return path.read_bytes() if path.is_file() else b""
        from_git = path.relative_to(_nearest(self.folder)).as_posix()
        return _git(self.folder, "cat-file", "blob", f"{self.commit}:./{from_git}")


def at(revision: str, folder: Path) -> Version:
    commit = _git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if not commit:
        raise InputError(f"{revision}: neither a file nor a git revision")
    return Version(folder, commit.decode().strip())


def changed_cassettes(before: Version, after: Version) -> tuple[dict[str, Cassette], dict[str, Cassette]]:
    """Those of ours that differ between the two, by the test that each names."""
    folder, commits = before.folder, [each.commit for each in (before, after) if each.commit]
    if not commits:
        return {}, {}
    listed = _git(folder, "diff", "--name-only", "--no-renames", "--relative", "-z", *commits, "--", str(folder))
    if len(commits) == 1:
        listed += _git(folder, "ls-files", "--others", "--exclude-standard", "-z", "--", str(folder))
    paths = [(_nearest(folder) / name).relative_to(folder) for name in os.fsdecode(listed).split("\0") if name]
    names = [path.as_posix() for path in paths if not any(part.startswith(".") for part in path.parts)]
    return _cassettes(before, names), _cassettes(after, names)


def _cassettes(version: Version, names: list[str]) -> dict[str, Cassette]:
    found = []
    for name in names:
        with files.naming(f"{name} at {version.commit[:8]}" if version.commit else version.folder / name):
            if name.endswith((".yaml", ".yml")) and labels.is_ours(text := version.read(name)):
                found.append(cassette.from_data(files.parse_data(text)))
    return {each.test: each for each in found if each.test}


def _nearest(folder: Path) -> Path:
    """Where git is run, since the folder may have gone."""
    return next(each for each in (folder, *folder.parents) if each.is_dir())


def _git(folder: Path, *arguments: str) -> bytes:
    """Empty if it fails."""
    with files.naming("git"):
        done = subprocess.run(["git", *arguments], cwd=_nearest(folder), capture_output=True, check=False)
    return b"" if done.returncode else done.stdout
