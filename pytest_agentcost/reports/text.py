"""One run as lines of text: its table, its causes and its advice. Users' text in them is made plain."""

from collections.abc import Iterable

from ..core.formatting import caching_costs, counted, dollars, plain, scope_label, source_label, tokens
from ..gate.causes import Cause, cause_of
from ..measure.advice import Shrink
from .result import UNCOUNTED_SCOPE, RunResult, StepResult

_BAR_WIDTH = 20
# Without -v, a failure should fit on a screen or two.
_MOST_ROWS = 60
_MOST_CAUSES = 10
_MOST_WITH_TEXT, _MOST_TEXT_LINES, _LONGEST_TEXT_LINE = 2, 4, 120
_MOST_LARGEST = 3
_MOST_SOURCES = 10
_WORTH_SHRINKING_TOKENS = 50  # a smaller saving is not worth an edit
_NAME_THEIR_CAUSE = ("max_drift", "max_step_drift", "max_tool_result_tokens", "max_suite_drift")
_CACHE_LIMITS = {"cache_write_on_first_step", "min_cache_read_share", "cache_must_pay"}


def aligned(rows: list[list[str]], *, left: int = 0) -> list[str]:
    """Columns to the right, bar the first `left`. The last is free text."""
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]) - 1)]

    def line(row: list[str]) -> str:
        cells = [row[at].ljust(width) if at < left else row[at].rjust(width) for at, width in enumerate(widths)]
        return "   ".join([*cells, row[-1]]).rstrip()

    return [line(row) for row in rows]


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def step_table(result: RunResult, *, whole: bool = True) -> list[str]:
    steps = result.steps
    if not steps:
        return []
    several_models = len({step.model for step in steps}) > 1
    rows = [["step", "input", "share", "cache w / r", "output", _cost_heading(result), ""]]
    for number, step in enumerate(steps, 1):
        share = step.input_tokens / (result.input_tokens or 1)
        rows.append(_step_row(number, step, share, with_model=several_models))
    _add_column(rows, "scope", [plain(step.scope or "") for step in steps], if_any=True)
    _add_column(rows, "conversation", [str(step.conversation) for step in steps])
    lines = aligned(rows)
    if not whole and len(steps) > _MOST_ROWS:
        lines[_MOST_ROWS // 2 : -_MOST_ROWS // 2] = [f"... {len(steps) + 1 - _MOST_ROWS:,} more steps (-v shows all)"]
    return lines


def _cost_heading(result: RunResult) -> str:
    return "billed" if result.has_two_costs else "cost"


def _add_column(rows: list[list[str]], title: str, cells: list[str], *, if_any: bool = False) -> None:
    """After the step's number, if it tells steps apart."""
    if len(set(cells)) > 1 or (if_any and any(cells)):
        for row, cell in zip(rows, [title, *cells], strict=True):
            row.insert(1, cell)


def part_lines(result: RunResult) -> list[str]:
    """A line for its embeddings and for each of its scopes."""
    embedded = f"embeddings: {result.embedding_tokens:,} tokens, {dollars(result.embedding_cost)}"
    return [*[embedded] * bool(result.embedding_tokens), *map(scope_line, result.scopes)]


def scope_line(scope: RunResult) -> str:
    name = scope_label(plain(scope.id)) + (", not counted" if scope.kind == UNCOUNTED_SCOPE else "")
    figures = f"{counted(scope.step_count, 'step')}, {tokens(scope.input_tokens, scope.estimated)} input tokens"
    line = f"{name}: {figures}, {labelled_cost(scope)}"
    if scope.causes and scope.is_compared:
        return f"{line} ({movement(scope)}: {plain(scope.causes[0].what)})"
    return line if scope.is_compared or scope.kind == UNCOUNTED_SCOPE else f"{line} (not compared)"


def movement(result: RunResult) -> str:
    money = dollars(result.cost_change, signed=True) if result.has_prices else "cost unknown"
    return f"{result.token_change:+,} tokens, {money}"


def _step_row(number: int, step: StepResult, share: float, *, with_model: bool) -> list[str]:
    remarks = [
        "█" * round(share * _BAR_WIDTH),
        step.model if with_model else "",
        f"-> {', '.join(step.tool_calls)}" if step.tool_calls else "",
    ]
    return [
        str(number),
        tokens(step.input_tokens, step.estimated),
        f"{share:.0%}",
        f"{step.cache_write_tokens:,} / {step.cache_read_tokens:,}",
        f"{step.output_tokens:,}",
        dollars(step.cost),
        plain(" ".join(filter(None, remarks))),
    ]


def cause_text(cause: Cause) -> str:
    worth = []
    if cause.tokens:
        worth.append(f"{cause.tokens:+,} tokens")
    if cause.cost:
        worth.append(dollars(cause.cost, signed=True))
    detail = f" ({cause.detail})" if cause.detail else ""
    return plain(f"{', '.join(worth)}  {cause.what}{detail}".lstrip())


def cause_lines(result: RunResult, *, whole: bool = False) -> list[str]:
    causes = result.causes if whole else result.causes[:_MOST_CAUSES]
    lines = []
    for at, cause in enumerate(causes):
        lines.append(f"{'offset by' if _offsets(cause, causes[0]) else 'why'}: {cause_text(cause)}")
        lines += indented(_text_lines(cause, whole=whole) if whole or at < _MOST_WITH_TEXT else [])
        lines += [f"  to fix: {plain(cause.remedy)}"] if cause.remedy else []
    if others := len(result.causes) - len(causes):
        lines.append(f"and {others} smaller causes (-v shows all)")
    return lines


def cause_sentence(cause: Cause) -> str:
    """For prose, where figures need not line up. Not yet made plain."""
    worth = [cause.tokens and f"{cause.tokens:+,} tokens", cause.cost and dollars(cause.cost, signed=True)]
    sentence = cause.what + f" ({cause.detail})" * bool(cause.detail)
    return f"{sentence}: {', '.join(map(str, filter(None, worth)))}" if any(worth) else sentence


def _offsets(cause: Cause, first: Cause) -> bool:
    pairs = ((cause.cost, first.cost), (cause.tokens, first.tokens))
    opposed = [ours * theirs < 0 for ours, theirs in pairs if ours and theirs]
    return bool(opposed) and all(opposed)


def _text_lines(cause: Cause, *, whole: bool) -> list[str]:
    if whole:
        return list(map(plain, cause.lines))
    gone, added = ([line for line in cause.lines if line.startswith(mark)] for mark in "-+")
    shown = [*gone[: _MOST_TEXT_LINES // 2 if added else _MOST_TEXT_LINES], *added][:_MOST_TEXT_LINES]
    lines = [plain(line if len(line) <= _LONGEST_TEXT_LINE else f"{line[:_LONGEST_TEXT_LINE]}…") for line in shown]
    rest = len(cause.lines) - len(shown)
    return [*lines, f"and {counted(rest, 'more line')} (-v shows all)"] if rest else lines


def _source_lines(result: RunResult, most: int | None) -> list[str]:
    costs, lines = result.cost_by_source or {}, []
    for source, count in list(result.tokens_by_source.items())[:most]:
        money = f", {dollars(costs[source])}" if source in costs else ""
        lines.append(f"{count:,} tokens{money}  {plain(source_label(source))}")
    return lines


def advice_lines(result: RunResult) -> list[str]:
    if (advice := result.advice) is None:
        return []
    lines = []
    if advice.caching:
        lines.append(f"caching, from cold: {caching_costs(advice.caching)}")
    if advice.prefix_tokens:
        gap = advice.prefix_tokens - advice.cache_floor
        lines.append(
            f"the prefix is {advice.prefix_tokens:,} tokens, "
            f"{abs(gap):,} {'over' if gap >= 0 else 'under'} the cache floor of {advice.cache_floor:,}"
        )
    if advice.shrink and advice.shrink.halving_saves_tokens >= _WORTH_SHRINKING_TOKENS:
        lines.append(_shrink_line(advice.shrink))
    return lines


def _shrink_line(shrink: Shrink) -> str:
    money = f" and {dollars(shrink.halving_saves_cost)}" if shrink.halving_saves_cost else ""
    return (
        f"shrink the result of `{plain(shrink.tool)}` in step {shrink.step} "
        f"({shrink.tokens:,} tokens, sent {counted(shrink.times, 'time')}): "
        f"halving it saves {shrink.halving_saves_tokens:,} tokens{money}"
    )


def labelled_cost(result: RunResult) -> str:
    return dollars(result.cost) + f" {result.cost_label}" * result.has_two_costs


def both_costs(result: RunResult) -> str:
    compared = f"{dollars(result.compared_cost)} as compared with the baseline's {dollars(result.baseline_cost)}"
    return f"{labelled_cost(result)}; {compared}"


def totals_line(result: RunResult) -> str:
    return (
        f"{counted(len(result.steps), 'step')}, {tokens(result.input_tokens, result.estimated)} input tokens, "
        f"{result.output_tokens:,} output, {labelled_cost(result)}; "
        f"last step {result.last_step_share:.0%} of input, resend ratio {result.resend_ratio:.1f}"
    )


def note_lines(result: RunResult) -> list[str]:
    unpriced = [f"no known price for {', '.join(result.unpriced_models)}"] if result.unpriced_models else []
    return [plain(note) for note in (*unpriced, *result.notes)]


def shown(result: RunResult) -> str:
    """For `agentcost show`."""
    models = ", ".join(dict.fromkeys(step.model for step in result.steps))
    body = [*step_table(result), totals_line(result) if result.steps else "no model calls", *part_lines(result)]
    body += [f"from: {line}" for line in _source_lines(result, _MOST_SOURCES)]
    body += [f"advice: {line}" for line in advice_lines(result)]
    if result.estimated:
        body.append(f"~ estimated, not billed; {_counted_with(result)}")
    body += note_lines(result)
    return "\n".join([plain(f"{result.id}  {models}").rstrip(), *indented(body)])


def failure(result: RunResult, next_steps: Iterable[str], *, verbose: bool) -> str:
    """The first line stands alone, since it is all that pytest's short summary shows."""
    headline = _headline(result)
    body = [f"also: {plain(violation.message)}" for violation in result.violations[1:]]
    body += [*step_table(result, whole=verbose), *part_lines(result)]
    if result.causes:
        body += cause_lines(result, whole=verbose)
    else:
        body += _largest_sources(result, verbose=verbose)
        body += _cache_findings(result, headline)
    body += [plain(result.split)] if result.split else []
    if monthly := result.monthly_change:
        share = ", if all were like this case" * result.id.endswith("]")
        body.append(f"{dollars(monthly, signed=True)} a month at {result.runs_per_month:,} runs{share}")
    if verbose:
        body += [f"advice: {line}" for line in advice_lines(result)]
    if result.estimated:
        hint = "" if verbose else " -v adds advice."
        body.append(f"~ estimated from today's request, {_counted_with(result)}.{hint}")
    body += [*note_lines(result), *map(plain, next_steps)]
    return "\n".join([headline, *indented(body)])


def _headline(result: RunResult) -> str:
    first = result.violations[0]
    whose = next((scope for scope in result.scopes if scope.id == first.scope), result)
    headline, cause = plain(first.message), cause_of(first.limit, whose.causes)
    if cause is None or first.limit in _NAME_THEIR_CAUSE or whose.baseline is None:
        return headline
    if first.limit == "max_input_tokens":
        cost = whose.compared_cost
        money = "" if cost is None else f"; {dollars(cost)}, was {dollars(whose.baseline_cost)}"
        headline += f" (baseline {whose.baseline.input_tokens:,}{money})"
    return f"{headline}: {plain(cause.what)}"


def _largest_sources(result: RunResult, *, verbose: bool) -> list[str]:
    """Where to look when a ceiling is passed and no change explains it."""
    broken = {violation.limit for violation in result.violations if not violation.scope} - {"max_cache_breaks"}
    if not any(limit.startswith("max_") for limit in broken):
        return []
    return [f"largest: {line}" for line in _source_lines(result, None if verbose else _MOST_LARGEST)]


def _cache_findings(result: RunResult, already_said: str) -> list[str]:
    if not (result.figures and any(violation.limit in _CACHE_LIMITS for violation in result.violations)):
        return []
    messages = [plain(finding.message) for finding in result.figures.cache_findings.values()]
    return [f"why: {message}" for message in messages if message not in already_said]


def _counted_with(result: RunResult) -> str:
    return f"counted with {result.counter or 'a tokenizer when recorded'}"
