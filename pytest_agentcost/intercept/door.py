"""`install(handler)`: every way out of the process leads to the handler while it is installed.

Work that was started under a handler may outlive it: a timer, a thread, a pool job, a task. The door stays watched
for as long as any does, and their requests go to `leftovers`. Everyone else's pass untouched.
"""

import asyncio
import atexit
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from . import aiohttp_connections, children, http_connections, httpx_transports, keys, sockets, threads
from .handler import Handler, Origin, is_forwarding
from .patching import Patches


@dataclass(eq=False)
class Installation:
    handler: Handler
    leftovers: Handler
    shares_threads: bool  # its threads may go on to serve anyone, as a fixture's server does
    origins: list[Origin] = field(default_factory=list)  # of the processes that it has started

    @contextmanager
    def owning_tasks(self) -> Iterator[None]:
        """Tasks created in this block are its own. Not so in fixtures, whose tasks may run later tests."""
        token = _STARTED_UNDER.set(self)
        try:
            yield
        finally:
            _STARTED_UNDER.reset(token)


_STARTED_UNDER: ContextVar[Installation | None] = ContextVar("agentcost_started_under", default=None)
_HAS_OTHERS_WORK: ContextVar[bool] = ContextVar("agentcost_has_others_work", default=False)
_ONLY_KEYS = Handler()  # lets a request through, and so has its placeholder key put right
_installed: list[Installation] = []
_started: WeakKeyDictionary[Any, Installation] = WeakKeyDictionary()
_patches: Patches | None = None
_parent: Handler | None = None  # in a Python child, this takes the place of every other handler


@contextmanager
def install(handler: Handler, leftovers: Handler, *, shares_threads: bool = False) -> Iterator[Installation]:
    global _patches
    if _patches and not _installed and not _patches.are_outermost:
        _unpatch()
    _patches = _patches or _patched()
    _installed.append(installation := Installation(handler, leftovers, shares_threads))
    try:
        yield installation
    finally:
        _installed.remove(installation)
        installation.handler = leftovers  # what it started must not keep a whole cassette alive
        for origin in installation.origins:
            origin.context = Context()
        rest()


def rest() -> None:
    """Takes the patches off, unless something still needs them."""
    if not (_installed or _parent or keys.were_withheld() or still_running()):
        _unpatch()


def close() -> None:
    """For the end of the pytest run. What is still running stays watched until the process exits."""
    keys.forget_withheld()
    rest()


def still_running() -> dict[Any, Handler]:
    """The threads, futures and tasks that have outlived their handler, each with the one that stands in for it."""
    started = [(ref(), _started.get(ref())) for ref in _started.keyrefs() if ref()]
    return {work: owner.leftovers for work, owner in started if owner and _is_left_over(work, owner)}


def current() -> Handler | None:
    if is_forwarding():
        return None
    if _parent:
        return _parent
    owner, innermost = _STARTED_UNDER.get(), _installed[-1:]
    if owner and owner not in _installed and _is_still_working_for(owner):
        return owner.leftovers
    if innermost:
        return innermost[0].handler
    return _ONLY_KEYS if keys.were_withheld() else None


def _is_still_working_for(owner: Installation) -> bool:
    """A timer does one thing. Any other thread may be a worker, which by now serves whichever test is running."""
    if isinstance(threading.current_thread(), threading.Timer):
        return True
    return not (_installed or owner.shares_threads or _HAS_OTHERS_WORK.get())


def _is_left_over(work: Any, owner: Installation) -> bool:
    if owner in _installed or (owner.shares_threads and not isinstance(work, threading.Timer)):
        return False
    if isinstance(work, threading.Thread):
        return work.is_alive()
    if isinstance(work, queue.Queue):
        return work.qsize() > 0
    if not hasattr(work, "done"):  # a job of multiprocessing's thread pool
        return hasattr(work, "ready") and not work.ready()
    return not work.done() and not (isinstance(work, asyncio.Future) and work.get_loop().is_closed())


def _owner_here() -> Installation | None:
    owner, innermost = _STARTED_UNDER.get(), _installed[-1:]
    if innermost and not isinstance(threading.current_thread(), threading.Timer):
        return innermost[0]
    return None if _HAS_OTHERS_WORK.get() else owner or next(iter(innermost), None)


def _note_start(work: Any) -> None:
    if owner := _owner_here():
        _started[work] = owner


class _ForChildren:
    def owner(self) -> object:
        return _parent or self._installation()

    def origin(self, *, is_shared: bool) -> Origin:
        owner = self._installation()
        if owner is None or owner.shares_threads or is_shared:
            return Origin(lambda: next((installed.handler for installed in _installed[-1:]), None), Context())
        origin = Origin(lambda: owner.handler, copy_context())
        owner.origins.append(origin)
        return origin

    def parent(self) -> Handler | None:
        return _parent

    def answer_to(self, parent: Handler | None) -> Handler | None:
        global _parent, _patches
        before, _parent, _patches = _parent, parent, _patches or _patched()
        return before

    def _installation(self) -> Installation | None:
        """A fixture's pool replaces its workers from a thread of its own, during whichever test."""
        owner = _STARTED_UNDER.get()
        return owner if owner and owner.shares_threads else _owner_here()


_CHILDREN = children.Children(_ForChildren())


def _patched() -> Patches:
    patches = Patches()
    for interceptor in (httpx_transports, http_connections, aiohttp_connections, sockets):
        interceptor.patch(patches, current)
    _CHILDREN.patch(patches)
    threads.HandOn(_STARTED_UNDER, _owner_here, _note_start).patch(patches)
    patches.wrap(atexit, "register", _registering)
    patches.wrap(asyncio.BaseEventLoop, "create_task", _noting_tasks)
    _follow_queues(patches)
    return patches


def _unpatch() -> None:
    global _patches
    if _patches:
        _patches.undo()
    _patches = None


def _noting_tasks(create_task: Callable[..., Any]) -> Callable[..., Any]:
    def create(*args: Any, **kwargs: Any) -> Any:
        task = create_task(*args, **kwargs)
        if owner := _STARTED_UNDER.get():
            _started[task] = owner
        return task

    return create


def _registering(register: Callable[..., Any]) -> Callable[..., Any]:
    def register_callback(callback: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        owner = _owner_here()
        register(_AtExit(callback, owner.leftovers) if owner else callback, *args, **kwargs)
        return callback

    return register_callback


@dataclass(eq=False)
class _AtExit:
    callback: Callable[..., Any]
    leftovers: Handler

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        with install(self.leftovers, self.leftovers):
            self.callback(*args, **kwargs)

    def __eq__(self, other: object) -> bool:
        """For `atexit.unregister`."""
        return self.callback == other


def _follow_queues(patches: Patches) -> None:
    """A worker thread works for whoever gave it its latest job, whoever started it."""
    senders: dict[int, Installation | None] = {}

    def putting(put: Callable[..., None]) -> Callable[..., None]:
        def put_job(jobs: object, job: object) -> None:
            senders[id(job)] = _owner_here()
            _note_start(jobs)
            put(jobs, job)

        return put_job

    def getting(get: Callable[..., Any]) -> Callable[..., Any]:
        def get_job(jobs: object) -> Any:
            job, thread = get(jobs), threading.current_thread()
            is_known, sender = id(job) in senders, senders.pop(id(job), None)
            if is_known and thread is not threading.main_thread():
                _HAS_OTHERS_WORK.set(sender is None)
                if sender:
                    _STARTED_UNDER.set(sender)
                    _started[thread] = sender
            return job

        return get_job

    patches.wrap(queue.Queue, "_put", putting)
    patches.wrap(queue.Queue, "_get", getting)
