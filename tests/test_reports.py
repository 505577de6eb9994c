"""Reports keep users' text as text, and stay usable at scale."""

import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from pytest_agentcost.gate.causes import Cause
from pytest_agentcost.reports import markdown, page, summary
from pytest_agentcost.reports.result import RunResult
from pytest_agentcost.reports.status import INCOMPLETE, Problem
from pytest_agentcost.reports.totals import Totals

from .harness import agentcost
from .results import grown
from .standin import Answer, call

OUR_TAGS = set("h2 h3 p strong table thead tbody tr th td code ul li details summary pre".split())
HOSTILE = "</script></pre><img src=x onerror=alert(1)>|*b*_i_`c`[l](http://x.test)@someone\x1b[31m\u202e\n# h"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text, self.prose, self.code = [], "", "", 0
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.code += tag in ("code", "pre")

    def handle_endtag(self, tag):
        self.code -= tag in ("code", "pre")

    def handle_data(self, data):
        self.text += data
        self.prose += "" if self.code else data


def rendered(source):
    return Page(MarkdownIt().enable(["table", "strikethrough"]).render(source))


@pytest.fixture
def hostile(project):
    project.provider.script = lambda ask: Answer("Done") if ask.turn == 2 else call(HOSTILE, url=str(ask.turn))
    project.configure("disable_test_id_escaping_and_forfeit_all_rights_to_community_support = True")
    project.write(
        f"@pytest.mark.token_budget\n@pytest.mark.parametrize('text', [{HOSTILE!r}])\ndef test_it(text):\n    research(text)"
    )
    project.knobs = {"cache": "prefix", "system_words": 2000}
    project.record("--agentcost-report=before.json").passes()
    reports = [f"--agentcost-report=out.{suffix}" for suffix in ("md", "html", "json")]
    return project.run("-v", *reports, "--color=no", page_words=3000, clock=True).fails()


def test_terminal_text_holds_no_escapes(project, hostile):
    ours = [hostile.text[hostile.text.index("input grew") : hostile.text.index("short test summary")]]
    ours += [
        agentcost(*command).out
        for command in (["show", "cassettes"], ["diff", "before.json", "out.json"], ["report", "out.json"])
    ]
    for text in ours:
        assert "\\x1b[31m" in text
        assert not {"\x1b", "\u202e"} & set(text)


def test_markdown_holds_no_markup_of_theirs(project, hostile):
    for source in (
        (project.path / "out.md").read_text(),
        agentcost("diff", "--markdown", "before.json", "out.json").out,
    ):
        shown = rendered(source)
        assert set(shown.tags) <= OUR_TAGS
        assert shown.tags.count("td") == shown.tags.count("th") == 7
        assert "<img src=x onerror=alert(1)>|*b*_i_`c`[l](http://x.test)@someone" in shown.text
        assert "@someone" not in shown.prose


@pytest.mark.parametrize(
    "words", [HOSTILE, "# h", "- a", "1. a", "---", "``` x", "    x", "a `b` @c #1 :tada: www.x.test"]
)
def test_every_text_of_a_finding_stays_text(words):
    cause = Cause(words, 500, 0.01, words, remedy=words, lines=(f"-{words}", "+```", "```", "+</details>"))
    results = [grown(f"t.py::test[{n}{words}]", cause) for n in range(2)] + [RunResult("own", "failed", error=words)]
    shown = rendered(markdown.render(results, [Problem(INCOMPLETE, words)]))
    assert set(shown.tags) <= OUR_TAGS
    assert [shown.tags.count(tag) for tag in ("h2", "h3", "ul", "details")] == [1, 2, 2, 3]
    assert not re.search("@|#|:tada:|www|://", shown.prose)
    assert Page(page.render(results, [Problem(INCOMPLETE, words)])).tags == Page(page.render([])).tags


def test_a_cause_reads_as_prose_with_its_text_and_its_remedy():
    cause = Cause("a clock in `now` -> the prompt", 500, 0.01, remedy="Move it last", lines=("-old", "+new"))
    source = markdown.render([grown("t.py::test[\\u4e2d\\u6587-\\xe9-\\\\xe9-\\u202e]", cause)])
    assert "| a clock in <code>now</code> → the prompt |" in source
    assert "```diff\n-old\n+new\n```\n\nMove it last" in source
    assert "t.py::test[中文-é-\\\\xe9-\\u202e]" in rendered(source).text
    assert "pytest --agentcost-update 't.py::test[\\u4e2d" in source


def test_markdown_fits_in_a_comment():
    causes = (Cause(f"edit {n % 200}", 500, 0.01, lines=("+" + "é" * 900,) * (n % 50)) for n in range(300))
    text = markdown.render([grown(f"t.py::test_{n}{'é' * 200}", cause) for n, cause in enumerate(causes)])
    assert len(text.encode()) < 65_536
    assert "300 of 300 tests failed" in text
    assert text.count("<details>") == text.count("</details>") > 5


def test_the_cases_of_one_test_share_its_month():
    cases = [grown(f"t.py::test_a[{n}]", Cause("x", 500, 0.01), runs_per_month=1000) for n in range(30)]
    assert summary.change_line(Totals.of(cases)).endswith("+$10.00 a month at 1,000 runs")
    other = grown("t.py::test_b", Cause("x", 500, 0.02), runs_per_month=1000)
    assert summary.change_line(Totals.of([*cases, other])).endswith("+$30.00 a month at 2,000 runs")


@pytest.mark.parametrize(
    ("outcome", "heading"), [("passed", "1 of 1 test"), ("failed", "1 of 1 test and 1 of 1 fixture")]
)
def test_the_heading_counts_fixtures_apart(outcome, heading):
    results = [grown("a", Cause("x", 500, 0.01)), RunResult("b", outcome, kind="fixture")]
    assert markdown.render(results).startswith(f"## Agent cost: {heading} failed\n")


def test_a_change_with_no_price_is_not_zero_dollars():
    unpriced = replace(grown("a", Cause("x", 500, 0.01)), cost=None, steady_cost=None, cold_cost=None)
    assert summary.change_line(Totals.of([unpriced])) == "+500 input tokens, cost unknown"
    assert summary.change_line(Totals.of([unpriced, grown("b", Cause("x", 500, 0.01))])) == (
        "+1,000 input tokens, +$0.0100 (+10.0%) without 1 unpriced"
    )
    assert "| +500 | no price | unknown |" in markdown.render([unpriced])


def test_two_costs_are_each_labelled_and_alike_with_or_without_a_report(project):
    project.knobs = {"cache": "prefix", "system_words": 2000}
    project.write("@pytest.mark.token_budget\n@pytest.mark.parametrize('q', 'ab')\ndef test_it(q):\n    research(q)")
    project.record().passes(2)
    project.baseline.unlink()
    plain, reported = (
        project.run(*flags, page_words=3000, fat_for="a") for flags in ([], ["--agentcost-report=out.md"])
    )
    billed, compared = (sum(run[name] for run in reported.runs) for name in ("cost", "steady_cost"))
    (line,) = {re.search("2 metered tests.*", result.text)[0] for result in (plain, reported)}
    assert f"${billed:.4f} as billed" in line
    assert f"-> ${compared:.4f} as compared" in line
    assert "| Cost as compared |" in (project.path / "out.md").read_text()


def test_the_json_report_has_the_documented_shape(project):
    project.record().passes()
    project.run("--agentcost-report=deep/out.json", model="claude-opus-4-6").fails()
    report = json.loads((project.path / "deep/out.json").read_text())
    (run,) = report["runs"]
    assert (report["schema"], run["id"], run["outcome"], run["stale"]) == (
        1,
        "test_agent.py::test_it",
        "failed",
        ["model"],
    )
    assert set(run["violations"][0]) == {"limit", "message"}
    assert run["cost"] == pytest.approx(sum(step["cost"] for step in run["steps"]))
    assert [step["resent_tokens"] for step in run["steps"]][1:] == pytest.approx(
        [step["input_tokens"] for step in run["steps"]][:-1], abs=5
    )


def test_the_summary_says_how_old_recordings_are(project):
    project.record().passes()
    text = project.cassette.read_text()
    date = text.partition("recorded_at: '")[2][:10]
    project.cassette.write_text(text.replace(date, "2020-02-02"))
    project.run().passes().says("1 metered test, 3 steps", "days old (2020-02-02")
