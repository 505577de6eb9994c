"""Beside pytest-recording, and beside cassetter."""

import pytest

PLUGINS = {"recording": "--record-mode=once", "cassetter": "--record-mode=all"}
SUITE = """
    {fixture}

    class TestAgent:
        {marker}
        @pytest.mark.vcr
        @pytest.mark.parametrize("place", ["a:b"])
        def test_it(self, place):
            assert "Paris" in research()

    @pytest.mark.vcr
    def test_unmetered():
        assert "Paris" in ask("left to the other plugin", api_key="key", base_url=knob("url"))
"""
MOVED = "@pytest.fixture(scope='module')\n    def vcr_cassette_dir(request):\n        return str(request.config.rootpath / 'tapes')"


@pytest.mark.parametrize("plugin", PLUGINS)
@pytest.mark.parametrize("fixture", ["", MOVED], ids=["usual place", "own folder"])
def test_adding_the_marker_adopts_a_suite(project, plugin, fixture):
    project.plugins, project.knobs = (plugin,), {"url": project.provider.url}
    project.write(SUITE.format(fixture=fixture, marker=""), "suite/test_old")
    project.run("suite", PLUGINS[plugin], online=True, subprocess=True).passes(2)
    (theirs,) = project.path.rglob("TestAgent*.yaml")
    before, billed = theirs.read_bytes(), [bill.input for bill in project.provider.bills[:3]]

    project.write(SUITE.format(fixture=fixture, marker="@pytest.mark.token_budget"), "suite/test_old")
    replayed = project.run("suite", subprocess=True).passes(2).run
    assert [(step["input_tokens"], step["estimated"]) for step in replayed["steps"]] == [
        (size, False) for size in billed
    ]
    assert len(project.provider.requests) == 4
    project.run("suite", "-k", "TestAgent", PLUGINS[plugin], subprocess=True, page_words=3000).fails(
        "result of `scrape`"
    )
    project.record("suite", "-k", "TestAgent", subprocess=True).passes()
    assert theirs.read_bytes() == before
    assert len(list((project.path / "cassettes").rglob("TestAgent*.yaml"))) == 1
