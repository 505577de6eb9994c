"""Failures that are no test's own, or that are known only when the run ends. They are shown as a test's is."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from ..core.formatting import plain
from ..reports import junit

_LAST_FAILED = "cache/lastfailed"


def show(config: pytest.Config, failures: dict[str, str]) -> None:
    """By id. A test that was counted as passed no longer is."""
    if terminal := config.pluginmanager.get_plugin("terminalreporter"):
        passed = [report for report in terminal.stats.pop("passed", ()) if report.nodeid not in failures]
        terminal.stats |= {"passed": passed} if passed else {}
        terminal.stats.setdefault("failed", []).extend(_report(id, text) for id, text in failures.items())
    if (given := config.getoption("xmlpath", None)) and (path := Path(given).expanduser()).exists():
        tree = ElementTree.parse(path)
        for id, text in failures.items():
            _add_to_junit(next(tree.iter("testsuite")), id, text)
        tree.write(path, encoding="utf-8", xml_declaration=True)


def remember(config: pytest.Config, tests: list[str]) -> None:
    """For `--last-failed`."""
    if cache := getattr(config, "cache", None):
        cache.set(_LAST_FAILED, cache.get(_LAST_FAILED, {}) | dict.fromkeys(tests, True))


def _report(id: str, text: str) -> pytest.TestReport:
    file, _, name = plain(id).partition("::")
    try:
        pytest.fail(text, pytrace=False)
    except pytest.fail.Exception:
        longrepr = pytest.ExceptionInfo.from_current().getrepr(style="value")
    return pytest.TestReport(plain(id), (file, None, name or file), {}, "failed", longrepr, "call")


def _add_to_junit(suite: ElementTree.Element, id: str, text: str) -> None:
    cases = (case for case in suite.iter("testcase") if junit.id_of(case) == plain(id))
    if (case := next(cases, None)) is None:
        case = ElementTree.SubElement(suite, "testcase", classname="agentcost", name=plain(id), time="0")
        suite.set("tests", str(int(suite.get("tests", 0)) + 1))
    ElementTree.SubElement(case, "failure", message=text.partition("\n")[0]).text = text
    suite.set("failures", str(int(suite.get("failures", 0)) + 1))
