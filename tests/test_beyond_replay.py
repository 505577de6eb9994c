"""Changes that the replayer itself sees: tools' requests, streams read further, masked text, and usage in replies."""

import json
from datetime import date, timedelta

import pytest
import yaml

from .standin import Answer, loop

SEARCH = """
    import agent, requests, time, uuid

    def scrape(question, url):
        return eval(knob("call"))

    def post(path="/search", **body):
        return requests.post(os.environ["SERVER"] + path, json=body).text

    def fetch(**headers):
        return requests.get(os.environ["SERVER"] + "/search", headers=headers).text

    def ago(hours):
        return time.strftime("%Y-%m-%dT%H:%M:07", time.localtime(time.time() - hours * 3600))

    def get(path="/search", **query):
        return requests.get(os.environ["SERVER"] + path, params=query).text

    @pytest.mark.token_budget
    def test_it():
        agent.scrape = scrape
        research()
"""
DOCUMENTS = ["7c9e6679-7425-40de-944b-e07fc1f90ae7", "16fd2706-8baf-433b-82eb-8c7fada847da"]


def days_ago(days):
    return (date.today() - timedelta(days)).isoformat()


@pytest.fixture
def tool(project):
    hits = json.dumps([{"id": name, "text": "some words about rivers"} for name in DOCUMENTS]).encode()
    project.provider.pages = {"/search": (200, {}, hits), "/log": (200, {}, b'{"ok": true, "id": 17}')}
    project.provider.pages |= {f"/documents/{name}": (200, {}, b"words of a document") for name in DOCUMENTS}
    project.write(SEARCH)
    return project


@pytest.mark.parametrize(
    ("recorded", "free", "dearer"),
    [
        (
            "post(q=url, max_results=3, request_id=str(uuid.uuid4()), at=time.time())",
            ["post(max_results=2, q=url, request_id=str(uuid.uuid4()), at=time.time())"],
            {
                "post(q=url, max_results=30, request_id='a', at=time.time())": "max_results went from 3 to 30",
                "post(q=url, max_results=3, at=time.time(), raw=True)": "raw went from nothing to true",
                "post(q=url, at=time.time())": "max_results went from 3 to nothing",
            },
        ),
        (
            f"get(q=url, limit=5, since='{days_ago(7)}', tag=uuid.uuid4().hex)",
            [f"get(q=url, limit=1, since='{days_ago(6)}', tag=uuid.uuid4().hex)"],
            {
                f"get(q=url, limit=0, since='{days_ago(7)}', tag=uuid.uuid4().hex)": 'limit went from "5" to "0"',
                f"get(q=url, limit=5, since='{days_ago(400)}', tag=uuid.uuid4().hex)": f'to "{days_ago(400)}"',
            },
        ),
        (
            f"get() and get('/documents/{DOCUMENTS[0]}')",
            [],
            {f"get() and get('/documents/{DOCUMENTS[1]}')": "the path went from"},
        ),
        (
            "post(min_count=50, window_size=3600, client_version='1.2.0', since=ago(1))",
            ["post(min_count=60, window_size=3600, client_version='1.2.1', since=ago(1))"],
            {
                "post(min_count=1, window_size=60, since=ago(1))": "from 50 to 1, window_size went from 3600 to 60",
                "post(min_count=50, window_size=3600, since=ago(12))": "since went from",
            },
        ),
        (
            "fetch(range='bytes=0-500', accept='text/markdown')",
            ["fetch(range='bytes=0-99', accept='text/markdown', cookie='a=b')"],
            {
                "fetch(accept='text/markdown')": 'the header range went from "0-500" to nothing',
                "fetch(range='bytes=0-500', accept='text/html')": 'to "text/html"',
            },
        ),
    ],
    ids=["body", "query", "path", "bounds", "headers"],
)
def test_a_tool_that_asks_for_something_else_needs_recording(tool, recorded, free, dearer):
    tool.record(call=recorded).passes()
    for call in (recorded, *free):
        assert tool.run(call=call).passes().run["stale"] == []
    for call, saying in dearer.items():
        assert set(tool.run(call=call).fails(saying, "--record-changed-cassettes").limits) == {"needs_recording"}


def test_a_request_whose_answer_is_only_a_receipt_may_say_anything(tool):
    tool.record(call="post('/log', text='looked it up', took=41)").passes()
    tool.run(call="post('/log', text='looked it up, at some length', took=3)").passes()


def test_recording_or_accepting_clears_it_and_the_baseline_says_so(tool):
    tool.record(call="post(max_results=3)").passes()
    tool.knobs["call"] = "post(max_results=30)"
    tool.run("--agentcost-update").passes()
    (entry,) = yaml.safe_load(tool.baseline.read_text())["tests"].values()
    assert entry["not_recorded"] == [
        "POST localhost/search asks for something else: max_results went from 3 to 30 (2 times)"
    ]
    tool.run().passes()
    tool.run(call="post(max_results=300)").fails("from 3 to 300")
    tool.record(call="post(max_results=300)").passes()
    tool.run(call="post(max_results=300)").passes()


READERS = {
    "httpx": "import httpx2\nwith httpx2.stream('POST', url, json=body) as reply:\n    read(reply.iter_lines())",
    "requests": "import requests\nwith requests.post(url, json=body, stream=True) as reply:\n    read(reply.iter_lines(None))",
    "aiohttp": """
import aiohttp
async def main():
    async with aiohttp.ClientSession() as session, session.post(url, json=body) as reply:
        async for line in reply.content:
            if not knob("to_the_end"):
                break
asyncio.run(main())""",
}


@pytest.mark.parametrize("client", READERS)
def test_a_stream_that_is_now_read_further_needs_recording(project, client):
    import threading

    left = threading.Event()

    def events():
        yield b'data: {"model": "gpt-4.1", "choices": [{"index": 0, "delta": {"content": "Once"}}]}\n\n'
        left.wait(10)

    project.provider.pages["/v1/chat/completions"] = lambda _: (200, {"content-type": "text/event-stream"}, events())
    head = """
url, read = os.environ["SERVER"] + "/v1/chat/completions", list if knob("to_the_end") else next
body = {"model": "gpt-4.1", "stream": True, "messages": [{"role": "user", "content": "A story?"}]}
"""
    project.budget("", head + READERS[client])
    project.record().passes()
    left.set()
    project.run().passes()
    assert project.run(to_the_end=True).fails("read past where the recording left it").limits == ["needs_recording"]
    project.run("--agentcost-update", to_the_end=True).passes()


CANCELLED = {
    "before its reply": "await asyncio.wait_for(research_async('slow'), 0.3)",
    "in its stream": "async with asyncio.timeout(0.3):\n            await research_async('slow')",
}


@pytest.mark.parametrize("when", CANCELLED)
def test_a_call_that_its_client_cancelled_is_cancelled_again(project, monkeypatch, when):
    import time

    respond = project.provider.respond

    def slowly(path, raw, key):
        status, headers, body = respond(path, raw, key)
        if b"slow" not in raw:
            return status, headers, body
        if isinstance(body, bytes):
            return time.sleep(1) or (status, headers, body)
        return status, headers, (time.sleep(0.5 * at) or event for at, event in enumerate(body))

    monkeypatch.setattr(project.provider, "respond", slowly)
    project.knobs = {"stream": "stream" in when}
    project.budget(
        "",
        f"async def main():\n    with pytest.raises(TimeoutError):\n        {CANCELLED[when]}\nasyncio.run(main())\nask('quick')",
    )
    project.record().passes()
    project.run().passes()


LINKS = """
    import agent, base64, random

    def scrape(question, url):
        token = lambda: base64.urlsafe_b64encode(random.randbytes(knob("token"))).decode().rstrip("=")
        links = [f"https://files.example.test/{n}.pdf" + (f"?X-Amz-Security-Token={token()}" if knob("token") else "") for n in range(10)]
        return prose(300, url) + " " + " ".join(links)

    @pytest.mark.token_budget
    def test_it():
        agent.scrape = scrape
        research()
"""


@pytest.mark.parametrize(("recorded", "today"), [(0, 600), (0, 24), (90, 600), (600, 0)])
def test_what_is_masked_is_counted_as_it_was_sent(project, recorded, today):
    project.write(LINKS)
    project.knobs = {"api": "chat"}
    steps = project.record(token=recorded).passes().run["steps"]
    assert not recorded or f"Token=REDACTED-{recorded * 4 // 3}b ".encode() in project.cassette.read_bytes()
    assert project.run(token=recorded).passes().run["steps"] == steps
    offline, live = project.run(token=today), project.live(token=today)
    assert offline.outcomes == live.outcomes == {"failed" if today else "passed": 1}
    assert offline.run["input_tokens"] == pytest.approx(live.run["input_tokens"], rel=0.05)


COMPACTING = """
    @pytest.mark.token_budget(max_drift=None)
    def test_it(agent_run):
        talk, seen = Conversation("capital of France?"), []
        send = talk.endpoint(talk.client(asynchronous=False))
        while not talk.answer:
            if talk.stream:
                with send(**talk.request()) as stream:
                    reply = talk.final(stream)
            else:
                reply = send(**talk.request())
            usage = reply.usage.to_dict()
            seen.append(sum(usage.get(name) or 0 for name in ("input_tokens", "prompt_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")))
            talk.take(reply)
        assert seen == [step.input_tokens for step in agent_run.steps]
"""


@pytest.mark.parametrize("api", ["anthropic", "chat", "responses"])
@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
def test_replies_tell_todays_usage(project, api, stream):
    project.write(COMPACTING)
    project.knobs = {"api": api, "stream": stream, "cache": "advancing", "system_words": 1500}
    recorded = project.record().passes().run
    assert project.run(page_words=3000).passes().run["input_tokens"] > recorded["input_tokens"] * 1.5


def test_a_meter_inside_a_test_sees_it_too(project):
    project.provider.script = loop(4)
    body = "from pytest_agentcost import Meter\nmeter = Meter()\nresearch(client=meter.attach(anthropic.Anthropic()))\nprint('metered', meter.current.input_tokens)"
    project.budget("", body)
    project.record().passes()
    result = project.run(page_words=3000).fails()
    result.says(f"metered {result.run['input_tokens']}")


def test_another_recorders_replies_stay_as_they_are(project):
    project.provider.script = lambda ask: Answer("Hi", input_tokens=500)
    reply = "anthropic.Anthropic().messages.create(model='claude-sonnet-4-6', max_tokens=9, messages=[{'role': 'user', 'content': knob('text')}])"
    project.write(f"import vcr\ndef test_it():\n    with vcr.use_cassette({str(project.cassette)!r}):\n        {reply}")
    project.run(online=True, text="Hello").passes()
    project.budget("max_drift=None", f"assert {reply}.usage.input_tokens == 500")
    assert project.run(text="Hello" + " again" * 200).passes().run["input_tokens"] > 650


def test_bedrocks_headers_tell_todays_usage(project):
    reply = {"type": "message", "role": "assistant", "content": [], "usage": {"input_tokens": 20, "output_tokens": 5}}
    headers = {"content-type": "application/json", "x-amzn-bedrock-input-token-count": "20"}
    path = "/model/anthropic.claude-sonnet-4-6/invoke"
    project.provider.pages[path] = 200, headers, json.dumps(reply).encode()
    body = f"""
        import requests
        body = {{"anthropic_version": "1", "messages": [{{"role": "user", "content": prose(knob("words"), 1)}}]}}
        reply = requests.post(os.environ["SERVER"] + "{path}", json=body)
        assert int(reply.headers["x-amzn-bedrock-input-token-count"]) == reply.json()["usage"]["input_tokens"]
    """
    project.budget("max_drift=None", body)
    project.record(words=10).passes()
    assert project.run(words=500).passes().run["input_tokens"] > 400


def test_a_short_opening_request_does_not_overrule_what_the_results_show_of_the_tokenizer(project):
    project.budget("max_drift=None", "import agent\nagent.instructions = lambda: 'Be brief.'\nresearch()")
    project.record(page_words=800).passes()
    offline, live = project.run(page_words=5000).run, project.live(page_words=5000).run
    assert offline["input_tokens"] == pytest.approx(live["input_tokens"], rel=0.03)
