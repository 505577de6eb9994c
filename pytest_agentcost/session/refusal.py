"""How a session says no."""

from collections.abc import Callable
from typing import NoReturn

from ..core.errors import Violation

# Raises a BaseException into the user's code: SDKs retry an Exception and call it a connection error.
Stop = Callable[[str], NoReturn]


class Refusal(Exception):
    """Raised by a replayer or an upstream. It goes no further than their session."""

    def __init__(self, limit: str, message: str, scope: str | None = None) -> None:
        super().__init__(message)
        self.violation = Violation(limit, message, scope)
