"""Whether a request that is no model call, such as a tool's, asks for something else than it did when recorded."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from ..core import jsontext, masks, volatile
from ..core.exchange import Exchange, fingerprint
from .time_windows import keeps_pace

_ABSENT = object()
_FREE_NAME = re.compile(
    r"(^|[_.-])((request|trace|span|session|correlation|message|run|call|user)_?id|nonce|ts|_)$"
    r"|idempotency|signature|progress_?token|elapsed|duration_|latency|timeout|user.?agent|client_?info"
    r"|(^|[_-])(client|app|sdk|lib|library|cli)[_-]?version",
    re.IGNORECASE,
)
_SIZE_NAME = re.compile(
    r"max|limit|top_?[kn]|^\$?top$|^[kn]$|^num|count|size|per_?page|depth|^first$|^rows$|^take$|days", re.IGNORECASE
)
# Smaller is not less for these: a finer step gives more points.
_NO_SIZE_NAME = re.compile(r"window|bucket|interval|step|(^|_)bin|offset|skip|account|countr|discount", re.IGNORECASE)
_FLOOR_NAME = re.compile(r"(^|[_-])(?i:min(imum)?)(?![a-z])|Min(imum)?(?![a-z])")
_START_NAME = re.compile(r"since|after|from|start|begin|oldest|earliest|newer|(^|[\W_])gte?\b|min", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_SPAN = re.compile(r"(\d+)-(\d+)")
_FORM = re.compile(r"[\w.%\[\]-]+=\S*")
_SHOWN_CHARACTERS, _MOST_NAMED = 40, 3


def changes(today: Exchange, recorded: Exchange, answers: Sequence[Exchange]) -> list[str]:
    """Leaves out volatile values, credentials, and sizes that went down. `answers` are all that were recorded."""
    was, now = dict(_fields(recorded)), dict(_fields(today))
    if "jsonrpc" in now:  # whose id only numbers the requests
        was["id"] = now["id"] = None
    differing = ((name, was.get(name, _ABSENT), now.get(name, _ABSENT)) for name in was | now)
    return _header_changes(today, recorded) + [
        f"{name} went from {_shown(old)} to {_shown(new)}"
        for name, old, new in differing
        if old != new
        and (_names_another_thing(old, new, answers) or not _is_free(name.rpartition(".")[2], old, new, recorded))
    ]


def listed(found: list[str]) -> str:
    named, rest = ", ".join(found[:_MOST_NAMED]), found[_MOST_NAMED:]
    return f"{named} and {len(rest)} more ({fingerprint(volatile.neutral(' '.join(rest)))})" if rest else named


def _header_changes(today: Exchange, recorded: Exchange) -> list[str]:
    was, now = recorded.request_headers, today.request_headers
    if was is None or now is None:
        return []
    return [
        f"the header {name} went from {_shown(was.get(name, _ABSENT))} to {_shown(now.get(name, _ABSENT))}"
        for name in was | now
        if was.get(name) != now.get(name) and not (name == "range" and _is_no_longer(was.get(name), now.get(name)))
    ]


def _is_no_longer(old_range: str | None, new_range: str | None) -> bool:
    was, now = _SPAN.fullmatch(old_range or ""), _SPAN.fullmatch(new_range or "")
    return old_range is None or bool(was and now and int(now[2]) - int(now[1]) <= int(was[2]) - int(was[1]))


def _names_another_thing(old: Any, new: Any, answers: Sequence[Exchange]) -> bool:
    """An id that came from a recorded answer, such as a search result's, is no fresh one."""
    other_ids = set(volatile.ids_in(str(new))) - set(volatile.ids_in(str(old)))
    return any(value.encode() in answer.body for value in other_ids for answer in answers)


def _fields(exchange: Exchange) -> Iterator[tuple[str, Any]]:
    request: Any = exchange.request
    if isinstance(request, str):
        request = _by_name(request) if _FORM.fullmatch(request) else jsontext.parse(request) or request
    yield "the path", urlsplit(exchange.url).path
    yield from _leaves(_by_name(urlsplit(exchange.url).query), "")
    yield from _leaves(request, "" if isinstance(request, dict) else "the body")


def _by_name(query: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, value in sorted(parse_qsl(query, keep_blank_values=True)):
        values[name] = f"{values[name]},{value}" if name in values else value
    return values


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, f"{path}[{name}]" if isinstance(name, int) else f"{path}.{name}".lstrip("."))
    elif value is not None:
        yield path, value


def _is_free(name: str, old: Any, new: Any, recorded: Exchange) -> bool:
    was, now = masks.without_sizes(str(old)), masks.without_sizes(str(new))
    is_start = bool(_START_NAME.search(name))
    if masks.MASK in (was, now) or (_FREE_NAME.search(name) and not (is_start and name.endswith("_ts"))):
        return True
    if _ABSENT in (old, new):
        return False
    if (asks_for_less := _asks_for_less(name, was, now)) is not None:
        return asks_for_less
    return _is_volatile(was, now) and keeps_pace(was, now, recorded, is_start=is_start)


def _asks_for_less(name: str, was: str, now: str) -> bool | None:
    """None unless these are amounts, and the name says which way is less."""
    if not (_NUMBER.fullmatch(was) and _NUMBER.fullmatch(now)) or _NO_SIZE_NAME.search(name):
        return None
    if _FLOOR_NAME.search(name):
        return None if volatile.ids_in(now) else float(now) >= float(was)  # a long number may be a time
    if _SIZE_NAME.search(name) and was.isdigit() and now.isdigit():
        return 0 < int(now) <= int(was)  # 0 often means no limit
    return None


def _is_volatile(was: str, now: str) -> bool:
    return was == now or volatile.neutral(was) == volatile.neutral(now)


def _shown(value: Any) -> str:
    if value is _ABSENT:
        return "nothing"
    text = masks.without_sizes(jsontext.dump(value).decode())
    if len(text) <= _SHOWN_CHARACTERS:
        return text
    return f"{text[:_SHOWN_CHARACTERS]}… ({len(text):,} characters, {fingerprint(volatile.neutral(text))})"
