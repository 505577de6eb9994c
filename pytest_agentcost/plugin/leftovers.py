"""Timers, threads and tasks that outlive a metered test. Their model calls are refused, and fail the pytest run."""

import threading
import time
from concurrent.futures import Future

from ..intercept import door
from ..intercept.handler import Handler
from ..session.refusal import Stop
from ..session.unowned import PaidCallWatch
from ..settings import Settings

_POLL_SECONDS = 0.01
_PATIENCE = 2.0  # seconds to wait at the end for threads that Python would wait for anyway


class Leftovers:
    def __init__(self, settings: Settings, stop: Stop) -> None:
        self.errors: list[str] = []
        self._settings = settings
        self._stop = stop

    def of(self, origin: str) -> Handler:
        return _Watch(self._settings, origin, self)

    def refuse(self, origin: str, call: str) -> None:
        message = (
            f"a model call ({call}) was refused, because it came from a thread, task or child process that "
            f"outlived {origin}. Wait for it, or cancel it, before that ends"
        )
        if message not in self.errors:
            self.errors.append(message)
        self._stop(message)

    def wait(self) -> list[str]:
        """Notes on those that are still running after that."""
        deadline = time.monotonic() + _PATIENCE
        while _awaited() and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        origins = {watch.origin for watch in _awaited().values() if isinstance(watch, _Watch)}
        return [f"a thread of {origin} is still running; its model calls will be refused" for origin in sorted(origins)]


class _Watch(PaidCallWatch):
    def __init__(self, settings: Settings, origin: str, leftovers: Leftovers) -> None:
        super().__init__(settings, lambda call: leftovers.refuse(origin, call))
        self.origin = origin


def _awaited() -> dict[object, Handler]:
    def is_awaited(work: object) -> bool:
        return isinstance(work, Future) or (isinstance(work, threading.Thread) and not work.daemon)

    return {work: watch for work, watch in door.still_running().items() if is_awaited(work)}
