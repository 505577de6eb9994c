"""Children that are slow to start: the SDKs, spawned pools, Node and Claude Code."""

import os
import shutil
import threading
from importlib.util import find_spec
from pathlib import Path

import pytest
from websockets.sync.server import serve

from ..children import check_metered, write, write_test
from ..standin import Answer, call

NODE_MODULES = Path(os.environ.get("AGENTCOST_NODE_MODULES") or Path(__file__).parents[2] / ".node/node_modules")
needs_node = pytest.mark.skipif(
    not (shutil.which("node") and (NODE_MODULES / "openai").exists()),
    reason=f"needs Node, and its openai package in {NODE_MODULES} (make frameworks, or set AGENTCOST_NODE_MODULES)",
)
POOLS = {
    "Pool": "with context.Pool(1) as pool:\n    said = pool.apply_async(child.run).get(60)",
    "executor": "with ProcessPoolExecutor(1, context) as pool:\n    said = pool.submit(child.run).result()",
}
NODE_AGENT = """
const OpenAI = require("openai");
const { page_words = 600, stream, baseURL } = JSON.parse(process.env.KNOBS);
const completions = new OpenAI({ baseURL }).chat.completions;
const scrape = { name: "scrape", parameters: { type: "object" }, function: () => "river ".repeat(page_words) };
const request = {
  model: "gpt-4.1-mini",
  messages: [{ role: "user", content: "Capital of France?" }],
  tools: [{ type: "function", function: scrape }],
  ...(stream && { stream, stream_options: { include_usage: true } }),
};
completions.runTools(request).finalContent().then(console.log);
"""
CLAUDE_AGENT = """
import claude_agent_sdk as sdk

@sdk.tool("scrape", "Fetch a page.", {"url": str})
async def fetch(arguments):
    return {"content": [{"type": "text", "text": prose(knob("page_words", 600), "page")}]}

@pytest.mark.token_budget(**knob("limits", {}))
def test_it(tmp_path):
    (folder := tmp_path / knob("folder", "work")).mkdir(parents=True)
    options = sdk.ClaudeAgentOptions(
        model="claude-sonnet-4-6",
        system_prompt=knob("system_prompt"),
        mcp_servers={"web": sdk.create_sdk_mcp_server("web", tools=[fetch])},
        tools=[],
        allowed_tools=["mcp__web__scrape"],
        setting_sources=[],
        cwd=folder,
        env={"HOME": str(tmp_path), "CLAUDE_CONFIG_DIR": str(tmp_path / "config"), "TZ": knob("zone", "Etc/GMT+12")},
    )

    async def main():
        return [message async for message in sdk.query(prompt="Capital of France?", options=options)]

    assert "Paris" in asyncio.run(main())[-1].result
"""


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
@pytest.mark.parametrize("pool", POOLS)
def test_a_pool_of_fresh_interpreters(project, method, pool):
    write_test(project, f'context = multiprocessing.get_context("{method}")\n{POOLS[pool]}\nassert "Paris" in said')
    check_metered(project, subprocess=True)


def test_one_fork_server_serves_each_test_in_turn(project):
    source = """
        @pytest.mark.token_budget
        @pytest.mark.parametrize("question", ["one", "two"])
        def test_it(question):
            with multiprocessing.get_context("forkserver").Pool(1) as pool:
                assert question in pool.apply(child.run, [question])
    """
    write(project, source)
    project.record("-k", "one", subprocess=True).passes()
    mixed = project.run("--record-missing-cassettes", subprocess=True).passes(2)
    assert [len(run["steps"]) for run in mixed.runs] == [2, 2]


@pytest.mark.parametrize("api", ["anthropic", "responses"])
def test_a_streaming_sdk_in_a_child(project, api):
    project.knobs = {"api": api, "stream": True}
    write_test(project, 'assert "Paris" in output([sys.executable, "-c", "import agent; print(agent.research())"])')
    check_metered(project)


def test_under_xdist(project):
    project.plugins = ("xdist",)
    source = """
        @pytest.mark.token_budget
        @pytest.mark.parametrize("case", range(4))
        def test_it(case):
            assert "Paris" in output()
    """
    write(project, source)
    project.record("-n2", subprocess=True).passes(4)
    project.provider.stop()
    project.run("-n2", subprocess=True).passes(4)
    project.run("-n2", subprocess=True, page_words=3000).ended(failed=4).says("result of `scrape`")


def test_starting_a_child_does_not_block_the_event_loop(project):
    body = """
        from blockbuster import blockbuster_ctx
        async def main():
            with blockbuster_ctx():
                return await (await asyncio.create_subprocess_exec(*COMMAND)).wait()
        assert asyncio.run(main()) == 0
    """
    write_test(project, body)
    project.record(subprocess=True).passes()


def test_a_suite_that_forbids_sockets_can_still_replay_a_child(project):
    body = """
        import socket
        class Forbidden(socket.socket):
            def __new__(cls, *args, **kwargs):
                raise RuntimeError("as pytest-socket does")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(socket, "socket", Forbidden if knob("forbid") else socket.socket)
            assert "Paris" in output()
    """
    write_test(project, body)
    project.record().passes()
    project.run(subprocess=True, forbid=True).passes()


def test_a_websocket_is_passed_on_and_pointed_out(project):
    with serve(lambda peer: peer.send(peer.recv()), "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        project.monkeypatch.setenv("GROQ_BASE_URL", f"http://127.0.0.1:{server.socket.getsockname()[1]}")
        (project.path / "talk.py").write_text(
            "import os, websockets.sync.client as client\n"
            "with client.connect(os.environ['GROQ_BASE_URL'].replace('http', 'ws')) as peer:\n"
            "    peer.send('echo'); print(peer.recv())"
        )
        write_test(project, 'assert "echo" in output([sys.executable, "talk.py"])')
        project.record(limits={"max_steps": 0}).passes().says("left out: a WebSocket to 127.0.0.1")


@pytest.fixture
def node_agent(project):
    project.monkeypatch.setenv("NODE_PATH", str(NODE_MODULES))
    (project.path / "agent.cjs").write_text(NODE_AGENT)
    write_test(project, 'assert "Paris" in output(["node", "agent.cjs"])')


@needs_node
@pytest.mark.usefixtures("node_agent")
@pytest.mark.parametrize("stream", [False, True])
def test_nodes_openai_package(project, stream):
    project.knobs = {"stream": stream}
    check_metered(project)


@needs_node
@pytest.mark.usefixtures("node_agent")
def test_node_is_refused_a_hard_coded_provider_but_not_other_hosts(project):
    project.knobs = {"baseURL": "https://api.openai.com/v1"}
    project.record().ended(failed=1).says("the child process `node` was refused a connection to api.openai.com")
    write_test(
        project,
        """assert output(["node", "-e", "dns.lookup('LOCALHOST', 4, (_, ip) => console.log(ip))"]) == "127.0.0.1\\n" """,
    )
    project.record(limits={"max_steps": 0}).passes()


@pytest.mark.skipif(not find_spec("claude_agent_sdk"), reason="needs claude-agent-sdk")
@pytest.mark.parametrize("system_prompt", [None, {"type": "preset", "preset": "claude_code"}], ids=["bare", "preset"])
def test_claude_agent_sdk(project, system_prompt):
    project.knobs = {"system_prompt": system_prompt}
    project.write(CLAUDE_AGENT)
    project.provider.script = lambda ask: Answer("Paris.") if ask.turn else call("mcp__web__scrape", url="a")
    project.record(subprocess=True, limits={"max_cost": 1e-6}).fails("step 1 was refused before it was sent")
    assert not project.provider.bills
    recorded = project.record(subprocess=True).passes().run
    assert [step["input_tokens"] for step in recorded["steps"]] == [bill.input for bill in project.provider.bills]
    assert len(recorded["steps"]) == 2

    project.provider.requests.clear()
    # That zone is always on a later date.
    project.run(subprocess=True, folder="home/runner/work/another-checkout", zone="Etc/GMT-14").passes()
    fatter = project.run(subprocess=True, online=True, page_words=3000).fails()
    assert fatter.causes[0] == "result of `mcp__web__scrape`, first sent in step 2, grew"
    assert not project.provider.requests
