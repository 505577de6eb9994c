"""A client that gave up on a call when it was recorded takes the same path on replay."""

import json
import shutil
import time
from pathlib import Path

import pytest

SLOW, QUICK = "claude-opus-4-6", "claude-haiku-4-5"
WAITS_LONGER = f"the client gave up on a call to {SLOW} when recorded, and now waits longer"


@pytest.fixture
def impatient(project, monkeypatch):
    """Gives a function that writes the test. A slow stream stalls after its first event."""
    shutil.copy(Path(__file__).parent / "project/impatient.py", project.path)
    monkeypatch.setattr("pytest_agentcost.core.exchange._WAIT_SLACK", 0.3)
    respond = project.provider.respond

    def slowly(path, raw, key):
        status, headers, body = respond(path, raw, key)
        seconds = 0.6 if json.loads(raw)["model"] == SLOW else project.knobs.get("quick_seconds", 0)
        if isinstance(body, bytes) or project.knobs.get("silent"):
            return time.sleep(seconds) or (status, headers, body)
        return status, headers, (time.sleep(seconds * (at == 1)) or event for at, event in enumerate(body))

    def write(way, **knobs):
        project.knobs = knobs
        project.write(f"from impatient import *\n@pytest.mark.token_budget\ndef test_it():\n    assert {way} == QUICK")

    monkeypatch.setattr(project.provider, "respond", slowly)
    return write


WAYS = {
    "wait_for": ("run(wait_for)", {}),
    "before the first byte": ("run(stream_under_timeout)", {"silent": True}),
    "in mid-stream": ("run(stream_under_timeout)", {}),
    "while busy with a chunk": ("run(stream_under_timeout)", {"pause": 1}),
    "anyio": ("run(cancel_scope)", {}),
    "trio": ("run(cancel_scope)", {"backend": "trio"}),
    "race": ("run(race)", {"quick_seconds": 0.1}),
    "hedge that wins": ("run(race)", {"hedge": 0.1}),
    "hedge that loses": ("run(race)", {"hedge": 0.1, "order": [QUICK, SLOW], "quick_seconds": 0.3}),
    "race whose loser finishes": ("run(race)", {"cancel": False, "quick_seconds": 0.1}),
    "shield": ("run(shielded)", {}),
    "SDK timeout": ("sdk_timeout()", {}),
    "SDK timeout, async with a retry": ("run(sdk_timeout_async)", {"retries": 1}),
    "aiohttp total": ("run(with_aiohttp)", {}),
    "aiohttp total, silent": ("run(with_aiohttp)", {"silent": True}),
    "aiohttp sock_read": ("run(with_aiohttp)", {"limit": "sock_read"}),
    "requests": ("with_requests()", {}),
    "job that finishes late": ("abandoned_job()", {}),
    "job that is left behind": ("abandoned_job()", {"join": False}),
    "thread that is left behind": ("abandoned_thread()", {}),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_same_path_is_taken_and_the_slow_call_is_measured(project, impatient, way):
    expression, knobs = WAYS[way]
    if "backend" in knobs:
        pytest.importorskip(knobs["backend"])
    impatient(expression, **knobs)
    recorded = project.record().passes().run
    assert project.run().passes().run["steps"] == recorded["steps"]
    assert project.run(slow_words=1000).fails().limits in (["needs_recording"], ["max_drift"])
    assert project.run(quick_words=1000).fails().limits == ["max_drift"]
    project.run(words=90).passes()


@pytest.mark.parametrize(
    "way",
    [
        "wait_for",
        "in mid-stream",
        "SDK timeout",
        "aiohttp total",
        "aiohttp sock_read",
        "job that is left behind",
        "trio",
    ],
)
def test_a_client_that_no_longer_gives_up_needs_recording(project, impatient, way):
    expression, knobs = WAYS[way]
    impatient(expression, **knobs)
    project.record().passes()
    assert project.run("--agentcost-update", deadline=None).fails(WAITS_LONGER).run["baseline"] is None
