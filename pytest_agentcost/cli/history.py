"""The baseline's git history, as what each commit did to each test."""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..cassette import files
from ..core.errors import InputError
from ..gate import baseline, paragraphs, renames
from ..gate.summary import RunSummary

_Entries = dict[str, RunSummary]
_LOG = ("--literal-pathspecs", "log", "--first-parent", "-m", "--follow", "--raw", "--format=%H %cs %s")
_DESPITE_CONFIG = ("--no-abbrev", "--no-color", "--no-show-signature", "--root", "--encoding=UTF-8")


@dataclass(eq=False)
class TrackedTest:
    names: list[str]  # the latest is last


class Change(NamedTuple):
    test: TrackedTest
    name: str  # as of that commit
    before: RunSummary | None
    after: RunSummary | None
    renamed_from: str | None = None


@dataclass
class Commit:
    id: str
    date: str
    subject: str
    blob: str = ""
    changes: list[Change] = field(default_factory=list)
    problem: str = ""  # why its baseline cannot be read


def read(path: Path) -> list[Commit]:
    """Oldest first, along first parents. What an unreadable commit changed falls to the next."""
    folder = next(parent for parent in path.parents if parent.is_dir())
    with files.naming("git"):
        commits = _commits(path, folder)
    if not commits:
        raise InputError(f"{path} has no git history")
    reader, tests, before = _Reader(), dict[str, TrackedTest](), _Entries()
    for commit, text in zip(commits, _blobs(commits, folder), strict=True):
        try:
            with files.naming(path.name):
                after = reader.entries(text)
        except InputError as error:
            commit.problem = str(error)
        else:
            commit.changes, before = list(_changes(before, after, tests)), after
    return commits


def _commits(path: Path, folder: Path) -> list[Commit]:
    command = ["git", *_LOG, *_DESPITE_CONFIG, "--", str(path.relative_to(folder))]
    commits: list[Commit] = []
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    if done.returncode:
        raise InputError(done.stderr.decode(errors="replace").strip().removeprefix("fatal: "))
    for line in filter(None, done.stdout.decode(errors="replace").split("\n")):
        if line.startswith(":"):  # modes, then the blobs before and after
            commits[-1].blob = line.split()[3]
        else:
            id, date, subject = line.split(" ", 2)
            commits.append(Commit(id, date, subject))
    return [commit for commit in reversed(commits) if commit.blob]


def _blobs(commits: list[Commit], folder: Path) -> Iterator[bytes | None]:
    """One process for them all, and one of them in memory at a time."""
    with subprocess.Popen(
        ["git", "cat-file", "--batch"], cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as git:
        assert git.stdin is not None
        assert git.stdout is not None
        for commit in commits:
            git.stdin.write(f"{commit.blob}\n".encode())
            git.stdin.flush()
            size = git.stdout.readline().rpartition(b" ")[2].strip()
            yield git.stdout.read(int(size) + 1)[:-1] if size.isdigit() else None


class _Reader:
    """Parses only the paragraphs that the version before did not have."""

    def __init__(self) -> None:
        self._known: dict[bytes, tuple[str, RunSummary]] = {}

    def entries(self, text: bytes | None) -> _Entries:
        if text is None:
            raise InputError("the commit does not have it")
        if files.conflict_line(text):
            raise InputError("it has an unresolved merge conflict")
        layout = paragraphs.split(text)
        unsplit = baseline.outside_paragraphs(layout)
        self._known = {part: self._known.get(part) or paragraphs.read(part) for part in layout.paragraphs}
        return unsplit | dict(self._known.values())


def _changes(before: _Entries, after: _Entries, tests: dict[str, TrackedTest]) -> Iterator[Change]:
    gone = {key: entry for key, entry in before.items() if key not in after}
    formers = renames.former_keys(before, after)
    for key, entry in after.items():
        if former := formers.get(key):
            test = tests[key] = tests.pop(former)
            test.names.append(key)
            yield Change(test, key, gone.pop(former), entry, former)
        elif (old := before.get(key)) is not entry and old != entry:
            yield Change(tests.setdefault(key, TrackedTest([key])), key, old, entry)
    for key, entry in gone.items():
        yield Change(tests[key], key, entry, None)
