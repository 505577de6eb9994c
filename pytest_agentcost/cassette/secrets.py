"""Learns secrets from the environment and from requests, and masks them and their like in text."""

import base64
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from urllib.parse import quote, quote_plus, unquote, unquote_plus, urlsplit

from ..core import masks
from ..core.masks import ANY_MASK, PLACEHOLDER
from .secret_names import Kind, kind_of
from .secret_settings import Span, setting_spans
from .secret_shapes import URL_PARAMETERS, shape_spans
from .secret_values import (
    is_distinctive,
    is_key_like,
    is_secret_value_of,
    looks_random,
    without_scheme,
)

_PARAMETER = re.compile(r"(?:^|[?&])([\w.%-]+)=([^&#\s]+)")
_SECRET_PARAMETER = re.compile(URL_PARAMETERS, re.IGNORECASE)
# Knowing such a URL is all that it takes to use it.
_SECRET_URL = re.compile(r"hook|(?<![a-z])(?:rpc|mcp|ping|dsn|secret|private|signed)(?![a-z])", re.IGNORECASE)
_DUMMY_KEY = re.compile(r"[a-z]{1,7}-[a-z]{1,7}")  # as local servers ask for: lm-studio, not-needed
_SHORTEST_COOKIE = 16  # shorter ones are preferences
_RECURRING_TEXT = 40  # roles, types and names are shorter than this, and come round again and again


def is_secret_variable(name: str, value: str) -> bool:
    """Whether an environment variable is a secret or, like a webhook URL or a connection string, holds one."""
    return bool(_secrets_in_variable(name, value))


def secrets_in(environment: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(secret for variable in environment.items() for secret in _secrets_in_variable(*variable))


class Secrets:
    def __init__(self, patterns: Iterable[re.Pattern[str]] = (), size_from: int = masks.SIZE_STORED_FROM) -> None:
        """The mask of a secret of `size_from` characters or more gives its size."""
        self.mask_for = partial(masks.mask_for, size_from=size_from)
        self.values: set[str] = set()  # each in every spelling that it may travel in
        self.variables_used: set[str] = set()  # those whose value a request gave as its credential
        self._patterns = list(patterns)
        self._key_variables: dict[str, str] = {}
        self._variables_seen: set[tuple[str, str]] = set()
        self._harmless: set[tuple[str, int]] = set()

    def learn(self, value: str) -> None:
        """Short values and plain words are left alone: masking "postgres" everywhere would rewrite the answers."""
        value = value.strip()
        if value not in self.values and is_distinctive(value):
            self.values |= _spellings(value)

    def learn_environment(self, of_a_child: Iterable[str] = ()) -> None:
        for secret in of_a_child:
            self.learn(secret)
        for name in list(os.environ):
            try:
                variable = name, str(os.environ[name])
            except KeyError:  # another thread has just removed it
                continue
            if variable not in self._variables_seen:
                self._variables_seen.add(variable)
                self._learn_variable(*variable)

    def learn_request(self, url: str, headers: Mapping[str, str]) -> None:
        given = {(name, found) for name, value in headers.items() for found in _credentials_in_header(name, value)}
        for name, value in given:
            if is_secret_value_of(name, value) and not _DUMMY_KEY.fullmatch(value):
                self.learn(value)
        in_url = set(_credentials_in_url(url))
        for value in in_url:
            self.learn(value)
        used = in_url | {value for _, value in given}
        self.variables_used.update(name for name, value in self._key_variables.items() if value in used)

    def learn_from_data(self, value: str) -> None:
        """For a secret known only by its place in some data. The model may repeat it where nothing names it."""
        if "\\" in value:  # it may be escaped, and half of an escape must not be masked elsewhere
            return
        if looks_random(value) or (re.search("[0-9]", value) and re.search("[^a-z0-9_-]", value)):
            self.learn(value)

    def spans(self, text: str, *, known_only: bool = False, fragment: bool = False) -> list[Span]:
        """A `fragment` is cut from a longer text, so what looks like a setting in it may be half of something else."""
        found = [] if known_only else self._guessed_spans(text, fragment)
        for value in self.values:
            if value in text:
                found += (match.span() for match in re.finditer(re.escape(value), text))
        return _unmasked(text, found)

    def masked(self, text: str, *, known_only: bool = False, fragment: bool = False) -> str:
        if (text, len(self.values)) in self._harmless:
            return text
        if spans := self.spans(text, known_only=known_only, fragment=fragment):
            return mask([text], spans, self.mask_for)[0]
        if len(text) < _RECURRING_TEXT and not (known_only or fragment):
            self._harmless.add((text, len(self.values)))
        return text

    def masked_query(self, text: str, *, keep: int = 0) -> str:
        """For a URL or a form, where a parameter's name is enough. The first `keep` characters stay as they are."""
        spans = self.spans(text) + _unmasked(text, [match.span(2) for match in _secret_parameters(text)])
        return mask([text], [span for span in spans if span[0] >= keep], self.mask_for)[0]

    def _guessed_spans(self, text: str, fragment: bool) -> list[Span]:
        found = [] if fragment else list(setting_spans(text))
        for start, end in found:
            self.learn_from_data(text[start:end])
        found += shape_spans(text)
        return found + [
            match.span(pattern.groups > 0) for pattern in self._patterns for match in pattern.finditer(text)
        ]

    def _learn_variable(self, name: str, value: str) -> None:
        found = _secrets_in_variable(name, value)
        for secret in found:
            self.learn(secret)
        if found or kind_of(name) in (Kind.CREDENTIAL, Kind.PASSWORD):  # even a dummy key has to be there on replay
            self._key_variables[name] = value


def masking(patterns: Iterable[re.Pattern[str]]) -> Callable[[str], str]:
    """For text that is to be shown. Another recorder's has not been masked."""
    secrets = Secrets(patterns)
    secrets.learn_environment()
    return secrets.masked


def _unmasked(text: str, spans: list[Span]) -> list[Span]:
    return [(start, end) for start, end in spans if start < end and not ANY_MASK.fullmatch(text, start, end)]


def _spellings(value: str) -> set[str]:
    raw = value.encode(errors="replace")
    escaped = {json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]}
    twice_escaped = {json.dumps(spelling, ensure_ascii=False)[1:-1] for spelling in escaped}
    return {
        value,
        repr(value)[1:-1],
        json.dumps(repr(value)[1:-1])[1:-1],
        quote(raw, safe=""),
        quote_plus(raw),
        base64.b64encode(raw).decode(),
        *escaped,
        *twice_escaped,
    }


@lru_cache(maxsize=1024)
def _secrets_in_variable(name: str, value: str) -> tuple[str, ...]:
    """The whole value and its secret parts, or nothing."""
    value = value.strip()
    if name == "PYTEST_CURRENT_TEST":  # a test's parameters can look like anything
        return ()
    parts = [value[start:end] for start, end in (*setting_spans(value), *shape_spans(value))]
    if "://" in value:
        parts += [*_credentials_in_url(value), *_secret_path(name, value)]
    parts = [part for part in parts if is_distinctive(part)]
    if parts or value.startswith(PLACEHOLDER) or is_secret_value_of(name, value):
        return value, without_scheme(value), *parts
    return ()


def _secret_path(name: str, url: str) -> list[str]:
    path = re.sub(r"^.*?://[^/]*/?|[?#].*", "", url)
    keys = [segment for segment in path.split("/") if is_key_like(segment)]
    return [path, *keys] if keys and _SECRET_URL.search(f"{name} {url}") else []


def _credentials_in_url(url: str) -> Iterator[str]:
    with suppress(ValueError):
        if password := urlsplit(url).password:
            yield from (password, unquote(password))
    for match in _secret_parameters(url):
        value = unquote_plus(match[2])
        if is_key_like(value) or kind_of(match[1]) in (Kind.CREDENTIAL, Kind.PASSWORD):
            yield value


def _secret_parameters(text: str) -> Iterator[re.Match[str]]:
    for match in _PARAMETER.finditer(text):
        if _SECRET_PARAMETER.fullmatch(match[1]) or kind_of(match[1]) in (Kind.CREDENTIAL, Kind.PASSWORD):
            yield match


def _credentials_in_header(name: str, value: str) -> list[str]:
    if name == "cookie":
        cookies = (pair.partition("=")[2] for pair in value.split(";"))
        return [cookie for cookie in cookies if len(cookie) >= _SHORTEST_COOKIE]
    if kind_of(name) is Kind.ORDINARY:
        return []
    scheme, _, rest = value.partition(" ")
    # An AWS signature changes with each request; the key id in it is what lasts.
    found = re.findall(r"Credential=([\w-]+)", rest) or [rest or value]
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = base64.b64decode(rest).decode().partition(":")
            found.append(password or user)
    return found


def mask(pieces: Sequence[str], spans: list[Span], mask_for: Callable[[str], str]) -> list[str]:
    """`spans` are places in the joined pieces. A split secret is masked in its first piece and cut from the rest."""
    merged: list[list[int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1][1] = max(end, merged[-1][1])
        else:
            merged.append([start, end])
    return list(_masked_pieces(pieces, merged[::-1], mask_for))


def _masked_pieces(
    pieces: Sequence[str], spans_last_first: list[list[int]], mask_for: Callable[[str], str]
) -> Iterator[str]:
    whole, offset = "".join(pieces), 0
    for piece in pieces:
        kept, at, limit = [], 0, offset + len(piece)
        while spans_last_first and spans_last_first[-1][0] < limit:
            start, end = spans_last_first[-1]
            kept += [piece[at : start - offset], mask_for(whole[start:end])] if start >= offset else []
            at = end - offset
            if end > limit:
                break
            spans_last_first.pop()
        yield "".join(kept) + piece[at:]
        offset = limit
