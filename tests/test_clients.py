"""Every HTTP client, through each of the interceptors."""

import json

import pytest

from .harness import NOBODY_LISTENS
from .standin import Answer, StandIn

POSTS = {
    "httpx2": "import httpx2\nreply = httpx2.post(url, json=body).json()",
    "requests": "import requests\nreply = requests.post(url, json=body).json()",
    "urllib3": "import urllib3\nreply = urllib3.PoolManager().request('POST', url, json=body).json()",
    "urllib": "import urllib.request\nreply = json.load(urllib.request.urlopen(url, json.dumps(body).encode()))",
    "aiohttp": """
import aiohttp
async def post():
    async with aiohttp.ClientSession() as session, session.post(url, json=body) as response:
        return await response.json()
reply = asyncio.run(post())""",
    "aiohttp, chunked": """
import aiohttp
async def post():
    async def pieces():
        yield json.dumps(body).encode()
    async with aiohttp.ClientSession() as session, session.post(url, data=pieces()) as response:
        return await response.json()
reply = asyncio.run(post())""",
    "requests, chunked": "import requests\nreply = requests.post(url, data=iter([json.dumps(body).encode()])).json()",
    "http.client": """
import http.client
connection = http.client.HTTPConnection(url.split("/")[2])
connection.connect()
connection.sock.settimeout(30)
connection.request("POST", "/v1/chat/completions", json.dumps(body))
reply = json.load(connection.getresponse())""",
}
CALL = """
url = os.environ["SERVER"] + "/v1/chat/completions"
body = {"model": "gpt-4.1", "messages": [{"role": "user", "content": prose(knob("words", 300), 1)}]}
"""


@pytest.mark.parametrize("client", POSTS)
def test_model_calls_are_recorded_replayed_measured_and_refused(project, client):
    project.provider.encoding = None if client in ("urllib", "http.client") else "gzip"
    project.budget("1000", f"{CALL}{POSTS[client]}\nassert 'Paris' in reply['choices'][0]['message']['content']")
    assert project.record().passes().run["input_tokens"] == project.provider.bills[0].input
    assert b"Paris" in project.cassette.read_bytes()
    assert not project.run().passes().run["estimated"]
    project.run(words=600).fails("user messages")
    project.record(words=2000).fails("step 1 was refused")
    assert len(project.provider.requests) == 1


@pytest.mark.parametrize(
    "fetch",
    ["httpx2.get(url, follow_redirects=True).content", "requests.get(url).content", "asyncio.run(with_aiohttp(url))"],
)
def test_a_tools_traffic_is_replayed_by_method_and_url(project, fetch):
    picture = bytes(range(256))
    project.provider.pages = {"/old": (302, {"location": "/new"}, b""), "/new": (200, {}, picture)}
    body = f"""
        import aiohttp, httpx2, requests
        async def with_aiohttp(url):
            async with aiohttp.ClientSession() as session, session.get(url) as response:
                return await response.read()
        url = os.environ["SERVER"] + "/old?" + knob("query")
        assert {fetch} == {picture!r}
        research()
    """
    project.budget("", body)
    project.record(query="a=1&b=2").passes()
    assert len(project.run(query="b=2&a=1").passes().run["steps"]) == 3


def test_posts_to_one_url_go_by_their_bodies(project):
    project.provider.pages["/search"] = lambda body: (200, {}, body)
    project.budget(
        "",
        "import httpx2\nfor word in knob('words'):\n    assert httpx2.post(os.environ['SERVER'] + '/search', json={'q': word}).json() == {'q': word}\nresearch()",
    )
    project.record(words=["a", "b"]).passes()
    project.run(words=["b", "a", "b"]).passes()


def test_a_head_request_keeps_its_length(project):
    project.provider.pages["/file"] = 200, {}, b"12345"
    project.budget(
        "",
        "import requests\nassert requests.head(os.environ['SERVER'] + '/file').headers['content-length'] == '5'\nask('Hi')",
    )
    project.record().passes()
    project.run().passes()


def test_a_mock_transport_is_left_alone(project):
    body = """
        import httpx2
        mocked = httpx2.Client(transport=httpx2.MockTransport(lambda request: httpx2.Response(200, text=knob("page"))))
        assert mocked.get("https://example.test/").text == knob("page")
        research()
    """
    project.budget("", body)
    project.record(page="one").passes()
    project.run(page="two").passes()


def test_an_agent_behind_a_local_server_still_runs_on_replay(project):
    body = """
        import http.server, threading, requests
        class App(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                answer = research().encode()
                self.send_response(200)
                self.end_headers()
                self.wfile.write(answer)
        with http.server.HTTPServer(("127.0.0.1", 0), App) as server:
            (thread := threading.Thread(target=server.serve_forever, args=[0.01], daemon=True)).start()
            assert "Paris" in requests.get(f"http://127.0.0.1:{server.server_port}/ask").text
            server.shutdown()
            thread.join()
    """
    project.budget("", body)
    project.record().passes()
    project.run(page_words=3000).fails("result of `scrape`")


def test_a_stream_reaches_the_client_while_it_is_recorded(project):
    import threading

    seen = threading.Event()

    def events():
        yield b"data: first\n\n"
        yield b"data: in time\n\n" if seen.wait(10) else b"data: held up\n\n"

    project.provider.pages = {"/events": lambda _: (200, {}, events()), "/seen": lambda _: seen.set() or (200, {}, b"")}
    body = """
        import httpx2
        with httpx2.stream("GET", os.environ["SERVER"] + "/events") as response:
            lines = filter(None, response.iter_lines())
            next(lines)
            httpx2.get(os.environ["SERVER"] + "/seen")
            assert list(lines) == ["data: in time"]
        research()
    """
    project.budget("", body)
    project.record().passes()


def test_a_stream_with_no_usage_is_estimated_once_and_kept(project):
    project.knobs = {"api": "chat", "stream": True, "usage": False}
    recorded = project.record().passes().run
    assert all(step["estimated"] for step in recorded["steps"])
    assert recorded["input_tokens"] == pytest.approx(sum(bill.input for bill in project.provider.bills), rel=0.03)
    replayed = project.run().passes().run
    assert (replayed["steps"], replayed["counter"]) == (recorded["steps"], None)
    project.run(page_words=3000).fails("result of `scrape`")


def test_a_stream_cut_by_the_server_is_kept_and_cut_again(project):
    project.provider.script, project.provider.cut_streams_after = lambda ask: Answer("word " * 400), 4
    project.budget(
        "", "with pytest.raises(Exception, match='RemoteProtocolError|incomplete|Connection'):\n    research()"
    )
    project.knobs = {"stream": True, "retries": 0}
    for result in (project.record(), project.run()):
        (step,) = result.passes().run["steps"]
        assert step["estimated"]
        assert step["input_tokens"] == project.provider.bills[0].input
        assert step["output_tokens"] == pytest.approx(400, rel=0.2)


def test_a_call_in_an_unknown_format_is_never_silently_left_out(project):
    project.provider.pages["/api/chat"] = 200, {}, json.dumps({"message": {}, "eval_count": 12}).encode()
    project.budget(
        "", "research()\nimport httpx2\nhttpx2.post(os.environ['SERVER'] + '/api/chat', json={'model': 'llama3'})"
    )
    project.record().fails("/api/chat looks like a paid model call")
    project.run().fails("agentcost_unmetered_urls")
    project.configure("agentcost_unmetered_urls = /api/chat")
    project.run().passes().says("left out: 1 call matching agentcost_unmetered_urls")


def test_look_alikes_are_not_steps(project):
    project.provider.pages = {
        "/v1/embeddings": (200, {}, b'{"data": [], "usage": {"prompt_tokens": 8, "total_tokens": 8}}'),
        "/v1/messages/count_tokens": (200, {}, b'{"input_tokens": 9}'),
        "/sms/v1/messages": (200, {}, b'{"status": "sent"}'),
    }
    body = """
        import httpx2
        for path in ("/v1/embeddings", "/v1/messages/count_tokens"):
            httpx2.post(os.environ["SERVER"] + path, json={"model": "m", "messages": []})
        httpx2.post(os.environ["SERVER"] + "/sms/v1/messages", json={"to": "someone"})
        research()
    """
    project.budget("", body)
    for result in (project.record(), project.run()):
        assert len(result.passes().says("left out: 1 call to rerank or embed that is not priced").run["steps"]) == 3


def test_a_background_response_counts_once(project):
    queued = {"id": "resp_1", "model": "gpt-4.1", "status": "queued", "output": [], "usage": None}
    done = queued | {"status": "completed", "usage": {"input_tokens": 500, "output_tokens": 40}}
    polls = iter([queued, done, done])
    as_json = {"content-type": "application/json"}
    project.provider.pages = {
        "/v1/responses": (200, as_json, json.dumps(queued).encode()),
        "/v1/responses/resp_1": lambda _: (200, as_json, json.dumps(next(polls)).encode()),
    }
    body = """
        client = openai.OpenAI()
        client.responses.create(model="gpt-4.1", input="Hello", background=True)
        assert [client.responses.retrieve("resp_1").status for _ in range(3)] == ["queued", "completed", "completed"]
    """
    project.budget("", body)
    for result in (project.record(), project.run()):
        (step,) = result.passes().run["steps"]
        assert (step["input_tokens"], step["output_tokens"], step["estimated"]) == (500, 40, False)


def test_a_new_request_to_a_local_server_fails_unless_the_test_runs_that_server(project):
    project.provider.pages["/new"] = 200, {}, b"live"
    project.record().passes()
    project.budget(
        "",
        "research()\nimport httpx2\ntry:\n    print(httpx2.get(knob('server') + '/new'))\nexcept BaseException:\n    pass",
    )
    for server in (project.provider.url, NOBODY_LISTENS):
        project.run(server=server).fails("/new is not in the cassette")
    with StandIn() as own:
        project.run(server=own.url).passes()
    assert (len(project.provider.requests), len(own.requests)) == (3, 1)


def test_a_tool_that_reads_metrics_is_not_taken_for_telemetry(project):
    project.provider.pages["/v1/metrics"] = 200, {}, b"load 0.7"
    project.budget(
        "", "import httpx2\nassert httpx2.get(os.environ['SERVER'] + '/v1/metrics').text == 'load 0.7'\nresearch()"
    )
    project.record().passes()
    project.run().passes()


def test_growth_in_input_that_the_provider_stores_is_not_missed(project):
    project.provider.pages["/v1beta/cachedContents"] = 200, {}, b'{"name": "cachedContents/1"}'
    project.budget(
        "",
        "import httpx2\nhttpx2.post(os.environ['SERVER'] + '/v1beta/cachedContents', json={'contents': prose(knob('words'), 1)})\nresearch()",
    )
    project.record(words=500).passes()
    project.run(words=505).passes()
    project.run(words=1000).fails("leaves with the provider has grown")
