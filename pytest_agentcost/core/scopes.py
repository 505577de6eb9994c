"""The named parts of a test that a request was made in."""

from typing import NamedTuple


class Scope(NamedTuple):
    name: str
    is_counted: bool = True  # whether its calls are part of what encloses it


Scopes = tuple[Scope, ...]  # outermost first


def counts_in(scopes: Scopes, name: str | None) -> bool:
    """Whether a request made in `scopes` is part of the named one's totals, or with no name of the test's."""
    for scope in reversed(scopes):
        if scope.name == name:
            return True
        if not scope.is_counted:
            return False
    return name is None
