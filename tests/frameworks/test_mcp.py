"""The `mcp` package's own client and server, over both HTTP transports."""

import importlib
import re
import shutil
from pathlib import Path

import pytest

pytest.importorskip("mcp")
for name in ("mcp.client.sse", "mcp.server.mcpserver", "uvicorn"):
    importlib.import_module(name)  # once, as pytester forgets what an inner run imports

TEST = """
    from mcp_agent import *

    @pytest.fixture(scope=knob("scope", "function"))
    def address():
        with serving() as local:
            yield knob("address", local)

    @pytest.mark.token_budget
    def test_it(address):
        progress = asyncio.run(asyncio.wait_for(research_over_mcp(address), 20))
        assert progress == [1, 1] or knob("transport") == "json"
"""
TRANSPORTS = {
    "streamable": {},
    "streamable, JSON": {"transport": "json"},
    "streamable, no session": {"mode": "auto"},
    "sse": {"transport": "sse"},
}
NOT_REACHED = "was not reached, so its recorded answers were used"
REMOTE = {"server": "none", "address": "https://tools.example"}


@pytest.fixture(params=TRANSPORTS)
def served(request, project):
    shutil.copy(Path(__file__).parents[1] / "project/mcp_agent.py", project.path)
    project.write(TEST)
    project.knobs = dict(TRANSPORTS[request.param])
    return project


def as_if_remote(project):
    pattern = r"http://127\.0\.0\.1:\d+(?=/(mcp|sse|messages))"
    project.cassette.write_text(re.sub(pattern, REMOTE["address"], project.cassette.read_text()))
    project.knobs |= REMOTE


@pytest.mark.parametrize("where", [{}, {"scope": "module"}, {"server": "child"}], ids=["thread", "wider", "child"])
def test_a_local_server_is_code_under_test(served, where):
    served.knobs |= where
    recorded = served.record().passes().run
    again = served.run().passes()
    assert again.run["steps"] == recorded["steps"]
    assert NOT_REACHED not in again.text
    assert served.run(page_words=3000).fails("scrape").limits == ["max_drift"]


def test_a_local_server_that_is_down_is_replayed(served):
    recorded = served.record().passes().run
    assert served.run(server="none").passes().says(NOT_REACHED).run["steps"] == recorded["steps"]


def test_a_remote_server_is_replayed(served):
    served.record(arguments={"max_words": 100}).passes()
    as_if_remote(served)
    assert NOT_REACHED not in served.run(arguments={"max_words": 100}, listings=3).passes().text
    served.run(arguments={"max_words": 50}).passes()
    more = served.run(arguments={"max_words": 900}).fails("tools/call scrape", "max_words went from 100 to 900")
    assert more.limits == ["needs_recording"]


def test_a_model_call_inside_a_tool_is_measured_or_missed_aloud(served):
    served.knobs["tool_asks"] = True
    assert len(served.record().passes().run["steps"]) == 5
    assert len(served.run().passes().run["steps"]) == 5
    assert served.run(page_words=3000).fails().limits == ["max_drift"]
    assert served.run(server="none").fails("the model calls that its tools made").limits == ["needs_recording"]


def test_an_ignored_host_is_left_alone(served):
    served.configure("agentcost_ignore_hosts = 127.0.0.1")
    served.record().passes()
    assert "jsonrpc" not in served.cassette.read_text()
    served.run().passes()


def test_a_tool_call_that_was_given_up_on(served, monkeypatch):
    monkeypatch.setattr("pytest_agentcost.core.exchange._WAIT_SLACK", 0.3)
    served.knobs["tool_seconds"] = 5
    served.record(deadline=0.2).passes()
    as_if_remote(served)
    served.run(deadline=0.2).passes()
    assert "needs_recording" in served.run(deadline=None).fails().limits


def test_the_older_transport_over_aiohttp(project):
    shutil.copy(Path(__file__).parents[1] / "project/mcp_agent.py", project.path)
    project.knobs = {"transport": "sse"}
    project.write("""
        import aiohttp
        from mcp_agent import serving

        async def ping(address):
            async with aiohttp.ClientSession(address) as session, session.get("/sse") as stream:
                async def data():
                    while not (line := await stream.content.readline()).startswith(b"data:"):
                        assert line
                    return line[5:].strip().decode()

                await session.post(await data(), json={"jsonrpc": "2.0", "id": knob("id"), "method": "ping"})
                return await data()

        @pytest.mark.token_budget(max_steps=0)
        def test_it():
            with serving() as address:
                assert f'"id":{knob("id")},' in asyncio.run(ping(address))
    """)
    project.record(id=1).passes()
    project.run(id=2, server="none").passes()
