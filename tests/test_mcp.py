"""MCP with no `mcp` package: its messages by hand. tests/frameworks has the real client and server."""

import json
import time

import pytest

from pytest_agentcost.cassette.format import Cassette
from pytest_agentcost.core import jsonrpc
from pytest_agentcost.core.errors import InputError
from pytest_agentcost.core.exchange import Exchange
from pytest_agentcost.intercept.handler import Request
from pytest_agentcost.measure.misfit import misfit

from .project.agent import prose
from .replaying import Replay

TEST = """
    import agent, requests

    def post(method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return requests.post(knob("address") + "/messages/", json=message).json()["result"]

    @pytest.fixture(scope="module")
    def connected():
        if knob("wider"):
            post("initialize")

    @pytest.mark.token_budget(max_steps=3)
    def test_it(connected):
        agent.scrape = lambda question, url: post("tools/call", name="scrape", arguments={"url": url})
        research()
"""


def serve(project, words):
    answer = json.dumps({"jsonrpc": "2.0", "id": 1, "result": prose(words, 1)}).encode()
    project.provider.pages["/messages/"] = 200, {"content-type": "application/json"}, answer


def test_a_local_server_is_reached_while_it_is_up_and_is_never_taken_for_anthropic(project):
    project.write(TEST)
    project.knobs = {"address": project.provider.url}
    serve(project, 100)
    project.record(wider=True).passes()
    serve(project, 3000)
    assert project.run(wider=True).fails("scrape").limits == ["max_drift"]
    assert len(project.provider.bills) == 3
    project.run(address="http://127.0.0.1:9").passes().says("localhost/messages was not reached")
    project.configure("agentcost_ignore_hosts = 127.0.0.1")
    project.record("--agentcost-update").passes()
    assert "jsonrpc" not in project.cassette.read_text()


HOST = "https://tools.example"


def rpc(**fields):
    return {"jsonrpc": "2.0", **fields}


def tool_call(id, page):
    return rpc(id=id, method="tools/call", params={"name": "scrape", "arguments": {"page": page}})


def events(*messages):
    return b"".join(map(jsonrpc.as_event, messages))


def older_session(name, posted, *sent):
    endpoint = f"/messages/?session_id={name}"
    body = f"event: endpoint\r\ndata: {endpoint}\r\n\r\n".encode() + events(*sent)
    posts = [Exchange("POST", HOST + endpoint, message, status=202) for message in posted]
    return [Exchange("GET", f"{HOST}/sse", status=200, body=body, error="CancelledError"), *posts]


class Remote(Replay):
    def __init__(self, *exchanges):
        super().__init__(Cassette(list(exchanges)))

    def send(self, path, message=None, method="POST"):
        return self.session.request(Request(method, HOST + path, json.dumps(message).encode() if message else b""))

    def connect(self):
        stream = self.send("/sse", method="GET")
        return jsonrpc.endpoint_in(stream.read()), stream.read


def test_each_session_gets_its_own_answers_under_its_own_ids():
    remote = Remote(
        *older_session("a", [tool_call(1, "one")], rpc(id=1, result="first")),
        *older_session("b", [tool_call(1, "two")], rpc(id=1, result="second")),
    )
    (one, read_one), (other, read_other) = remote.connect(), remote.connect()
    assert read_one() == b""
    remote.send(one, tool_call(7, "two"))
    assert (read_one(), read_other()) == (events(rpc(id=7, result="second")), b"")
    remote.send(other, tool_call("x", "one"))
    assert read_other() == events(rpc(id="x", result="first"))


def test_a_tool_that_asks_its_client_waits_for_the_answer():
    question = rpc(id=0, method="sampling/createMessage")
    remote = Remote(*older_session("a", [tool_call(1, "one")], question, rpc(id=1, result="done")))
    endpoint, read = remote.connect()
    remote.send(endpoint, tool_call(1, "one"))
    assert (read(), read()) == (events(question), b"")
    remote.send(endpoint, rpc(id=0, result="a reply"))
    assert read() == events(rpc(id=1, result="done"))


@pytest.mark.parametrize("cancels", [True, False])
def test_a_request_that_got_no_answer_must_be_cancelled_again(monkeypatch, cancels):
    monkeypatch.setattr("pytest_agentcost.core.exchange._WAIT_SLACK", 0)
    remote = Remote(*older_session("a", [tool_call(1, "slow")]))
    endpoint, read = remote.connect()
    remote.send(endpoint, tool_call(5, "slow"))
    if cancels:
        remote.send(endpoint, rpc(method="notifications/cancelled", params={"requestId": 5}))
    time.sleep(0.001)
    assert (read(), misfit(remote.run()) is None) == ((b"", True) if cancels else (None, False))


def test_a_remote_server_needs_no_login_and_no_recording_of_side_requests():
    answer = json.dumps(rpc(id=1, result="page")).encode()
    remote = Remote(
        Exchange("POST", f"{HOST}/mcp", tool_call(1, "one"), status=401),
        Exchange("POST", f"{HOST}/mcp", tool_call(1, "one"), status=307),
        Exchange("POST", f"{HOST}/mcp/", tool_call(1, "one"), status=200, body=answer),
    )
    assert b"Method not found" in remote.send("/mcp", rpc(id=1, method="server/discover")).exchange.body
    assert json.loads(remote.send("/mcp", tool_call(2, "one")).exchange.body) == rpc(id=2, result="page")
    assert [remote.send("/mcp", method=method).exchange.status for method in ("GET", "DELETE")] == [405, 200]
    with pytest.raises(InputError, match=r"tools/call delete to tools\.example/mcp is not in the cassette"):
        remote.send("/mcp", rpc(id=3, method="tools/call", params={"name": "delete"}))
