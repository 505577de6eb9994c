"""One run's cache figures, from the cache model and the run's own bills: as billed, from cold, and steady."""

from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple

from ..core.messages import ONE_HOUR, Usage
from ..counting.spans import common_prefix
from . import cache
from .bill import Bill
from .cache import Cached, CacheModel, Floors
from .sizer import Sizer
from .sizing import SizedPrompt

_MISSES_THAT_TELL = 2  # a best-effort cache misses once in a while however well it works
_CLEAR_CHANCE = 1.25  # times the floor; nearer to it, a miss may be down to our own sizes


class _Lesson(NamedTuple):
    """Where one call's bill differs from the model."""

    missed: int = 0  # tokens that the model reads and the bill did not
    rewritten: bool = False  # whether the bill wrote those again
    found: int = 0  # blocks that the bill read, the model would not, and no earlier run can have left


class RunCaching:
    def __init__(self, bills: list[Bill], sizer: Sizer) -> None:
        self._bills = bills
        self._sizer = sizer

    @cached_property
    def today(self) -> list[SizedPrompt]:
        return [bill.resized or self.recorded(bill) for bill in self._bills]

    def recorded(self, bill: Bill) -> SizedPrompt:
        return self._sizer.recorded(bill.call.billed)

    @cached_property
    def in_order_of_sending(self) -> list[int]:
        return sorted(range(len(self._bills)), key=lambda at: self._bills[at].call.exchange.started or 0)

    @cached_property
    def is_in_play(self) -> bool:
        """False where no figure can depend on a cache, which spares reading the requests of an unchanged run."""
        if self._was_used or any(bill.resized and bill.resized.marks for bill in self._bills):
            return True
        profiles = ((self._sizer.profile(bill.tariff), bill) for bill in self._bills)
        return any(profile.cache != "marked" and bill.usage.input >= profile.floor for profile, bill in profiles)

    @property
    def has_long_lifetime(self) -> bool:
        marks = (mark for sized in self.today for mark in sized.marks) if self.is_in_play else ()
        return any(lifetime >= ONE_HOUR for _, lifetime in marks)

    @cached_property
    def floors(self) -> Floors:
        calls = [call for call in self._sizer.transcript.calls if call.reply.usage]
        return cache.learned_floors(list(map(self._sizer.recorded, calls)), list(map(self._sizer.usage, calls)))

    @cached_property
    def hit_rate(self) -> float | None:
        """The share of their best case that best-effort caches delivered in the recording. None if it cannot tell."""
        sizer = self._sizer
        calls = [call for call in sizer.transcript.calls if sizer.profile(call.tariff).cache != "marked"]
        model = CacheModel(self.floors if self._was_used and calls else None)
        landed = best = clear_chances = 0
        for call in calls if self.is_in_play else ():
            sized = sizer.recorded(call)
            possible = 0 if sized.policy == "marked" else model.send(sized).read
            landed, best = landed + min(sizer.usage(call).read, possible), best + possible
            clear_chances += possible >= sized.profile.floor * _CLEAR_CHANCE
            if clear_chances >= _MISSES_THAT_TELL and not self._was_used:
                return 0.0
        return round(landed / best, 2) if landed or clear_chances >= _MISSES_THAT_TELL else None

    @property
    def likely_hit_rate(self) -> float:
        """A best-effort cache that has had no chance to fail is taken to work."""
        return 1.0 if self.hit_rate is None else self.hit_rate

    def best_from_cold(self) -> list[Cached]:
        """What each step would read and write if nothing had run before, and every best-effort read landed."""
        model = CacheModel(self.floors)
        return [model.send(sized) for sized in self.today]

    def cold(self, hit_rate: float | None) -> list[Cached]:
        """With no `hit_rate`, only a cache that charges for its writes is counted on."""
        if not self.is_in_play:
            return [Cached()] * len(self._bills)
        return [
            cache.at_hit_rate(cached, sized, float(sized.policy == "paid") if hit_rate is None else hit_rate)
            for cached, sized in zip(self.best_from_cold(), self.today, strict=True)
        ]

    def steady(self, hit_rate: float) -> list[Cached]:
        """As when the same code runs again and again: a stable prefix is warm, and each conversation starts cold."""
        has_only_misses = not hit_rate and not self._was_used and self.is_its_recording
        if has_only_misses or not self.is_in_play:
            return [Cached()] * len(self._bills)
        pairs = zip(self._best_steady, self.today, strict=True)
        return [cache.at_hit_rate(cached, sized, hit_rate) for cached, sized in pairs]

    @cached_property
    def is_its_recording(self) -> bool:
        return not any(bill.resized for bill in self._bills)

    @cached_property
    def _was_used(self) -> bool:
        return any(usage.read + usage.write for usage in map(self._sizer.usage, self._sizer.transcript.calls))

    @cached_property
    def parents(self) -> list[int | None]:
        """For each step, the one that it follows."""
        places = {bill.call.billed: at for at, bill in enumerate(self._bills)}
        parents = (self._sizer.transcript.parent(bill.call) for bill in self._bills)
        return [places.get(parent) if parent else None for parent in parents]

    @cached_property
    def _best_steady(self) -> list[Cached]:
        model, lessons = CacheModel(self.floors, timed=True), self._lessons()
        results = [Cached()] * len(self._bills)
        for at in self.in_order_of_sending:
            sized, lesson = self.today[at], lessons.get(at, _Lesson())
            stable = self._stable_tokens(at)
            warm = max(_warm_breakpoint(sized, stable, model), self._carried(at, lesson.found))
            cached = model.send(sized, warm=warm).missing(lesson.missed, written=lesson.rewritten)
            if sized.policy == "automatic":
                cached = Cached(max(cached.read, model.automatic_read(sized, stable)))
            results[at] = cached
        return results

    def _stable_tokens(self, at: int) -> float:
        """How much of a step's request is the same from run to run. Only an opening's prefix can be."""
        if self.parents[at] is not None:
            return 0.0
        follower = self._first_followers.get(at)
        place = bisect_left(self._openings, at)
        beside = [self.today[other] for other in self._openings[max(0, place - 1) : place + 2] if other != at]
        return self.today[at].stable_size(None if follower is None else self.today[follower], beside)

    @cached_property
    def _openings(self) -> list[int]:
        return [at for at, parent in enumerate(self.parents) if parent is None]

    @cached_property
    def _first_followers(self) -> dict[int | None, int]:
        return {parent: at for at, parent in reversed(list(enumerate(self.parents)))}

    def _lessons(self) -> dict[int, _Lesson]:
        """Where a cache that is not best effort did otherwise than the model, the bill wins."""
        model, lessons = CacheModel(self.floors, timed=True), {}
        began: dict[str, Usage] = {}
        most_cached, has_run_before = 0, False
        for at in self.in_order_of_sending:
            bill = self._bills[at]
            sized, billed = self.recorded(bill), bill.recorded_usage
            is_first = sized.scope not in began
            first_billed = began.setdefault(sized.scope, billed)
            surplus = _unexplained_read(model, sized, billed)
            if self.parents[at] is None:
                has_run_before |= is_first and _found_its_question(sized, billed)
                is_from_this_run = not first_billed.read and model.holds(sized, surplus)
            else:
                has_run_before |= bool(surplus and most_cached) and cache.clearly_more(billed.read, most_cached)
                is_from_this_run = not has_run_before
            most_cached = max(most_cached, billed.read + billed.write)
            if surplus:
                model.leave_warm(sized, surplus)
            modelled = model.send(sized)
            if sized.policy == "marked" and sized.passes == 1 and bill.call.reply.usage:
                lessons[at] = _lesson(modelled, billed, surplus if is_from_this_run else 0)
        return lessons

    def _carried(self, at: int, found: int) -> int:
        """A read that the model cannot explain holds today, unless the request now parts from its parent sooner."""
        parent, bill = self.parents[at], self._bills[at]
        if found and parent is not None:
            shared_then = common_prefix(self.recorded(self._bills[parent]).keys, self.recorded(bill).keys)
            if common_prefix(self.today[parent].keys, self.today[at].keys) < shared_then:
                return 0
        return _same_place(self.recorded(bill), found, self.today[at])


class CacheShift:
    """Takes bills in order of sending, and moves their cache figures as the model moves from recorded to today."""

    def __init__(self, caching: RunCaching) -> None:
        self._caching = caching
        self._then = CacheModel(caching.floors, timed=True)
        self._now = CacheModel(caching.floors, timed=True)

    def applied_to(self, bill: Bill) -> Bill:
        old, billed = self._caching.recorded(bill), bill.recorded_usage
        new = bill.resized or old
        # What was warm when it was recorded stays so, though its text has changed once.
        if warm := _unexplained_read(self._then, old, billed):
            self._then.leave_warm(old, warm)
            carried = _same_place(old, warm, new)
            if carried and (new.scope == old.scope or new.ends[carried] >= self._now.floor(new)):
                self._now.leave_warm(new, carried)
        rate = self._caching.likely_hit_rate
        before = cache.at_hit_rate(self._then.send(old), old, rate)
        after = cache.at_hit_rate(self._now.send(new), new, rate)
        if new.policy == "automatic":
            return bill._replace(usage=self._automatic(billed, before, after, old, new).applied_to(bill.usage))
        if before == after and not new.edited:
            return bill
        return bill._replace(usage=cache.shifted(billed, before, after).applied_to(bill.usage))

    def _automatic(self, billed: Usage, before: Cached, after: Cached, old: SizedPrompt, new: SizedPrompt) -> Cached:
        if old.policy != "automatic":
            return after
        if new.volatile_at and not old.volatile_at:  # no earlier run can have left it in the cache
            return Cached(max(after.read, min(billed.read, self._now.automatic_read(new, new.stable_size()))))
        if billed.read >= before.read > 0 and after.read > before.read:  # part of the read came from an earlier run
            return Cached(max(billed.read, after.read))
        return Cached(billed.read, billed.write) if before == after else cache.shifted(billed, before, after)


def _unexplained_read(model: CacheModel, sized: SizedPrompt, billed: Usage) -> int:
    """The blocks that a call was billed as reading, if the model has no entry for so many."""
    if sized.policy == "automatic" or not sized.marks:
        return 0
    first_read = billed.read if sized.passes == 1 else 0
    if not cache.clearly_more(first_read, sized.ends[model.readable(sized)]):
        return 0
    return cache.position_of(sized, first_read)


def _found_its_question(opening: SizedPrompt, billed: Usage) -> bool:
    """Whether more than the prefix was in the cache. For a short question, only the lack of a write shows it."""
    is_marked = any(mark > opening.shared_length for mark, _ in opening.marks)
    found_all = is_marked and billed.read > 0 and not billed.write
    return found_all or cache.clearly_more(billed.read, opening.ends[opening.shared_length])


def _lesson(modelled: Cached, billed: Usage, found: int) -> _Lesson:
    if cache.clearly_more(modelled.read, billed.read):
        return _Lesson(modelled.read - billed.read, cache.clearly_more(billed.write, modelled.write))
    return _Lesson(found=found)


def _warm_breakpoint(sized: SizedPrompt, stable_tokens: float, model: CacheModel) -> int:
    """The last breakpoint in stable text, for the first call to send it.

    The others get it from that call. So calls that start together on a cold cache cost the same here as in their
    bills, and a recording made on a warm one is no cheaper a baseline.
    """
    stable = [
        mark
        for mark, _ in sized.marks
        if mark <= sized.shared_length and model.floor(sized) <= sized.ends[mark] <= stable_tokens
    ]
    return stable[-1] if stable and not model.holds(sized, stable[-1]) else 0


def _same_place(old: SizedPrompt, blocks: int, new: SizedPrompt) -> int:
    """Where, in today's request, a cache entry would end that ended after so many blocks of the recorded one."""
    if new is old or not blocks:
        return blocks
    marks = [mark for mark, _ in new.marks]
    if blocks > old.prefix_length:
        end = min(blocks + len(new.blocks) - len(old.blocks), max(marks, default=0))
    else:
        source = old.blocks[blocks - 1].source
        end = _last_mark(marks, new, source)
    if new.volatile_at and not old.volatile_at and new.volatile_at.block < end:
        end = max((mark for mark in marks if mark <= new.volatile_at.block), default=0)
    return max(0, end)


def _last_mark(marks: list[int], sized: SizedPrompt, source: str) -> int:
    """In the prefix, and not past the given source: tools come before instructions."""
    in_prefix = [mark for mark in marks if mark <= sized.prefix_length]
    if source == "tools":
        in_prefix = [mark for mark in in_prefix if sized.blocks[mark - 1].source == "tools"]
    return max(in_prefix, default=0)
