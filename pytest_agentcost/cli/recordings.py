"""Cassette files as results, for the commands that read them."""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ..cassette import files
from ..cassette import format as cassette
from ..cassette.format import Cassette
from ..core.errors import InputError
from ..core.formatting import dollars
from ..gate import baseline
from ..gate.judge import Budget, judge
from ..measure.other_model import as_model, from_cold
from ..measure.run import Run
from ..reports.result import RunResult, result_of
from ..settings import Settings

_SUFFIXES = (".yaml", ".yml", ".json", ".yaml.gz", ".yml.gz", ".json.gz")
_Read = TypeVar("_Read")


def read_all(given: str, read: Callable[[str, Cassette], _Read], errors: list[InputError]) -> list[_Read]:
    """A cassette, or those in a folder. What cannot be read is added to `errors`."""
    if Path(given).is_dir():
        names = [os.path.join(given, path.relative_to(given)) for path in files_in(Path(given))]
        load = load_found
    else:
        names = [given]
        load = cassette.load
    if not names:
        errors.append(InputError(f"{given}: no cassettes in this folder"))
    results = []
    for name in _with_progress(names):
        try:
            if recording := load(Path(name)):
                results.append(read(name, recording))
        except InputError as error:
            errors.append(error)
    return results


def files_in(folder: Path) -> list[Path]:
    """Those that may be cassettes. Hidden folders hold what was set aside."""
    found = (
        path
        for path in folder.rglob("*")
        if path.name.lower().endswith(_SUFFIXES) and path.name != baseline.FILE_NAME and path.is_file()
    )
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def load_found(path: Path) -> Cassette | None:
    """For a file met in a folder: None if it is sound JSON of some other kind, such as a report."""
    with files.naming(path):
        data = files.read_data(path)
        is_other_json = (
            path.suffix.lower() == ".json"
            and isinstance(data, dict | list)
            and not any(key in data for key in cassette.TOP_KEYS)
        )
        return None if is_other_json else cassette.from_data(data)


def run_of(recording: Cassette, settings: Settings) -> Run:
    return recording.run(settings.prices, settings.unmetered_urls)


def describe(name: str, recording: Cassette, settings: Settings, model: str | None = None) -> RunResult:
    """As it was recorded, or as another `model` would be billed, and held to nothing."""
    with files.naming(name):
        run = run_of(recording, settings)
        notes = [
            f"left out: POST {exchange.url.partition('?')[0]}, a model call in a format that cannot be counted"
            for exchange in run.unreadable
        ]
        if model and run.steps:
            notes.append(f"from a cold cache; with the recorded model that is {dollars(from_cold(run).cost)}")
            run = as_model(run, model)
        verdict = judge(run, Budget(holds_to_recording=False), None)
        result = result_of(name, verdict, detailed=True, notes=notes, recorded_at=recording.recorded_at)
    return replace(result, outcome="recorded", violations=[], causes=[], baseline=None)


def _with_progress(names: list[str]) -> Iterator[str]:
    if len(names) < 2 or not sys.stderr.isatty():
        yield from names
        return
    for done, name in enumerate(names):
        print(f"{done}/{len(names)} files", end="\r", file=sys.stderr, flush=True)
        yield name
    print(" " * len(f"{len(names)}/{len(names)} files"), end="\r", file=sys.stderr, flush=True)
