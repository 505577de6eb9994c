"""agentcost prune"""

import json
import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..cassette import files, labels
from ..core.errors import InputError
from ..core.formatting import plain
from ..gate import baseline, entry_keys
from ..gate.fixture_keys import FixtureKey
from . import recordings
from .main import complain

_COLLECTED = (0, 5)  # pytest's exit statuses; 5 means that no tests are left at all
_LINES_OF_ERROR = 20  # the end of pytest's output, where it says what went wrong


@dataclass
class _Inventory:
    """What pytest collected."""

    root: Path
    cassette_dir: Path
    tests: set[str]
    measured: list[str]
    cassettes: dict[str, str]  # the real paths of those in use, each with a test that uses it
    whole_files: set[str]
    not_collected: list[str]
    unchecked: set[str] = field(default_factory=set)  # files of the tests that `is_gone` could not tell about

    def is_gone(self, test: str) -> bool:
        if not test or test in self.tests:
            return False
        if fixture := FixtureKey.parse(test):
            return self._is_gone_fixture(fixture)
        file = test.partition("::")[0]
        was_passed_over = any(test.startswith(f"{node}::") for node in self.not_collected)
        if (was_passed_over or file not in self.whole_files) and (self.root / file).exists():
            self.unchecked.add(file)
            return False
        return True

    def owner(self, cassette: Path, label: str) -> str:
        """The test that it names, unless it has been moved or copied to the folder of another file."""
        if user := self.cassettes.get(os.path.realpath(cassette)):
            return user
        by_place = label and entry_keys.key_by_place(cassette, label, self.cassette_dir)
        return by_place if by_place and (self.root / entry_keys.file_of(by_place)).exists() else label

    def _is_gone_fixture(self, fixture: FixtureKey) -> bool:
        """By its file, since a test may ask for it only as it runs."""
        if not (self.root / fixture.user.partition("::")[0]).exists():
            return True
        path, name = self.root / fixture.file, fixture.name.partition("[")[0].rpartition("::")[2]
        return path.suffix == ".py" and not (path.exists() and _spelling(name.encode()) in _spelling(path.read_bytes()))


def _spelling(text: bytes) -> bytes:
    """pytest calls `setUpModule` setup_module."""
    return text.lower().replace(b"_", b"")


def run(arguments: Namespace) -> int:
    inventory = _collect(arguments.pytest_arguments)
    folder = inventory.cassette_dir
    known = set(baseline.load(folder / baseline.FILE_NAME))
    cassettes, errors = _orphaned_cassettes(inventory)
    entries = list(filter(inventory.is_gone, sorted(known - _followed_entries(inventory, known, cassettes))))
    for error in errors:
        complain(error)

    lines = [f"cassette  {os.path.relpath(path)}" for path in cassettes] + [f"baseline  {test}" for test in entries]
    if not lines:
        lines.append("nothing to prune")
    elif arguments.delete:
        _delete(cassettes, entries, folder)
        lines.append("deleted")
    else:
        lines.append("their tests are gone; delete them with: agentcost prune --delete")
    lines += [f"not checked, as pytest skipped or did not collect it: {file}" for file in sorted(inventory.unchecked)]
    print("\n".join(map(plain, lines)))
    return 1 if errors else 0


def _orphaned_cassettes(inventory: _Inventory) -> tuple[list[Path], list[InputError]]:
    orphans, errors = [], []
    for path in recordings.files_in(inventory.cassette_dir):
        if os.path.realpath(path) in inventory.cassettes:
            continue
        try:
            # Another recorder's cassette names no test, so it is never ours to delete.
            if (recording := recordings.load_found(path)) and inventory.is_gone(inventory.owner(path, recording.test)):
                orphans.append(path)
        except InputError as error:
            errors.append(error)
    return orphans, errors


def _followed_entries(inventory: _Inventory, entries: set[str], orphans: list[Path]) -> set[str]:
    """Those that a moved test is still held to, under its old name."""
    named = labels.in_folder(inventory.cassette_dir)
    named |= {path: labels.read(path) for path in map(Path, inventory.cassettes) if path not in named}
    claimed = set(named.values())
    settled = entries - claimed  # an entry that a cassette names is that cassette's, whichever test has its key now
    by_cassette = {
        label for path, label in named.items() if path not in orphans and inventory.owner(path, label) not in settled
    }
    lost = [key for key in settled if entry_keys.has_lost_its_file(key, inventory.root)]
    by_name = (entry_keys.namesake(test, lost, inventory.root) for test in inventory.measured if test not in entries)
    return by_cassette | set(filter(None, by_name))


def _collect(pytest_arguments: list[str]) -> _Inventory:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "inventory.json")
        command = [
            sys.executable,
            "-m",
            "pytest",
            "--collect-only",
            "-q",
            f"--agentcost-inventory={path}",
            "-o",
            f"cache_dir={scratch}",
            *pytest_arguments,
        ]
        done = subprocess.run(command, capture_output=True, check=False, text=True, errors="replace")
        if done.returncode not in _COLLECTED or not path.exists():
            print(*map(plain, (done.stdout + done.stderr).splitlines()[-_LINES_OF_ERROR:]), sep="\n", file=sys.stderr)
            raise InputError("pytest could not collect the tests, so nothing can be called gone")
        data = json.loads(path.read_bytes())
    return _Inventory(
        root=Path(data["root"]),
        cassette_dir=Path(data["cassette_dir"]),
        tests=set(data["tests"]),
        measured=data["measured"],
        cassettes=data["cassettes"],
        whole_files=set(data["whole_files"]),
        not_collected=data["not_collected"],
    )


def _delete(cassettes: list[Path], entries: list[str], folder: Path) -> None:
    baseline.edit(folder / baseline.FILE_NAME, remove=entries)
    for path in cassettes:
        with files.naming(path):
            path.unlink()
        with suppress(OSError):
            path.parent.rmdir()
