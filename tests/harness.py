"""A user's project in a temporary folder, with a provider that is only reachable when recording."""

import io
import json
import shutil
import textwrap
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from pytest_agentcost.cli.main import main

KEY = "test-key-4f9a1c77d2e0"
KEY_NAMES = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
URL_NAMES = ("SERVER", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "GOOGLE_GEMINI_BASE_URL", "AWS_ENDPOINT_URL")
ONLINE = ("--record-cassettes", "--record-changed-cassettes", "--record-missing-cassettes", "--agentcost-live")
NOBODY_LISTENS = "http://127.0.0.1:9"
IMPORTS = "import asyncio, os, pytest\nfrom agent import *\n"
NEIGHBOURS = ("randomly", "recording", "cassetter", "asyncio", "xdist", "rerunfailures", "anyio", "langsmith_plugin")


@dataclass
class Result:
    outcomes: dict
    status: int
    text: str
    runs: list

    @property
    def run(self):
        (only,) = self.runs
        return only

    @property
    def limits(self):
        return [violation["limit"] for run in self.runs for violation in run["violations"]]

    @property
    def causes(self):
        return [cause["what"] for run in self.runs for cause in run["causes"]]

    def ended(self, **outcomes):
        assert {
            name: count for name, count in self.outcomes.items() if name not in ("warnings", "deselected")
        } == outcomes, self.text
        return self

    def passes(self, count=1):
        return self.ended(passed=count)

    def fails(self, *saying):
        self.ended(failed=1)
        assert "APIConnectionError" not in self.text
        return self.says(*saying)

    def says(self, *phrases):
        for phrase in phrases:
            assert phrase in self.text, self.text
        return self


class Project:
    def __init__(self, pytester, monkeypatch, provider):
        self.pytester, self.monkeypatch, self.provider = pytester, monkeypatch, provider
        self.path = pytester.path
        self.cassette = self.path / "cassettes/test_agent/test_it.yaml"
        self.baseline = self.path / "cassettes/baseline.yaml"
        self.knobs = {}
        self.plugins = ()
        self.reports = False
        shutil.copy(Path(__file__).parent / "project/agent.py", self.path)
        self.configure("")
        self.budget("")

    def configure(self, text):
        self.pytester.makeini(f"[pytest]\npythonpath = .\n{textwrap.dedent(text)}")

    def write(self, source, name="test_agent"):
        path = self.path / f"{name}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(IMPORTS + textwrap.dedent(source), encoding="utf-8")

    def budget(self, arguments, body="research()"):
        self.write(
            f"@pytest.mark.token_budget({arguments})\ndef test_it():\n{textwrap.indent(textwrap.dedent(body), '    ')}"
        )

    def environment(self, online, knobs):
        self.monkeypatch.setenv("PYTEST_ADDOPTS", "" if "cassetter" in self.plugins else "-p no:cassetter")
        url = self.provider.url if online else NOBODY_LISTENS
        settings = dict.fromkeys(URL_NAMES, url) | {
            "OPENAI_BASE_URL": f"{url}/v1",
            "KNOBS": json.dumps(self.knobs | knobs),
        }
        for name, value in (settings | {"PYTHONDONTWRITEBYTECODE": "1", "COLUMNS": "400"}).items():
            self.monkeypatch.setenv(name, value)
        for name in KEY_NAMES:
            self.monkeypatch.setenv(name, KEY + name[:6].lower().strip("_")) if online else self.monkeypatch.delenv(
                name, raising=False
            )

    def arguments(self):
        return ["-p", "no:cacheprovider", *(f"-pno:{name}" for name in NEIGHBOURS if name not in self.plugins)]

    def run(self, *arguments, subprocess=False, online=None, **knobs):
        """As users run it, with no report flag, unless `reports` is set for the figures that only a report has."""
        self.environment(any(flag in arguments for flag in ONLINE) if online is None else online, knobs)
        self.monkeypatch.setattr("sys.dont_write_bytecode", True)
        path = self.path.parent / f"{self.path.name}.json"
        path.unlink(missing_ok=True)
        self.monkeypatch.setenv("SPY_REPORT", "" if self.reports else str(path))
        self.monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
        arguments = [
            *self.arguments(),
            "-p",
            "tests.project.spy",
            *arguments,
            *[f"--agentcost-report={path}"] * self.reports,
        ]
        done = (
            self.pytester.runpytest_subprocess(*arguments)
            if subprocess
            else self.pytester.runpytest_inprocess(*arguments, no_reraise_ctrlc=True)
        )
        try:
            outcomes = done.parseoutcomes()
        except ValueError:
            outcomes = {}
        runs = json.loads(path.read_text())["runs"] if path.exists() else []
        return Result(outcomes, done.ret, "\n".join(done.outlines + done.errlines), runs)

    def record(self, *arguments, **knobs):
        self.provider.forget()
        return self.run("--record-cassettes", *arguments, **knobs)

    def live(self, *arguments, **knobs):
        self.provider.forget()
        return self.run("--agentcost-live", *arguments, **knobs)

    def files(self):
        return {
            path.relative_to(self.path).as_posix(): path.read_bytes()
            for path in (self.path / "cassettes").rglob("*")
            if path.is_file()
        }

    def aside(self):
        return sorted((self.path / "cassettes/.aside").glob("*.yaml"))


@dataclass
class Printed:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def agentcost(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stopped:
            status = stopped.code
    return Printed(status, out.getvalue(), err.getvalue())
