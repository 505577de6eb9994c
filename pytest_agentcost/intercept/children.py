"""Catches each way of starting a process, so that the child's model calls come back to a handler.

A program is given an environment that leads to the relay. A fork, or a child of `multiprocessing`, is Python that we
can reach: it is intercepted as this process is, and asks our handler over a line. Both wait to be imported until then.
"""

import asyncio
import os
import subprocess
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import Context, ContextVar, copy_context
from functools import partial
from pathlib import PurePath
from types import ModuleType
from typing import Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary

from . import keys
from .callers import is_called_from
from .handler import Forwarding, Handler, Origin, is_forwarding
from .patching import Patches
from .threads import POOL_METHODS

_QUIET_CALLERS = ("platform", "ctypes", "uuid", "distro")  # SDKs describe the machine with these
_POPEN_PARAMETERS = (
    *("bufsize", "executable", "stdin", "stdout", "stderr", "preexec_fn", "close_fds", "shell", "cwd", "env"),
    *("universal_newlines", "startupinfo", "creationflags", "restore_signals", "start_new_session", "pass_fds"),
)
_IS_FOR_A_SHARED_POOL: ContextVar[bool] = ContextVar("agentcost_for_a_shared_pool", default=False)


@contextmanager
def _as_part_of_starting() -> Iterator[None]:
    """Starting a process blocks even an event loop. Detectors of blocking calls allow that, but not our share of it."""
    loop = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(loop)


class Placeholders(NamedTuple):
    """The keys that a child has to start with, since nobody can lend it one when it comes to look."""

    names: set[str]
    hide_real_keys: bool  # not if it also serves tests that are live

    def for_child(self, own: Mapping[str, str], dotenv: Mapping[str, str]) -> dict[str, str]:
        ours = os.environ.copy()
        if self.hide_real_keys:  # but not one that was chosen for this child
            names = {name for name in self.names if own.get(name) in (None, ours.get(name))}
        else:
            names = self.names - own.keys() - dotenv.keys()
        return {name: keys.placeholder(name) for name in names}


_placeholders: list[Callable[[], Placeholders]] = []


@contextmanager
def with_placeholders(wanted: Callable[[], Placeholders]) -> Iterator[None]:
    """For the children that start in this block. Most blocks start none, so `wanted` is asked only then."""
    _placeholders.append(wanted)
    try:
        yield
    finally:
        _placeholders.remove(wanted)


@_as_part_of_starting()
def _keys_for(environment: Mapping[str, str], words: list[str], folder: str = os.curdir) -> dict[str, str]:
    if not _placeholders:
        return {}
    from .relay.environment import from_dotenv

    return _placeholders[-1]().for_child(environment, from_dotenv(words, folder))


class Door(Protocol):
    def owner(self) -> object:
        """Whom a child that started now would belong to, if anyone."""

    def origin(self, *, is_shared: bool) -> Origin: ...

    def parent(self) -> Any:
        """In a Python child, its line to the process that runs the test."""

    def answer_to(self, parent: Handler | None) -> Handler | None:
        """In a child: sends everything to `parent` from now on. Gives the one before."""


class Children:
    def __init__(self, door: Door) -> None:
        self._door = door
        self._pool_owners: WeakKeyDictionary[object, object] = WeakKeyDictionary()
        self._fork = threading.local()
        self._last_job: tuple[object, Context, Any] = (None, Context(), None)
        if hasattr(os, "register_at_fork"):  # as opposed to a patch, since no fork may keep its copy of the handler
            os.register_at_fork(before=self._before_fork, after_in_child=self._after_fork)

    def patch(self, patches: Patches) -> None:
        patches.wrap(subprocess.Popen, "__init__", self._opening)
        patches.wrap(os, "system", self._running_in_a_shell)
        patches.wrap(os, "execv", self._executing)
        for name in {"execve", "posix_spawn", "posix_spawnp"} & vars(os).keys():
            patches.wrap(os, name, self._given_an_environment)
        if hasattr(os, "fork"):
            patches.wrap(os, "fork", _without_our_warning)
        patches.on_import("multiprocessing.spawn", partial(self._patch_spawning, patches))
        patches.on_import("concurrent.futures.process", partial(self._patch_executor, patches))
        patches.on_import("multiprocessing.pool", partial(self._patch_pool, patches))

    def _is_watched(self) -> bool:
        return bool(self._door.owner()) and not (is_forwarding() or is_called_from(_QUIET_CALLERS))

    @_as_part_of_starting()
    def _changes(self, command: Any, environment: Mapping[str, str], folder: Any = None) -> dict[str, str]:
        words = _words(command)
        # Only the program's name is ever shown: its arguments may hold secrets.
        program = PurePath(next((word for word in words if "=" not in word), "")).name
        folder = os.fsdecode(folder or os.curdir)
        with suppress(FileNotFoundError):  # the working directory has been deleted
            folder = os.path.abspath(folder)
        if parent := self._door.parent():
            return dict(parent.ask("environment", program, words, dict(environment), folder))
        from .relay import server

        changes = server.environment_for(self._origin(), program, words, environment, folder)
        return changes | _keys_for(environment, words, folder)

    def _relayed(self, command: Any, environment: Mapping[Any, Any] | None, folder: Any = None) -> dict[str, str]:
        given = os.environ if environment is None else environment
        decoded = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
        return decoded | self._changes(command, decoded, folder)

    @_as_part_of_starting()
    def _line(self) -> Any:
        from .relay import server

        return self._door.parent() or server.line_for(self._origin())

    def _origin(self) -> Origin:
        return self._door.origin(is_shared=_IS_FOR_A_SHARED_POOL.get())

    def _opening(self, start: Callable[..., None]) -> Callable[..., None]:
        def start_process(process: object, args: Any, *rest: Any, **options: Any) -> None:
            if not self._is_watched():
                return start(process, args, *rest, **options)
            options |= zip(_POPEN_PARAMETERS, rest, strict=False)
            args = args if isinstance(args, str | bytes | os.PathLike | list | tuple) else list(args)
            options["env"] = self._relayed(args, options.get("env"), options.get("cwd"))
            with Forwarding(None):
                start(process, args, **options)

        return start_process

    def _running_in_a_shell(self, system: Callable[..., int]) -> Callable[..., int]:
        def run(command: Any) -> int:
            changes = self._changes(command, os.environ.copy()) if self._is_watched() else {}
            for name, value in changes.items():
                os.putenv(name, value)  # which `os.environ`, and so this process's own clients, do not see
            try:
                return system(command)
            finally:
                for name in changes:
                    os.putenv(name, os.environ[name]) if name in os.environ else os.unsetenv(name)

        return run

    def _executing(self, execv: Callable[..., None]) -> Callable[..., None]:
        return lambda path, argv: os.execve(path, argv, os.environ) if self._is_watched() else execv(path, argv)

    def _given_an_environment(self, start: Callable[..., Any]) -> Callable[..., Any]:
        def start_program(path: Any, argv: Any, env: Any, **options: Any) -> Any:
            return start(path, argv, self._relayed(argv, env) if self._is_watched() else env, **options)

        return start_program

    def _before_fork(self) -> None:
        self._fork.line = self._line() if self._door.owner() and not is_forwarding() else None
        self._fork.keys = _keys_for(os.environ, []) if self._fork.line else {}

    def _after_fork(self) -> None:
        _placeholders.clear()
        os.environ.update(self._fork.keys)
        if line := self._fork.line:
            line.connect(self._door.answer_to)

    def _patch_spawning(self, patches: Patches, spawn: ModuleType) -> None:
        """A spawned child, or a fork server's, unpickles this data before any of the user's code."""

        def invitation() -> object:
            return self._line().invitation(self._door.answer_to, _keys_for(os.environ, []))

        def preparing(prepare: Callable[[str], dict[str, Any]]) -> Callable[[str], dict[str, Any]]:
            return lambda name: prepare(name) | ({"agentcost": invitation()} if self._door.owner() else {})

        patches.wrap(spawn, "get_preparation_data", preparing)

    def _patch_executor(self, patches: Patches, module: ModuleType) -> None:
        """It starts its workers at the first job. If someone else built it, they are not that test's alone."""

        def building(build: Callable[..., None]) -> Callable[..., None]:
            def build_pool(pool: object, /, *args: Any, **kwargs: Any) -> None:
                self._pool_owners[pool] = self._door.owner()
                build(pool, *args, **kwargs)

            return build_pool

        def submitting(submit: Callable[..., Any]) -> Callable[..., Any]:
            def submit_job(pool: object, work: Any, /, *args: Any, **kwargs: Any) -> Any:
                job = self._as_job(work)
                token = _IS_FOR_A_SHARED_POOL.set(self._pool_owners.get(pool) is not self._door.owner())
                try:
                    return submit(pool, job, *args, **kwargs)
                finally:
                    _IS_FOR_A_SHARED_POOL.reset(token)

            return submit_job

        patches.wrap(module.ProcessPoolExecutor, "__init__", building)
        patches.wrap(module.ProcessPoolExecutor, "submit", submitting)

    def _patch_pool(self, patches: Patches, module: ModuleType) -> None:
        def submitting(submit: Callable[..., Any]) -> Callable[..., Any]:
            def submit_job(pool: object, /, func: Any, *args: Any, **kwargs: Any) -> Any:
                job = func if isinstance(pool, module.ThreadPool) else self._as_job(func)
                return submit(pool, job, *args, **kwargs)

            return submit_job

        for name in POOL_METHODS:
            patches.wrap(module.Pool, name, submitting)

    def _as_job(self, work: Callable[..., Any]) -> Any:
        """A job belongs to the test and the scope that submit it, whoever started its worker."""
        owner, context = self._door.owner(), copy_context()
        if not owner or self._door.parent():
            return work
        last_owner, last_context, line = self._last_job
        if owner is not last_owner or not _hold_the_same(context, last_context):  # the relay keeps each line for good
            self._last_job = owner, context, (line := self._line())
        return line.job(self._door.answer_to, work)


def _hold_the_same(one: Context, other: Context) -> bool:
    return len(one) == len(other) and all(name in other and other[name] is value for name, value in one.items())


def _words(command: Any) -> list[str]:
    if isinstance(command, list | tuple):
        return [os.fsdecode(word) for word in command]
    return os.fsdecode(command).split()


def _without_our_warning(fork: Callable[[], int]) -> Callable[[], int]:
    """Python warns of a fork beside other threads. The relay's hold nothing that a child uses."""

    def fork_quietly() -> int:
        with warnings.catch_warnings():
            if sum(not thread.name.startswith("agentcost") for thread in threading.enumerate()) == 1:
                warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)
            return fork()

    return fork_quietly
