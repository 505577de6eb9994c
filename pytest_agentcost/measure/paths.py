"""Lays a live run beside a recording: which calls are one agent's, and how far the model did the same."""

from collections.abc import Iterator
from functools import cached_property
from itertools import zip_longest

from ..core import volatile
from ..core.messages import Block
from .call import Call
from .controls import changes
from .run import Run
from .summaries import instructions_of

_KEPT_WORDS = 0.6  # of a recorded prefix, in today's version of it
_QUOTED_WORDS = 0.8  # of what is new in a prefix, if the run itself wrote that
_SAME_OUTPUT = 0.02


class Paths:
    def __init__(self, today: Run, recorded: Run) -> None:
        self._today, self._recorded = today, recorded
        self._words: dict[tuple[int, ...], frozenset[str]] = {}

    @cached_property
    def are_the_same(self) -> bool:
        """Whether the model answered as recorded, in all that led up to the end of this part of the test."""
        now, then = _up_to_its_end(self._today), _up_to_its_end(self._recorded)
        answers = iter(now)  # the code may have added calls of its own, in conversations of their own
        is_among_them = all(any(_answers_alike(ours, theirs) for ours in answers) for theirs in then)
        return is_among_them and all(len(ours) == len(theirs) for ours, theirs in self.conversations)

    @cached_property
    def has_one_conversation(self) -> bool:
        calls = [bill.call for bill in self._today.all_bills]
        return all(map(self._today.transcript.parent, calls[1:]))

    @cached_property
    def dearer_settings(self) -> list[str]:
        openings = ((now[0], then[0]) for now, then in self.conversations)
        as_replayed = (Call(now.exchange, now.route, then.reply, now.reader, then) for now, then in openings)
        return [change.sentence for call in as_replayed for change in changes(call) if change.needs_recording]

    @cached_property
    def conversations(self) -> list[tuple[list[Call], list[Call]]]:
        """Each recorded conversation, after today's that is most like it. One of today's may stand for several."""
        today, pairs = _conversations(self._today), []
        unused = dict.fromkeys(range(len(today)))
        for then in _conversations(self._recorded):
            ranks = [(self._likeness(now[0], then[0]), at in unused, -at) for at, now in enumerate(today)]
            if ranks and (best := max(ranks))[0][0]:
                unused.pop(-best[2], None)
                pairs.append((today[-best[2]], then))
        return pairs

    def opens_the_test(self, now: Call, then: Call) -> bool:
        return now is self._today.all_bills[0].call and then is self._recorded.all_bills[0].call

    def opens_alike(self, now: Call, then: Call) -> bool:
        """Whether no model can have had a hand in how the two differ."""
        return self.opens_the_test(now, then) or _question(now) == _question(then)

    def quotes_the_run(self, now: Call, then: Call) -> bool:
        """Whether what is new in a prefix came from a model or a tool, as a sub-agent's task may."""
        new = self._prefix_words(now) - self._prefix_words(then)
        calls = (bill.call for bill in self._today.all_bills if _start(bill.call) < _start(now))
        blocks = {block.key: block for call in calls for block in (*_blocks(call), *call.reply.blocks)}.values()
        said = " ".join(f"{block.text} {block.data or ''}" for block in blocks if block.source in ("assistant", "tool"))
        return bool(new) and sum(word in said for word in new) >= len(new) * _QUOTED_WORDS

    def _likeness(self, now: Call, then: Call) -> tuple[bool, bool, bool, float]:
        ours, theirs = self._prefix_words(now), self._prefix_words(then)
        kept = len(ours & theirs) / len(theirs) if theirs else float(not ours)
        is_same_agent = kept >= _KEPT_WORDS or self.opens_the_test(now, then) or _question(now) == _question(then)
        return is_same_agent, _question(now) == _question(then), now.tariff.key == then.tariff.key, kept

    def _prefix_words(self, call: Call) -> frozenset[str]:
        key = tuple(block.key for block in _blocks(call) if block.in_prefix)
        if key not in self._words:
            self._words[key] = instructions_of(call.prompt)
        return self._words[key]


def shared_lead(now: list[Call], then: list[Call], *, is_alone: bool) -> Iterator[tuple[Call, Call, int]]:
    """The steps that only the code can have made differ, each with the tokens that other wording has added."""
    takes_every_step = all(a and b and _calls(a) == _calls(b) for a, b in zip_longest(now, then))
    wording = 0
    for at, (ours, theirs) in enumerate(zip(now, then, strict=False)):
        if at and not is_alone and _has_other_user_turn(ours, theirs):
            return  # another conversation may be playing the user
        yield ours, theirs, wording
        more = _written(ours) - _written(theirs)
        if _calls(ours) != _calls(theirs) or (more and not takes_every_step):
            return
        wording += more


def _has_other_user_turn(now: Call, then: Call) -> bool:
    return [block.source for block in _blocks(now)[-1:]] == ["user"] and _question(now)[-1:] != _question(then)[-1:]


def _conversations(run: Run) -> list[list[Call]]:
    own: dict[Call | None, list[Call]] = {}
    found: list[list[Call]] = []
    for call in run.calls:
        if (conversation := own.get(run.transcript.parent(call))) is None:
            found.append(conversation := [])
        conversation.append(call)
        own[call] = conversation
    return found


def _up_to_its_end(run: Run) -> list[Call]:
    calls = [bill.call for bill in run.all_bills]
    return calls[: calls.index(run.calls[-1]) + 1] if run.calls else []


def _answers_alike(now: Call, then: Call) -> bool:
    ours, theirs = (call.reply.usage.output if call.reply.usage else 0 for call in (now, then))
    return _said(now) == _said(then) and abs(ours - theirs) <= theirs * _SAME_OUTPUT


def _said(call: Call) -> list[object]:
    blocks = (block for block in call.reply.blocks if block.source == "assistant" and block.kind != "opaque")
    return [block.echo if block.kind == "call" else volatile.neutral(block.text) for block in blocks]


def _calls(call: Call) -> list[object]:
    return [block.echo for block in call.reply.blocks if block.kind == "call"]


def _written(call: Call) -> int:
    """Reasoning counts too, as it may be sent back."""
    return call.reply.usage.output if call.reply.usage else 0


def _question(call: Call) -> list[int]:
    return [block.key for block in _blocks(call) if not block.in_prefix and block.kind != "setting"]


def _blocks(call: Call) -> list[Block]:
    return call.prompt.blocks if call.prompt else []


def _start(call: Call) -> float:
    return call.exchange.started or 0
