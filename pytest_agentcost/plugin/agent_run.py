"""The `agent_run` fixture's value."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from ..core.errors import InputError
from ..core.scopes import Scope
from ..gate import limits as limit_table
from .scope_block import ScopeBlock

if TYPE_CHECKING:
    from ..measure.run import Run, Step
    from .metered import Metered


class AgentRun:
    """The test's model calls so far. Each figure is that of the `Run` at the moment when it is read."""

    steps: list[Step]
    input_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int
    reasoning_tokens: int
    tool_calls: int
    embedding_tokens: int
    cost: float | None
    estimated: bool
    last_step_share: float
    resend_ratio: float
    cache_read_share: float
    tokens_by_source: dict[str, int]
    cost_by_source: dict[str, float] | None
    prefix_tokens: int
    model_seconds: float | None
    between_seconds: float | None

    def __init__(self, test: Metered) -> None:
        self._test: Metered | None = test

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in AgentRun.__annotations__:
                raise AttributeError(f"agent_run has no {name!r}; it has {', '.join(AgentRun.__annotations__)}")
            return getattr(self._running().session.run(), name)

    @property
    def scopes(self) -> dict[str, Run]:
        """Each that has been entered, with the figures of a run."""
        session = self._running().session
        return {name: session.run().part(name) for name in list(session.scopes.limits)}

    def scope(self, name: str, counted: bool = True, **limits: Any) -> ScopeBlock:
        """Names the calls made in a `with` block. If not `counted`, they are held only to these limits."""
        __tracebackhide__ = True
        if not (isinstance(name, str) and name and isinstance(counted, bool)):
            raise InputError(f"a scope takes a name, and True or False for counted; got {name!r} and {counted!r}")
        scopes = self._running().session.scopes
        return ScopeBlock(partial(scopes.entered, Scope(name, counted), limit_table.checked(limits)))

    def assert_within(self, **limits: Any) -> None:
        """Raises `AssertionError` if the calls so far break any of these limits."""
        __tracebackhide__ = True
        if failure := self._running().failure_within(limit_table.checked(limits)):
            raise AssertionError(failure)

    def _running(self) -> Metered:
        if self._test is None:
            raise RuntimeError("agent_run was read after its test had ended")
        return self._test
