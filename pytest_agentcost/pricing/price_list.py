"""Rates from genai-prices, with what it lacks. Slow to import, so only loaded on a miss.

Projects lock old releases of it, so a field that not every release has is read with a default.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import cache, partial

from genai_prices import data, types
from genai_prices.data_snapshot import DataSnapshot

from ..core.exchange import host_of
from ..counting.models import tuned_from
from . import surcharges
from .rates import FEES, TOKEN_RATES, Rates, scaled

# Our own snapshot: the process-wide one changes if the code under test updates its prices.
_SNAPSHOT = DataSnapshot(providers=data.providers, from_auto_update=False)
_UNLISTED_HOSTS = {r"bedrock-mantle\.": "aws", r"api\.together\.ai$": "together", r".+\.api\.openai\.com$": "openai"}
_EMBEDDING_MAKERS = ("openai", "google", "cohere", "mistral", "voyageai")  # the list cannot tell these by a name
_NOT_IN_MANTLE_NAMES = re.compile(r"^regional\.|(-instruct)?(-\d{8})?-v?\d:\d$")  # of Bedrock's ids
_POINT_VERSION = re.compile(r"(?<=[a-z]-)\d[-.][1-9](?![\w.])")


def listed_rates(names: tuple[str, ...], url: str, terms: dict[str, str], date: datetime) -> Rates | None:
    # A fine-tuned model's deployment may be named after the base model, whose rates are not its own.
    for name in [name for name in names if tuned_from(name)] or names:
        if model := _entry_for(name, url):
            return _rates_on_terms(model, name.lower(), host_of(url), terms, date)
    return None


def _entry_for(name: str, url: str) -> types.ModelInfo | None:
    """Where the host's list has only an older version of the model, its maker's may have this one."""
    for find in (partial(_find, url=url), _find_by_name):
        model = find(name)
        if not (model and _is_only_a_namesake(model, name, find)):
            return model
    return None


def _is_only_a_namesake(model: types.ModelInfo, name: str, find: Callable[[str], object]) -> bool:
    """An old list takes `opus-5-5` for `opus-5` by its prefix, and so would take a version that was never made."""
    version = _POINT_VERSION.search(name)
    if not version or version[0].replace(".", "-") in model.id.replace(".", "-"):
        return False
    return find(f"{name[: version.end() - 1]}99{name[version.end() :]}") is model


def _rates_on_terms(
    model: types.ModelInfo, name: str, host: str, terms: dict[str, str], date: datetime
) -> Rates | None:
    context, unlisted = _sorted_tiers(model, surcharges.tiers_in(terms), date)
    price = model.get_prices(date, context) if context else model.get_prices(date)
    rates = _rates_of(price)
    if not rates and any(value is not None for value in vars(price).values()):
        return None  # priced in a unit that we don't count
    factor = surcharges.tier_factor(name, host, unlisted)
    if factor is None:
        return None
    if not model.id.startswith("regional."):  # those of Bedrock's entries have the premium in them
        factor *= surcharges.regional_factor(name, host, terms)
    return scaled({"input": 0.0, "output": 0.0} | surcharges.completed(rates, name), factor)


def _sorted_tiers(
    model: types.ModelInfo, tiers: dict[str, str], date: datetime
) -> tuple[dict[str, str], dict[str, str]]:
    """The tiers that the list has rates for, in its own words, and the others, which it would price as standard."""
    variants = getattr(model, "price_variants", None) or ()
    offered = [variant.when for variant in variants if not variant.constraint or variant.constraint.active(date)]
    context: dict[str, str] = {}
    unlisted: dict[str, str] = {}
    for term, value in tiers.items():
        when = {"processing" if value == "batch" else term: value}
        if when in offered:
            context |= when
        else:
            unlisted[term] = value
    return context, unlisted


def _rates_of(price: types.ModelPrice) -> Rates:
    rates: Rates = {}
    for name in TOKEN_RATES:
        rates |= _rate_and_tiers(name, getattr(price, f"{name}_mtok", None))
    for name in FEES:
        rates |= _rate_and_tiers(name, getattr(price, f"{name}_kcount", None))
    return rates


def _rate_and_tiers(name: str, listed: Decimal | types.TieredPrices | None) -> Rates:
    if listed is None:
        return {}
    if isinstance(listed, types.TieredPrices):
        return {name: float(listed.base)} | {f"{name}>{tier.start}": float(tier.price) for tier in listed.tiers}
    return {name: float(listed)}


@cache
def _find(name: str, url: str) -> types.ModelInfo | None:
    if base := tuned_from(name):
        found = _find_at(_SNAPSHOT.find_provider(None, "openai", None), f"ft:{base}")
        return found if found and tuned_from(found.id) else None
    name = name.removeprefix("models/")
    if name.startswith("arn:"):
        name = name.rpartition("/")[2]
    host = host_of(url)
    unlisted = next((provider for pattern, provider in _UNLISTED_HOSTS.items() if re.match(pattern, host)), None)
    with suppress(LookupError):
        return _find_at(_SNAPSHOT.find_provider(None, unlisted, None if unlisted else url), name)
    return _find_by_name(name)


def _find_at(provider: types.Provider, name: str) -> types.ModelInfo | None:
    for spelling in _spellings(name):
        if found := provider.find_model(spelling, all_providers=data.providers):
            return found
    if provider.id != "aws":
        return None
    stem = name.removesuffix("-instruct")
    return next((model for model in provider.models if _NOT_IN_MANTLE_NAMES.sub("", model.id) == stem), None)


def _find_by_name(name: str) -> types.ModelInfo | None:
    """At a gateway or localhost, the model's name has to say whose it is."""
    if surcharges.BEDROCK_ID.search(name):
        return _find_at(_SNAPSHOT.find_provider(None, "aws", None), name)
    if ":" in name:
        return None  # a local model's tag; nobody's list price applies
    for spelling in _spellings(name):
        with suppress(LookupError):
            return _SNAPSHOT.find_provider_model(spelling, None, "litellm" if "/" in name else None, None)[1]
    makers = (provider for provider in data.providers if provider.id in _EMBEDDING_MAKERS)
    return next((model for maker in makers for model in maker.models if model.id == name), None)


def _spellings(name: str) -> list[str]:
    """Vertex ends a name with `@` and a date, a number or `default`."""
    versioned = re.sub(r"@(default|latest)$", "", name)
    return list(dict.fromkeys([versioned.replace("@", "-"), re.sub(r"@\d+$", "", versioned)]))
