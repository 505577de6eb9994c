"""Records a batch of cases in one pytest run, replays them edited in another, and then gets their real bills."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .agent import Run
from .cases import draw, draw_pair
from .scoring import Outcome
from .truth import Provider

ROOT = Path(__file__).parents[2]
NOBODY_LISTENS = "http://127.0.0.1:9"
TEST_FILE = """\
import pytest

from benchmarks.campaign.running import play


@pytest.mark.token_budget
@pytest.mark.parametrize("number", {numbers})
def test_case(number):
    play({seed}, number, {paired})
"""


def key_for(number):
    return f"campaign-key-{number:06}"


def play(seed, number, paired):
    """The body of each test."""
    side = os.environ["CAMPAIGN_SIDE"]
    agent = getattr((draw_pair if paired else draw)(seed, number), side)
    while side == "before" and agent.stamp == "minutes" and time.time() % 60 > 57:
        time.sleep(0.1)  # the true bills are of a run within one minute
    Run(agent, side).finish(os.environ["CAMPAIGN_URL"], key_for(number))


def run_batch(cases, folder=None):
    """The cases must share a seed. The project is left in `folder`, if one is given."""
    with tempfile.TemporaryDirectory() as temporary, Provider() as provider:
        project = Path(folder or temporary).resolve()
        project.mkdir(parents=True, exist_ok=True)
        (project / "pytest.ini").write_text("[pytest]\n")
        numbers = [case.number for case in cases]
        (project / "test_cases.py").write_text(
            TEST_FILE.format(seed=cases[0].seed, numbers=numbers, paired=bool(cases[0].second))
        )
        for case in cases:
            provider.expect(key_for(case.number), case.before, case.seconds_per_call)
        run_pytest(project, "before", provider.url, "--record-cassettes", "--agentcost-update")
        replays = run_pytest(project, "after", NOBODY_LISTENS)
        return [
            Outcome(
                case,
                provider.billed(case, "before"),
                provider.billed(case, "after"),
                replays[f"test_cases.py::test_case[{case.number}]"],
                {part.edit: provider.billed(part, "after") for part in (case.first, case.second) if part},
            )
            for case in cases
        ]


def run_pytest(project, side, url, *flags):
    report = project / f"{side}.json"
    environment = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "TZ") if name in os.environ} | {
        "CAMPAIGN_SIDE": side,
        "CAMPAIGN_URL": url,
        "PYTHONPATH": str(ROOT),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    command = [sys.executable, "-m", "pytest", "-p", "agentcost", "--tb=short", f"--agentcost-report={report}", *flags]
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    output = done.stdout + done.stderr
    (project / f"{side}.txt").write_text(output, encoding="utf-8")
    tests_may_fail = side == "after"
    if done.returncode not in (0, int(tests_may_fail)) or not report.exists():
        raise RuntimeError(f"pytest broke down {side} the edits:\n{output}")
    return {run["id"]: run for run in json.loads(report.read_text(encoding="utf-8"))["runs"]}
