"""Which scopes of a run are open where a request is made. They follow the tasks and threads started inside them."""

import queue
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from ..core.errors import InputError
from ..core.scopes import Scope, Scopes
from ..gate.limits import Limits
from ..intercept import threads
from ..intercept.patching import Patches
from ..measure.log import CallLog


class _Open(NamedTuple):
    run: object  # a thread may outlive its test, and go on to work for another
    scopes: Scopes
    entered_by: threading.Thread


_OPEN: ContextVar[_Open | None] = ContextVar("agentcost_scopes", default=None)


def here(log: CallLog) -> Scopes:
    found = _OPEN.get()
    return found.scopes if found and found.run is log.run else ()


class RunScopes:
    def __init__(self, log: CallLog, on_limits: Callable[[str, Limits], None] | None) -> None:
        self.limits: dict[str, Limits] = {}  # of each that has been entered
        self._on_limits = on_limits
        self._log = log
        self._known: dict[str, Scope] = {}
        self._patches = Patches()

    @contextmanager
    def entered(self, scope: Scope, limits: Limits) -> Iterator[None]:
        if not self._known:
            threads.HandOn(_OPEN, _OPEN.get).patch(self._patches)
            _follow_queues(self._patches)
        self._declare(scope, limits)
        outer = _OPEN.get()
        _OPEN.set(_Open(self._log.run, (*here(self._log), scope), threading.current_thread()))
        try:
            yield
        finally:
            _OPEN.set(outer)  # not by its token: an async fixture may end in another context than it began in

    def close(self) -> None:
        self._patches.undo()

    def _declare(self, scope: Scope, limits: Limits) -> None:
        if self._known.setdefault(scope.name, scope) != scope:
            raise InputError(f"the scope {scope.name!r} is counted in one place and not in another")
        known = self.limits.setdefault(scope.name, {})
        for name, value in limits.items():
            if known.setdefault(name, value) != value:
                raise InputError(
                    f"the scope {scope.name!r} has {name}={known[name]} in one place and {value} in another"
                )
        if self._on_limits:
            self._on_limits(scope.name, known)


def _follow_queues(patches: Patches) -> None:
    """A worker is in the scopes of whoever gave it its latest job, unless it has entered one itself."""
    senders: dict[int, deque[_Open | None]] = defaultdict(deque)  # equal jobs may be one object

    def putting(put: Callable[..., None]) -> Callable[..., None]:
        def put_job(jobs: object, job: object) -> None:
            senders[hash((id(jobs), id(job)))].append(_OPEN.get())
            put(jobs, job)

        return put_job

    def getting(get: Callable[..., Any]) -> Callable[..., Any]:
        def get_job(jobs: object) -> Any:
            job, thread, own = get(jobs), threading.current_thread(), _OPEN.get()
            if waiting := senders.get(hash((id(jobs), id(job)))):
                sender = waiting.popleft()
                if thread is not threading.main_thread() and not (own and own.entered_by is thread):
                    _OPEN.set(sender)
            return job

        return get_job

    patches.wrap(queue.Queue, "_put", putting)
    patches.wrap(queue.Queue, "_get", getting)
