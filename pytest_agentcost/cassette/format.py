"""Our cassette layout, described in docs/file-formats.md, and the one way in for every layout."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..core import jsontext
from ..core.errors import InputError
from ..core.exchange import Exchange
from ..core.pool import is_part_list, split
from ..core.scopes import Scope, Scopes
from ..measure.measuring import measure_recording
from ..measure.run import Run
from ..measure.transcript import Transcript
from ..pricing.prices import CustomPrices, Prices
from ..pricing.rates import RateBook, checked_rates
from ..providers import endpoints
from . import bodies, files, foreign, vectors, yamltext
from .yamltext import Flow, FlowMap

VERSION = 1
TOP_KEYS = ("agentcost", "interactions", "requests", "http_interactions")  # the last is betamax's, which we don't read
MAX_PART_REFERENCES = 50_000_000
_HEADER = b"# Recorded by pytest-agentcost. Each message is stored once, under `new`; `parts` says which were sent.\n"


@dataclass
class Cassette:
    exchanges: list[Exchange] = field(default_factory=list)
    recorded_at: datetime | None = None
    rates: RateBook = field(default_factory=dict)
    key_variables: list[str] = field(default_factory=list)  # names of the credentials that the recording used
    test: str = ""
    ours: bool = True
    # Other credentials that the test looked up, by name: a masked URL, or None for a key.
    keys_read: dict[str, str | None] = field(default_factory=dict)

    def run(self, custom: CustomPrices, unmetered: Iterable[str]) -> Run:
        """As it was recorded."""
        return measure_recording(Transcript(self.exchanges, unmetered=unmetered), Prices(custom, self.rates))


def load(path: Path) -> Cassette:
    with files.naming(path):
        return from_data(files.read_data(path))


def from_data(data: Any) -> Cassette:
    if isinstance(data, dict) and "agentcost" in data:
        return _read(data)
    exchanges = foreign.read(data)
    return Cassette(exchanges, next(filter(None, (exchange.date for exchange in exchanges)), None), ours=False)


def dump(cassette: Cassette) -> bytes:
    writer = Writer()
    return b"".join([writer.head(cassette), *map(writer.entry, cassette.exchanges), tail(len(cassette.exchanges))])


def tail(calls: int) -> bytes:
    return f"end: {calls} calls\n".encode()


class Writer:
    """A head, any number of entries and a tail make a cassette."""

    def __init__(self) -> None:
        self._yaml = yamltext.Writer(aliases=True)
        self._numbers: dict[int, int] = {}
        self._parts: list[Any] = []  # kept so that their ids stay their own

    def head(self, cassette: Cassette) -> bytes:
        head = {
            "agentcost": VERSION,
            "test": cassette.test,
            "recorded_at": cassette.recorded_at and cassette.recorded_at.isoformat(timespec="seconds"),
            "key_variables": Flow(cassette.key_variables),
            **_present({"keys_read": FlowMap(cassette.keys_read)}),
            "rates": {key: rates and FlowMap(rates) for key, rates in sorted(cassette.rates.items())},
        }
        return _HEADER + yamltext.Writer().dump(head) + b"calls:\n"

    def entry(self, exchange: Exchange) -> bytes:
        time = None if exchange.started is None else Flow([round(exchange.started, 4), round(exchange.seconds, 4)])
        entry = {
            **_present({"method": exchange.method, "url": exchange.url, "digest": exchange.digest}),
            **_stored_scopes(exchange.scopes),
            **self._request(exchange.request),
            **({} if exchange.request_headers is None else {"request_headers": FlowMap(exchange.request_headers)}),
            **({} if exchange.utc_offset is None else {"utc_offset": exchange.utc_offset}),
            "status": exchange.status,
            "headers": FlowMap(exchange.headers),
            **_stored_body(exchange),
            **_present({"error": exchange.error, "estimate": exchange.estimate and Flow(exchange.estimate)}),
            **({} if exchange.volatile is None else {"volatile": Flow(exchange.volatile)}),
            **_present({"counted": FlowMap(exchange.counted or {})}),
            **_present({"outlasted_deadline": exchange.outlasted_deadline, "warm": Flow(exchange.warm or ())}),
            "time": time,
        }
        return self._yaml.dump([entry])

    def _request(self, request: dict[str, Any] | str | None) -> dict[str, Any]:
        if not isinstance(request, dict):
            return {"request": request} if request else {}
        own, shared = split(request)
        unseen = {id(part): part for parts in shared.values() for part in parts if id(part) not in self._numbers}
        if not yamltext.is_writable([own, list(shared), *unseen.values()]):
            return {"request_json": jsontext.dump(request).decode()}
        new = dict(enumerate(unseen.values(), len(self._parts) + 1))
        self._numbers.update(zip(unseen, new, strict=True))
        self._parts += unseen.values()
        listed = FlowMap({name: self._reference(request[name]) for name in shared})
        return {"request": FlowMap(own)} | _present({"parts": listed, "new": new})

    def _reference(self, value: Any) -> int | str:
        return _ranges(self._numbers[id(part)] for part in value) if is_part_list(value) else self._numbers[id(value)]


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def _stored_scopes(scopes: Scopes) -> dict[str, Any]:
    uncounted = Flow(scope.name for scope in scopes if not scope.is_counted)
    return _present({"scopes": Flow(scope.name for scope in scopes), "uncounted": uncounted})


def _stored_body(exchange: Exchange) -> dict[str, Any]:
    body, packed = vectors.taken_out(exchange.body) if endpoints.is_embedding(exchange) else (exchange.body, [])
    return bodies.stored(body, exchange.headers) | _present({"vectors": packed})


def _ranges(numbers: Iterable[int]) -> str:
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return " ".join(f"{first}..{last}" for first, last in runs)


def _read(data: dict[str, Any]) -> Cassette:
    files.check_version(data["agentcost"], VERSION)
    entries = data.get("calls") or []
    if str(data.get("end")).lower() != f"{len(entries)} calls":
        raise InputError(f"the file is truncated or has lost entries: it should close with `end: {len(entries)} calls`")
    recorded_at, parts = _read_time(data["recorded_at"]), _Parts(entries)
    return Cassette(
        [_read_entry(entry, parts, recorded_at) for entry in entries],
        recorded_at,
        _read_rates(data["rates"]),
        [name for name in data["key_variables"] if name.isidentifier()],
        str(data["test"]),
        keys_read={str(name): url and str(url) for name, url in data.get("keys_read", {}).items()},
    )


def _read_time(text: str | None) -> datetime | None:
    if not text:
        return None
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def _read_rates(data: dict[Any, Any]) -> RateBook:
    return {str(key): (rates and checked_rates(rates)) or None for key, rates in data.items()}


class _Parts:
    def __init__(self, entries: list[dict[str, Any]]) -> None:
        numbered = {int(number): part for entry in entries for number, part in entry.get("new", {}).items()}
        self._parts = [numbered[number] for number in range(1, len(numbered) + 1)]
        self._references = 0

    def resolve(self, reference: int | str) -> Any:
        spans = (
            [(reference, reference)]
            if isinstance(reference, int)
            else [tuple(map(int, span.split(".."))) for span in reference.split()]
        )
        found: list[Any] = []
        for first, last in spans:
            self._references += last - first + 1
            if not 1 <= first <= last <= len(self._parts):
                raise InputError(f"a request refers to parts {first}..{last}, but the file holds {len(self._parts)}")
            if self._references > MAX_PART_REFERENCES:
                raise InputError(f"requests refer to more than the limit of {MAX_PART_REFERENCES:,} parts")
            found += self._parts[first - 1 : last]
        return found[0] if isinstance(reference, int) else found


def _read_entry(entry: dict[str, Any], parts: _Parts, recorded_at: datetime | None) -> Exchange:
    started, seconds = map(float, entry["time"]) if entry["time"] else (None, 0.0)
    given, output = map(int, entry["estimate"]) if "estimate" in entry else (0, 0)
    read, write, long_write = entry.get("warm", (0, 0, 0))
    headers = {name.lower(): str(value) for name, value in entry["headers"].items()}
    return Exchange(
        *foreign.checked_address(entry["method"], entry["url"]),
        _read_request(entry, parts),
        str(entry.get("digest", "")),
        int(entry["status"]),
        headers,
        _read_body(entry, headers),
        str(entry.get("error", "")),
        recorded_at,
        started,
        seconds or 0.0,
        (given, output) if "estimate" in entry else None,
        tuple(map(str, entry["volatile"])) if "volatile" in entry else None,
        {str(source): max(0, int(count)) for source, count in entry.get("counted", {}).items()},
        _read_request_headers(entry.get("request_headers")),
        int(entry["utc_offset"]) if "utc_offset" in entry else None,
        tuple(Scope(str(name), name not in entry.get("uncounted", ())) for name in entry.get("scopes", ())),
        (abs(int(read)), abs(int(write)), abs(int(long_write))) if "warm" in entry else None,
        outlasted_deadline=entry.get("outlasted_deadline") is True,
    )


def _read_body(entry: dict[str, Any], headers: dict[str, str]) -> bytes:
    body = bodies.read(entry, headers)
    return vectors.put_back(body, entry["vectors"]) if "vectors" in entry else body


def _read_request_headers(headers: dict[Any, Any] | None) -> dict[str, str] | None:
    return None if headers is None else {str(name): str(value) for name, value in headers.items()}


def _read_request(entry: dict[str, Any], parts: _Parts) -> dict[str, Any] | str | None:
    request: Any = jsontext.parse(entry["request_json"]) if "request_json" in entry else entry.get("request")
    if "parts" in entry:
        request = request | {name: parts.resolve(reference) for name, reference in entry["parts"].items()}
    return request if isinstance(request, dict | str) else None
