"""Judges results together: creep in every test, and whether a live run's changes are chance."""

import shlex
from dataclasses import replace

from ..core.errors import Violation
from ..core.formatting import change, counted, dollars
from ..gate import live
from ..gate.chance import COST, INPUT, Answer, Suite
from ..gate.limits import DEFAULTS
from .result import LIVE, RECORD, SUITE, TEST, RunResult

SUITE_ID = "the suite as a whole"


def judged(results: list[RunResult], max_suite_drift: float | None = None) -> list[RunResult]:
    """With the live tests failed that the others show to be no chance, and with a result for the suite if it fails."""
    results = [result for result in results if result.kind != SUITE]
    if max_suite_drift is None:
        max_suite_drift = min(
            (limit for result in results if (limit := result.max_suite_drift) is not None), default=None
        )
    is_live = [result for result in results if result.mode == LIVE and result.outcome == "passed"]
    suite = suite_of(is_live)
    growth = suite.growth()
    amended = {result.id: _assessed(result, suite, is_excused=growth is not None) for result in is_live}
    results = [amended.get(result.id, result) for result in results]
    violations = _creep(results, max_suite_drift)
    if found := growth or (max_suite_drift is not None and suite.growth(max_suite_drift)):
        name, paid = "max_drift" if growth else "max_suite_drift", dollars(sum(result.paid for result in is_live))
        message = f"{live.shift_in_words(*found)}, more than {name} and chance explain"
        violations.append(Violation(name, f"{message} ({counted(len(is_live), 'live test')}; {paid} paid to find out)"))
    return [*results, RunResult(SUITE_ID, "failed", violations=violations, kind=SUITE)] if violations else results


def how_to_accept(failed: RunResult, results: list[RunResult]) -> str:
    flags = ["--record-cassettes"] * any(result.mode == LIVE for result in results)
    command = shlex.join(["pytest", *flags, "--agentcost-update", *[failed.id] * (failed.kind == TEST)])
    return f"If this is intended, accept the new figures: {command}"


def suite_of(results: list[RunResult]) -> Suite:
    return Suite({result.id: result.series for result in results if result.kind == TEST})


def chance_remark(results: list[RunResult]) -> str | None:
    """Of a live run or a re-recording that has no finding about the suite."""
    fresh = [result for result in results if result.series and result.kind == TEST]
    if not any(result.has_moved for result in fresh) or any(result.kind == SUITE for result in results):
        return None
    suite, doing = suite_of(fresh), "recorded again" if fresh[0].mode == RECORD else "run live"
    measure = COST if suite.shift(COST) else INPUT
    if (shift := suite.shift(measure)) is None:
        return f"{counted(len(fresh), 'test')} {doing}: too few to tell whether the suite's change is chance"
    looks = "looks like chance" if abs(shift.estimate) <= shift.margin else "is more than chance"
    return f"{counted(len(fresh), 'test')} {doing}: {live.shift_in_words(measure, shift)}, which {looks}"


def _assessed(result: RunResult, suite: Suite, *, is_excused: bool) -> RunResult:
    runs = max((len(series.runs) for series in result.series), default=1)
    found = suite.assess(result.series, runs, is_excused=is_excused, can_repeat=result.kind == TEST)
    if found and found.answer is Answer.GREW:
        return replace(result, outcome="failed", violations=[live.violation_for(found, result.paid)])
    if found and found.answer is Answer.UNSURE and (note := live.in_words(found, result.paid)) not in result.notes:
        return replace(result, notes=[*result.notes, note])
    return result


def _creep(results: list[RunResult], limit: float | None) -> list[Violation]:
    compared = [(result.baseline, result) for result in results if result.baseline and result.is_compared]
    if limit is None or not compared:
        return []
    tokens = [(before.input_tokens, result.exact_input) for before, result in compared]
    costs = [(result.baseline_cost, result.exact_cost) for _, result in compared]
    was, now = (sum(side) for side in zip(*tokens, strict=True))
    grown = []
    if now - was >= DEFAULTS["min_drift_tokens"] and now > was * (1 + limit):
        grown.append(f"input grew {change(was, now)} ({was:,} -> {now:,} tokens)")
    priced = [(old, new) for old, new in costs if old is not None and new is not None]
    was_cost, now_cost = sum(old for old, _ in priced), sum(new for _, new in priced)
    if now_cost > was_cost * (1 + max(limit, DEFAULTS["min_drift_tokens"] / max(1, was))):
        grown.append(f"cost grew {change(was_cost, now_cost)} ({dollars(was_cost)} -> {dollars(now_cost)})")
    message = f"over {counted(len(compared), 'test')}, {' and '.join(grown)}, over max_suite_drift={limit:g}"
    return [Violation("max_suite_drift", message + _largest_cause(results))] if grown else []


def _largest_cause(results: list[RunResult]) -> str:
    worth: dict[str, float] = {}
    for cause in (cause for result in results if result.mode != LIVE for cause in result.causes):
        what = cause.edit or cause.what
        worth[what] = worth.get(what, 0) + (cause.cost or (cause.tokens or 0) / 1e6)
    return f": {max(worth, key=worth.__getitem__)}" if worth else ""
