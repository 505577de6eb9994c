"""agentcost show"""

from argparse import Namespace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from ..core.errors import InputError
from ..pricing.prices import Prices, Tariff
from ..reports import json_report, summary, text
from ..reports.result import RunResult
from ..reports.totals import Totals
from ..settings import Settings
from . import config, recordings
from .main import complain
from .overview import overview


def run(arguments: Namespace) -> int:
    settings = config.find().settings
    if arguments.as_model is not None:
        _check_known(arguments.as_model, settings)
    describe = partial(recordings.describe, settings=settings, model=arguments.as_model)
    results: list[RunResult] = []
    errors: list[InputError] = []
    for given in arguments.paths:
        found = recordings.read_all(given, describe, errors)
        results += sorted(found, key=lambda result: (-result.known_cost, -result.input_tokens))
    if arguments.json:
        print(json_report.render(results), end="")
    elif results:
        print(_text(results, has_a_folder=any(Path(given).is_dir() for given in arguments.paths)))
    for error in errors:
        complain(error)
    return 1 if errors else 0


def _check_known(model: str, settings: Settings) -> None:
    if Prices(settings.prices).rates(Tariff((model,), ""), datetime.now(UTC)) is None:
        raise InputError(
            f"--as-model: no known price for {model!r}. "
            "Give a name such as claude-haiku-4-5 or gpt-4.1-mini, or add this one to agentcost_prices"
        )


def _text(results: list[RunResult], *, has_a_folder: bool) -> str:
    paragraphs = [text.shown(result) for result in results]
    if len(results) > 1:
        totals = summary.totals_line(Totals.of(results), "cassette")
        opening = ["\n".join([totals, *text.indented(overview(results))])] if has_a_folder else []
        paragraphs = [*opening, *paragraphs, totals]
    return "\n\n".join(paragraphs)
