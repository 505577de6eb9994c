"""The same verdicts beside xdist, reruns, xfail, unittest, subtests, async tests and random order."""

import shutil
from xml.etree import ElementTree

import pytest
import yaml

MANY = """
    @pytest.mark.token_budget
    @pytest.mark.parametrize("topic", "abcdef")
    def test_it(topic):
        assert f"'{topic}'" in research(topic)
"""


def figures(result):
    return [{name: value for name, value in run.items() if name != "recorded_at"} for run in result.runs]


@pytest.mark.slow
def test_xdist_and_random_order_change_nothing(project):
    project.reports = True
    project.plugins = ("xdist", "randomly")
    project.write(MANY)
    project.record("-n2", subprocess=True).passes(6)
    from_workers = project.baseline.read_bytes()
    fat = {"page_words": 3000, "fat_for": "c"}
    serial = project.run("-pno:randomly", **fat).ended(passed=5, failed=1)
    assert figures(project.run("-n2", subprocess=True, **fat).ended(passed=5, failed=1)) == figures(serial)
    project.baseline.unlink()
    project.run("--agentcost-update", "-p", "randomly", "--randomly-seed=7").passes(6)
    assert project.baseline.read_bytes() == from_workers


def test_a_rerun_counts_once_and_cannot_launder_a_regression(project):
    project.plugins = ("rerunfailures",)
    project.record().passes()
    project.baseline.unlink()
    result = project.record("--reruns=1", "--junitxml=junit.xml", page_words=3000).ended(failed=1, rerun=1)
    assert (result.run["outcome"], len(result.run["steps"])) == ("failed", 3)
    last = ElementTree.parse(project.path / "junit.xml").findall(".//testcase")[-1]
    properties = [(item.get("name"), item.get("value")) for item in last.iter("property")]
    assert properties.count(("agentcost.input_tokens", str(result.run["input_tokens"]))) == 1
    assert ("agentcost.violations", "max_drift") in properties


def test_xfail_sees_a_broken_limit(project):
    project.record().passes()
    project.write("@pytest.mark.xfail(strict=True)\n@pytest.mark.token_budget\ndef test_it():\n    research()")
    assert project.run(page_words=3000).ended(xfailed=1).run["outcome"] == "xfailed"


def test_unittest_classes(project):
    project.write("""
        import unittest

        @pytest.mark.token_budget
        class TestAgent(unittest.TestCase):
            def setUp(self):
                self.greeting = ask("hello")

            def test_it(self):
                self.assertIn(knob("expected", "Paris"), research())
                if knob("more"):
                    ask("more")
    """)
    project.record(expected="Rome").fails("AssertionError")
    assert not project.cassette.parent.exists()
    project.record().passes()
    assert list(yaml.safe_load(project.baseline.read_text())["tests"]) == ["test_agent.py::TestAgent::test_it"]
    project.run().passes()
    project.run(page_words=3000).fails("result of `scrape`")
    project.run(more=True).fails("extra model call")


@pytest.mark.skipif(int(pytest.__version__[0]) < 9, reason="subtests came with pytest 9")
def test_a_failed_subtest_keeps_its_recording_out(project):
    project.write(
        "@pytest.mark.token_budget\ndef test_it(subtests):\n    with subtests.test():\n        assert 'Rome' in research()"
    )
    assert project.record().status == 1
    assert not project.cassette.exists()


def test_async_tests_and_fixtures(project):
    project.plugins = ("asyncio",)
    project.configure("asyncio_mode = auto\nasyncio_default_fixture_loop_scope = function")
    project.write("""
        @pytest.fixture
        async def first():
            return await research_async("first?")

        @pytest.mark.token_budget
        async def test_it(first):
            assert "first" in first and "second" in await research_async("second?")
    """)
    assert len(project.record().passes().run["steps"]) == 6
    project.run(page_words=3000).fails("result of `scrape`")


def test_unmarked_tests_are_not_touched(project):
    project.write(
        "@pytest.mark.token_budget\ndef test_it():\n    research()\n\ndef test_plain():\n    ask('really sent')"
    )
    assert len(project.record().passes(2).runs) == 1
    project.provider.requests.clear()
    project.run(online=True).passes(2)
    assert len(project.provider.requests) == 1


@pytest.mark.parametrize("suffix", ["yaml", "json"])
def test_a_vcrpy_cassette_replays_where_it_lies_and_is_never_rewritten(project, suffix):
    theirs = project.path / f"suite/cassettes/test_old/test_it.{suffix}"
    project.write(
        f"import vcr\ndef test_it():\n    with vcr.use_cassette({str(theirs)!r}, serializer={suffix!r}):\n        research()",
        "suite/test_old",
    )
    project.provider.encoding = "gzip" if suffix == "yaml" else None
    project.run("suite", online=True).passes()
    before = theirs.read_bytes()
    project.write("@pytest.mark.token_budget\ndef test_it():\n    assert 'Paris' in research()", "suite/test_old")
    assert project.run("suite").passes().run["input_tokens"] == sum(bill.input for bill in project.provider.bills)
    project.run("suite", "--record-missing-cassettes").passes()
    project.run("suite", page_words=3000).fails("result of `scrape`")
    assert len(project.provider.requests) == 3

    # At our own default path too, a new recording goes beside it.
    project.cassette.parent.mkdir(parents=True)
    shutil.copy(theirs, project.cassette)
    project.record("test_agent.py", page_words=3000).fails("result of `scrape`")
    assert (theirs.read_bytes(), project.cassette.read_bytes()) == (before, before)
    assert not project.run("test_agent.py", page_words=3000).fails().run["estimated"]


@pytest.mark.slow
def test_a_suite_that_itself_uses_pytester(project):
    """Each in-process run imports the plugin afresh, but not the C extensions under it."""
    project.budget(
        "",
        "import httpx2\nhttpx2.post(os.environ['SERVER'] + '/v1/responses', json={'model': 'gpt-4.1', 'input': 'Hello'})",
    )
    inner = (project.path / "test_agent.py").read_text().replace("from agent import *", "")
    (project.path / "test_agent.py").write_text(
        f"def test_outer(pytester):\n    pytester.makepyfile({inner!r})\n"
        f"    for flags in (['--record-cassettes'], [], []):\n        pytester.runpytest_inprocess(*{project.arguments()}, *flags).assert_outcomes(passed=1)"
    )
    assert project.run("-p", "pytester", subprocess=True, online=True).status == 0
