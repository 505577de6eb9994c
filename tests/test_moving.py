"""Tests that are moved, renamed or copied, and agentcost mv."""

import re
import shlex
import shutil

import pytest

from pytest_agentcost.cassette import files, labels
from pytest_agentcost.gate import baseline

from .harness import agentcost
from .standin import loop
from .team import accept, cassette, held, move_by_hand, stored

OLD, NEW = "test_agent.py::test_it", "test_moved.py::test_it"
ASKS = """
    @pytest.mark.token_budget
    def test_it():
        ask(prose(knob("words", 100), 1))
"""
WITH_FIXTURE = """
    @pytest.fixture(scope="module")
    def briefing():
        return ask(prose(knob("words", 100), 1))

    @pytest.mark.token_budget
    def test_it(briefing, agent_run):
        with agent_run.scope("part"):
            ask("Next?")
"""


@pytest.fixture
def regressed(project):
    """The cassette is dearer than the entry, so that only the entry shows the growth."""
    project.provider.script = loop(1)
    project.write(ASKS)
    project.record().passes()
    project.knobs = {"words": 200}
    project.record().fails("input grew")
    return project


def named(project):
    return sorted(labels.in_folder(project.baseline.parent).values())


def do_as_told(result):
    told = re.search(r"agentcost (mv .*)", result.says("agentcost mv").text)[1]
    assert agentcost(*shlex.split(told)).status == 0
    return told


def test_the_entry_follows_its_cassette_until_an_update_moves_it(regressed):
    move_by_hand(regressed)
    before = regressed.files()
    regressed.run().fails("input grew", f"earlier name, such as {OLD}")
    assert regressed.files() == before
    regressed.run("--agentcost-update").passes()
    assert list(held(regressed)) == named(regressed) == [NEW]
    regressed.run().passes()


@pytest.mark.parametrize("flag", ["--record-cassettes", "--record-changed-cassettes"])
def test_recording_again_takes_the_entry_along(regressed, flag):
    (tokens,) = held(regressed).values()
    move_by_hand(regressed)
    regressed.run(flag, words=210).fails("input grew")
    assert (held(regressed), named(regressed)) == ({NEW: tokens}, [NEW])


def test_a_copy_leaves_the_original_its_entry(regressed):
    (tokens,) = held(regressed).values()
    shutil.copy(regressed.path / "test_agent.py", regressed.path / "test_moved.py")
    shutil.copytree(regressed.cassette.parent, regressed.path / "cassettes/test_moved")
    regressed.run("--agentcost-update", "test_moved.py").passes()
    assert held(regressed)[OLD] == tokens < held(regressed)[NEW]


def test_files_that_trade_names_keep_their_own_entries(regressed):
    stored(regressed, NEW)
    regressed.write("def test_it(): pass", "test_moved")
    for old, new in [("test_agent", "spare"), ("test_moved", "test_agent"), ("spare", "test_moved")]:
        move_by_hand(regressed, old, new)
    regressed.run("test_moved.py").fails("input grew")


def test_a_fixtures_entry_follows_too(project):
    project.provider.script = loop(1)
    project.write(WITH_FIXTURE)
    project.record().passes()
    project.record(words=200).says("input grew")
    move_by_hand(project)
    assert project.run(words=200).says("test_moved.py::briefing (fixture)", "input grew").status == 1
    project.run("--agentcost-update", words=200).passes()
    assert list(held(project)) == named(project) == ["test_moved.py::briefing (fixture)", NEW]

    (project.path / "test_moved.py").rename(project.path / "test_agent.py")
    project.run(online=True).says("agentcost mv test_moved.py test_agent.py")
    assert do_as_told(project.run()) == "mv test_moved.py test_agent.py"
    project.run(words=200).passes()


def test_a_renamed_test_is_told_how_to_move_its_cassette(regressed):
    regressed.write(ASKS.replace("test_it", "test_new") + ASKS.replace("test_it", "test_other").replace("1)", "2)"))
    result = regressed.run("-k", "test_new").fails("opens with the same request")
    assert "--record" not in result.text
    assert do_as_told(result) == f"mv {OLD} test_agent.py::test_new"
    regressed.run("-k", "test_new").fails("input grew")

    regressed.write(ASKS.replace("test_it", "test_new") + ASKS)  # the same request, but that cassette is in use
    assert "agentcost mv" not in regressed.run(OLD).fails("Record it").text
    regressed.write(ASKS)
    regressed.run(words=5).fails("Record it", f"agentcost mv test_agent.py::test_new {OLD}")


def test_prune_keeps_what_a_moved_test_uses(project):
    stored(project, OLD, "test_agent.py::test_gone", "test_agent.py::index (fixture)", "test_b.py::test_skipped")
    accept(project, {"test_old.py::test_watched": 1000})
    source = "import pytest\nindex = 1\n@pytest.mark.token_budget\ndef test_it(): pass\n@pytest.mark.vcr\ndef test_watched(): pass"
    (project.path / "test_agent.py").write_text(source)
    (project.path / "test_b.py").write_text("import pytest\npytest.importorskip('absent')")
    move_by_hand(project)
    move_by_hand(project, "test_b", "test_c")
    project.monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    assert agentcost("prune", "--delete", "--", "-p", "pytest_agentcost.plugin.hooks").status == 0
    kept = ["test_agent.py::index (fixture)", OLD, "test_b.py::test_skipped"]
    assert (named(project), list(held(project))) == (kept, [*kept, "test_old.py::test_watched"])


KEYS = [
    "a/conftest.py::db (fixture for a/test_x.py)",
    "a/test_x.py::TestC::index (fixture teardown)",
    "a/test_x.py::TestC::test_m",
    "a/test_x.py::test_p[A::b #c]",
    f"a/test_x.py::test_p[{'long ' * 40}]",
    "a/test_x.py::test_plain",
    "ab/test_x.py::test_p",
]


@pytest.mark.parametrize(
    ("old", "new", "was", "now"),
    [
        ("a/", "b/c", "a/", "b/c/"),
        ("a/test_x.py", "a/test_y.py", "a/test_x", "a/test_y"),
        ("a/test_x.py::TestC", "a/test_x.py::TestD", "TestC", "TestD"),
        ("a/test_x.py::test_p", "a/test_x.py::TestC::test_q", "::test_p[", "::TestC::test_q["),
        ("a/test_x.py::test_p[A::b #c]", "a/test_x.py::test_p[1]", "A::b #c", "1"),
        ("a/test_x.py::test_plain", "test_z.py", "a/test_x.py::test_plain", "test_z.py::test_plain"),
    ],
)
def test_mv_moves_what_is_named_and_changes_nothing_else(project, old, new, was, now):
    stored(project, *KEYS)
    for path in [project.baseline, *labels.in_folder(project.baseline.parent)]:
        path.write_bytes(path.read_bytes().replace(b"rates:", b"rates:  ").replace(b"\n", b"\r\n") + b"# note\r\n")
    before, entries = project.files(), held(project)
    assert agentcost("mv", old, new).status == 0
    assert held(project) == {key.replace(was, now): tokens for key, tokens in entries.items()}
    assert labels.in_folder(project.baseline.parent) == {cassette(project, key): key for key in held(project)}
    assert agentcost("mv", new if "::" in new or "::" not in old else now, old).status == 0
    assert project.files() == before


@pytest.mark.parametrize("obstacle", ["cassette", "baseline entry"])
def test_mv_overwrites_nothing(project, obstacle):
    stored(project, OLD, "test_agent.py::test_a")
    accept(project, {NEW: 5000}) if obstacle == "baseline entry" else files.write_whole(cassette(project, NEW), b"x")
    before = project.files()
    printed = agentcost("mv", "test_agent.py", "test_moved.py")
    assert (printed.status, project.files()) == (2, before)
    assert f"{NEW} already has a {obstacle}" in printed.err


@pytest.mark.parametrize(("old", "new"), [("test_no.py", "test_b.py"), ("test_agent.py", NEW), (OLD, OLD), (".", "a")])
def test_mv_refuses_what_makes_no_sense(project, old, new):
    stored(project, OLD)
    before = project.files()
    assert (agentcost("mv", old, new).status, project.files()) == (2, before)


@pytest.mark.parametrize("writes", range(4))
def test_mv_can_be_run_again_after_a_full_disk(project, monkeypatch, writes):
    stored(project, OLD, "test_agent.py::test_a")
    entries, write, left = held(project), files.write_whole, iter(range(writes))

    def until_full(path, data):
        if next(left, None) is None:
            raise OSError("No space left on device")
        write(path, data)

    with monkeypatch.context() as patched:
        patched.setattr(files, "write_whole", until_full)
        assert agentcost("mv", "test_agent.py", "test_moved.py").status == 2
    assert set(named(project)) <= set(baseline.load(project.baseline))
    assert agentcost("mv", "test_agent.py", "test_moved.py").status == 0
    assert held(project) == {key.replace("agent", "moved"): tokens for key, tokens in entries.items()}
    assert named(project) == list(held(project))


def test_mv_finishes_a_move_by_hand_and_leaves_a_copy_its_entry(project):
    stored(project, OLD)
    (tokens,) = held(project).values()
    shutil.copytree(project.cassette.parent, project.path / "cassettes/test_copy")
    project.write(ASKS, "test_copy")
    move_by_hand(project)
    assert agentcost("mv", "test_agent.py", "test_moved.py").status == 0
    assert held(project) == {"test_copy.py::test_it": tokens, NEW: tokens}
    assert labels.read(cassette(project, NEW)) == NEW


def test_mv_gives_a_test_its_first_parameter(project):
    stored(project, OLD, f"{OLD}[b]")
    assert agentcost("mv", OLD, f"{OLD}[a]").status == 0
    assert named(project) == list(held(project)) == [f"{OLD}[a]", f"{OLD}[b]"]
