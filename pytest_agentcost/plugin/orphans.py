"""Finds the cassette that a renamed test or fixture has left behind, so that nobody pays to record it again."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from pathlib import Path

import pytest

from ..core.errors import InputError, Violation
from ..core.formatting import plain
from ..core.messages import Prompt
from ..gate import entry_keys
from ..gate.entry_keys import file_of, name_of, names_in
from ..gate.fixture_keys import FixtureKey
from ..session.replayer import Replayer
from ..session.session import Session
from . import moved_cases
from .marker import SIBLINGS
from .naming import baseline_key
from .project import Project
from .subjects import Subject


def refusals_of(session: Session, subject: Subject, project: Project) -> list[Violation]:
    """With the advice to move a cassette, not to record one, where an orphan looks like the missing one."""
    if subject.found.exists or subject.marked.cassette or session.replayer is None:
        return session.refusals
    return [
        each._replace(message=_advice(each.message, subject, project, session.replayer))
        if each.limit == "cassette"
        else each
        for each in session.refusals
    ]


def _advice(to_record: str, subject: Subject, project: Project, replayer: Replayer) -> str:
    key, orphans = subject.key, _orphans(subject.item, subject.key, project)
    prompt = replayer.prompt_of(replayer.refused[0]) if orphans and replayer.refused else None
    if alike := [label for path, label in orphans.items() if prompt and _opens_with(path, prompt)]:
        former = max(alike, key=lambda label: _likeness(label, key))
        return (
            f"no cassette, but that of {former} opens with the same request. Move it: {_command(former, key, project)}"
        )
    likely = _likely_name(key, list(orphans.values()))
    return f"{to_record}. {_if_renamed(likely, key, project)}" if likely else to_record


@contextmanager
def advising(item: pytest.Item, fixture: FixtureKey, project: Project) -> Iterator[None]:
    """Round a fixture that has no recording. With no key, an SDK may raise before it comes to a request."""
    try:
        yield
    except Exception as error:
        if advice := plain(for_fixture(item, fixture, project)):
            error.add_note(advice)
        raise


def for_fixture(item: pytest.Item, fixture: FixtureKey, project: Project) -> str:
    """How to move the recording that it had before its file or its user was renamed, if there is one."""
    for label in project.entries.labels.values():
        former = FixtureKey.parse(label)
        if former is None or (former.name, former.is_teardown) != (fixture.name, fixture.is_teardown):
            continue
        old, new = (former.user, fixture.user) if former.file == fixture.file else (former.file, fixture.file)
        if old and new and entry_keys.renamed(label, old, new) == str(fixture) and _is_gone(old, item):
            return _if_renamed(old, new, project)
    return ""


def _if_renamed(old: str, new: str, project: Project) -> str:
    return f"If it was {old} before, move its recording instead: {_command(old, new, project)}"


def _orphans(item: pytest.Item, key: str, project: Project) -> dict[Path, str]:
    """Their labels. A folder of cassettes that was moved by hand is the business of its new file alone."""
    orphans = {}
    for path, label in project.entries.labels.items():
        owner = entry_keys.key_by_place(path, label, project.cassette_dir)
        may_be_its_own = owner and not FixtureKey.parse(label) and (owner == label or file_of(owner) == file_of(key))
        if owner and may_be_its_own and _is_gone(owner, item):
            orphans[path] = owner
    return orphans


def _is_gone(node: str, item: pytest.Item) -> bool:
    key, module = baseline_key(item), getattr(item, "module", None)
    if not name_of(node):
        return entry_keys.has_lost_its_file(node, item.config.rootpath)
    if file_of(node) != file_of(key) or module is None:
        return entry_keys.is_surely_gone(node, item.config.rootpath)
    if names_in(node) == names_in(key):
        return node not in map(baseline_key, item.stash.get(SIBLINGS, [item]))
    return reduce(lambda holder, name: getattr(holder, name, None), names_in(node), module) is None


def _opens_with(cassette: Path, prompt: Prompt) -> bool:
    with suppress(OSError, InputError):
        return moved_cases.opens_with(cassette, prompt)
    return False


def _likeness(label: str, key: str) -> tuple[bool, ...]:
    return name_of(label) == name_of(key), _case(label) == _case(key), file_of(label) == file_of(key)


def _likely_name(key: str, orphans: list[str]) -> str | None:
    """The only orphan with its name, or else the only one in its file for the same case."""
    found = [label for label in orphans if name_of(label) == name_of(key)] or [
        label for label in orphans if file_of(label) == file_of(key) and _case(label) == _case(key)
    ]
    return found[0] if len(found) == 1 else None


def _case(key: str) -> str:
    return "".join(name_of(key).partition("[")[1:])


def _command(old: str, new: str, project: Project) -> str:
    root = project.config.rootpath
    nodes = [project.shown(root / file_of(node)) + node.removeprefix(file_of(node)) for node in _widest(old, new, root)]
    return f"agentcost mv {shlex.join(nodes)}"


def _widest(old: str, new: str, root: Path) -> tuple[str, str]:
    """The function, class or file that has gone as a whole, so that one command serves all of its tests."""
    if _case(old) != _case(new) or not entry_keys.is_surely_gone(old, root):
        return old, new
    old, new = old.removesuffix(_case(old)), new.removesuffix(_case(new))
    while name_of(old) and name_of(new):
        (old_parent, _, old_name), (new_parent, _, new_name) = old.rpartition("::"), new.rpartition("::")
        if old_name != new_name or bool(name_of(old_parent)) != bool(name_of(new_parent)):
            break
        if not entry_keys.is_surely_gone(old_parent, root):
            break
        old, new = old_parent, new_parent
    return old, new
