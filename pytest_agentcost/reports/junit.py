"""A run's figures as properties of its JUnit test case."""

from xml.etree.ElementTree import Element

from ..core.formatting import plain
from .result import RunResult

PREFIX = "agentcost."


def properties(result: RunResult) -> dict[str, object]:
    figures: dict[str, object] = {
        "id": plain(result.id),
        "input_tokens": result.input_tokens,
        "output_tokens": result.output_tokens,
        "cache_read_tokens": result.cache_read_tokens,
        "cache_write_tokens": result.cache_write_tokens,
        "cost": result.cost,
        "estimated": result.estimated,
        "steps": len(result.steps),
        "violations": " ".join(violation.limit for violation in result.violations),
    }
    if result.embedding_tokens:
        figures["embedding_tokens"] = result.embedding_tokens
    for scope in result.scopes:
        figures |= {f"scope.{scope.id}.input_tokens": scope.input_tokens, f"scope.{scope.id}.cost": scope.cost}
    if result.baseline and result.is_compared:
        is_known = result.has_prices and not result.needs_recording
        figures["cost_change"] = round(result.cost_change, 9) if is_known else None
        figures["baseline_input_tokens"] = result.baseline.input_tokens
        figures["baseline_cost"] = result.baseline.cost
    else:
        figures["not_compared"] = result.not_compared
    return {PREFIX + name: "unknown" if value is None else value for name, value in figures.items()}


def id_of(case: Element) -> str | None:
    return next((each.get("value") for each in case.iter("property") if each.get("name") == f"{PREFIX}id"), None)
