"""agentcost report"""

from argparse import Namespace
from pathlib import Path

from ..cassette import files
from ..core.errors import InputError
from ..core.formatting import plain
from ..reports import json_report, output, suite, summary
from ..reports.result import SUITE, RunResult
from ..reports.status import INCOMPLETE, NOTE, Problem
from . import config


def run(arguments: Namespace) -> int:
    for path in arguments.output:
        output.check_path(path)
    try:
        return _report(arguments.reports, arguments.output)
    except InputError as error:
        inputs = {path.resolve() for path in arguments.reports}
        outputs = [path for path in arguments.output if path.resolve() not in inputs]
        output.withdraw(outputs, Problem(INCOMPLETE, f"the reports could not be merged: {error}"))
        raise


def _report(reports: list[Path], outputs: list[Path]) -> int:
    results, problems = _merged(reports)
    limit = config.find().settings.max_suite_drift
    failed = {result.id for result in results if result.has_failed and result.kind != SUITE}
    with files.naming(", ".join(map(str, reports))):
        results = suite.judged(results, limit)
        lines = [*summary.terminal(results, verbose=False), *map(plain, problems)]
        rendered = {path: output.render(path, results, problems) for path in outputs}
    for path, content in rendered.items():
        output.save(path, content)
    print("\n".join(lines))
    is_incomplete = any(problem.kind == INCOMPLETE for problem in problems)  # so the suite cannot be judged
    return int(is_incomplete or any(result.has_failed and result.id not in failed for result in results))


def _merged(reports: list[Path]) -> tuple[list[RunResult], list[Problem]]:
    """A test in two shards counts once, and a failure is never hidden by a pass."""
    merged: dict[str, RunResult] = {}
    problems: list[Problem] = []
    for path in reports:
        with files.naming(path):
            data = files.read_data(path)
            results, found = json_report.results_in(data), json_report.problems_in(data)
        if not (results or found):
            found = [Problem(NOTE, "no metered test ran")]
        problems += [Problem(kind, f"{path}: {message}" if len(reports) > 1 else message) for kind, message in found]
        for result in results:
            if result.id not in merged or not merged[result.id].has_failed:
                merged[result.id] = result
    return [merged[test] for test in sorted(merged)], list(dict.fromkeys(problems))
