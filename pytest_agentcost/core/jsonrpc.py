"""JSON-RPC messages, as MCP sends them: alone, in a batch, or as server-sent events."""

import re
from typing import Any

from . import jsontext, streams

Message = dict[str, Any]
_MCP_METHOD = re.compile(
    r"initialize|ping|server/discover|(tools|resources|prompts|notifications|completion|logging|subscriptions)/.+"
)
_ENDPOINT_EVENT = re.compile(rb"^event: ?endpoint\r?\n(?:id:.*\n)?data: ?(\S+)", re.MULTILINE)


def is_message(body: object) -> bool:
    first = body[0] if isinstance(body, list) and body else body
    return isinstance(first, dict) and "jsonrpc" in first and "model" not in first


def is_mcp(body: object) -> bool:
    """Other protocols use JSON-RPC too, with methods of their own."""
    return isinstance(body, dict) and is_message(body) and bool(_MCP_METHOD.fullmatch(str(body.get("method"))))


def is_request(message: Message) -> bool:
    return "method" in message and "id" in message


def is_response(message: Message) -> bool:
    return "method" not in message


def params_of(message: Message) -> Message:
    params = message.get("params")
    return params if isinstance(params, dict) else {}


def messages_in(body: bytes) -> list[Message]:
    return [document for document in streams.documents(body) if is_message(document)]


def as_event(message: Message) -> bytes:
    return b"event: message\ndata: " + jsontext.dump(message) + b"\n\n"


def endpoint_in(body: bytes) -> str:
    """Where the stream of MCP's older transport tells its client to post. Empty for any other body."""
    found = _ENDPOINT_EVENT.search(body)
    return found[1].decode(errors="replace") if found else ""
