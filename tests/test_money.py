"""Nothing is spent past a ceiling, and nothing at all on replay."""

import itertools
import time

import pytest
import yaml

from .harness import KEY
from .standin import loop

ELSEWHERE = "provider.invalid"


@pytest.mark.parametrize("flag", ["--record-cassettes", "--agentcost-live"])
@pytest.mark.parametrize("ceiling", ["max_input_tokens=9000", "max_step_tokens=5000", "max_cost=0.02", "max_steps=2"])
def test_the_step_that_would_pass_a_ceiling_is_not_sent(project, flag, ceiling):
    project.budget(ceiling, "try:\n    research()\nexcept BaseException:\n    ask('swallowed, and on we go')")
    result = project.run(flag, page_words=6000, fat_page="/2").fails(
        "step 3 was refused before it was sent", "an estimated"
    )
    result.says(f"{sum(bill.input for bill in project.provider.bills):,} input tokens sent so far")
    assert result.limits == [ceiling.partition("=")[0]]
    assert len(project.provider.requests) == 2
    assert not project.cassette.exists()


@pytest.mark.parametrize(
    "knobs", [{}, {"cache": "advancing", "system_words": 2000}, {"api": "responses", "held": True}]
)
def test_a_run_just_under_its_ceilings_is_not_refused(project, knobs):
    project.knobs = knobs
    run = project.record().passes().run
    project.budget(f"{int(run['input_tokens'] * 1.05)}, max_cost={run['cost'] * 1.05}, max_steps=3")
    project.record().passes()


def test_concurrent_calls_reserve_their_share(project):
    project.provider.delay = 0.3
    body = """
        async def all_at_once():
            await asyncio.gather(*(research_async(str(n)) for n in range(6)), return_exceptions=True)
        asyncio.run(all_at_once())
    """
    project.budget("2400", body)
    project.record().fails("step 3 was refused")
    assert len(project.provider.requests) == 2


def test_max_cost_stops_a_model_with_no_price_after_one_call(project):
    project.budget("max_cost=5")
    project.record(model="house-model").fails("no known price for house-model")
    assert len(project.provider.requests) == 1


def test_a_replay_goes_on_past_a_ceiling(project):
    project.provider.script = loop(6)
    project.record().passes()
    project.budget("max_steps=2")
    assert len(project.run().fails("6 steps is over max_steps=2").run["steps"]) == 6


def test_keys_are_placeholders_for_the_metered_test_alone(project):
    project.write(f"""
        @pytest.mark.token_budget
        def test_it():
            research()
            assert knob("recording") or {KEY!r} not in str(dict(os.environ))

        def test_unmetered():
            assert {KEY!r} in os.environ["ANTHROPIC_API_KEY"]
    """)
    project.record(recording=True).passes(2)
    project.run(online=True).passes(2)
    assert len(project.provider.requests) == 3


def test_clients_built_at_import_time_work_and_live_tests_stay_skipped(project):
    project.write("""
        CLAUDE, GPT = anthropic.Anthropic(), openai.OpenAI()
        BY_HAND = openai.OpenAI(api_key=os.environ["OPENAI_API_KEY"])

        @pytest.fixture(scope="module")
        def shared():
            return openai.OpenAI()

        @pytest.mark.token_budget
        def test_it(shared):
            research(client=CLAUDE)
            for client in (GPT, BY_HAND, shared):
                client.responses.create(model="gpt-4.1", input="Hello")

        @pytest.mark.skipif(not os.getenv("OPENAI_API_KEY") or "ANTHROPIC_API_KEY" not in os.environ, reason="live")
        def test_live():
            pass
    """)
    project.record().passes(2)
    project.run().ended(passed=1, skipped=1)


@pytest.mark.parametrize(
    ("attempt", "limit"),
    [
        (f"import socket; socket.create_connection(('{ELSEWHERE}', 443))", "network"),
        (f"import socket; socket.socket().connect(('{ELSEWHERE}', 443))", "network"),
        (f"asyncio.run(asyncio.open_connection('{ELSEWHERE}', 443))", "network"),
        (f"import requests; requests.get('https://{ELSEWHERE}/page')", "unrecorded_request"),
        (f"import httpx2; httpx2.get('https://{ELSEWHERE}/page')", "unrecorded_request"),
    ],
)
def test_a_replay_refuses_connections_beyond_loopback(project, attempt, limit):
    project.record().passes()
    project.budget("", f"research()\ntry:\n    {attempt}\nexcept BaseException:\n    pass")
    assert project.run().fails(ELSEWHERE, "agentcost_ignore_hosts").limits == [limit]


def test_an_ignored_host_is_let_through_but_its_model_calls_are_not(project):
    project.provider.pages["/page"] = 200, {}, b"fresh"
    project.configure("agentcost_ignore_hosts = 127.0.0.*")
    project.budget(
        "", f"research()\nimport requests\nassert requests.get('{project.provider.url}/page').text == 'fresh'"
    )
    project.record().passes()
    assert b"fresh" not in project.cassette.read_bytes()
    project.run().passes()
    assert [path for path, _ in project.provider.requests[3:]] == ["/page", "/page"]


def test_teardown_may_clean_up_but_not_call_a_model(project):
    project.provider.pages["/v1/files/1"] = 200, {}, b"gone"
    project.write("""
        @pytest.fixture
        def upload():
            yield
            import httpx2
            assert httpx2.delete(os.environ["SERVER"] + "/v1/files/1").text == "gone"
            if knob("late_call"):
                ask("goodbye")

        @pytest.mark.token_budget
        def test_it(upload):
            research()
    """)
    project.record().passes()
    project.run().passes()
    assert (
        project.record(late_call=True).ended(passed=1, errors=1).says("after the test's verdict").run["outcome"]
        == "error"
    )
    assert len(project.provider.bills) == 3


def test_websockets_are_pointed_out(project):
    body = """
        import websockets.sync.client
        research()
        with pytest.raises(Exception):
            websockets.sync.client.connect(os.environ["SERVER"].replace("http", "ws"))
    """
    project.budget("", body)
    project.record().passes().says("left out: a WebSocket to 127.0.0.1")


def test_background_traffic_is_never_recorded_and_never_missed(project):
    body = """
        import hashlib, requests
        research()
        for _ in range(knob("traces")):
            requests.post(os.environ["SERVER"] + "/v1/traces/ingest", json={"data": []})
        if knob("downloads"):
            assert requests.get("https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json").status_code == 404
            vocabulary = requests.get("https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken").content
            assert hashlib.sha256(vocabulary).hexdigest().startswith("446a9538")
    """
    project.budget("", body)
    project.record(traces=1).passes()
    assert b"traces" not in project.cassette.read_bytes()
    project.run(traces=3, downloads=True).passes()


@pytest.mark.parametrize(
    "listen",
    [
        "import httpx2\nwith httpx2.stream('GET', url) as events:\n    first = next(events.iter_lines())",
        "import httpx2\nfirst = next(httpx2.Client().send(httpx2.Request('GET', url), stream=True).iter_lines())",
        "import requests\nfirst = next(requests.get(url, stream=True).iter_lines()).decode()",
        "import aiohttp\nasync def listen():\n    async with aiohttp.ClientSession() as s, s.get(url) as r:\n        return await r.content.readline()\nfirst = asyncio.run(listen()).decode().strip()",
    ],
    ids=["httpx", "left open", "requests", "aiohttp"],
)
def test_an_endless_event_stream_does_not_hang_recording(project, listen):
    def events():
        for number in itertools.islice(itertools.count(), 6000):
            yield f"data: {number}\n\n".encode()
            time.sleep(0.01)

    project.provider.pages["/events"] = lambda body: (200, {"content-type": "text/event-stream"}, events())
    project.budget("", f"url = os.environ['SERVER'] + '/events'\n{listen}\nassert first == 'data: 0'\nresearch()")
    project.record().passes()
    assert b"data: 5999" not in project.cassette.read_bytes()
    project.run().passes()


@pytest.mark.parametrize("api", ["anthropic", "chat"])
def test_recorded_retries_are_not_steps_and_do_not_sleep(project, monkeypatch, api):
    project.knobs, project.provider.errors = {"api": api}, [429, 529]
    assert len(project.record().passes().run["steps"]) == 3
    assert [entry["status"] for entry in yaml.safe_load(project.cassette.read_text())["calls"]][:3] == [429, 529, 200]
    slept = []
    monkeypatch.setattr("time.sleep", slept.append)
    assert len(project.run().passes().run["steps"]) == 3
    project.run(adjective="bold").passes()
    assert not slept


def test_an_error_that_the_agent_handled_is_replayed(project, monkeypatch):
    project.provider.errors = [529] * 3
    project.budget("", "with pytest.raises(anthropic.APIStatusError):\n    ask('first choice')\nask('fallback')")
    project.record().passes().says("3 model calls that got an error")
    slept = []
    monkeypatch.setattr("time.sleep", slept.append)
    assert len(project.run().passes().run["steps"]) == 1
    assert sum(slept) < 0.01
