"""The first line names the edit, the causes add up, and the changed text is shown."""

import pytest

from .harness import agentcost
from .standin import Answer, call

CACHED = {"cache": "advancing", "system_words": 1500, "page_words": 300}
FETCHING = """
    import agent, base64, json

    ROWS = [{"town": town, "note": "naïve café, 東京の天気", "tags": ["a", "b"]} for town in prose(30, 1).split()]

    @pytest.mark.token_budget
    def test_it(monkeypatch):
        monkeypatch.setattr(agent, "scrape", lambda question, url: eval(knob("result")))
        research()
"""
COMPACT = "url + json.dumps(ROWS, ensure_ascii=False)"


def first_line(result):
    return result.text.split("test_it ___")[1].splitlines()[1]


def assert_adds_up(run):
    change = run["input_tokens"] - run["baseline"]["input_tokens"]
    assert sum(cause["tokens"] or 0 for cause in run["causes"]) == change


def test_edits_to_the_agent_are_named(project):
    answers = [*(call("scrape", url=f"/{page}") for page in range(3)), Answer("Done")]
    project.provider.script = lambda ask: answers.pop(0)
    project.knobs = {"keep_turns": 1, "extra_tools": 1, "page_words": 400}
    project.record().passes()
    for edit, saying in [
        ({"extra_tools": 5}, "tool definitions added: `lookup_1`, `lookup_2`, `lookup_3`, `lookup_4`"),
        ({"keep_turns": None}, "history is no longer trimmed"),
        ({"model": "claude-opus-4-6"}, "model changed from claude-sonnet-4-6 to claude-opus-4-6"),
        ({"model": "claude-haiku-4-5", "page_words": 900}, "result of `scrape`, first sent in step 2, grew"),
    ]:
        result = project.run(**edit).fails()
        assert first_line(result).endswith(saying)
        assert_adds_up(result.run)


def test_waste_in_a_result_is_named(project):
    project.write(FETCHING)
    project.record(result=COMPACT).passes()
    for result, saying in [
        ("url + json.dumps(ROWS, ensure_ascii=False, indent=8)", "is now indented"),
        ("url + json.dumps(ROWS)", r"now holds \u escapes"),
        (f"{COMPACT} + base64.b64encode(prose(900, 2).encode()).decode()", "now holds base64"),
        (f"({COMPACT}) * 2", "is repeated"),
    ]:
        assert first_line(project.run(result=result).fails()).endswith(saying)


def test_a_cause_that_offsets_another_is_shown_last(project):
    project.record().passes()
    run = project.run(page_words=1200, system_words=100).fails().run
    assert [(cause["what"].split()[0], cause["tokens"] > 0) for cause in run["causes"]] == [
        ("result", True),
        ("instructions", False),
    ]
    assert_adds_up(run)


def test_an_accepted_edit_is_not_blamed_again(project):
    project.record().passes()
    project.run("--agentcost-update", system_words=2000).passes()
    result = project.run(system_words=2000, page_words=1000).fails()
    assert result.causes == ["result of `scrape`, first sent in step 2, grew"]
    assert_adds_up(result.run)


def test_the_first_line_explains_the_limit_that_broke(project):
    project.budget("max_prefix_tokens=1200")
    project.record().passes()
    result = project.run(system_words=900, page_words=3000).fails()
    assert first_line(result).endswith("instructions (system prompt) grew")
    assert result.causes[0].startswith("result of `scrape`")


def test_a_cache_fault_comes_with_its_remedy(project):
    project.knobs = CACHED
    project.record().passes()
    project.run(clock=True).fails("a clock was added", "to fix: move it after the last cache breakpoint")
    project.run(cache=None).fails("was removed", "to fix: put it back")


def test_changed_text_is_shown_masked_and_whole_with_v(project):
    secret = "sk-ant-api03-" + "Zq7xK2mP9vR4" * 6
    project.write(FETCHING)
    project.record(result="'one\\n' + url").passes()
    longer = f"'one\\n' + url + '\\nkey {secret}' + ''.join(f'\\nrow {{n}} of the table' for n in range(60))"
    brief, whole = (project.run(*flags, result=longer).fails("+row 0 of the table") for flags in ([], ["-v"]))
    assert "row 59" not in brief.says("and 57 more lines (-v shows all)").text
    assert "+row 59 of the table" in whole.text
    assert "Zq7xK2mP9vR4" not in brief.text + whole.text + str(whole.runs)


@pytest.mark.parametrize("sides", ["files", "revision", "reports"])
def test_diff_shows_the_text(project, git, sides):
    project.record("--agentcost-report=old.json").passes()
    (project.path / "old.yaml").write_bytes(project.cassette.read_bytes())
    git("add", ".")
    git("commit", "-m", "Record")
    adjective = "very " * 400 + "wordy"
    project.run("--agentcost-report=new.json", adjective=adjective).fails()
    project.record("--agentcost-update", adjective=adjective).passes()
    names = {"files": ["old.yaml", project.cassette], "revision": ["HEAD"], "reports": ["old.json", "new.json"]}[sides]
    assert "very wordy" not in agentcost("diff", *names).out
    printed = agentcost("diff", "--text", *names).out
    assert "instructions (system prompt) grew" in printed
    assert "-You are a careful researcher" in printed
    assert "very wordy researcher" in printed


def test_instructions_that_move_to_another_field_have_not_grown(project):
    body = """
        text = prose(900, 1)
        moved = {"input": [{"role": "developer", "content": text}]}
        where = moved if knob("moved") else {"instructions": text, "input": []}
        where["input"].append({"role": "user", "content": prose(knob("asked", 20), 2)})
        openai.OpenAI().responses.create(model="gpt-4.1", **where)
    """
    project.budget("", body)
    project.record().passes()
    assert project.run(moved=True, asked=400).fails().causes == ["user messages grew"]


ASKING = """
    tools = [
        {"name": name, "description": prose(words, name), "input_schema": SCHEMA}
        for name, words in knob("tools", {"fetch": 20}).items()
    ]
    messages = [{"role": role, "content": prose(80, role)} for role in ("user", "assistant") if knob("examples")]
    messages.append({"role": "user", "content": prose(knob("asked", 200), 1)})
    system = knob("head", "") + prose(100, 2)
    anthropic.Anthropic().messages.create(
        model="claude-sonnet-4-6", max_tokens=99, system=system, tools=tools, messages=messages
    )
"""


def test_of_two_edits_to_one_source_the_accepted_one_is_left_out(project):
    project.budget("", ASKING)
    project.record().passes()
    project.run("--agentcost-update", tools={"fetch": 20, "mail": 400}).passes()
    assert project.run(tools={"fetch": 300, "mail": 400}).fails().causes == ["tool definitions reworded: `fetch`"]


def test_accepted_waste_is_not_blamed_for_later_growth(project):
    project.write(FETCHING)
    project.record(result=COMPACT).passes()
    encoded = f"{COMPACT} + base64.b64encode(prose(900, 2).encode()).decode()"
    project.run("--agentcost-update", result=encoded).passes()
    assert first_line(project.run(result=f"{encoded} + ' ' + prose(2000, 3)").fails()).endswith("step 2, grew")


def test_examples_are_not_history_and_a_date_is_no_clock(project):
    project.budget("", ASKING)
    project.record().passes()
    assert project.run(examples=True).fails().causes == ["example turns were added ahead of the question"]
    assert "a clock" not in project.run(head="Today is Monday, 2027-01-04. ", asked=600).fails().text


def test_an_encoded_value_that_has_become_longer_is_counted_exactly(project):
    project.write(FETCHING)
    project.knobs = {"api": "chat", "system_words": 750}
    encoded = "url + ' ' + base64.b64encode(__import__('random').Random(url).randbytes({})).decode()"
    before = project.record(result=encoded.format(30)).passes().run["input_tokens"]
    offline, live = (run(result=encoded.format(57)).passes() for run in (project.run, project.live))
    assert offline.run["input_tokens"] - before == pytest.approx(live.run["input_tokens"] - before, rel=0.05)
    assert "an id was added" not in offline.text
