"""Random agents, and the edits that are made to them."""

import math
import random
from dataclasses import dataclass, fields, replace

from .agent import CLOCKS, IDS, Agent, Tool
from .texts import KINDS

CLAUDE = ("claude-sonnet-4-6", "claude-haiku-4-5", "claude-opus-4-6", "claude-opus-4-8", "claude-sonnet-5")
GPT = ("gpt-4.1", "gpt-4.1-mini", "gpt-5", "gpt-5-mini", "gpt-5.6-terra")
PAID_CACHE = (*CLAUDE, "gpt-5.6-terra")
REASONING = ("claude-sonnet-4-6", "claude-opus-4-8", "gpt-5", "gpt-5-mini", "gpt-5.6-terra")
THINKING = ("claude-sonnet-4-6", "claude-haiku-4-5")  # to a budget
PLACEMENTS = (
    ("instructions",),
    ("instructions", "latest"),
    ("instructions", "automatic"),
    ("instructions", "question"),
    ("automatic",),
    ("latest",),
    ("question",),
)
CLAUDE_PLACEMENTS = (*PLACEMENTS, ("tools",), ("tools", "instructions", "latest"))
TOOL_NAMES = "track refund quote notify reroute audit restock cancel weigh insure label book hold merge split".split()


@dataclass(frozen=True)
class Case:
    seed: int
    number: int
    edit: str
    before: Agent
    after: Agent
    second: "Case | None" = None  # another edit that `after` holds too, as it would be alone
    first: "Case | None" = None  # and then this one alone

    @property
    def changes(self):
        """Each field that the edit changed, with its two values."""
        pairs = {item.name: (getattr(self.before, item.name), getattr(self.after, item.name)) for item in fields(Agent)}
        return {name: (old, new) for name, (old, new) in pairs.items() if old != new}

    @property
    def seconds_per_call(self):
        """How long the provider takes when recording: enough for any clock but a minute's to move between steps."""
        stamped = [agent for agent in (self.before, self.after) if agent.stamp in CLOCKS]
        ticks = any(agent.stamp == "seconds" and agent.stamp_at != "results" for agent in stamped)
        return 1.1 if ticks and self.before.steps > 1 else 0.02 * bool(stamped)

    @property
    def slow(self):
        return self.seconds_per_call > 1


def draw(seed, number):
    """The edits take turns, and a case is the same however many others are drawn."""
    name = TURNS[number % len(TURNS)]
    return Case(seed, number, name, *EDITS[name](random.Random(f"{seed} {number}")))


def draw_pair(seed, number):
    """An edit of `PAIRED`, and on the same agent one that can be made to any."""
    rng = random.Random(f"pair {seed} {number}")
    name = PAIRED[number % len(PAIRED)]
    first = Case(seed, number, name, *EDITS[name](rng))
    seconds = [Case(seed, number, other, first.before, edit(rng, first.before)[1]) for other, edit in SECOND.items()]
    second = rng.choice([case for case in seconds if case.changes and case.changes.keys().isdisjoint(first.changes)])
    both = replace(first.after, **{field: new for field, (_, new) in second.changes.items()})
    return Case(seed, number, f"{name} + {second.edit}", first.before, both, second, first)


def between(rng, low, high):
    return round(math.exp(rng.uniform(math.log(low), math.log(high))))


def placements(model):
    return CLAUDE_PLACEMENTS if model in CLAUDE else PLACEMENTS


def new_tool(rng, name, tokens=None):
    return Tool(name, tokens or between(rng, 8, 200), rng.randint(2, 5))


def any_agent(rng, models=CLAUDE + GPT, least_steps=1, least_tools=0, cached=False, **fixed):
    """`cached` asks for a prompt that is mostly over the floor, and for breakpoints."""
    model = rng.choice(models)
    api = fixed.get("api") or ("messages" if model in CLAUDE else rng.choice(("chat", "responses")))
    steps = fixed.get("steps") or rng.randint(least_steps, 8)
    names = ["search", *rng.sample(TOOL_NAMES, 7)][: rng.randint(max(least_tools, steps > 1), 7)]
    breakpoints = rng.choice(placements(model)) if cached or rng.random() < 0.7 else ()
    drawn = Agent(
        seed=rng.getrandbits(32),
        api=api,
        model=model,
        stream=rng.random() < 0.4,
        held=api == "responses" and rng.random() < 0.4,
        steps=steps,
        calls=rng.choice((1, 1, 1, 2, 3)),
        answer=between(rng, 10, 400),
        prompt=between(rng, 1200 if cached else 30, 7000),
        prompt_kind=rng.choice(("prose", "prose", *KINDS)),
        question=between(rng, 8, 600),
        question_kind=rng.choice(("prose", "prose", *KINDS)),
        result=between(rng, 20, 1200),
        result_kind=rng.choice(KINDS),
        tools=tuple(new_tool(rng, name) for name in names),
        breakpoints=breakpoints if model in PAID_CACHE else ("automatic",),
    )
    return replace(drawn, **fixed)


def context(agent, step):
    """A rough size of that step's request."""
    tools = sum(tool.tokens + 20 * tool.parameters for tool in agent.tools)
    preamble = 400 * (agent.model in CLAUDE and bool(agent.tools))
    return preamble + tools + agent.prompt + agent.question + step * agent.calls * (agent.result + 35)


def growth(rng, agent, times_sent):
    """Tokens to add to something that is sent so many times. More often than not, the run grows by about a tenth."""
    share = rng.uniform(0.06, 0.13) if rng.random() < 0.7 else between(rng, 5, 1500) / 1000
    return max(1, round(share * sum(context(agent, step) for step in range(agent.steps)) / times_sent))


def results_sent(agent):
    return agent.calls * agent.steps * (agent.steps - 1) // 2


def edited(agent, **changes):
    return agent, replace(agent, **changes)


def undone(edit):
    return lambda rng: edit(rng)[::-1]


def longer_prompt(rng, agent=None):
    agent = agent or any_agent(rng)
    return edited(agent, prompt=agent.prompt + growth(rng, agent, agent.steps))


def longer_question(rng, agent=None):
    agent = agent or any_agent(rng)
    return edited(agent, question=agent.question + growth(rng, agent, agent.steps))


def longer_results(rng, agent=None):
    agent = agent or any_agent(rng, least_steps=2)
    return edited(agent, result=agent.result + (growth(rng, agent, results_sent(agent)) if agent.steps > 1 else 0))


def tools_added(rng, agent=None):
    agent = agent or any_agent(rng)
    tokens = growth(rng, agent, agent.steps)
    names = [name for name in TOOL_NAMES if name not in (tool.name for tool in agent.tools)][: 1 + tokens // 200]
    tools = list(agent.tools)
    for name in names:
        tools.insert(rng.randint(0, len(tools)), new_tool(rng, name, max(5, tokens // len(names) - 60)))
    return edited(agent, tools=tuple(tools))


def tools_reordered(rng):
    agent = any_agent(rng, least_tools=2)
    cut = rng.randrange(1, len(agent.tools))
    return edited(agent, tools=agent.tools[cut:] + agent.tools[:cut])


def tools_reworded(rng):
    agent = any_agent(rng, least_tools=1)
    more = rng.choice((0, growth(rng, agent, agent.steps * len(agent.tools))))
    return edited(agent, tools=tuple(tool._replace(wording=1, tokens=tool.tokens + more) for tool in agent.tools))


def window_added(rng):
    agent = any_agent(rng, least_steps=3, held=False)
    return edited(agent, window=rng.randint(1, agent.steps - 2))


def clearing_added(rng):
    agent = any_agent(rng, least_steps=3, held=False)
    return edited(agent, whole_results=rng.randint(1, agent.steps - 2))


def breakpoint_added(rng):
    agent = any_agent(rng, PAID_CACHE, cached=True, steps=rng.choice((1, rng.randint(2, 8))))
    dropped = rng.choice(agent.breakpoints)
    return replace(agent, breakpoints=tuple(place for place in agent.breakpoints if place != dropped)), agent


def breakpoint_moved(rng):
    agent = any_agent(rng, PAID_CACHE, cached=True)
    return edited(agent, breakpoints=rng.choice([p for p in placements(agent.model) if p != agent.breakpoints]))


def longer_lifetime(rng):
    agent = any_agent(rng, PAID_CACHE, cached=True)
    return edited(replace(agent, api="responses") if agent.api == "chat" else agent, long_lifetime=True)


def model_swapped(rng, agent=None):
    is_second, agent = agent is not None, agent or any_agent(rng)
    family = CLAUDE if agent.model in CLAUDE else GPT
    if is_second:  # the first edit may rest on breakpoints
        family = [model for model in family if (model in PAID_CACHE) == (agent.model in PAID_CACHE)]
        family = family if len(family) > 1 else [agent.model]
        return edited(agent, model=rng.choice(family))
    return edited(agent, model=rng.choice([model for model in family if model != agent.model]))


def stamp_added(kinds):
    def edit(rng):
        kind, place = rng.choice(kinds), rng.choice(("head", "head", "tail", "results"))
        steps = rng.randint(1 + (place == "results"), 3 if kind == "seconds" else 8)
        return edited(any_agent(rng, cached=True, steps=steps, stamp_at=place), stamp=kind)

    return edit


def always_there(edit):
    return lambda rng: edited(edit(rng)[1])


def date_moved_on(rng):
    return edited(any_agent(rng, cached=True, days_ago=rng.randint(1, 60)), days_ago=0)


def keys_reordered(rng):
    return edited(any_agent(rng), reversed_keys=True)


def old_calls_resorted(rng):
    return edited(any_agent(rng, least_steps=3, cached=True, held=False), sorts_old_calls=True)


def last_call_forbidden(rng):
    return edited(any_agent(rng, least_steps=2, cached=True), forbids_last_call=True)


def cache_key_added(rng):
    return edited(any_agent(rng, GPT, cached=True), cache_key=rng.choice(("shipping-office", *IDS)))


def results_indented(rng):
    return edited(any_agent(rng, least_steps=2, result_kind="json"), indent=rng.choice((1, 2, 4)))


def links_presigned(rng):
    agent = any_agent(rng, least_steps=2, links=rng.randint(1, 4))
    return edited(agent, signature_bytes=max(24, min(900, growth(rng, agent, results_sent(agent) * agent.links) - 55)))


def compacting_agent_resized(rng):
    agent = any_agent(rng, least_steps=4, held=False, result=between(rng, 300, 1200))
    part = rng.choice(("prompt", "result"))
    sides = rng.sample(edited(agent, **{part: getattr(agent, part) + rng.randint(800, 2000)}), 2)
    # Between the two sizes of one step, so that the edit is likely to move the compaction.
    step = rng.randint(2, agent.steps - 2)
    threshold = round(sum(context(side, step) for side in sides) / 2 * (1.3 if agent.model in CLAUDE else 1))
    return [replace(side, compact_over=threshold) for side in sides]


def effort_raised(rng):
    low, high = rng.choice((("low", "medium"), ("low", "high"), ("medium", "high")))
    return edited(any_agent(rng, REASONING, effort=low), effort=high)


def thinking_raised(rng):
    return edited(any_agent(rng, THINKING, thinking=rng.choice((0, 0, 1024))), thinking=rng.choice((2048, 6000)))


def more_choices(rng):
    return edited(any_agent(rng, GPT, api="chat"), choices=rng.randint(2, 5))


def cut_reply_freed(rng):
    return edited(any_agent(rng, answer=between(rng, 600, 2000), max_tokens=300), max_tokens=4000)


def unreached_max_tokens_moved(rng):
    return edited(any_agent(rng), max_tokens=rng.choice((2000, 16_000)))


def output_lowered(rng):
    return rng.choice((effort_raised, thinking_raised, more_choices, cut_reply_freed))(rng)[::-1]


def free_setting_added(rng):
    agent = any_agent(rng)
    owner = {"metadata": {"user_id": "clerk-7"}} if agent.model in CLAUDE else {"safety_identifier": "clerk-7"}
    return edited(agent, free_settings=rng.choice(({"temperature": 0.2}, {"top_p": 0.9}, owner)))


# What these do to the bill is up to the model, so replay cannot price them.
DEARER_OUTPUT = {
    "effort raised": effort_raised,
    "thinking raised": thinking_raised,
    "more choices": more_choices,
    "max_tokens raised on a cut reply": cut_reply_freed,
}
CHEAPER_OUTPUT = {"output setting lowered": output_lowered}
EDITS = {
    "longer prompt": longer_prompt,
    "shorter prompt": undone(longer_prompt),
    "longer question": longer_question,
    "shorter question": undone(longer_question),
    "longer results": longer_results,
    "shorter results": undone(longer_results),
    "tools added": tools_added,
    "tools removed": undone(tools_added),
    "tools reordered": tools_reordered,
    "tools reworded": tools_reworded,
    "window added": window_added,
    "window removed": undone(window_added),
    "clearing added": clearing_added,
    "clearing removed": undone(clearing_added),
    "breakpoint added": breakpoint_added,
    "breakpoint removed": undone(breakpoint_added),
    "breakpoint moved": breakpoint_moved,
    "longer lifetime": longer_lifetime,
    "model swapped": model_swapped,
    "clock added": stamp_added(tuple(CLOCKS)),
    "clock removed": undone(stamp_added(tuple(CLOCKS))),
    "clock always there": always_there(stamp_added(tuple(CLOCKS))),
    "id added": stamp_added(IDS),
    "id removed": undone(stamp_added(IDS)),
    "id always there": always_there(stamp_added(IDS)),
    "date moved on": date_moved_on,
    "keys reordered": keys_reordered,
    "keys of old calls re-sorted": old_calls_resorted,
    "tool_choice none on the last step": last_call_forbidden,
    "cache key added": cache_key_added,
    "results indented": results_indented,
    "links presigned": links_presigned,
    "links always presigned": always_there(links_presigned),
    "compacting agent resized": compacting_agent_resized,
    **DEARER_OUTPUT,
    **CHEAPER_OUTPUT,
    "unreached max_tokens moved": unreached_max_tokens_moved,
    "free setting added": free_setting_added,
    "no edit": lambda rng: edited(any_agent(rng)),
}
# The edits that aim at the limit come up four times as often.
TURNS = [*EDITS, *["longer prompt", "longer question", "longer results", "tools added"] * 3]
SECOND = {
    name: EDITS[name] for name in ("longer prompt", "longer question", "longer results", "tools added", "model swapped")
}
PAIRED = [
    *SECOND,
    *("shorter prompt", "shorter results", "tools removed", "tools reworded", "window added", "window removed"),
    *("clearing added", "clearing removed", "breakpoint removed", "breakpoint moved", "longer lifetime"),
    *("clock added", "id added", "keys of old calls re-sorted", "results indented", "links presigned"),
]
