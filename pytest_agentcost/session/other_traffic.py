"""Replays the requests that are no model calls, such as a tool's."""

from collections import defaultdict
from collections.abc import Hashable
from functools import lru_cache
from urllib.parse import parse_qsl, urlsplit

from ..cassette.redaction import Redactor
from ..core import masks, volatile
from ..core.exchange import Exchange, is_local
from ..measure.log import CallLog
from ..providers import endpoints, registry
from . import background
from .local_servers import is_up
from .refusal import Refusal
from .request_changes import changes, listed
from .tool_answers import reaches_a_model

_STORED_INPUT_SLACK, _SMALL_STORED_INPUT = 1.1, 400  # in characters; growth within either is no more than drift allows
_CLOCK_ROUNDING = 1e-3  # recorded times are rounded
_MOST_COMPARED = 50


class OtherTraffic:
    def __init__(
        self, exchanges: list[Exchange], log: CallLog, redactor: Redactor, record_command: str, *, is_ours: bool
    ) -> None:
        self._log, self._recording = log, log.recording
        self._record_command = record_command
        self._is_ours = is_ours
        self._used: set[Exchange] = set()
        self._by_address: dict[Hashable, list[Exchange]] = defaultdict(list)
        self._by_resource: dict[Hashable, list[Exchange]] = defaultdict(list)
        for exchange in exchanges:
            url = redactor.url(exchange.url)
            self._by_address[_address(exchange.method, url)].append(exchange)
            self._by_resource[_resource(exchange.method, url)].append(exchange)

    def answer_to(self, today: Exchange) -> Exchange | None:
        """None for a request that should reach a server which the test itself runs."""
        found = self._find(today)
        if is_local(today.host) and self._is_the_tests_own(today, found):
            return None
        found = found or background.sign_in_answer(today.url)
        if found is None:
            raise Refusal(
                "unrecorded_request",
                f"{today.method} {today.url} is not in the cassette, and a replay sends nothing. "
                f"Record again ({self._record_command}), or let the host through with agentcost_ignore_hosts",
            )
        if change := self._change_beyond_replay(today, found):
            self._log.beyond_replay.append(change)
        self._used.add(found)
        return found

    def _find(self, today: Exchange) -> Exchange | None:
        same = [exchange for exchange in self._by_address.get(address(today), ()) if _sends_the_same(today, exchange)]
        if unused := next((exchange for exchange in same if exchange not in self._used), None):
            return unused
        alike = self._by_resource.get(_resource(today.method, today.url), [])
        unplayed = [exchange for exchange in alike if exchange not in self._used][:_MOST_COMPARED]
        closest = min(unplayed, key=lambda exchange: len(self._changes(today, exchange)), default=None)
        if closest and not self._changes(today, closest):
            return closest
        # A poll may come more often than it did, and then gets the last answer again.
        repeats = same or [exchange for exchange in alike[-_MOST_COMPARED:] if not self._changes(today, exchange)]
        return repeats[-1] if repeats else closest

    def _change_beyond_replay(self, today: Exchange, recorded: Exchange) -> str | None:
        if not self._is_ours and today.request and not recorded.request:  # its recorder left the body out
            return None
        what = f"{recorded.method} {_place(recorded.url)}"
        if registry.may_be_paid(today.method, today.url, today.request):
            return None if self._recording.is_unmetered(today.url) else _growth(what, today, recorded)
        found = [] if today.url == recorded.url and _sends_the_same(today, recorded) else self._changes(today, recorded)
        is_same_address = address(today) == address(recorded)
        if not found or (is_same_address and not reaches_a_model(recorded, self._recording, recorded.body)):
            return None
        return f"{what} asks for something else: {listed(found)}"

    def _changes(self, today: Exchange, recorded: Exchange) -> list[str]:
        return changes(today, recorded, self._recording.exchanges)

    def _is_the_tests_own(self, today: Exchange, recorded: Exchange | None) -> bool:
        """Whether a request to this machine should reach its server, instead of being replayed or refused."""
        if isinstance(today.request, dict) and "model" in today.request:
            return False
        if recorded:
            # If model calls happened inside it, the server runs the agent, and a recorded answer would skip them.
            return any(_encloses(recorded, call.exchange) for call in self._recording.calls) and is_up(today.url)
        if not self._is_ours:  # other recorders are often told to ignore localhost
            return True
        servers = {urlsplit(exchange.url).netloc for exchange in self._recording.exchanges}
        return urlsplit(today.url).netloc not in servers and is_up(today.url)


def _sends_the_same(today: Exchange, recorded: Exchange) -> bool:
    return recorded.request == today.request and recorded.may_have_sent(today.request_headers)


def address(exchange: Exchange) -> Hashable:
    return _address(exchange.method, exchange.url)


@lru_cache(maxsize=1024)
def _address(method: str, url: str) -> Hashable:
    """A local server's port changes from run to run, and the order of a query means nothing."""
    url = masks.without_sizes(url)
    return method, _place(url), tuple(sorted(parse_qsl(urlsplit(url).query, keep_blank_values=True)))


def _resource(method: str, url: str) -> Hashable:
    """The same for requests that differ only in their parameters, or in an id or a date in their path."""
    return method, volatile.neutral(_place(url))


def _place(url: str) -> str:
    parts = urlsplit(masks.without_sizes(url))
    host = "localhost" if is_local(parts.hostname or "") else parts.netloc.lower().removesuffix(":443")
    return host + (parts.path or "/")


def _growth(what: str, today: Exchange, recorded: Exchange) -> str | None:
    """Of a request that a provider charges for, but that is no step."""
    was, now = len(str(recorded.request)), len(str(today.request))
    if now <= max(_SMALL_STORED_INPUT, was * _STORED_INPUT_SLACK):
        return None
    verb = "leaves with" if endpoints.stores_input(today) else "sends to"
    return f"the input that {what} {verb} the provider has grown, from {was:,} to about {round(now, -2):,} characters"


def _encloses(outer: Exchange, inner: Exchange) -> bool:
    if outer.started is None or inner.started is None:
        return False
    ends_first = inner.started + inner.seconds <= outer.started + outer.seconds + _CLOCK_ROUNDING
    return outer.started < inner.started and ends_first
