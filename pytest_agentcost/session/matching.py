"""Finds the recorded reply for a model call: by its bytes, else by where it stands in which conversation."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property
from itertools import pairwise

from ..core import jsontext
from ..core.exchange import host_of
from ..core.messages import Block, Prompt
from ..measure.call import Call
from ..measure.conversations import conversation_keys
from ..measure.transcript import Transcript
from ..providers.adapter import Route

_WORD = re.compile(r"\w+")
_QUOTE_CHARACTERS = (20, 80)  # a reply shorter than the first is too common to look for; the second is enough of one
_SAME_AGENT = 0.5  # share of words that two versions of one agent's prefix have in common
_SHORTLIST = 16  # candidates worth ranking in full
_PAIRED_WORDS = 200  # order matters most at the start of a block


class Matcher:
    def __init__(self, transcript: Transcript, calls: list[Call]) -> None:
        """`calls` are in recorded order, and include those that got an error."""
        self._transcript = transcript
        self._order = {call: at for at, call in enumerate(calls)}
        self._unplayed = dict.fromkeys(calls)
        self._by_digest: dict[Hashable, list[Call]] = defaultdict(list)
        for call in calls:
            self._by_digest[call.exchange.digest, call.route.endpoint].append(call)
        self._block_words: dict[int, frozenset[str]] = {}
        self._profiles: dict[Call, dict[str, frozenset[str]]] = {}
        self._quoted: dict[Call, frozenset[str]] = {}

    def identical(self, digest: str, route: Route, headers: dict[str, str], url: str = "") -> Call | None:
        same_body = self._left(self._by_digest.get((digest, route.endpoint), ()))
        same = [call for call in same_body if call.exchange.may_have_sent(headers)]
        # One request may have been sent to several hosts, of which only one answered in time.
        return min(same, key=lambda call: call.exchange.host != host_of(url), default=None)

    def closest(self, prompt: Prompt, route: Route, url: str = "") -> Call | None:
        turns, api = self._transcript.conversations.turns(prompt), route.adapter.name
        # From the surest sign to the weakest: the whole request, the whole conversation, all its turns, its last turn.
        found = (self._unplayed_at(api, key, prompt) for key in _exact_keys(prompt, turns) + _turn_keys(turns))
        candidates = next(filter(None, found), None) or self._without_history(api, prompt, has_turns=bool(turns))
        return self._best(prompt, candidates, host_of(url)) if candidates else None

    def _unplayed_at(self, api: str, key: Hashable, prompt: Prompt) -> list[Call]:
        found = self._shortlist(prompt, self._left(self._index.get((api, key), ())))
        return [call for call in found if _could_answer(call, prompt)]

    def _without_history(self, api: str, prompt: Prompt, *, has_turns: bool) -> list[Call]:
        """No recorded request stands at this point, or none says where it stands: history may have been trimmed."""
        openings = self._unplayed_at(api, "opening", prompt)
        if has_turns:
            return [call for call in openings if self._order[call] and self._is_same_agent(prompt, call)]
        continuing = self._left(self._index.get((api, "continuing"), ()))
        due = [call for call in continuing if (parent := self._parent(call)) and parent not in self._unplayed]
        return openings + [call for call in due if self._is_same_agent(prompt, call)]

    def take(self, call: Call) -> None:
        del self._unplayed[call]

    @cached_property
    def _index(self) -> dict[Hashable, list[Call]]:
        index: dict[Hashable, list[Call]] = defaultdict(list)
        for call in self._order:
            turns = self._transcript.conversations.turns(call.prompt) if call.prompt else ()
            keys: list[Hashable] = ["continuing" if turns else "opening", *_turn_keys(turns)]
            keys += _exact_keys(call.prompt, turns) if call.prompt else []
            for key in keys:
                index[call.route.adapter.name, key].append(call)
        return index

    def _left(self, calls: Iterable[Call]) -> list[Call]:
        return [call for call in calls if call in self._unplayed]

    def _parent(self, call: Call) -> Call | None:
        return self._transcript.parent(call) if call.exchange.ok else None

    def _shortlist(self, prompt: Prompt, candidates: list[Call]) -> list[Call]:
        """Of very many, the next in order and those that share the request's rarest words."""
        if len(candidates) <= 2 * _SHORTLIST:
            return candidates
        users = (self._calls_by_word.get(word) for words in self._profile(prompt).values() for word in words)
        votes: Counter[Call] = Counter()
        for calls in filter(None, users):
            if len(calls) <= 2 * _SHORTLIST:
                votes.update(self._left(calls))
        likeliest = set(sorted(votes, key=lambda call: (-votes[call], self._order[call]))[:_SHORTLIST])
        if not likeliest:
            return candidates
        return candidates[:_SHORTLIST] + [call for call in candidates[_SHORTLIST:] if call in likeliest]

    @cached_property
    def _calls_by_word(self) -> dict[str, list[Call]]:
        found: dict[str, list[Call]] = defaultdict(list)
        for call in self._order:
            for word in frozenset().union(*self._recorded_profile(call).values()):
                found[word].append(call)
        return found

    def _best(self, prompt: Prompt, candidates: list[Call], host: str) -> Call:
        if len(candidates) == 1:
            return candidates[0]
        profile, quoted = self._profile(prompt), self._quotes(prompt)

        def rank(call: Call) -> tuple[object, ...]:
            theirs = call.prompt
            if theirs is None:
                return (False,)
            if call not in self._quoted:
                self._quoted[call] = self._quotes(theirs)
            likeness = sum(
                _overlap(profile.get(part), self._recorded_profile(call).get(part))
                for part in ("user", "prefix", "assistant", "tool")
            )
            # Agents that paste earlier replies into one growing prompt show their place by what they quote.
            missing_quotes = len(self._quoted[call] - quoted)
            return (
                True,
                theirs.continues == prompt.continues,
                -missing_quotes,
                round(likeness, 6),
                theirs.stream == prompt.stream,
                theirs.model == prompt.model,
                call.exchange.host == host,
            )

        return max(sorted(candidates, key=self._order.__getitem__), key=rank)

    def _is_same_agent(self, prompt: Prompt, call: Call) -> bool:
        return _overlap(self._profile(prompt).get("prefix"), self._recorded_profile(call).get("prefix")) >= _SAME_AGENT

    def _recorded_profile(self, call: Call) -> dict[str, frozenset[str]]:
        if call not in self._profiles:
            self._profiles[call] = self._profile(call.prompt) if call.prompt else {}
        return self._profiles[call]

    def _profile(self, prompt: Prompt) -> dict[str, frozenset[str]]:
        """Its words, by source, so that one swollen tool result does not drown out the question."""
        parts: dict[str, list[frozenset[str]]] = defaultdict(list)
        for block in prompt.blocks:
            if block.kind != "setting":
                parts["prefix" if block.in_prefix else block.source].append(self._words(block))
        return {part: sets[0] if len(sets) == 1 else frozenset().union(*sets) for part, sets in parts.items()}

    def _words(self, block: Block) -> frozenset[str]:
        if block.key not in self._block_words:
            arguments = jsontext.dump(block.data).decode() if block.kind == "call" else ""
            words = _WORD.findall(f"{block.name} {block.text} {arguments}".lower())
            # Pairs keep some of the order, and the key tells apart what has no words, such as images.
            self._block_words[block.key] = frozenset(
                [*words, *map(" ".join, pairwise(words[:_PAIRED_WORDS])), str(block.key)]
            )
        return self._block_words[block.key]

    @cached_property
    def _snippets(self) -> set[str]:
        texts = (
            block.text.strip() for call in self._transcript.calls for block in call.reply.blocks if block.kind == "text"
        )
        return {text[: _QUOTE_CHARACTERS[1]] for text in texts if len(text) >= _QUOTE_CHARACTERS[0]}

    def _quotes(self, prompt: Prompt) -> frozenset[str]:
        text = "\n".join(block.text for block in prompt.blocks if block.source in ("user", "assistant"))
        return frozenset(snippet for snippet in self._snippets if snippet in text)


def _could_answer(call: Call, prompt: Prompt) -> bool:
    """A reply that calls tools is no answer to a request that offers none."""
    return not call.reply.tool_calls or _offers_tools(prompt) or not _offers_tools(call.prompt or prompt)


def _offers_tools(prompt: Prompt) -> bool:
    return any(block.source == "tools" for block in prompt.blocks)


def _turn_keys(turns: tuple[int, ...]) -> list[Hashable]:
    return [("turns", turns), ("last", turns[-1])] if turns else []


def _exact_keys(prompt: Prompt, turns: tuple[int, ...]) -> list[Hashable]:
    """For the whole request, and for its conversation alone."""
    conversation = hash((turns, prompt.continues, conversation_keys(prompt)))
    return [
        hash((conversation, prompt.model, *(block.key for block in prompt.blocks if block.in_prefix))),
        conversation,
    ]


def _overlap(ours: frozenset[str] | None, theirs: frozenset[str] | None) -> float:
    if not ours or not theirs:
        return float(not ours and not theirs)
    shared = len(ours & theirs)
    return shared / (len(ours) + len(theirs) - shared)
