"""Many runs in a few lines: the end of a pytest run, and the top of every other report."""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime

from ..core.formatting import change, counted, dollars, plain, scope_label, tokens
from ..measure.bill import total
from . import suite, text
from .commands import Command, command
from .findings import Finding, findings
from .monthly import Traffic
from .names import readable
from .result import FIXTURE, LIVE, SUITE, UNCOUNTED_SCOPE, RunResult, movers
from .totals import Totals

# Without -v, the summary should stay a few lines long in a suite of any size.
_MOST_NAMED = 5
_MOST_NOTES = 10
_LEAST_SHOWN_COST = 5e-7  # less is written as $0.00


def totals_line(totals: Totals, noun: str = "metered test", *, estimate_mark: str = "~") -> str:
    fixtures = f" and {counted(totals.fixtures, 'fixture')}" if totals.fixtures else ""
    return f"{counted(totals.runs - totals.fixtures, noun)}{fixtures}, {_bill(totals, estimate_mark)}"


def _bill(totals: Totals, estimate_mark: str = "~") -> str:
    cost = f"{dollars(totals.cost)} {totals.cost_label}".rstrip()
    if totals.unpriced_models:
        cost = f"{cost} without the unpriced calls" if totals.cost else "cost unknown"
    mark = estimate_mark if totals.estimated else ""
    steps = counted(totals.steps, "step")
    embedded = f", {totals.embedding_tokens:,} embedded" if totals.embedding_tokens else ""
    return f"{steps}, {mark}{totals.input_tokens:,} input tokens{embedded}, {cost}"


def change_line(totals: Totals) -> str:
    if not totals.compared:
        return "nothing was compared"
    is_level = not totals.token_change and abs(totals.cost_change) < _LEAST_SHOWN_COST
    line = _no_change(totals) if is_level else f"{totals.token_change:+,} input tokens, {_cost_change(totals)}"
    if totals.needing_recording:
        line += f"; the change in {counted(totals.needing_recording, 'test')} is unknown without a recording"
    if left_out := totals.runs - totals.compared:
        line += f"; {left_out:,} of {totals.runs:,} not compared"
    return line


def _no_change(totals: Totals) -> str:
    if totals.needing_recording or totals.unpriced:
        return "the same input tokens"
    return "no change" if totals.compared == totals.runs else f"no change in {totals.compared:,}"


def _cost_change(totals: Totals) -> str:
    if totals.unpriced == totals.compared:
        return "cost unknown"
    before, after = totals.baseline_cost, totals.baseline_cost + totals.cost_change
    line = dollars(totals.cost_change, signed=True)
    if before:
        sides = f", {dollars(before)} -> {dollars(after)} as compared" if totals.cost_label else ""
        line += f" ({change(before, after)}{sides})"
    if totals.unpriced:
        line += f" without {totals.unpriced:,} unpriced"
    return f"{line}, {totals.monthly}" if totals.monthly else line


def terminal(results: list[RunResult], *, verbose: bool) -> list[str]:
    totals = Totals.of(results)
    body = _table([result for result in results if result.kind != SUITE]) if verbose and totals.runs else []
    return [
        f"{totals_line(totals)}; against the baseline: {change_line(totals)}",
        *text.indented([*body, *_changes(results, verbose=verbose)]),
        *map(plain, filter(None, [gain(results, whole=verbose), *_remarks(results, verbose)])),
    ]


def _changes(results: list[RunResult], *, verbose: bool) -> list[str]:
    """Each finding, and then the tests that are in none."""
    lines: list[str] = []
    told: set[str] = set()
    for finding in findings(results):
        lines += _finding_lines(finding, verbose=verbose)
        told.update(test.id for test in finding.tests)
    moved = [result for result in movers(results) if verbose or result.id not in told]
    listed = moved if verbose else moved[:_MOST_NAMED]
    lines += mover_lines(listed, Traffic(results))
    if len(listed) < len(moved):
        lines.append(f"and {len(moved) - len(listed):,} more (-v shows all)")
    return lines


def _finding_lines(finding: Finding, *, verbose: bool) -> list[str]:
    first = finding.failed[0].id
    folded = 0 if verbose else len(list(finding.repeats()))
    lines = [
        *[f"in all: {finding.worth}"] * bool(finding.worth),
        f"see {first}" + f"; {folded:,} more like it (-v shows all)" * bool(folded),
        *finding.advice,
        *finding.commands,
    ]
    return [plain(f"one change {finding.extent}: {finding.title}"), *(f"    {plain(line)}" for line in lines)]


def _table(results: list[RunResult]) -> list[str]:
    rows = [
        [
            plain(result.id),
            counted(len(result.steps), "step"),
            tokens(result.input_tokens, result.estimated),
            text.labelled_cost(result),
            "",
        ]
        for result in results
    ]
    lines = zip(text.aligned(rows, left=1), results, strict=True)
    return [line for row, result in lines for line in (row, *text.indented(text.part_lines(result)))]


def mover_lines(results: list[RunResult], traffic: Traffic, *, all_causes: bool = False) -> list[str]:
    lines = []
    for result in results:
        lines.append(f"{plain(result.outcome)}  {plain(result.id)}  {_movement(result, traffic)}")
        causes = result.causes if all_causes else result.causes[:1]
        lines += [f"    its own error: {plain(result.error)}"] * bool(result.error)
        lines += [f"    why: {text.cause_text(cause)}" for cause in causes]
        lines += [f"    {text.scope_line(scope)}" for scope in result.moved_scopes]
    return lines


def _movement(result: RunResult, traffic: Traffic) -> str:
    if result.kind == SUITE:
        return plain(result.violations[0].message)
    if why := result.not_compared:
        return f"not compared, as {why}"
    if result.needs_recording and not result.has_moved:
        return "unknown without a recording"
    monthly = traffic.in_words([(result, result.cost_change)]) if result.cost_change else ""
    return ", ".join(filter(None, [text.movement(result), monthly]))


def _not_compared(results: list[RunResult], whole: bool) -> list[str]:
    by_reason = defaultdict(list)
    for result in results:
        if result.kind != SUITE and (why := result.not_compared):
            by_reason[why].append(result)
    commonest = sorted(by_reason.items(), key=lambda item: -len(item[1]))[: None if whole else _MOST_NAMED]
    return [
        f"not compared, as {why}: {_named([test.id for test in tests], whole)}"
        for why, tests in commonest
        if len(tests) > 1 or not tests[0].has_failed  # a lone failure has a line of its own
    ]


def remarks(results: list[RunResult]) -> list[str]:
    """What a reader should know beside the figures, for a report. Not yet made plain."""
    return _remarks([replace(result, id=readable(result.id)) for result in results], whole=False)


def _remarks(results: list[RunResult], whole: bool) -> list[str]:
    lines = [
        *_not_compared(results, whole),
        *_fixtures(results, whole),
        *_uncounted_scopes(results),
        suite.chance_remark(results),
        _stale_recordings(results, whole),
        _oldest_recording(results),
        _unpriced_models(results, whole),
        _counters(results),
        _two_costs(results),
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


def gain(results: list[RunResult], *, whole: bool = False) -> Command | None:
    tests = list(filter(_is_a_gain, results))
    if not tests:
        return None
    others = [result for result in movers(results) if not _is_a_gain(result)]
    purpose = f"well under the baseline: {_named([readable(test.id) for test in tests], whole)}. Lock the gain in"
    return command(purpose, ["--agentcost-update"], tests, others)


def _is_a_gain(result: RunResult) -> bool:
    return result.under_baseline and result.outcome == "passed" and result.mode != LIVE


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


def _two_costs(results: list[RunResult]) -> str | None:
    if not any(result.has_two_costs and result.has_moved for result in results):
        return None
    return "changes are in the cost as compared: at the baseline's rates, with the cache alike on both sides"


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
