"""A live run tells the code's doing from chance."""

import itertools
import json
import re

import pytest

from pytest_agentcost.gate.student import critical_value

from .harness import agentcost
from .standin import Answer, call, loop

SUITE = """
    @pytest.fixture
    def own():
        return []

    @pytest.mark.token_budget
    @pytest.mark.parametrize("n", range(12))
    def test_it(n, own, subtests):
        own.append(n)
        with subtests.test():
            assert own == [n]
        research(f"{n}")
"""
USUAL = [3, 4, 5, 4, 3, 5, 4, 4, 3, 5, 4, 3]
BY_CHANCE = [4, 3, 4, 5, 4, 4, 3, 5, 4, 4, 3, 4]


def taking(*steps, by_question=None):
    """Each run of a question takes the next number of steps, and then the last again."""
    runs, current = {}, {}

    def script(ask):
        if ask.turn == 0:
            own = by_question[int(ask.question)] if by_question else steps
            own = own if isinstance(own, tuple) else (own,)
            current[ask.question] = next(runs.setdefault(ask.question, itertools.chain(own, itertools.repeat(own[-1]))))
        if ask.turn < current[ask.question] - 1:
            return call("scrape", url=f"https://example.test/page/{ask.turn + 1}")
        return Answer("Paris.")

    return script


def live(project, script, *arguments, **knobs):
    project.provider.script = script
    return project.live(*arguments, **knobs)


def recorded(project, script, **knobs):
    project.knobs |= {"page_words": 60} | knobs
    project.provider.script = script
    assert project.record().status == 0
    return project


@pytest.fixture
def suite(project):
    project.write(SUITE)
    return recorded(project, taking(by_question=USUAL))


@pytest.mark.parametrize(("baseline", "runs", "paid_for"), [(7, (6,), 6), (6, (7, 6, 6), 13), (5, (8, 4, 9, 6), None)])
def test_one_test_that_wanders_passes(project, baseline, runs, paid_for):
    result = live(recorded(project, taking(baseline)), taking(*runs)).passes()
    assert paid_for in (None, len(project.provider.bills))
    assert "Lock the gain" not in result.text


def test_one_test_that_steadily_takes_more_steps_fails(project):
    result = live(recorded(project, taking(3)), taking(7))
    result.fails("times the baseline's (likely between", "more than chance explains", "4 live runs", "paid to find out")
    cost = sum(bill.input * 3e-6 + bill.output * 15e-6 for bill in project.provider.bills)
    result.says(f"${cost:.4f} paid to find out", f"paid ${cost:.4f} for 28 calls")


def test_a_clear_answer_stops_the_runs(project):
    live(recorded(project, taking(2)), taking(40), "--agentcost-samples=9").fails("2 live runs")


def test_with_one_run_growth_fails(project):
    live(recorded(project, taking(3)), taking(4, 3), "--agentcost-samples=1").fails("too few runs to tell")


@pytest.mark.parametrize("steps", [5, 3], ids=["the recorded path", "a shorter one"])
@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ({"page_words": 900}, "result of `scrape`"),
        ({"system_words": 2500}, "instructions"),
        ({"model": "claude-opus-4-1"}, "model changed"),
        ({"cache": None}, "was removed"),
        ({"clock": True}, "instructions (system prompt)"),
    ],
)
def test_what_the_code_did_fails_at_once(project, steps, edit, said):
    recorded(project, taking(5), cache="advancing", system_words=1500)
    assert said in live(project, taking(steps), **edit).fails().run["violations"][0]["message"]
    assert len(project.provider.bills) == steps


def test_a_sub_agents_prefix_is_the_codes_and_its_task_is_not(project):
    project.write("""
        def test_it(agent_run):
            task = ask("plan")
            with agent_run.scope("worker"):
                research(task)
    """)

    def planning(*words):
        sizes, rest = iter(words), taking(3)
        return lambda ask: rest(ask) if ask.tools else Answer("go " * next(sizes))

    project.knobs = {"page_words": 60, "extra": {}}
    recorded(project, planning(5))
    live(project, planning(95, 1), system_words=0).passes()
    live(project, planning(9), system_words=900).fails("on the baseline's own path", "a later conversation")
    assert len(project.provider.bills) == 4


def test_a_suite_that_wanders_passes_in_one_pass(suite):
    result = live(suite, taking(by_question=BY_CHANCE)).says("12 tests run live", "which looks like chance")
    assert (result.status, len(suite.provider.bills)) == (0, sum(BY_CHANCE))


def test_growth_across_the_suite_is_one_finding(suite):
    result = live(suite, taking(by_question=[steps + 3 for steps in BY_CHANCE]))
    result.says("FAILED the suite as a whole", "a typical test's cost is about", "paid to find out")
    assert (result.status, result.outcomes["failed"], result.outcomes["passed"]) == (1, 1, 12)


@pytest.mark.parametrize("arguments", [(), ("-n2",)], ids=["serial", "xdist"])
@pytest.mark.slow
def test_one_dear_test_in_a_suite_is_named_and_an_unlucky_one_is_not(suite, arguments):
    suite.plugins = ("xdist",)
    script = taking(by_question=[30, (25, 3), *BY_CHANCE[2:]])
    result = live(suite, script, *arguments, "--junitxml=r.xml", subprocess=bool(arguments))
    assert re.findall(r"FAILED (\S+)", result.text) == ["test_agent.py::test_it[0]"], result.text
    assert (result.status, result.outcomes["passed"]) == (1, 11)
    assert re.search(r'name="test_it\[0\]"((?!<testcase).)*<failure', (suite.path / "r.xml").read_text(), re.DOTALL)


def test_a_few_dearer_tests_in_a_calm_suite_fail(suite):
    result = live(suite, taking(by_question=[(5, 6, 7, 6), *USUAL[1:4], (5, 6, 7, 6), *USUAL[5:]]))
    assert re.findall(r"FAILED (\S+)", result.text) == ["test_agent.py::test_it[0]", "test_agent.py::test_it[4]"]
    result.says("--agentcost-update 'test_agent.py::test_it[0]'")


def test_fatter_results_are_seen_when_the_model_words_its_calls_differently(suite):
    script = taking(by_question=BY_CHANCE)

    def reworded(ask):
        answer = script(ask)
        return call("scrape", url=f"https://example.test/other/{ask.turn}") if answer.calls else answer

    assert live(suite, reworded).status == 0
    assert live(suite, reworded, page_words=160).says("input for the same tool calls").status == 1


def test_a_raised_setting_and_an_added_call_are_the_codes(project):
    project.budget("", "research()\nknob('critic') and ask(prose(1500, 1))")
    project.provider.billing.obeys_output_settings = True
    recorded(project, loop(6))
    live(project, loop(6), critic=True).fails("1 step more")
    assert len(project.provider.bills) == 7
    live(project, loop(3), extra={"thinking": {"type": "enabled", "budget_tokens": 1000}}).fails("thinking")


@pytest.mark.parametrize("second", ["pytest.skip()", "ask('something else')", "pass"])
def test_a_repeat_that_is_none_does_not_erase_growth(project, second):
    project.write(f"""
        runs = []

        @pytest.mark.token_budget
        def test_it():
            runs.append(1)
            if len(runs) == 1:
                research()
            else:
                {second}
    """)
    live(recorded(project, loop(3)), loop(12)).fails("too few runs")


def test_a_fixture_that_is_many_times_dearer_fails(project):
    project.write(
        "@pytest.fixture(scope='session')\ndef brief():\n    research()\ndef test_it(brief, agent_run):\n    ask('a')"
    )
    live(recorded(project, loop(3)), loop(4)).passes()
    live(project, loop(20)).ended(passed=1, failed=1).says("FAILED test_agent.py::brief (fixture)")


def test_max_spend_holds_for_calls_that_start_together(project):
    project.budget(
        "",
        "from concurrent.futures import ThreadPoolExecutor\nlist(ThreadPoolExecutor(12).map(research, 'abcdefghijkl'))",
    )
    project.provider.script, project.provider.delay = lambda ask: Answer("Long.", output_tokens=1000), 0.1
    assert project.record("--agentcost-max-spend=0.05").status == 1
    assert 0 < sum(bill.input * 3e-6 + bill.output * 15e-6 for bill in project.provider.bills) <= 0.05


def test_a_re_recording_says_whose_doing_it_is(suite):
    suite.provider.script = taking(by_question=BY_CHANCE)
    suite.record().says("+0.0% is the code's doing and +", "the model's path", "recorded again", "looks like chance")


def test_a_re_recording_splits_the_change(project):
    by_code = live(recorded(project, taking(3)), taking(3), system_words=600).run
    project.provider.script = taking(4)
    text = project.record(system_words=600).fails().text
    share = float(re.search(r"([-+\d.]+)% is the code's doing \(instructions", text)[1])
    assert share == pytest.approx(100 * (by_code["cost"] / by_code["baseline"]["cost"] - 1), abs=0.2)


def test_creep_in_every_test_fails_the_suite_and_its_merged_shards(suite):
    assert suite.run(system_words=350).status == 0
    suite.configure("agentcost_max_suite_drift = 0.03")
    assert suite.run().status == suite.run(system_words=305).status == 0
    suite.run(system_words=350).says("over 12 tests, input grew", "over max_suite_drift=0.03: instructions")
    assert live(suite, taking(by_question=BY_CHANCE), system_words=350).says("max_suite_drift").status == 1
    suite.configure("")
    for name, tests, words in (("a", "1", 350), ("b", "not 1", 350), ("c", "not 1", 300)):
        suite.run("-k", tests, f"--agentcost-report={name}.json", system_words=words)
    assert agentcost("report", "a.json", "b.json").status == 0
    suite.configure("agentcost_max_suite_drift = 0.03")
    assert [agentcost("report", "a.json", other, "-o", "all.json").status for other in ("c.json", "b.json")] == [0, 1]
    assert json.loads((suite.path / "all.json").read_text())["runs"][-1]["kind"] == "suite"
    assert suite.run("--agentcost-update", system_words=350).status == 0


@pytest.mark.parametrize("arguments", [(), ("-n2",)], ids=["serial", "xdist"])
@pytest.mark.slow
def test_max_spend_keeps_what_was_recorded_and_says_why_the_rest_did_not_run(project, arguments):
    project.write(SUITE)
    project.plugins = ("xdist",)
    result = project.record("--agentcost-max-spend=0.05", "-rs", *arguments, subprocess=bool(arguments))
    cost = sum(bill.input * 3e-6 + bill.output * 15e-6 for bill in project.provider.bills)
    assert 0.03 < cost <= 0.05
    result.says("not run: --agentcost-max-spend=0.05 was reached", f"paid ${cost:.4f}", "tests did not run")
    assert (result.status, "errors" in result.outcomes) == (1, False)
    assert len(list(project.cassette.parent.iterdir())) == result.outcomes["passed"] >= 2


def test_max_spend_counts_repeats_uncounted_scopes_and_fixtures(project):
    project.write("""
        @pytest.fixture(scope="session")
        def warm():
            ask(prose(1000, 1))

        def test_it(agent_run, warm):
            research()
            with agent_run.scope("judge", counted=False):
                ask(prose(1000, 2))
    """)
    recorded(project, loop(3))
    project.configure("agentcost_max_spend = 0.05")
    result = live(project, loop(7))
    assert 0.04 < sum(bill.input * 3e-6 + bill.output * 15e-6 for bill in project.provider.bills) <= 0.05
    assert result.says("--agentcost-max-spend=0.05 was reached").status == 1


@pytest.mark.parametrize("flag", ["--agentcost-samples=0", "--agentcost-max-spend=-1", "--agentcost-max-spend=nan"])
def test_flags_that_make_no_sense(project, flag):
    assert project.live(flag).says(flag.partition("=")[0]).status == pytest.ExitCode.USAGE_ERROR


@pytest.mark.parametrize(("freedom", "tabled"), [(1, 12.706), (2, 4.303), (5, 2.571), (30, 2.042), (1000, 1.962)])
def test_the_t_distribution(freedom, tabled):
    assert critical_value(0.025, freedom) == pytest.approx(tabled, abs=0.001)
