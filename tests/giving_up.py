"""Ways in which a client gives up on a slow model, and what must hold for each on replay."""

import json
import shutil
import time
from pathlib import Path

import pytest

SLOW, QUICK = "claude-opus-4-6", "claude-haiku-4-5"
WAITS_LONGER = f"the client gave up on a call to {SLOW} when recorded, and now waits longer"


def impatient(project, way):
    """Writes the test. A slow stream stalls after its first event."""
    expression, knobs = WAYS[way]
    if "backend" in knobs:
        pytest.importorskip(knobs["backend"])
    project.knobs, monkeypatch = dict(knobs), project.monkeypatch
    project.write(
        f"from impatient import *\n@pytest.mark.token_budget\ndef test_it():\n    assert {expression} == QUICK"
    )
    shutil.copy(Path(__file__).parent / "project/impatient.py", project.path)
    monkeypatch.setattr("pytest_agentcost.core.exchange._WAIT_SLACK", 0.3)
    respond = project.provider.respond

    def slowly(path, raw, key):
        status, headers, body = respond(path, raw, key)
        seconds = 0.6 if json.loads(raw)["model"] == SLOW else project.knobs.get("quick_seconds", 0)
        if isinstance(body, bytes) or project.knobs.get("silent"):
            return time.sleep(seconds) or (status, headers, body)
        return status, headers, (time.sleep(seconds * (at == 1)) or event for at, event in enumerate(body))

    monkeypatch.setattr(project.provider, "respond", slowly)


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
    "queue": ("through_a_queue()", {}),
    "as_completed": ("as_completed()", {}),
    "alarm": ("under_an_alarm()", {}),
    "thread that is left behind": ("abandoned_thread()", {}),
}


def takes_the_same_path(project):
    recorded = project.record().passes().run
    again = project.run().passes()
    assert again.run["steps"] == recorded["steps"]
    assert "Warning" not in again.text


def sees_a_fatter_slow_call(project):
    assert project.run(slow_words=1000).fails().limits in (["needs_recording"], ["max_drift"])


def needs_recording_without_its_deadline(project):
    assert project.run("--agentcost-update", deadline=None).fails(WAITS_LONGER).run["baseline"] is None
