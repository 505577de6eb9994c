"""agentcost log"""

from dataclasses import replace

import pytest

from pytest_agentcost.gate.summary import CostRange

from .harness import agentcost
from .team import accept, commit, entry


def test_a_history(project, git):
    accept(project, {"t.py::a": 1000, "t.py::b": 2000})
    commit(git, "Start")
    accept(project, {"t.py::a": 3000, "t.py::c": entry(9000, "search")})
    commit(git, "Fatten \x1b[31m")
    sound = project.baseline.read_text()
    project.baseline.write_text(sound.replace("  t.py::b", "<<<<<<< HEAD\n  t.py::b"))
    commit(git, "Break")
    project.baseline.write_text(sound)
    agentcost("mv", "t.py::a", "u.py::z")
    commit(git, "Rename")
    git("mv", "cassettes", "tapes")
    project.configure("agentcost_cassette_dir = tapes")
    project.baseline = project.path / "tapes/baseline.yaml"
    commit(git, "Move the folder")
    git("checkout", "-b", "side")
    accept(project, {"u.py::z": 2500}, remove=["t.py::b"])
    commit(git, "Trim")
    git("checkout", "main")
    git("merge", "--no-ff", "-m", "Merge", "side")

    merged, renamed, broken, fattened, started = agentcost("log", "--json").json["commits"]
    assert (started["cost"], started["cost_change"], fattened["cost"]) == (0.009, 0, 0.042)
    assert (fattened["cost_change"], fattened["added"]) == (0.006, {"t.py::c": 0.027})
    assert "scrape" in fattened["main_cause"]
    assert "merge conflict" in broken["unreadable"]
    assert (renamed["renamed"], renamed["added"], renamed["cost_change"]) == ({"t.py::a": "u.py::z"}, {}, 0)
    assert (merged["subject"], merged["cost_change"], merged["removed"]) == ("Merge", -0.0015, {"t.py::b": 0.006})

    text = agentcost("log").out
    for phrase in ("dearer: t.py::a, +200.0%", "added: t.py::c", "raised by 1 commit", r"+$0.0060  Fatten \x1b[31m"):
        assert phrase in text
    for name in ("u.py::z", "u.py", "z", "t.py::a"):
        assert [row["cost"] for row in agentcost("log", name, "--json").json["commits"]] == [
            0.0075,
            0.009,
            None,
            0.009,
            0.003,
        ]
    assert agentcost("log", "test_unknown").status == 2


def test_luck_with_a_cache_is_no_rise_and_no_price_is_not_zero(project, git):
    for hit_rate, tokens in ((0.9, 1000), (0.1, 2000)):
        costs = CostRange(0.003, 0.001)
        cached = replace(entry(1000), steady_range=costs, cache_hit_rate=hit_rate, steady_cost=costs.at(hit_rate))
        accept(project, {"t.py::cached": cached, "t.py::local": entry(tokens, price=None)})
        commit(git)
    text = agentcost("log").out
    assert "dearer: t.py::local, input +100.0%" in text
    assert "not in the cost: 1 test with no price" in text
    assert "raised by" not in text


@pytest.mark.parametrize("commits", [0, 1])
def test_no_history(project, git, commits):
    for _ in range(commits):
        commit(git)
    printed = agentcost("log")
    assert (printed.status, printed.out) == (2, "")
