"""Findings and the status of a run, with workers."""

import pytest

from ..test_findings import check_one_finding
from ..test_run_status import FIRST, LAST, REPORTS, reports


def test_one_edit_is_one_finding(project, monkeypatch):
    check_one_finding(project, monkeypatch, "-n2")


@pytest.mark.parametrize(
    ("body", "arguments", "saying"),
    [
        ("os._exit(1)", [], "a worker crashed while running"),
        ("(", [], "could not collect test_other.py"),
        ("raise KeyboardInterrupt", [], "did not run"),
        ("assert False", ["-x"], "did not run"),
    ],
)
def test_a_run_that_did_not_reach_every_test(project, body, arguments, saying):
    project.write(FIRST)
    project.record().passes()
    project.write(f"def test_b():\n    {body}\n{LAST}", "test_other")
    project.plugins = ("xdist",)
    project.run(*REPORTS, "-n1", *arguments, subprocess=True)
    reports(project, "incomplete", saying)
