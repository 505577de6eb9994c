"""The report for a pull request comment or a job summary."""

from collections.abc import Iterable, Iterator, Sequence

from ..core.formatting import counted, dollars, tokens
from ..gate.causes import Cause
from . import status, summary, text
from .commands import Command
from .findings import Finding, commands_for, findings, fixed_limit_advice
from .markup import fenced, literal, preformatted, prose
from .monthly import Traffic
from .names import readable
from .result import SUITE, RunResult, movers
from .status import Problem
from .totals import Totals

MAX_BYTES = 60_000  # GitHub takes 65,536 characters in a comment
# So that neither a large suite nor one long text takes all of that room.
_MOST_PROBLEMS = 10
_MOST_FINDINGS = 5
_MOST_MOVERS = 20
_MOST_CAUSES = 10
_MOST_LISTED = 50
_MOST_CHANGED_BYTES = 4_000
_LONGEST_TEXT = 300
_LONGEST_ID = 150


def render(results: list[RunResult], problems: Sequence[Problem] = (), *, verdict: str | None = None) -> str:
    """A `verdict` is given for results that are of no pytest run, and so have no commands."""
    totals, found = Totals.of(results), findings(results)[:_MOST_FINDINGS]
    repeats = {result.id for finding in found for result in finding.repeats()}
    moved = [result for result in movers(results) if result.id not in repeats]
    overall = summary.totals_line(totals, estimate_mark="about ")  # two tildes would strike text out
    change = summary.change_line(totals).replace("->", "→")
    head = [
        f"## Agent cost: {verdict or status.verdict(totals, problems)}",
        *_problems(problems),
        f"**Against the baseline: {change}.** {overall}.",
    ]
    return _fitted(head, _body(results, found, moved))


def _body(results: list[RunResult], found: list[Finding], moved: list[RunResult]) -> Iterator[str]:
    yield from map(_finding, found)
    if found and moved:
        yield "### Tests"
    yield _table(moved, Traffic(results))
    yield _bullets(map(prose, summary.remarks(results)))
    if gain := summary.gain(results):
        yield _command(gain)
    shown = {finding.cause.lines for finding in found if finding.cause}
    yield from (_details(result, results, shown) for result in moved)
    yield from _quiet_tests(results)


def _quiet_tests(results: list[RunResult]) -> Iterator[str]:
    still = [result for result in results if not (result.has_moved or result.has_failed)]
    yield _listed([result for result in still if not result.is_compared], "not compared")
    yield _listed([result for result in still if result.is_compared], "with no change beyond noise")


def _fitted(head: list[str], body: Iterable[str]) -> str:
    kept, size = [*head], len("\n\n".join(head).encode())
    for part in filter(None, body):
        if (size := size + len(part.encode()) + 2) > MAX_BYTES:
            kept.append("The rest is left out for size; the HTML and JSON reports have every test.")
            break
        kept.append(part)
    return "\n\n".join(kept) + "\n"


def _problems(problems: Sequence[Problem]) -> list[str]:
    lines = [
        f"**{prose(kind.capitalize(), 20)}:** {prose(message, _LONGEST_TEXT)}"
        for kind, message in sorted(problems, key=lambda problem: problem.kind == status.NOTE)[:_MOST_PROBLEMS]
    ]
    more = len(problems) - len(lines)
    return [_bullets([*lines, *[f"and {more:,} more"] * bool(more)])] if lines else []


def _finding(finding: Finding) -> str:
    cause = finding.cause
    return _paragraphs(
        f"### One change {finding.extent}",
        prose(finding.title) + f": **{finding.worth}**" * bool(finding.worth),
        _changed_text(cause.lines) if cause else "",
        *map(prose, finding.advice),
        *map(_command, finding.commands),
        _listed(finding.tests, "with this change"),
    )


def _command(command: Command) -> str:
    return f"{prose(command.purpose)}:\n\n{fenced('sh', [command.line], whole=True)}"


def _changed_text(lines: Sequence[str]) -> str:
    shown, size = [], 0
    for line in lines:
        if size > _MOST_CHANGED_BYTES:
            break
        shown.append(line)
        size += len(line.encode()) + 1
    more = len(lines) - len(shown)
    rest = f"\n\nAnd {counted(more, 'more line')} in the HTML and JSON reports." * bool(more)
    return fenced("diff", shown) + rest if shown else ""


def _table(moved: list[RunResult], traffic: Traffic) -> str:
    if not moved:
        return ""
    listed = moved[:_MOST_MOVERS]
    has_two_costs = any(result.has_two_costs for result in listed)
    figures = ["Input tokens", "Change", "Cost as compared" if has_two_costs else "Cost", "Change"]
    monthly = any(traffic.change(result) is not None for result in listed)
    figures += ["A month"] * monthly
    lines = [f"| Test | Result | {' | '.join(figures)} | Why |", f"|---|---|{'--:|' * len(figures)}---|"]
    for result in listed:
        outcome = f"**{prose(result.outcome)}**" if result.has_failed else prose(result.outcome)
        cells = [literal(readable(result.id), _LONGEST_ID), outcome, *_figures(result)]
        cells += [traffic.in_words([(result, result.cost_change)]).replace(" a month", "")] * monthly
        lines.append(f"| {' | '.join([*cells, prose(_reason(result), _LONGEST_TEXT)])} |")
    more = len(moved) - len(listed)
    return "\n".join(lines) + f"\n\nAnd {more:,} more." * bool(more)


def _figures(result: RunResult) -> list[str]:
    if result.kind == SUITE:
        return [""] * 4
    size = f"{'≈' if result.estimated else ''}{result.input_tokens:,}"
    if not result.is_compared:
        return [size, "not compared", "", ""]
    is_known = result.has_prices and not result.needs_recording
    money = dollars(result.cost_change, signed=True) if is_known else "unknown"
    return [size, f"{result.token_change:+,}", dollars(result.compared_cost), money]


def _reason(result: RunResult) -> str:
    if result.error:
        return f"its own error: {result.error}"
    if result.violations and not result.is_compared:
        return f"{result.not_compared}: {result.violations[0].message}"
    if result.causes and not result.needs_recording:
        return result.causes[0].what
    if result.violations:
        return result.violations[0].message
    if result.moved_scopes:
        return text.scope_line(result.moved_scopes[0])
    return "its own error" if result.has_failed else ""


def _details(result: RunResult, results: list[RunResult], shown: set[tuple[str, ...]]) -> str:
    """The changed text that it shows is added to `shown`, since many tests may share it."""
    parts = [
        f"Its own error: {literal(result.error)}" if result.error else "",
        _bullets(prose(violation.message) for violation in result.violations),
    ]
    causes = [*result.causes, *(cause for scope in result.moved_scopes for cause in scope.causes[:1])]
    for cause in result.causes[:_MOST_CAUSES] or causes[:_MOST_CAUSES]:
        parts += [_cause(cause), "" if cause.lines in shown else _changed_text(cause.lines), prose(cause.remedy)]
        shown.add(cause.lines)
    parts += [
        preformatted([*text.step_table(result, whole=False), *_cost_lines(result), *text.part_lines(result)]),
        _bullets(map(prose, filter(None, [result.split, *text.note_lines(result), *fixed_limit_advice([result])]))),
        *map(_command, commands_for([result], results if result.kind == SUITE else None)),
    ]
    return _folded(literal(readable(result.id), _LONGEST_TEXT), _paragraphs(*parts))


def _cause(cause: Cause) -> str:
    return f"**Why:** {prose(text.cause_sentence(cause))}"


def _cost_lines(result: RunResult) -> list[str]:
    """Which cost the table of steps gives, where there are two."""
    return [text.both_costs(result)] if result.has_two_costs else []


def _listed(results: list[RunResult], title: str) -> str:
    lines = []
    for result in sorted(results, key=lambda result: -(result.cost or 0))[:_MOST_LISTED]:
        size = tokens(result.input_tokens, result.estimated)
        lines.append(f"{dollars(result.cost):>9} {size:>11}  {readable(result.id)[:_LONGEST_ID]}")
        lines += [f"{'':25}{line[:_LONGEST_ID]}" for line in text.part_lines(result)]
    if len(results) > _MOST_LISTED:
        lines.append(f"and {len(results) - _MOST_LISTED:,} more")
    order = f"dearest first, {results[0].cost_label}" if results else ""
    return _folded(f"{counted(len(results), 'test')} {title}, {order}", preformatted(lines))


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>" if body else ""


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
