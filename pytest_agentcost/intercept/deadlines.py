"""Notices a client that stops waiting for work which goes on, as no request shows that."""

import asyncio
import concurrent.futures
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from .patching import Patches

_BLOCKING_WAITS = ((concurrent.futures.Future, "result"), (concurrent.futures, "wait"), (threading.Thread, "join"))
_TIMER_PRECISION = 0.95  # a timer may fire a little early


@contextmanager
def watched(on_deadline: Callable[[], None]) -> Iterator[None]:
    patches = Patches()
    for owner, name in _BLOCKING_WAITS:
        patches.wrap(owner, name, partial(_waiting, on_deadline))
    patches.wrap(
        threading.Condition, "wait", partial(_waiting, partial(_on_thread, threading.get_ident(), on_deadline))
    )
    patches.wrap(asyncio, "wait", partial(_awaiting, on_deadline))
    patches.wrap(asyncio, "shield", partial(_shielding, on_deadline))
    try:
        yield
    finally:
        patches.undo()


def _on_thread(thread: int, on_deadline: Callable[[], None]) -> None:
    """Queues, events and `as_completed` all wait on a condition. So do the idle threads of libraries, for ever."""
    if threading.get_ident() == thread:
        on_deadline()


@contextmanager
def _timed(timeout: float | None, on_deadline: Callable[[], None]) -> Iterator[None]:
    began = time.perf_counter()
    try:
        yield
    finally:
        if timeout and time.perf_counter() - began >= timeout * _TIMER_PRECISION:
            on_deadline()


def _waiting(on_deadline: Callable[[], None], wait: Callable[..., Any]) -> Callable[..., Any]:
    def timed_wait(*args: Any, **kwargs: Any) -> Any:
        with _timed(args[1] if len(args) > 1 else kwargs.get("timeout"), on_deadline):
            return wait(*args, **kwargs)

    return timed_wait


def _awaiting(on_deadline: Callable[[], None], wait: Callable[..., Any]) -> Callable[..., Any]:
    async def timed_wait(*args: Any, **kwargs: Any) -> Any:
        with _timed(kwargs.get("timeout"), on_deadline):
            return await wait(*args, **kwargs)

    return timed_wait


def _shielding(on_deadline: Callable[[], None], shield: Callable[..., Any]) -> Callable[..., Any]:
    def watched_shield(*args: Any, **kwargs: Any) -> Any:
        outer = shield(*args, **kwargs)
        outer.add_done_callback(lambda done: on_deadline() if done.cancelled() else None)
        return outer

    return watched_shield
