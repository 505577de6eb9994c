"""Many runs in a few lines: the end of a pytest run, and the top of every other report."""

import shlex
from collections import defaultdict
from datetime import UTC, datetime

from ..core.formatting import change, counted, dollars, plain, scope_label, tokens
from ..measure.bill import total
from . import suite, text
from .result import FIXTURE, LIVE, SUITE, UNCOUNTED_SCOPE, RunResult, movers
from .totals import Totals

# Without -v, the summary should stay a few lines long in a suite of any size.
_MOST_NAMED = 5
_MOST_NOTES = 10
_MOST_IN_A_COMMAND = 3  # more test ids would not fit on a line to copy
_LEAST_SHOWN_COST = 5e-7  # less is written as $0.00


def verdict(totals: Totals) -> str:
    if totals.failed:
        return f"{totals.failed:,} of {_runs(totals, 'test')} failed"
    if totals.suite_failed:
        return "the suite as a whole grew"
    return "passed" if totals.passed else "no metered test ran"


def totals_line(totals: Totals, noun: str = "metered test", *, estimate_mark: str = "~") -> str:
    return f"{_runs(totals, noun)}, {_bill(totals, estimate_mark)}"


def _runs(totals: Totals, noun: str) -> str:
    tests = counted(totals.runs - totals.fixtures, noun)
    return f"{tests} and {counted(totals.fixtures, 'fixture')}" if totals.fixtures else tests


def _bill(totals: Totals, estimate_mark: str = "~") -> str:
    cost = dollars(totals.cost)
    if totals.unpriced_models:
        cost = f"{cost} without the unpriced calls" if totals.cost else "cost unknown"
    mark = estimate_mark if totals.estimated else ""
    steps = counted(totals.steps, "step")
    embedded = f", {totals.embedding_tokens:,} embedded" if totals.embedding_tokens else ""
    return f"{steps}, {mark}{totals.input_tokens:,} input tokens{embedded}, {cost}"


def change_line(totals: Totals) -> str:
    if not totals.token_change and abs(totals.cost_change) < _LEAST_SHOWN_COST:
        return "no change"
    line = f"{totals.token_change:+,} input tokens, {dollars(totals.cost_change, signed=True)}"
    if totals.baseline_cost:
        line += f" ({change(totals.baseline_cost, totals.baseline_cost + totals.cost_change)})"
    if totals.monthly_change is not None:
        line += f", {dollars(totals.monthly_change, signed=True)} a month"
    return line


def terminal(results: list[RunResult], *, verbose: bool) -> list[str]:
    totals, moved = Totals.of(results), movers(results)
    listed = moved if verbose else moved[:_MOST_NAMED]
    body = _table([result for result in results if result.kind != SUITE]) if verbose and results else []
    body += mover_lines(listed)
    if len(listed) < len(moved):
        body.append(f"and {len(moved) - len(listed):,} more (-v shows all)")
    return [
        f"{totals_line(totals)}; against the baseline: {change_line(totals)}",
        *text.indented(body),
        *map(plain, remarks(results, whole=verbose)),
    ]


def _table(results: list[RunResult]) -> list[str]:
    rows = [
        [
            plain(result.id),
            counted(len(result.steps), "step"),
            tokens(result.input_tokens, result.estimated),
            dollars(result.cost),
            "",
        ]
        for result in results
    ]
    lines = zip(text.aligned(rows, left=1), results, strict=True)
    return [line for row, result in lines for line in (row, *text.indented(text.part_lines(result)))]


def mover_lines(results: list[RunResult], *, all_causes: bool = False) -> list[str]:
    lines = []
    for result in results:
        lines.append(f"{plain(result.outcome)}  {plain(result.id)}  {_movement(result)}")
        causes = result.causes if all_causes else result.causes[:1]
        lines += [f"    why: {text.cause_text(cause)}" for cause in causes]
        lines += [f"    {text.scope_line(scope)}" for scope in result.moved_scopes]
    return lines


def _movement(result: RunResult) -> str:
    if result.kind == SUITE:
        return plain(result.violations[0].message)
    if result.baseline is None:
        return "not compared, as it did not run to its end"
    line = f"{result.token_change:+,} tokens, {dollars(result.cost_change, signed=True)}"
    if monthly := result.monthly_change:
        line += f", {dollars(monthly, signed=True)} a month"
    return line


def remarks(results: list[RunResult], *, whole: bool = False) -> list[str]:
    """What a reader should know beside the figures. Not yet made plain."""
    lines = [
        *_fixtures(results, whole),
        *_uncounted_scopes(results),
        suite.chance_remark(results),
        _gains(results, whole),
        _stale_recordings(results, whole),
        _oldest_recording(results),
        _unpriced_models(results, whole),
        _counters(results),
        *_notes(results, whole),
    ]
    return [line for line in lines if line]


def _fixtures(results: list[RunResult], whole: bool) -> list[str]:
    dearest = sorted((result for result in results if result.kind == FIXTURE), key=lambda result: -result.known_cost)
    return [f"{result.id}: {_bill(Totals.of([result]))}" for result in dearest[: None if whole else _MOST_NAMED]]


def _uncounted_scopes(results: list[RunResult]) -> list[str]:
    by_name = defaultdict(list)
    for scope in (scope for result in results for scope in result.scopes if scope.kind == UNCOUNTED_SCOPE):
        by_name[scope.id].append(scope)
    return [
        f"not counted: {scope_label(name)} in {counted(len(scopes), 'test')}, {_bill(Totals.of(scopes))}"
        for name, scopes in list(by_name.items())[:_MOST_NAMED]
    ]


def _gains(results: list[RunResult], whole: bool) -> str | None:
    passed = (result for result in results if result.outcome == "passed" and result.mode != LIVE)
    tests = [result.id for result in passed if result.under_baseline]
    if not tests:
        return None
    are_all_tests = not any(result.kind == FIXTURE for result in results if result.under_baseline)
    selection = tests if len(tests) <= _MOST_IN_A_COMMAND and are_all_tests else []
    command = shlex.join(["pytest", "--agentcost-update", *selection])
    return f"well under the baseline: {_named(tests, whole)}. Lock the gain in: {command}"


def _stale_recordings(results: list[RunResult], whole: bool) -> str | None:
    tests = [f"{result.id} ({', '.join(result.stale)})" for result in results if result.stale]
    if not tests:
        return None
    cost = total([result.cost_to_record for result in results if result.stale])
    how = "" if not cost else f". pytest --record-changed-cassettes would cost about {dollars(cost)}"
    return (
        f"worth re-recording, as the answers were recorded for a different prompt or model: {_named(tests, whole)}{how}"
    )


def _oldest_recording(results: list[RunResult]) -> str | None:
    dated = [(result.recorded_at, result.id) for result in results if result.recorded_at]
    if not dated:
        return None
    recorded_at, test = min(dated)
    days = max(0, (datetime.now(UTC) - recorded_at).days)
    return f"oldest recording: {counted(days, 'day')} old ({recorded_at.date()}, {test})"


def _unpriced_models(results: list[RunResult], whole: bool) -> str | None:
    models = sorted({model for result in results for model in result.unpriced_models})
    advice = "upgrading genai-prices may help"
    return f"left out of the cost: no known price for {_named(models, whole)} ({advice})" if models else None


def _counters(results: list[RunResult]) -> str | None:
    counters = sorted({name for result in results if result.counter for name in result.counter.split(", ")})
    return f"~ estimated, counted with {', '.join(counters)}" if counters else None


def _notes(results: list[RunResult], whole: bool) -> list[str]:
    """Each once, commonest first."""
    tests_by_note = defaultdict(list)
    for result in results:
        for note in result.notes:
            tests_by_note[note].append(result.id)
    lines = []
    for note, (first, *others) in sorted(tests_by_note.items(), key=lambda item: -len(item[1])):
        more = f" and {len(others):,} more" if others else ""
        lines.append(f"{note} ({first}{more})")
    if whole or len(lines) <= _MOST_NOTES:
        return lines
    return [*lines[:_MOST_NOTES], f"and {len(lines) - _MOST_NOTES:,} more notes"]


def _named(names: list[str], whole: bool) -> str:
    if whole or len(names) <= _MOST_NAMED:
        return ", ".join(names)
    return f"{', '.join(names[:_MOST_NAMED])} and {len(names) - _MOST_NAMED:,} more"
