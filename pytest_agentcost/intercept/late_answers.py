"""Answers that cannot be given all at once: one that is held back, and an event stream that stays open."""

import asyncio
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .handler import Answer, is_under_asyncio

POLL_SECONDS = 0.005  # what is waited for may happen on any thread or event loop


class Abandoned(SystemExit):
    """Ends a call that its test has left behind. SDKs do not retry it, and a thread ends on it quietly."""


class HeldAnswer(Answer):
    is_due: Callable[[], bool]  # may raise `Abandoned`
    on_read_timeout: Callable[[float | None], None]

    def _replace(self, **fields: Any) -> "HeldAnswer":
        changed = HeldAnswer(*super()._replace(**fields))
        vars(changed).update(vars(self))
        return changed

    def ready(self) -> Answer:
        answer = Answer(*self).ready()
        wait_until(self.is_due)
        return answer

    async def ready_without_blocking(self) -> Answer:
        answer = await Answer(*self).ready_without_blocking()
        with as_cancellation():
            while not self.is_due():
                await pause(POLL_SECONDS)
        return answer


class OpenStream(Answer):
    """A client that cannot be fed gets the exchange's own body."""

    read: Callable[[], bytes | None]  # what is due by now; None at the end


def tell_read_timeout(answer: Answer, seconds: float | None) -> None:
    """How long today's client would wait for the next bytes."""
    if isinstance(answer, HeldAnswer):
        answer.on_read_timeout(seconds)


@contextmanager
def as_cancellation() -> Iterator[None]:
    """In a task, `Abandoned` would stop the whole event loop."""
    try:
        yield
    except Abandoned:
        raise asyncio.CancelledError from None


def wait_until(is_due: Callable[[], bool]) -> None:
    try:
        while not is_due():
            time.sleep(POLL_SECONDS)
    except Abandoned:
        # Python's own hook ignores a thread's SystemExit, but pytest's would warn of it.
        vars(threading.current_thread())["_invoke_excepthook"] = lambda thread: None
        raise


async def pause(seconds: float) -> None:
    if seconds:
        await (asyncio if is_under_asyncio() else sys.modules["trio"]).sleep(seconds)
