"""Hands a context variable on to the threads, pool jobs and callbacks started under it, as asyncio does for tasks."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from types import ModuleType
from typing import Any, Generic, TypeVar

from .patching import Patches

Value = TypeVar("Value")
# A pool's workers outlive the job that started them, and belong to nobody.
_IS_STARTING_WORKERS: ContextVar[bool] = ContextVar("agentcost_starting_workers", default=False)
POOL_METHODS = ("apply_async", "_map_async", "imap", "imap_unordered")


class HandOn(Generic[Value]):
    def __init__(
        self,
        variable: ContextVar[Value | None],
        value_here: Callable[[], Value | None],
        on_start: Callable[[Any], None] = lambda work: None,
    ) -> None:
        """`on_start` is given each thread or future that gets a value."""
        self._variable = variable
        self._value_here = value_here
        self._on_start = on_start

    def patch(self, patches: Patches) -> None:
        patches.wrap(threading.Thread, "start", self._starting)
        patches.wrap(ThreadPoolExecutor, "submit", partial(self._submitting, self._under))
        patches.wrap(Future, "add_done_callback", self._calling_back)
        patches.on_import("multiprocessing.pool", partial(self._patch_thread_pool, patches))

    def _patch_thread_pool(self, patches: Patches, module: ModuleType) -> None:
        patches.wrap(module.ThreadPool, "__init__", for_nobody)
        for name in POOL_METHODS:
            patches.wrap(module.ThreadPool, name, partial(self._submitting, self._under_in_thread_pool))

    def _under(self, value: Value | None, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        token = self._variable.set(value)
        try:
            return work(*args, **kwargs)
        finally:
            self._variable.reset(token)

    def _under_in_thread_pool(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return self._under(*args, **kwargs)
        except (Exception, SystemExit):
            raise
        except BaseException as refusal:  # it would kill the worker, and the job's owner would wait for ever
            raise RuntimeError(str(refusal)) from None

    def _starting(self, start: Callable[..., None]) -> Callable[..., None]:
        def start_thread(thread: Any) -> None:
            if not _IS_STARTING_WORKERS.get() and (value := self._value_here()):
                run = thread.run

                def run_thread() -> None:
                    vars(thread).pop("run", None)
                    self._under(value, run)

                thread.run = run_thread
                self._on_start(thread)
            start(thread)

        return start_thread

    def _submitting(self, under: Callable[..., Any], submit: Callable[..., Any]) -> Callable[..., Any]:
        def submit_job(pool: object, /, *args: Any, **kwargs: Any) -> Any:
            value = self._value_here()
            work = args[0] if args else kwargs.pop("func")
            future = for_nobody(submit)(pool, partial(under, value, work), *args[1:], **kwargs)
            if value:
                self._on_start(future)
            return future

        return submit_job

    def _calling_back(self, add_done_callback: Callable[..., None]) -> Callable[..., None]:
        def add(future: Future[Any], fn: Callable[..., Any]) -> None:
            if not (value := self._value_here()):
                return add_done_callback(future, fn)
            called: Future[None] = Future()  # lives, and so counts as running, for as long as the callback may come
            self._on_start(called)

            def call_back(done: Future[Any]) -> None:
                try:
                    self._under_in_thread_pool(value, fn, done)
                finally:
                    called.set_result(None)

            add_done_callback(future, call_back)

        return add


def for_nobody(start_workers: Callable[..., Any]) -> Callable[..., Any]:
    def start(*args: Any, **kwargs: Any) -> Any:
        token = _IS_STARTING_WORKERS.set(True)
        try:
            return start_workers(*args, **kwargs)
        finally:
            _IS_STARTING_WORKERS.reset(token)

    return start
