"""A few cases of the campaign in benchmarks/campaign, and the stand-in's rules that its truth rests on."""

from dataclasses import replace

import pytest

from benchmarks.campaign.cases import TURNS, Case, draw
from benchmarks.campaign.running import run_batch
from benchmarks.campaign.scoring import Outcome, describe
from benchmarks.campaign.truth import Billed, Provider

EDITS = (
    *("longer prompt", "longer results", "tools added", "window removed", "clearing added", "breakpoint removed"),
    *("breakpoint moved", "date moved on", "keys reordered", "links presigned", "effort raised", "no edit"),
)
PLAIN = draw(1, TURNS.index("no edit"))
AGENT = replace(
    draw(1, TURNS.index("longer results")).before,
    steps=3,
    prompt=3000,
    prompt_kind="prose",
    question=10,
    result=300,
    answer=10,
    held=False,
)
CLAUDE = replace(AGENT, api="messages", model="claude-sonnet-4-6", breakpoints=("instructions", "latest"))
GPT = replace(AGENT, api="chat", model="gpt-4.1", breakpoints=("automatic",))


@pytest.mark.slow
def test_replay_agrees_with_the_bill():
    outcomes = run_batch([draw(1, TURNS.index(edit)) for edit in EDITS])
    assert {outcome.expected for outcome in outcomes} == {None, "max_drift", "needs_recording"}
    wrong = [describe(outcome) for outcome in outcomes if outcome.faults]
    assert not wrong, "\n\n".join(wrong)


@pytest.mark.parametrize(
    ("agent", "changes", "dearer"),
    [
        (CLAUDE, {"forbids_last_call": True}, True),
        (GPT, {"forbids_last_call": True}, False),
        (CLAUDE, {"sorts_old_calls": True}, True),
        (GPT, {"cache_key": "request id"}, True),
        (GPT, {"cache_key": "fixed"}, False),
        (CLAUDE, {"stamp": "minutes"}, True),
        (CLAUDE, {"days_ago": 0}, False),
        (GPT, {"stamp": "microseconds", "stamp_at": "results"}, False),
    ],
)
def test_what_breaks_the_stand_ins_cache(agent, changes, dearer):
    case = Case(1, 0, "by hand", agent, replace(agent, **changes))
    with Provider() as provider:
        before, after = provider.billed(case, "before"), provider.billed(case, "after")
    assert before.steady_cost < before.cost
    assert (after.steady_cost > before.steady_cost * 1.05) == dearer


@pytest.mark.parametrize(
    ("tokens", "violations", "cost", "faults"),
    [
        (1200, ["max_drift"], 1, []),
        (1200, [], 1, ["missed"]),
        (1200, ["unrecorded_call"], 1, ["wrong reason"]),
        (1080, ["max_drift"], 1, ["false alarm"]),
        (1095, ["max_drift"], 1, []),
        (1105, [], 1, []),
        (1000, [], 1.06, ["cost off by +6.0%"]),
    ],
)
def test_scoring(tokens, violations, cost, faults):
    replay = {
        "outcome": "failed" if violations else "passed",
        "violations": [{"limit": limit} for limit in violations],
        "cost": cost,
        "steady_cost": 1,
    }
    assert Outcome(PLAIN, Billed(1000, 1, 1), Billed(tokens, 1, 1), replay).faults == faults
