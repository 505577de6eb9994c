"""Opting out, tests that expect no call, cases that move, repeated turns, and event loops."""

import json

import pytest

from .standin import loop

MARKED = """
    pytestmark = pytest.mark.{module}

    @pytest.mark.{nearer}
    class TestIt:
        def test_it(self):
            pass

    def test_other():
        pass
"""


@pytest.mark.parametrize(
    ("module", "nearer", "metered"),
    [("token_budget", "no_token_budget", "test_other"), ("no_token_budget", "token_budget", "TestIt::test_it")],
)
def test_the_nearest_marker_decides(project, module, nearer, metered):
    project.write(MARKED.format(module=module, nearer=nearer))
    assert project.run("--strict-markers").ended(passed=1, failed=1).run["id"] == f"test_agent.py::{metered}"


def test_the_switch_must_be_true_or_false(project):
    project.configure("agentcost_meter_vcr_tests = maybe")
    project.run().says("agentcost_meter_vcr_tests='maybe' makes no sense")


def test_a_test_with_no_request_is_not_told_to_record(project):
    project.budget("", "pass")
    assert "--record-" not in project.run().fails("made no model call", "max_steps=0", "no_token_budget").text


def test_no_call_is_expected(project):
    project.budget("max_steps=0", "if knob('asks'): ask('Hi')")
    for flags in ([], ["--record-cassettes"], ["--agentcost-update"]):
        project.run(*flags).passes()
    assert project.files() == {}
    assert "--record-" not in project.run(asks=True).fails("max_steps=0 expects none").text
    assert project.record(asks=True).fails().limits == ["max_steps"]
    assert not project.provider.requests


def test_other_traffic_is_recorded_where_no_call_is_expected(project):
    project.provider.pages["/page"] = 200, {}, b"text"
    project.budget("max_steps=0", "import requests\nassert requests.get(os.environ['SERVER'] + '/page').text == 'text'")
    project.record().passes()
    project.run().passes()


def test_the_command_for_an_extra_call_leads_to_green(project):
    project.provider.script = loop(1)
    project.budget("", "for question in knob('questions'): ask(question)")
    project.record(questions=["One"]).passes()
    project.run(questions=["One", "Two"]).fails(
        "pytest --record-changed-cassettes --agentcost-update test_agent.py::test_it"
    )
    project.record("--agentcost-update", questions=["One", "Two"]).passes()


CASES = """
    TOPICS = {"a": "the capital of France", "b": "the tallest mountain", "c": "the longest river"}

    @pytest.mark.token_budget
    @pytest.mark.parametrize("case", [{"topic": TOPICS[name] if knob("spelt_out") else name} for name in knob("names")])
    def test_it(case):
        ask(knob("lead", "Name ") + TOPICS.get(case["topic"], case["topic"]))
"""


@pytest.mark.parametrize("spelt_out", [True, False], ids=["question in the case", "question elsewhere"])
def test_cases_that_have_moved_fail_and_say_so(project, spelt_out):
    project.write(CASES)
    project.provider.script, project.knobs = loop(1), {"spelt_out": spelt_out}
    project.record(names="ab").passes(2)
    project.run(names="ab", lead="Tell me ").passes(2)
    project.run(names="abc").ended(passed=2, failed=1).says("no cassette at")
    moved = project.run("test_agent.py::test_it[case1]", names="cab").fails("the cases have moved")
    moved.says("is now test_it[case", "--agentcost-update test_agent.py::test_it\n")
    project.run(names="b").fails("is the cassette of test_it[case1]")
    if spelt_out:
        project.run(names="cab").ended(failed=3)
    project.record("--agentcost-update", names="cab").passes(3)


def test_ids_that_merely_end_in_a_digit_are_no_positions(project):
    project.provider.script = loop(1)
    marks = "@pytest.mark.token_budget\n@pytest.mark.parametrize('at', [0, 1], ids=['v1', 'v2'])"
    project.write(f"{marks}\ndef test_it(at):\n    ask(knob('questions')[at])")
    project.record(questions=["Who?", "Why?"]).passes(2)
    project.run(questions=["Why?", "Why?"]).passes(2)


def test_identical_tool_calls_with_no_ids_are_separate_turns(project):
    roll = {"role": "model", "parts": [{"functionCall": {"name": "roll", "args": {}}}]}

    def reply(raw):
        rolls = len(json.loads(raw)["contents"]) // 2
        content = roll if rolls < 3 else {"role": "model", "parts": [{"text": "done"}]}
        usage = {"promptTokenCount": 40 + 25 * rolls, "candidatesTokenCount": 8}
        answer = {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}
        return 200, {"content-type": "application/json"}, json.dumps(answer).encode()

    path = "/v1beta/models/gemini-2.5-flash:generateContent"
    project.provider.pages[path] = reply
    body = f"""
        import requests
        contents = [{{"role": "user", "parts": [{{"text": "Roll three times."}}]}}]
        for value in [*knob("rolls"), None]:
            said = requests.post(os.environ["SERVER"] + "{path}", json={{"contents": contents}}).json()["candidates"][0]["content"]
            assert ("text" in said["parts"][0]) == (value is None)
            contents += [said, {{"role": "user", "parts": [{{"functionResponse": {{"name": "roll", "response": {{"value": value}}}}}}]}}]
    """
    project.budget("", body)
    project.record(rolls=["one", "two", "six"]).passes()
    project.run(rolls=["six", "six", "six"]).passes()


IN_A_LOOP = """
    import sys, threading, time

    @pytest.mark.token_budget(max_drift=None, max_cost=1)
    def test_it():
        blocking = []

        def watch(event, arguments):
            ours = [frame.f_globals["__name__"] for frame in frames() if "pytest_agentcost." in frame.f_globals["__name__"]]
            is_the_client_connecting = ours[:1] and ours[0].endswith(("httpx_transports", "tee", "sockets"))
            is_in_the_loop = asyncio._get_running_loop() and any(name.endswith(("httpx_transports", "tee")) for name in ours)
            if is_in_the_loop and not is_the_client_connecting:
                blocking.append((event, arguments[0]))

        def frames():
            frame = sys._current_frames()[threading.get_ident()]
            while frame := frame.f_back:
                yield frame

        events = ("open", "import", "os.listdir", "os.scandir", "time.sleep")
        sys.addaudithook(lambda event, arguments: event in events and watch(event, arguments))
        __import__("agent").instructions = lambda: time.strftime(knob("clock", "")) + prose(1500, 1)
        asyncio.run(research_async())
        assert not blocking
"""


@pytest.mark.slow
def test_nothing_blocks_in_the_event_loop(project):
    project.write(IN_A_LOOP)
    project.knobs = {"cache": "prefix"}
    recorded = project.record(subprocess=True).passes().run
    changed = project.run(subprocess=True, page_words=2000, clock="Now: %Y%m%d%H%M%S. ").passes().run
    assert changed["input_tokens"] > recorded["input_tokens"]
