"""Rebuilds a baseline that git could not merge, entry by entry."""

import math
import subprocess
from contextlib import suppress
from pathlib import Path

from ..cassette import files
from ..core.errors import InputError
from . import baseline, conflicts, paragraphs, renames
from .entries import compared_cost
from .summary import RunSummary

Candidates = dict[str, list[RunSummary]]
_ANCESTOR, _OURS, _THEIRS = 1, 2, 3  # git's stages


def rebuild(path: Path) -> Candidates | None:
    """None if it has no conflict. Else the entries that the sides disagree on, with the one that was kept first."""
    if not path.is_file():
        return None
    with baseline.locked(path), files.naming(path):
        if not files.conflict_line(text := path.read_bytes()):
            return None
        candidates = _from_git(path.resolve()) or _in_text(text)
        ranked = {key: _cheapest_first(candidates[key]) for key in sorted(candidates) if candidates[key]}
        files.write_whole(path, baseline.dump({key: found[0] for key, found in ranked.items()}))
    return {key: found for key, found in ranked.items() if len(found) > 1}


def _from_git(path: Path) -> Candidates:
    """Better than the markers: git merges by line, and can put one test's figures under its neighbour's key."""
    ours, theirs = _staged(path, _OURS), _staged(path, _THEIRS)
    if ours is None or theirs is None:
        return {}
    ancestor = _staged(path, _ANCESTOR) or {}
    our_formers, their_formers = _former_keys(ancestor, ours), _former_keys(ancestor, theirs)
    our_keys, their_keys = ({old: new for new, old in formers.items()} for formers in (our_formers, their_formers))
    candidates = {}
    for key in sorted((ours | theirs).keys() - our_keys.keys() - their_keys.keys()):
        old = our_formers.get(key) or their_formers.get(key) or key
        candidates[key] = _changed(
            ancestor.get(old, []),
            ours.get(key) or ours.get(our_keys.get(old, old), []),
            theirs.get(key) or theirs.get(their_keys.get(old, old), []),
        )
    return candidates


def _former_keys(ancestor: Candidates, side: Candidates) -> dict[str, str]:
    before, after = ({key: found[0] for key, found in version.items()} for version in (ancestor, side))
    return renames.former_keys(before, after)


def _changed(ancestor: list[RunSummary], ours: list[RunSummary], theirs: list[RunSummary]) -> list[RunSummary]:
    """What only one side did stands, as in any merge."""
    if ours == ancestor:
        return theirs
    return ours if theirs == ancestor else ours + theirs


def _staged(path: Path, stage: int) -> Candidates | None:
    command = ["git", "cat-file", "blob", f":{stage}:./{path.name}"]
    with suppress(OSError, subprocess.CalledProcessError, InputError), files.naming(path):
        return _in_text(subprocess.run(command, cwd=path.parent, capture_output=True, check=True).stdout)
    return None


def _in_text(text: bytes) -> Candidates:
    candidates: Candidates = {}
    for version in conflicts.versions(text):
        # By paragraph, since a merge can leave one test in a version twice.
        layout = paragraphs.split(version)
        for key, entry in [*baseline.outside_paragraphs(layout).items(), *map(paragraphs.read, layout.paragraphs)]:
            candidates.setdefault(key, []).append(entry)
    return candidates


def _cheapest_first(entries: list[RunSummary]) -> list[RunSummary]:
    return sorted((entry for at, entry in enumerate(entries) if entry not in entries[:at]), key=_allowance)


def _allowance(entry: RunSummary) -> tuple[float, ...]:
    cost = compared_cost(entry)
    return math.inf if cost is None else cost, entry.input_tokens, len(entry.not_recorded)
