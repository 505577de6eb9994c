"""One HTTP request with its response."""

import ipaddress
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import xxhash

from .scopes import Scopes

_BEFORE_SENDING = ("ConnectError", "ConnectTimeout", "PoolTimeout", "ProxyError", "UnsupportedProtocol", "Refused")
LEFT_OPEN = "ClosedByClient"  # the error of a streamed reply that its client stopped reading
_FINGERPRINT_DIGITS = 4
CANCELLATIONS = ("CancelledError", "Cancelled")
_READ_TIMEOUTS = ("ReadTimeout", "TimeoutError")
_WAIT_STRETCH, _WAIT_SLACK = 1.5, 2.0  # room for a slower machine, as a factor and in seconds


@dataclass(slots=True, eq=False)
class Exchange:
    method: str
    url: str
    request: dict[str, Any] | str | None = None  # a JSON object, other text, or nothing worth keeping
    digest: str = ""  # of the request's bytes: recognises it again without parsing
    status: int = 0  # 0 when no response came
    headers: dict[str, str] = field(default_factory=dict)  # the response's, in lower case
    body: bytes = b""  # decompressed
    error: str = ""  # the exception that broke the exchange off
    date: datetime | None = None
    started: float | None = None  # seconds into the recording
    seconds: float = 0.0
    estimate: tuple[int, int] | None = None  # input and output tokens, kept when the reply has no usage
    # The values in a model call's tools and instructions that differ from run to run. None if nobody looked.
    volatile: tuple[str, ...] | None = None
    counted: dict[str, int] | None = None  # an opening request's tokens of text by source, where a cache needs them
    request_headers: dict[str, str] | None = None  # the few that move a bill. None if the recording does not say
    utc_offset: int | None = None  # the recording machine's, in seconds, for a tool's request that shows a time
    scopes: Scopes = ()  # those that it was recorded in
    # Cache read, write and long write, for a call that met a cold cache only because those before it were replayed.
    warm: tuple[int, int, int] | None = None
    outlasted_deadline: bool = False  # the test stopped waiting for some work while this was under way

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def was_never_sent(self) -> bool:
        return not self.status and self.error in _BEFORE_SENDING

    @property
    def ended(self) -> float:
        return (self.started or 0) + self.seconds

    @property
    def was_cancelled(self) -> bool:
        return self.error in CANCELLATIONS

    @property
    def timed_out(self) -> bool:
        """Whether its client's read timeout broke it off."""
        return self.error in _READ_TIMEOUTS

    @property
    def is_subscription(self) -> bool:
        """An event stream that is listened to for as long as its client runs."""
        return self.method == "GET" and "event-stream" in self.headers.get("content-type", "")

    @property
    def longest_wait(self) -> float:
        """For a client to give up on it again. Its deadline may have covered earlier calls, which now take no time."""
        return self.ended * _WAIT_STRETCH + _WAIT_SLACK

    @property
    def longest_like_timeout(self) -> float:
        """A read timeout beyond this is not the one that it ran into."""
        return self.seconds * _WAIT_STRETCH + _WAIT_SLACK

    @property
    def time_to_cancel(self) -> float:
        """If its client cancelled it: how long a replay leaves it unanswered, for the client to do so again."""
        return self.longest_wait if self.was_cancelled else 0.0

    def may_have_sent(self, headers: dict[str, str] | None) -> bool:
        return self.request_headers is None or self.request_headers == headers

    @property
    def host(self) -> str:
        return host_of(self.url)


def digest_of(body: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(body)


def fingerprint(text: str) -> str:
    """Tells apart what a message does not show. Too short to confirm a guess, or to be taken for a volatile id."""
    return f"#{digest_of(text.encode(errors='replace'))[:_FINGERPRINT_DIGITS]}"


@lru_cache(maxsize=1024)
def host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


@lru_cache(maxsize=1024)
def is_local(host: str) -> bool:
    if host in ("", "localhost") or host.endswith(".localhost"):
        return True
    try:
        address = ipaddress.ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return False
    return address.is_loopback or address.is_unspecified
