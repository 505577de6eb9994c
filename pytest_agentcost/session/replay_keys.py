"""The credentials that a replay stands in for."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..cassette.format import Cassette
from ..intercept import google_login, keys
from ..measure.transcript import Transcript
from ..providers import credentials


@contextmanager
def stood_in(cassette: Cassette, recording: Transcript, *, may_go_live: bool) -> Iterator[None]:
    needed = _needed(cassette, recording)
    project = credentials.google_project(exchange.url for exchange in recording.exchanges)
    supplied = dict.fromkeys(needed) | cassette.keys_read

    def may_lend(lookup: keys.Lookup) -> bool:
        """To a client that the recording never used. A key that the test has removed itself stays missing."""
        is_for_vertex = project and lookup.name in credentials.GOOGLE_KEYS
        return not (lookup.name in supplied or is_for_vertex or lookup.is_expected_to_fail)

    with (
        keys.replaced(supplied, withholds=not may_go_live),
        keys.lent(may_lend),
        google_login.stood_in(project, lambda _: not may_go_live),
    ):
        yield


def _needed(cassette: Cassette, recording: Transcript) -> list[str]:
    """As few as will do, since an agent may choose its provider by which keys it finds."""
    used, calls = cassette.key_variables, recording.calls
    if any(name in credentials.PROVIDER_KEYS for name in used):
        return credentials.with_signing_keys(used)
    if not calls:
        return list(credentials.PROVIDER_KEYS)
    keyed = [call for call in calls if not credentials.google_project([call.exchange.url])]
    by_format = [name for call in keyed for name in call.route.adapter.key_variables]
    return [*used, *credentials.keys_for(call.exchange.url for call in keyed), *by_format]
