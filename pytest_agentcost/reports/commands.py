"""The pytest command that acts on some tests and leaves the others' changes alone."""

import shlex
from collections.abc import Iterable
from typing import NamedTuple

from ..core.formatting import plain
from .result import LIVE, SUITE, RunResult

_MOST_BY_ID = 3  # more are named by their functions or files
_MOST_ARGUMENTS = 12  # more would not be copied


class Command(NamedTuple):
    purpose: str
    line: str

    def __str__(self) -> str:
        return f"{self.purpose}: {self.line}"


def accepting_flags(tests: Iterable[RunResult]) -> list[str]:
    return [*["--record-cassettes"] * any(test.mode == LIVE for test in tests), "--agentcost-update"]


def command(purpose: str, flags: list[str], tests: list[RunResult], others: Iterable[RunResult] = ()) -> Command:
    """`others` must not be touched by it. If that cannot be helped, the purpose says so."""
    avoided = {place for other in others for place in _places(other)}
    choices = [_places(test) for test in tests]
    if all(choices):
        chosen = (
            places[-1] if len(tests) <= _MOST_BY_ID else next((at for at in places if at not in avoided), places[-1])
            for places in choices
        )
        if len(selection := sorted(set(chosen))) <= _MOST_ARGUMENTS:
            return Command(purpose, shlex.join(["pytest", *flags, *selection]))
    return Command(purpose + " (this takes in the other tests too)" * bool(avoided), shlex.join(["pytest", *flags]))


def _places(result: RunResult) -> list[str]:
    """Arguments that select it, widest first. None if it cannot be selected."""
    if result.kind == SUITE:
        return []
    selector = result.id if result.selector is None else result.selector
    if selector.startswith(("-", "@")):  # which pytest would take for an option, or a file of them
        selector = f"./{selector}"
    places = [selector.partition("::")[0], selector.partition("[")[0], selector]
    return [place for place in places if place and plain(place) == place]
