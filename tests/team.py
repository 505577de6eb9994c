"""Baselines and cassettes made without running an agent."""

from pytest_agentcost.cassette import files, format
from pytest_agentcost.gate import baseline, entry_keys
from pytest_agentcost.gate.summary import RunSummary, StepSummary


def entry(tokens, tool="scrape", price=3.0):
    cost = price and round(tokens * price / 1e6, 9)
    steps = [StepSummary(100, (tool,)), StepSummary(tokens - 100, ())]
    rates = {"model": price and {"input": price, "output": 0.0}}
    return RunSummary(tokens, 10, cost, steps, {f"tool:{tool}": tokens - 200, "user": 200}, rates, steady_cost=cost)


def held(project):
    return {key: found.input_tokens for key, found in baseline.load(project.baseline).items()}


def accept(project, entries, remove=()):
    made = {key: entry(value) if isinstance(value, int) else value for key, value in entries.items()}
    baseline.edit(project.baseline, replace=made, remove=remove)


def stored(project, *keys):
    """An empty cassette and an entry for each."""
    for key in keys:
        files.write_whole(cassette(project, key), format.dump(format.Cassette(test=key)), durable=False)
    accept(project, {key: 1000 + len(key) for key in keys})


def cassette(project, key):
    return entry_keys.cassette_of(key, project.baseline.parent)


def commit(git, subject="work"):
    git("add", "-A")
    git("commit", "-m", subject)


def move_by_hand(project, old="test_agent", new="test_moved"):
    (project.path / f"{old}.py").rename(project.path / f"{new}.py")
    (project.path / "cassettes" / old).rename(project.path / "cassettes" / new)
