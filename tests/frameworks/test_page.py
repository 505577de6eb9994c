"""The HTML report, in Chromium."""

import json
import shutil
from dataclasses import replace

import pytest

from pytest_agentcost.gate.causes import Cause
from pytest_agentcost.reports import json_report, page
from pytest_agentcost.reports.status import INCOMPLETE, Problem

from ..test_reports import HOSTILE
from .browser import Browser

SUITE = """
@pytest.mark.token_budget(runs_per_month=1000)
@pytest.mark.parametrize("question", ["退款", "возврат"])
def test_answers_a_customer_who_asks_for_a_refund(question):
    research("fat")

@pytest.mark.token_budget
def test_same():
    research()

@pytest.mark.token_budget
def test_own():
    research()
    assert not knob("broken"), "wrong answer"
"""
REFUNDS = [f"test_agent.py::test_answers_a_customer_who_asks_for_a_refund[{word}]" for word in ("退款", "возврат")]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    browser = Browser(program, tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def results(project):
    project.write(SUITE)
    project.knobs = {"cache": "prefix", "system_words": 1500}
    project.record().passes(4)
    project.reports = True
    ran = project.run(fat_for="fat", fat_page="1", page_words=3000, broken=True).ended(failed=3, passed=1)
    return list(map(json_report.from_data, ran.runs))


@pytest.fixture
def url_of(tmp_path):
    def save(results, problems=()):
        (tmp_path / "out.html").write_text(page.render(results, problems), encoding="utf-8")
        return (tmp_path / "out.html").as_uri()

    return save


def names(browser):
    return browser.each(".test button")


def search(browser, words):
    browser.each("#filter", f"(e.value = {json.dumps(words)}, e.dispatchEvent(new Event('input')))")
    return names(browser)


def test_filters_and_links(browser, results, url_of):
    browser.open(url_of(results))
    assert names(browser) == [*REFUNDS, "test_agent.py::test_own", "test_agent.py::test_same"]
    assert [len(search(browser, words)) for words in ("sonnet", "opus", "scrape", "退款", "wrong answer")] == [
        4,
        0,
        2,
        1,
        1,
    ]
    assert "not compared" in browser.each(".test")[0]
    browser.each("#all", "e.click()")
    browser.each("#failures", "e.click()")
    assert len(names(browser)) == 3
    browser.each(".finding button", "e.click()")
    assert names(browser) == REFUNDS
    browser.each(".test button", "e.click()")
    (link,) = browser.each(".detail a", "e.href")
    browser.open(link)
    assert browser.each(".linked button") == [REFUNDS[1]]
    assert browser.each(".linked + tr .command") == [f"pytest --agentcost-update '{results[0].id}'"]


def test_the_figures_of_steps_and_sources(browser, results, url_of):
    result = results[1]  # the first to be recorded, from a cold cache
    browser.open(url_of([result]))
    steps = list(zip(result.steps, result.baseline.steps, strict=True))
    assert browser.each(".steps tbody td:nth-child(4)") == [f"{was.input_tokens:,}" for _, was in steps]
    grown = [step.input_tokens - was.input_tokens for step, was in steps]
    assert browser.each(".steps tbody td:nth-child(5)") == [f"+{tokens:,}" if tokens else "0" for tokens in grown]
    assert browser.each(".grown td:first-child") == [f"{grown.count(0) + 1} ▲"]
    assert grown[0] == 0
    *parts, whole = (float(text[1:]) for text in browser.each(".sources tbody td:last-child"))
    assert parts[-1] == pytest.approx(result.output_tokens * 15e-6, abs=1e-6)
    assert sum(parts) == pytest.approx(whole, abs=3e-4)
    assert len(set(browser.each(".lane", "[e.getBoundingClientRect().left, e.offsetWidth].join()"))) == 1
    colours = browser.each(".swatch", "getComputedStyle(e).background")
    assert len(set(colours)) == len(colours) > 8
    assert "as billed; $" in browser.each(".detail")[0]


@pytest.mark.parametrize(("width", "least"), [(1280, 400), (768, 300), (390, 180)])
def test_it_fits_the_screen_with_the_worst_test_before_the_notes(browser, results, url_of, width, least):
    browser.open(url_of(results), width)
    assert browser("document.documentElement.scrollWidth") <= width
    assert min(browser.each(".test td:first-child", "e.offsetWidth")) >= least
    worst, *_, notes = browser.each(".test, #remarks", "e.getBoundingClientRect().top")
    assert worst < min(notes, 700)


def test_users_text_stays_text_and_nothing_is_loaded(browser, results, url_of):
    cause = Cause(HOSTILE, 500, 0.01, HOSTILE, remedy=f"remedy {HOSTILE}", lines=(f"+{HOSTILE}",))
    steps = [replace(step, model=HOSTILE, scope=HOSTILE, tokens_by_source={HOSTILE: 1}) for step in results[0].steps]
    hostile = [replace(results[0], id=f"{HOSTILE}{n}", causes=[cause], steps=steps, notes=[HOSTILE]) for n in range(2)]
    url = url_of([*hostile, replace(results[2], error=HOSTILE)], [Problem(INCOMPLETE, HOSTILE)])
    browser.open(url)
    browser.each(".test button[aria-expanded=false]", "e.click()")
    assert browser.each("img") == []
    assert [each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")] == [url]
    assert [text[:20] for text in browser.each(".changed")] == ["+</script></pre><img"] * 3
    assert "Remedy: remedy </script>" in browser.each(".detail")[0]
    assert not {"\x1b", "\u202e"} & set(browser("document.body.innerText"))
    assert browser.each("h1") == ["Agent cost 3 of 3 tests failed, and the run is incomplete"]


def test_five_thousand_tests(browser, results, url_of, tmp_path):
    causes = (results[0].causes[0]._replace(lines=(f"+line of case {n} " * 5,) * 100) for n in range(5000))
    many = [replace(results[0], id=f"test_agent.py::test_it[{n}]", causes=[cause]) for n, cause in enumerate(causes)]
    browser.open(url_of(many) + "#test=test_agent.py%3A%3Atest_it%5B4999%5D")
    assert (tmp_path / "out.html").stat().st_size < 8_000_000
    assert len(names(browser)) == 101
    assert browser.each(".linked button, #more") == ["test_agent.py::test_it[4999]", "Show more (4,899 left)"]
    assert "96 more lines in the JSON report" in browser.each(".linked + tr .changed")[0]
