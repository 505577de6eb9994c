"""Whether the answer to a request that is no model call ended up in a prompt, and so in the bill."""

import re

from ..core import volatile
from ..core.exchange import Exchange
from ..measure.transcript import Transcript

_LONGEST_RECEIPT = 300  # bytes
_RECEIPT_WORDS = re.compile(
    r"(?i)\b(ok|true|null|none|success(ful(ly)?)?|status|code|accepted|created|queued|received|sent|saved|stored|done"
    r"|message|result|error|jsonrpc|\w*id|ts|timestamp|\w+_at)\b"
)
_JSON_NAME = re.compile(r'"[^"\n]{1,60}"\s*:')
_WORD = re.compile(r"[^\W_]{3,}|\d+")
_SAMPLED_BYTES = 200_000


def reaches_a_model(exchange: Exchange, recording: Transcript, answer: bytes) -> bool:
    """Errs towards yes. A log line or a notification gets a mere receipt, whatever it said."""
    after = set(recording.exchanges[recording.exchanges.index(exchange) :])
    later = [call for call in recording.calls if call.exchange in after]
    text = answer[:_SAMPLED_BYTES].decode(errors="replace")
    if not later or _is_a_receipt(text):
        return False
    words = set(_WORD.findall(_JSON_NAME.sub(" ", text).lower()))
    blocks = {block.key: block for call in later if call.prompt for block in call.prompt.blocks}.values()
    if not words or "\ufffd" in text or any(block.kind == "media" for block in blocks):
        return True  # an empty result, or a file
    return any(not words.isdisjoint(_WORD.findall(block.text.lower())) for block in blocks if block.source != "tools")


def _is_a_receipt(text: str) -> bool:
    rest = _RECEIPT_WORDS.sub("", volatile.neutral(text))
    return len(text) <= _LONGEST_RECEIPT and not re.search(r"[^\W\d]|\[", rest)
