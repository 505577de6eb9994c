"""How often the live gate is red on real repeated runs, with no change and with two regressions.

    python -m benchmarks.live_gate TRIALS [--suites 40] [--seed 1]

TRIALS has a line for each run of a task: its steps, as [tool, output tokens, tokens that came back]. Each suite has 50
tests, each a random task. One of its runs is recorded, and pytest then runs live against a loopback stand-in that
plays the task's other runs at random, with their real sizes as its bills.
"""

import argparse
import io
import json
import os
import random
import tempfile
from collections import defaultdict
from contextlib import redirect_stdout
from pathlib import Path
from statistics import fmean

import pytest

from tests.standin import Answer, StandIn

TESTS, PREFIX = 50, 3300
SCENARIOS = {"no change": (1, 1), "every run 1.5 times dearer": (1.5, 1.5), "one test 10 times dearer": (10, 1)}
TEST_FILE = """
import json, os, urllib.request, pytest

@pytest.mark.token_budget
@pytest.mark.parametrize("number", range(%d))
def test_task(number):
    messages = [{"role": "user", "content": str(number)}]
    while True:
        body = json.dumps({"model": "gpt-4o", "messages": messages}).encode()
        with urllib.request.urlopen(os.environ["TRIALS_URL"] + "/v1/chat/completions", body) as response:
            reply = json.load(response)["choices"][0]["message"]
        if not reply.get("tool_calls"):
            return
        messages += [reply, {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": "done"}]
"""


def input_at(steps, turn):
    return PREFIX + sum(output + back for _, output, back in steps[:turn])


def cost(steps):
    return sum(2.5 * input_at(steps, turn) + 10 * output for turn, (_, output, _) in enumerate(steps))


def stretched(steps, factor):
    """With its own steps again, as many as bring its cost nearest to so many times."""
    wanted, longer = cost(steps) * factor, list(steps)
    while cost(longer) + cost(more := [*longer, longer[len(longer) - len(steps)]]) < 2 * wanted:
        longer = more
    return longer


class Model:
    def __init__(self, next_run):
        self.next_run, self.runs = next_run, defaultdict(list)

    def __call__(self, ask):
        runs = self.runs[int(ask.question)]
        if ask.turn == 0:
            runs.append(self.next_run(int(ask.question)))
        tool, output, _ = runs[-1][ask.turn]
        calls = [(tool, {})] if ask.turn < len(runs[-1]) - 1 else []
        return Answer("" if calls else "Done.", calls, input_tokens=input_at(runs[-1], ask.turn), output_tokens=output)

    @property
    def spend(self):
        """As a multiple of one pass."""
        runs = self.runs.values()
        return sum(cost(run) for own in runs for run in own) / sum(cost(own[0]) for own in runs)


def run_pytest(folder, provider, model, flag):
    provider.script = model
    provider.forget()
    with redirect_stdout(io.StringIO()) as printed:
        status = pytest.main(
            [str(folder), "-p", "agentcost", "-pno:cacheprovider", "--import-mode=importlib", "-q", flag]
        )
    assert status in (0, 1), printed.getvalue()
    return status, printed.getvalue()


def builds(tasks, draw):
    """One suite's live build in each scenario: whether it was red, whether it named the first test, and its spend."""
    trials = [draw.sample(task, len(task)) for task in draw.choices(tasks, k=TESTS)]
    with tempfile.TemporaryDirectory() as temporary, StandIn() as provider, pytest.MonkeyPatch.context() as patch:
        folder = Path(temporary)
        (folder / "pytest.ini").write_text("[pytest]\n")
        (folder / f"test_{folder.name}.py").write_text(TEST_FILE % TESTS)
        patch.setenv("TRIALS_URL", provider.url)
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        status, printed = run_pytest(folder, provider, Model(lambda test: trials[test][0]), "--record-cassettes")
        assert status == 0, printed
        for name, (first, rest) in SCENARIOS.items():
            model = Model(
                lambda test, factors=(first, rest): stretched(draw.choice(trials[test][1:]), factors[test > 0])
            )
            status, printed = run_pytest(folder, provider, model, "--agentcost-live")
            is_named = any(line.startswith("FAILED") and "test_task[0]" in line for line in printed.splitlines())
            yield name, (bool(status), is_named, model.spend)


def read_tasks(path):
    tasks = defaultdict(list)
    for run in map(json.loads, Path(path).read_text().splitlines()):
        tasks[run["task"]].append(run["steps"])
    return list(tasks.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trials")
    parser.add_argument("--suites", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    tasks, draw, results = read_tasks(arguments.trials), random.Random(arguments.seed), defaultdict(list)
    os.environ.pop("PYTEST_ADDOPTS", None)
    for _ in range(arguments.suites):
        for name, result in builds(tasks, draw):
            results[name].append(result)
    for name, found in results.items():
        red, named, spend = zip(*found, strict=True)
        print(
            f"{name}: {sum(red)} of {len(red)} red, {sum(named)} naming the first test; spend {fmean(spend):.2f}, at most {max(spend):.2f}"
        )


if __name__ == "__main__":
    main()
