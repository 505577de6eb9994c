"""Named parts of a test: sub-agents and judges."""

import pytest
import yaml

from .harness import agentcost
from .standin import Answer, loop

TEAM = """
    @pytest.mark.token_budget({marker})
    def test_it(agent_run):
        with agent_run.scope("triage", **knob("triage", {{}})):
            ask(prose(knob("triage_words", 100), "triage"))
        research()
        with agent_run.scope("judge", counted=False, **knob("judge", {{}})):
            ask(prose(knob("judge_words", 20_000), "judge"))
        assert list(agent_run.scopes) == ["triage", "judge"]
        assert [step.scope for step in agent_run.steps] == ["triage", None, None, None]
        assert agent_run.scopes["triage"].input_tokens == agent_run.steps[0].input_tokens
        assert agent_run.scopes["judge"].cost > agent_run.cost > agent_run.scopes["triage"].cost_by_source["user"]
"""


@pytest.fixture
def team(project):
    project.write(TEAM.format(marker="10_000, max_steps=4"))
    project.record().passes()
    return project


def test_an_uncounted_judge_is_reported_and_hides_nothing(team):
    *counted, judge = (bill.input for bill in team.provider.bills)
    result = team.run().passes().says(f"not counted: scope `judge` in 1 test, 1 step, {judge:,} input tokens")
    assert result.run["input_tokens"] == sum(counted)
    team.run(page_words=900).fails("result of `scrape`", "scope `judge`, not counted: 1 step")
    team.run(judge_words=40_000).passes().says("no change")


def test_a_small_scope_has_its_own_line_and_drift(team):
    (entry,) = yaml.safe_load(team.baseline.read_bytes())["tests"].values()
    assert {name: scope["input_tokens"] for name, scope in entry["scopes"].items()} == {
        "triage": team.provider.bills[0].input
    }
    result = team.run(triage_words=200).fails("scope `triage`: input grew", "user messages", "--agentcost-update")
    assert [(found["limit"], found["scope"]) for found in result.run["violations"]] == [("max_drift", "triage")]
    team.run(triage_words=200, triage={"max_drift": 2}).passes().says("scope `triage`: 1 step")
    (team.path / "before.yaml").write_bytes(team.baseline.read_bytes())
    team.run("--agentcost-update", triage_words=200).passes()
    team.run(triage_words=200).passes()
    assert "scope `triage`" in agentcost("diff", "before.yaml").out


def test_with_no_baseline_a_scope_answers_to_its_recording(team):
    team.baseline.unlink()
    team.run().passes().says("no change")
    team.run(triage_words=200).fails("scope `triage`: input grew")
    team.record(triage_words=200).fails("scope `triage`: input grew")


def test_a_scope_added_later_needs_no_recording(project):
    project.budget("", "ask(prose(100, 1))\nresearch()")
    project.record().passes()
    project.write("""
        def test_it(agent_run):
            with agent_run.scope("triage"):
                ask(prose(knob("words", 100), 1))
            research()
    """)
    project.run().passes()
    project.run(words=200).fails("scope `triage`: input grew")


@pytest.mark.parametrize("scope", ["triage", "judge"])
def test_a_scopes_own_limits_hold_on_replay_and_before_sending(team, scope):
    limit = {scope: {"max_cost": 0.0001}}
    team.run(**limit).fails(f"scope `{scope}`: cost $", f"change the limit at scope `{scope}`")
    team.live(**limit).fails(f"scope `{scope}`: step 1 was refused before it was sent")
    assert len(team.provider.bills) == {"triage": 0, "judge": 4}[scope]


def test_a_limit_that_holds_nothing_fails(project):
    project.write("def test_it(agent_run):\n    with agent_run.scope('a', max_cost=1):\n        pass\n    ask('b')")
    project.record().fails("scope `a` made no model call, so its limits hold nothing")


def test_an_uncounted_scope_may_ask_for_drift(team):
    team.knobs = {"judge": {"max_drift": 0.1}}
    team.run("--agentcost-update").passes()
    team.run(judge_words=30_000).fails("scope `judge`: input grew")


@pytest.mark.parametrize("counted", [True, False])
def test_a_judge_does_not_finish_a_reply_that_was_cut_off(project, counted):
    project.provider.script = lambda ask: Answer("It is", cut_off="judge" not in ask.question)
    project.write(f"""
        @pytest.mark.token_budget(must_finish=True)
        def test_it(agent_run):
            ask("capital?")
            with agent_run.scope("judge", counted={counted}):
                ask("judge this")
    """)
    project.record().fails("the reply in step 1 was cut off")


def test_scopes_nest_and_follow_threads_and_tasks(project):
    project.provider.script = loop(2)
    project.write("""
        from concurrent.futures import ThreadPoolExecutor
        from threading import Thread

        def test_it(agent_run):
            async def part(name):
                with agent_run.scope(name):
                    await asyncio.create_task(research_async(name))

            async def both():
                await asyncio.gather(part("a"), part("b"))

            with ThreadPoolExecutor(1) as pool:
                with agent_run.scope("all"):
                    asyncio.run(both())
                    pool.submit(ask, "pooled").result()
                    with agent_run.scope("judge", counted=False):
                        (thread := Thread(target=ask, args=["judged"])).start()
                    thread.join()
                pool.submit(ask, "outside").result()
            with agent_run.scope("idle"):
                pass
            steps = {name: len(scope.steps) for name, scope in agent_run.scopes.items()}
            assert (steps, len(agent_run.steps)) == ({"all": 5, "a": 2, "b": 2, "judge": 1, "idle": 0}, 6)
    """)
    project.record().passes()
    project.run().passes().says("scope `idle` made no model call")
    assert "scope `judge`, not counted: 1 step" in agentcost("show", project.cassette).out


def test_a_scope_covers_an_async_function_and_only_its_own_jobs_in_a_queue(project):
    project.write("""
        import queue, threading

        def test_it(agent_run):
            @agent_run.scope("decorated")
            async def part():
                async with agent_run.scope("inner"):
                    await research_async()

            asyncio.run(part())
            jobs = queue.Queue()
            worker = threading.Thread(target=lambda: [ask(job) for job in iter(jobs.get, None)])
            with agent_run.scope("judge", counted=False):
                worker.start()
                jobs.put("job")
            jobs.put("job")
            jobs.put(None)
            worker.join()
            assert [len(run.steps) for run in (agent_run, *agent_run.scopes.values())] == [4, 3, 3, 1]
    """)
    project.record().passes()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("'a', max_cots=1", "Did you mean max_cost?"),
        ("'a', 2000", "True or False"),
        ("'b'", "counted in one place"),
        ("'b', False, max_steps=2", "max_steps=1 in one place"),
    ],
)
def test_a_scope_that_makes_no_sense_is_refused(project, arguments, said):
    project.write(f"""
        def test_it(agent_run):
            with agent_run.scope("b", counted=False, max_steps=1), agent_run.scope({arguments}):
                pass
    """)
    project.record().fails(said)


def test_tables_show_which_steps_form_one_conversation(project):
    project.budget("", "research('a?')\nask('b?')")
    project.record().passes()
    lines = agentcost("show", project.cassette).out.splitlines()
    assert [line.split()[1] for line in lines[1:6]] == ["conversation", "1", "1", "1", "2"]


def test_reports_show_scopes_as_text(project):
    project.write(TEAM.format(marker="").replace("triage", "<b>"))
    project.record().passes()
    reports = ["--agentcost-report=r.md", "--agentcost-report=r.html", "--junitxml=r.xml"]
    project.run(*reports, **{"<b>_words": 200}).fails()
    for name in ("r.md", "r.html", "r.xml"):
        text = (project.path / name).read_text()
        assert "judge" in text
        assert "<b>`" not in text
