"""agentcost estimate"""

import json
from argparse import Namespace
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from ..core.errors import InputError
from ..core.formatting import caching_costs, dollars
from ..counting.models import ModelProfile, profile_for
from ..measure.estimate import Estimate, Loop, estimate
from ..pricing.prices import Prices, Tariff
from ..pricing.rates import Rates

_SHAPE_OPTIONS = ("prefix", "per_step", "steps")
_USUAL_CACHE_RATES = {"cache_write": 1.25, "cache_read": 0.1}  # times the input rate
_MOST_SHOWN = 10  # steps, so that the series stays about a line long


def run(arguments: Namespace) -> int:
    shape, rates, profile = _from_cassette(arguments.cassette) if arguments.cassette else ({}, None, ModelProfile())
    if arguments.model:
        rates, profile = _from_model(arguments)
    loop = _loop(arguments, shape)
    rates = _with_given_rates(rates, arguments.input_rate, arguments.output_rate)
    result = estimate(loop, arguments.runs, rates, profile.floor)
    print(json.dumps(asdict(result), indent=2) if arguments.json else _text(result))
    return 0


def _loop(arguments: Namespace, recorded: dict[str, int]) -> Loop:
    given = {name: value for name in _SHAPE_OPTIONS if (value := getattr(arguments, name)) is not None}
    shape = recorded | given
    if missing := [f"--{name.replace('_', '-')}" for name in _SHAPE_OPTIONS if name not in shape]:
        raise InputError(
            f"estimate needs {', '.join(missing)}, or --from CASSETTE. For example: "
            "--prefix 1345 --per-step 8000 --steps 5 --model claude-sonnet-4-6"
        )
    return Loop(**shape, output_per_step=arguments.output_per_step)


def _from_cassette(path: Path) -> tuple[dict[str, int], Rates | None, ModelProfile]:
    from ..cassette import format as cassette
    from . import config, recordings

    recorded = recordings.run_of(cassette.load(path), config.find().settings)
    if not recorded.steps:
        raise InputError(f"{path}: it has no model calls")
    sizes = {bill.call: bill.usage.input for bill in recorded.bills}
    growth = [
        sizes[call] - sizes[recorded.transcript.parent(call) or previous] for previous, call in pairwise(recorded.calls)
    ]
    first = recorded.bills[0]
    shape = {"prefix": first.usage.input, "per_step": max([0, *growth]), "steps": len(recorded.steps)}
    return shape, recorded.prices.rates(first.tariff, first.call.exchange.date), recorded.sized_prompts[0].profile


def _from_model(arguments: Namespace) -> tuple[Rates | None, ModelProfile]:
    from . import config

    custom = config.find().settings.prices
    rates = Prices(custom).rates(Tariff((arguments.model,), ""), datetime.now(UTC))
    if rates is None and arguments.input_rate is None:
        raise InputError(
            f"no known price for {arguments.model}; give --input-rate and --output-rate, or add it to agentcost_prices"
        )
    return rates, profile_for(custom.known_name(arguments.model)) or ModelProfile()


def _with_given_rates(listed: Rates | None, input_rate: float | None, output_rate: float | None) -> Rates | None:
    if listed is None and (input_rate is None) != (output_rate is None):
        raise InputError("give both --input-rate and --output-rate")
    given: Rates = {}
    if input_rate is not None:
        given["input"] = input_rate
        given |= _cache_rates(input_rate, listed)
    if output_rate is not None:
        given["output"] = output_rate
    # A given rate also replaces its long-context tiers, such as "input>200000".
    kept = {name: rate for name, rate in (listed or {}).items() if name.partition(">")[0] not in given}
    return (kept | given) or None


def _cache_rates(input_rate: float, listed: Rates | None) -> Rates:
    """In the listed proportions to the input rate, or else in the usual ones."""
    factors = _USUAL_CACHE_RATES
    if listed and listed["input"]:
        factors = {name: listed[name] / listed["input"] for name in _USUAL_CACHE_RATES if name in listed}
    return {name: round(input_rate * factor, 9) for name, factor in factors.items()}


def _text(result: Estimate) -> str:
    def priced(count: int, one: float | None, many: float | None) -> str:
        money = "" if one is None else f", {dollars(one)} a run, {dollars(many)} for {result.runs:,} runs"
        return f"{count:,} input tokens{money}"

    double = result.double_steps
    lines = _by_step(result) | {
        "true total": priced(result.input_tokens, result.cost, result.cost_for_runs),
        "naive total": priced(result.naive_input_tokens, result.naive_cost, result.naive_cost_for_runs),
        "ratio": f"{result.ratio:.1f} times the naive figure, steps x (prefix + per-step)",
        "last step": f"{result.last_step_share:.0%} of all input",
        f"at {double.steps:,} steps": priced(double.input_tokens, double.cost, double.cost_for_runs),
    }
    if result.caching:
        lines["caching"] = f"{caching_costs(result.caching)}; floor {result.cache_floor:,} tokens"
    else:
        lines["cost"] = "give --model, or --input-rate and --output-rate"
    return "\n".join(f"{label:<15} {line}" for label, line in lines.items())


def _by_step(result: Estimate) -> dict[str, str]:
    """Rows whose columns line up."""
    rows = {
        "input by step": [f"{size:,}" for size in result.series],
        "running total": [f"{size:,}" for size in result.running_total],
    }
    if result.running_cost:
        rows["running cost"] = list(map(dollars, result.running_cost))
    if result.steps > _MOST_SHOWN:
        for cells in rows.values():
            cells[_MOST_SHOWN // 2 : -_MOST_SHOWN // 2] = ["..."]
    widths = [max(map(len, column)) for column in zip(*rows.values(), strict=True)]
    return {label: "  ".join(map(str.rjust, cells, widths)) for label, cells in rows.items()}
