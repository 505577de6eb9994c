"""Which entries of one version of a baseline are those of another, under new keys."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping

from . import entry_keys
from .summary import RunSummary


def _name(key: str) -> str:
    """A test's name, or the file name where the key is a cassette's path."""
    return entry_keys.name_of(key) or key.rpartition("/")[2]


def _replies(entry: RunSummary) -> Hashable:
    """What a replay keeps, however the requests have changed."""
    return entry.output_tokens, tuple(step.tool_calls for step in entry.steps)


# What shows that a new entry is one that has gone, the surest first.
_CLUES: list[Callable[[str, RunSummary], Hashable]] = [
    lambda key, entry: (_name(key), repr(entry)),
    lambda key, entry: repr(entry),
    lambda key, entry: _name(key),
    lambda key, entry: (entry_keys.file_of(key), _replies(entry)),
]


def former_keys(before: Mapping[str, RunSummary], after: Mapping[str, RunSummary]) -> dict[str, str]:
    """The former key of each added entry that has one."""
    gone, added = before.keys() - after.keys(), after.keys() - before.keys()
    formers: dict[str, str] = {}
    for clue in _CLUES if gone and added else ():
        groups: dict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for key in sorted(added - formers.keys()):
            groups[clue(key, after[key])][0].append(key)
        for key in sorted(gone - set(formers.values())):
            groups[clue(key, before[key])][1].append(key)
        for new_keys, old_keys in groups.values():
            if len(new_keys) == len(old_keys):
                formers.update(zip(new_keys, old_keys, strict=True))
    return formers
