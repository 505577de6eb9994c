"""With only a bare marker and the provider out of reach: what must fail, and what must not."""

import pytest

from .standin import Answer, loop

APIS = ["anthropic", "chat", "responses"]
THREE = """
    from concurrent.futures import ThreadPoolExecutor

    @pytest.mark.token_budget
    def test_it():
        questions = knob("order", ["about lions?", "about tigers?", "about bears?"])
        if knob("threads"):
            with ThreadPoolExecutor(3) as pool:
                answers = list(pool.map(research, questions))
        else:
            async def together():
                return await asyncio.gather(*map(research_async, questions))
            answers = asyncio.run(together())
        for question, answer in zip(questions, answers):
            assert question in answer
"""


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("call", ["research()", "asyncio.run(research_async())"], ids=["sync", "async"])
def test_a_fatter_tool_result_fails_and_no_change_passes(project, api, stream, call):
    project.knobs = {"api": api, "stream": stream}
    project.budget("", f"assert 'Paris' in {call}")
    recorded = project.record().passes().run
    assert [step["input_tokens"] for step in recorded["steps"]] == [bill.input for bill in project.provider.bills]
    assert [step["output_tokens"] for step in recorded["steps"]] == [bill.output for bill in project.provider.bills]
    files, requests = project.files(), len(project.provider.requests)

    assert project.run().passes().run["steps"] == recorded["steps"]
    fat = project.run(page_words=3000).fails("result of `scrape`, first sent in step 2", "--agentcost-update")
    assert [step["estimated"] for step in fat.run["steps"]] == [False, True, True]
    assert (project.files(), len(project.provider.requests)) == (files, requests)


@pytest.mark.parametrize("api", APIS)
def test_regressions_fail_with_their_cause(project, api):
    project.knobs = {"api": api, "page_words": 200}
    project.record().passes()
    assert project.run(system_words=600).fails().causes == ["instructions (system prompt) grew"]
    (added,) = project.run(extra_tools=10).fails().causes
    assert added.startswith("tool definitions added: `")
    project.run(cap=2).fails("2 steps, 1 fewer than the baseline's 3", "no longer made: step 3")
    dearer = "claude-opus-4-6" if api == "anthropic" else "gpt-4.1"
    swapped = project.run(model=dearer).fails("cost grew", "model changed from")
    assert swapped.causes[0].endswith(dearer)
    assert {step["model"] for step in swapped.run["steps"]} == {dearer}


@pytest.mark.parametrize("api", APIS)
def test_harmless_changes_pass(project, api):
    project.knobs = {"api": api, "uuid": True}
    recorded = project.record().passes().run
    assert project.run().passes().run["input_tokens"] == pytest.approx(recorded["input_tokens"], rel=0.01)
    project.run(adjective="thorough and very patient").passes().says("worth re-recording")
    project.run(page_words=100).passes().says("well under the baseline", "pytest --agentcost-update")


@pytest.mark.parametrize("api", APIS)
def test_key_order_and_headers_change_nothing(project, api):
    project.knobs = {"api": api}
    recorded = project.record().passes().run
    replayed = project.run(other_key_order=True, headers={"x-stainless-package-version": "99.0"}).passes().run
    assert replayed["steps"] == recorded["steps"]


@pytest.mark.parametrize(
    "extra",
    [
        "ask('one more thing')",
        "try:\n    ask('one more thing')\nexcept BaseException:\n    pass",
        "import threading\nthread = threading.Thread(target=ask, args=['one more thing'])\nthread.start()\nthread.join()",
        "async def both():\n    await asyncio.gather(research_async('one more thing'), return_exceptions=True)\nasyncio.run(both())",
    ],
    ids=["bare", "swallowed", "in a thread", "gathered"],
)
def test_an_extra_call_fails_at_once(project, monkeypatch, extra):
    project.record().passes()
    project.budget("", f"research()\n{extra}")
    slept = []
    monkeypatch.setattr("time.sleep", slept.append)
    assert project.run().fails("extra model call", "one more thing", "--record-changed-cassettes").limits == [
        "unrecorded_call"
    ]
    assert not slept


@pytest.mark.parametrize("extra_first", [True, False])
def test_an_extra_call_is_named_wherever_it_comes(project, extra_first):
    project.record().passes()
    project.budget("", "ask('a summary, please')\nresearch()" if extra_first else "research()\nresearch()")
    project.run().fails("extra model call", "a summary, please" if extra_first else "capital of France")


@pytest.mark.parametrize("threads", [False, True], ids=["tasks", "threads"])
def test_concurrent_conversations_keep_their_own_answers(project, threads):
    project.write(THREE)
    project.knobs, project.provider.delay = {"threads": threads}, 0.15
    recorded = project.record().passes().run
    backwards = ["about bears?", "about tigers?", "about lions?"]
    assert project.run(order=backwards).passes().run["steps"] == recorded["steps"]
    project.run(order=backwards, adjective="brisk", uuid=True).passes()
    fat = project.run(order=backwards, page_words=3000, fat_for="about tigers?").fails("result of `scrape`")
    assert [step["estimated"] for step in fat.run["steps"]] == [False] * 7 + [True] * 2

    again = project.record(order=backwards).passes().run
    assert [step["input_tokens"] for step in again["steps"]] == [step["input_tokens"] for step in recorded["steps"]]


def test_reworded_openings_go_by_closest_content(project):
    project.budget("", "for animal in knob('order'):\n    assert animal in ask(knob('wording').format(animal))")
    project.record(order=["lions", "tigers", "bears"], wording="Tell me about {}").passes()
    project.run(order=["bears", "lions", "tigers"], wording="Please tell me all about {} today").passes()


def test_trimmed_history_still_matches(project):
    project.provider.script = loop(5)
    project.budget("", "assert 'Paris' in research()")
    whole = project.record().passes().run
    for turns in (1, 0):
        trimmed = project.run(keep_turns=turns).passes().run
        assert len(trimmed["steps"]) == 5
        assert trimmed["steps"][-1]["input_tokens"] == pytest.approx(whole["steps"][turns]["input_tokens"], rel=0.03)


def test_one_growing_prompt_keeps_its_place(project):
    """As agents do that paste every thought and observation into a single message."""
    project.provider.script = lambda ask: Answer(f"Thought number {ask.question.count('Observation')} is a long one.")
    body = """
        pad = "Question?"
        for number in range(4):
            thought = ask(pad)
            assert f"number {number} " in thought
            pad += f"\\n{thought}\\nObservation: {prose(knob('page_words'), number)}"
    """
    project.budget("", body)
    project.record(page_words=100).passes()
    assert project.run(page_words=500).fails("user messages").limits == ["max_drift"]


def test_growth_carries_through_history_that_the_server_holds(project):
    project.knobs, project.provider.script = {"api": "responses", "held": True}, loop(4)
    project.record().passes()
    offline = project.run(page_words=3000, fat_page="/1").fails("result of `scrape`, first sent in step 2").run
    billed = project.live(page_words=3000, fat_page="/1").run
    for ours, theirs in zip(offline["steps"], billed["steps"], strict=True):
        assert ours["input_tokens"] == pytest.approx(theirs["input_tokens"], rel=0.005)


def test_small_growth_never_fails(project):
    project.budget("", "ask(knob('text'))")
    project.record(text="Hello").passes()
    project.run(text="Hello" + " again" * 20).passes()
    project.run(text="Hello" + " again" * 32).fails("user messages")
    project.budget("min_drift_tokens=100", "ask(knob('text'))")
    project.run(text="Hello" + " again" * 80).passes()


def test_a_swap_to_a_model_with_no_price_cannot_pass(project):
    project.record().passes()
    assert project.run(model="house-model").fails("no known price for house-model").run["cost"] is None


def test_a_swap_to_the_newer_tokenizer_counts_more_tokens(project):
    project.knobs = {"model": "claude-opus-4-6"}
    recorded = project.record().passes().run
    swapped = project.run(model="claude-opus-4-7").fails("model changed").run
    assert swapped["input_tokens"] > recorded["input_tokens"] * 1.1
    assert swapped["output_tokens"] > recorded["output_tokens"]


def test_a_dearer_service_tier_fails(project):
    project.knobs = {"model": "claude-opus-4-8"}
    recorded = project.record().passes().run
    fast = project.run(extra={"extra_body": {"speed": "fast"}}).fails("speed=fast").run
    assert fast["cost"] == pytest.approx(recorded["cost"] * 2)


def test_switching_to_streaming_asks_for_a_new_recording(project):
    project.record().passes()
    project.run(stream=True).fails("is now streamed", "--record-changed-cassettes")


def test_a_large_batch_of_reworded_openings_keeps_its_answers(project):
    body = """
        import random
        client, numbers = anthropic.Anthropic(), list(range(60))
        random.Random(knob("wording")).shuffle(numbers)
        for number in numbers:
            assert f"item {number}:" in research(f"item {number}: {knob('wording')} {prose(30, number)}", client)
    """
    project.provider.script = loop(1)
    project.budget("", body)
    project.record(wording="classify").passes()
    project.run(wording="please label").passes()
