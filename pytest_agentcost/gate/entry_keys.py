"""What the key of a test or a fixture tells: where its cassette is, what a move makes of it, and whether it is gone."""

import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from ..cassette import naming
from .fixture_keys import FixtureKey

_FIXTURES_FOLDER = "fixtures"


def file_of(key: str) -> str:
    return key.partition("::")[0]


def name_of(key: str) -> str:
    """All that follows the file."""
    return key.partition("::")[2]


def names_in(key: str) -> list[str]:
    """Its classes and its function."""
    fixture = FixtureKey.parse(key)
    return (fixture.name if fixture else name_of(key)).partition("[")[0].split("::")


def cassette_of(key: str, cassette_dir: Path) -> Path:
    """Its usual place."""
    if fixture := FixtureKey.parse(key):
        *classes, name = fixture.name.split("::")
        name += f"@{fixture.user}" * bool(fixture.user) + ".teardown" * fixture.is_teardown
        return cassette_dir / fixture.file.removesuffix(".py") / _FIXTURES_FOLDER / naming.file_name(classes, name)
    *classes, _ = names_in(key)
    name = name_of(key).split("::", len(classes))[-1]
    return cassette_dir / naming.folder_name(Path(file_of(key))) / naming.file_name(classes, name)


def key_by_place(path: Path, label: str, cassette_dir: Path) -> str | None:
    """Whose a cassette is now, if its folder was moved by hand. None for a name that a marker chose."""
    usual = cassette_of(label, cassette_dir)
    if path.name not in (usual.name, naming.beside(usual).name):
        return None
    if path.parent == usual.parent:
        return label
    folder = path.parent.parent if FixtureKey.parse(label) else path.parent
    if cassette_dir not in folder.parents:
        return None
    return renamed(label, file_of(label), f"{folder.relative_to(cassette_dir).as_posix()}.py")


def is_within(key: str, node: str) -> bool:
    """Whether `node` is the key itself, or its function, class, file or folder."""
    return key == node or key.startswith((f"{node}::", f"{node}[", f"{node}/", f"{node} (fixture"))


def renamed(key: str, old: str, new: str) -> str:
    """The key, after the node `old` has become `new`."""

    def moved(node: str) -> str:
        # `new` may be inside `old`: a subfolder, or the first case of a test that had no parameters.
        stays = is_within(new, old) and (is_within(node, new) or ("[" in name_of(new) and node != old))
        return new + node.removeprefix(old) if is_within(node, old) and not stays else node

    fixture = FixtureKey.parse(key)
    if fixture is None or key == old:
        return moved(key)
    node = moved(f"{fixture.file}::{fixture.name}")
    user = moved(fixture.user)
    is_at_home = user == "::".join([file_of(node), *names_in(node)[:-1]])
    return str(FixtureKey(file_of(node), name_of(node), "" if is_at_home else user, fixture.is_teardown))


def has_lost_its_file(key: str, root: Path) -> bool:
    fixture = FixtureKey.parse(key)
    if fixture is None:
        return not (root / file_of(key)).exists()
    is_the_projects = fixture.file.endswith(".py")
    return not (root / file_of(fixture.user)).exists() or (is_the_projects and not (root / fixture.file).exists())


def is_surely_gone(key: str, root: Path) -> bool:
    """Going by its file's text, since a filtered run has not collected it."""
    if has_lost_its_file(key, root):
        return True
    try:
        source = (root / file_of(key)).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return False
    for name in map(re.escape, names_in(key)):
        if not re.search(rf"\b{name}\b", source):
            return True
        if re.search(rf"class {name}\(", source):  # its tests may be inherited
            return False
    return False


def namesake(key: str, keys: Collection[str], root: Path) -> str | None:
    """The one test of the same name whose file is gone. Another recorder's cassette gives no better clue."""
    name, file_name = name_of(key), PurePosixPath(file_of(key)).name
    found = [other for other in keys if name_of(other) == name and has_lost_its_file(other, root)]
    found = [other for other in found if PurePosixPath(file_of(other)).name == file_name] or found
    return found[0] if len(found) == 1 else None
