"""Failures that one edit explains, as one finding."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..core.formatting import counted, dollars
from ..gate.causes import Cause, cause_of
from ..gate.judge import NEEDS_RECORDING
from ..gate.limits import LIMITS
from ..measure.bill import total
from ..measure.misfit import NO_LONGER_FITS
from .commands import Command, accepting_flags, command
from .monthly import Traffic
from .result import LIVE, SUITE, RunResult, movers

_NOTABLE_SHARE = 0.25  # of a test's first cause: a second one as large is an edit of its own


@dataclass
class Finding:
    title: str
    failed: list[RunResult] = field(default_factory=list)  # worst first
    passed: list[RunResult] = field(default_factory=list)  # which the same edit moved
    worth: str = ""
    advice: list[str] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)

    @property
    def tests(self) -> list[RunResult]:
        return self.failed + self.passed

    @property
    def cause(self) -> Cause | None:
        """As the worst test has it."""
        return None if self.failed[0].needs_recording else _cause_of(self.failed[0])

    @property
    def extent(self) -> str:
        moves = f" and moves {len(self.passed):,} more" if self.passed else ""
        return f"fails {counted(len(self.failed), 'test')}{moves}"

    def repeats(self) -> Iterator[RunResult]:
        """The failures that tell nothing beyond those before them."""
        told: set[str] = set()
        for result in self.failed:
            if (facts := _facts(result)) <= told:
                yield result
            told |= facts


def findings(results: list[RunResult]) -> list[Finding]:
    """Those that fail several tests, dearest first."""
    groups: dict[str, Finding] = {}
    for result in movers(results):
        if title := _title(result):
            finding = groups.setdefault(title, Finding(title))
            (finding.failed if result.has_failed else finding.passed).append(result)
    traffic, found = Traffic(results), [finding for finding in groups.values() if len(finding.failed) > 1]
    for finding in found:
        _complete(finding, results, traffic)
    return sorted(found, key=lambda finding: -sum(_cost_of(test) or 0 for test in finding.tests))


def commands_for(tests: list[RunResult], others: list[RunResult] | None = None) -> list[Command]:
    """What accepts their change, where a command can."""
    if all(test.needs_recording for test in tests):
        return _recording_commands(tests, others or [])
    if any(test.kind == SUITE for test in tests):
        return [command("Accept it", accepting_flags(others or tests), tests)]
    if accepted := list(filter(_can_be_accepted, tests)):
        return [command("Accept it", accepting_flags(accepted), accepted, others or [])]
    return []


def fixed_limit_advice(tests: list[RunResult]) -> list[str]:
    broken = [limits for test in tests if (limits := _fixed_limits(test))]
    if not broken:
        return []
    names = ", ".join(sorted(set().union(*broken)))
    where = f" in {counted(len(broken), 'test')}" if len(tests) > 1 else ""
    return [f"If this is intended, change {names}{where}: accepting does not move a fixed limit"]


def _complete(finding: Finding, results: list[RunResult], traffic: Traffic) -> None:
    finding.commands = commands_for(finding.tests, _to_leave_alone(finding.tests, results))
    finding.advice = fixed_limit_advice(finding.failed)
    if cause := finding.cause:
        finding.worth = _worth(finding.tests, traffic)
        finding.advice[:0] = filter(None, [cause.remedy])


def _to_leave_alone(tests: list[RunResult], results: list[RunResult]) -> list[RunResult]:
    """Accepting does nothing to a test that has not moved, unless that means recording it again."""
    own, is_live = {test.id for test in tests}, any(test.mode == LIVE for test in tests)
    return [each for each in (results if is_live else movers(results)) if each.id not in own and each.kind != SUITE]


def _worth(tests: list[RunResult], traffic: Traffic) -> str:
    """Of the edit alone, whatever else has moved its tests."""
    tokens = sum(cause.tokens or 0 for cause in map(_cause_of, tests) if cause)
    priced = [(test, cost) for test in tests if (cost := _cost_of(test)) is not None]
    money = dollars(sum(cost for _, cost in priced), signed=True) if priced else "cost unknown"
    if 0 < len(priced) < len(tests):
        money += f" without {len(tests) - len(priced):,} unpriced"
    return ", ".join(filter(None, [f"{tokens:+,} tokens" if tokens else "", money, traffic.in_words(priced)]))


def _recording_commands(tests: list[RunResult], others: list[RunResult]) -> list[Command]:
    commands = []
    if (cost := total([test.cost_to_record for test in tests])) is not None:  # else its own recorder may be in charge
        commands.append(
            command(f"Measure it, for about {dollars(cost)}", ["--record-changed-cassettes"], tests, others)
        )
    if not any(test.error or test.violations[0].message.startswith(NO_LONGER_FITS) for test in tests):
        commands.append(command("Accept it unpriced", ["--agentcost-update"], tests, others))
    return commands


def _title(result: RunResult) -> str:
    """What it has in common with others; empty if its failure is its own."""
    if result.error or result.outcome not in ("passed", "failed"):
        return ""
    if result.needs_recording:
        return next(found.message for found in result.violations if found.limit == NEEDS_RECORDING)
    cause = _cause_of(result)
    return (cause.edit or cause.what) if cause and _may_be_grouped(result) else ""


def _may_be_grouped(result: RunResult) -> bool:
    may_be_chance = result.mode == LIVE and not result.has_failed
    return result.is_compared and not may_be_chance and all(found.limit in LIMITS for found in result.violations)


def _causes_of(result: RunResult) -> list[Cause]:
    """Those of the scope, if that is whose limit broke."""
    scope = result.violations[0].scope if result.violations else None
    return next((each.causes for each in result.scopes if each.id == scope), result.causes)


def _cause_of(result: RunResult) -> Cause | None:
    """None if it broke a limit that no change in it explains."""
    limits, causes = [found.limit for found in result.violations], _causes_of(result)
    return next(iter(causes), None) if not limits or "max_drift" in limits else cause_of(limits[0], causes)


def _cost_of(result: RunResult) -> float | None:
    cause = _cause_of(result)
    return cause.cost if cause else None


def _size(cause: Cause) -> float:
    return cause.cost or (cause.tokens or 0) / 1e6


def _facts(result: RunResult) -> set[str]:
    """The limits that it broke, and the edits that matter."""
    causes = _causes_of(result)
    notable = [cause for cause in causes if abs(_size(cause)) >= abs(_size(causes[0])) * _NOTABLE_SHARE]
    broken = {f"{found.scope} {found.limit if found.limit in LIMITS else found.message}" for found in result.violations}
    return broken | {cause.edit or cause.what for cause in notable}


def _can_be_accepted(result: RunResult) -> bool:
    if result.error or any(found.limit not in LIMITS for found in result.violations):
        return False
    has_drifted = any(LIMITS[found.limit].uses_baseline for found in result.violations)
    return has_drifted or (result.outcome == "passed" and result.has_moved and result.mode != LIVE)


def _fixed_limits(result: RunResult) -> set[str]:
    return {each.limit for each in result.violations if each.limit in LIMITS and not LIMITS[each.limit].uses_baseline}
