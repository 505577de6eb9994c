"""agentcost mv"""

import os
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..cassette import files, labels, naming
from ..core.errors import InputError
from ..core.formatting import plain
from ..gate import baseline, entry_keys
from ..gate.entry_keys import file_of, name_of
from ..gate.summary import RunSummary
from . import config, nodes


class _Cassette(NamedTuple):
    path: Path
    label: str
    owner: str  # differs from the label if its folder was moved by hand
    is_in_its_usual_place: bool


class _Move(NamedTuple):
    source: _Cassette
    destination: Path
    key: str

    @property
    def is_in_place(self) -> bool:
        return self.destination == self.source.path


def run(arguments: Namespace) -> int:
    project = config.find()
    root, folder = project.root, project.root / project.settings.cassette_dir
    old, new = _nodes(arguments.old, arguments.new, root)
    entries = baseline.load(folder / baseline.FILE_NAME)
    cassettes = [_placed(path, label, folder, root, old) for path, label in labels.in_folder(folder).items()]
    moves = [move for cassette in cassettes if (move := _move_of(cassette, old, new, folder))]
    copies = _entry_copies(entries, cassettes, moves, old, new)
    if not (moves or copies):
        raise InputError(f"{old} has no cassette and no baseline entry")
    _check_cassettes(moves)
    _check_entries(copies, entries)
    _carry_out(moves, copies, _left_over(copies, cassettes, moves, old, new, root), folder)
    lines = [
        *(f"cassette  {os.path.relpath(move.source.path)} -> {os.path.relpath(move.destination)}" for move in moves),
        *(f"baseline  {source} -> {key}" for key, source in copies.items()),
    ]
    print("\n".join(map(plain, lines)))
    return 0


def _nodes(old_argument: str, new_argument: str, root: Path) -> tuple[str, str]:
    old, new = nodes.as_key(old_argument, root), nodes.as_key(new_argument, root)
    if old.endswith(".py") and not name_of(old) and (root / new).is_dir():
        new = nodes.as_key(str(root / new / Path(old).name), root)
    elif name_of(old) and not name_of(new):
        new = f"{new}::{name_of(old)}"
    if old == new:
        raise InputError(f"{old} is both the old name and the new")
    if "." in (old, new) or _kind(old) != _kind(new):
        raise InputError(f"{old} cannot become {new}: give two tests, classes, files, or folders under the rootdir")
    return old, new


def _kind(node: str) -> tuple[bool, bool]:
    return file_of(node).endswith(".py"), bool(name_of(node))


def _placed(path: Path, label: str, folder: Path, root: Path, old: str) -> _Cassette:
    owner = entry_keys.key_by_place(path, label, folder)
    if owner and (owner == label or (root / file_of(owner)).exists() or entry_keys.is_within(owner, old)):
        return _Cassette(path, label, owner, True)
    return _Cassette(path, label, label, False)


def _move_of(cassette: _Cassette, old: str, new: str, folder: Path) -> _Move | None:
    key = entry_keys.renamed(cassette.owner, old, new)
    if key == cassette.owner:
        key = entry_keys.renamed(cassette.label, old, new)
        if key == cassette.label or file_of(key) != file_of(cassette.owner):  # another's, or a copy's
            return None
    if not cassette.is_in_its_usual_place:  # a marker names its path
        return _Move(cassette, cassette.path, key)
    usual = entry_keys.cassette_of(key, folder)
    is_beside = cassette.path.name != entry_keys.cassette_of(cassette.label, folder).name
    return _Move(cassette, naming.beside(usual) if is_beside else usual, key)


def _entry_copies(
    entries: dict[str, RunSummary], cassettes: list[_Cassette], moves: list[_Move], old: str, new: str
) -> dict[str, str]:
    """For each key that is to have an entry, the key that has it now."""
    moving = {key: to for key in entries if (to := entry_keys.renamed(key, old, new)) != key}
    new_keys = {move.source: move.key for move in moves}
    followed = {
        new_keys.get(cassette, cassette.owner): cassette.label
        for cassette in cassettes
        if cassette.label in entries and cassette.owner not in entries
        if cassette in new_keys or cassette.label in moving
    }
    return followed | {to: key for key, to in moving.items()}


def _left_over(
    copies: dict[str, str], cassettes: list[_Cassette], moves: list[_Move], old: str, new: str, root: Path
) -> list[str]:
    """The entries that no test needs afterwards."""
    still_named = {cassette.label for cassette in set(cassettes) - {move.source for move in moves}}
    return [
        key
        for key in set(copies.values()) - set(copies)
        if entry_keys.renamed(key, old, new) != key or (key not in still_named and entry_keys.is_surely_gone(key, root))
    ]


def _check_cassettes(moves: list[_Move]) -> None:
    """One that is just what would be written is from a move that was cut short."""
    taken: set[Path] = set()
    for move in moves:
        content, path = labels.relabelled(move.source.path, move.key), move.destination
        files.check_writable(path)
        with files.naming(path):
            is_in_the_way = not move.is_in_place and path.exists() and path.read_bytes() != content
        if is_in_the_way or path in taken or naming.beside(path).exists():
            raise InputError(f"{move.key} already has a cassette in {os.path.relpath(path.parent)}; nothing was moved")
        taken.add(path)


def _check_entries(copies: dict[str, str], entries: dict[str, RunSummary]) -> None:
    for key, source in copies.items():
        if key in entries and entries[key] != entries[source]:
            raise InputError(f"{key} already has a baseline entry; nothing was moved")


def _carry_out(moves: list[_Move], copies: dict[str, str], left_over: list[str], folder: Path) -> None:
    """All is copied before anything is removed, so that the same command can finish a move that was cut short."""
    baseline.rekey(folder / baseline.FILE_NAME, copies=copies)
    for move in moves:
        with files.naming(move.destination):
            files.write_whole(move.destination, labels.relabelled(move.source.path, move.key))
    for move in moves:
        if not move.is_in_place:
            with files.naming(move.source.path):
                move.source.path.unlink()
            with suppress(OSError):
                os.removedirs(move.source.path.parent)
    baseline.rekey(folder / baseline.FILE_NAME, remove=left_over)
