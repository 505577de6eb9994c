"""The report as one HTML page that needs nothing else. Its script builds only the rows on show, as text nodes."""

import base64
import hashlib
import json
from importlib.resources import files
from typing import Any

from ..core.formatting import plain, source_label
from . import summary, text
from .result import RunResult, StepResult
from .totals import Totals


def render(results: list[RunResult]) -> str:
    totals = Totals.of(results)
    data = {
        "verdict": summary.verdict(totals),
        "passed": totals.passed,
        "totals": summary.totals_line(totals),
        "change": summary.change_line(totals),
        "remarks": [plain(line) for line in summary.remarks(results)],
        "runs": [_run(result) for result in results],
    }
    template, style, script = (
        (files(__package__) / f"page.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js")
    )
    pieces = {
        "SCRIPT_HASH": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "STYLE": style,
        "SCRIPT": script,
        # Last, so that nothing in it is taken for a placeholder.
        "DATA": json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    }
    for name, piece in pieces.items():
        template = template.replace(f"@{name}@", piece)
    return template


def _run(result: RunResult) -> dict[str, Any]:
    return {
        "id": plain(result.id),
        "outcome": plain(result.outcome),
        "failed": result.has_failed,
        "input": result.input_tokens,
        "estimated": result.estimated,
        "cost": result.cost,
        "tokenChange": result.token_change,
        "costChange": result.cost_change,
        "monthly": result.monthly_change,
        "recorded": result.recorded_at.date().isoformat() if result.recorded_at else "",
        "totals": text.totals_line(result),
        "violations": [plain(violation.message) for violation in result.violations],
        "causes": [text.cause_text(cause) for cause in result.causes],
        "parts": text.part_lines(result),
        "notes": _notes(result),
    } | _charts(result)


def _notes(result: RunResult) -> list[str]:
    stale = [f"the answers were recorded for a different {plain(what)}" for what in result.stale]
    return [*text.advice_lines(result), *text.note_lines(result), *stale, *filter(None, [plain(result.split)])]


def _charts(result: RunResult) -> dict[str, Any]:
    sources = list(dict.fromkeys(source for step in result.steps for source in step.tokens_by_source))
    return {
        "sources": [plain(source_label(source)) for source in sources],
        "baseline": [step.input_tokens for step in result.baseline.steps] if result.baseline else [],
        "steps": [_step(step, sources) for step in result.steps],
    }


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
    ]
