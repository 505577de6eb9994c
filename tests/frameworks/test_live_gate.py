"""One suite of the benchmark, which takes too long for the default group."""

import re
import subprocess
import sys
from pathlib import Path

import pytest


def test_the_live_gate_on_real_repeated_runs(corpus):
    trials = corpus.parent / "trials.jsonl"
    if not trials.exists():
        pytest.skip(f"the repeated runs are not at {trials}")
    command = [sys.executable, "-m", "benchmarks.live_gate", str(trials), "--suites=1"]
    printed = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True).stdout
    assert re.findall(r"(\d) of 1 red, (\d) naming", printed) == [("0", "0"), ("1", "0"), ("1", "1")]
