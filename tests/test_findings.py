"""One edit that fails many tests is told once, and nothing else is hidden with it."""

import re
import shlex
from xml.etree import ElementTree

import pytest

from pytest_agentcost.gate.causes import Cause
from pytest_agentcost.reports.findings import findings

from .results import grown

SHARED = "@pytest.mark.token_budget\n@pytest.mark.parametrize('q', ['a b', 'é', \"'\", '$x'])\ndef test_many(q):\n    research(q)\n"
OWN = "@pytest.mark.token_budget\ndef test_own():\n    research()\n    assert not knob('broken'), 'wrong answer'\n"
EDIT, OTHER = Cause("longer, in step 2", 500, 0.01, edit="longer"), Cause("a clock", 400, 0.008)


def sections(result):
    return re.findall(r"^_+ (test_\w+).* _+$", result.text, re.MULTILINE)


def test_one_edit_is_one_finding_and_pytest_still_counts_every_failure(project, monkeypatch):
    check_one_finding(project, monkeypatch)


def check_one_finding(project, monkeypatch, *arguments):
    project.write(SHARED + OWN)
    project.record().passes(5)
    monkeypatch.setenv("CI", "true")  # where the short summary has whole messages
    project.plugins = ("xdist",)
    result = project.run(*arguments, "--junitxml=out.xml", subprocess=bool(arguments), system_words=900, broken=True)
    total = sum(run["causes"][0]["tokens"] for run in result.runs if "many" in run["id"])
    result.ended(failed=5).says("one change fails 4 tests: ", f"in all: +{total:,} tokens, +$", "3 more like it")
    assert result.status == 1
    assert sorted(sections(result)) == ["test_many", "test_own"]
    assert result.text.count("\nFAILED test_agent.py::") == 5
    assert result.text.count("cache w / r") == 2
    failures = [each.text for each in ElementTree.parse(project.path / "out.xml").iter("failure")]
    assert sum("cache w / r" in text for text in failures) == 4


def test_the_command_accepts_the_finding_alone_from_where_pytest_was_started(project, monkeypatch):
    project.write(SHARED + OWN, "deep/test_deep")
    (project.path / "test_agent.py").unlink()
    project.record().passes(5)
    monkeypatch.chdir(project.path / "deep")
    result = project.run("-v", system_words=900, broken=True).ended(failed=5)
    assert len(sections(result)) == 5
    _, *arguments = shlex.split(re.search("Accept it: (.*)", result.text)[1])
    project.run(*arguments, system_words=900).passes(4)
    project.run(system_words=900).ended(passed=4, failed=1)


def test_one_change_beyond_replay_is_one_finding_and_no_claim_of_no_change(project):
    project.write(SHARED)
    project.record().passes(4)
    result = project.run(extra={"thinking": {"type": "adaptive"}}).ended(failed=4)
    result.says(
        "one change fails 4 tests", "the change in 4 tests is unknown", "--record-changed-cassettes test_agent.py\n"
    )
    assert sections(result) == ["test_many"]
    assert "no change" not in result.text


def test_a_failure_with_more_to_say_is_no_repeat():
    (finding,) = findings(
        [
            grown("t.py::first", EDIT._replace(cost=0.03)),
            grown("t.py::same", EDIT._replace(what="longer, in step 3")),
            grown("t.py::second_edit", EDIT, OTHER),
            grown("t.py::ceiling", EDIT, limits=("max_cost", "max_drift")),
            grown("t.py::passes", EDIT, limits=()),
            grown("t.py::unfinished", EDIT, limits=("must_finish",)),
            grown("t.py::refused", EDIT, limits=("network", "max_drift")),
            grown("t.py::asserted", EDIT, error="assert 1 == 2"),
            grown("t.py::alone", OTHER),
        ]
    )
    assert [result.id for result in finding.repeats()] == ["t.py::same"]
    assert (finding.extent, finding.worth) == ("fails 4 tests and moves 1 more", "+2,500 tokens, +$0.0700")
    assert "change max_cost in 1 test" in finding.advice[0]


@pytest.mark.parametrize(
    ("ids", "mode", "command"),
    [
        (
            ["-a.py::x[$(y)]", "a.py::x[\n]"],
            "replay",
            "Accept it: pytest --agentcost-update './-a.py::x[$(y)]' a.py::x",
        ),
        ([f"a.py::x{n}" for n in range(9)], "replay", "Accept it: pytest --agentcost-update a.py"),
        (
            [f"a.py::x[{n}]" for n in range(9)],
            "live",
            "Accept it: pytest --record-cassettes --agentcost-update a.py::x",
        ),
        (
            [f"b.py::x{n}" for n in range(20)],
            "replay",
            "Accept it (this takes in the other tests too): pytest --agentcost-update",
        ),
    ],
)
def test_a_findings_command(ids, mode, command):
    others = [grown("a.py::unchanged", limits=()), grown("b.py::other", OTHER)]
    (finding,) = findings([*(grown(id, EDIT, mode=mode) for id in ids), *others])
    assert list(map(str, finding.commands)) == [command]
