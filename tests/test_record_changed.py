"""`--record-changed-cassettes` pays only for what has changed."""

import json
import re

import pytest
import yaml

from .standin import loop

FLAG = "--record-changed-cassettes"
AT_STEP_9 = {"fat_page": "/8", "page_words": 110, "other_page_words": 100}


@pytest.fixture
def long(project):
    project.provider.script = loop(10)
    project.knobs = {"page_words": 100, "system_words": 1200}
    return project


def changed(project, *arguments, **knobs):
    project.provider.forget()
    project.provider.requests.clear()
    return project.run(FLAG, *arguments, **knobs)


def entry(project):
    (only,) = yaml.safe_load(project.baseline.read_bytes())["tests"].values()
    return only


@pytest.mark.parametrize(
    "knobs",
    [{"cache": "advancing"}, {"api": "chat", "stream": True}, {"api": "responses", "held": True}, {"uuid": True}],
    ids=json.dumps,
)
def test_a_change_at_step_9_pays_for_two_calls_and_is_as_good_as_a_whole_recording(long, knobs):
    long.knobs |= knobs
    long.record().passes()
    changed(long, "--agentcost-update", **AT_STEP_9).passes().says("for 2 calls")
    assert len(long.provider.bills) == 2
    spliced, replay = entry(long), long.run(**AT_STEP_9).passes().says("no change").run
    assert not replay["stale"]
    whole = long.record("--agentcost-update", **AT_STEP_9).passes().run
    for name in ("input_tokens", "cost", "steady_cost"):
        assert spliced[name] == pytest.approx(entry(long)[name], rel=0.02)
    assert replay["cost"] == pytest.approx(whole["cost"], rel=0.02)


def test_with_no_real_change_nothing_is_paid_or_written_and_no_key_is_needed(long):
    long.knobs |= {"uuid": True}
    long.record().passes()
    before = long.files()
    changed(long, extra={"metadata": {"user_id": "someone"}}).passes().says("paid $0.00 for 0 calls")
    changed(long, online=False).passes()
    assert (long.files(), long.provider.requests) == (before, [])


def test_one_with_no_cassette_is_recorded_whole(long):
    changed(long).passes().says("for 10 calls")
    long.run().passes()


def test_no_placeholder_is_sent(long):
    long.budget("", "if knob('keyless'):\n    os.environ['ANTHROPIC_BASE_URL'] = knob('keyless')\nresearch()")
    long.record().passes()
    before = long.cassette.read_bytes()
    changed(long, online=False, keyless=long.provider.url, **AT_STEP_9).fails("ANTHROPIC_API_KEY is not set")
    assert (long.cassette.read_bytes(), long.provider.requests) == (before, [])


def test_conversations_that_have_not_changed_go_on_replaying(project):
    project.budget("", "async def both():\n    await asyncio.gather(*map(research_async, 'ab'))\nasyncio.run(both())")
    project.record().passes()
    edit = {"fat_for": "a", "page_words": 620}
    changed(project, **edit).passes()
    assert len(project.provider.bills) == 2
    assert not project.run(**edit).passes().run["estimated"]


@pytest.mark.parametrize("body", ["research()\nNEW", "NEW\nresearch()"])
def test_a_new_call_is_advised_at_its_own_cost_and_pays_for_itself(long, body):
    long.budget("", body.replace("NEW", "knob('new') and ask('Is it so?')"))
    long.record().passes()
    text = long.run(new=True).fails(f"pytest {FLAG} --agentcost-update test_agent.py::test_it").text
    changed(long, "--agentcost-update", new=True).passes().says("for 1 call")
    (bill,) = long.provider.bills
    advised = float(re.search(r"would cost about \$([\d.]+)", text)[1])
    assert advised < 3 * (bill.input * 3e-6 + bill.output * 15e-6)
    long.run(new=True).passes()


def test_the_advised_cost_is_about_what_is_paid(long):
    long.knobs |= {"cache": "advancing"}
    long.record().passes()
    advised = float(re.search(rf"{FLAG} would cost about \$([\d.]+)", long.run(system_words=1220).passes().text)[1])
    assert advised == pytest.approx(
        float(re.search(r"paid \$([\d.]+)", changed(long, system_words=1220).text)[1]), rel=0.05
    )


@pytest.mark.parametrize("edit", [{"extra": {"output_config": {"effort": "max"}}}, {"cache": "top"}, {"stream": True}])
def test_a_change_that_adds_no_text_is_recorded(project, edit):
    project.record().passes()
    changed(project, "--agentcost-update", **edit).passes().says("for 3 calls")
    assert not project.run(**edit).passes().run["stale"]


def test_history_that_has_expired_is_recorded_whole(long):
    long.knobs |= {"api": "responses", "held": True}
    long.record().passes()
    provider, respond = long.provider, long.provider.respond
    provider.held.clear()

    def forgetful(path, raw, key=""):
        if (previous := json.loads(raw).get("previous_response_id")) and previous not in provider.held:
            return 400, {}, b'{"error": {"code": "previous_response_not_found"}}'
        return respond(path, raw, key)

    provider.respond = forgetful
    changed(long, **AT_STEP_9).passes().says("for 10 calls")
    assert {call["status"] for call in yaml.safe_load(long.cassette.read_bytes())["calls"]} == {200}
    long.run(**AT_STEP_9).passes()


def test_the_cold_call_counts_as_cold_for_the_purse_and_as_warm_for_the_test(long):
    long.knobs |= {"cache": "advancing", "system_words": 6000}
    cost = long.record().passes().run["cost"]
    changed(long, "--agentcost-max-spend=0.02", **AT_STEP_9).fails("--agentcost-max-spend=0.02 was reached")
    assert not long.provider.bills
    long.budget(f"max_cost={cost * 1.1}")
    changed(long, **AT_STEP_9).passes()


def test_a_call_that_met_an_outage_is_sent_again(project):
    project.budget("", "try:\n    ask('extra', max_retries=0)\nexcept anthropic.APIError:\n    pass\nresearch()")
    project.provider.errors = [500]
    project.record().passes()
    changed(project, "--agentcost-update").passes().says("for 1 call")


def test_a_test_that_fails_keeps_its_cassette(long):
    long.budget("", "research()\nassert not knob('fat_page')")
    long.record().passes()
    before = long.cassette.read_bytes()
    changed(long, **AT_STEP_9).fails("What was paid for is kept")
    assert long.cassette.read_bytes() == before


def test_fixtures_embeddings_and_tools_are_recorded_only_where_they_changed(project):
    project.provider.pages["/search"] = 200, {}, b"Paris lies on the Seine"
    project.write("""
        import requests

        @pytest.fixture(scope="session")
        def index():
            for n in range(knob("pages", 2)):
                openai.OpenAI().embeddings.create(model="text-embedding-3-small", input=f"page {n}")

        @pytest.mark.token_budget
        def test_it(index):
            ask(requests.get(os.environ["SERVER"] + "/search", {"limit": knob("limit", 3)}).text)
    """)
    project.record().passes()
    changed(project, pages=3, limit=30).passes()
    assert [path for path, _ in project.provider.requests] == ["/v1/embeddings", "/search"]
    project.run(pages=3, limit=30).passes()
