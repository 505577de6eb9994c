"""The cassettes of these examples come from a scripted stand-in on loopback, not from a real provider.

A project of your own needs none of this file: it records against the provider with its usual key.
"""

import pytest

from tests.standin import Answer, StandIn, call

RESEARCH = [
    call("scrape", url="https://example.test/france"),
    call("scrape", url="https://example.test/paris"),
    Answer("The capital of France is Paris."),
]
FIXING = [
    call("run_tests"),
    call("read_file", path="calc.py"),
    call("write_file", path="calc.py", text="def mean(values):\n    return sum(values) / len(values)\n"),
    call("run_tests"),
    Answer("The divisor was one too large. The tests pass now."),
]


@pytest.fixture(autouse=True)
def _stand_in_provider(request, monkeypatch):
    flags = ("--record-cassettes", "--record-missing-cassettes", "--agentcost-live")
    if not any(map(request.config.getoption, flags)):
        yield
        return
    with StandIn(lambda ask: (RESEARCH if "scrape" in ask.tools else FIXING)[ask.turn]) as provider:
        for vendor, url in (("ANTHROPIC", provider.url), ("OPENAI", f"{provider.url}/v1")):
            monkeypatch.setenv(f"{vendor}_BASE_URL", url)
            monkeypatch.setenv(f"{vendor}_API_KEY", f"stand-in-{vendor}")
        yield
