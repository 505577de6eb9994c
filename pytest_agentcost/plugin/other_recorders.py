"""Living beside pytest-recording and cassetter: their cassettes are found where they lie, and left as they are."""

import re
from pathlib import Path
from typing import Any

import pytest

_PACKAGES = ("pytest_recording", "cassetter", "pytest_vcr")


def opens_a_cassette(fixture: pytest.FixtureDef[Any]) -> bool:
    """Theirs would hide the traffic from us, or be rewritten."""
    return fixture.argname in ("vcr", "cassette") and fixture.func.__module__.partition(".")[0] in _PACKAGES


def cassettes_of(item: pytest.Item, request: pytest.FixtureRequest) -> list[Path]:
    """Those that exist, by the other plugin's fixtures if it is there and by its conventions if not."""

    def fixture(name: str, default: Any) -> Any:
        try:
            return request.getfixturevalue(name)
        except pytest.FixtureLookupError:
            return default

    named, cls = item.get_closest_marker("default_cassette"), getattr(item, "cls", None)
    usual = re.sub(r"""[<>?%*:|"'/\\]""", "-", f"{cls.__name__}.{item.name}" if cls else item.name)
    name = fixture("default_cassette_name", named.args[0] if named and named.args else usual)
    marks = list(item.iter_markers("vcr"))
    config = fixture("vcr_config", {}) if marks else {}
    chosen = [
        settings.get("cassette_library_dir")
        for settings in (*(mark.kwargs for mark in marks), config)
        if isinstance(settings, dict)
    ]
    folders = [*filter(None, chosen), fixture("vcr_cassette_dir", item.path.parent / "cassettes" / item.path.stem)]
    found = []
    for wanted in dict.fromkeys([name, *(extra for mark in marks for extra in mark.args)]):
        spellings = (
            Path(folder, f"{wanted}{suffix}")
            for folder in folders
            for suffix in ("", ".yaml", ".json", ".yaml.gz")
            if len(f"{wanted}{suffix}".encode()) <= 255
        )
        found += [path for path in spellings if path.is_file()][:1]
    return list(dict.fromkeys(found))
