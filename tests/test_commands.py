"""agentcost show, estimate, diff, report and prune."""

import json
import os
import subprocess
import sys

import pytest
import yaml

from .harness import agentcost
from .team import accept, commit, move_by_hand

THREE = """
    @pytest.mark.token_budget
    @pytest.mark.parametrize("size", knob("sizes", [10, 900, 90]))
    def test_it(size):
        ask(prose(size, 1))
"""


def test_show_a_cassette(project):
    project.reports = True
    run = project.record(system_words=1500).passes().run
    given = "./cassettes/test_agent/test_it.yaml"
    (shown,) = agentcost("show", "--json", given).json["runs"]
    assert (shown["id"], shown["steps"], shown["cost"], shown["violations"]) == (given, run["steps"], run["cost"], [])
    printed = agentcost("show", given).out
    for phrase in (
        f"{run['input_tokens']:,} input tokens",
        "resend ratio",
        "last step",
        "result of `scrape`",
        "best placement",
        "halving it saves",
    ):
        assert phrase in printed


def test_show_a_folder_dearest_first_naming_what_it_cannot_read(project):
    project.write(THREE)
    project.record("--agentcost-report=cassettes/report.json").passes(3)
    assert agentcost("show", "cassettes").status == 0
    (project.path / "cassettes/broken.yaml").write_text("interactions: [")
    printed = agentcost("show", "--json", "cassettes", "nowhere.yaml")
    assert [run["id"].partition("[")[2] for run in printed.json["runs"]] == ["900].yaml", "90].yaml", "10].yaml"]
    assert printed.status == 1
    assert "broken.yaml: not valid YAML" in printed.err
    assert "nowhere.yaml: No such file" in printed.err


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_show_counts_its_progress_on_a_terminal(project):
    import pty
    import termios

    project.write(THREE)
    project.record().passes(3)
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run(
        [sys.executable, "-m", "pytest_agentcost", "show", "cassettes"],
        stdout=subprocess.DEVNULL,
        stderr=theirs,
        check=True,
    )
    assert b"0/3" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


def test_the_command_line_reads_the_projects_prices(project):
    project.record(model="house-model").passes()
    assert "no known price for house-model" in agentcost("show", project.cassette).out
    project.configure("agentcost_prices = house-model = input=1000000 output=0")
    (run,) = agentcost("show", "--json", project.cassette).json["runs"]
    assert run["cost"] == run["input_tokens"]


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [
        ("--prefix 10", "estimate needs --per-step, --steps"),
        ("--prefix 10 --per-step 1 --steps 0", "'0' is not a whole number from 1 to 10,000"),
        ("--prefix 10 --per-step 1 --steps 2 --input-rate nan", "is not a number"),
        ("--prefix 10 --per-step 1 --steps 2 --input-rate 3", "give both"),
        ("--prefix 10 --per-step 1 --steps 2 --model house-model", "no known price for house-model"),
    ],
)
def test_estimate_explains_mistakes(arguments, saying):
    printed = agentcost("estimate", *arguments.split())
    assert printed.status == 2
    assert saying in printed.err


@pytest.mark.parametrize("is_moved", [False, True])
def test_diff_compares_cassettes_that_were_recorded_again_and_not_accepted(project, git, is_moved):
    project.record().passes()
    commit(git)
    if is_moved:
        move_by_hand(project)
    project.record(adjective="very " * 400 + "wordy").fails()
    for sides in (["HEAD"], ["HEAD~1"], ["HEAD~1", "HEAD"]):
        printed = agentcost("diff", "--text", *sides).out
        for phrase in ("1 of 1 run changed", "(system prompt) grew", "very wordy", "baseline entry has not changed"):
            assert phrase in printed
        assert "1 compared by cassettes" in agentcost("diff", "--markdown", *sides).out
        if sides == ["HEAD"]:
            commit(git)
    assert "0 of 1 run changed: no change" in agentcost("diff").out


def test_diff_pairs_tests_that_moved(project, git):
    accept(project, {"a.py::one": 1000, "a.py::two": 2000, "a.py::old": 700})
    commit(git)
    accept(project, {"b.py::one": 3000, "b.py::two": 2000}, remove=["a.py::one", "a.py::two", "a.py::old"])
    printed = agentcost("diff").out
    for phrase in ("2 of 3 runs changed, 2 renamed", "`scrape` grew", "renamed from a.py::one", "removed  a.py::old"):
        assert phrase in printed


def test_diff_two_cassettes_or_two_reports(project):
    project.record("--agentcost-report=before.json").passes()
    (project.path / "old.yaml").write_bytes(project.cassette.read_bytes())
    project.record("--agentcost-report=after.json", page_words=3000, extra_tools=10).fails()
    for sides in (("old.yaml", project.cassette), ("before.json", "after.json")):
        printed = agentcost("diff", *sides).out
        assert printed.index("result of `scrape`") < printed.index("tool definitions")
    assert "3 steps" in agentcost("diff", "--markdown", "before.json", "after.json").out
    assert "only be compared with another cassette" in agentcost("diff", "old.yaml", "after.json").err


def test_report_merges_shards(project):
    project.reports = True
    project.write(THREE)
    project.record().passes(3)
    whole = project.run().runs
    project.run("-k", "900", "--agentcost-report=one.json").passes()
    project.run("-k", "not 900", "--agentcost-report=two.json").passes(2)
    printed = agentcost(
        "report", "one.json", "two.json", "one.json", "-o", "all.json", "-o", "out/all.md", "-o", "out/all.html"
    )
    assert "3 metered tests" in printed.out
    assert json.loads((project.path / "all.json").read_text())["runs"] == whole
    assert "passed" in (project.path / "out/all.md").read_text()
    (project.path / "two.json").write_text('{"schema": 1, "runs": [{"id": "x", "cost": "dear"}]}')
    assert "two.json: the file is damaged" in agentcost("report", "one.json", "two.json").err


@pytest.mark.slow
def test_prune_deletes_only_what_is_gone_and_only_when_asked(project):
    one = "@pytest.mark.token_budget\ndef test_{}():\n    ask('hello')\n"
    project.write("".join(map(one.format, ["kept", "skipped", "deselected", "renamed"])))
    for name in ("test_removed", "test_optional"):
        project.write(one.format("it"), name)
    project.record().passes(6)
    (project.path / "cassettes/theirs.yaml").write_text("interactions: []")
    (project.path / "test_removed.py").unlink()
    project.write("pytest.importorskip('not_installed')\n" + one.format("it"), "test_optional")
    project.write(one.format("kept") + "@pytest.mark.skip\n" + one.format("skipped") + one.format("deselected"))
    project.configure("addopts = -k 'not deselected'")
    before = project.files()

    listed = agentcost("prune")
    assert sorted(line.split()[1] for line in listed.out.splitlines()[:4]) == [
        "cassettes/test_agent/test_renamed.yaml",
        "cassettes/test_removed/test_it.yaml",
        "test_agent.py::test_renamed",
        "test_removed.py::test_it",
    ]
    assert "not checked, as pytest skipped or did not collect it: test_optional.py" in listed.out
    project.write("import not_installed", "test_broken")
    assert agentcost("prune", "--delete").status == 2
    assert project.files() == before

    (project.path / "test_broken.py").unlink()
    assert agentcost("prune", "--delete").status == 0
    assert len(project.files()) == len(before) - 2
    assert len(yaml.safe_load(project.baseline.read_text())["tests"]) == 4
