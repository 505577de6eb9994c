"""A process that a wider fixture starts, such as an agent server, makes its model calls later, in the tests."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial

import pytest

from ..core.errors import InputError
from ..intercept import children, door
from ..intercept.handler import Handler
from ..providers import credentials
from . import naming
from .budget import marked_on
from .marker import is_metered

_HEAD_BYTES = 4096
_KEY_VARIABLES = re.compile(rb"^key_variables: \[([^\]]*)\]", re.MULTILINE)


@contextmanager
def prepared(fixture: str, users: list[pytest.Item], *, is_watched: bool, may_spend: bool) -> Iterator[None]:
    """For the metered `users`, even if the fixture itself is not watched, as when an unmetered test came first."""
    with ExitStack() as stack:
        if users and not is_watched:
            stack.enter_context(door.install(Handler(), Handler(), shares_threads=True))
        if users and not may_spend:
            stack.enter_context(children.with_placeholders(cache(partial(_wanted, fixture, users))))
        yield


def _wanted(fixture: str, users: list[pytest.Item]) -> children.Placeholders:
    used = {name for user in users for name in _keys_used_by(user)} & credentials.ALL_KEYS
    others = (item for item in users[0].session.items if not is_metered(item))
    return children.Placeholders(
        # The fixture may really need AWS, and Bedrock is not relayed.
        names=(used or credentials.PROVIDER_KEYS.keys()) - set(credentials.SIGNING_KEYS),
        hide_real_keys=not any(fixture in getattr(item, "fixturenames", ()) for item in others),
    )


def _keys_used_by(test: pytest.Item) -> list[str]:
    """Read from the head alone, as a session fixture may serve thousands of tests."""
    with suppress(OSError, InputError), naming.cassette_path(test, marked_on(test).cassette).open("rb") as file:
        if found := _KEY_VARIABLES.search(file.read(_HEAD_BYTES)):
            return re.findall(r"\w+", found[1].decode(errors="replace"))
    return []
