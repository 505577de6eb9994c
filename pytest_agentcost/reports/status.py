"""How a whole run ended, which its results alone cannot tell."""

from collections.abc import Sequence
from typing import NamedTuple

from ..core.formatting import counted
from .totals import Totals

PASSED, FAILED, INCOMPLETE, EMPTY = "passed", "failed", "incomplete", "empty"
ERROR, NOTE = "error", "note"


class Problem(NamedTuple):
    kind: str  # INCOMPLETE if results may be missing; ERROR; or NOTE, which changes no status
    message: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


UNFINISHED = Problem(INCOMPLETE, "the run is still going, or it ended before it could write this report")


def status(totals: Totals, problems: Sequence[Problem]) -> str:
    if totals.failed or totals.suite_failed or any(problem.kind == ERROR for problem in problems):
        return FAILED
    if any(problem.kind != NOTE for problem in problems):
        return INCOMPLETE
    return PASSED if totals.runs else EMPTY


def verdict(totals: Totals, problems: Sequence[Problem]) -> str:
    """The status in words, for a heading."""
    kinds = {problem.kind for problem in problems} - {NOTE}
    if findings := [*_failures(totals), *["the run had an error"] * (ERROR in kinds)]:
        return findings[0] + ", and the run is incomplete" * bool(kinds - {ERROR})
    if kinds:
        return "the run is incomplete"
    if not totals.runs:
        return "no metered test ran"
    return "passed" if totals.compared else "passed, but nothing was compared"


def _failures(totals: Totals) -> list[str]:
    kinds = [
        (totals.failed - totals.failed_fixtures, totals.runs - totals.fixtures, "test"),
        (totals.failed_fixtures, totals.fixtures, "fixture"),
    ]
    if shares := [f"{failed:,} of {counted(runs, noun)}" for failed, runs, noun in kinds if failed]:
        return [f"{' and '.join(shares)} failed"]
    return ["the suite as a whole grew"] * totals.suite_failed
