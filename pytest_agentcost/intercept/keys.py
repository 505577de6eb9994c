"""Stands placeholders in for provider keys, so that a replay needs none and can spend with none."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from contextlib import ExitStack, contextmanager
from functools import partial
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from ..core.masks import PLACEHOLDER
from ..providers import credentials
from . import callers
from .patching import Patches

_NAMED_PLACEHOLDER = re.compile(rf"{PLACEHOLDER}-(\w+)")
_ENVIRONMENT_CODE = ("os", "collections", "_collections_abc")
_SINGLE_READS = ("get", "getenv", "__contains__")
_OUR_SIDE = ("_pytest", "unittest", "pytest_agentcost")
_withheld: dict[str, str] = {}


class Lookup(NamedTuple):
    """A read of one environment variable."""

    name: str
    frame: FrameType
    is_subscript: bool

    @property
    def would_crash(self) -> bool:
        """With no key. `skipif(not os.getenv(name))` would not, so live tests stay skipped."""
        package = callers.package_of(self.frame)
        return package in credentials.INSISTENT_PACKAGES or (self.is_subscript and package not in _OUR_SIDE)

    @property
    def is_expected_to_fail(self) -> bool:
        return any(map(callers.expects_failure, callers.users_frames(self.frame)))


def placeholder(name: str) -> str:
    return f"{PLACEHOLDER}-{name}"


def were_withheld() -> bool:
    """Whether a client that outlives a replayed test may hold a placeholder for a key that there really is."""
    return bool(_withheld)


def forget_withheld() -> None:
    _withheld.clear()


def restored(text: str) -> str:
    """With the real key for each placeholder, unless a replay is withholding it just now."""
    return _NAMED_PLACEHOLDER.sub(lambda found: os.environ.get(found[1], found[0]), text)


def missing_key_in(texts: Iterable[str]) -> str | None:
    return next((found[1] for text in texts if (found := _NAMED_PLACEHOLDER.search(text))), None)


@contextmanager
def replaced(wanted: Mapping[str, str | None], *, withholds: bool = True) -> Iterator[None]:
    """An unset `wanted` variable gets its value, or a placeholder. If it `withholds`, so do keys that are set."""
    environment, patches = os.environ, Patches()
    with ExitStack() as stack:
        for name in [name for name in credentials.ALL_KEYS if withholds and name in environment]:
            _withheld[name] = environment[name]
            stack.callback(environment.__setitem__, name, environment[name])
            environment[name] = placeholder(name)
        supplied = {name: value or placeholder(name) for name, value in wanted.items() if name not in environment}
        environment.update(supplied)
        stack.callback(_take_back, environment, supplied)
        stack.callback(patches.undo)
        patches.on_import("anthropic", lambda sdk: _accept_no_key(patches, sdk))
        stack.enter_context(_intercepted(partial(_seen_through, supplied), {*supplied, *_withheld}.__contains__))
        yield


@contextmanager
def lent(may_lend: Callable[[Lookup], bool]) -> Iterator[None]:
    """A provider key that is not set reads as a placeholder, where its absence would crash the reader."""

    def value_for(lookup: Lookup, value: str | None) -> str | None:
        is_wanted = value is None and lookup.would_crash and may_lend(lookup)
        return placeholder(lookup.name) if is_wanted else value

    with _intercepted(value_for, credentials.PROVIDER_KEYS.__contains__):
        yield


@contextmanager
def watched(found: Callable[[str, str], None]) -> Iterator[None]:
    """Tells of each variable that is read by name, and is set."""

    def value_for(lookup: Lookup, value: str | None) -> str | None:
        if value and callers.package_of(lookup.frame) not in _OUR_SIDE:
            found(lookup.name, value)
        return value

    with _intercepted(value_for, lambda name: True):
        yield


@contextmanager
def _intercepted(
    value_for: Callable[[Lookup, str | None], str | None],
    concerns: Callable[[str], bool],
) -> Iterator[None]:
    def intercepting(read: Callable[[Any, str], str]) -> Callable[[Any, str], str]:
        def getitem(environment: Any, name: str) -> str:
            lookup = _lookup(name) if is_on and isinstance(name, str) and concerns(name) else None
            if lookup is None:
                return read(environment, name)
            try:
                value = value_for(lookup, read(environment, name))
            except KeyError:
                value = value_for(lookup, None)
            if value is None:
                raise KeyError(name)
            return value

        return getitem

    is_on, patches = True, Patches()
    patches.wrap(os._Environ, "__getitem__", intercepting)
    try:
        yield
    finally:
        is_on = False
        patches.undo()


def _lookup(name: str) -> Lookup | None:
    """None if the whole environment is being read through."""
    is_subscript = True
    for frame in callers.frames(sys._getframe(2)):
        if callers.package_of(frame) in _ENVIRONMENT_CODE:
            if frame.f_code.co_name not in _SINGLE_READS:
                return None
            is_subscript = False
        elif frame.f_code.co_name != "getitem" or frame.f_globals is not globals():
            return Lookup(name, frame, is_subscript)
    return None


def _seen_through(supplied: Mapping[str, str], lookup: Lookup, value: str | None) -> str | None:
    """Two readers are told the truth, as what they make may be kept for a later test that is live."""
    package = callers.package_of(lookup.frame)
    if package == "dotenv" and value == supplied.get(lookup.name):  # or it would leave our stand-in in place
        return None
    is_signer = package in credentials.SIGNING_PACKAGES and lookup.name in credentials.SIGNING_KEYS
    return _withheld.get(lookup.name, value) if is_signer and value == placeholder(lookup.name) else value


def _take_back(environment: MutableMapping[str, str], supplied: Mapping[str, str]) -> None:
    for name, value in supplied.items():
        if environment.get(name) == value:
            del environment[name]


def _accept_no_key(patches: Patches, sdk: ModuleType) -> None:
    """A client built before the test has no key, and this SDK checks for one at each call."""
    for client in (sdk.Anthropic, sdk.AsyncAnthropic):
        if hasattr(client, "_validate_headers"):
            patches.wrap(client, "_validate_headers", lambda _: lambda *args, **kwargs: None)
