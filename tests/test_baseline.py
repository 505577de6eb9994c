"""The team workflow: accept, re-record, review, merge."""

from functools import partial

import pytest
import yaml

from pytest_agentcost.counting import tokenizers
from pytest_agentcost.pricing import price_list

from .harness import agentcost
from .standin import Answer, call, loop

TWO = """
    @pytest.mark.token_budget
    @pytest.mark.parametrize("topic", ["a", "b"])
    def test_it(topic):
        research(topic)
        if knob("interrupt") == topic:
            raise KeyboardInterrupt
        assert knob("broken") != topic
"""


def entries(project):
    return yaml.safe_load(project.baseline.read_text())["tests"]


def commit(git):
    git("add", "-A")
    git("commit", "-m", "work")
    return git("rev-parse", "HEAD").strip()


def test_the_whole_story(project, git):
    project.record().passes()
    first = commit(git)
    project.knobs = {"page_words": 3000}
    project.run().fails("result of `scrape`")

    project.record().fails("result of `scrape`", "The recording was kept")
    assert git("status", "--porcelain").split() == ["M", "cassettes/test_agent/test_it.yaml"]
    assert not project.run().fails("result of `scrape`").run["estimated"]

    project.run("--agentcost-update").passes()
    project.run().passes()
    commit(git)
    for style in ("text", "markdown"):
        printed = agentcost("diff", first, "--format", style)
        assert printed.status == 0
        for phrase in ("1 of 1 run changed", "test_agent.py::test_it", "+7,800", "scrape"):
            assert phrase in printed.out
    assert "0 of 1 run changed" in agentcost("diff").out
    assert "neither a file nor a git revision" in agentcost("diff", "--", "--output=x").err


def test_accepting_offline_changes_only_the_baseline(project):
    project.record().passes()
    cassette = project.cassette.read_bytes()
    project.run("--agentcost-update", page_words=3000).passes()
    assert project.cassette.read_bytes() == cassette
    project.budget("max_drift=0")
    project.run(page_words=3000).passes().says("no change")
    project.run(page_words=3100).fails()
    project.run().passes().says("Lock the gain in: pytest --agentcost-update test_agent.py::test_it")


def test_absolute_limits_still_apply_when_accepting(project):
    project.budget("10_000")
    project.record().passes()
    before = project.files()
    assert project.run("--agentcost-update", page_words=3000).fails().limits == ["max_input_tokens"]
    assert project.files() == before


def test_slow_creep_is_caught_despite_re_recording(project):
    project.record().passes()
    project.record(page_words=660).passes()
    project.record(page_words=720).passes()
    project.record(page_words=780).fails("max_drift")


def test_with_no_entry_the_old_recording_is_the_baseline(project):
    project.record().passes()
    project.baseline.unlink()
    project.run(page_words=3000).fails("result of `scrape`")
    for _ in range(2):
        project.record(page_words=3000).fails("result of `scrape`")


def test_more_steps_are_named(project):
    def script(tools):
        return lambda ask: call(tools[ask.turn], url="u") if ask.turn < len(tools) else Answer("Done")

    project.provider.script = script(["read", "edit", "test", "commit"])
    project.record().passes()
    project.provider.script = script(["read", "search", "edit", "test", "lint", "commit"])
    saying = (
        "7 steps, 2 more than the baseline's 5 (max_step_drift=0): new: step 2 (calls `search`), step 5 (calls `lint`)"
    )
    before = project.files()
    project.live().fails(saying)
    assert project.files() == before
    project.record().fails(saying)
    assert len(agentcost("show", "--json", project.cassette).json["runs"][0]["steps"]) == 7


@pytest.mark.parametrize(
    "how", [["-k", "a]"], {"broken": "b"}, {"interrupt": "b"}], ids=["filtered", "failed", "interrupted"]
)
def test_other_entries_are_never_dropped(project, how):
    project.write(TWO)
    project.record().passes(2)
    before = entries(project)
    arguments, knobs = (how, {}) if isinstance(how, list) else ([], how)
    project.run("--agentcost-update", *arguments, page_words=3000, **knobs)
    after = entries(project)
    assert after["test_agent.py::test_it[b]"] == before["test_agent.py::test_it[b]"]
    assert after["test_agent.py::test_it[a]"]["input_tokens"] > before["test_agent.py::test_it[a]"]["input_tokens"]


def test_two_branches_merge_cleanly(project, git):
    project.write(TWO)
    project.record().passes(2)
    commit(git)
    for topic in "ab":
        git("checkout", "-b", topic, "main")
        project.run("--agentcost-update", f"test_agent.py::test_it[{topic}]", page_words=3000).passes()
        commit(git)
    git("merge", "a", "-m", "merge")
    project.run(page_words=3000).passes(2)


def test_record_missing_records_only_what_is_missing(project):
    project.write(TWO)
    project.record("test_agent.py::test_it[a]").passes()
    before = project.files()
    project.provider.forget()
    project.run("--record-missing-cassettes").passes(2)
    assert len(project.provider.bills) == 3
    assert project.files()["cassettes/test_agent/test_it[a].yaml"] == before["cassettes/test_agent/test_it[a].yaml"]
    assert len(entries(project)) == 2


def test_a_new_price_list_changes_no_verdict(project, monkeypatch):
    cost = project.record().passes().run["cost"]
    monkeypatch.setattr(price_list, "listed_rates", lambda *_: {"input": 30.0, "output": 150.0})
    project.budget(f"max_cost={cost}")
    project.run().passes()
    project.budget("")
    assert project.record().passes().run["cost"] == pytest.approx(cost * 10)
    project.run().passes()


@pytest.mark.skipif(not tokenizers.available("ctok"), reason="needs both tokenizers, and ctok needs Python 3.12")
@pytest.mark.parametrize("accepted_with_ctok", [True, False])
def test_an_accepted_run_compares_equal_with_either_tokenizer(project, monkeypatch, accepted_with_ctok):
    def available(has_ctok, name):
        return bool(name) and (has_ctok or not name.startswith("ctok"))

    project.budget("max_drift=0", "ask('Hello' + knob('more', ''))")
    project.record().passes()
    project.knobs = {"more": " 数据库连接池已满，请稍后再试。" * 400}
    monkeypatch.setattr(tokenizers, "available", partial(available, accepted_with_ctok))
    accepted = project.run("--agentcost-update").passes().run
    monkeypatch.setattr(tokenizers, "available", partial(available, not accepted_with_ctok))
    elsewhere = project.run().passes().says("no change").run
    assert abs(elsewhere["input_tokens"] - accepted["input_tokens"]) > 200
    project.run(more=project.knobs["more"] * 2).fails()


def test_a_monthly_projection(project):
    project.provider.script = loop(2)
    project.configure("agentcost_runs_per_month = 1000")
    project.record().passes()
    for runs in (1000, 10_000):
        result = project.run(page_words=3000).fails()
        extra = result.run["steady_cost"] - result.run["baseline"]["steady_cost"]
        result.says(f"+${extra * runs:.2f} a month at {runs:,} runs")
        project.budget("runs_per_month=10_000")


def test_accepting_satisfies_assert_within_too(project):
    project.write("def test_it(agent_run):\n    research()\n    agent_run.assert_within(max_drift=0.05)")
    project.record().passes()
    project.run(page_words=3000).fails("AssertionError", "max_drift=0.05")
    project.run("--agentcost-update", page_words=3000).passes()
    project.run(page_words=3000).passes()
