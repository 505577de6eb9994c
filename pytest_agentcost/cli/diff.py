"""agentcost diff"""

import subprocess
from argparse import Namespace
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..cassette import files
from ..cassette import format as cassette
from ..core.errors import InputError
from ..core.formatting import counted
from ..gate import baseline, causes
from ..gate.summary import RunSummary, on_equal_terms
from ..reports import json_report, markdown, summary
from ..reports.result import SCOPE, RunResult, movers
from ..reports.totals import Totals
from ..settings import Settings
from . import config, recordings

_NOTHING = RunSummary(0, 0, 0.0, [], {}, {}, steady_cost=0.0)
_ONE_RUN = ""  # the key of a lone cassette, so that two with different names are compared


@dataclass(frozen=True)
class _Side:
    runs: dict[str, RunSummary]
    runs_per_month: dict[str, float] = field(default_factory=dict)  # only a report has these


def run(arguments: Namespace) -> int:
    project = config.find()
    settings = project.settings
    baseline_path = project.root / settings.cassette_dir / baseline.FILE_NAME
    before = _side(arguments.before, baseline_path, settings)
    after = _side(arguments.after or str(baseline_path), baseline_path, settings)
    if (_ONE_RUN in before.runs) != (_ONE_RUN in after.runs):
        raise InputError("a single cassette can only be compared with another cassette")
    monthly = before.runs_per_month | after.runs_per_month
    results = []
    for test in sorted(before.runs | after.runs):
        result = _compared(test or arguments.after, before.runs.get(test), after.runs.get(test))
        result.runs_per_month = monthly.get(test, settings.budget.get("runs_per_month"))
        results.append(result)
    print(_rendered(results, arguments.format), end="")
    return 0


def _rendered(results: list[RunResult], format: str) -> str:
    moved = movers(results)
    verdict = f"{len(moved):,} of {counted(len(results), 'run')} changed"
    if format == "markdown":
        return markdown.render(results, verdict=verdict)
    lines = [f"{verdict}: {summary.change_line(Totals.of(results))}", *summary.mover_lines(moved, all_causes=True)]
    return "\n".join(lines) + "\n"


def _compared(test: str, before: RunSummary | None, after: RunSummary | None) -> RunResult:
    old, new = on_equal_terms(before or _NOTHING, after or _NOTHING)
    result = _result(test, old, new)
    if before is None:
        result.outcome = "new"
    elif after is None:
        result.outcome = "removed"
    else:
        result.causes = _causes(old, new)
        same_totals = (old.input_tokens, old.steady_cost) == (new.input_tokens, new.steady_cost)
        result.scopes = [
            replace(_compared(name, before.scopes.get(name), after.scopes.get(name)), kind=SCOPE)
            for name in before.scopes | after.scopes
        ]
        result.outcome = "same" if same_totals and not result.has_moved else "changed"
    return result


def _result(test: str, old: RunSummary, new: RunSummary) -> RunResult:
    return RunResult(
        test,
        input_tokens=new.input_tokens,
        output_tokens=new.output_tokens,
        cost=new.cost,
        cold_cost=new.cost,
        steady_cost=new.steady_cost,
        unpriced_models=[model for model, rates in new.rates.items() if rates is None and new.cost is None],
        baseline=old,
        figures=new,
    )


def _causes(old: RunSummary, new: RunSummary) -> list[causes.Cause]:
    found = causes.causes(old, new)
    if len(old.steps) != len(new.steps):
        what = f"{len(old.steps)} -> {counted(len(new.steps), 'step')}; {causes.step_changes(old, new)}"
        found.append(causes.Cause(what, None, None))
    return found


def _side(name: str, baseline_path: Path, settings: Settings) -> _Side:
    path = Path(name)
    if path.is_dir():
        return _Side(_in_folder(path, settings))
    if not path.exists() and path != baseline_path:
        return _Side(_at_revision(name, baseline_path))
    with files.naming(path):
        data = files.read_data(path)
        if isinstance(data, dict) and "agentcost_baseline" in data:
            return _Side(baseline.from_data(data))
        if isinstance(data, dict) and "runs" in data:
            return _in_report(json_report.results_in(data))
        recording = cassette.from_data(data)
    return _Side({_ONE_RUN: recordings.describe(name, recording, settings).summary()})


def _in_folder(folder: Path, settings: Settings) -> dict[str, RunSummary]:
    runs = {}
    for path in recordings.files_in(folder):
        if recording := recordings.load_found(path):
            name = path.relative_to(folder).as_posix()
            runs[name] = recordings.describe(name, recording, settings).summary()
    return runs


def _in_report(results: list[RunResult]) -> _Side:
    return _Side(
        runs={result.id: result.summary() for result in results},
        runs_per_month={result.id: result.runs_per_month for result in results if result.runs_per_month},
    )


def _at_revision(revision: str, path: Path) -> dict[str, RunSummary]:
    folder = next(parent for parent in path.parents if parent.is_dir())

    def git(*arguments: str) -> subprocess.CompletedProcess[bytes]:
        with files.naming("git"):
            return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)

    commit = git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if commit.returncode:
        raise InputError(f"{revision}: neither a file nor a git revision")
    shown = git("cat-file", "blob", f"{commit.stdout.decode().strip()}:./{path.relative_to(folder).as_posix()}")
    with files.naming(f"{path.name} at {revision}"):
        return {} if shown.returncode else baseline.from_data(files.parse_data(shown.stdout))
