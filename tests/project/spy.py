"""Notes the results that a plain run hands to its terminal summary, without asking the plugin for anything more."""

import json
import os
from pathlib import Path

import pytest


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session):
    reporter, path = session.config.pluginmanager.get_plugin("agentcost-reporter"), os.environ.get("SPY_REPORT")
    if path and reporter and reporter._results:
        from pytest_agentcost.reports import json_report

        Path(path).write_text(json.dumps({"runs": [json_report.to_data(result) for result in reporter._results]}))
