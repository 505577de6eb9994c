"""The call log of a test whose own recorder was in charge, made from what that recorder played and recorded."""

from ..cassette import foreign
from ..core.exchange import Exchange
from ..intercept.recorders import Entry, Recorders
from ..measure.call import Call
from ..measure.embedding import Embedding
from ..measure.log import CallLog
from ..measure.transcript import Transcript
from ..pricing.prices import Prices
from ..providers import registry
from ..providers.reader import Reader
from .matching import Matcher
from .pacing import Pacing
from .volatility import Volatility


def watched_log(recorders: Recorders, prices: Prices, unmetered: tuple[str, ...], volatility: Volatility) -> CallLog:
    """The recording has one exchange for each request: a call that the test never makes is no part of it."""
    plays, reader = recorders.plays(), Reader()
    recorded = _read([_with_address(play.recorded, play.url) for play in plays])
    sent = _read([_with_address({"request": play.sent, "response": {"status": 200}}, play.url) for play in plays])
    if not all(map(_is_identical, sent, recorded)):
        unplayed = _read([_with_address(entry, plays[0].url) for entry in recorders.unplayed()])
        recorded = _paired(sent, recorded, Transcript([*recorded, *unplayed], reader, unmetered=unmetered))
    recording = Transcript(recorded, reader, unmetered=unmetered)
    log = CallLog(prices, recording, dict.fromkeys(recorded), _read(recorders.newly_recorded()))
    log.beyond_replay += _refused_calls(recorders, recording)
    calls, pacing = (
        {call.exchange: call for call in recording.calls},
        Pacing(recording, volatility, may_hold_replies=False),
    )
    for play, today, exchange in zip(plays, sent, recorded, strict=True):
        if (call := calls.get(exchange)) and call.prompt and not _is_identical(today, exchange):
            log.replayed[exchange] = _todays_call(today, call, pacing, play.sent_at)
        elif (embedding := recording.embeddings.get(exchange)) and (batch := recording.batch(today)):
            log.replayed.pop(exchange, None)
            log.embedded.append(embedding if batch == embedding.batch else Embedding(today, batch, embedding))
    return log


def _read(entries: list[Entry]) -> list[Exchange]:
    return foreign.read({"interactions": entries})


def _with_address(entry: Entry, url: str) -> Entry:
    """Some suites store no URL. The query is left out, as that is where their secrets are."""
    request = entry["request"]
    return entry if "://" in request["uri"] else entry | {"request": request | {"uri": url.partition("?")[0]}}


def _paired(sent: list[Exchange], played: list[Exchange], cassette: Transcript) -> list[Exchange]:
    """Recorders answer in order of arrival, often with another request's reply. Each call is measured from its own."""
    calls, matcher = {call.exchange: call for call in cassette.calls}, Matcher(cassette, cassette.calls)
    steps = {at: calls[exchange] for at, exchange in enumerate(played) if exchange in calls}
    own: dict[int, Call] = {}
    # Those that were recorded as they are go first, so that no changed one takes their place.
    unchanged = [at for at in steps if any(sent[at].request == call.exchange.request for call in cassette.calls)]
    for at in dict.fromkeys([*unchanged, *steps]):
        prompt = cassette.reader.prompt(steps[at].route, sent[at].request)
        if call := matcher.closest(prompt, steps[at].route) if prompt else None:
            matcher.take(own.setdefault(at, call))
    taken = set(own.values())
    left = (call for call in steps.values() if call not in taken)
    own |= {at: next(left) for at in steps if at not in own}
    return [own[at].exchange if at in own else exchange for at, exchange in enumerate(played)]


def _refused_calls(recorders: Recorders, recording: Transcript) -> list[str]:
    """The test may have swallowed the error."""
    urls = [url for method, url in recorders.refused if registry.route(method, url) and not recording.is_unmetered(url)]
    return [f"a model call to {registry.endpoint_of(url)} is not in the cassette" for url in urls]


def _is_identical(today: Exchange, recorded: Exchange) -> bool:
    """A recorder that stores parsed JSON leaves no bytes to compare."""
    has_bytes = today.digest and recorded.digest
    return today.url == recorded.url and (
        today.digest == recorded.digest if has_bytes else today.request == recorded.request
    )


def _todays_call(today: Exchange, recorded: Call, pacing: Pacing, sent_at: float) -> Call | None:
    route = registry.model_route(today) or recorded.route
    prompt = recorded.reader.prompt(route, today.request)
    return pacing.todays_call(today, route, prompt, recorded, sent_at)[0] if prompt else None
