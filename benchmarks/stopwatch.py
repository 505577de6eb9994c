"""The conftest of replay.py's runs: times each test whole, from before its setup to after its last report."""

import gc
import json
import os
import time
import tracemalloc
from pathlib import Path

import pytest

CASE = json.loads(os.environ["CASE"])
FIGURES = {}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    name = item.callspec.params["name"]
    if CASE["phase"] == "record":  # every attempt records from nothing
        Path(f"{name}.yaml").unlink(missing_ok=True)
    gc.collect()
    gc.freeze()  # or each test would pay for scanning the SDKs' and the other tests' objects
    if CASE.get("memory"):
        tracemalloc.start()
    began = time.perf_counter()
    result = yield
    figure = tracemalloc.get_traced_memory()[1] / 1e6 if CASE.get("memory") else (time.perf_counter() - began) * 1000
    tracemalloc.stop()
    FIGURES.setdefault(name, []).append(figure)
    return result


def pytest_sessionfinish():
    Path("figures.json").write_text(json.dumps(FIGURES))
