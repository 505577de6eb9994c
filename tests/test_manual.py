"""The manual's examples work as shown."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import yaml

from pytest_agentcost.config_keys import KEYS
from pytest_agentcost.gate.limits import LIMITS

from .harness import agentcost
from .manual import ROOT, code_blocks
from .project import agent

PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted((ROOT / "docs").glob("*.md")))]


def examples(language):
    pages = [page for page in PAGES if page != "docs/frameworks.md"]  # those run in tests/frameworks
    return [
        pytest.param(code, id=f"{page} {heading}") for page in pages for heading, code in code_blocks(page, language)
    ]


@pytest.mark.parametrize("code", examples("python"))
def test_python(project, monkeypatch, capsys, code):
    if "def test_" not in code:
        project.environment(True, {})
        exec(code, {"research": agent.research})
        assert capsys.readouterr().out.startswith("max_input_tokens 3 ")
        return
    project.knobs = {"cache": "advancing", "system_words": 1200}
    project.configure("markers = vcr")
    project.write(code)
    project.record().passes()
    project.run().passes()


@pytest.mark.parametrize("text", examples("ini") + examples("toml"))
def test_config(project, text):
    (project.path / ("pyproject.toml" if "[tool" in text else "pytest.ini")).write_text(text)
    project.record(
        "--strict-config", "-o", "pythonpath=.", model="house-model" if "house" in text else "claude-sonnet-4-6"
    ).passes()
    assert (
        project.run("-o", "pythonpath=.", model="house-model" if "house" in text else "claude-sonnet-4-6")
        .passes()
        .run["cost"]
        > 0
    )


def test_commands(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "cassettes", tmp_path / "cassettes")
    monkeypatch.chdir(tmp_path)
    for shard in (1, 2):
        (tmp_path / f"shard-{shard}.json").write_text(agentcost("show", "--json", "cassettes").out)
    for command in ("init", "add .", "-c user.name=Test -c user.email=test@example.test commit -m work"):
        subprocess.run(["git", *command.split()], check=True, capture_output=True)
    for _, code in code_blocks("docs/command-line.md", "sh"):
        for line in code.splitlines():
            printed = agentcost(*shlex.split(line)[1:])
            assert (printed.status, printed.err, bool(printed.out)) == (0, "", True), line


def test_the_readmes_test_and_failure_are_real():
    ((_, code),), ((_, shown),) = code_blocks("README.md", "python"), code_blocks("README.md", "text")
    assert code in (ROOT / "examples/test_research.py").read_text()
    command = [sys.executable, "-m", "pytest", "examples/test_research.py", "-p", "no:cacheprovider"]
    environment = os.environ | {"EXAMPLE_REGRESSION": "1", "PYTHONUTF8": "1"}
    printed = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, encoding="utf-8").stdout

    def wording(text):  # the figures depend on which tokenizer there is
        return re.sub(r"[\d.,█ ]+|counted with .*", "", text)

    assert all(wording(line) in wording(printed) for line in shown.splitlines()), printed


def test_ci_recipes(tmp_path):
    recipes = dict(code_blocks("docs/ci.md", "yaml"))
    assert "pytest" in yaml.safe_load(recipes["GitLab"])["agent-cost"]["script"][-1]
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not installed")
    subprocess.run(["actionlint", "-"], input=recipes["GitHub Actions"].encode(), check=True)


def test_every_limit_and_key_is_documented():
    page = (ROOT / "docs/limits.md").read_text()
    assert [name for name in (*LIMITS, *(f"agentcost_{key}" for key in KEYS)) if f"| `{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)(?:#([^)]+))?\)", (ROOT / page).read_text(encoding="utf-8")):
        path = (ROOT / page).parent / target
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], anchor
