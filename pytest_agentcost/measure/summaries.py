"""Finds where a recorded agent had its history summarised, and then carried on from the summary."""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from ..core import jsontext
from ..core.messages import Block, Prompt
from .call import Call
from .transcript import Transcript

_WORD = re.compile(r"[^\W_]+")
_ESCAPE = re.compile(r"\\[nrt]")  # history is often pasted as JSON, or as a repr
_PHRASE_WORDS, _PHRASES_SAMPLED = 6, 8
_SHORTEST_PHRASE = 12  # characters; anything shorter occurs by chance
_SAMPLED_CHARACTERS = 2000
_HEADING_WORDS = 15  # with which a summary is introduced
_NEARBY_CALLS = 32  # how far from a summary its conversation is looked for
ALIKE = 0.5  # share of words that two versions of one text have in common


class Summary(NamedTuple):
    before: list[Call]  # the step that it came after; several, if concurrent conversations cannot be told apart
    call: Call
    after: Call  # the first step that was sent the summary in place of the history


def summaries(recording: Transcript) -> list[Summary]:
    return _Finder(recording).summaries()


class _Finder:
    def __init__(self, recording: Transcript) -> None:
        self._recording = recording
        readable = [call for call in recording.calls if call.prompt]
        self._calls = sorted(readable, key=lambda call: call.exchange.started or 0)
        self._turns = cache(lambda call: recording.conversations.turns(call.prompt))
        self._text = cache(lambda call: _flattened(block for block in _blocks(call) if block.source != "tools"))
        self._own_text = cache(lambda call: _flattened(block for block in _blocks(call) if block.source != "tool"))
        self._phrases = cache(_phrases)
        self._instructions = cache(lambda call: instructions_of(call.prompt))

    def summaries(self) -> list[Summary]:
        found: list[Summary] = []
        if any(map(self._recording.parent, self._calls)):
            for at, call in enumerate(self._calls):
                if _is_an_answer(call) and (summary := self._summary_at(at, found)):
                    found.append(summary)
        return found

    def _summary_at(self, at: int, earlier: list[Summary]) -> Summary | None:
        call, after = self._calls[at], self._first_to_quote(at)
        if after is None:
            return None
        written = [call, *(old.call for old in earlier)]
        ends = [
            step
            for step in self._open_ends(at, earlier)
            if self._has_less_history(after, step) and self._is_same_agent(after, step, written)
        ]
        return self._summary_of(ends, call, after)

    def _summary_of(self, ends: list[Call], call: Call, after: Call) -> Summary | None:
        carried = {step: self._carried(call, step) for step in ends}
        most = max(carried.values(), default=0)
        return Summary([step for step in ends if carried[step] == most], call, after) if most else None

    def _first_to_quote(self, at: int) -> Call | None:
        """None for an ordinary step, which spares a long chat the reading of all its text."""
        call, later = self._calls[at], self._calls[at + 1 : at + 1 + _NEARBY_CALLS]
        if any(self._is_plain_step(call, other) for other in later):
            return None
        return next((other for other in later if self._quotes(self._own_text(other), call)), None)

    def _open_ends(self, at: int, earlier: list[Summary]) -> list[Call]:
        """The recent steps that no later one, and no earlier summary, has carried on from."""
        text, steps = self._text(self._calls[at]), self._calls[max(0, at - _NEARBY_CALLS) : at]
        replaced = {step for old in earlier if self._quotes(text, old.call) for step in old.before}
        passed = {*replaced, *map(self._recording.parent, steps), *(old.call for old in earlier)}
        return [step for step in steps if step not in passed]

    def _is_plain_step(self, call: Call, after: Call) -> bool:
        """Its question stays in the history beside its reply, which a request for a summary does not."""
        if self._recording.parent(after) is not call:
            return False
        return not closing_of(call.prompt) or _blocks(call)[-1].key in {block.key for block in _blocks(after)}

    def _has_less_history(self, after: Call, step: Call) -> bool:
        """Than it would have had as the next step. A lone question and answer is no history."""
        turns = self._turns(step)
        has_history = bool(turns or step.reply.tool_calls)
        is_shorter = len(self._turns(after)) <= len(turns) or set(turns[:1]).isdisjoint(self._turns(after))
        return has_history and is_shorter

    def _is_same_agent(self, after: Call, step: Call, written: list[Call]) -> bool:
        """Summaries are often put among the instructions, of which there may be no others."""
        summarised = _flattened(block for call in written for block in call.reply.blocks).split()
        now, then = self._instructions(after).difference(summarised), self._instructions(step).difference(summarised)
        if then and overlap(now, then) >= ALIKE:
            return True
        goes_on = bool(self._turns(after)) or after in map(self._recording.parent, self._calls)
        return goes_on and len(now ^ then) <= _HEADING_WORDS

    def _carried(self, call: Call, step: Call) -> int:
        """How much of a step's conversation a call was sent, as messages or as text."""
        history = [block for block in (*_blocks(step), *step.reply.blocks) if block.source in ("assistant", "tool")]
        pasted = sum(any(phrase in self._text(call) for phrase in self._phrases(block)[:2]) for block in history)
        return pasted + (self._recording.parent(call) is step)

    def _quotes(self, text: str, call: Call) -> bool:
        written = (block for block in call.reply.blocks if block.source == "assistant")
        phrases = [phrase for block in written for phrase in self._phrases(block)]
        return bool(phrases) and sum(phrase in text for phrase in phrases) >= len(phrases) * ALIKE


def instructions_of(prompt: Prompt | None) -> frozenset[str]:
    return frozenset(_flattened(block for block in (prompt.blocks if prompt else ()) if block.in_prefix).split())


def closing_of(prompt: Prompt | None) -> frozenset[str]:
    """The words with which a request ends, unless it ends with a tool's result."""
    last = [block for block in (prompt.blocks if prompt else ()) if block.kind != "setting"][-1:]
    return frozenset(_flattened(block for block in last if block.source in ("user", "instructions")).split())


def overlap(ours: frozenset[str], theirs: frozenset[str]) -> float:
    return len(ours & theirs) / len(ours | theirs) if ours or theirs else 1.0


def _blocks(call: Call) -> list[Block]:
    return call.prompt.blocks if call.prompt else []


def _is_an_answer(call: Call) -> bool:
    return not call.reply.tool_calls or bool(call.prompt and call.prompt.forces_tool)


def _text_of(block: Block) -> str:
    return jsontext.dump(block.data).decode() if block.kind == "call" else block.text or block.name


def _words(text: str) -> list[str]:
    return _WORD.findall(_ESCAPE.sub(" ", text))


def _flattened(blocks: Iterable[Block]) -> str:
    return " ".join(word for block in blocks for word in _words(_text_of(block)))


def _phrases(block: Block) -> list[str]:
    """Runs of words from a block's start, by which it is known again whatever markup is put around it."""
    words = _words(_text_of(block)[:_SAMPLED_CHARACTERS])
    starts = range(0, len(words), _PHRASE_WORDS)[:_PHRASES_SAMPLED]
    phrases = (" ".join(words[start : start + _PHRASE_WORDS]) for start in starts)
    return [phrase for phrase in phrases if len(phrase) >= _SHORTEST_PHRASE]
