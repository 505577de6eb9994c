"""Picks a rendering by a file's suffix, and writes it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ..cassette import files
from ..core.errors import InputError
from . import json_report, markdown, page
from .result import RunResult
from .status import UNFINISHED, Problem

_RENDERERS: dict[str, Callable[[list[RunResult], Sequence[Problem]], str]] = {
    ".json": json_report.render,
    ".md": markdown.render,
    ".html": page.render,
}


def check_path(path: Path) -> None:
    if path.suffix.lower() not in _RENDERERS:
        raise InputError(f"{path}: a report's name must end in {', '.join(_RENDERERS)}")


def render(path: Path, results: list[RunResult], problems: Sequence[Problem]) -> str:
    return _RENDERERS[path.suffix.lower()](results, problems)


def save(path: Path, rendered: str) -> None:
    with files.naming(path):
        files.write_whole(path, rendered.encode())


def withdraw(paths: Iterable[Path], why: Problem = UNFINISHED) -> None:
    """Writes reports that hold only `why`. A path that is no good is complained of when the real report is due."""
    for path in paths:
        with suppress(InputError):
            check_path(path)
            save(path, render(path, [], [why]))
