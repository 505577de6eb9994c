"""The baseline file: one paragraph for each test, sorted, so that it reads and merges well."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..cassette import files, yamltext
from ..cassette.yamltext import Flow, FlowMap
from ..core.errors import InputError
from . import entries, paragraphs
from .summary import RunSummary

VERSION = 1
FILE_NAME = "baseline.yaml"
_HEAD = f"""\
# What each test is held to. Change it with `pytest --agentcost-update`.
# Drift compares `steady_cost`, in dollars; `cost` is from a cold cache.
# A step is [input tokens, tools that its reply called].
agentcost_baseline: {VERSION}
tests:
""".encode()
# A constant, where a count would make every merge conflict.
_TAIL = b"\nend: baseline\n"


def load(path: Path) -> dict[str, RunSummary]:
    if not path.exists():
        return {}
    with files.naming(path):
        try:
            return from_data(files.read_data(path))
        except files.MergeConflict as conflict:
            raise InputError(f"{conflict}. Rebuild it from both sides: pytest --agentcost-update") from None


def from_data(data: Any) -> dict[str, RunSummary]:
    if not isinstance(data, dict) or "agentcost_baseline" not in data:
        raise InputError("not a baseline: `agentcost_baseline` is missing from its top")
    files.check_version(data["agentcost_baseline"], VERSION)
    if str(data.get("end")).lower() != "baseline":
        raise InputError("the file is truncated: it should close with `end: baseline`")
    return {str(test): entries.from_data(entry) for test, entry in (data["tests"] or {}).items()}


def outside_paragraphs(layout: paragraphs.Layout) -> dict[str, RunSummary]:
    """Checks the head and the tail. They hold entries only in a file that is laid out some other way."""
    return from_data(files.parse_data(layout.head + layout.tail))


def edit(
    path: Path,
    *,
    add: Mapping[str, RunSummary] | None = None,
    replace: Mapping[str, RunSummary] | None = None,
    remove: Iterable[str] = (),
) -> None:
    """Reads the file afresh under a lock, so every other entry survives, even another process's."""
    with locked(path):
        before = load(path)
        after = {**(add or {}), **before, **(replace or {})}
        for test in remove:
            after.pop(test, None)
        if after != before:
            with files.naming(path):
                files.write_whole(path, dump(after))


def rekey(path: Path, *, copies: Mapping[str, str] | None = None, remove: Iterable[str] = ()) -> None:
    """Copies entries to new keys from old ones, or removes them, and leaves every other byte as it is."""
    with locked(path):
        before = load(path)
        sources = {key: key for key in before.keys() - set(remove)}
        sources = {key: source for key, source in (copies or {}).items() if source in before} | sources
        if sources.keys() == before.keys():
            return
        with files.naming(path):
            text = _rekeyed(path.read_bytes(), sources)
            if from_data(files.parse_data(text)) != {key: before[source] for key, source in sources.items()}:
                raise InputError("its entries are not laid out as paragraphs, so they cannot be moved")
            files.write_whole(path, text)


def _rekeyed(text: bytes, sources: Mapping[str, str]) -> bytes:
    head, parts, tail = paragraphs.split(text)
    by_key = {paragraphs.read(part)[0]: part for part in parts}
    kept = (
        by_key[key] if key == source else paragraphs.with_key(by_key[source], key)
        for key, source in sorted(sources.items())
    )
    return b"".join([head, *kept, tail])


@contextmanager
def locked(path: Path) -> Iterator[None]:
    from filelock import FileLock

    name = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
    with FileLock(Path(tempfile.gettempdir(), f"agentcost-{name}.lock"), mode=0o666):
        yield


def dump(tests: Mapping[str, RunSummary]) -> bytes:
    return b"".join([_HEAD, *(_paragraph(test, tests[test]) for test in sorted(tests)), _TAIL])


def _paragraph(test: str, summary: RunSummary) -> bytes:
    return yamltext.Writer().dump({"tests": {test: _laid_out(summary)}}).removeprefix(b"tests:")


def _laid_out(summary: RunSummary) -> dict[str, Any]:
    data = entries.to_data(summary)
    data["steps"] = list(map(Flow, data["steps"]))
    data["rates"] = {key: rates and FlowMap(rates) for key, rates in summary.rates.items()}
    data |= {name: Flow(data[name]) for name in ("breakpoints", "portable", "steady_range") if name in data}
    if summary.scopes:
        data["scopes"] = {name: _laid_out(summary.scopes[name]) for name in sorted(summary.scopes)}
    return data
