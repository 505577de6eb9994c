"""No report says that all is well of a run that did not show it."""

import json

import pytest

from .harness import KEY, agentcost

REPORTS = [f"--agentcost-report=out.{suffix}" for suffix in ("json", "md", "html")]
METERED = "@pytest.mark.token_budget\ndef test_{}():\n    {}\n"
FIRST, LAST = METERED.format("a", "ask('hello')"), "def test_z():\n    pass\n"


def reports(project, status, *saying):
    """As written, and once merged."""
    agentcost("report", "out.json", "-o", "all.json", "-o", "all.md", "-o", "all.html")
    for name in ("out", "all"):
        data, text, page = ((project.path / f"{name}.{suffix}").read_text() for suffix in ("json", "md", "html"))
        assert json.loads(data)["status"] == status
        assert f'"status":"{status}"' in page
        assert ("Agent cost: passed" in text) == (status == "passed")
        for phrase in saying:
            assert phrase in text
            assert phrase in page


@pytest.fixture
def green(project):
    project.write(FIRST)
    project.record(*REPORTS).passes()
    return project


@pytest.mark.parametrize(
    ("body", "arguments", "saying"),
    [
        ("raise KeyboardInterrupt", [], "the run was interrupted: 2 of 3 tests did not run"),
        ("pytest.exit('enough', returncode=0)", [], "ended by pytest.exit"),
        ("assert False", ["-x"], "1 of 3 tests did not run"),
        ("(", [], "could not collect test_other.py"),
        ("(", ["--continue-on-collection-errors"], "could not collect test_other.py"),
    ],
)
def test_a_run_that_did_not_reach_every_test(green, body, arguments, saying):
    green.write(f"def test_b():\n    {body}\n{LAST}", "test_other")
    green.run(*REPORTS, *arguments).says(saying)
    reports(green, "incomplete", saying)
    assert agentcost("report", "out.json").status == 1


def test_a_stop_at_the_last_test_left_nothing_out(green):
    green.write(FIRST + "def test_b():\n    assert False")
    green.run(*REPORTS, "-x").ended(passed=1, failed=1)
    reports(green, "passed", "pytest failed 1 other test")


@pytest.mark.parametrize(
    "conftest",
    [
        "import not_installed",
        "def pytest_runtest_call():\n    import shutil; shutil.copy('out.json', 'meanwhile.json')",
    ],
    ids=["cannot start", "killed"],
)
def test_an_earlier_report_does_not_outlive_the_start_of_a_run(green, conftest):
    green.pytester.makeconftest(conftest)
    green.run(*REPORTS)
    if (meanwhile := green.path / "meanwhile.json").exists():
        meanwhile.replace(green.path / "out.json")
    assert "ended before it could write this report" in agentcost("report", "out.json").out


def test_bad_config_withdraws_a_report_and_collecting_does_not(green):
    green.run(*REPORTS, "--collect-only")
    reports(green, "passed", "passed, but nothing was compared", "there was no baseline")
    green.run(*REPORTS, "-o", "agentcost_max_drift=lots")
    reports(green, "incomplete")


def test_a_merge_that_fails_leaves_no_old_output(green):
    assert agentcost("report", "out.json", "lost.json", "-o", "out.md", "-o", "out.json").status != 0
    assert "could not be merged" in (green.path / "out.md").read_text()
    assert json.loads((green.path / "out.json").read_text())["runs"]


def test_no_metered_test(green):
    (green.path / "out.json").rename(green.path / "shard.json")
    green.write(LAST)
    green.run(*REPORTS).passes()
    reports(green, "empty", "no metered test ran")
    merged = agentcost("report", "shard.json", "out.json")
    assert (merged.status, "note: out.json: no metered test ran" in merged.out) == (0, True)


def test_no_cassette(project):
    assert "no change" not in project.run(*REPORTS).fails("nothing was compared").text
    reports(project, "failed", "nothing was compared", "there is no usable cassette")


def test_a_spent_ceiling(project):
    project.write(FIRST + METERED.format("b", "research()") + METERED.format("c", "ask('bye')"))
    project.record(*REPORTS, "--agentcost-max-spend=0.005")
    reports(project, "failed", "and the run is incomplete", "so 1 test did not run")


def test_an_error_of_the_run(green):
    green.pytester.makeconftest("""
        from pytest_agentcost.plugin.reporter import Remarks, Reporter
        def pytest_collection_finish(session):
            Reporter.send_remarks(session.config, Remarks(["a thread outlived its test"], [], [], [], {}, ""))
    """)
    assert green.run(*REPORTS).passes().status == 1
    reports(green, "failed", "the run had an error", "a thread outlived its test")


def test_a_test_that_stopped_early_is_no_saving(project):
    short = "def first_step(q):\n    talk = Conversation(q)\n    talk.endpoint(talk.client(False))(**talk.request())\n"
    project.write(
        short
        + METERED.format("a", "research('a') if not knob('short') else first_step('a')")
        + METERED.format("b", "research('b')")
    )
    project.record().passes(2)
    result = project.run(*REPORTS, short=True, fat_for="b", page_words=900).ended(failed=2)
    change = result.runs[1]["input_tokens"] - result.runs[1]["baseline"]["input_tokens"]
    reports(project, "failed", f"+{change:,} input tokens", "1 of 2 not compared", "it stopped after 1 of 3 steps")
    text = (project.path / "out.md").read_text()
    assert text.index("::test_b") < text.index("::test_a")


def test_a_tests_own_failure_gives_its_reason_without_a_secret(green, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", KEY)
    green.write(METERED.format("a", "ask('hello'); raise ValueError('refused ' + os.environ['SHOP_API_KEY'])"))
    green.run(*REPORTS).fails("its own error: ValueError: refused")
    reports(green, "failed", "ValueError: refused", "nothing was compared")
    assert not any(KEY in path.read_text() for path in green.path.glob("out.*"))
