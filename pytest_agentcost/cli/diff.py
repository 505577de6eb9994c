"""agentcost diff"""

from argparse import Namespace
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..cassette import files
from ..cassette import format as cassette
from ..cassette.format import Cassette
from ..cassette.secrets import masking
from ..core.errors import InputError
from ..core.formatting import counted, plain
from ..gate import baseline, causes, renames
from ..gate.attribution import Attribution
from ..gate.summary import RunSummary, on_equal_terms, shared_hit_rate
from ..measure.edits import Side
from ..reports import json_report, markdown, summary
from ..reports.monthly import Traffic
from ..reports.result import SCOPE, RunResult, movers
from ..reports.totals import Totals
from ..settings import Settings
from . import config, recordings, versions
from .versions import Version

_NOTHING = RunSummary(0, 0, 0.0, [], {}, {}, steady_cost=0.0)
_ONE_RUN = ""  # the key of a lone cassette, so that two with different names are compared
_UNACCEPTED = "these are the figures of its two cassettes; its baseline entry has not changed"


@dataclass(frozen=True)
class _Side:
    runs: dict[str, RunSummary]
    runs_per_month: dict[str, float] = field(default_factory=dict)  # only a report has these
    recordings: dict[str, Cassette] = field(default_factory=dict)  # by the same keys, where they are at hand
    reported: dict[str, RunResult] = field(default_factory=dict)
    version: Version | None = None  # where it is the project's own baseline

    def renamed(self, formers: dict[str, str]) -> "_Side":
        keys = {old: new for new, old in formers.items()}
        return replace(
            self,
            runs={keys.get(key, key): each for key, each in self.runs.items()},
            runs_per_month={keys.get(key, key): each for key, each in self.runs_per_month.items()},
            recordings={keys.get(key, key): each for key, each in self.recordings.items()},
        )


def run(arguments: Namespace) -> int:
    project = config.find()
    settings = project.settings
    baseline_path = project.root / settings.cassette_dir / baseline.FILE_NAME
    names = arguments.before, arguments.after or str(baseline_path)
    before, after = (_side(name, baseline_path, settings) for name in names)
    if (_ONE_RUN in before.runs) != (_ONE_RUN in after.runs):
        raise InputError("a single cassette can only be compared with another cassette")
    if before.version and after.version:
        then, now = versions.changed_cassettes(before.version, after.version)
        before, after = replace(before, recordings=then), replace(after, recordings=now)
    formers = renames.former_keys(before.runs, after.runs)
    before = before.renamed(formers)
    unaccepted = _use_recordings(before, after, settings) if before.version and after.version else set()
    monthly = before.runs_per_month | after.runs_per_month
    results = []
    for test in sorted(before.runs | after.runs):
        result = _compared(test or arguments.after, before.runs.get(test), after.runs.get(test))
        if result.outcome == "changed":
            result.causes = _edits(test, before, after, settings) or result.causes
        if not arguments.text:
            result.causes = [cause._replace(lines=()) for cause in result.causes]
        result.runs_per_month = monthly.get(test, settings.budget.get("runs_per_month"))
        result.notes = [f"renamed from {formers[test]}"] if test in formers and result.has_moved else []
        result.notes += [_UNACCEPTED] * (test in unaccepted)
        results.append(result)
    print(_rendered(results, arguments.format, len(formers), with_text=arguments.text), end="")
    return 0


def _use_recordings(before: _Side, after: _Side, settings: Settings) -> set[str]:
    """Recording again leaves an entry as it was, so such tests take the figures of their two cassettes."""
    used = set()
    for test in before.recordings.keys() & after.recordings.keys():
        if before.runs.get(test) == after.runs.get(test):
            old, new = (
                recordings.describe(test, side.recordings[test], settings).summary() for side in (before, after)
            )
            if _compared(test, old, new).has_moved:
                before.runs[test], after.runs[test] = old, new
                used.add(test)
    return used


def _rendered(results: list[RunResult], format: str, renamed: int, *, with_text: bool) -> str:
    moved = movers(results)
    verdict = f"{len(moved):,} of {counted(len(results), 'run')} changed" + f", {renamed:,} renamed" * bool(renamed)
    if unaccepted := sum(_UNACCEPTED in result.notes for result in results):
        verdict += f", {unaccepted:,} compared by cassettes"
    if format == "markdown":
        return markdown.render(results, verdict=verdict)
    lines = [f"{verdict}: {summary.change_line(Totals.of(results))}"]
    traffic = Traffic(results)
    for result in moved:
        lines += summary.mover_lines([result], traffic, all_causes=True)
        lines += [f"    note: {plain(note)}" for note in result.notes]
        lines += [f"      {line}" for line in _changed_text(result)] if with_text else []
    return "\n".join(lines) + "\n"


def _changed_text(result: RunResult) -> list[str]:
    lines = [line for cause in result.causes if cause.lines for line in (f"{cause.what}:", *cause.lines)]
    is_unseen = result.outcome == "changed" and not lines
    return (
        ["no text to show: that takes two recordings, or a report of the run"] if is_unseen else list(map(plain, lines))
    )


def _edits(test: str, before: _Side, after: _Side, settings: Settings) -> list[causes.Cause]:
    """From the requests themselves, where both sides have them."""
    old, new = on_equal_terms(before.runs[test], after.runs[test])
    reported = after.reported.get(test)
    if reported and reported.baseline and reported.baseline.input_tokens == old.input_tokens:
        return reported.causes
    if test not in before.recordings or test not in after.recordings:
        return []
    then, now = (recordings.run_of(side.recordings[test], settings) for side in (before, after))
    if now.input_tokens != new.input_tokens or len(then.steps) != len(old.steps):  # accepted with no recording
        return []
    rate = shared_hit_rate(old.cache_hit_rate, new.cache_hit_rate)
    today, recorded = (Side(run, run.caching.steady(rate)) for run in (now, then))
    return Attribution(today, recorded, old, new).with_lines(masking(settings.redact))


def _compared(test: str, before: RunSummary | None, after: RunSummary | None) -> RunResult:
    old, new = on_equal_terms(before or _NOTHING, after or _NOTHING)
    result = _result(test, old, new)
    if before is None:
        result.outcome = "new"
    elif after is None:
        result.outcome = "removed"
    else:
        result.causes = causes.causes(old, new)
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


def _side(name: str, baseline_path: Path, settings: Settings) -> _Side:
    path = Path(name)
    if path.is_dir():
        return _of_recordings(_in_folder(path), settings)
    if not path.exists() and path != baseline_path:
        return _at_revision(name, baseline_path)
    with files.naming(path):
        data = files.read_data(path)
        if isinstance(data, dict) and "agentcost_baseline" in data:
            is_own = path.resolve() == baseline_path.resolve()
            return _Side(baseline.from_data(data), version=Version(baseline_path.parent) if is_own else None)
        if isinstance(data, dict) and "runs" in data:
            return _in_report(json_report.results_in(data))
        recording = cassette.from_data(data)
    return _Side({_ONE_RUN: recordings.describe(name, recording, settings).summary()}, recordings={_ONE_RUN: recording})


def _in_folder(folder: Path) -> dict[str, Cassette]:
    found = {path.relative_to(folder).as_posix(): recordings.load_found(path) for path in recordings.files_in(folder)}
    return {name: recording for name, recording in found.items() if recording}


def _of_recordings(found: dict[str, Cassette], settings: Settings) -> _Side:
    runs = {name: recordings.describe(name, recording, settings).summary() for name, recording in found.items()}
    return _Side(runs, recordings=found)


def _in_report(results: list[RunResult]) -> _Side:
    return _Side(
        runs={result.id: result.summary() for result in results},
        runs_per_month={result.id: result.runs_per_month for result in results if result.runs_per_month},
        reported={result.id: result for result in results},
    )


def _at_revision(revision: str, path: Path) -> _Side:
    version = versions.at(revision, path.parent)
    with files.naming(f"{path.name} at {revision}"):
        text = version.read(path.name)
        data = text and files.parse_data(text)
        return _Side(baseline.from_data(data) if data else {}, version=version)
