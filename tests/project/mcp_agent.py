"""An MCP server, and an agent whose tool is on it. Run as a script, it serves on the port that it is given."""

import asyncio
import contextlib
import socket
import subprocess
import sys
import threading
import time

import anthropic
import httpx2
import uvicorn
from agent import ask, knob, prose
from mcp import Client
from mcp.client.sse import sse_client
from mcp.server.mcpserver import Context, MCPServer


def app():
    server = MCPServer("pages", log_level="ERROR")

    @server.tool()
    async def scrape(url: str, context: Context, max_words: int = 100) -> str:
        """Fetch a page."""
        await context.report_progress(1, 2)
        page = prose(knob("page_words", max_words), url)
        return await asyncio.to_thread(ask, page) if knob("tool_asks") else page

    @server.tool()
    async def stall() -> None:
        await asyncio.sleep(knob("tool_seconds"))

    if knob("transport") == "sse":
        return server.sse_app()
    return server.streamable_http_app(json_response=knob("transport") == "json")


@contextlib.contextmanager
def serving():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    start = {"thread": in_a_thread, "child": in_a_child}.get(knob("server", "thread"), contextlib.nullcontext)
    with start(port):
        yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def in_a_thread(port):
    server = uvicorn.Server(uvicorn.Config(app(), port=port, log_level="error", timeout_graceful_shutdown=1))
    thread = threading.Thread(target=server.run)
    thread.start()
    while not server.started:
        time.sleep(0.01)
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


@contextlib.contextmanager
def in_a_child(port):
    with subprocess.Popen([sys.executable, __file__, str(port)]) as child:
        try:
            while not answers(f"http://127.0.0.1:{port}/health"):
                time.sleep(0.05)
            yield
        finally:
            child.kill()


def answers(url):
    with contextlib.suppress(httpx2.ConnectError):
        return httpx2.get(url)


def connected(address):
    if knob("transport") == "sse":
        return Client(sse_client(f"{address}/sse"), mode="legacy")
    return Client(f"{address}/mcp", mode=knob("mode", "legacy"))


async def research_over_mcp(address):
    history, progress = [{"role": "user", "content": "capital of France?"}], []

    async def on_progress(done, *_):
        progress.append(done)

    async with connected(address) as pages, anthropic.AsyncAnthropic() as model:
        for _ in range(knob("listings", 1)):
            listed = (await pages.list_tools(cache_mode="bypass")).tools
        if knob("tool_seconds"):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(pages.call_tool("stall"), knob("deadline"))
        tools = [{"name": t.name, "description": t.description, "input_schema": t.input_schema} for t in listed]
        while True:
            reply = await model.messages.create(model="claude-sonnet-4-6", max_tokens=99, tools=tools, messages=history)
            use = reply.content[0]
            if use.type != "tool_use":
                return progress
            result = await pages.call_tool(use.name, use.input | knob("arguments", {}), progress_callback=on_progress)
            answer = {"type": "tool_result", "tool_use_id": use.id, "content": result.content[0].text}
            history += [{"role": "assistant", "content": [use.to_dict()]}, {"role": "user", "content": [answer]}]


if __name__ == "__main__":
    uvicorn.run(app(), port=int(sys.argv[1]), log_level="error")
