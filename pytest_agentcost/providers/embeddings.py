"""Embedding calls, in the layouts of OpenAI and its followers, Gemini, Vertex, Bedrock, Cohere and Ollama."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..core import jsontext
from ..core.exchange import Exchange
from . import endpoints

_MODEL_IN_PATH = re.compile(r"/models/([^/:]+):|/model/(.+)/invoke$|/deployments/([^/]+)/")
_INPUT_FIELDS = ("input", "inputs", "texts", "requests", "instances", "content", "inputText", "prompt")
_VECTOR_LISTS = ("data", "embeddings", "predictions")
# These decide the size or the form of a vector.
_FORM_FIELD = re.compile(r"(?i)dimension|encoding_?format|dtype|embedding_?types|embeddingLength")
_NO_TEXT_FIELD = re.compile(r"(?i)^(model|role|(task|mime|media)?_?type|data|\w*(url|uri|base64\w*))$")
_TOTAL = re.compile(
    rb'"(?:(?:total|prompt|input)_tokens|inputTextTokenCount|prompt_eval_count|promptTokenCount)"\s*:\s*(\d+)'
)
_OF_ONE_INPUT = re.compile(rb'"token_count"\s*:\s*(\d+)')
_SERVED_MODEL = re.compile(rb'"model"\s*:\s*"([^"\\]+)"')


class Input(NamedTuple):
    """One thing that gets a vector."""

    text: str
    token_ids: tuple[int, ...] = ()  # LangChain sends these in place of text
    media: tuple[str, ...] = ()


class Batch(NamedTuple):
    model: str
    inputs: list[Input]
    form: dict[str, str]


def read(exchange: Exchange) -> Batch | None:
    """None for any other request. An application's own `/embed` names no model."""
    request = exchange.request
    if not (isinstance(request, dict) and endpoints.is_embedding(exchange)):
        return None
    in_path = _MODEL_IN_PATH.search(endpoints.path_of(exchange.url))
    model = request.get("model") or (in_path and next(filter(None, in_path.groups())))
    given = next((request[name] for name in _INPUT_FIELDS if request.get(name)), None)
    if not (given and isinstance(model, str)):
        return None
    is_many = isinstance(given, list) and not isinstance(given[0], int)
    items = given if is_many else [given]
    settings = {name: value for name, value in request.items() if name not in _INPUT_FIELDS}
    form = {name: str(value) for name, value in _leaves([settings, items[0]], "") if _FORM_FIELD.search(name)}
    return Batch(model.removeprefix("models/"), list(map(_input, items)), form)


def billed_tokens(exchange: Exchange) -> int | None:
    if total := _TOTAL.search(exchange.body):
        return int(total[1])
    stated = exchange.headers.get("x-amzn-bedrock-input-token-count", "")
    return int(stated) if stated.isdecimal() else sum(map(int, _OF_ONE_INPUT.findall(exchange.body))) or None


def served_model(exchange: Exchange) -> str:
    found = _SERVED_MODEL.search(exchange.body)
    return found[1].decode(errors="replace") if found else ""


def reply_with(vectors: Sequence[tuple[Exchange, int]]) -> bytes:
    """A reply made of recorded vectors, each given by its exchange and its place there."""
    first = vectors[0][0]
    recorded = {exchange: _vector_lists(jsontext.parse(exchange.body)) for exchange in dict(vectors)}
    reply = jsontext.parse(first.body)
    lists = _vector_lists(reply)
    for name, items in lists.items():
        sources = [(recorded[exchange].get(name) or items, place) for exchange, place in vectors]
        items[:] = [_numbered(source[place % len(source)], at) for at, (source, place) in enumerate(sources)]
    return jsontext.dump(reply) if lists else first.body


def _vector_lists(reply: Any) -> dict[str, list[Any]]:
    """Each has an item for each input. Cohere gives one for each type of number."""
    found = next((reply[name] for name in _VECTOR_LISTS if name in reply), None) if isinstance(reply, dict) else None
    lists = found if isinstance(found, dict) else {"": found}
    return {name: items for name, items in lists.items() if isinstance(items, list) and items}


def _numbered(item: Any, index: int) -> Any:
    return item | {"index": index} if isinstance(item, dict) and "index" in item else item


def _input(item: Any) -> Input:
    if isinstance(item, str):
        return Input(item)
    if isinstance(item, list) and set(map(type, item)) == {int}:
        return Input("", tuple(item))
    strings = [(name, value) for name, value in _leaves(item, "") if isinstance(value, str)]
    texts = [value for name, value in strings if not _NO_TEXT_FIELD.search(name)]
    media = [value for name, value in strings if _NO_TEXT_FIELD.search(name) and re.search(r"^\S{200}|://", value)]
    return Input("\n".join(texts), media=tuple(media))


def _leaves(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for inner, item in sorted(value.items()):
            yield from _leaves(item, inner)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, name)
    elif value is not None:
        yield name, value
