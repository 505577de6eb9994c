"""What `agent_run.scope` returns: a context manager, sync or async, that is a decorator too."""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import wraps
from typing import Any

from ..core.errors import InputError


class ScopeBlock:
    def __init__(self, entered: Callable[[], AbstractContextManager[None]]) -> None:
        self._entered = entered
        self._open = ExitStack()

    def __enter__(self) -> None:
        self._open.enter_context(self._entered())

    def __exit__(self, *_: object) -> None:
        self._open.close()

    async def __aenter__(self) -> None:
        self.__enter__()

    async def __aexit__(self, *_: object) -> None:
        self._open.close()

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise InputError("a scope cannot decorate a generator: put `with` round the code that reads it")

        def call(*args: Any, **kwargs: Any) -> Any:
            with self._entered():
                return function(*args, **kwargs)

        async def call_async(*args: Any, **kwargs: Any) -> Any:
            with self._entered():
                return await function(*args, **kwargs)

        return wraps(function)(call_async if inspect.iscoroutinefunction(function) else call)
