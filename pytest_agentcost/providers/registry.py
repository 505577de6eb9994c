"""Says what a request is, going by its path so that gateways and localhost work."""

import pkgutil
import re
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ..wire import streams
from ..wire.exchange import Exchange
from .adapter import Adapter, Route

_MODULES = [
    import_module(f".{module.name}", __package__) for module in pkgutil.iter_modules([str(Path(__file__).parent)])
]
ADAPTERS: list[Adapter] = [module.ADAPTER for module in _MODULES if hasattr(module, "ADAPTER")]

_EMBEDDING = re.compile(
    r"/embed(dings?)?$|:(batchE|e)mbedContents?$|embed[^/]*(/invoke|:predict)$|/rerank$", re.IGNORECASE
)
# Paid generation in formats that no adapter reads.
_OTHER_GENERATION = re.compile(
    r"/v1/complete$|/v\d\w*/interactions$|/threads/([^/]+/)?runs(/[^/]+/submit_tool_outputs)?$|/v1/(messages/)?batches$"
    r"|/model/.+/invoke(-with-response-stream)?$|/async-invoke$|/agents/.+/sessions/.+/text$|/retrieveAndGenerate(Stream)?$"
    r"|/models/(?!count-tokens)[^/]+:(predict|predictLongRunning|batchGenerateContent|(stream)?[rR]awPredict)$"
    r"|/v1/(images/(generations|edits|variations)|audio/(speech|transcriptions|translations)|videos)$"
    r"|^/v1/(agents/sessions|decisions|sessions/[^/]+/events)$"
)
_STORED_INPUT = re.compile(r"/cachedContents$|/v1/conversations(/conv_[^/]+/items)?$")
_OUTPUT_COUNT = re.compile(
    rb'"(output_tokens|completion_tokens|eval_count|generation_token_count|total_output_tokens)"\s*:\s*[1-9]'
)


@lru_cache(maxsize=1024)
def route(method: str, url: str) -> Route | None:
    if method == "POST":
        path = path_of(url)
        for adapter in () if _EMBEDDING.search(path) else ADAPTERS:
            if found := adapter.path.search(path):
                return Route(adapter, path, next(filter(None, found.groupdict().values()), ""))
    return None


def model_route(exchange: Exchange) -> Route | None:
    """The route, if this is a model call. Without a readable request, the reply decides."""
    found = route(exchange.method, exchange.url)
    if found is None:
        return None
    if isinstance(exchange.request, dict) and exchange.request:
        return found if found.adapter.accepts(exchange.request) else None
    return (
        found
        if any({"usage", "usageMetadata", "choices"} & set(d) or "type" in d for d in streams.documents(exchange.body))
        else None
    )


def is_embedding(exchange: Exchange) -> bool:
    return exchange.method == "POST" and bool(_EMBEDDING.search(path_of(exchange.url)))


def stores_input(exchange: Exchange) -> bool:
    """Whether the provider keeps this request's content, to bill it as the input of later calls."""
    return exchange.method == "POST" and bool(_STORED_INPUT.search(path_of(exchange.url)))


def is_other_generation(exchange: Exchange) -> bool:
    """Whether traffic that no adapter reads was a paid generation call all the same."""
    if exchange.method != "POST" or not exchange.ok or is_embedding(exchange):
        return False
    path = path_of(exchange.url)
    if _OTHER_GENERATION.search(path):
        return True
    names_a_model = isinstance(exchange.request, dict) and "model" in exchange.request
    return names_a_model and bool(_OUTPUT_COUNT.search(exchange.body))


@lru_cache(maxsize=1024)
def path_of(url: str) -> str:
    return re.sub("//+", "/", unquote(urlsplit(url).path)).rstrip("/")
