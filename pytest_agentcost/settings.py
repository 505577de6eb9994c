"""The user's `agentcost_*` config, checked, from whichever kind of file it came."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatch
from typing import Any

from .config_keys import DEFAULT_CASSETTE_DIR, KEYS, PREFIX
from .core.errors import InputError
from .gate import limits as limit_table
from .pricing.prices import CustomPrices

# What the marker and the config both take.
BUDGET_OPTIONS = limit_table.ACCEPTED | {"runs_per_month": limit_table.AMOUNT}
_OF_THE_WHOLE_RUN = {"max_suite_drift": limit_table.ACCEPTED["max_drift"], "max_spend": limit_table.AMOUNT}
_KEYWORDS = {
    "none": None,
    "null": None,
    "true": True,
    "yes": True,
    "on": True,
    "false": False,
    "no": False,
    "off": False,
}
_TOOL_COUNT = r"""["']?([\w.-]+)["']?\s*[=:]\s*([\d_]+)"""  # search=3, or "search": 3
_TOOL_COUNTS = rf"[\s{{]*(?:{_TOOL_COUNT}\b[\s,]*)+}}?\s*"


@dataclass(frozen=True)
class Settings:
    budget: dict[str, Any] = field(default_factory=dict)
    cassette_dir: str = DEFAULT_CASSETTE_DIR
    meter_vcr_tests: bool = False
    prices: CustomPrices = field(default_factory=CustomPrices)
    ignore_hosts: tuple[str, ...] = ()
    unmetered_urls: tuple[str, ...] = ()
    redact: tuple[re.Pattern[str], ...] = ()
    max_suite_drift: float | None = None
    max_spend: float | None = None

    @classmethod
    def parse(cls, config: Mapping[str, Any]) -> "Settings":
        """Values are native where the file is TOML, and text where it is ini."""
        given = _own_keys(config)
        _refuse_unknown(given)
        return cls(
            budget=_checked(given, BUDGET_OPTIONS),
            cassette_dir=str(given.get("cassette_dir") or DEFAULT_CASSETTE_DIR),
            meter_vcr_tests=_switch("meter_vcr_tests", given.get("meter_vcr_tests", False)),
            prices=_prices(given.get("prices", {})),
            ignore_hosts=_hosts(given.get("ignore_hosts")),
            unmetered_urls=_words(given.get("unmetered_urls")),
            redact=tuple(map(_pattern, _lines(given.get("redact")))),
            **_checked(given, _OF_THE_WHOLE_RUN),
        )

    def ignores(self, host: str) -> bool:
        return any(fnmatch(host.lower(), pattern) for pattern in self.ignore_hosts)


def _own_keys(config: Mapping[str, Any]) -> dict[str, Any]:
    """Our part of the config, without the prefix."""
    return {key.lower().removeprefix(PREFIX): value for key, value in config.items() if key.lower().startswith(PREFIX)}


def _refuse_unknown(given: dict[str, Any]) -> None:
    known = [*BUDGET_OPTIONS, *KEYS]
    for name in given.keys() - known:
        matches = get_close_matches(name, known, 1)
        guess = f" Did you mean {PREFIX}{matches[0]}?" if matches else ""
        accepted = ", ".join(dict.fromkeys(known))
        raise InputError(f"unknown setting {PREFIX}{name}.{guess} Accepted after {PREFIX}: {accepted}")


def _checked(given: dict[str, Any], accepted: Mapping[str, limit_table.Accepts]) -> dict[str, Any]:
    options = {name: _limit_value(accepted[name], value) for name, value in given.items() if name in accepted}
    try:
        return limit_table.checked(options, accepted)
    except InputError as error:
        raise InputError(f"{PREFIX}{error}") from None


def _switch(name: str, value: object) -> bool:
    word = str(value).strip().lower()
    switch = {"1": True, "0": False, **_KEYWORDS}.get(word, word)
    if isinstance(switch, str):
        raise InputError(f"{PREFIX}{name}={value!r} makes no sense: it must be true or false")
    return bool(switch)


def _prices(value: Any) -> CustomPrices:
    is_table = str(value).startswith("{")
    return CustomPrices.parse(_literal(value) if is_table else value)


def _hosts(value: object) -> tuple[str, ...]:
    return tuple(host.lower() for word in _words(value) for host in word.split(",") if host)


def _words(value: object) -> tuple[str, ...]:
    return tuple(word for line in _lines(value) for word in line.split())


def _lines(value: object) -> list[str]:
    lines = map(str, value) if isinstance(value, list) else str(value or "").splitlines()
    return [line.strip() for line in lines if line.strip()]


def _literal(value: Any) -> Any:
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return ast.literal_eval(value.strip()) if isinstance(value, str) else value
    return value


def _limit_value(accepts: limit_table.Accepts, value: Any) -> Any:
    if isinstance(value, list):
        value = "\n".join(map(str, value))
    if not isinstance(value, str):
        return value
    word = value.strip().lower()
    if word == "off" and not accepts.test(False):
        return None  # for an option that is no switch, "off" lifts the limit
    if word in _KEYWORDS:
        return _KEYWORDS[word]
    if re.fullmatch(_TOOL_COUNTS, value):
        return {tool: _literal(count) for tool, count in re.findall(_TOOL_COUNT, value)}
    literal = _literal(value)
    return value if isinstance(literal, tuple) else literal  # "60,000" is not a tuple


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise InputError(f"{PREFIX}redact: {text!r} is not a regular expression ({error})") from None
