"""The pre-send guard for application code. It needs no pytest, and meters only the clients that it is given."""

import inspect
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from .gate import limits as limit_table
from .intercept import tee, threads
from .intercept.handler import PendingExchange
from .intercept.patching import Patches
from .pricing.prices import CustomPrices
from .providers import endpoints, registry
from .session.metered_run import EndlessRun, MeteredRun

Client = TypeVar("Client")
_PENDING = "agentcost_pending"  # carried in a request's extensions from its admission to its sending
_RUNS: ContextVar["Mapping[Meter, MeteredRun] | None"] = ContextVar("agentcost_runs", default=None)


class _HandingOn:
    """While any run is open, a thread or pool job belongs to the runs that started it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open_runs = 0
        self._patches = Patches()

    def __enter__(self) -> None:
        with self._lock:
            self._open_runs += 1
            if self._open_runs == 1:
                threads.HandOn(_RUNS, _RUNS.get).patch(self._patches)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._open_runs -= 1
            if not self._open_runs:
                self._patches.undo()


_HANDING_ON = _HandingOn()


class Meter:
    """Holds `anthropic` and `openai` clients to ceilings, raising `TokenBudgetExceeded` before a step is sent."""

    def __init__(self, *, prices: dict[str, Any] | None = None, **limits: float | None) -> None:
        self._limits = limit_table.checked(limits, {name: limit_table.ACCEPTED[name] for name in limit_table.CEILINGS})
        self._prices = CustomPrices.parse(prices or {})
        self._outside = EndlessRun(self._limits, self._prices)

    @property
    def current(self) -> MeteredRun:
        """The run that a call made here would count in."""
        return (_RUNS.get() or {}).get(self, self._outside)

    @contextmanager
    def run(self) -> Iterator[MeteredRun]:
        """A fresh budget for the calls made in this block, and by the tasks, threads and pool jobs that it starts."""
        run = MeteredRun(self._limits, self._prices)
        outer = _RUNS.get()
        _RUNS.set({**(outer or {}), self: run})
        try:
            with _HANDING_ON:
                yield run
        finally:
            if self.current is run:  # a generator may be resumed in another context than it began in
                _RUNS.set(outer)

    def attach(self, client: Client) -> Client:
        """Meters the client, and the copies that `with_options` makes of it. Returns the same client."""
        sdk: Any = client
        if not (hasattr(sdk, "_prepare_request") and hasattr(getattr(sdk, "_client", None), "send")):
            raise TypeError(f"Meter attaches to an anthropic or openai client, not to {type(client).__name__}")
        meters = (*(meter for meter in getattr(sdk, "_agentcost_meters", ()) if meter is not self), self)
        own: Any = type(sdk)
        base = own if hasattr(sdk, "_agentcost_meters") else _guarded_class(own)
        # On a class of its own, since copies keep the class and nothing else.
        sdk.__class__ = type(base.__name__, (base,), {"_agentcost_meters": meters, "__module__": base.__module__})
        return client


@cache
def _guarded_class(base: Any) -> Any:
    """`_prepare_request` runs just before each attempt, outside the SDK's retry and error wrapping."""

    def prepare(client: Any, request: Any) -> None:
        base._prepare_request(client, request)
        _admit(client, request)

    async def prepare_async(client: Any, request: Any) -> None:
        await base._prepare_request(client, request)
        _admit(client, request)

    hook = prepare_async if inspect.iscoroutinefunction(base._prepare_request) else prepare
    return type(base.__name__, (base,), {"_prepare_request": hook, "__module__": base.__module__})


def _admit(client: Any, request: Any) -> None:
    method, url = request.method, str(request.url)
    is_embedding = endpoints.is_embedding_path(endpoints.path_of(url))
    if not (registry.route(method, url) or is_embedding or endpoints.retrieved_id(url)):
        return
    admitted: list[PendingExchange] = []
    try:
        for meter in client._agentcost_meters:
            admitted.append(meter.current.admit(method, url, request.content, request.headers))
    except BaseException:
        for pending in admitted:
            pending.finish("Refused")
        raise
    request.extensions[_PENDING] = admitted
    if not hasattr(client._client.send, _PENDING):
        client._client.send = _watching(client._client.send, sys.modules[type(request).__module__.partition(".")[0]])


def _watching(send: Any, httpx: Any) -> Any:
    @contextmanager
    def sending(request: Any) -> Iterator[list[PendingExchange]]:
        admitted = request.extensions.pop(_PENDING, [])
        with ExitStack() as stack:
            for pending in admitted:
                stack.enter_context(pending)
            yield admitted

    def watched(response: Any, admitted: list[PendingExchange]) -> Any:
        for pending in admitted:
            tee.watch(response, pending, httpx)
        return response

    def send_sync(request: Any, **options: Any) -> Any:
        with sending(request) as admitted:
            return watched(send(request, **options), admitted)

    async def send_async(request: Any, **options: Any) -> Any:
        with sending(request) as admitted:
            return watched(await send(request, **options), admitted)

    wrapper = send_async if inspect.iscoroutinefunction(send) else send_sync
    setattr(wrapper, _PENDING, True)
    return wrapper
