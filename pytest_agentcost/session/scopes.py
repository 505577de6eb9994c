"""Which scopes of a run are open where a request is made. They follow the tasks and threads started inside them."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from ..core.errors import InputError
from ..core.scopes import Scope, Scopes
from ..gate.limits import Limits
from ..intercept import threads
from ..intercept.patching import Patches
from ..measure.log import CallLog


class _Open(NamedTuple):
    owner: "weakref.ref[CallLog]"  # a thread may outlive its test, and go on to work for another
    scopes: Scopes


_OPEN: ContextVar[_Open | None] = ContextVar("agentcost_scopes", default=None)


def here(log: CallLog) -> Scopes:
    found = _OPEN.get()
    return found.scopes if found and found.owner() is log else ()


class RunScopes:
    def __init__(self, log: CallLog, on_limits: Callable[[str, Limits], None] | None) -> None:
        self._on_limits = on_limits
        self.limits: dict[str, Limits] = {}  # of each that has been entered
        self._log = log
        self._known: dict[str, Scope] = {}
        self._patches = Patches()

    @contextmanager
    def entered(self, scope: Scope, limits: Limits) -> Iterator[None]:
        if not self._known:
            threads.HandOn(_OPEN, _OPEN.get).patch(self._patches)
        if self._known.setdefault(scope.name, scope) != scope:
            raise InputError(f"the scope {scope.name!r} is counted in one place and not in another")
        self.limits[scope.name] = self.limits.get(scope.name, {}) | limits
        if self._on_limits:
            self._on_limits(scope.name, self.limits[scope.name])
        outer = _OPEN.get()
        _OPEN.set(_Open(weakref.ref(self._log), (*here(self._log), scope)))
        try:
            yield
        finally:
            _OPEN.set(outer)  # not by its token: an async fixture may end in another context than it began in

    def close(self) -> None:
        self._patches.undo()
