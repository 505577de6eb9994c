"""How a wider fixture is named, in the baseline and in reports."""

import re
from typing import NamedTuple

_KEY = re.compile(r"(.+?)::(.+) \(fixture( teardown)?(?: for (.+))?\)", re.DOTALL)


class FixtureKey(NamedTuple):
    file: str  # that defines it, or the module's name if that is outside the project
    name: str
    user: str = ""  # the package, module or class that it was set up for, if that is not where it is defined
    is_teardown: bool = False

    def __str__(self) -> str:
        return (
            f"{self.file}::{self.name} (fixture{' teardown' * self.is_teardown}{f' for {self.user}' * bool(self.user)})"
        )

    @classmethod
    def parse(cls, key: str) -> "FixtureKey | None":
        found = _KEY.fullmatch(key)
        return cls(found[1], found[2], found[4] or "", bool(found[3])) if found else None
