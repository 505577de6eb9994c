"""Cassettes and baselines are never lost, never misread, and easy to review."""

import gzip
import json
import re

import pytest
import yaml

from pytest_agentcost.cassette import files, naming
from pytest_agentcost.cassette import format as cassette
from pytest_agentcost.core import compression

from .harness import agentcost
from .standin import loop


@pytest.mark.parametrize("api", ["anthropic", "chat", "responses"])
def test_each_message_is_stored_once(project, api):
    project.provider.script = loop(12)
    project.record(api=api, page_words=1500, cache="advancing").passes()
    stored = project.cassette.read_text()
    assert len(stored) < 11 * 8700 * 1.5  # eleven pages, where a copy for each step would be sixty-six
    assert stored.count("careful researcher") == 1
    assert yaml.safe_load(stored)["agentcost"] == 1
    assert not (project.path / "cassettes/.aside").exists()


@pytest.mark.parametrize(
    ("ending", "paid_for"),
    [("assert False", 3), ("raise KeyboardInterrupt", 3), ("pytest.skip()", 3), ("research()", 4), ("os._exit(9)", 3)],
    ids=["raised", "interrupted", "skipped", "refused", "killed"],
)
def test_a_broken_recording_is_kept_aside_and_replaces_nothing(project, ending, paid_for):
    project.record().passes()
    before = project.files()
    project.budget("max_steps=4", f"research()\n{ending}")
    result = project.record(subprocess="_exit" in ending)
    assert {name: project.files()[name] for name in before} == before
    (kept,) = project.aside()
    assert len(agentcost("show", "--json", kept).json["runs"][0]["steps"]) == paid_for
    assert "_exit" in ending or kept.name in result.text
    assert (kept.parent / ".gitignore").read_text() == "*\n"


def test_a_401_never_becomes_a_cassette(project):
    project.provider.errors = [401]
    project.budget("", "try:\n    ask('hello')\nexcept anthropic.AuthenticationError:\n    pass\nresearch()")
    project.record().fails("answered a model call with 401")
    assert not project.cassette.exists()
    assert not project.baseline.exists()


def test_any_parameter_id_gets_its_own_safe_file(project):
    ids = [
        "a/b",
        "a:b",
        "a_b",
        "../../up",
        "Case",
        "case",
        "CASE",
        "é",
        "e\u0301",
        "x" * 500,
        "x" * 501,
        "a\\b",
        " ",
        "*?",
        "a.",
        "\x1b[31m",
    ]
    project.write(f"""
        @pytest.mark.token_budget
        @pytest.mark.parametrize("text", {ids!r}, ids={ids!r})
        def test_it(text):
            assert text[:80] in ask(text)
    """)
    project.record().passes(len(ids))
    names = [path.name for path in project.cassette.parent.iterdir()]
    assert len({name.lower() for name in names}) == len(ids)
    assert all(name.isascii() and len(name) < 150 and not set(name) & set('<>:"/\\|?* ') for name in names)
    project.run().passes(len(ids))
    assert naming.file_name([], "test_it[case]") == "test_it[case].yaml"


def test_reordering_long_parameters_swaps_nothing(project):
    project.write("""
        @pytest.mark.token_budget
        @pytest.mark.parametrize("prompt", [word * size for word, size in knob("prompts")])
        def test_it(prompt):
            assert prompt[:80] in ask(prompt)
    """)
    prompts = [["lion ", 30], ["bear ", 900]]
    project.record(prompts=prompts).passes(2)
    project.run(prompts=prompts[::-1]).passes(2)


def test_files_with_one_name_in_two_folders_do_not_share(project):
    for folder in ("one", "two"):
        project.write(
            f"@pytest.mark.token_budget\ndef test_it():\n    assert {folder!r} in ask({folder!r})",
            f"{folder}/test_same",
        )
    project.configure("agentcost_cassette_dir = tapes")
    project.record("--import-mode=importlib", "one", "two").passes(2)
    assert (project.path / "tapes/two/test_same/test_it.yaml").exists()
    project.run("--import-mode=importlib", "one", "two").passes(2)


def alias_bomb():
    return "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))


DAMAGE = {
    "cut at a line": (lambda text: text[: text.rindex("\n", 0, len(text) * 2 // 3) + 1], "cut short|truncated"),
    "cut at an entry": (lambda text: text[: text.rindex("\nend:") + 1], "truncated"),
    "conflict": (lambda text: text.replace("\nend:", "\n<<<<<<< HEAD\n=======\nend:"), "merge conflict"),
    "empty": (lambda text: "", "is empty"),
    "only comments": (lambda text: text.splitlines()[0], "is empty"),
    "pointer": (lambda text: "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS pointer"),
    "newer": (
        lambda text: text.replace("agentcost: 1", "agentcost: 2").replace("baseline: 1", "baseline: 2"),
        "upgrade pytest-agentcost",
    ),
    "other data": (lambda text: "- 1\n", "not a (cassette|baseline)"),
    "doubled": (lambda text: text + text, "repeats"),
    "aliases": (lambda text: alias_bomb(), "aliases expand past the limit"),
    "nesting": (lambda text: "[" * 100_000, "nesting is deeper than the limit"),
}


@pytest.mark.parametrize("which", ["cassette", "baseline"])
def test_a_damaged_file_is_named_and_never_taken_for_empty(project, which):
    project.record().passes()
    path = getattr(project, which)
    good = path.read_text()
    for damage, cause in DAMAGE.values():
        path.write_text(damage(good))
        before = project.files()
        result = project.run("--record-missing-cassettes", "--agentcost-update").fails(path.name)
        assert re.search(cause, result.run["violations"][0]["message"]), result.text
        assert project.files() == before
    assert len(project.provider.requests) == 3


def test_every_truncation_is_noticed(project):
    project.record(system_words=5, page_words=5).passes()
    whole = project.cassette.read_bytes()
    for size in range(0, len(whole) - 1, 7):
        with pytest.raises(ValueError, match=r"^cut\.yaml: "), files.naming("cut.yaml"):
            cassette.from_data(files.parse_data(whole[:size]))


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: yaml.safe_dump(yaml.safe_load(data), sort_keys=True).encode(),
        lambda data: data.replace(b"content-type", b"Content-Type").replace(b"method: POST", b"method: post"),
    ],
    ids=["crlf", "bom", "sorted keys", "letter case"],
)
def test_files_as_people_save_them_give_the_same_result(project, resave):
    project.knobs = {"stream": True, "adjective": "naïve 研究"}
    project.budget("max_drift=0", "assert '巴黎' in research('巴黎\\r\\n?')")
    recorded = project.record().passes().run
    for path in (project.cassette, project.baseline):
        path.write_bytes(resave(path.read_bytes()))
    assert project.run().passes().run["steps"] == recorded["steps"]
    assert project.run(other_key_order=True).passes().run["steps"] == recorded["steps"]


@pytest.mark.slow
def test_a_locale_that_is_not_utf8_changes_nothing(project, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    project.budget("", "assert '巴黎' in research('巴黎?')")
    project.record("--agentcost-report=out.html", "--agentcost-report=out.md", subprocess=True).passes()
    project.run(subprocess=True, page_words=3000).fails("result of `scrape`")


def test_loading_never_runs_code(tmp_path):
    marker = tmp_path / "ran"
    path = tmp_path / "hostile.yaml"
    path.write_text(f"interactions: []\nversion: !!python/object/apply:os.mkdir [{json.dumps(str(marker))}]\n")
    assert agentcost("show", path).status == 0
    assert not marker.exists()


def test_size_and_decompression_have_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "MAX_BYTES", 2**20)
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    (tmp_path / "bomb.yaml.gz").write_bytes(gzip.compress(b" " * 2**24))
    (tmp_path / "large.yaml").write_bytes(b" " * (2**20 + 1))
    printed = agentcost("show", tmp_path)
    assert "bomb.yaml.gz: a gzip body expands past the limit of 1 MB" in printed.err
    assert "large.yaml: the file is larger than the limit of 1 MB" in printed.err


@pytest.mark.parametrize("encoding", ["br", "zstd"])
def test_other_decoders_stop_at_the_limit_too(monkeypatch, encoding):
    from .standin.server import COMPRESSORS

    monkeypatch.setattr(compression, "MAX_BYTES", 2**16)
    with pytest.raises(ValueError, match="expands past the limit"):
        compression.decompress(COMPRESSORS[encoding](b" " * 2**21), encoding)


def test_a_failed_write_leaves_the_old_file(project, monkeypatch):
    project.record().passes()
    before = project.cassette.read_bytes()

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    project.record().fails("test_it.yaml: No space left on device")
    assert [path.read_bytes() for path in project.cassette.parent.iterdir()] == [before]
    assert project.aside()


def test_a_damaged_method_does_not_hide_a_step(project):
    project.record().passes()
    project.cassette.write_text(project.cassette.read_text().replace("method: POST", "method: POST.", 1))
    assert "'POST.' is not an HTTP method" in agentcost("show", project.cassette).err
