"""Holds a recorded reply back where its client's path depended on its being slow. Every other one comes at once."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial

from ..core.exchange import Exchange
from ..counting import tokenizers
from ..intercept import deadlines
from ..intercept.handler import Answer
from ..intercept.late_answers import Abandoned, HeldAnswer, wait_until
from ..measure.call import Call
from ..measure.log import CallLog
from ..measure.misfit import NO_LONGER_FITS
from ..providers import registry
from .rivals import rivals

_HEAD_START = 0.1  # seconds for a client to act on a winner's reply or a deadline, before the slow reply comes


class Timing:
    def __init__(self, log: CallLog, calls: list[Call]) -> None:
        """`calls` include those that got no answer."""
        self._log = log
        self._calls = {call.exchange: call for call in calls}
        self._arrived: dict[Exchange, float] = {}
        self._released: dict[Exchange, float] = {}
        self._first_deadline: dict[Exchange, float] = {}  # that passed after it arrived
        self._is_over = False

    @contextmanager
    def running(self) -> Iterator[None]:
        exchanges = self._log.recording.exchanges
        has_deadlines = any(exchange.outlasted_deadline for exchange in exchanges)
        if has_deadlines or any(exchange.was_cancelled for exchange in self._calls):
            tokenizers.load_all()  # or the first changed request would load one within the client's deadline
        if has_deadlines:
            with deadlines.watched(self._note_deadline):
                yield
        else:
            yield

    def end(self) -> None:
        """The test's own code has returned, so nothing is worth waiting for."""
        self._is_over = True

    def timed(self, answer: Answer, recorded: Exchange) -> Answer:
        self._arrived[recorded] = time.perf_counter()
        is_slow = recorded.was_cancelled or recorded.timed_out or recorded.outlasted_deadline
        if not (is_slow or recorded in self._rivals):
            return answer
        if recorded.was_cancelled and recorded.status:
            is_outwaited = partial(self._is_outwaited, recorded)
            answer = answer._replace(on_read_past_end=partial(wait_until, is_outwaited))
        held = HeldAnswer(*answer)
        held.is_due = self._condition(recorded)
        held.on_read_timeout = partial(self._check_read_timeout, recorded)
        return held

    def _condition(self, recorded: Exchange) -> Callable[[], bool]:
        if recorded.was_cancelled and not recorded.status:
            return partial(self._is_outwaited, recorded)
        if recorded.was_cancelled or recorded.timed_out:
            return lambda: True
        return partial(self._is_due, recorded)

    def _is_outwaited(self, recorded: Exchange) -> bool:
        """Whether a client that cancelled this call has by now had ample time to do so again."""
        if self._is_over and recorded in self._calls:
            raise Abandoned
        if self._waited(recorded) < recorded.time_to_cancel:
            return False
        if recorded in self._calls or not recorded.is_subscription:
            self._note_longer_wait(recorded)
        return True

    def _check_read_timeout(self, recorded: Exchange, seconds: float | None) -> None:
        if recorded.timed_out and (seconds is None or seconds > recorded.longest_like_timeout):
            self._note_longer_wait(recorded)

    def _note_longer_wait(self, recorded: Exchange) -> None:
        what = f"{recorded.method} {registry.endpoint_of(recorded.url)}"
        if call := self._calls.get(recorded):
            what = f"a call to {call.requested_model}"
        problem = f"the client gave up on {what} when recorded, and now waits longer"
        self._log.beyond_replay.append(NO_LONGER_FITS + problem)

    def _is_due(self, recorded: Exchange) -> bool:
        is_due = self._is_over or (self._is_past_its_deadline(recorded) and self._has_run_its_race(recorded))
        if is_due:
            self._released.setdefault(recorded, time.perf_counter())
        return is_due

    def _is_past_its_deadline(self, recorded: Exchange) -> bool:
        if not recorded.outlasted_deadline or self._waited(recorded) >= recorded.longest_wait:
            return True
        return _is_older(self._first_deadline.get(recorded), _HEAD_START)

    def _has_run_its_race(self, recorded: Exchange) -> bool:
        """Its rivals have all been sent, and the winner has had its reply. It is never slower than it was."""
        others = self._rivals.get(recorded)
        if not others or self._waited(recorded) >= recorded.seconds:
            return True
        if not all(other in self._arrived for other in others):
            return False
        winner = min((other for other in (recorded, *others) if other in self._rivals), key=lambda other: other.ended)
        return winner is recorded or _is_older(self._released.get(winner), _HEAD_START)

    def _note_deadline(self) -> None:
        for exchange in list(self._arrived):
            self._first_deadline.setdefault(exchange, time.perf_counter())

    def _waited(self, recorded: Exchange) -> float:
        return time.perf_counter() - self._arrived[recorded]

    @cached_property
    def _rivals(self) -> dict[Exchange, list[Exchange]]:
        return rivals(list(self._calls.values()))


def _is_older(moment: float | None, seconds: float) -> bool:
    return moment is not None and time.perf_counter() - moment >= seconds
