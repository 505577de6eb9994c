"""A baseline that git could not merge."""

import pytest

from pytest_agentcost.core.errors import InputError
from pytest_agentcost.gate import merging

from .standin import loop
from .team import accept, commit, held

OURS = {"t.py::a": 2000, "t.py::b": 3000, "t.py::c1": 1100}
THEIRS = {"t.py::a": 2500, "t.py::b": 1500, "t.py::c2": 1200}
MERGED = {"t.py::a": 2000, "t.py::b": 1500, "t.py::c1": 1100, "t.py::c2": 1200}


def merge(project, git, ours, theirs, style="merge", removed=()):
    commit(git)
    git("branch", "other")
    for name, entries in (("other", theirs), ("main", ours)):
        git("checkout", name)
        accept(project, entries, removed if name == "main" else ())
        commit(git)
    git("-c", f"merge.conflictStyle={style}", "merge", "other", check=False)
    assert b"<<<<<<<" in project.baseline.read_bytes()


@pytest.mark.parametrize(
    ("style", "had", "crlf"),
    [("merge", True, False), ("diff3", True, True), ("zdiff3", True, False), ("merge", False, True)],
)
def test_both_sides_entries_are_kept_and_the_cheaper_wins(project, git, style, had, crlf):
    git("config", "core.autocrlf", str(crlf))
    accept(project, {"t.py::a": 1000, "t.py::b": 1000} if had else {})
    merge(project, git, OURS, THEIRS, style)
    assert (b"\r\n" in project.baseline.read_bytes()) == crlf
    conflicted = project.baseline.read_bytes()
    for _ in ("from git's versions", "from the markers"):
        project.baseline.write_bytes(conflicted)
        assert list(merging.rebuild(project.baseline)) == ["t.py::a", "t.py::b"]
        assert held(project) == MERGED
        git("add", "-A")


def test_what_only_one_side_did_stands_and_stays_under_its_own_key(project, git):
    accept(project, {"t.py::a": 1000, "t.py::b": 1000, "t.py::c": 1000, "t.py::z": 1000})
    theirs = {"t.py::a": 2500, "t.py::b": 4000, "t.py::c": 5000}
    merge(project, git, {"t.py::a": 2000, "t.py::d": 1000}, theirs, removed=["t.py::c", "t.py::z"])
    assert list(merging.rebuild(project.baseline)) == ["t.py::a"]
    assert held(project) == theirs | {"t.py::a": 2000, "t.py::d": 1000}


@pytest.mark.parametrize(
    ("moved", "accepted", "kept", "is_disputed"),
    [(2000, 1200, 1200, False), (2000, 3000, 3000, False), (2500, 1200, 1200, True)],
)
@pytest.mark.parametrize("mover", ["main", "other"])
def test_accepted_figures_follow_the_other_sides_rename(project, git, mover, moved, accepted, kept, is_disputed):
    accept(project, {"a.py::one": 2000, "a.py::two": 700})
    commit(git)
    git("branch", "other")
    for branch in ("other", "main"):
        git("checkout", branch)
        if branch == mover:
            accept(project, {"b.py::one": moved, "b.py::two": 700}, remove=held(project))
        else:
            accept(project, {"a.py::one": accepted})
        commit(git)
    git("merge", "other", check=False)
    assert list(merging.rebuild(project.baseline)) == ["b.py::one"] * is_disputed
    assert held(project) == {"b.py::one": kept, "b.py::two": 700}


def test_a_conflict_within_a_conflict(project):
    versions = []
    for entries in (OURS, THEIRS, {"t.py::a": 900, "t.py::d": 1000}, {"t.py::a": 500, "t.py::removed": 500}):
        accept(project, entries)
        versions.append(project.baseline.read_text())
        project.baseline.unlink()
    inner = "<<<<<<< a\n{}=======\n{}>>>>>>> b\n"
    outer = f"<<<<<<< HEAD\n{inner}||||||| ancestors\n<<<<<<<<< x\n{{3}}=========\n=======\n{{2}}>>>>>>> c\n"
    project.baseline.write_text(outer.replace("{}", "{0}", 1).replace("{}", "{1}").format(*versions))
    merging.rebuild(project.baseline)
    assert held(project) == MERGED | {"t.py::a": 900, "t.py::d": 1000}


def test_markers_that_do_not_pair_up_are_left_alone(project):
    accept(project, OURS)
    project.baseline.write_text(text := project.baseline.read_text().replace("  t.py::b", "<<<<<<< HEAD\n  t.py::b"))
    with pytest.raises(InputError, match="do not pair up"):
        merging.rebuild(project.baseline)
    assert project.baseline.read_text() == text


def test_an_update_rebuilds_it_and_says_what_it_chose(project, git):
    project.provider.script = loop(1)
    project.record().passes()
    ran = held(project)
    merge(project, git, OURS | dict.fromkeys(ran, 300), THEIRS | dict.fromkeys(ran, 9000))
    conflicted = project.files()
    project.run().fails("merge conflict", "pytest --agentcost-update")
    project.run("--agentcost-update", "--collect-only")
    assert project.files() == conflicted
    project.run("--agentcost-update").passes().says(
        "disagree on 2 tests", "t.py::b: 1,500 tokens at $0.0045, not 3,000 tokens at $0.0090"
    )
    assert held(project) == MERGED | ran
