"""Counts blocks for one model."""

import re

from ..core import masks
from ..core.messages import Block
from . import spans, tokenizers
from .models import ModelProfile
from .rendering import Rendered, render

_ID_LIKE = re.compile(r"[0-9a-fA-F]")
_ENCODED = re.compile(r"[A-Za-z0-9+/]{32}")  # a rough count of base64 is a third too low
_BILLED_TOKENS_PER_ROUGH_CHARACTER = 12  # keeps the error of rough counts under about 1% of the bill


class Counter:
    def __init__(self, profile: ModelProfile, *, portable: bool = False) -> None:
        self.profile = profile
        self.exact = tokenizers.available(profile.tokenizer) and not (portable and profile.tokenizer.startswith("ctok"))
        self.tokenizer = (
            profile.tokenizer if self.exact else tokenizers.stand_in_for(profile.tokenizer, profile.splits_digits)
        )
        self.prior_scale = 1.0 if profile.tokenizer else profile.scale
        self._rendered: dict[int, Rendered] = {}

    @property
    def name(self) -> str:
        return self.tokenizer if self.exact else f"scaled {tokenizers.PORTABLE}"

    def rendered(self, block: Block) -> Rendered:
        if block.key not in self._rendered:
            self._rendered[block.key] = render(block, self.profile)
        return self._rendered[block.key]

    def text(self, text: str) -> int:
        """In the tokenizer's own tokens, before any scaling."""
        return tokenizers.count(self.tokenizer, text)

    def size(self, block: Block, scale: float | None = None) -> float:
        text, fixed = self.rendered(block)
        return self.text(text) * (scale or self.prior_scale) + fixed

    def rough(self, block: Block) -> float:
        text, fixed = self.rendered(block)
        return tokenizers.rough(masks.filled(text)) * self.profile.scale + fixed


class Allowance:
    """How much of one request's change may go without a tokenizer."""

    def __init__(self, billed: float) -> None:
        self._characters = billed / _BILLED_TOKENS_PER_ROUGH_CHARACTER

    def rough_change(self, gone: str, added: str, scale: float) -> float | None:
        """The change in tokens, or None if it takes a tokenizer."""
        size = max(len(gone), len(added))
        if size <= spans.SMALL and _ID_LIKE.sub("0", gone) == _ID_LIKE.sub("0", added):
            return 0.0  # one id or timestamp for another
        if size > min(spans.SMALL, self._characters):
            return None
        if len(gone) != len(added) and _ENCODED.search(max(gone, added, key=len)):
            return None
        self._characters -= size
        return (tokenizers.rough(added) - tokenizers.rough(gone)) * scale
