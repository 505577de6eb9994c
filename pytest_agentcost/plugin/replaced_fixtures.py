"""A fixture's new recording stays only if a test has passed with it. The tests' old cassettes fit the old one."""

import json
from pathlib import Path

from ..cassette import files
from ..cassette.naming import ASIDE_FOLDER, short_digest
from .shared_folder import SharedFolder

_REPLACED, _USED = "replaced-fixtures", "used-fixtures"


def note_replaced(shared: SharedFolder, id: str, cassette: Path, old: bytes) -> None:
    with shared.locked(f"{short_digest(id)}.yaml") as backup:
        backup.write_bytes(old)
    shared.append(_REPLACED, json.dumps([id, str(cassette), str(backup)]))


def note_used(shared: SharedFolder, id: str) -> None:
    shared.append(_USED, json.dumps(id))


def restore_unused(shared: SharedFolder, cassette_dir: Path) -> list[str]:
    """Their ids. The new recordings are set aside."""
    used, restored = set(map(json.loads, shared.lines(_USED))), []
    for id, cassette, backup in map(json.loads, shared.lines(_REPLACED)):
        if id not in used:
            path, aside = Path(cassette), cassette_dir / ASIDE_FOLDER
            with files.naming(path):
                files.write_whole(aside / ".gitignore", b"*\n")
                files.write_whole(aside / f"{path.stem}.{short_digest(backup)}.yaml", path.read_bytes())
                files.write_whole(path, Path(backup).read_bytes())
            restored.append(id)
    return restored
