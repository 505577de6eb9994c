"""Each limit, from the marker, the config and `assert_within`."""

import re

import pytest

from pytest_agentcost.gate.limits import LIMITS

from .standin import Answer, call, loop


def test_each_ceiling_passes_at_its_value_and_fails_one_past_it(project):
    project.reports = True
    project.knobs = {"cache": "advancing", "system_words": 1200}
    run = project.record().passes().run
    project.budget("max_tool_result_tokens=0")
    largest_result = int(re.search(r": ([\d,]+) tokens", project.run().fails().text)[1].replace(",", ""))
    assert largest_result == pytest.approx(650, rel=0.05)
    exact = {
        "max_input_tokens": (run["input_tokens"], -1),
        "max_output_tokens": (run["output_tokens"], -1),
        "max_cost": (run["cost"], -1e-8),
        "max_steps": (3, -1),
        "max_tool_calls": (2, -1),
        "max_step_tokens": (run["steps"][-1]["input_tokens"], -1),
        "max_last_step_share": (run["last_step_share"], -1e-6),
        "max_prefix_tokens": (run["prefix_tokens"], -1),
        "max_tool_result_tokens": (largest_result, -1),
        "min_cache_read_share": (run["cache_read_tokens"] / run["input_tokens"], 1e-6),
    }
    project.budget(", ".join(f"{name}={value!r}" for name, (value, _) in exact.items()))
    project.run().passes()
    for name, (value, past) in exact.items():
        project.budget(f"{name}={value + past!r}")
        assert project.run().fails(name, "test_agent.py:3").limits == [name]
    project.budget(", ".join(f"{name}={value + past!r}" for name, (value, past) in exact.items()))
    assert project.run().fails(*exact).limits == list(exact)


def test_drift_passes_at_its_value_and_fails_one_past_it(project):
    project.budget("", "ask('Hello')")
    project.provider.script = lambda ask: Answer("Hi", input_tokens=10_000, output_tokens=1)
    project.record().passes()
    project.provider.script = lambda ask: Answer("Hi", input_tokens=11_000, output_tokens=1)
    project.live().passes()
    project.provider.script = lambda ask: Answer("Hi", input_tokens=11_001, output_tokens=1)
    assert project.live().fails().limits == ["max_drift"]
    project.budget("max_drift=None", "ask('Hello')")
    project.live().passes()


def test_step_drift_passes_at_its_value_and_fails_one_past_it(project):
    project.provider.script = loop(4)
    project.budget("max_step_drift=1")
    project.record().passes()
    project.run(cap=3).passes()
    assert project.run(cap=2).fails().limits == ["max_step_drift"]


def test_a_tool_result_limit_by_name(project):
    project.record().passes()
    project.budget("max_tool_result_tokens={'scrape': 1000, 'scrap': 1}, max_drift=None")
    project.run().passes().says("names scrap, but this run has no such tool")
    project.run(page_words=2000, fat_page="/2").fails("result of `scrape`, first sent in step 3")


def test_the_first_line_stands_alone(project):
    project.budget("10_000")
    before = project.record().passes().run["input_tokens"]
    result = project.run(page_words=3000).fails()
    assert re.search(
        rf"\ninput ~[\d,]+ tokens is over max_input_tokens=10,000 \(baseline {before:,}; \$[\d.]+, was \$[\d.]+\): result of `\w+`.* grew\n",
        result.text,
    )


def test_cache_write_on_first_step_says_why(project):
    project.budget("cache_write_on_first_step=True, max_drift=None")
    project.record().fails("no cache breakpoint")
    project.record(cache="prefix").fails("under claude-sonnet-4-6's cache floor (minimum) of 1,024")
    project.record(cache="prefix", system_words=1500).passes()
    warm = project.run("--record-cassettes", cache="prefix", system_words=1500).passes().run
    assert warm["steps"][0]["cache_read_tokens"] > 0


def test_cache_must_pay(project):
    project.knobs = {"system_words": 1200, "page_words": 20_000, "fat_page": "/2"}
    project.budget("cache_must_pay=True, max_drift=None")
    project.record(cache="prefix").passes()
    project.run(cache="advancing").fails("with no cache", "never read")


def test_must_finish(project):
    project.budget("must_finish=True, max_step_drift=None")
    project.record().passes()
    project.run(cap=2).fails("step 2 still asked for `scrape`")
    project.provider.script = lambda ask: Answer("The answer is", cut_off=True)
    project.record().fails("was cut off (max_tokens)")


def test_must_finish_sees_a_conversation_that_is_not_the_last(project):
    project.provider.script = lambda ask: call("scrape", url=str(ask.turn)) if ask.tools else Answer("Done")
    project.budget("must_finish=True", "research()\nask('sum up')")
    project.record(cap=2).fails("step 2 still asked for `scrape`")


def test_max_cost_fails_without_a_price_and_config_gives_one(project):
    project.knobs = {"model": "house-model"}
    assert project.record().passes().says("no known price for house-model").run["cost"] is None
    project.budget("max_cost=1")
    project.run().fails("max_cost=1 cannot be checked")
    project.configure("agentcost_prices =\n    house-model = input=1 output=2")
    run = project.run().passes().run
    assert run["cost"] == pytest.approx((run["input_tokens"] + 2 * run["output_tokens"]) / 1e6)
    project.configure("agentcost_prices = House-Model = claude-sonnet-4-6")
    assert project.run().passes().run["cost"] == pytest.approx(
        (3 * run["input_tokens"] + 15 * run["output_tokens"]) / 1e6
    )


def test_nearest_wins_limit_by_limit(project):
    project.record().passes()
    project.configure(
        "agentcost_max_steps = 1\nagentcost_max_tool_calls = 0\nagentcost_max_output_tokens = 1\nagentcost_max_cost = 0"
    )
    project.write("""
        pytestmark = pytest.mark.token_budget(max_steps=2, max_tool_calls=0, max_output_tokens=None, cassette="cassettes/test_agent/test_it.yaml")

        @pytest.mark.token_budget(max_steps=2, max_tool_calls=1)
        class TestGroup:
            @pytest.mark.token_budget(max_steps=3)
            def test_it(self):
                research()
    """)
    result = project.run().fails("max_tool_calls=1", "agentcost_max_cost in tox.ini")
    assert result.limits == ["max_cost", "max_tool_calls"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "pytest.ini",
            "[pytest]\r\nagentcost_max_steps = 2\r\nagentcost_max_drift = none\r\nagentcost_must_finish = TRUE\r\nagentcost_max_tool_result_tokens =\r\n  scrape = 1_0\r\n",
        ),
        ("setup.cfg", "[tool:pytest]\nagentcost_max_steps = 2\nagentcost_max_tool_result_tokens = {'scrape': 10}"),
        (
            "pyproject.toml",
            "[tool.pytest.ini_options]\nagentcost_max_steps = 2\nagentcost_must_finish = true\nagentcost_max_tool_result_tokens = {scrape = 10}",
        ),
        pytest.param(
            "pyproject.toml",
            '[tool.pytest]\nagentcost_max_steps = 2\nagentcost_max_drift = "None"\nagentcost_max_tool_result_tokens = {scrape = 10}',
            marks=pytest.mark.skipif(int(pytest.__version__[0]) < 9, reason="native TOML needs pytest 9"),
        ),
    ],
    ids=["ini", "cfg", "ini_options", "toml"],
)
def test_limits_from_any_config_file(project, name, text):
    project.record().passes()
    (project.path / "tox.ini").unlink()
    (project.path / name).write_bytes(text.encode())
    assert project.run("--strict-config").fails().limits == ["max_steps", "max_tool_result_tokens"]
    assert project.run("-o", "agentcost_max_steps=3").fails().limits == ["max_tool_result_tokens"]


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [
        ("max_input_token=5", "Did you mean max_input_tokens? Accepted: max_input_tokens, max_output_tokens"),
        ("-1", "must be a whole number, 1 or more"),
        ("'20k'", "must be a whole number"),
        ("True", "must be a whole number"),
        ("1, 2", "only max_input_tokens may be given by position"),
        ("max_last_step_share=60", "a share from 0 to 1"),
        ("max_cost=float('nan')", "a number, 0 or more"),
        ("must_finish='yes'", "True or False"),
        ("max_tool_result_tokens={'scrape': 'small'}", "{tool name: whole number}"),
    ],
)
def test_a_marker_that_cannot_work_stops_collection(project, arguments, saying):
    project.budget(arguments)
    project.record().ended(errors=1).says("test_agent.py::test_it", saying)
    assert not project.provider.requests


@pytest.mark.parametrize(
    ("line", "saying"),
    [
        ("agentcost_max_stepz = 3", "Did you mean agentcost_max_steps?"),
        ("agentcost_max_input_tokens = 20,000", "agentcost_max_input_tokens='20,000' makes no sense"),
        ("agentcost_prices = mine = input=3", "input and output rates are both needed"),
        ("agentcost_redact = (", "is not a regular expression"),
    ],
)
def test_bad_config_names_its_file(project, line, saying):
    project.configure(line)
    assert project.run().says("tox.ini", saying).status == pytest.ExitCode.USAGE_ERROR


def test_every_limit_is_in_the_help(project):
    project.run("--help").says("--record-cassettes", *(f"agentcost_{name}" for name in LIMITS))


def test_the_fixture_meters_a_test_and_follows_it(project):
    project.provider.delay = 0.01
    project.write("""
        def test_it(agent_run):
            assert agent_run.steps == []
            with pytest.raises(AssertionError, match="no model call"):
                agent_run.assert_within(max_steps=5)
            research()
            first, _, last = agent_run.steps
            assert (first.api, first.model, first.stop_reason, first.tool_calls) == ("anthropic", "claude-sonnet-4-6", "tool_use", ["scrape"])
            assert agent_run.input_tokens == sum(agent_run.tokens_by_source.values())
            assert agent_run.resend_ratio == agent_run.input_tokens / last.input_tokens
            assert agent_run.cost == pytest.approx(sum(agent_run.cost_by_source.values()) + agent_run.output_tokens * 15e-6)
            assert agent_run.model_seconds >= 0.03 and agent_run.between_seconds > 0
            agent_run.assert_within(max_steps=3)
            with pytest.raises(AssertionError, match="3 steps is over max_steps=2"):
                agent_run.assert_within(max_steps=2)
            with pytest.raises(ValueError, match="Accepted"):
                agent_run.assert_within(max_stepz=2)
    """)
    project.record().passes()
    project.run().passes()
    project.run(page_words=3000).fails("result of `scrape`")


def test_no_model_call_fails_and_records_nothing(project):
    project.budget("", "pass")
    project.record().fails("no model call")
    assert not project.files()


def test_a_missing_cassette_is_a_failure_with_the_command(project):
    project.write("""
        @pytest.fixture
        def answer():
            return research()

        @pytest.mark.token_budget
        @pytest.mark.parametrize("place", ["a b"])
        def test_it(answer, place):
            assert "Paris" in answer
    """)
    project.run().fails(
        "no cassette at cassettes/test_agent/", "pytest --record-changed-cassettes 'test_agent.py::test_it[a b]'"
    )
    project.record().passes()
    project.run().passes()


def test_a_test_that_fails_by_itself_keeps_its_own_error(project):
    project.record().passes()
    project.budget("max_steps=1", "research()\nassert 1 == 2")
    assert project.run().fails("assert 1 == 2").limits == []


@pytest.mark.parametrize(
    "source",
    [
        "@pytest.fixture(autouse=True)\ndef late(request):\n    request.applymarker(pytest.mark.token_budget(5))\ndef test_it():\n    pass",
        "def test_it(request):\n    request.getfixturevalue('agent_run')",
    ],
)
def test_metering_that_comes_too_late_is_not_silent(project, source):
    project.write(source)
    project.run().fails("too late to meter")


def test_flags_that_contradict_each_other(project):
    assert project.run("--agentcost-live", "--agentcost-update").says("cannot be used together").status == 4
    assert project.run("--agentcost-report=out.pdf").says("must end in .json, .md, .html").status == 4


def test_max_step_tokens_is_about_one_context_not_a_server_loops_sum(project):
    import json

    searched = [{"type": "web_search_tool_result", "tool_use_id": "s", "content": []}, {"type": "text", "text": "So"}]
    reply = {
        "model": "claude-sonnet-4-6",
        "content": searched * 3,
        "usage": {"input_tokens": 12_000, "output_tokens": 9},
    }
    project.provider.pages["/v1/messages"] = 200, {"content-type": "application/json"}, json.dumps(reply).encode()
    project.budget(
        "max_step_tokens=7000",
        "anthropic.Anthropic().messages.create(model='claude-sonnet-4-6', max_tokens=9, messages=[{'role': 'user', 'content': 'News?'}])",
    )
    assert project.record().passes().run["input_tokens"] == 12_000
    project.run("-o", "agentcost_max_input_tokens=11999").fails("input 12,000 tokens")
    project.budget(
        "max_step_tokens=2900",
        "anthropic.Anthropic().messages.create(model='claude-sonnet-4-6', max_tokens=9, messages=[{'role': 'user', 'content': 'News?'}])",
    )
    project.run().fails("max_step_tokens=2,900")
