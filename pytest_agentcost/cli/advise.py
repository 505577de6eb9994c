"""agentcost advise"""

import json
from argparse import Namespace
from dataclasses import asdict
from functools import partial

from ..cassette import files
from ..cassette.format import Cassette
from ..core.errors import InputError
from ..core.formatting import counted, dollars, plain
from ..measure.run import Run
from ..reports import text
from ..savings.ranking import Plan, Saving, plan_for
from ..settings import Settings
from . import config, recordings
from .main import complain

SCHEMA = 1
_BASIS = "Each figure is for one run of every cassette, with a stable prefix warm and the edits above it made."
_MOST_NAMED = 3  # places and cassettes for each saving, and models with no price


def run(arguments: Namespace) -> int:
    read = partial(_measured, config.find().settings)
    errors: list[InputError] = []
    runs = dict(found for given in arguments.paths for found in recordings.read_all(given, read, errors))
    plan = plan_for(runs)
    if arguments.json:
        print(json.dumps({"schema": SCHEMA} | asdict(plan), indent=2))
    elif runs:
        print("\n".join(_lines(plan)))
    for error in errors:
        complain(error)
    return 1 if errors else 0


def _measured(settings: Settings, name: str, recording: Cassette) -> tuple[str, Run]:
    with files.naming(name):
        measured = recordings.run_of(recording, settings)
        measured.sized_prompts  # noqa: B018  read here, so that a damaged request is reported with its file
    return name, measured


def _lines(plan: Plan) -> list[str]:
    lines = [_headline(plan)]
    for number, saving in enumerate(plan.savings, 1):
        lines += ["", f"{number}. {_worth(saving.saves, plan)}  {plain(saving.edit)}", *text.indented(_details(saving))]
    if plan.savings:
        lines += ["", _BASIS]
    if plan.unpriced:
        models = sorted({model for models in plan.unpriced.values() for model in models})
        named = ", ".join(models[:_MOST_NAMED]) + (", ..." if len(models) > _MOST_NAMED else "")
        lines.append(f"Left out: {counted(len(plan.unpriced), 'cassette')} with no known price for {plain(named)}")
    return lines


def _headline(plan: Plan) -> str:
    if not plan.cassettes:
        return "No model call with a known price, so nothing to rank"
    cost = f"{counted(plan.cassettes, 'cassette')}, {dollars(plan.steady_cost)} in the steady state"
    if not plan.savings:
        return f"{cost}: no saving found that is worth an edit"
    return f"{cost}: {counted(len(plan.savings), 'edit')} would save {_worth(plan.saves, plan)}"


def _worth(amount: float, plan: Plan) -> str:
    return f"{dollars(amount)} ({amount / plan.steady_cost:.1%})"


def _details(saving: Saving) -> list[str]:
    lines = _first_few([f"in {plain(place)}" for place in saving.places])
    lines += _first_few([f"{dollars(gain)}  {plain(name)}" for name, gain in saving.cassettes.items()])
    if dearer := sum(gain < 0 for gain in saving.cassettes.values()):
        lines.append(f"it makes {counted(dearer, 'cassette')} dearer, which the figure allows for")
    if saving.removes_content:
        lines.append("the model would see less: record again, and check its answers")
    return lines


def _first_few(lines: list[str]) -> list[str]:
    others = len(lines) - _MOST_NAMED
    return [*lines[:_MOST_NAMED], f"and {others:,} more (--json lists all)"] if others > 1 else lines
