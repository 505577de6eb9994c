"""Passages that one request holds more than once."""

import re
from collections.abc import Iterator

from ..core.messages import Block
from .drafts import is_written_by_code, with_text

_PIECE_ENDS = re.compile(r"(?<=\n)|(?<=\. )")
_PASSAGE = 400  # characters; anything shorter recurs in any table or code
_NOTE = "[as above]"


def without_repeats(blocks: list[Block], account: str) -> list[Block]:
    """Takes out of one source's blocks what the request has said before, anywhere."""
    said = _Said()
    edited = []
    for block in blocks:
        text = "".join(said.only_new(block.text))
        is_target = block.account == account and is_written_by_code(block)
        edited.append(with_text(block, text) if is_target else block)
    return edited


class _Said:
    """The lines and sentences so far."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._first: dict[str, int] = {}

    def only_new(self, text: str) -> Iterator[str]:
        """The text in parts, with a note in the place of each passage that came before."""
        if len(text) < _PASSAGE:
            yield text
            return
        pieces = _PIECE_ENDS.split(text)
        bare = [piece.strip() for piece in pieces]
        at = 0
        while at < len(pieces):
            known = self._known_from(bare, at)
            end = at + max(1, known)
            # One sentence over and over is a test's padding, so each counts once.
            is_a_passage = known and sum(map(len, set(pieces[at:end]))) >= _PASSAGE
            yield _NOTE if is_a_passage else "".join(pieces[at:end])
            for piece in bare[at:end]:
                self._first.setdefault(piece, len(self._pieces))
                self._pieces.append(piece)
            at = end

    def _known_from(self, pieces: list[str], start: int) -> int:
        """How many pieces from there on came before, in the same order."""
        first = self._first.get(pieces[start], len(self._pieces))
        most = min(len(pieces) - start, len(self._pieces) - first)
        return next((count for count in range(most) if pieces[start + count] != self._pieces[first + count]), most)
