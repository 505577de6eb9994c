"""The baseline entry that each test is held to. It follows the test's cassette when both have been moved."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..cassette import files, labels
from ..core.errors import InputError
from ..core.formatting import counted
from ..gate import baseline, entry_keys
from ..gate.summary import RunSummary


class Held(NamedTuple):
    key: str  # under which new figures and a new recording go
    entry: RunSummary | None


class _Move(NamedTuple):
    former: str
    cassette: Path | None  # that still names the former key


class HeldEntries:
    def __init__(self, root: Path, cassette_dir: Path, *, updating: bool) -> None:
        self._root, self._cassette_dir, self._updating = root, cassette_dir, updating
        self._path = cassette_dir / baseline.FILE_NAME
        self._moves: dict[str, _Move] = {}  # by today's key
        self._pinned: set[str] = set()

    def own(self, key: str) -> Held:
        return Held(key, self._entries.get(key))

    def by_cassette(self, key: str, label: str, cassette: Path, *, chosen: bool) -> Held:
        """`label` is the test that the cassette names. Several tests may share one that their markers have `chosen`."""
        if label in (key, "") or (chosen and not entry_keys.is_surely_gone(label, self._root)):
            return self.own(key)
        if key in self._entries and label in self._entries and key in self.labels.values():
            return self.own(label)  # the entry under its new name has followed another cassette, and is still in use
        return self._following(key, _Move(label, cassette))

    def by_name(self, key: str) -> Held:
        """For a test whose cassette is another recorder's, and so names no test."""
        former = None if key in self._entries else entry_keys.namesake(key, self._unclaimed, self._root)
        return self._following(key, _Move(former, None)) if former else self.own(key)

    def _following(self, key: str, move: _Move) -> Held:
        entry = self._entries.get(key) or self._entries.get(move.former)
        self._moves[key] = move
        return Held(key, entry)

    def pin(self, key: str, summary: RunSummary) -> None:
        """Writes a missing entry at once, because the recording that led to it is about to be replaced."""
        if key not in self._entries:
            baseline.edit(self._path, add={key: summary})
            self._entries[key] = summary
            self._pinned.add(key)

    def settle(self) -> list[str]:
        """When the tests have run. Moves entries if the run may write them, and gives notes."""
        moves = {key: move for key, move in self._moves.items() if self._updating or key in self._pinned}
        try:
            if moves:
                self._move(moves)
        except InputError as error:
            return [f"the entries of moved tests keep their old names: {error}"]
        return [] if self._updating else self._about_old_names()

    def _about_old_names(self) -> list[str]:
        waiting = [
            move.former
            for key, move in self._moves.items()
            if key not in self._entries and move.former in self._entries
        ]
        if not waiting:
            return []
        return [
            f"{counted(len(waiting), 'test')} held to the entry of an earlier name, such as {waiting[0]}. "
            "To rename the entries, use agentcost mv or --agentcost-update"
        ]

    def _move(self, moves: dict[str, _Move]) -> None:
        """In an order that leaves every test an entry, wherever it stops."""
        followed = {key: self._entries[move.former] for key, move in moves.items() if move.former in self._entries}
        baseline.edit(self._path, add=followed)
        for key, (_, cassette) in moves.items():
            if cassette and self._updating:
                with files.naming(cassette):
                    files.write_whole(cassette, labels.relabelled(cassette, key))
        unclaimed = {move.former for move in moves.values()} - {*labels.in_folder(self._cassette_dir).values(), *moves}
        baseline.edit(self._path, remove=[key for key in unclaimed if entry_keys.is_surely_gone(key, self._root)])

    @cached_property
    def labels(self) -> dict[Path, str]:
        return labels.in_folder(self._cassette_dir)

    @cached_property
    def _unclaimed(self) -> set[str]:
        """Entries whose file is gone, and which no cassette of ours names."""
        lost = {key for key in self._entries if entry_keys.has_lost_its_file(key, self._root)}
        return lost and lost - set(self.labels.values())

    @property
    def _entries(self) -> dict[str, RunSummary]:
        if isinstance(self._loaded, InputError):
            raise InputError(str(self._loaded))
        return self._loaded

    @cached_property
    def _loaded(self) -> dict[str, RunSummary] | InputError:
        try:
            return baseline.load(self._path)
        except InputError as error:
            return error
