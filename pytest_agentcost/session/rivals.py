"""Finds the recorded model calls that raced one another, as a hedge or a fallback does."""

from collections import defaultdict
from collections.abc import Iterator

from ..core.exchange import Exchange
from ..measure.call import Call
from ..measure.conversations import conversation_keys

_REACTION_SECONDS = 0.25  # from a winner's reply to the loser's cancellation


def rivals(calls: list[Call]) -> dict[Exchange, list[Exchange]]:
    """For each answered call: those under way with it that asked the same, or were cancelled by the time it ended."""
    concurrent = list(dict.fromkeys(_concurrent(calls)))
    cancelled = [call.exchange for call in concurrent if call.exchange.was_cancelled]
    by_question: dict[object, list[Exchange]] = defaultdict(list)
    for call in concurrent:
        by_question[conversation_keys(call.prompt) or call].append(call.exchange)
    return {
        exchange: found
        for alike in by_question.values()
        for exchange in alike
        if exchange.ok and not exchange.was_cancelled and (found := _rivals_of(exchange, alike, cancelled))
    }


def _rivals_of(exchange: Exchange, alike: list[Exchange], cancelled: list[Exchange]) -> list[Exchange]:
    losers = [other for other in cancelled if other.ended <= exchange.ended + _REACTION_SECONDS]
    return [other for other in (*alike, *losers) if other is not exchange and _overlap(exchange, other)]


def _concurrent(calls: list[Call]) -> Iterator[Call]:
    """Only these need their requests read."""
    last_to_end = None
    for call in sorted(calls, key=lambda call: call.exchange.started or 0):
        if last_to_end and _overlap(last_to_end.exchange, call.exchange):
            yield from (last_to_end, call)
        if last_to_end is None or call.exchange.ended > last_to_end.exchange.ended:
            last_to_end = call


def _overlap(one: Exchange, other: Exchange) -> bool:
    return (one.started or 0) < other.ended and (other.started or 0) < one.ended
