"""What a run sent, as its session saw it: all that measuring needs."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field, replace

from ..core.exchange import Exchange
from ..core.scopes import Scopes
from ..pricing.prices import Prices
from .call import Call
from .embedding import Embedding
from .ordering import in_stable_order
from .transcript import Transcript

_SHARED = ("prices", "recording", "run")  # with a copy


@dataclass
class CallLog:
    prices: Prices
    recording: Transcript  # empty if nothing is replayed
    # Each recorded exchange that was played, with today's call where that is not byte for byte the recorded one.
    replayed: dict[Exchange, Call | None] = field(default_factory=dict)
    forwarded: list[Exchange] = field(default_factory=list)  # masked, so that their replay gives the same figures
    beyond_replay: list[str] = field(default_factory=list)  # what the replayer saw that no recorded answer fits
    embedded: list[Embedding] = field(default_factory=list)  # replayed embedding requests that have changed
    scopes: dict[Exchange, Scopes] = field(default_factory=dict)  # today's, for what was replayed
    unrecorded: list[Call] = field(default_factory=list)  # refused, for want of a reply
    run: object = field(default_factory=object)  # the same for the two logs of a run that both replays and records

    @classmethod
    def as_recorded(cls, recording: Transcript, prices: Prices) -> "CallLog":
        return cls(prices, recording, dict.fromkeys(recording.exchanges))

    def __len__(self) -> int:
        return (
            len(self.replayed)
            + len(self.forwarded)
            + len(self.beyond_replay)
            + len(self.embedded)
            + len(self.unrecorded)
        )

    def copy(self) -> "CallLog":
        return replace(self, **{name: copy(value) for name, value in vars(self).items() if name not in _SHARED})

    def scopes_of(self, exchange: Exchange) -> Scopes:
        return self.scopes.get(exchange, exchange.scopes)

    def billed(self) -> Transcript:
        """Every exchange that has a real bill, in the order of its steps."""
        if not self.forwarded:
            return self.recording
        by_start = sorted(self.forwarded, key=lambda exchange: exchange.started or 0)
        transcript = self._with(by_start)
        ordered = in_stable_order(by_start, transcript)
        return transcript if ordered == by_start else self._with(ordered)

    def _with(self, forwarded: Iterable[Exchange]) -> Transcript:
        recording = self.recording
        return Transcript([*recording.exchanges, *forwarded], recording.reader, unmetered=recording.unmetered)
