"""Start-up, suites, commands and reports: everything but the agent loop.

    python benchmarks/overhead.py [CORPUS]

Each figure is the best of several runs.
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

PYTEST = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", "-p", "no:cacheprovider"]
PLUGIN = ["-p", "pytest_agentcost.plugin.hooks"]
AGENTCOST = [sys.executable, "-m", "pytest_agentcost"]
METERED = """
import os, httpx2, pytest
from random import Random

WORDS = "the of river city market report bridge school water people".split()

def from_memory(transport, request):
    usage = {"input_tokens": len(request.content) // 5, "output_tokens": 9}
    return httpx2.Response(200, json={"model": "claude-sonnet-4-6", "content": [], "stop_reason": "end_turn", "usage": usage})

httpx2.HTTPTransport.handle_request = from_memory
CLIENT = httpx2.Client()

@pytest.mark.token_budget(10**6, max_cost=10)
@pytest.mark.parametrize("number", range(%d))
def test_it(number):
    for step in range(3):
        text = " ".join(Random(number * 3 + step).choices(WORDS, k=int(os.environ.get("WORDS", 300))))
        CLIENT.post("http://127.0.0.1:9/v1/messages", json={"model": "claude-sonnet-4-6", "messages": [{"role": "user", "content": text}]})
"""
UNMARKED = """
import gc, os, pathlib, sys, time, pytest
began = time.perf_counter()
import pytest_agentcost.plugin.hooks as hooks
importing = time.perf_counter() - began

def added(tests, repeats):
    pathlib.Path("test_plain.py").write_text(f"import pytest\\n@pytest.mark.parametrize('n', range({tests}))\\ndef test_it(n): pass")
    best = {}
    for plugins in ([], [hooks]) * repeats:
        sys.modules.pop("test_plain", None)
        gc.collect()
        began = time.perf_counter()
        pytest.main(["-qq", "--disable-plugin-autoload", "-p", "no:cacheprovider"], plugins)
        best[len(plugins)] = min(best.get(len(plugins), 99), time.perf_counter() - began)
    return best[1] - best[0]

once = added(1, 40)
each = (added(1000, 40) - once) / 1000
os.remove("test_plain.py")
print(f"no metered test: {(importing + once) * 1e3:+.1f} ms at start-up, {each * 1e6:+.1f} microseconds a test")
"""


def seconds(command, folder=None, repeats=1, **options):
    best = float("inf")
    for _ in range(repeats):
        began = time.perf_counter()
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
        best = min(best, time.perf_counter() - began)
        if done.returncode > 1:
            raise SystemExit(done.stdout[-2000:] + done.stderr)
    return best


def unmarked(folder):
    """Whole processes vary by more than we add, so pytest runs repeatedly in one, with and without the plugin."""
    done = subprocess.run([sys.executable, "-c", UNMARKED], cwd=folder, capture_output=True, text=True, check=True)
    print(done.stdout.splitlines()[-1])


def command_line():
    interpreter = seconds([sys.executable, "-c", "pass"], repeats=10)
    for arguments in ("--help", "estimate --prefix 1345 --per-step 8000 --steps 5 --input-rate 3 --output-rate 15"):
        print(
            f"agentcost {arguments.split()[0]}: {seconds(AGENTCOST + arguments.split(), repeats=10) - interpreter:.3f} s beyond the interpreter"
        )


def suite(folder, tests):
    (folder / "test_many.py").write_text(METERED % tests)
    reports = [f"--agentcost-report=out.{suffix}" for suffix in ("json", "md", "html")]
    grown = {"env": os.environ | {"WORDS": "600"}}
    runs = {
        "record": (PYTEST + PLUGIN + ["--record-cassettes"], {}),
        "replay": (PYTEST + PLUGIN, {}),
        "the same tests with no plugin": (PYTEST, {}),
        "replay, -n2": (PYTEST + PLUGIN + ["-p", "xdist.plugin", "-n2"], {}),
        "replay with three reports": (PYTEST + PLUGIN + reports, {}),
        "every test failing": (PYTEST + PLUGIN + ["--agentcost-report=grown.json"], grown),
        "show": ([*AGENTCOST, "show", "cassettes"], {}),
        "diff": ([*AGENTCOST, "diff", "out.json", "grown.json"], {}),
        "report": ([*AGENTCOST, "report", "grown.json", "-o", "all.html", "-o", "all.md"], {}),
        "prune": ([*AGENTCOST, "prune"], {}),
    }
    print(
        f"{tests:,} tests of 3 steps:",
        "; ".join(f"{name} {seconds(command, folder, **options):.1f} s" for name, (command, options) in runs.items()),
    )
    shutil.rmtree(folder / "cassettes")


def corpus_against_pyyaml(corpus):
    class Loader(yaml.CSafeLoader):
        pass

    Loader.add_multi_constructor("tag:yaml.org,2002:python/", lambda *_: None)
    texts = [(corpus / name).read_bytes() for name in json.loads((corpus / "expected.json").read_text())]
    texts = [gzip.decompress(text) if text.startswith(b"\x1f\x8b") else text for text in texts]
    theirs, ours = [], []
    for _ in range(5):
        began = time.perf_counter()
        for text in texts:
            yaml.load(text, Loader)
        theirs.append(time.perf_counter() - began)
        ours.append(seconds([*AGENTCOST, "show", corpus]))
    print(
        f"show on the corpus: {min(ours):.2f} s, start-up included, against {min(theirs):.2f} s for PyYAML's C loader to parse it: {min(ours) / min(theirs):.2f} times"
    )


if __name__ == "__main__":
    for given in sys.argv[1:]:
        corpus_against_pyyaml(Path(given))
    command_line()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "pytest.ini").write_text("[pytest]")
        unmarked(Path(scratch))
        for size in (200, 2000):
            suite(Path(scratch), size)
