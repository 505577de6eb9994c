"""agentcost report"""

from argparse import Namespace
from pathlib import Path

from ..cassette import files
from ..reports import json_report, output, suite, summary
from ..reports.result import SUITE, RunResult
from . import config


def run(arguments: Namespace) -> int:
    for path in arguments.output:
        output.check_path(path)
    results = _merged(arguments.reports)
    limit = config.find().settings.max_suite_drift
    failed = {result.id for result in results if result.has_failed and result.kind != SUITE}
    with files.naming(", ".join(map(str, arguments.reports))):
        results = suite.judged(results, limit)
        lines = summary.terminal(results, verbose=False)
        rendered = {path: output.render(path, results) for path in arguments.output}
    for path, content in rendered.items():
        output.save(path, content)
    print("\n".join(lines))
    return int(any(result.has_failed and result.id not in failed for result in results))


def _merged(reports: list[Path]) -> list[RunResult]:
    """A test in two shards counts once, and a failure is never hidden by a pass."""
    merged: dict[str, RunResult] = {}
    for path in reports:
        with files.naming(path):
            results = json_report.results_in(files.read_data(path))
        for result in results:
            if result.id not in merged or not merged[result.id].has_failed:
                merged[result.id] = result
    return [merged[test] for test in sorted(merged)]
