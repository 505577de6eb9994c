"""The guard for application code, against the stand-in directly."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import anthropic
import httpx2
import openai
import pytest

from pytest_agentcost import Meter, TokenBudgetExceeded

from .project import agent


@pytest.fixture
def client_for(provider, monkeypatch):
    def make(meter, api="anthropic", asynchronous=False, **knobs):
        monkeypatch.setenv("KNOBS", json.dumps({"api": api, **knobs}))
        kind = (
            getattr(anthropic, "Async" * asynchronous + "Anthropic")
            if api == "anthropic"
            else getattr(openai, "Async" * asynchronous + "OpenAI")
        )
        return meter.attach(kind(base_url=provider.url + "/v1" * (api != "anthropic"), api_key="key"))

    return make


@pytest.mark.parametrize("api", ["anthropic", "chat", "responses"])
@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("asynchronous", [False, True], ids=["sync", "async"])
def test_the_refusal_reaches_the_caller_as_itself(provider, client_for, monkeypatch, api, stream, asynchronous):
    provider.encoding = "gzip"
    meter = Meter(max_input_tokens=6000)
    client = client_for(meter, api, asynchronous, stream=stream, page_words=6000, fat_page="/2").with_options(
        timeout=30
    )
    monkeypatch.setattr(type(client), "_sleep_for_retry", None)
    with pytest.raises(TokenBudgetExceeded, match="step 3 was refused") as caught, meter.run() as run:
        asyncio.run(agent.research_async(client=client)) if asynchronous else agent.research(client=client)
    assert type(caught.value) is TokenBudgetExceeded
    assert (caught.value.limit, caught.value.step, caught.value.sent_tokens) == (
        "max_input_tokens",
        3,
        run.input_tokens,
    )
    assert [(step.input_tokens, step.output_tokens) for step in run.steps] == [
        (bill.input, bill.output) for bill in provider.bills
    ]
    assert len(provider.requests) == 2
    assert run.cost > 0


def test_each_run_has_its_own_budget(client_for):
    meter = Meter(max_steps=3)
    client = client_for(meter)

    def one(question):
        with meter.run() as run:
            agent.research(question, client)
        return len(run.steps)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(one, "abcd")) == [3] * 4
    assert meter.current.steps == []
    with meter.run() as run, ThreadPoolExecutor(1) as pool:
        pool.submit(agent.research, "in a worker", client).result()
    assert len(run.steps) == 3


def test_nothing_global_is_patched(provider, client_for):
    before = dict(vars(anthropic.Anthropic)), dict(vars(httpx2.Client)), dict(vars(httpx2.HTTPTransport))
    meter = Meter(max_steps=3)
    client = meter.attach(client_for(meter))
    agent.research(client=client)
    agent.research(client=anthropic.Anthropic(base_url=provider.url, api_key="key"))
    assert (dict(vars(anthropic.Anthropic)), dict(vars(httpx2.Client)), dict(vars(httpx2.HTTPTransport))) == before
    assert isinstance(client, anthropic.Anthropic)
    assert len(meter.current.steps) == 3


def test_streams_keep_streaming(provider, client_for):
    seen = threading.Event()

    def chunks():
        for text in ("first", "then"):
            text += "" if text == "first" or seen.wait(10) else " held up"
            yield (
                b"data: "
                + json.dumps({"model": "gpt-4.1", "choices": [{"index": 0, "delta": {"content": text}}]}).encode()
                + b"\n\n"
            )

    provider.pages["/v1/chat/completions"] = lambda _: (200, {"content-type": "text/event-stream"}, chunks())
    meter = Meter(max_steps=1)
    texts = []
    for chunk in client_for(meter, "chat").chat.completions.create(
        model="gpt-4.1", messages=[{"role": "user", "content": "Hi"}], stream=True
    ):
        seen.set()
        texts.append(chunk.choices[0].delta.content)
    assert texts == ["first", "then"]
    assert meter.current.steps[0].estimated


def test_failed_attempts_give_their_share_back(provider, client_for):
    provider.errors = [529, 429]
    meter = Meter(max_steps=3)
    assert "Paris" in agent.research(client=client_for(meter))


def test_mistakes_are_explained():
    with pytest.raises(ValueError, match="Accepted: max_input_tokens, max_step_tokens, max_cost, max_steps"):
        Meter(max_drift=0.1)
    with pytest.raises(TypeError, match="anthropic or openai client"):
        Meter().attach(object())
