"""Moved tests and a conflicted baseline, under xdist and beside another recorder."""

from ..standin import loop
from ..team import held, move_by_hand
from ..test_conflicts import MERGED, OURS, THEIRS, merge
from .test_watching import HEAD

CASES = """
    @pytest.mark.token_budget
    @pytest.mark.parametrize("case", range(6))
    def test_it(case):
        ask(prose(knob("words", 100), case))
"""


def test_an_update_under_xdist_rebuilds_and_moves(project, git):
    project.provider.script, project.plugins = loop(1), ("xdist",)
    project.write(CASES)
    project.record().passes(6)
    ran = held(project)
    merge(project, git, OURS | dict.fromkeys(ran, 300), THEIRS | dict.fromkeys(ran, 9000), "zdiff3")
    move_by_hand(project)
    project.run("--agentcost-update", "-n2", subprocess=True).passes(6).says("disagree on 2 tests")
    assert held(project) == MERGED | {key.replace("agent", "moved"): tokens for key, tokens in ran.items()}


def test_a_live_run_is_held_to_the_entry_of_the_old_name(project):
    project.provider.script = loop(1)
    project.write(CASES)
    project.record("-k", "0").passes()
    project.record("-k", "0", words=200).fails("input grew")
    move_by_hand(project)
    before = project.files()
    project.live("-k", "0", words=200).fails("grew")
    assert project.files() == before


def test_a_watched_test_keeps_its_entry_by_its_name(project):
    project.provider.script, project.plugins = loop(1), ("recording",)
    project.knobs = {"url": project.provider.url}
    project.configure("agentcost_meter_vcr_tests = true")
    (project.path / "test_agent.py").write_text(HEAD + "def test_it():\n    ask()")
    project.run("--record-mode=rewrite", "--agentcost-update", subprocess=True).passes()
    project.run("--record-mode=rewrite", rules=60, subprocess=True).fails("input grew")
    move_by_hand(project)
    project.run(rules=60, subprocess=True).fails("input grew")
    project.run("--agentcost-update", rules=60, subprocess=True).passes()
    assert list(held(project)) == ["test_moved.py::test_it"]
