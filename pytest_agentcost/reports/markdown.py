"""The report for a pull request comment or a job summary."""

import html
import re

from ..core.formatting import counted, dollars, plain, tokens
from . import summary, text
from .result import RunResult, movers
from .totals import Totals

MAX_BYTES = 60_000  # GitHub takes 65,536 characters in a comment
# So that neither a large suite nor one long text takes all of that room.
_MOST_MOVERS = 20
_MOST_DETAILED = 200
_MOST_UNCHANGED = 50
_LONGEST_TEXT = 300
_LONGEST_LINE = 600
_LONGEST_ID_IN_TABLE = 150
_LONGEST_ID_IN_LIST = 120
# Whatever could start Markdown, HTML, a link or a formula.
_SPECIAL = re.compile(r"[\\`*~\[\]<>&|@#]|\$(?!\d)|:(?=//)|(?<=www)\.|(?<![^\W_])_|_(?![^\W_])")


def render(results: list[RunResult], *, verdict: str | None = None) -> str:
    totals, moved = Totals.of(results), movers(results)
    overall = summary.totals_line(totals, estimate_mark="about ")  # two tildes would strike text out
    failures_first = sorted(moved, key=lambda result: not result.has_failed)
    moved_ids = {result.id for result in moved}
    parts = [
        f"## Agent cost: {verdict or summary.verdict(totals)}\n\n",
        f"**Against the baseline: {summary.change_line(totals)}.** {overall}.\n",
        *_table(moved, monthly=totals.monthly_change is not None),
        "\n",
        *(f"- {_literal(line, _LONGEST_LINE)}\n" for line in summary.remarks(results)),
        *map(_details, failures_first[:_MOST_DETAILED]),
        _unchanged([result for result in results if result.id not in moved_ids]),
    ]
    return _fitted(parts, cut=len(moved) > _MOST_DETAILED)


def _fitted(parts: list[str], *, cut: bool) -> str:
    kept, size = [], 0
    for part in parts:
        if (size := size + len(part.encode())) > MAX_BYTES:
            break
        kept.append(part)
    if cut or len(kept) < len(parts):
        kept.append("\nThe rest is left out for size; the HTML and JSON reports have every test.\n")
    return "".join(kept)


def _table(moved: list[RunResult], *, monthly: bool) -> list[str]:
    if not moved:
        return []
    figures = ["Input tokens", "Change", "Cost", "Change"]
    if monthly:
        figures.append("A month")
    header = f"\n| Test | Result | {' | '.join(figures)} | Why |\n|---|---|{'--:|' * len(figures)}---|\n"
    parts = [header, *(_row(result, monthly=monthly) for result in moved[:_MOST_MOVERS])]
    if len(moved) > _MOST_MOVERS:
        parts.append(f"\nAnd {len(moved) - _MOST_MOVERS:,} smaller changes.\n")
    return parts


def _row(result: RunResult, *, monthly: bool) -> str:
    cells = [
        _literal(result.id, _LONGEST_ID_IN_TABLE),
        f"**{result.outcome}**" if result.has_failed else _SPECIAL.sub("", plain(result.outcome)),
        f"{'≈' if result.estimated else ''}{result.input_tokens:,}",
        f"{result.token_change:+,}",
        dollars(result.compared_cost),
        dollars(result.cost_change, signed=True),
    ]
    if monthly:
        cells.append("" if result.monthly_change is None else dollars(result.monthly_change, signed=True))
    reason = _reason(result)
    cells.append(_literal(reason, _LONGEST_TEXT) if reason else "")
    return f"| {' | '.join(cells)} |\n"


def _reason(result: RunResult) -> str:
    if result.causes:
        return text.cause_text(result.causes[0])
    if result.violations:
        return result.violations[0].message
    if result.moved_scopes:
        return text.scope_line(result.moved_scopes[0])
    return "its own error" if result.has_failed else ""


def _details(result: RunResult) -> str:
    lines = [
        *(violation.message for violation in result.violations),
        *text.step_table(result, whole=False),
        *text.part_lines(result),
        *text.cause_lines(result),
        result.split,
        *text.note_lines(result),
    ]
    body = [_escaped(line, _LONGEST_LINE) for line in lines if line.strip()]
    return _folded(_literal(result.id, _LONGEST_TEXT), body) if body else ""


def _unchanged(results: list[RunResult]) -> str:
    if not results:
        return ""
    lines = []
    for result in sorted(results, key=lambda result: -(result.cost or 0))[:_MOST_UNCHANGED]:
        size = tokens(result.input_tokens, result.estimated)
        lines.append(f"{dollars(result.cost):>9} {size:>11}  {_escaped(result.id, _LONGEST_ID_IN_LIST)}")
        lines += [f"{'':25}{_escaped(line, _LONGEST_ID_IN_LIST)}" for line in text.part_lines(result)]
    if len(results) > _MOST_UNCHANGED:
        lines.append(f"and {len(results) - _MOST_UNCHANGED:,} more")
    return _folded(f"{counted(len(results), 'test')} with no change, dearest first", lines)


def _folded(title: str, lines: list[str]) -> str:
    # No blank line inside, so that all of it is one HTML block in which Markdown means nothing.
    body = "\n".join(lines)
    return f"\n<details><summary>{title}</summary>\n<pre>{body}</pre>\n</details>\n"


def _shortened(value: str, longest: int) -> str:
    value = plain(value)
    return value if len(value) <= longest else f"{value[: longest // 2]}…{value[-longest // 2 :]}"


def _escaped(value: str, longest: int) -> str:
    return re.sub(r"[\[`]", _entity, html.escape(_shortened(value, longest), quote=False))


def _literal(value: str, longest: int) -> str:
    """In a code element, where GitHub makes no mentions or links either."""
    return f"<code>{_SPECIAL.sub(_entity, _shortened(value, longest))}</code>"


def _entity(found: re.Match[str]) -> str:
    return f"&#{ord(found[0])};"
