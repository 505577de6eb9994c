"""Class, module and session fixtures have recordings of their own."""

import pytest
import yaml

from .harness import IMPORTS, agentcost
from .standin import Answer, loop

CONFTEST = """
@pytest.fixture(scope="session")
def summary():
    text = research("summarise")
    yield text
    if knob("farewell", True):
        ask("goodbye")
"""
TESTS = """
    @pytest.mark.parametrize("n", range(2))
    def test_it(summary, agent_run, n):
        ask(f"{n} {summary}")
        assert len(agent_run.steps) == 1
"""
SETUP, TEARDOWN = "conftest.py::summary (fixture)", "conftest.py::summary (fixture teardown)"


@pytest.fixture
def shared(project):
    project.pytester.makeconftest(IMPORTS + CONFTEST)
    project.write(TESTS)
    return project


def steps_by_id(result):
    return {run["id"]: len(run["steps"]) for run in result.runs}


def test_it_is_recorded_once_and_replayed_for_whichever_test_comes_first(shared):
    lines = {SETUP: 3, TEARDOWN: 1, "test_agent.py::test_it[0]": 1, "test_agent.py::test_it[1]": 1}
    assert steps_by_id(shared.record().passes(2)) == lines
    assert yaml.safe_load(shared.baseline.read_bytes())["tests"].keys() == lines.keys()
    assert len(shared.provider.bills) == 6
    shared.provider.requests.clear()
    shared.run(online=True).passes(2).says("2 metered tests and 2 fixtures, 6 steps", f"{SETUP}: 3 steps")
    shared.run("-k", "1").passes()
    shared.run("--record-missing-cassettes").passes(2)
    assert not shared.provider.requests


def test_its_drift_is_one_failure_and_no_tests(shared):
    shared.record().passes(2)
    result = shared.run("--junitxml=r.xml", page_words=1200).ended(passed=2, failed=1)
    assert result.says(f"FAILED {SETUP} - ", "input grew", "result of `scrape`").status == 1
    assert (shared.path / "r.xml").read_text().count("<failure") == 1
    shared.run("--agentcost-update", "-k", "0", page_words=1200).passes()
    assert shared.run(page_words=1200).passes(2).status == 0


@pytest.mark.slow
def test_workers_share_one_recording(shared):
    shared.plugins = ("xdist",)
    script, numbers = loop(), iter(range(99))
    shared.provider.script = lambda ask: script(ask) if ask.turn < 2 and ask.tools else Answer(f"{next(numbers)}")
    shared.record("-n2", subprocess=True).passes(2)
    assert len(shared.provider.bills) == 6
    result = shared.run("-n2", subprocess=True, page_words=1200).ended(passed=2, failed=1)
    assert not any(run["estimated"] for run in result.runs if run["kind"] == "test")


def test_a_call_that_it_has_no_recording_of_is_refused(shared):
    shared.record(farewell=False).passes(2)
    shared.provider.requests.clear()
    shared.run(online=True).ended(passed=2, errors=1).says(
        "teardown of the session-scoped fixture `summary` calls", "Record it: pytest --record"
    )
    assert not shared.provider.requests


def test_an_unmetered_test_may_come_first(shared):
    shared.write("def test_plain(summary):\n    assert 'Paris' in summary", name="test_0")
    shared.record().passes(3)
    assert steps_by_id(shared.run().passes(3))[SETUP] == 3
    shared.write(
        "@pytest.mark.token_budget(max_steps=0)\ndef test_late(request):\n    request.getfixturevalue('summary')"
    )
    assert steps_by_id(shared.run().passes(2))[SETUP] == 3


@pytest.mark.slow
def test_each_module_class_and_parameter_has_its_own(project):
    project.pytester.makeconftest(f"""{IMPORTS}
@pytest.fixture(scope="session", params=["small", "large"])
def size(request):
    return request.param

@pytest.fixture(scope="module")
def greeting(request, size):
    return ask(f"{{request.module.__name__}} {{size}}")
""")
    (project.path / "test_agent.py").unlink()
    for name in ("test_a", "test_b"):
        source = """
            pytestmark = pytest.mark.token_budget(max_steps=0)

            class TestIt:
                @pytest.fixture(scope="class")
                @classmethod
                def own(cls):
                    return ask("own")

                def test_it(self, greeting, size, request):
                    assert f"{__name__} {size}" in greeting and "own" in request.getfixturevalue("own")
        """
        project.write(source, name=name)
    project.record().passes(4)
    assert len(project.provider.bills) == 6
    assert "conftest.py::greeting[large] (fixture for test_b.py)" in steps_by_id(project.run().passes(4))
    project.run("-k", "test_b and large").passes()
    assert "nothing to prune" in agentcost("prune").out
    (project.path / "test_b.py").unlink()
    assert agentcost("prune").out.count("/fixtures/") == 3


def test_values_that_tests_give_it_and_modules_that_import_it_are_told_apart(project):
    project.write(
        "@pytest.fixture(scope='session')\ndef brief(request):\n    return ask(str(request.param))", name="lib"
    )
    for name in ("test_agent", "test_other"):
        source = """
            from lib import brief
            pytestmark = pytest.mark.token_budget(max_steps=0)

            @pytest.mark.parametrize("brief", [{"topic": __name__}], indirect=True)
            def test_one(brief):
                assert __name__ in brief

            @pytest.mark.parametrize("brief", [{"topic": "shared"}], indirect=True)
            def test_two(brief):
                assert "shared" in brief
        """
        project.write(source, name=name)
    project.record().passes(4)
    project.run().passes(4).says("4 fixtures")


def test_set_up_class_has_its_own_name(project):
    project.write("""
        import unittest

        @pytest.mark.token_budget(max_steps=0)
        class TestIt(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                ask("hello")

            def test_it(self):
                pass
    """)
    project.record().passes().says("test_agent.py::TestIt::setUpClass (fixture): 1 step")
    project.run().passes()


def test_its_old_recording_stays_if_no_test_passes_with_the_new_one(shared):
    shared.write(TESTS + "        assert 'Paris' in summary")
    shared.record().passes(2)
    before = shared.files()
    shared.provider.script = lambda ask: Answer("Lyon.")
    assert shared.record("--agentcost-update").says(f"{SETUP} keeps its old recording").status == 1
    assert {name: text for name, text in shared.files().items() if ".aside" not in name} == before


def test_last_failed_runs_a_test_that_needs_it(shared):
    shared.write("def test_plain():\n    assert not knob('broken')", name="test_0")
    shared.record().passes(3)
    shared.run("-p", "cacheprovider", page_words=1200, broken=True).ended(passed=2, failed=2)
    shared.run("-p", "cacheprovider", "--lf", page_words=1200).says(f"FAILED {SETUP}")


def test_one_that_calls_no_provider_is_left_alone(project):
    project.provider.pages["/start"] = 200, {}, b"started"
    project.write("""
        @pytest.fixture(scope="session")
        def database():
            import requests
            requests.post(os.environ["SERVER"] + "/start")

        @pytest.mark.token_budget
        def test_it(database):
            ask("hello")
    """)
    project.record().passes()
    assert sorted(project.files()) == ["cassettes/baseline.yaml", "cassettes/test_agent/test_it.yaml"]
    project.provider.requests.clear()
    project.run(online=True).passes()
    assert [path for path, _ in project.provider.requests] == ["/start"]


def test_what_it_keeps_at_the_provider_is_really_made_for_a_test_that_is_recorded(project):
    project.provider.pages = dict.fromkeys(["/v1/files", "/v1/files/1"], (200, {}, b"{}"))
    project.write("""
        @pytest.fixture(scope="module")
        def upload():
            import requests
            requests.post(os.environ["SERVER"] + "/v1/files")
            ask("read it")
            yield
            openai.OpenAI().files.delete("1")

        @pytest.mark.token_budget
        @pytest.mark.parametrize("n", range(knob("cases", 1)))
        def test_it(upload, n):
            ask(f"{n}")
    """)
    project.record().passes()
    project.run().passes()
    project.provider.requests.clear()
    project.run("--record-missing-cassettes").passes()
    project.run(online=True).passes()
    assert not project.provider.requests
    project.run("--record-missing-cassettes", cases=2).passes(2)
    assert [path for path, _ in project.provider.requests] == ["/v1/files", *["/v1/messages"] * 2, "/v1/files/1"]
