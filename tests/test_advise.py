"""agentcost advise: each forecast is held to what the stand-in bills once the edit is made."""

import base64
import json
import random
from contextlib import closing
from itertools import count
from urllib.request import Request, urlopen

import pytest

from pytest_agentcost.cassette import format as cassette
from pytest_agentcost.core.exchange import Exchange
from pytest_agentcost.counting import tokenizers
from pytest_agentcost.savings import drafts

from .harness import agentcost
from .project.agent import MARK, SCHEMA, prose
from .standin import StandIn
from .standin.script import Answer, call

CLAUDE, GPT, PAID_CACHE = "claude-sonnet-4-6", "gpt-4.1", "gpt-5.6"
RATES = {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75}
HAS_CTOK = tokenizers.available("ctok")  # without it, Claude's tokens are estimated
_ticks = count()


def page(step, question):
    return prose(250, f"{question}{step}")


def records(step, question):
    return [{"id": row, "name": prose(3, f"{question}{step} {row}"), "tags": ["a", "b"]} for row in range(20)]


def russian(step, question):
    return {"text": " ".join(random.Random(f"{question}{step}").choices(["река", "город", "мост", "школа"], k=150))}


def blob(step, question):
    return base64.b64encode(random.Random(f"{question}{step}").randbytes(900)).decode()


class Agent:
    """A tool loop, whose attributes stand for its code. It posts by hand, which keeps these tests quick."""

    model, steps, words, marks, spare_tools = CLAUDE, 4, 60, "", 0
    calls, reminder = "scrape", ""
    clock = counter = shuffles = clears = False
    result = staticmethod(lambda step, question: f"page {step} for {question}")

    def __init__(self, **code):
        vars(self).update(code)

    def run(self, provider, question):
        provider.script, exchanges = self._reply, []
        for step in range(self.steps):
            now = f"12:00:07.{next(_ticks):06}"
            system = f"It is {now}. " * self.clock + f"Turn {step}. " * self.counter + prose(self.words, "system")
            tools = [("scrape", "Fetch a page."), *((f"spare_{n}", prose(80, n)) for n in range(self.spare_tools))]
            if self.shuffles and step:
                random.Random(f"{question}{step}").shuffle(tools)
            turns = [
                (
                    json.loads(exchange.body),
                    "[cleared]" if self.clears and step - at > 3 else self.result(at, question),
                )
                for at, exchange in enumerate(exchanges)
            ]
            write = self._anthropic if "claude" in self.model else self._chat
            path, request = write(system, tools, question, turns)
            with closing(urlopen(Request(provider.url + path, json.dumps(request).encode()))) as reply:
                body = reply.read()
            exchanges.append(
                Exchange("POST", provider.url + path, request, status=200, body=body, volatile=(now,) * self.clock)
            )
        return exchanges

    def _reply(self, ask):
        return call(self.calls, url=f"page/{ask.turn}") if ask.turn < self.steps - 1 else Answer("Paris.")

    def _anthropic(self, system, tools, question, turns):
        messages = [{"role": "user", "content": question}]
        for reply, result in turns:
            answer = {"type": "tool_result", "tool_use_id": reply["content"][0]["id"], "content": result}
            messages += [{"role": "assistant", "content": reply["content"]}, {"role": "user", "content": [answer]}]
        if self.reminder:
            messages[0]["content"] = [{"type": "text", "text": question}]
            messages.append({"role": "user", "content": [{"type": "text", "text": self.reminder}]})
        if "kept" in self.marks:
            messages[-2]["content"][-1]["cache_control"] = MARK
        return "/v1/messages", {
            "model": self.model,
            "system": [{"type": "text", "text": system} | ({"cache_control": MARK} if "prefix" in self.marks else {})],
            "tools": [{"name": name, "description": text, "input_schema": SCHEMA} for name, text in tools],
            "messages": messages,
        } | ({"cache_control": MARK} if "last" in self.marks else {})

    def _chat(self, system, tools, question, turns):
        mark = {"prompt_cache_breakpoint": {"mode": "explicit"}} if "prefix" in self.marks else {}
        messages = [{"role": "system", "content": [{"type": "text", "text": system} | mark]}]
        messages.append({"role": "user", "content": question})
        for reply, result in turns:
            said = reply["choices"][0]["message"]
            messages += [said, {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": result}]
        functions = [{"name": name, "description": text, "parameters": SCHEMA} for name, text in tools]
        return "/v1/chat/completions", {
            "model": self.model,
            "messages": messages,
            "tools": [{"type": "function", "function": function} for function in functions],
        } | ({"prompt_cache_options": {"mode": "explicit"}} if "only" in self.marks else {})


@pytest.fixture
def record(provider, tmp_path, monkeypatch):
    """Records an agent from a cold cache, into the working folder."""
    monkeypatch.chdir(tmp_path)
    prices = " ".join(f"{name}={rate}" for name, rate in RATES.items())
    (tmp_path / "pytest.ini").write_text(
        "[pytest]\nagentcost_prices =\n" + "".join(f"  {model} = {prices}\n" for model in (CLAUDE, GPT, PAID_CACHE))
    )
    provider.billing.claude_tokenizer = True

    def record(name="it", **code):
        provider.forget()
        exchanges = Agent(**code).run(provider, name)
        (tmp_path / f"{name}.yaml").write_bytes(cassette.dump(cassette.Cassette(exchanges)))

    return record


def steady_bill(provider: StandIn, code):
    """What the stand-in charges for a new question, straight after another."""
    provider.forget()
    Agent(**code).run(provider, "an earlier question")
    provider.bills.clear()
    Agent(**code).run(provider, "it")
    return (
        sum(
            (bill.input - bill.read - bill.write) * RATES["input"]
            + bill.read * RATES["cache_read"]
            + bill.write * RATES["cache_write"]
            + bill.output * RATES["output"]
            for bill in provider.bills
        )
        / 1e6
    )


def savings():
    printed = agentcost("advise", "--json", ".")
    assert (printed.status, printed.err) == (0, "")
    return printed.json["savings"]


def dumped(data, **options):
    return lambda step, question: json.dumps(data(step, question), **options)


CACHED = {"words": 1200, "marks": "prefix last", "result": page}
TERMS = prose(200, "terms")
# The kind, the code that has the fault, and the edit.
EDITS = {
    "no caching": ("breakpoints", {"words": 1200, "result": page}, {"marks": "prefix last"}),
    "no caching in one step": ("breakpoints", {"words": 1200, "steps": 1}, {"marks": "prefix"}),
    "only the prefix cached": ("breakpoints", CACHED | {"marks": "prefix", "steps": 6}, {"marks": "prefix last"}),
    "a write never read": (
        "breakpoints",
        CACHED | {"steps": 2, "result": lambda step, question: prose(2000, question)},
        {"marks": "prefix"},
    ),
    "a paid cache": ("breakpoints", {"model": PAID_CACHE, "words": 1200, "steps": 1}, {"marks": "prefix only"}),
    "a clock": ("volatile_value", CACHED | {"clock": True}, {"clock": False}),
    "a clock in one step": (
        "volatile_value",
        CACHED | {"clock": True, "steps": 1, "marks": "prefix"},
        {"clock": False},
    ),
    "a clock at OpenAI": ("volatile_value", CACHED | {"model": GPT, "marks": "", "clock": True}, {"clock": False}),
    "a clock and no caching": ("breakpoints", CACHED | {"marks": "", "clock": True}, CACHED | {"clock": False}),
    "a step counter": ("prefix_break", CACHED | {"counter": True}, {"counter": False}),
    "a step counter at OpenAI": (
        "prefix_break",
        CACHED | {"model": GPT, "marks": "", "counter": True, "steps": 6},
        {"counter": False},
    ),
    "shuffled tools": ("prefix_break", CACHED | {"spare_tools": 8, "shuffles": True}, {"shuffles": False}),
    "shuffled tools and a counter": (
        "prefix_break",
        CACHED | {"spare_tools": 8, "shuffles": True, "counter": True},
        {"shuffles": False, "counter": False},
    ),
    "a reminder": ("breakpoints", CACHED | {"reminder": "Be brief.", "steps": 6}, {"marks": "prefix kept"}),
    "unused tools": ("unused_tools", {"spare_tools": 2, "steps": 5, "words": 10}, {"spare_tools": 0}),
    "unused tools at OpenAI": ("unused_tools", {"model": GPT, "spare_tools": 5, "steps": 5}, {"spare_tools": 0}),
    "repeated text": (
        "repeated_text",
        {"model": GPT, "result": lambda step, question: f"{question} {step}\n{TERMS}"},
        {"result": lambda step, question: f"{question} {step}\n{'[as above]' if step else TERMS}"},
    ),
    "indentation": (
        "indentation",
        {"steps": 2, "result": dumped(records, indent=2)},
        {"result": dumped(records, separators=(",", ":"))},
    ),
    "escapes": ("escapes", {"steps": 2, "result": dumped(russian)}, {"result": dumped(russian, ensure_ascii=False)}),
    "base64": (
        "base64",
        CACHED | {"result": lambda step, question: f"{question} logo: {blob(step, question)}"},
        {"result": lambda step, question: f"{question} logo: [omitted]"},
    ),
    "old results": ("old_results", {"model": GPT, "steps": 10, "result": page}, {"clears": True}),
}


@pytest.mark.parametrize("name", EDITS)
def test_the_forecast_is_what_the_edit_saves(record, provider, name):
    kind, code, edit = EDITS[name]
    provider.billing.best_effort_hits = kind != "old_results"  # beside a cache that works, clearing does not pay
    record(**code)
    best = savings()[0]
    assert best["kind"] == kind
    saved = steady_bill(provider, code) - steady_bill(provider, code | edit)
    assert best["saves"] == pytest.approx(saved, rel=0.05 if HAS_CTOK else 0.1)


@pytest.mark.parametrize(
    ("code", "edits"),
    [
        ({"spare_tools": 8, "shuffles": True, "counter": True}, ["tools in the same order", "Turn 1"]),
        ({"clock": True}, ["after the last cache breakpoint"]),
        ({"clock": True, "counter": True}, ["after the last cache breakpoint", "Turn 1"]),
        (
            {"reminder": "Be brief.", "steps": 6},
            ['before the closing text that the next request leaves out ("Be brief.")'],
        ),
    ],
)
def test_an_item_names_each_edit_that_its_figure_needs(record, code, edits):
    record(**CACHED | code)
    named = savings()[0]["edit"].split("; and ")
    assert len(named) == len(edits)
    assert all(edit in said for edit, said in zip(edits, named, strict=True)), named


def test_savings_that_overlap_are_counted_once(record, provider):
    code = {"words": 1200, "steps": 5, "spare_tools": 15, "result": dumped(records, indent=2)}
    edits = {"marks": "prefix last", "spare_tools": 0, "result": dumped(records, separators=(",", ":"))}
    record(**code)
    found = savings()
    assert [saving["kind"] for saving in found] == ["breakpoints", "indentation", "unused_tools"]
    saved = steady_bill(provider, code) - steady_bill(provider, code | edits)
    assert sum(saving["saves"] for saving in found) == pytest.approx(saved, rel=0.05)


@pytest.mark.parametrize(
    "code",
    [
        CACHED | {"steps": 6},
        CACHED | {"steps": 6, "reminder": "Be brief.", "marks": "prefix kept"},
        {"clock": True},  # too short to cache
        {"model": GPT, "spare_tools": 5, "steps": 2},  # too few replies to tell
        {"model": GPT, "steps": 2, "result": lambda step, question: "The same filler again. " * 200},
        {
            "model": GPT,
            "steps": 2,
            "result": lambda step, question: "def f():\n" + prose(400, 1).replace("\n", "\n    "),
        },
        {"model": GPT, "steps": 2, "result": lambda step, question: "\\\\u0440" * 200 + "ACGT" * 200},
    ],
    ids=[
        "well cached",
        "cached up to a reminder",
        "small",
        "short",
        "padding",
        "indented code",
        "neither escapes nor base64",
    ],
)
def test_nothing_is_advised_where_nothing_is_wrong(record, code):
    record(**code)
    assert "no saving found" in agentcost("advise", ".").out


def test_one_edit_is_one_item_and_allows_for_what_it_makes_dearer(record):
    record("long", words=10, steps=6, result=page)
    record("other agent", words=10, steps=6, result=page, spare_tools=1)
    record("short", words=10, steps=2, result=lambda step, question: prose(900, 1))
    best = savings()[0]
    assert sorted(best["places"]) == ["the agent with `scrape`", "the agent with `scrape`, `spare_0`"]
    assert best["cassettes"]["./short.yaml"] < 0 < best["cassettes"]["./long.yaml"]
    assert best["saves"] == pytest.approx(sum(best["cassettes"].values()))
    assert "it makes 1 cassette dearer" in agentcost("advise", ".").out


def test_a_tool_that_any_recording_calls_is_kept(record):
    record("one", model=GPT, spare_tools=5, steps=5)
    assert "`spare_3` and 1 more: sent in 5 steps and never called" in savings()[0]["edit"]
    record("two", model=GPT, spare_tools=5, steps=2, calls="spare_0")
    assert "drop or defer `spare_1`, `spare_2`, `spare_3`, `spare_4`: " in savings()[0]["edit"]


def test_half_a_surrogate_pair_can_be_unescaped(record):
    record(steps=2, result=lambda step, question: json.dumps(["\ud83d", russian(step, question)]))
    assert savings()[0]["kind"] == "escapes"


def test_what_cannot_be_priced_or_read_is_named(record, tmp_path):
    record("a\u202eb", words=1200)
    record("house", model="house-model")
    (tmp_path / "broken.yaml").write_text("interactions: [")
    printed = agentcost("advise", ".")
    assert printed.status == 1
    assert "broken.yaml: not valid YAML" in printed.err
    assert "Left out: 1 cassette with no known price for house-model" in printed.out
    assert "a\\u202eb.yaml" in printed.out


def test_a_run_is_priced_no_more_often_in_a_larger_folder(record, monkeypatch):
    priced, steady_cost = [], drafts.Recording.steady_cost
    monkeypatch.setattr(drafts.Recording, "steady_cost", lambda *given: priced.append(1) or steady_cost(*given))
    times = []
    for names in ("ab", "cdefgh"):
        for name in names:
            record(name, words=1200, steps=1, spare_tools=ord(name) - ord("a"), model=PAID_CACHE)
        priced.clear()
        savings()
        times.append(len(priced))
    assert 0 < times[1] <= times[0] * 4 * 1.5


@pytest.mark.parametrize(
    ("recorded", "other"), [(CLAUDE, "claude-haiku-4-5"), (CLAUDE, "claude-opus-4-8"), (GPT, "gpt-4.1-mini")]
)
def test_as_model_is_what_that_model_bills(record, recorded, other):
    if other == "claude-opus-4-8" and not HAS_CTOK:
        pytest.skip("the stand-in bills by this model's newer tokenizer only with ctok, which needs Python 3.12")
    record("recorded", **CACHED, model=recorded)
    record("other", **CACHED, model=other)
    (forecast,) = agentcost("show", "--json", "--as-model", other, "recorded.yaml").json["runs"]
    (billed,) = agentcost("show", "--json", "other.yaml").json["runs"]
    for figure in ("input_tokens", "cache_read_tokens", "cache_write_tokens", "cost"):
        assert forecast[figure] == pytest.approx(billed[figure], rel=0.05, abs=0), figure
    assert {step["model"] for step in forecast["steps"]} == {other}


def test_as_model_leaves_behind_a_cache_that_the_other_model_would_not_have(record):
    record(**CACHED | {"model": GPT, "marks": ""})
    assert agentcost("show", "--json", "it.yaml").json["runs"][0]["cache_read_tokens"]
    assert not agentcost("show", "--json", "--as-model", CLAUDE, "it.yaml").json["runs"][0]["cache_read_tokens"]


@pytest.mark.parametrize("name", ["house-model", ""])
def test_as_model_refuses_an_unknown_name(record, name):
    record(steps=1)
    printed = agentcost("show", "--as-model", name, "it.yaml")
    assert (printed.status, printed.out) == (2, "")
    assert f"no known price for {name!r}" in printed.err


def test_a_folder_opens_with_one_screen_that_adds_up(record):
    for number in range(7):
        record(f"run {number}", steps=2, words=100 * number, model=GPT if number % 2 else CLAUDE)
    whole = sum(run["cost"] for run in agentcost("show", "--json", ".").json["runs"])
    opening = agentcost("show", ".").out.partition("\n\n")[0]
    assert opening.startswith("7 cassettes, 14 steps")
    assert len(opening.splitlines()) <= 24
    for table in opening.split("  by ")[1:]:
        amounts = [float(word[1:]) for word in table.split() if word.startswith("$")]
        assert sum(amounts) == pytest.approx(whole, abs=0.0003)
    assert opening.count("  by ") == 3
    assert "3 more" in opening


def test_estimate_gives_the_running_total():
    arguments = "estimate --prefix 1345 --per-step 8000 --steps 5 --input-rate 3 --output-rate 15".split()
    assert "running total     1,345   10,690   28,035   53,380   86,725" in agentcost(*arguments).out
    figures = agentcost(*arguments, "--json").json
    assert figures["running_cost"][::4] == [0.011535, figures["cost"]]


def test_real_prompts_that_are_padded_to_the_cache_floor_are_not_called_repeats(corpus):
    plan = agentcost("advise", "--json", corpus / "Future-House__ldp").json
    assert {saving["kind"] for saving in plan["savings"]} == {"breakpoints", "unused_tools"}
