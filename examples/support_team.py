"""A help desk: an orchestrator that hands questions to two sub-agents, one of which searches an index."""

import os
from contextlib import nullcontext

import anthropic
import openai

MODEL, SMALL_MODEL = "claude-sonnet-4-6", "claude-haiku-4-5"
ARTICLES = [
    f"{topic} policy. " + f"{rule} " * 12
    for topic, rule in {
        "Refund": "A refund is given within 30 days of delivery.",
        "Shipping": "Parcels leave the warehouse on weekdays.",
        "Warranty": "Faults are mended free for two years.",
    }.items()
]


def embed(texts):
    reply = openai.OpenAI().embeddings.create(model="text-embedding-3-small", input=texts)
    return [item.embedding for item in reply.data]


class Index:
    def __init__(self, articles):
        self.vectors = dict(zip(articles, embed(articles), strict=True))

    def search(self, text):
        (wanted,) = embed([text])
        # The regression: someone returns three articles where one did.
        most = 3 if os.environ.get("EXAMPLE_REGRESSION") else 1
        nearest = sorted(self.vectors, key=lambda article: -sum(map(float.__mul__, wanted, self.vectors[article])))
        return "\n".join(nearest[:most])


def run_agent(model, system, text, **tools):
    """Each tool takes one text and returns one."""
    schema = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    offered = [{"name": name, "input_schema": schema} for name in tools] or anthropic.omit
    client, messages = anthropic.Anthropic(), [{"role": "user", "content": text}]
    while True:
        reply = client.messages.create(model=model, max_tokens=1024, system=system, tools=offered, messages=messages)
        calls = [part for part in reply.content if part.type == "tool_use"]
        if not calls:
            return reply.content[0].text
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "content": tools[call.name](**call.input)} for call in calls
        ]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


def answer(email, index, span=nullcontext):
    """`span(name)` goes round each sub-agent, as a tracer's would."""

    def look_up(text):
        with span("librarian"):
            return run_agent(SMALL_MODEL, "Find the policy that applies.", text, search=index.search)

    def write(text):
        with span("writer"):
            return run_agent(SMALL_MODEL, "Write a short, kind reply.", text)

    return run_agent(MODEL, "You run a help desk. Delegate.", email, look_up=look_up, write=write)


def is_polite(reply):
    return run_agent(MODEL, "Is this reply polite? Say yes or no.", reply) == "yes"
