"""What the page's script is given. Text that tests share is stored once, and referred to by its place in `texts`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from ..core.formatting import counted, plain, source_label
from ..gate.causes import Cause
from ..gate.limits import DEFAULTS
from . import status, summary, text
from .commands import Command
from .findings import Finding, commands_for, findings, fixed_limit_advice
from .monthly import Traffic
from .names import readable
from .result import SUITE, RunResult, StepResult, badness
from .status import Problem
from .totals import Totals

_ROOM_FOR_CHANGED_TEXT = 1_000_000  # characters; after the worst tests have used it up, the rest get a few lines
_FEW_LINES = 4
_COLOURED_TOOLS = 3  # more shades could not be told apart
_OWN_COLOURS = ("tools", "instructions", "user", "assistant", "provider")


def page_data(results: list[RunResult], problems: Sequence[Problem]) -> dict[str, Any]:
    totals, page = Totals.of(results), _Page(results)
    return {
        "verdict": status.verdict(totals, problems),
        "status": status.status(totals, problems),
        "problems": [[plain(kind), plain(message)] for kind, message in problems],
        "totals": summary.totals_line(totals),
        "change": summary.change_line(totals),
        "twoCosts": bool(totals.cost_label),
        "remarks": list(map(plain, summary.remarks(results))),
        "gain": page.commands(filter(None, [summary.gain(results)])),
        "findings": list(map(page.finding, findings(results))),
        "runs": list(map(page.run, page.worst_first)),
        "sources": page.sources(),
        "texts": list(page.texts),
    }


class _Page:
    def __init__(self, results: list[RunResult]) -> None:
        self.worst_first = sorted(results, key=lambda result: (*badness(result)[:-1], -result.known_cost))
        self.texts: dict[str, int] = {}
        self._places = {result.id: place for place, result in enumerate(self.worst_first)}
        self._traffic = Traffic(results)
        self._changed: dict[tuple[str, ...], int] = {}
        self._room = _ROOM_FOR_CHANGED_TEXT
        sizes: Counter[str] = Counter()
        for step in (step for result in results for step in result.steps):
            sizes.update(step.tokens_by_source)
        self._sources = {source: place for place, (source, _) in enumerate(sizes.most_common())}

    def sources(self) -> list[list[str]]:
        """Each one's label and colour, which are the same in every test."""
        tools = [source for source in self._sources if source not in _OWN_COLOURS][:_COLOURED_TOOLS]
        colours = {source: source for source in _OWN_COLOURS} | {tool: f"tool{at}" for at, tool in enumerate(tools)}
        return [[plain(source_label(source)), colours.get(source, "other")] for source in self._sources]

    def finding(self, finding: Finding) -> dict[str, Any]:
        cause = finding.cause
        return {
            "title": plain(finding.title),
            "extent": finding.extent,
            "worth": finding.worth,
            "lines": self._changed_text(cause.lines) if cause else None,
            "advice": self._stored(finding.advice),
            "commands": self.commands(finding.commands),
            "tests": [self._places[test.id] for test in finding.tests],
        }

    def run(self, result: RunResult) -> dict[str, Any]:
        """Without what is empty, which in a large suite is most of it."""
        name = readable(result.id)
        data: dict[str, Any] = {
            "id": plain(result.id),
            "name": name if name != plain(result.id) else None,
            "outcome": plain(result.outcome),
            "failed": result.has_failed or None,
            "tag": plain(result.mode) if result.mode != "replay" else None,
            "recorded": result.recorded_at and result.recorded_at.date().isoformat(),
        }
        data |= self._words(result) | ({"whole": True} if result.kind == SUITE else self._figures(result))
        return {key: value for key, value in data.items() if value not in (None, "", [])}

    def _words(self, result: RunResult) -> dict[str, Any]:
        stale = [f"the answers were recorded for a different {what}" for what in result.stale]
        causes = result.causes or [cause for scope in result.moved_scopes for cause in scope.causes]
        others = self.worst_first if result.kind == SUITE else None
        return {
            "error": plain(result.error),
            "violations": self._stored(violation.message for violation in result.violations),
            "causes": list(map(self._cause, causes)),
            "advice": self._stored(fixed_limit_advice([result])),
            "commands": self.commands(commands_for([result], others)),
            "parts": self._stored([*text.part_lines(result), result.split]),
            "notes": self._stored([*text.advice_lines(result), *text.note_lines(result), *stale]),
        }

    def _figures(self, result: RunResult) -> dict[str, Any]:
        sources = list(dict.fromkeys(source for step in result.steps for source in step.tokens_by_source))
        costs = result.cost_by_source or {}
        return self._change(result) | {
            "input": result.input_tokens,
            "estimated": result.estimated or None,
            "cost": result.cost,
            "embeddingCost": result.embedding_cost or None,
            "totals": text.totals_line(result) if result.steps else None,
            "models": self._stored(dict.fromkeys(step.model for step in result.steps)),
            "sources": [[self._sources[source], costs.get(source)] for source in sources],
            "steps": [_step(step, sources) for step in result.steps],
        }

    def _change(self, result: RunResult) -> dict[str, Any]:
        if not (result.baseline and result.is_compared):
            return {"notCompared": result.not_compared}
        before = [step.input_tokens for step in result.baseline.steps]
        return self._cost_change(result) | {
            "tokenChange": result.token_change,
            "baseline": before,
            "firstGrown": _first_grown(result, before) if result.has_moved else None,
            "bothCosts": text.both_costs(result) if result.has_two_costs else None,
            "comparedCost": result.compared_cost if result.has_two_costs else None,
        }

    def _cost_change(self, result: RunResult) -> dict[str, Any]:
        if result.needs_recording or not result.has_prices:
            return {}
        monthly = self._traffic.change(result)
        return {
            "costChange": round(result.cost_change, 9),
            "monthly": monthly and round(monthly, 9),
            "traffic": self._traffic.in_words([(result, result.cost_change)]) if monthly else None,
        }

    def _cause(self, cause: Cause) -> list[int | None]:
        remedy = self._store(plain(cause.remedy)) if cause.remedy else None
        return [self._store(plain(text.cause_sentence(cause))), self._changed_text(cause.lines), remedy]

    def _changed_text(self, lines: tuple[str, ...]) -> int | None:
        if lines and lines not in self._changed:
            shown = list(map(plain, lines))
            if self._room < 0 and len(lines) > _FEW_LINES:
                shown[_FEW_LINES:] = [f"… and {counted(len(lines) - _FEW_LINES, 'more line')} in the JSON report"]
            self._room -= sum(map(len, shown))
            self._changed[lines] = self._store("\n".join(shown))
        return self._changed.get(lines)

    def commands(self, commands: Iterable[Command]) -> list[list[int]]:
        return [self._stored(command) for command in commands]

    def _stored(self, lines: Iterable[str]) -> list[int]:
        return [self._store(plain(line)) for line in lines if line]

    def _store(self, value: str) -> int:
        return self.texts.setdefault(value, len(self.texts))


def _first_grown(result: RunResult, before: list[int]) -> int | None:
    """The number of the first step that grew by more than noise."""
    if not before:
        return None
    growth = [step.input_tokens - (before[at] if at < len(before) else 0) for at, step in enumerate(result.steps)]
    least = max(1, min(DEFAULTS["min_drift_tokens"], max(growth, default=0)))
    return next((number for number, grown in enumerate(growth, 1) if grown >= least), None)


def _step(step: StepResult, sources: list[str]) -> list[object]:
    """By position, as the script reads it: with names, a large suite's page would be several times the size."""
    by_source = [step.tokens_by_source.get(source, 0) for source in sources]
    return [
        step.input_tokens,
        step.resent_tokens,
        step.cache_read_tokens,
        step.cache_write_tokens,
        step.cost,
        by_source,
        plain(step.scope or ""),
        step.conversation,
        int(step.estimated),
    ]
