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
ORCHESTRATING = [
    call("look_up", text="Can a kettle be returned after a week?"),
    call("write", text="Tell them that a refund is given within 30 days."),
    Answer("Yes, gladly: we refund anything within 30 days of delivery."),
]
SEARCHING = [call("search", text="refund within days of delivery"), Answer("A refund is given within 30 days.")]
BY_TOOL = {"scrape": RESEARCH, "run_tests": FIXING, "look_up": ORCHESTRATING, "search": SEARCHING}


def script(ask):
    if ask.tools:
        return next(answers for tool, answers in BY_TOOL.items() if tool in ask.tools)[ask.turn]
    return ORCHESTRATING[-1] if ask.question.startswith("Tell them") else Answer("yes")


@pytest.fixture(scope="session", autouse=True)
def _stand_in_provider(request):
    flags = ("--record-cassettes", "--record-changed-cassettes", "--record-missing-cassettes", "--agentcost-live")
    if not any(map(request.config.getoption, flags)):
        yield
        return
    with StandIn(script) as provider, pytest.MonkeyPatch.context() as monkeypatch:
        for vendor, url in (("ANTHROPIC", provider.url), ("OPENAI", f"{provider.url}/v1")):
            monkeypatch.setenv(f"{vendor}_BASE_URL", url)
            monkeypatch.setenv(f"{vendor}_API_KEY", f"stand-in-{vendor}")
        yield
