"""Finds the recorded input that an edited one is a version of."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from ..core import volatile
from ..providers.embeddings import Input

ALIKE = 0.5  # share of their words that two inputs have in common, if one's vector may stand for the other
_WORD = re.compile(r"[\u2e80-\ud7ff]|[^\W\u2e80-\ud7ff]+")  # a character, in scripts with no spaces
_RAREST_WORDS, _MOST_PER_WORD = 8, 50  # keep the search linear


class RecordedInputs:
    def __init__(self, inputs: Iterable[Input]) -> None:
        self._inputs = dict.fromkeys(inputs)
        self._lent: set[Input] = set()

    def nearest(self, given: Input) -> tuple[Input, float]:
        """And how alike they are. Among equals, it is the first that has not stood for another yet."""
        if given in self._inputs:
            return given, 1.0
        words = _words(given)
        rarest = sorted((self._by_word[word] for word in words if word in self._by_word), key=len)[:_RAREST_WORDS]
        candidates = {each: None for inputs in rarest for each in inputs[:_MOST_PER_WORD]} or [next(iter(self._inputs))]
        likeness = {each: _overlap(words, self._words[each]) for each in candidates}
        best = max(likeness, key=lambda each: (likeness[each], each not in self._lent))
        self._lent.add(best)
        return best, likeness[best]

    @cached_property
    def _words(self) -> dict[Input, frozenset[object]]:
        return {each: _words(each) for each in self._inputs}

    @cached_property
    def _by_word(self) -> dict[object, list[Input]]:
        found = defaultdict(list)
        for each, words in self._words.items():
            for word in words:
                found[word].append(each)
        return found


def _words(given: Input) -> frozenset[object]:
    return frozenset(given.token_ids or _WORD.findall(volatile.neutral(given.text).lower()))


def _overlap(ours: frozenset[object], theirs: frozenset[object]) -> float:
    return len(ours & theirs) / len(ours | theirs) if ours or theirs else 1.0
