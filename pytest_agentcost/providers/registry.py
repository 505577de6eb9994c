"""Says what a request is, going by its path so that gateways and localhost work."""

from functools import lru_cache

from ..core import jsonrpc, jsontext, streams
from ..core.exchange import Exchange, host_of
from . import anthropic, bedrock_converse, endpoints, gemini, openai_chat, openai_responses
from .adapter import Adapter, Route

# The first whose path matches wins.
ADAPTERS: list[Adapter] = [
    anthropic.ADAPTER,
    bedrock_converse.ADAPTER,
    gemini.ADAPTER,
    openai_chat.ADAPTER,
    openai_responses.ADAPTER,
]
_REPLY_FIELDS = {"usage", "usageMetadata", "choices", "type"}  # any of these marks a model's reply or stream event


@lru_cache(maxsize=1024)
def route(method: str, url: str) -> Route | None:
    if method != "POST":
        return None
    path = endpoints.path_of(url)
    if endpoints.is_embedding_path(path):
        return None
    for adapter in ADAPTERS:
        if found := adapter.path.search(path):
            model = next(filter(None, found.groupdict().values()), "")
            return Route(adapter, path, model)
    return None


def model_route(exchange: Exchange) -> Route | None:
    """The route, if this is a model call. Without a readable request, the reply decides."""
    found = route(exchange.method, exchange.url)
    if found is None:
        return None
    if isinstance(exchange.request, dict) and exchange.request:
        is_model_call = found.adapter.accepts(exchange.request)
    else:
        is_model_call = any(_REPLY_FIELDS.intersection(document) for document in streams.documents(exchange.body))
    return found if is_model_call else None


def may_be_model_call(method: str, url: str, body: bytes) -> bool:
    """MCP's older transport posts to `/messages/`, as Anthropic's clients do."""
    return route(method, url) is not None and not (b'"jsonrpc"' in body and jsonrpc.is_message(jsontext.parse(body)))


def endpoint_of(url: str) -> str:
    """For messages: with no query, which may hold a key."""
    return f"{host_of(url)}{endpoints.path_of(url)}"


def may_be_paid(method: str, url: str, request: object) -> bool:
    """Whether a provider may charge for a request, going by what is known before it is sent."""
    if method != "POST" or jsonrpc.is_message(request):
        return False
    body = request if isinstance(request, dict) else {}
    found = route(method, url)
    if found and (not body or found.adapter.accepts(body)):
        return True
    return endpoints.may_charge(endpoints.path_of(url), body, host_of(url))
