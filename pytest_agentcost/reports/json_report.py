"""Results as JSON data, for the report file and for crossing xdist, and back."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, fields
from datetime import datetime
from typing import Any

from ..cassette.files import check_version
from ..core.errors import InputError, Violation
from ..gate import entries
from ..gate.causes import Cause
from ..gate.chance import Series
from ..gate.summary import RunSummary
from ..measure.advice import Advice, Shrink
from .result import RunResult, StepResult
from .status import Problem, status
from .totals import Totals

SCHEMA = 1
_Reader = Callable[[Any], Any]
_STEP_FIELDS = [item.name for item in fields(StepResult)]


def render(results: list[RunResult], problems: Sequence[Problem] | None = None) -> str:
    """With no `problems`, not even an empty list, the results are of no pytest run and have no status."""
    head: dict[str, Any] = {"schema": SCHEMA}
    if problems is not None:
        head |= {"status": status(Totals.of(results), problems), "problems": [each._asdict() for each in problems]}
    # A line for each run: easy to search and diff, and far quicker than indenting.
    lines = ",\n".join(json.dumps(to_data(result)) for result in results)
    return f'{json.dumps(head).removesuffix("}")}, "runs": [\n{lines}\n]}}\n'


def results_in(report: Any) -> list[RunResult]:
    if not isinstance(report, dict) or "runs" not in report:
        raise InputError("not an agentcost report: it has no `runs`")
    check_version(report["schema"], SCHEMA)
    return [from_data(run) for run in report["runs"]]


def problems_in(report: dict[str, Any]) -> list[Problem]:
    return [Problem(str(each["kind"]), str(each["message"])) for each in report.get("problems", ())]


def to_data(result: RunResult) -> dict[str, Any]:
    data: dict[str, Any] = vars(result) | {
        "steps": [{name: getattr(step, name) for name in _STEP_FIELDS} for step in result.steps],
        "violations": [_present(violation._asdict()) for violation in result.violations],
        "not_compared": result.not_compared,
        "scopes": list(map(to_data, result.scopes)),
        "series": series_data(result.series),
        "causes": [cause._asdict() | {"lines": list(cause.lines)} for cause in result.causes],
        "baseline": result.baseline and entries.to_data(result.baseline),
        "recorded_at": result.recorded_at and result.recorded_at.isoformat(timespec="seconds"),
        "advice": _present(asdict(result.advice)) if result.advice else {},
    }
    if figures := data.pop("figures"):
        data["figures"] = entries.to_data(figures)
    return data


def from_data(data: dict[str, Any]) -> RunResult:
    """What an earlier release did not write is filled in, and what a later one adds is passed over."""
    filled = {"id": data["id"], "cold_cost": data["cost"], "steady_cost": None} | data
    return RunResult(**_read(filled, _RUN_READERS))


def series_data(series: list[Series]) -> list[dict[str, Any]]:
    return [asdict(each) | {"runs": list(each.runs)} for each in series]


def series_from(data: list[dict[str, Any]]) -> list[Series]:
    return [
        Series(
            str(each["measure"]),
            _optional(str)(each["scope"]),
            _positive(each["baseline"]),
            (_positive(each["runs"][0]), *map(_positive, each["runs"][1:])),
            abs(_number(each["allowed"])),
            bool(each["took_other_steps"]),
        )
        for each in data
    ]


def _positive(value: Any) -> float:
    if not _number(value) > 0:
        raise ValueError(f"{value!r} is not above 0")
    return float(value)


def _present(data: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in data.items() if value is not None}


def _read(data: dict[str, Any], readers: dict[str, _Reader]) -> dict[str, Any]:
    return {name: readers[name](value) for name, value in data.items() if name in readers}


def _number(value: Any) -> float:
    if not isinstance(value, int | float):
        raise ValueError(f"{value!r} is not a number")
    return value


def _optional(read: _Reader) -> _Reader:
    return lambda value: None if value is None else read(value)


def _each(read: _Reader) -> _Reader:
    return lambda values: [read(value) for value in values]


def _numbers(by_name: dict[str, Any]) -> dict[str, float]:
    return {name: _number(value) for name, value in by_name.items()}


def _step(data: dict[str, Any]) -> StepResult:
    return StepResult(**_read(_BLANK_STEP | data, _STEP_READERS))


def _violation(data: dict[str, Any]) -> Violation:
    return Violation(str(data["limit"]), str(data["message"]), _optional(str)(data.get("scope")))


def _cause(data: dict[str, Any]) -> Cause:
    edit, remedy, lines = str(data.get("edit", "")), str(data.get("remedy", "")), tuple(map(str, data.get("lines", ())))
    return Cause(data["what"], data["tokens"], data["cost"], data["detail"], edit, remedy, lines)


def _summary(data: dict[str, Any]) -> RunSummary:
    return entries.from_data({"output_tokens": 0, "steps": [], "sources": {}, "rates": {}} | data)


def _advice(data: dict[str, Any] | None) -> Advice | None:
    if not data:
        return None
    found = data.get("shrink")
    shrink = Shrink(*(found[item.name] for item in fields(Shrink))) if found else None
    return Advice(data["prefix_tokens"], data["cache_floor"], data.get("caching"), shrink)


_TOKEN_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "reasoning_tokens")
_BLANK_STEP: dict[str, Any] = dict.fromkeys(_TOKEN_COUNTS, 0) | {
    "api": "",
    "model": "",
    "cost": None,
    "estimated": False,
    "stop_reason": None,
    "tool_calls": [],
}
_SHARED_READERS: dict[str, _Reader] = dict.fromkeys(_TOKEN_COUNTS, _number) | {
    "cost": _optional(_number),
    "estimated": bool,
    "tokens_by_source": _numbers,
}
_STEP_READERS: dict[str, _Reader] = _SHARED_READERS | {
    "api": str,
    "model": str,
    "stop_reason": _optional(str),
    "tool_calls": _each(str),
    "resent_tokens": _number,
    "scope": _optional(str),
    "conversation": _number,
}
_RUN_READERS: dict[str, _Reader] = _SHARED_READERS | {
    "id": str,
    "outcome": str,
    "steady_cost": _optional(_number),
    "tool_calls": _number,
    "embedding_tokens": _number,
    "embedding_cost": _optional(_number),
    "kind": str,
    "cost_to_record": _optional(_number),
    "max_suite_drift": _optional(_number),
    "is_new": bool,
    "error": str,
    "selector": _optional(str),
    "mode": str,
    "paid": _number,
    "series": series_from,
    "split": str,
    "code_input_tokens": _optional(_number),
    "code_cost": _optional(_number),
    "scopes": _each(from_data),
    "counter": _optional(str),
    "last_step_share": _number,
    "resend_ratio": _number,
    "model_seconds": _optional(_number),
    "between_seconds": _optional(_number),
    "unpriced_models": _each(str),
    "steps": _each(_step),
    "violations": _each(_violation),
    "causes": _each(_cause),
    "notes": _each(str),
    "stale": _each(str),
    "baseline": _optional(_summary),
    "under_baseline": bool,
    "recorded_at": _optional(datetime.fromisoformat),
    "runs_per_month": _optional(_number),
    "cold_cost": _optional(_number),
    "figures": _optional(_summary),
    "prefix_tokens": _number,
    "cost_by_source": _optional(_numbers),
    "advice": _advice,
}
